//! Whole pages of the slice, for large blocks and the arenas' segments.
//!
//! Freed pages stay warm for a moment and up to a limit, so that a loop's temporaries are not faulted in each time.
//! The limit rises when pages are wanted back just after it forced them out.

use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use super::block::Block;
use super::chunks::{CHUNK, Chunks, DUMPED, FIRST, REFUSALS, SETTLED, TAKEN};
use super::extents::{Claim, Extent, Extents};
use super::keeper::Keeper;
use super::{SLICE, Slice, advise};

/// The unit of this tier: a multiple of every page size.
pub const GRANULE: usize = 64 << 10;

const WARM_TIME: Duration = Duration::from_secs(2);
const LEAST_WARM_LIMIT: usize = 128 << 20;
/// The limit rises to at most this part of the slice.
const WARM_SHARE: usize = 16;
/// Larger blocks enter core dumps only as the keeper sees them used.
const DUMPED_AT_ONCE: usize = 64 << 20;
/// Above this size, fresh pages are cheaper than clearing old ones that may never be read.
const LARGEST_CLEARED: usize = 32 << 20;

static PAGES: Mutex<Option<Pages>> = Mutex::new(None);
static TAKEN_BYTES: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// Where this thread last freed a block. Those pages are in its own core's cache, and any others in another's.
    static LAST_FREED: Cell<usize> = const { Cell::new(0) };
}

pub struct Pages {
    pub slice: &'static Slice,
    pub free: Extents,
    pub chunks: Chunks,
    /// Nothing from here on has ever been taken.
    pub high_water: usize,
    pub keeper: Keeper,
    /// In a forked child the slice is ordinary private memory.
    pub is_private: bool,
    warm_limit: usize,
    /// When the limit last forced pages out, and how many bytes of them have not been wanted back.
    evicted: Option<(Instant, usize)>,
}

/// Holds nothing until the first pages are taken.
pub fn lock() -> MutexGuard<'static, Option<Pages>> {
    super::lock(&PAGES)
}

#[inline]
pub fn taken_bytes() -> usize {
    TAKEN_BYTES.load(Relaxed)
}

pub fn take(bytes: usize, zeroed: bool) -> Option<Range<usize>> {
    let mut guard = lock();
    let pages = Pages::get_or_create(&mut guard)?;
    let own = LAST_FREED.get();
    let start = if pages.free.is_warm(own..own.saturating_add(bytes)) { own } else { pages.free.find(bytes)? };
    let range = start..start + bytes;
    let first = pages.chunks.touching(&(start..start + 1));
    pages.chunks.change(first.clone(), FIRST, 0);
    pages.chunks.dump(first);
    let stale = pages.claim(range.clone()).stale;
    if zeroed && stale.len() > LARGEST_CLEARED {
        pages.discard(stale.clone());
        pages.chunks.change(pages.chunks.touching(&stale), 0, SETTLED | REFUSALS);
        pages.keeper.expect_use();
    } else if zeroed && !stale.is_empty() {
        drop(guard);
        // SAFETY: these pages have just become the caller's.
        unsafe { (stale.start as *mut u8).write_bytes(0, stale.len()) };
    }
    Some(range)
}

pub fn give_back(range: Range<usize>) {
    if let Some(pages) = lock().as_mut() {
        pages.give_back(range);
    }
}

pub fn allocate(bytes: usize, align: usize, zeroed: bool) -> Option<Block> {
    let length = bytes.checked_add(GRANULE)?.checked_next_multiple_of(GRANULE)?;
    let range = take(length, zeroed)?;
    // Arrays that are used together would otherwise compete for the same cache sets.
    let colour = (range.start / GRANULE).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
    let offset = (64 + colour % 15 * (4096 + 64)).next_multiple_of(align);
    // SAFETY: the pages are ours, and the offset is a multiple of 64 below the spare granule.
    Some(unsafe { Block::in_pages(range, offset) })
}

fn range_of(block: Block) -> Range<usize> {
    block.address() - block.offset()..block.address() + block.capacity()
}

pub fn release(block: Block) {
    block.mark_free();
    LAST_FREED.set(range_of(block).start);
    give_back(range_of(block));
}

/// Resizes a block in place, if the pages after it allow.
pub fn resize(block: Block, bytes: usize) -> bool {
    let old = range_of(block);
    let Some(end) = block.address().checked_add(bytes).and_then(|end| end.checked_next_multiple_of(GRANULE)) else {
        return false;
    };
    if end != old.end {
        let mut guard = lock();
        let Some(pages) = guard.as_mut() else { return false };
        if end < old.end {
            pages.give_back(end..old.end);
        } else if pages.free.runs().any(|run| run.start == old.end && run.end >= end) {
            pages.claim(old.end..end);
        } else {
            return false;
        }
    }
    // SAFETY: the block has these pages now.
    unsafe { Block::in_pages(old.start..end, block.offset()) };
    true
}

impl Pages {
    pub fn get_or_create(pages: &mut Option<Self>) -> Option<&mut Self> {
        if pages.is_none() {
            *pages = Self::new(SLICE.get()?);
        }
        pages.as_mut()
    }

    #[cold]
    fn new(slice: &'static Slice) -> Option<Self> {
        let (granules, chunks) = (slice.range.len() / GRANULE, slice.range.len() / CHUNK);
        let bytes = granules * size_of::<Extent>() + chunks;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: a new mapping, where the kernel likes.
        let tables =
            unsafe { libc::mmap(std::ptr::null_mut(), bytes, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) };
        if tables == libc::MAP_FAILED {
            return None;
        }
        advise(tables as usize..tables as usize + bytes, libc::MADV_NOHUGEPAGE);
        // SAFETY: two disjoint parts of a zeroed mapping that is never unmapped.
        let (table, flags) = unsafe {
            let flags = tables.byte_add(bytes - chunks).cast();
            (std::slice::from_raw_parts_mut(tables.cast(), granules), std::slice::from_raw_parts(flags, chunks))
        };
        Some(Self {
            slice,
            free: Extents::new(table, slice.range.clone()),
            chunks: Chunks { base: slice.range.start, flags },
            high_water: slice.range.start,
            keeper: Keeper::default(),
            is_private: false,
            warm_limit: LEAST_WARM_LIMIT,
            evicted: None,
        })
    }

    fn claim(&mut self, range: Range<usize>) -> Claim {
        let claim = self.free.claim(range.clone());
        TAKEN_BYTES.store(taken_bytes() + range.len(), Relaxed);
        let inner = self.chunks.within(&(range.start + 1..range.end));
        self.chunks.change(inner, 0, FIRST);
        if range.len() <= DUMPED_AT_ONCE {
            self.chunks.dump(self.chunks.touching(&range));
        }
        if claim.cold_bytes == 0 {
            return claim;
        }
        self.high_water = self.high_water.max(range.end);
        self.chunks.change(self.chunks.touching(&range), TAKEN, 0);
        if let Some((_, evicted)) = self.evicted.as_mut().filter(|(when, _)| when.elapsed() < WARM_TIME) {
            let wanted_back = claim.cold_bytes.min(*evicted);
            *evicted -= wanted_back;
            self.warm_limit =
                (self.warm_limit + wanted_back).min(LEAST_WARM_LIMIT.max(self.slice.range.len() / WARM_SHARE));
        }
        // A small heap is not worth a thread.
        if self.high_water - self.slice.range.start > 2 * CHUNK {
            self.keeper.expect_use();
        }
        claim
    }

    fn give_back(&mut self, range: Range<usize>) {
        let now = Instant::now();
        TAKEN_BYTES.store(taken_bytes() - range.len(), Relaxed);
        self.free.add(range, Some(now));
        while self.free.warm_bytes > self.warm_limit
            && let Some((_, oldest)) = self.free.oldest_warm()
        {
            let bytes = (self.free.warm_bytes - self.warm_limit).min(oldest.len());
            self.cool(oldest.end - bytes..oldest.end);
            let earlier = self.evicted.filter(|(when, _)| now - *when < WARM_TIME).map_or(0, |(_, bytes)| bytes);
            self.evicted = Some((Instant::now(), earlier + bytes));
        }
        self.keeper.expect_expiry();
    }

    /// Returns to the system what has been warm for too long, and says when to call again.
    pub fn expire(&mut self) -> Option<Duration> {
        loop {
            let (since, oldest) = self.free.oldest_warm()?;
            match WARM_TIME.checked_sub(since.elapsed()) {
                Some(left) => return Some(left),
                None => self.cool(oldest),
            }
            self.warm_limit = LEAST_WARM_LIMIT.max(self.free.warm_bytes);
        }
    }

    /// Makes warm pages cold.
    fn cool(&mut self, range: Range<usize>) {
        self.free.claim(range.clone());
        let cold = self.free.add(range.clone(), None);
        // A huge page may have given memory to the cold parts of the chunks at either end.
        let around = self.chunks.addresses(self.chunks.touching(&range));
        let range = around.start.max(cold.start)..around.end.min(cold.end);
        self.discard(range.clone());
        self.chunks.change(self.chunks.touching(&range), 0, SETTLED | REFUSALS);
        let whole = self.chunks.within(&range);
        self.chunks.change(whole.clone(), 0, TAKEN | FIRST);
        // Each gap in the dumped part costs the process two of its limited number of mappings.
        if cold.len() >= DUMPED_AT_ONCE {
            let whole = self.chunks.within(&cold);
            advise(self.chunks.addresses(whole.clone()), libc::MADV_DONTDUMP);
            self.chunks.change(whole.start..whole.end.min(self.chunks.index(self.high_water - 1) + 1), 0, DUMPED);
        }
    }

    /// Takes the memory from pages whose contents nobody needs. They read as zero afterwards.
    pub fn discard(&self, range: Range<usize>) {
        let advice = if self.is_private { libc::MADV_DONTNEED } else { libc::MADV_REMOVE };
        // SAFETY: nobody needs the contents. The advice is refused for pages that the program has locked.
        unsafe {
            if libc::madvise(range.start as *mut _, range.len(), advice) != 0 {
                (range.start as *mut u8).write_bytes(0, range.len());
            }
        }
    }
}
