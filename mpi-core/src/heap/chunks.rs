//! What is known about each chunk of the slice, a chunk being the size of a huge page.
//!
//! Flags change under the lock of the pages. The keeper reads them without it, as hints.

use std::ops::Range;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

pub const CHUNK: usize = 2 << 20;

/// Part of the chunk is allocated or warm.
pub const TAKEN: u8 = 1;
/// The keeper has dealt with the chunk.
pub const SETTLED: u8 = 2;
/// A large block or a segment starts in the chunk.
pub const FIRST: u8 = 4;
/// Core dumps include the chunk.
pub const DUMPED: u8 = 8;
/// The number of failed attempts at a huge page.
pub const REFUSALS: u8 = 7 << 5;

#[derive(Clone, Copy)]
pub struct Chunks {
    pub base: usize,
    pub flags: &'static [AtomicU8],
}

impl Chunks {
    /// The chunks that `range` overlaps.
    pub fn touching(&self, range: &Range<usize>) -> Range<usize> {
        self.index(range.start)..(range.end - self.base).div_ceil(CHUNK)
    }

    /// The chunks that lie wholly in `range`.
    pub fn within(&self, range: &Range<usize>) -> Range<usize> {
        let first = (range.start - self.base).div_ceil(CHUNK);
        first..self.index(range.end).max(first)
    }

    pub fn index(&self, address: usize) -> usize {
        (address - self.base) / CHUNK
    }

    pub fn addresses(&self, chunks: Range<usize>) -> Range<usize> {
        self.base + chunks.start * CHUNK..self.base + chunks.end * CHUNK
    }

    pub fn has(&self, chunk: usize, flag: u8) -> bool {
        self.flags[chunk].load(Relaxed) & flag != 0
    }

    /// Whether the keeper is waiting for the chunk to be used.
    pub fn is_watched(&self, chunk: usize) -> bool {
        self.flags[chunk].load(Relaxed) & (TAKEN | SETTLED) == TAKEN
    }

    pub fn change(&self, chunks: Range<usize>, set: u8, clear: u8) {
        self.flags[chunks].iter().for_each(|flags| flags.store(flags.load(Relaxed) & !clear | set, Relaxed));
    }

    /// Notes a failed attempt at a huge page, and says whether to give up.
    pub fn count_refusal(&self, chunk: usize) -> bool {
        let counted = self.flags[chunk].load(Relaxed).checked_add(1 << REFUSALS.trailing_zeros());
        counted.inspect(|&flags| self.flags[chunk].store(flags, Relaxed)).is_none()
    }

    /// Includes chunks in core dumps. A dump gives memory to every page that it includes, even an untouched one.
    pub fn dump(&self, chunks: Range<usize>) {
        if let Some(first) = chunks.clone().find(|&chunk| !self.has(chunk, DUMPED)) {
            super::advise(self.addresses(first..chunks.end), libc::MADV_DODUMP);
            self.change(first..chunks.end, DUMPED, 0);
        }
    }
}
