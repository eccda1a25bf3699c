//! The heap in this process's slice of the shared region.
//!
//! A request is served by the first tier that fits it: the thread's `cache` of small blocks, an `arena`, or whole
//! `pages` of the slice, from which the arenas also grow. The `keeper` thread gives busy memory huge pages and
//! returns idle memory to the system.
//!
//! The heap may stand behind `malloc`, so nothing on these paths uses Rust's allocator. That rules out `parking_lot`,
//! which allocates in order to wait. An arena's lock is taken before the lock of the pages.

mod arena;
mod block;
mod cache;
mod chunks;
mod extents;
mod fork;
mod keeper;
mod limits;
mod pages;

use std::ops::Range;
use std::os::fd::BorrowedFd;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

pub use block::capacity_of;
use block::{Block, Home, MIN_ALIGN};
pub use fork::on_fork_detach;
pub(crate) use keeper::{is_behind, let_catch_up};
pub use limits::{machine_memory, memory_limit};

const MAX_ALIGN: usize = 4096;
/// Blocks of this size take whole pages. Smaller ones stay with their thread's arena, and so in its core's cache.
const LARGE: usize = 4 << 20;
/// Zeroed blocks of this size take whole pages, which are zero without being touched.
const LARGE_ZEROED: usize = 256 << 10;

struct Slice {
    range: Range<usize>,
    file: BorrowedFd<'static>,
    file_offset: u64,
}

static SLICE: OnceLock<Slice> = OnceLock::new();
// The bounds again, for `owns`. Whoever holds a block has synchronised with `adopt`.
static START: AtomicUsize = AtomicUsize::new(0);
static LENGTH: AtomicUsize = AtomicUsize::new(0);

/// Makes `slice` the heap. Only a process's first call has any effect.
///
/// # Safety
/// `slice` is a shared, writable mapping of `file` from `file_offset` on. It is all zero, is never unmapped, and is
/// managed by nothing else. Its bounds and `file_offset` are multiples of 2 MiB.
pub unsafe fn adopt(slice: Range<usize>, file: BorrowedFd<'static>, file_offset: u64) {
    SLICE.get_or_init(|| {
        START.store(slice.start, Relaxed);
        LENGTH.store(slice.len(), Relaxed);
        fork::install_handlers();
        Slice { range: slice, file, file_offset }
    });
}

/// Whether `address` lies in this process's slice.
#[inline]
pub fn owns(address: usize) -> bool {
    let offset = address.wrapping_sub(START.load(Relaxed));
    // A thread that races with `adopt` may see only the length; no block exists by then.
    offset < LENGTH.load(Relaxed) && offset != address
}

/// How many bytes of the slice belong to no large block and no arena.
#[inline]
pub fn room() -> usize {
    LENGTH.load(Relaxed).saturating_sub(pages::taken_bytes())
}

/// The part of the slice that has ever been handed out.
pub(crate) fn used_range() -> Option<Range<usize>> {
    pages::lock().as_ref().map(|pages| pages.slice.range.start..pages.high_water)
}

/// Takes a block from the slice, or nothing if the slice is full or absent. `align` is a power of two up to 4096.
#[inline]
pub fn allocate(bytes: usize, align: usize) -> Option<NonNull<u8>> {
    if align <= MIN_ALIGN
        && let Some(block) = allocate_cached(bytes)
    {
        return Some(block);
    }
    allocate_uncached(bytes, align)
}

/// The fast path of [`allocate`] alone: a block aligned to 16 bytes, if this thread has one at hand.
#[inline(always)]
pub fn allocate_cached(bytes: usize) -> Option<NonNull<u8>> {
    cache::pop(bytes).map(Block::data)
}

#[inline(never)]
fn allocate_uncached(bytes: usize, align: usize) -> Option<NonNull<u8>> {
    debug_assert!(align.is_power_of_two() && align <= MAX_ALIGN);
    if bytes >= LARGE {
        return allocate_large(bytes, align, false);
    }
    let padded = bytes + align.saturating_sub(MIN_ALIGN);
    let block = match padded <= cache::LARGEST {
        true => cache::pop(padded).or_else(|| cache::refill(padded)),
        false => arena::lock(cache::arena_index()).allocate(padded, block::UNCACHED),
    };
    Some(block.or_else(|| arena::allocate_anywhere(padded))?.aligned(align).data())
}

fn allocate_large(bytes: usize, align: usize, zeroed: bool) -> Option<NonNull<u8>> {
    let block = pages::allocate(bytes, align, zeroed).or_else(|| {
        arena::trim_all();
        pages::allocate(bytes, align, zeroed)
    });
    block.map(Block::data)
}

/// As [`allocate`], filled with zeros. Fresh memory of a large block is not touched.
pub fn allocate_zeroed(bytes: usize, align: usize) -> Option<NonNull<u8>> {
    if bytes >= LARGE_ZEROED {
        return allocate_large(bytes, align, true);
    }
    let block = allocate(bytes, align)?;
    // SAFETY: the block is ours and holds `bytes`.
    unsafe { block.write_bytes(0, bytes) };
    Some(block)
}

/// Frees a block, from any thread of this process.
///
/// # Safety
/// `block` came from this heap and is not used again.
#[inline(always)]
pub unsafe fn release(block: NonNull<u8>) {
    // SAFETY: the caller gives up a block of this heap.
    unsafe {
        if !cache::push(block) {
            release_uncached(block);
        }
    }
}

/// Has the C convention so that `free` can end with a jump here.
#[inline(never)]
unsafe extern "C" fn release_uncached(data: NonNull<u8>) {
    // SAFETY: the caller gives up a block of this heap. `errno` is this thread's, and `free` must preserve it.
    unsafe {
        let errno = libc::__errno_location();
        let saved = *errno;
        let block = Block::from_data(data);
        match block.home() {
            Home::Within(outer) => {
                block.mark_free();
                release(outer.data());
            }
            Home::Pages => pages::release(block),
            Home::Arena(index) if block.class() == block::UNCACHED => arena::lock(index).release(block),
            Home::Arena(_) => cache::overflow(block),
        }
        *errno = saved;
    }
}

/// The number of bytes that `block` can hold.
///
/// # Safety
/// `block` came from this heap and has not been released.
pub unsafe fn usable_size(block: NonNull<u8>) -> usize {
    // SAFETY: the caller vouches for the block.
    unsafe { Block::from_data(block) }.capacity()
}

/// Resizes a block, in place where it can. A block that moves is aligned to 16 bytes. On failure it stays as it was.
///
/// # Safety
/// `block` came from this heap and has not been released. On success only the result may be used.
pub unsafe fn reallocate(block: NonNull<u8>, bytes: usize) -> Option<NonNull<u8>> {
    // SAFETY: the caller vouches for the block.
    let old = unsafe { Block::from_data(block) };
    let capacity = old.capacity();
    match old.home() {
        Home::Pages if bytes >= LARGE_ZEROED && pages::resize(old, bytes) => return Some(block),
        _ if bytes <= capacity && capacity <= 2 * bytes + MIN_ALIGN => return Some(block),
        Home::Arena(index) if old.class() == block::UNCACHED && (cache::LARGEST..LARGE).contains(&bytes) => {
            if let Some(resized) = arena::lock(index).resize(old, bytes) {
                return Some(resized.data());
            }
        }
        _ => {}
    }
    let new = allocate(bytes, MIN_ALIGN)?;
    // SAFETY: the blocks are distinct and both hold this much; the caller gives up the old one.
    unsafe {
        new.copy_from_nonoverlapping(block, bytes.min(capacity));
        release(block);
    }
    Some(new)
}

impl Slice {
    fn offset_of(&self, address: usize) -> libc::off_t {
        (self.file_offset as usize).wrapping_add(address.wrapping_sub(self.range.start)) as libc::off_t
    }

    /// The first address from `address` on that has memory (`SEEK_DATA`) or has none (`SEEK_HOLE`).
    fn seek(&self, address: usize, whence: libc::c_int) -> Option<usize> {
        use std::os::fd::AsRawFd;
        let from = self.offset_of(address);
        // SAFETY: only the file position changes, and nobody relies on it.
        let found = unsafe { libc::lseek(self.file.as_raw_fd(), from, whence) };
        (found >= from).then(|| address + (found - from) as usize)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Gives the kernel advice that leaves the contents of `range` alone.
fn advise(range: Range<usize>, advice: libc::c_int) -> bool {
    // SAFETY: such advice changes nothing that the program can read.
    unsafe { libc::madvise(range.start as *mut _, range.len(), advice) == 0 }
}

/// Prints without allocating or locking.
fn complain(message: &str) {
    // SAFETY: the pointer and length are those of `message`.
    unsafe { libc::write(libc::STDERR_FILENO, message.as_ptr().cast(), message.len()) };
}
