//! `fork`: the child replaces its slice with a private copy, while the parent waits with the heap locked.

use std::cell::UnsafeCell;
use std::io::{PipeReader, PipeWriter, Read};
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::sync::{MutexGuard, OnceLock};

use super::keeper::Keeper;
use super::pages::{self, Pages};
use super::{SLICE, Slice, arena};

static REGION: OnceLock<Range<usize>> = OnceLock::new();

/// What the forking thread holds from before the fork until after it.
struct Held {
    _arenas: [arena::Locked; arena::COUNT],
    pages: MutexGuard<'static, Option<Pages>>,
    /// The child closes its end when it has its copy, or dies.
    pipe: Option<(PipeReader, PipeWriter)>,
}

struct HeldSlot(UnsafeCell<Option<Held>>);
// SAFETY: only the thread that holds all the heap's locks uses the slot.
unsafe impl Sync for HeldSlot {}
static HELD: HeldSlot = HeldSlot(UnsafeCell::new(None));

/// Keeps a forked child's writes to the rest of the region from reaching other processes.
///
/// # Safety
/// `region` contains the adopted slice, and is one mapping of the same file.
pub unsafe fn on_fork_detach(region: Range<usize>) {
    REGION.get_or_init(|| region);
}

pub fn install_handlers() {
    // SAFETY: the handlers are made to be called in this way.
    unsafe { libc::pthread_atfork(Some(prepare), Some(resume_parent), Some(start_child)) };
}

unsafe extern "C" fn prepare() {
    let _arenas = std::array::from_fn(|index| arena::lock(index as u8));
    let pages = pages::lock();
    // SAFETY: this thread holds all the locks.
    unsafe { *HELD.0.get() = Some(Held { _arenas, pages, pipe: std::io::pipe().ok() }) };
}

unsafe extern "C" fn resume_parent() {
    // SAFETY: this thread holds all the locks.
    let Some(mut held) = (unsafe { (*HELD.0.get()).take() }) else { return };
    if let Some((mut reader, writer)) = held.pipe.take() {
        drop(writer);
        // The end of the file is the signal, so this always fails.
        let _ = reader.read_exact(&mut [0]);
    }
}

unsafe extern "C" fn start_child() {
    // SAFETY: this is the only thread.
    let Some(mut held) = (unsafe { (*HELD.0.get()).take() }) else { return };
    if SLICE.get().is_none() {
        return;
    }
    let parent_waits = held.pipe.is_some();
    if !Pages::get_or_create(&mut held.pages).is_some_and(|pages| pages.is_private || parent_waits && detach(pages)) {
        super::complain("caf-runtime: a forked process has no memory or file descriptors left to copy the heap\n");
        // SAFETY: ends the child before it can touch shared memory.
        unsafe { libc::_exit(127) };
    }
}

fn detach(pages: &mut Pages) -> bool {
    let slice = pages.slice;
    (pages.is_private, pages.keeper) = (true, Keeper::ABSENT);
    let region = REGION.get().unwrap_or(&slice.range);
    let writable = libc::PROT_READ | libc::PROT_WRITE;
    for others in [region.start..slice.range.start, slice.range.end..region.end] {
        // Strict overcommit refuses a large writable private mapping.
        if !others.is_empty() && !remap(slice, &others, writable, 0) && !remap(slice, &others, libc::PROT_READ, 0) {
            return false;
        }
        super::advise(others, libc::MADV_DONTDUMP);
    }
    if !remap(slice, &slice.range, writable, libc::MAP_ANONYMOUS) {
        return false;
    }
    let mut start = slice.range.start;
    let mut free = pages.free.runs().chain(std::iter::once(slice.range.end..slice.range.end));
    free.all(|free| copy(slice, std::mem::replace(&mut start, free.end)..free.start))
}

/// Replaces part of the region with a private mapping.
fn remap(slice: &Slice, range: &Range<usize>, protection: libc::c_int, flags: libc::c_int) -> bool {
    let flags = flags | libc::MAP_PRIVATE | libc::MAP_FIXED | libc::MAP_NORESERVE;
    let (file, offset) = (slice.file.as_raw_fd(), slice.offset_of(range.start));
    // SAFETY: the range is the region's, and no other thread exists to see it change.
    unsafe { libc::mmap(range.start as *mut _, range.len(), protection, flags, file, offset) != libc::MAP_FAILED }
}

/// Reads `range` from the file into the private slice, leaving untouched pages untouched.
fn copy(slice: &Slice, mut range: Range<usize>) -> bool {
    while !range.is_empty() {
        let Some(start) = slice.seek(range.start, libc::SEEK_DATA) else {
            return std::io::Error::last_os_error().raw_os_error() == Some(libc::ENXIO);
        };
        if start >= range.end {
            break;
        }
        let end = slice.seek(start, libc::SEEK_HOLE).map_or(range.end, |hole| hole.min(range.end));
        // SAFETY: the destination lies in the private slice, which nothing else uses yet.
        let read = unsafe { libc::pread(slice.file.as_raw_fd(), start as *mut _, end - start, slice.offset_of(start)) };
        if read <= 0 {
            return false;
        }
        range.start = start + read as usize;
    }
    true
}
