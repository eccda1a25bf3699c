//! Array sections: which bytes they cover, and copies between them.
//!
//! A section is a contiguous run of elements, repeated along up to [`MAX_RANK`] dimensions. Dimensions are merged as
//! they are added, so contiguous data has none, however it was described.

mod bytes;
mod copy;
mod indices;
mod line;
#[cfg(test)]
mod tests;
mod walk;
mod wire;

use std::mem::MaybeUninit;
use std::ops::Range;

pub use bytes::{move_bytes, move_few};
pub use copy::{copy, copy_overlapping, copy_strided, transform};
use indices::Indices;
use walk::Cursor;

pub const MAX_RANK: usize = 15;

/// Position `i` lies `i * step` bytes from the base, or `indices[i] * step` bytes.
#[derive(Clone, Copy, Debug)]
struct Dimension {
    count: usize,
    step: isize,
    indices: Option<Indices>,
}

impl Dimension {
    const fn strided(count: usize, step: isize) -> Self {
        Self { count, step, indices: None }
    }

    /// `position` must be below `count`.
    #[inline(always)]
    unsafe fn offset(&self, position: usize) -> isize {
        // SAFETY: there are `count` indices.
        let index = self.indices.map_or(position as isize, |indices| unsafe { indices.get(position) } as isize);
        index.wrapping_mul(self.step)
    }

    /// The lowest and highest offsets of a dimension that is not empty.
    #[inline]
    fn reach(&self) -> Option<(isize, isize)> {
        let (first, last) = match self.indices {
            None => (0, isize::try_from(self.count - 1).ok()?),
            // SAFETY: there are `count` indices.
            Some(indices) => unsafe { indices.bounds(self.count)? },
        };
        let (first, last) = (first.checked_mul(self.step)?, last.checked_mul(self.step)?);
        Some((first.min(last), first.max(last)))
    }
}

/// Elements in memory, in order. Building one touches only the dimensions that it has.
#[derive(Clone)]
pub struct Section {
    address: usize,
    item: usize,
    /// Elements in all. Saturates, which `extent` reports.
    count: usize,
    /// Elements in each contiguous run.
    run: usize,
    rank: usize,
    /// The first `rank` are initialised, fastest first.
    dimensions: [MaybeUninit<Dimension>; MAX_RANK],
}

impl Section {
    /// One element of `item` bytes, which may be 0.
    #[inline]
    pub fn scalar(address: usize, item: usize) -> Self {
        Self::contiguous(address, item, 1)
    }

    #[inline]
    pub fn contiguous(address: usize, item: usize, count: usize) -> Self {
        Self { address, item, count, run: count, rank: 0, dimensions: [const { MaybeUninit::uninit() }; MAX_RANK] }
    }

    /// Adds the next slower dimension, whose positions are `step` bytes apart.
    ///
    /// # Panics
    /// If more than [`MAX_RANK`] dimensions remain after merging.
    #[inline(always)]
    pub fn push_stride(&mut self, count: usize, step: isize) {
        if count == 1 || !self.multiply(count) {
            return;
        }
        if self.rank == 0 {
            if step >= 0 && self.run.checked_mul(self.item) == Some(step as usize) {
                self.run = self.count;
                return;
            }
        } else {
            // SAFETY: the first `rank` dimensions are initialised.
            let last = unsafe { self.dimensions[self.rank - 1].assume_init_mut() };
            if last.indices.is_none() && last.step.checked_mul(last.count as isize) == Some(step) {
                last.count = last.count.saturating_mul(count);
                return;
            }
        }
        self.push(Dimension::strided(count, step));
    }

    /// Adds the next slower dimension, whose position `i` is `indices[i] * step` bytes from the base.
    ///
    /// # Safety
    /// `indices` points to `count` signed integers of `width` bytes and any alignment, which stay unchanged while this
    /// section or a clone is in use. Only [`copy_overlapping`] may write over them.
    ///
    /// # Panics
    /// If `width` is not 1, 2, 4, 8 or 16, or there are more than [`MAX_RANK`] dimensions.
    #[inline]
    pub unsafe fn push_indexed(&mut self, indices: *const u8, width: usize, count: usize, step: isize) {
        if self.multiply(count) {
            let indices = Indices::new(indices, width).expect("an index has 1, 2, 4, 8 or 16 bytes");
            self.push(Dimension { count, step, indices: Some(indices) });
        }
    }

    /// Counts a new dimension, and tells whether any elements remain. An empty section keeps no dimensions.
    #[inline]
    fn multiply(&mut self, count: usize) -> bool {
        self.count = self.count.saturating_mul(count);
        if self.count == 0 {
            (self.run, self.rank) = (0, 0);
        }
        self.count != 0
    }

    #[inline]
    fn push(&mut self, dimension: Dimension) {
        self.dimensions[self.rank].write(dimension);
        self.rank += 1;
    }

    #[inline]
    fn dimensions(&self) -> &[Dimension] {
        // SAFETY: the first `rank` dimensions are initialised.
        unsafe { std::slice::from_raw_parts(self.dimensions.as_ptr().cast(), self.rank) }
    }

    /// Moves the base, wrapping around.
    #[inline]
    pub fn shift(&mut self, bytes: isize) {
        self.address = self.address.wrapping_add_signed(bytes);
    }

    /// The base: the first element's address, unless a dimension is indexed.
    #[inline]
    pub fn address(&self) -> usize {
        self.address
    }

    /// Bytes in an element.
    #[inline]
    pub fn item(&self) -> usize {
        self.item
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.count
    }

    /// Bytes in all elements. Saturates.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.count.saturating_mul(self.item)
    }

    /// Whether the elements are the [`bytes`](Self::bytes) from [`address`](Self::address), in order.
    #[inline]
    pub fn is_contiguous(&self) -> bool {
        self.rank == 0
    }

    /// From the lowest byte touched to just past the highest. `None` if the size or an address overflows.
    #[inline]
    pub fn extent(&self) -> Option<Range<usize>> {
        let bytes = isize::try_from(self.count.checked_mul(self.item)?).ok()?;
        if self.rank == 0 || bytes == 0 {
            return Some(self.address..self.address.checked_add(bytes as usize)?);
        }
        self.scattered_extent()
    }

    #[inline]
    fn scattered_extent(&self) -> Option<Range<usize>> {
        let (mut low, mut high) = (0isize, (self.run * self.item) as isize);
        for dimension in self.dimensions() {
            let (lowest, highest) = dimension.reach()?;
            (low, high) = (low.checked_add(lowest)?, high.checked_add(highest)?);
        }
        // With indices the base is no element, and may have wrapped below zero when it was shifted.
        let base = self.address as isize;
        Some(usize::try_from(base.checked_add(low)?).ok()?..usize::try_from(base.checked_add(high)?).ok()?)
    }

    /// Calls `visit` with the address and size of each contiguous run, in element order. No run is empty.
    pub fn for_each_run(&self, mut visit: impl FnMut(usize, usize)) {
        if self.bytes() == 0 {
            return;
        }
        let bytes = self.run * self.item;
        let mut cursor = Cursor::new(self, self.run);
        loop {
            let line = cursor.line();
            for position in 0..line.count() {
                // SAFETY: the position is within the line.
                visit(unsafe { line.address(position) }, bytes);
            }
            if !cursor.advance(line.count()) {
                return;
            }
        }
    }
}

impl std::fmt::Debug for Section {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { address, item, run, .. } = self;
        write!(f, "{run} x {item} bytes at {address:#x} along {:?}", self.dimensions())
    }
}
