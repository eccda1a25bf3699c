//! The `malloc` family, which puts the memory that Fortran code allocates where other images can reach it.
//!
//! gfortran allocates and frees components with plain `malloc`, `realloc` and `free`, so these must be ours. A request
//! goes to the heap if its return address lies in Fortran code, and otherwise to the next allocator. libc's own blocks
//! must stay private: a forked child writes to them before it has its copy of the heap.

mod callers;
mod next;

use std::ffi::c_void;
use std::ptr::{NonNull, null_mut};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use mpi_core::heap;

/// The offset within 4 KiB of the addresses that [`watch_frees`] reports.
pub const WATCHED_OFFSET: usize = 0xfc0;
const ALIGN: usize = 16;

static REDIRECTED: AtomicBool = AtomicBool::new(false);
/// Room that is left to coarrays, which unlike other memory have nowhere else to go.
static RESERVE: AtomicUsize = AtomicUsize::new(0);
static WATCHER: OnceLock<fn(usize) -> bool> = OnceLock::new();

/// Sends Fortran code's allocations to the heap from now on, provided that the program really calls our functions.
pub fn redirect() {
    // valgrind diverts calls without changing symbols. Ours have run if they have looked for the next allocator.
    // SAFETY: frees what it has just allocated.
    unsafe { libc::free(std::hint::black_box(libc::malloc(1))) };
    if next::has_been_used() && callers::enable() {
        let (room, is_cramped) = (heap::room(), heap::room() < heap::machine_memory() / 2);
        RESERVE.store(if is_cramped { room / 4 * 3 } else { room / 16 }, Relaxed);
        REDIRECTED.store(true, Relaxed);
    }
}

#[inline]
pub fn is_redirected() -> bool {
    REDIRECTED.load(Relaxed)
}

/// Memory that the program's own `free` and `realloc` can take, or null if there is none.
#[inline]
pub fn allocate_for_program(bytes: usize) -> *mut u8 {
    match is_redirected() {
        true => allocate(bytes).cast(),
        // SAFETY: any size may be asked for. The loader binds this call as it binds the program's.
        false => unsafe { libc::malloc(bytes.max(1)) }.cast(),
    }
}

/// Frees what the program's `malloc` or [`allocate_for_program`] gave.
///
/// # Safety
/// `block` is null or such a block, and is not used again.
#[inline]
pub unsafe fn free_for_program(block: *mut u8) {
    // SAFETY: the caller gives up the block, and it goes to the allocator that it came from.
    unsafe { if is_redirected() { release(block.cast()) } else { libc::free(block.cast()) } }
}

/// Makes `free` offer `hook` each address at [`WATCHED_OFFSET`], and do nothing more if it returns true.
pub fn watch_frees(hook: fn(address: usize) -> bool) {
    WATCHER.get_or_init(|| hook);
}

/// Exports a function that jumps to `$target`, with its return address as a last argument if registers are named.
///
/// Being naked also keeps it from being inlined into this library's own calls, which must go wherever the loader binds
/// the program's: our `free` cannot take what a preloaded `malloc` gave.
macro_rules! export {
    ($name:ident $arguments:tt $(-> $result:ty)?, $target:ident $(, $x86_64:literal, $aarch64:literal)?) => {
        /// # Safety
        /// As for the C function of this name.
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name $arguments $(-> $result)? {
            #[cfg(target_arch = "x86_64")]
            std::arch::naked_asm!($(concat!("mov ", $x86_64, ", [rsp]"),)? "jmp {}", sym $target);
            #[cfg(target_arch = "aarch64")]
            std::arch::naked_asm!($(concat!("mov ", $aarch64, ", x30"),)? "b {}", sym $target);
        }
    };
}

export!(malloc(bytes: usize) -> *mut c_void, malloc_from, "rsi", "x1");
export!(calloc(count: usize, size: usize) -> *mut c_void, calloc_from, "rdx", "x2");
export!(realloc(block: *mut c_void, bytes: usize) -> *mut c_void, realloc_from, "rdx", "x2");
export!(free(block: *mut c_void), free_any);
export!(malloc_usable_size(block: *mut c_void) -> usize, usable_size);

unsafe extern "C" fn free_any(block: *mut c_void) {
    // SAFETY: the caller gives up the block.
    unsafe { if block as usize & 0xfff == WATCHED_OFFSET { release_watched(block) } else { release(block) } }
}

unsafe extern "C" fn usable_size(block: *mut c_void) -> usize {
    // SAFETY: the block is in use, and its own allocator is asked.
    unsafe { in_heap(block).map_or_else(|| next::malloc_usable_size(block), |block| heap::usable_size(block)) }
}

#[inline(always)]
fn in_heap(block: *mut c_void) -> Option<NonNull<u8>> {
    // SAFETY: the heap does not own address 0.
    heap::owns(block as usize).then(|| unsafe { NonNull::new_unchecked(block.cast()) })
}

/// Asks the heap, unless `bytes` more would eat into the reserve.
#[inline(always)]
fn if_room(bytes: usize, ask: impl FnOnce() -> Option<NonNull<u8>>) -> Option<*mut c_void> {
    (bytes <= heap::room().saturating_sub(RESERVE.load(Relaxed))).then(ask)?.map(|block| block.as_ptr().cast())
}

#[inline(always)]
fn allocate(bytes: usize) -> *mut c_void {
    #[inline(never)]
    extern "C" fn allocate_uncached(bytes: usize) -> *mut c_void {
        // SAFETY: any size may be asked for.
        if_room(bytes, || heap::allocate(bytes, ALIGN)).unwrap_or_else(|| unsafe { next::malloc(bytes) })
    }
    heap::allocate_cached(bytes).map_or_else(|| allocate_uncached(bytes), |block| block.as_ptr().cast())
}

#[inline(always)]
unsafe fn release(block: *mut c_void) {
    // SAFETY: the caller gives up the block, and it goes to the allocator that it came from.
    unsafe {
        match in_heap(block) {
            Some(block) => heap::release(block),
            None if block.is_null() => {}
            None => next::free(block),
        }
    }
}

#[cold]
#[inline(never)]
unsafe extern "C" fn release_watched(block: *mut c_void) {
    if !WATCHER.get().is_some_and(|hook| hook(block as usize)) {
        // SAFETY: the caller gives up the block.
        unsafe { release(block) };
    }
}

extern "C" fn malloc_from(bytes: usize, caller: usize) -> *mut c_void {
    // SAFETY: any size may be asked for.
    if callers::is_fortran(caller) { allocate(bytes) } else { unsafe { next::malloc(bytes) } }
}

extern "C" fn calloc_from(count: usize, size: usize, caller: usize) -> *mut c_void {
    if callers::is_fortran(caller)
        && let Some(block) =
            count.checked_mul(size).and_then(|bytes| if_room(bytes, || heap::allocate_zeroed(bytes, ALIGN)))
    {
        return block;
    }
    // SAFETY: any size may be asked for.
    unsafe { next::calloc(count, size) }
}

unsafe extern "C" fn realloc_from(block: *mut c_void, bytes: usize, caller: usize) -> *mut c_void {
    // SAFETY: the block is in use, and is given up once its contents have moved to one that holds `bytes`.
    unsafe {
        let (new, old_bytes) = match in_heap(block) {
            Some(old) if bytes == 0 => {
                // As glibc does.
                heap::release(old);
                return null_mut();
            }
            Some(old) => match if_room(bytes.saturating_sub(heap::usable_size(old)), || heap::reallocate(old, bytes)) {
                Some(new) => return new,
                None => (next::malloc(bytes), heap::usable_size(old)),
            },
            None if block.is_null() => return malloc_from(bytes, caller),
            None if bytes == 0 || !callers::is_fortran(caller) => return next::realloc(block, bytes),
            None => match if_room(bytes, || heap::allocate(bytes, ALIGN)) {
                Some(new) => (new, next::malloc_usable_size(block)),
                None => return next::realloc(block, bytes),
            },
        };
        if !new.is_null() {
            new.copy_from_nonoverlapping(block, bytes.min(old_bytes));
            release(block);
        }
        new
    }
}
