//! The walker: it hands out a section line by line, and pairs the lines of two sections.
//!
//! A *unit* is a number of adjacent elements that divides the section's run. A *line* is a series of units along one
//! dimension, which a tight loop can handle.

use std::mem::MaybeUninit;

use super::{Dimension, MAX_RANK, Section};

#[derive(Clone, Copy)]
pub struct Line {
    pub base: usize,
    pub along: Dimension,
}

impl Line {
    #[inline]
    pub fn strided(base: usize, count: usize, step: isize) -> Self {
        Self { base, along: Dimension::strided(count, step) }
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.along.count
    }

    /// Whether units of `bytes` follow each other without gaps.
    #[inline]
    pub fn is_dense(&self, bytes: usize) -> bool {
        self.along.indices.is_none() && self.along.step == bytes as isize
    }

    /// `position` must be below the count.
    #[inline(always)]
    pub unsafe fn address(&self, position: usize) -> usize {
        // SAFETY: the caller keeps the position within the line.
        self.base.wrapping_add_signed(unsafe { self.along.offset(position) })
    }

    #[inline]
    pub fn skip(&mut self, count: usize) {
        self.along.count -= count;
        match &mut self.along.indices {
            Some(indices) => *indices = indices.skip(count),
            None => self.base = self.base.wrapping_add_signed(self.along.step.wrapping_mul(count as isize)),
        }
    }
}

/// A place in a section that is not empty.
pub struct Cursor<'a> {
    /// What remains of the current line.
    rest: Line,
    /// The whole of the current line.
    whole: Line,
    outer: &'a [Dimension],
    /// The position in each outer dimension; only those are initialised.
    positions: [MaybeUninit<usize>; MAX_RANK],
}

impl<'a> Cursor<'a> {
    /// Starts at the first element. `unit` divides the section's run.
    #[inline(always)]
    pub fn new(section: &'a Section, unit: usize) -> Self {
        let (along, outer) = match section.dimensions() {
            [first, outer @ ..] if unit == section.run => (*first, outer),
            all => {
                let units = if unit == 1 { section.run } else { section.run / unit };
                (Dimension::strided(units, (unit * section.item) as isize), all)
            }
        };
        let mut cursor = Self::over(Line { base: section.address, along });
        cursor.outer = outer;
        for (dimension, position) in outer.iter().zip(&mut cursor.positions) {
            position.write(0);
            // SAFETY: no dimension is empty.
            cursor.whole.base = cursor.whole.base.wrapping_add_signed(unsafe { dimension.offset(0) });
        }
        cursor.rest.base = cursor.whole.base;
        cursor
    }

    #[inline(always)]
    pub fn over(line: Line) -> Self {
        Self { rest: line, whole: line, outer: &[], positions: [const { MaybeUninit::uninit() }; MAX_RANK] }
    }

    #[inline(always)]
    pub fn line(&self) -> Line {
        self.rest
    }

    /// Passes `count` units of the current line, and tells whether the section has more.
    #[inline(always)]
    pub fn advance(&mut self, count: usize) -> bool {
        if count < self.rest.count() {
            self.rest.skip(count);
            return true;
        }
        for (dimension, position) in self.outer.iter().zip(&mut self.positions) {
            // SAFETY: `new` initialised a position for each outer dimension.
            let position = unsafe { position.assume_init_mut() };
            let next = if *position + 1 < dimension.count { *position + 1 } else { 0 };
            // SAFETY: both positions are below the dimension's count.
            let distance = unsafe { dimension.offset(next).wrapping_sub(dimension.offset(*position)) };
            self.whole.base = self.whole.base.wrapping_add_signed(distance);
            *position = next;
            if next != 0 {
                self.rest = self.whole;
                return true;
            }
        }
        false
    }

    /// How often the next `count` units repeat at equal distances, and that distance in bytes.
    #[inline(always)]
    fn repeats(&self, count: usize) -> (usize, isize) {
        match self.outer {
            _ if self.rest.along.indices.is_some() => (1, 0),
            _ if count < self.rest.count() => {
                (self.rest.count() / count, self.rest.along.step.wrapping_mul(count as isize))
            }
            [next @ Dimension { indices: None, .. }, ..] if count == self.whole.count() => {
                // SAFETY: `new` initialised a position for each outer dimension.
                (next.count - unsafe { self.positions[0].assume_init() }, next.step)
            }
            _ => (1, 0),
        }
    }

    /// Passes `times` of those repetitions, but not the last.
    #[inline(always)]
    fn skip_repeats(&mut self, count: usize, times: usize) {
        if count < self.rest.count() {
            self.rest.skip(count * times);
        } else {
            // SAFETY: a whole line repeats only along an outer dimension, whose position is initialised.
            *unsafe { self.positions[0].assume_init_mut() } += times;
            self.whole.base = self.whole.base.wrapping_add_signed(self.outer[0].step.wrapping_mul(times as isize));
            self.rest.base = self.whole.base;
        }
    }
}

/// A line of up to this many units costs more to start than to copy, so `pair` looks for longer ones across it.
const SHORT: usize = 8;
/// The longest line across, which bounds the memory that is passed over several times.
const ACROSS: usize = 128;

/// Calls `visit(to, from, count)` for the first `count` units of matching lines, until it has covered both sections.
/// The order is unspecified.
#[inline(always)]
pub fn pair(to: &mut Cursor, from: &mut Cursor, mut visit: impl FnMut(Line, Line, usize)) {
    loop {
        let count = to.rest.count().min(from.rest.count());
        let (mut target, mut source, mut length, mut lines) = (to.line(), from.line(), count, 1);
        let steps = (target.along.step, source.along.step);
        let is_longer_across = |cursor: &Cursor| cursor.outer.first().is_some_and(|next| next.count > count);
        if count <= SHORT && (is_longer_across(to) || is_longer_across(from)) {
            let ((to_times, to_step), (from_times, from_step)) = (to.repeats(count), from.repeats(count));
            let times = to_times.min(from_times).min(ACROSS);
            if times > count {
                (target, source) =
                    (Line::strided(target.base, times, to_step), Line::strided(source.base, times, from_step));
                (length, lines) = (times, count);
                to.skip_repeats(count, times - 1);
                from.skip_repeats(count, times - 1);
            }
        }
        for _ in 0..lines {
            visit(target, source, length);
            target.base = target.base.wrapping_add_signed(steps.0);
            source.base = source.base.wrapping_add_signed(steps.1);
        }
        if !(to.advance(count) && from.advance(count)) {
            return;
        }
    }
}
