//! Lets quick calls of a fixed size go untimed, since reading the clock takes longer than they do.
//!
//! A pass admits a number of calls from one place in the program to one image. The trampoline only counts it down,
//! and what is missing later gives the exact number of calls. Each thread has its own table of passes.

use std::alloc::{Layout, alloc_zeroed, handle_alloc_error};
use std::arch::{asm, global_asm};
use std::cell::Cell;
use std::sync::atomic::{AtomicI64, AtomicUsize, Ordering::Relaxed};

use crate::session;

/// A job has fewer images, so one caller's passes for different images never meet, and only the caller is compared.
const PLACES: usize = 1 << u16::BITS;

/// The table of a thread that has none of its own.
static NO_PASSES: Table = Table([const { Pass { caller: AtomicUsize::new(0), left: AtomicI64::new(0) } }; PLACES]);

// Rust's own thread-local variables cost a call in a shared library.
global_asm!(
    ".pushsection .tdata, \"awT\", @progbits",
    ".globl caf_profile_passes",
    ".hidden caf_profile_passes",
    ".balign 8",
    "caf_profile_passes: .quad {}",
    ".popsection",
    sym NO_PASSES,
);

#[repr(C, align(16))]
pub struct Pass {
    pub caller: AtomicUsize,
    /// Refused calls take it below zero.
    pub left: AtomicI64,
}

#[repr(C)]
pub struct Table([Pass; PLACES]);

/// As the trampoline works it out.
pub fn place(caller: usize, image: i32) -> u16 {
    ((caller / 2) as u16).wrapping_add(image as u16)
}

impl Table {
    /// Only the pages that passes touch take memory.
    pub fn leak() -> &'static Self {
        let layout = Layout::new::<Self>();
        // SAFETY: zeroes are a valid table, and it is never freed.
        unsafe { alloc_zeroed(layout).cast::<Self>().as_ref() }.unwrap_or_else(|| handle_alloc_error(layout))
    }

    pub fn issue(&self, place: u16, caller: usize, calls: u32) {
        self.0[usize::from(place)].caller.store(caller, Relaxed);
        self.0[usize::from(place)].left.store(calls.into(), Relaxed);
    }

    /// Returns how many more calls the pass would have admitted.
    pub fn revoke(&self, place: u16) -> u32 {
        self.0[usize::from(place)].left.swap(0, Relaxed).max(0) as u32
    }
}

/// The number of the calling thread's table, which another thread may have when this one has ended.
struct Lease(Cell<Option<usize>>);

thread_local!(static LEASE: Lease = const { Lease(Cell::new(None)) });

impl Drop for Lease {
    fn drop(&mut self) {
        install(&NO_PASSES);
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
