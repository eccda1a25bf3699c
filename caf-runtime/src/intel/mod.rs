//! The `for_rtl_ICAF_*` entry points, which `include/icaf.h` declares and describes.
//!
//! # Safety
//! Every entry point has one condition, which the `SAFETY` notes call *the header*: its arguments are as that says.

#![allow(non_snake_case, reason = "the names are Intel's")]

mod collectives;
mod memory;
mod teams;
mod variables;

use std::ffi::c_int;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::error::Result;
use crate::runtime::world;
use crate::status::{Status, required};
use crate::{sync, termination};

const INTERFACE: u64 = 0x6361_662d_7274_0001;

static IS_INITIALISED: AtomicBool = AtomicBool::new(false);

/// Intel's Fortran runtime calls these names with arguments of its own, which must not be guessed at. It cannot have
/// passed our number to INIT.
#[inline]
fn check_caller() {
    if !IS_INITIALISED.load(Relaxed) {
        termination::fail_to_start(&std::io::Error::other(
            "for_rtl_ICAF_INIT was not called with ICAF_INTERFACE. These entry points are not binary compatible with \
             Intel's Fortran runtime: link an ifx program without libcaf_runtime, and run it on caf-runtime's MPI \
             library with `cafrun --mpi-library`",
        ));
    }
}

/// `stat` is null or a place for the program's status.
#[inline(always)]
fn statement<T>(name: &'static str, stat: Option<&mut c_int>, run: impl FnOnce() -> Result<T>) -> Option<T> {
    check_caller();
    // SAFETY: it is null or writable.
    unsafe { Status::without_message(stat.map_or(std::ptr::null_mut(), std::ptr::from_mut)) }.report(name, run())
}

#[unsafe(no_mangle)]
extern "C" fn for_rtl_ICAF_INIT(interface: u64) {
    IS_INITIALISED.store(interface == INTERFACE, Relaxed);
    check_caller();
    required("start-up", sync::all());
}

#[unsafe(no_mangle)]
extern "C" fn for_rtl_ICAF_FINALIZE() {
    check_caller();
    world().stop(0);
}

#[unsafe(no_mangle)]
extern "C" fn for_rtl_ICAF_ABORT(code: c_int) -> ! {
    check_caller();
    termination::error_stop(code)
}

#[unsafe(no_mangle)]
extern "C" fn for_rtl_ICAF_FAIL_IMAGE() -> ! {
    check_caller();
    world().fail()
}

#[unsafe(no_mangle)]
extern "C" fn for_rtl_ICAF_BARRIER(stat: Option<&mut c_int>) {
    statement("SYNC ALL", stat, sync::all);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn for_rtl_ICAF_BARRIER_IMGS(images: *const c_int, count: usize, stat: Option<&mut c_int>) {
    // SAFETY: the header.
    let list = || if count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(images, count) } };
    statement("SYNC IMAGES", stat, || sync::images(Some(list())));
}

#[unsafe(no_mangle)]
extern "C" fn for_rtl_ICAF_BARRIER_IMGS_STAR(stat: Option<&mut c_int>) {
    statement("SYNC IMAGES", stat, || sync::images(None));
}

#[unsafe(no_mangle)]
extern "C" fn for_rtl_ICAF_MEMORY_BARRIER(stat: Option<&mut c_int>) {
    statement("SYNC MEMORY", stat, sync::memory);
}
