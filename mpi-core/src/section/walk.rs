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
}

/// Calls `visit(to, from, count)` for the first `count` units of matching lines, until either section ends.
#[inline(always)]
pub fn pair(to: &mut Cursor, from: &mut Cursor, mut visit: impl FnMut(Line, Line, usize)) {
    loop {
        let count = to.rest.count().min(from.rest.count());
        visit(to.line(), from.line(), count);
        if !(to.advance(count) && from.advance(count)) {
            return;
        }
    }
}
