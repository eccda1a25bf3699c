//! Keeps a known floor under the main thread's stack.
//!
//! The kernel answers any access below a stack by growing it, as far as `ulimit -s` allows. With a high limit, a
//! pointer into another image's stack would so read zeroes instead of faulting. A guard page prevents that, and moves
//! down whenever this image's own stack needs the room.

use std::ffi::c_void;
use std::ops::Range;
use std::ptr;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};

use rustix::process::{Resource, getrlimit};

use crate::signal;

/// The room that the stack is given at a time. Stacks start up to 16 GiB apart, so two so small rarely overlap.
const STEP: usize = 16 << 20;
/// A multiple of every page size.
const GUARD_BYTES: usize = 64 << 10;

static HAS_SIGNAL_STACK: AtomicBool = AtomicBool::new(false);
/// The published floor, while a guard lies just below it.
static GUARDED_FLOOR: AtomicPtr<AtomicUsize> = AtomicPtr::new(ptr::null_mut());
static TOP: AtomicUsize = AtomicUsize::new(0);

fn limit() -> usize {
    getrlimit(Resource::Stack).current.map_or(usize::MAX, |bytes| bytes as usize)
}

/// A stack that has run into its guard has no room for a handler, so the main thread needs a second one.
pub fn prepare() {
    HAS_SIGNAL_STACK.store(limit() > STEP && signal::ensure_stack(), Relaxed);
}

/// Stores in `floor` an address below which `stack` will not reach unnoticed, and keeps it true.
pub fn publish_floor(stack: Range<usize>, floor: &'static AtomicUsize) {
    TOP.store(stack.end, Relaxed);
    floor.store(stack.end.saturating_sub(limit()).min(stack.start), SeqCst);
    if HAS_SIGNAL_STACK.load(Relaxed) {
        GUARDED_FLOOR.store(ptr::from_ref(floor).cast_mut(), SeqCst);
        place_guard(floor, stack.start);
    }
}

/// Without a guard, the floor is wherever the limit puts it.
fn place_guard(floor: &AtomicUsize, lowest_use: usize) {
    let (wanted, natural) =
        ((lowest_use - STEP) / GUARD_BYTES * GUARD_BYTES, TOP.load(Relaxed).saturating_sub(limit()));
    floor.store(wanted.max(natural), SeqCst);
    if wanted <= natural || !super::isolation::reserve(wanted - GUARD_BYTES..wanted) {
        GUARDED_FLOOR.store(ptr::null_mut(), SeqCst);
        floor.store(natural, SeqCst);
    }
}

/// Moves the guard if the fault at `address` is the main thread's stack growing. Returns whether it was.
pub fn grow_to(address: usize, context: *mut c_void) -> bool {
    // SAFETY: it is null or static.
    let Some(floor) = (unsafe { GUARDED_FLOOR.load(SeqCst).as_ref() }) else { return false };
    let old = floor.load(SeqCst);
    // SAFETY: it is the handler's.
    let in_use = unsafe { signal::lowest_in_stack(context) }..old;
    let grows = in_use.contains(&address) && signal::is_main_thread();
    if grows {
        // SAFETY: the guard is ours, and holds nothing.
        unsafe { libc::munmap((old - GUARD_BYTES) as *mut _, GUARD_BYTES) };
        place_guard(floor, in_use.start);
    }
    grows
}
