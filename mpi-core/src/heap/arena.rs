//! Small and medium blocks: instances of dlmalloc, dealt to threads in turn, that grow by segments of the slice.

use std::cell::Cell;
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};

use dlmalloc::Dlmalloc;

use super::block::{Block, HEADER, UNCACHED};
use super::pages::{self, GRANULE};

pub const COUNT: usize = 64;
/// Arrays of this size start on a cache line, which halves the time to copy one that is in the cache.
const ALIGNED_FROM: usize = 1024;
const LINE: usize = 64;
const LARGEST_SEGMENT: usize = 32 << 20;
/// An arena looks for empty segments whenever its use has fallen by this much, or by an eighth if that is more.
const TRIM_STEP: usize = 16 << 20;

static ARENAS: [Mutex<Arena>; COUNT] = [const { Mutex::new(Arena::new()) }; COUNT];
static ASSIGNED: AtomicUsize = AtomicUsize::new(0);

pub struct Arena {
    allocator: Dlmalloc<Segments>,
    in_use: usize,
    /// The highest `in_use` since the last trim.
    peak: usize,
}

pub struct Locked {
    arena: MutexGuard<'static, Arena>,
    index: u8,
}

/// Chooses an arena for a new thread.
pub fn assign() -> u8 {
    (ASSIGNED.fetch_add(1, Relaxed) % COUNT) as u8
}

pub fn lock(index: u8) -> Locked {
    Locked { arena: super::lock(&ARENAS[usize::from(index)]), index }
}

/// The last resort when the slice is full: room in any thread's arena.
#[cold]
pub fn allocate_anywhere(capacity: usize) -> Option<Block> {
    (0..ASSIGNED.load(Relaxed).min(COUNT)).find_map(|index| lock(index as u8).allocate(capacity, UNCACHED))
}

/// Gives every empty segment back to the slice.
pub fn trim_all() {
    ARENAS.iter().take(ASSIGNED.load(Relaxed)).for_each(|arena| super::lock(arena).trim());
}

impl Arena {
    const fn new() -> Self {
        let segments = Segments { held: Cell::new(0), serial: Cell::new(0) };
        Self { allocator: Dlmalloc::new_with_allocator(segments), in_use: 0, peak: 0 }
    }

    #[cold]
    fn trim(&mut self) {
        // SAFETY: only free memory is affected.
        unsafe { self.allocator.trim(0) };
        self.peak = self.in_use;
    }
}

impl Locked {
    pub fn allocate(&mut self, capacity: usize, class: u8) -> Option<Block> {
        let (offset, allocator) = (if capacity < ALIGNED_FROM { HEADER } else { LINE }, &mut self.arena.allocator);
        // SAFETY: any size may be asked for, and both offsets are powers of two.
        let start = unsafe { allocator.malloc(offset + capacity, offset) };
        self.enter(start, offset, capacity, class)
    }

    /// Resizes an uncached block of this arena.
    pub fn resize(&mut self, block: Block, capacity: usize) -> Option<Block> {
        let (offset, old_capacity) = (block.offset(), block.capacity());
        // SAFETY: the block's allocation starts that far before it.
        let start = unsafe { self.arena.allocator.c_realloc(block.data().as_ptr().sub(offset), offset + capacity) };
        let resized = self.enter(start, offset, capacity, UNCACHED)?;
        self.arena.in_use -= HEADER + old_capacity;
        Some(resized)
    }

    fn enter(&mut self, start: *mut u8, offset: usize, capacity: usize, class: u8) -> Option<Block> {
        let start = NonNull::new(start)?;
        self.arena.in_use += HEADER + capacity;
        self.arena.peak = self.arena.peak.max(self.arena.in_use);
        // SAFETY: this arena has just allocated that much at `start`.
        Some(unsafe { Block::in_arena(start, offset, capacity, class, self.index) })
    }

    /// Frees a block of this arena.
    pub fn release(&mut self, block: Block) {
        let arena = &mut *self.arena;
        arena.in_use -= HEADER + block.capacity();
        block.mark_free();
        // SAFETY: the block's allocation starts that far before it.
        unsafe { arena.allocator.c_free(block.data().as_ptr().sub(block.offset())) };
        if arena.peak - arena.in_use > TRIM_STEP.max(arena.peak / 8) {
            arena.trim();
        }
    }
}

/// An arena's supply of memory.
struct Segments {
    held: Cell<usize>,
    serial: Cell<u32>,
}

// SAFETY: a segment is writable, aligned to `GRANULE`, and the arena's alone until it is freed.
unsafe impl dlmalloc::Allocator for Segments {
    fn alloc(&self, bytes: usize) -> (*mut u8, usize, u32) {
        // dlmalloc searches its segments in turn, so they grow with the arena. A small slice has none to spare.
        let most = LARGEST_SEGMENT.min(super::LENGTH.load(Relaxed) / 32);
        let ample = (8 * bytes).max(self.held.get() / 2).min(most).max(bytes);
        let take = |bytes: usize| pages::take(bytes.next_multiple_of(GRANULE), false);
        let Some(segment) = take(ample).or_else(|| take(bytes)) else { return (null_mut(), 0, 0) };
        self.held.set(self.held.get() + segment.len());
        // Neighbours with different flags are not merged, so each can be freed alone. Bit 0 would forbid freeing.
        self.serial.set(self.serial.get().wrapping_add(2));
        (segment.start as *mut u8, segment.len(), self.serial.get() | 1 << 31)
    }

    fn free(&self, start: *mut u8, bytes: usize) -> bool {
        self.held.set(self.held.get() - bytes);
        pages::give_back(start as usize..start as usize + bytes);
        true
    }

    fn remap(&self, _: *mut u8, _: usize, _: usize, _: bool) -> *mut u8 {
        null_mut()
    }

    fn free_part(&self, _: *mut u8, _: usize, _: usize) -> bool {
        false
    }

    /// dlmalloc asks this before it frees a whole segment, too.
    fn can_release_part(&self, _: u32) -> bool {
        true
    }

    fn allocates_zeros(&self) -> bool {
        false
    }

    fn page_size(&self) -> usize {
        GRANULE
    }
}
