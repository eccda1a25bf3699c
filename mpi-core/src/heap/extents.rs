//! The free parts of the slice, in address order.
//!
//! A free extent is *warm* while it keeps its memory and old contents, and *cold* once it has no memory and reads as
//! zero. Neighbours of the same kind are merged.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::time::Instant;

#[derive(Clone, Copy)]
pub struct Extent {
    pub start: usize,
    pub end: usize,
    pub warm_since: Option<Instant>,
}

/// What a claim was made of.
#[derive(Default)]
pub struct Claim {
    pub cold_bytes: usize,
    /// Covers all that may be non-zero.
    pub stale: Range<usize>,
}

pub struct Extents {
    /// Has a place for every granule of the slice. The first `count` are filled.
    table: &'static mut [MaybeUninit<Extent>],
    count: usize,
    pub warm_bytes: usize,
}

impl Extent {
    pub fn range(&self) -> Range<usize> {
        self.start..self.end
    }

    fn joins(&self, next: &Extent) -> bool {
        self.end == next.start && self.warm_since.is_some() == next.warm_since.is_some()
    }
}

impl Extents {
    pub fn new(table: &'static mut [MaybeUninit<Extent>], slice: Range<usize>) -> Self {
        let mut extents = Self { table, count: 0, warm_bytes: 0 };
        extents.add(slice, None);
        extents
    }

    pub fn all(&self) -> &[Extent] {
        // SAFETY: the first `count` places are filled.
        unsafe { std::slice::from_raw_parts(self.table.as_ptr().cast(), self.count) }
    }

    fn splice(&mut self, old: Range<usize>, new: impl Iterator<Item = Extent> + Clone) {
        let added = new.clone().count();
        self.table.copy_within(old.end..self.count, old.start + added);
        self.count = self.count - old.len() + added;
        for (place, extent) in self.table[old.start..].iter_mut().zip(new) {
            place.write(extent);
        }
    }

    /// The stretches that are free without a gap, whether warm or cold.
    pub fn runs(&self) -> impl Iterator<Item = Range<usize>> {
        self.all().chunk_by(|left, right| left.end == right.start).map(|run| run[0].start..run[run.len() - 1].end)
    }

    /// The lowest place for `bytes` that is all warm, or else the lowest.
    pub fn find(&self, bytes: usize) -> Option<usize> {
        let warm = self.all().iter().filter(|extent| extent.warm_since.is_some()).map(Extent::range);
        warm.chain(self.runs()).find(|range| range.len() >= bytes).map(|range| range.start)
    }

    pub fn is_warm(&self, range: Range<usize>) -> bool {
        let place = self.all().partition_point(|extent| extent.end <= range.start);
        let holds = |extent: &Extent| extent.start <= range.start && range.len() <= extent.end - range.start;
        self.all().get(place).is_some_and(|extent| extent.warm_since.is_some() && holds(extent))
    }

    /// Removes a range that is wholly free.
    pub fn claim(&mut self, range: Range<usize>) -> Claim {
        let first = self.all().partition_point(|extent| extent.end <= range.start);
        let end = self.all().partition_point(|extent| extent.start < range.end);
        let mut claim = Claim { cold_bytes: range.len(), ..Claim::default() };
        for extent in self.all()[first..end].iter().filter(|extent| extent.warm_since.is_some()) {
            let part = extent.start.max(range.start)..extent.end.min(range.end);
            claim.cold_bytes -= part.len();
            claim.stale = if claim.stale.is_empty() { part } else { claim.stale.start..part.end };
        }
        self.warm_bytes -= range.len() - claim.cold_bytes;
        let rests =
            [Extent { end: range.start, ..self.all()[first] }, Extent { start: range.end, ..self.all()[end - 1] }];
        self.splice(first..end, rests.into_iter().filter(|rest| rest.start < rest.end));
        claim
    }

    /// Adds a range that is not free, and returns the extent that it has become part of.
    pub fn add(&mut self, range: Range<usize>, warm_since: Option<Instant>) -> Range<usize> {
        self.warm_bytes += warm_since.map_or(0, |_| range.len());
        let mut new = Extent { start: range.start, end: range.end, warm_since };
        let place = self.all().partition_point(|extent| extent.start < range.start);
        let mut old = place..place;
        if let Some(before) = self.all()[..place].last().filter(|before| before.joins(&new)) {
            (new.start, old.start) = (before.start, place - 1);
        }
        if let Some(after) = self.all().get(place).filter(|after| new.joins(after)) {
            (new.end, old.end) = (after.end, place + 1);
        }
        self.splice(old, std::iter::once(new));
        new.range()
    }

    pub fn oldest_warm(&self) -> Option<(Instant, Range<usize>)> {
        let warm = self.all().iter().filter_map(|extent| Some((extent.warm_since?, extent.range())));
        warm.min_by_key(|(since, _)| *since)
    }
}
