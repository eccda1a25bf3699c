//! SYNC ALL, SYNC IMAGES and SYNC MEMORY.

use std::ffi::{c_char, c_int};

use super::{allocation, version};
use crate::error::Result;
use crate::status::Status;
use crate::sync;

/// # Safety
/// The last three arguments are those of a SYNC statement.
#[inline(always)]
unsafe fn report(statement: &'static str, outcome: Result<()>, stat: *mut c_int, errmsg: *mut c_char, length: usize) {
    if outcome.is_err() || !stat.is_null() {
        // SAFETY: the caller's promise.
        unsafe { report_in_full(statement, outcome, stat, errmsg, length) }
    }
}

/// Up to gfortran 15, these statements pass the address of a pointer to ERRMSG.
///
/// # Safety
/// As for [`report`].
#[inline(never)]
unsafe fn report_in_full(
    statement: &'static str,
    outcome: Result<()>,
    stat: *mut c_int,
    errmsg: *mut c_char,
    length: usize,
) {
    let version = (outcome.is_err() && !errmsg.is_null()).then(|| version::is_at_least(16));
    // SAFETY: the caller passes on the arguments of the ABI.
    let status = unsafe {
        match version.flatten() {
            Some(true) => Status::new(stat, errmsg, length),
            Some(false) => Status::new(stat, errmsg.cast::<*mut c_char>().read(), length),
            None => Status::without_message(stat),
        }
    };
    status.report(statement, outcome);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn _gfortran_caf_sync_all(stat: *mut c_int, errmsg: *mut c_char, errmsg_len: usize) {
    let outcome = if let Some(outcome) = allocation::finish_statement() { outcome } else { sync::all() };
    // SAFETY: the ABI.
    unsafe { report("SYNC ALL", outcome, stat, errmsg, errmsg_len) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn _gfortran_caf_sync_memory(stat: *mut c_int, errmsg: *mut c_char, errmsg_len: usize) {
    // SAFETY: the ABI.
    unsafe { report("SYNC MEMORY", sync::memory(), stat, errmsg, errmsg_len) }
}

/// A negative `count` stands for `*`.
#[unsafe(no_mangle)]
unsafe extern "C" fn _gfortran_caf_sync_images(
    count: c_int,
    images: *const c_int,
    stat: *mut c_int,
    errmsg: *mut c_char,
    errmsg_len: usize,
) {
    // SAFETY: the ABI.
    unsafe {
        let list = |count| if count == 0 { &[] } else { std::slice::from_raw_parts(images, count) };
        report("SYNC IMAGES", sync::images(usize::try_from(count).ok().map(list)), stat, errmsg, errmsg_len);
    }
}
