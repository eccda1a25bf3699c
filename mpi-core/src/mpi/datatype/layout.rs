//! Where a datatype's bytes lie: a run or a list of layouts, repeated along strides. Its own size follows the
//! description, not the number of blocks.

use std::ops::Range;
use std::sync::Arc;

use crate::section::{MAX_RANK, Section};

#[derive(Clone, Debug, Default)]
pub(super) struct Layout {
    offset: isize,
    /// Bytes in the run or list.
    unit: usize,
    /// Each member with the packed position of its end. `None` for a run.
    list: Option<Arc<[(Layout, usize)]>>,
    /// Counts and steps, fastest first. Fewer than `MAX_RANK`, which leaves one for a buffer's count.
    strides: Vec<(usize, isize)>,
}

impl Layout {
    pub fn run(bytes: usize) -> Self {
        Self { unit: bytes, ..Self::default() }
    }

    #[inline]
    pub fn is_run(&self) -> bool {
        self.list.is_none() && self.strides.is_empty()
    }

    fn bytes_within(&self, depth: usize) -> usize {
        self.strides[..depth].iter().fold(self.unit, |bytes, (count, _)| bytes * count)
    }

    fn bytes(&self) -> usize {
        self.bytes_within(self.strides.len())
    }

    pub fn shifted(self, bytes: isize) -> Self {
        Self { offset: self.offset.wrapping_add(bytes), ..self }
    }

    pub fn repeated(mut self, count: usize, step: isize) -> Self {
        if count == 0 || self.unit == 0 {
            return Self::default();
        }
        let is_full = self.strides.len() == MAX_RANK - 1;
        match self.strides.last_mut() {
            _ if count == 1 => {}
            None if self.list.is_none() && step == self.unit as isize => self.unit *= count,
            Some((inner, stride)) if stride.checked_mul(*inner as isize) == Some(step) => *inner *= count,
            _ if is_full => return Self::listed(vec![self]).repeated(count, step),
            _ => self.strides.push((count, step)),
        }
        self
    }

    pub fn joined(members: impl IntoIterator<Item = Self>) -> Self {
        let mut list = Vec::<Self>::new();
        for member in members.into_iter().filter(|member| member.unit != 0) {
            if !list.last_mut().is_some_and(|last| last.absorb(&member)) {
                list.push(member);
            }
        }
        if list.len() > 1 { Self::listed(list) } else { list.pop().unwrap_or_default() }
    }

    /// Takes in a run that adjoins this one or continues its stride.
    fn absorb(&mut self, next: &Self) -> bool {
        let distance = next.offset.wrapping_sub(self.offset);
        match &mut self.strides[..] {
            _ if self.list.is_some() || !next.is_run() => return false,
            [] if distance == self.unit as isize => self.unit += next.unit,
            _ if self.unit != next.unit => return false,
            [] => self.strides.push((2, distance)),
            [(count, step)] if step.checked_mul(*count as isize) == Some(distance) => *count += 1,
            _ => return false,
        }
        true
    }

    fn listed(members: Vec<Self>) -> Self {
        let mut unit = 0;
        let with_end = |member: Self| {
            unit += member.bytes();
            (member, unit)
        };
        let list = Some(members.into_iter().map(with_end).collect());
        Self { unit, list, ..Self::default() }
    }

    /// Visits the packed bytes `range` of copies that lie `step` apart from `base`. An empty layout has no such bytes.
    pub fn walk(&self, base: usize, step: isize, range: Range<usize>, visit: &mut impl FnMut(&Section)) {
        self.walk_copies(self.strides.len(), base.wrapping_add_signed(self.offset), step, range, visit);
    }

    /// As `walk`, for copies of what the first `depth` strides span.
    fn walk_copies(
        &self,
        depth: usize,
        base: usize,
        step: isize,
        range: Range<usize>,
        visit: &mut impl FnMut(&Section),
    ) {
        let (size, mut at) = (self.bytes_within(depth), range.start);
        while at < range.end {
            let address = base.wrapping_add_signed(step.wrapping_mul((at / size) as isize));
            let (skip, left) = (at % size, range.end - at);
            if skip == 0 && left >= size && self.list.is_none() {
                let mut section = Section::scalar(address, self.unit);
                self.strides[..depth].iter().for_each(|&(count, step)| section.push_stride(count, step));
                section.push_stride(left / size, step);
                visit(&section);
                at += section.bytes();
            } else {
                let part = skip..size.min(skip + left);
                at += part.len();
                match depth.checked_sub(1) {
                    Some(depth) => self.walk_copies(depth, address, self.strides[depth].1, part, visit),
                    None => self.walk_unit(address, part, visit),
                }
            }
        }
    }

    fn walk_unit(&self, base: usize, range: Range<usize>, visit: &mut impl FnMut(&Section)) {
        let Some(list) = &self.list else {
            return visit(&Section::scalar(base.wrapping_add(range.start), range.len()));
        };
        for (member, end) in &list[list.partition_point(|(_, end)| *end <= range.start)..] {
            let start = end - member.bytes();
            member.walk(base, 0, range.start.saturating_sub(start)..range.end.min(*end) - start, visit);
            if *end >= range.end {
                return;
            }
        }
    }
}
