//! Lets quick calls of a fixed size go untimed, since reading the clock takes longer than they do.
//!
//! A pass admits a number of calls from one place in the program to one image. The trampoline only counts it down,
//! and what is missing later gives the exact number of calls. Each thread has its own table of passes.

use std::arch::{asm, global_asm};
use std::cell::Cell;
use std::sync::atomic::{AtomicI32, AtomicU32, AtomicUsize, Ordering::Relaxed};

use crate::session;

pub const PASSES: usize = 1024;

// Rust's own thread-local variables cost a call in a shared library.
global_asm!(
    ".pushsection .tbss, \"awT\", @nobits",
    ".globl caf_profile_passes",
    ".hidden caf_profile_passes",
    ".balign 8",
    "caf_profile_passes: .zero 8",
    ".popsection",
);

#[repr(C)]
#[derive(Default)]
pub struct Pass {
    pub caller: AtomicUsize,
    pub image: AtomicI32,
    pub left: AtomicU32,
}

const _: () = assert!(size_of::<Pass>().is_power_of_two());

impl Pass {
    pub fn place(caller: usize, image: i32) -> usize {
        caller.wrapping_add(image as usize) % PASSES
    }

    pub fn issue(&self, caller: usize, image: i32, calls: u32) {
        self.caller.store(caller, Relaxed);
        self.image.store(image, Relaxed);
        self.left.store(calls, Relaxed);
    }

    /// Returns how many more calls it would have admitted.
    pub fn revoke(&self) -> u32 {
        let left = self.left.load(Relaxed);
        self.left.store(0, Relaxed);
        left
    }
}

pub type Table = [Pass; PASSES];

/// The number of the calling thread's table, which another thread may have when this one has ended.
struct Lease(Cell<Option<usize>>);

thread_local!(static LEASE: Lease = const { Lease(Cell::new(None)) });

impl Drop for Lease {
    fn drop(&mut self) {
        install(std::ptr::null());
        if let (Some(number), Some(session)) = (self.0.get(), session::current()) {
            session.release_table(number);
        }
    }
}

fn install(table: *const Table) {
    // SAFETY: it writes only this thread's copy of the variable above.
    unsafe {
        asm!(
            "mov {offset}, qword ptr [rip + caf_profile_passes@GOTTPOFF]",
            "mov qword ptr fs:[{offset}], {table}",
            offset = out(reg) _,
            table = in(reg) table,
            options(nostack, preserves_flags),
        );
    }
}

/// The number of this thread's table, which `acquire` supplies the first time. A thread that is ending has none.
pub fn own_table(acquire: impl FnOnce() -> (usize, &'static Table)) -> Option<usize> {
    let number = |lease: &Lease| {
        lease.0.get().unwrap_or_else(|| {
            let (number, table) = acquire();
            install(table);
            lease.0.set(Some(number));
            number
        })
    };
    LEASE.try_with(number).ok()
}
