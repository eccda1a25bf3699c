//! The part of the shared file that every process maps at the same address, with a slice for each one's heap.
//!
//! A pointer into it means the same in all processes of the host, so they follow each other's pointers with loads.

use std::ffi::c_void;
use std::io;
use std::os::fd::BorrowedFd;
use std::ptr::NonNull;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use rustix::mm::{Advice, MapFlags, ProtFlags};
use rustix::process::{Resource, getrlimit};

use super::Host;
use crate::{Communicator, dynamic, heap};

const HUGE_PAGE: usize = 2 << 20;
const SMALLEST_SLICE: usize = 16 << 20;

/// Places to try, as (address, room). The first lies between the two places where Linux starts its own mappings and
/// clear of the sanitizers' ranges. The others serve valgrind and CPUs with 39-bit addresses.
const SITES: [(usize, usize); 3] = [(0x3000_0000_0000, 32 << 40), (0x14_0000_0000, 16 << 30), (0x2_0000_0000, 4 << 30)];

/// Empty until it is mapped, and in a job of one.
#[derive(Default)]
pub struct Region {
    start: AtomicUsize,
    bytes: AtomicUsize,
    slice: AtomicUsize,
}

impl Region {
    /// Whether all `bytes` at `address` lie in the region.
    #[inline]
    pub fn holds(&self, address: usize, bytes: usize) -> bool {
        let (offset, size) = (address.wrapping_sub(self.start.load(Relaxed)), self.bytes.load(Relaxed));
        offset < size && bytes <= size - offset
    }

    #[inline]
    pub fn slice_holds(&self, slot: usize, address: usize) -> bool {
        let slice = self.slice.load(Relaxed);
        address.wrapping_sub(self.start.load(Relaxed) + slot * slice) < slice
    }

    /// Has a leak search at exit read just the part of the region that this process has used. LeakSanitizer's would
    /// read none, and so miss the pointers in windows. valgrind's would read all, and so give every hole a page.
    pub fn guide_leak_search(&self) {
        let start = self.start.load(Relaxed);
        let used = || heap::used_range().unwrap_or(start..start);
        if let Some(function) = dynamic::find(c"__lsan_register_root_region") {
            // SAFETY: it has this type in `sanitizer/lsan_interface.h`.
            let register = unsafe { std::mem::transmute::<NonNull<c_void>, extern "C" fn(usize, usize)>(function) };
            register(used().start, used().len());
        }
        if is_under_memcheck() {
            let (end, used) = (start + self.bytes.load(Relaxed), used());
            for unused in [start..used.start, used.end.next_multiple_of(HUGE_PAGE)..end] {
                // SAFETY: the process is ending, and uses nothing but its own blocks.
                unsafe { libc::mprotect(unused.start as *mut _, unused.len(), libc::PROT_NONE) };
            }
        }
    }

    /// The size for a file whose first `fixed` bytes are taken. It is sparse, so any one process may use all of the
    /// machine's memory.
    pub(super) fn file_bytes(fixed: usize, processes: usize) -> io::Result<usize> {
        let limit = |resource| getrlimit(resource).current.map_or(usize::MAX, |bytes| bytes as usize);
        let start = fixed.next_multiple_of(HUGE_PAGE);
        // Under `ulimit -v`, most of the address space is left to the private heap, which takes what does not fit.
        let room = SITES[0].1.min(limit(Resource::As) / 4).min(limit(Resource::Fsize).saturating_sub(start));
        // Twice the memory leaves room for the gaps between blocks.
        let slice = (2 * heap::machine_memory()).min(room / processes).max(SMALLEST_SLICE);
        let bytes = start + slice / HUGE_PAGE * HUGE_PAGE * processes;
        if bytes > limit(Resource::Fsize) {
            let needed = bytes >> 20;
            return Err(io::Error::other(format!("`ulimit -f` must allow {needed} MiB for the job's shared memory")));
        }
        Ok(bytes)
    }

    /// Maps the region at the first site that is free in all of `processes`, and gives our slice to the heap.
    pub fn map(&self, host: &'static Host, processes: &Communicator) -> io::Result<()> {
        let Some(file) = host.file() else { return Ok(()) };
        let offset = host.layout.end.next_multiple_of(HUGE_PAGE);
        let available = rustix::fs::fstat(file)?.st_size as usize - offset;
        for (start, room) in SITES {
            let slice = available.min(room) / host.size / HUGE_PAGE * HUGE_PAGE;
            let bytes = slice * host.size;
            // memcheck takes seconds and gigabytes to describe a larger range.
            let mapped = !(bytes > SITES[1].1 && is_under_memcheck()) && map_at(start, bytes, file, offset);
            if processes.all_agree(mapped, 0).map_err(io::Error::other)? {
                self.start.store(start, Relaxed);
                self.bytes.store(bytes, Relaxed);
                self.slice.store(slice, Relaxed);
                let skipped = host.slot * slice;
                // SAFETY: the slice is freshly mapped from `file`, and only this process allocates in it.
                unsafe {
                    heap::adopt(start + skipped..start + skipped + slice, file, (offset + skipped) as u64);
                    heap::on_fork_detach(start..start + bytes);
                }
                return Ok(());
            }
            if mapped {
                // SAFETY: it was mapped just above, and nothing refers to it.
                unsafe { rustix::mm::munmap(start as *mut _, bytes)? };
            }
        }
        Err(io::Error::other("no address range for shared memory is free in all processes (is `ulimit -v` very low?)"))
    }
}

fn is_under_memcheck() -> bool {
    std::env::var("LD_PRELOAD").is_ok_and(|libraries| libraries.contains("vgpreload_memcheck"))
}

fn map_at(start: usize, bytes: usize, file: BorrowedFd, offset: usize) -> bool {
    let (access, flags) = (ProtFlags::READ | ProtFlags::WRITE, MapFlags::SHARED | MapFlags::NORESERVE);
    // SAFETY: without MAP_FIXED the address is only a hint, so no existing mapping is replaced.
    unsafe {
        let Ok(address) = rustix::mm::mmap(start as *mut _, bytes, access, flags, file, offset as u64) else {
            return false;
        };
        // A core dump would otherwise give every hole a page.
        let usable = address as usize == start && rustix::mm::madvise(address, bytes, Advice::LinuxDontDump).is_ok();
        if !usable {
            let _ = rustix::mm::munmap(address, bytes);
        }
        usable
    }
}
