//! The constructors, which come down to repeating, joining and resizing.

use std::ops::Range;
use std::sync::Arc;

use super::layout::Layout;
use super::{Bounds, Datatype};
use crate::mpi::{Class, Error, Result};

/// `length` consecutive copies of a type, `displacement` bytes from the base.
#[derive(Clone, Copy)]
pub struct Block<'a> {
    pub displacement: isize,
    pub length: usize,
    pub datatype: &'a Arc<Datatype>,
}

/// One dimension of a subarray.
#[derive(Clone, Copy, Debug)]
pub struct Axis {
    pub size: usize,
    pub start: usize,
    pub length: usize,
}

fn too_large() -> Error {
    Error::new(Class::Arg, "the datatype's size or bounds overflow")
}

fn checked_bounds(start: Option<isize>, end: Option<isize>) -> Result<Range<isize>> {
    let fitting = start.zip(end).filter(|(start, end)| end.checked_sub(*start).is_some());
    fitting.map(|(start, end)| start..end).ok_or_else(too_large)
}

fn checked_size(bytes: Option<usize>) -> Result<usize> {
    bytes.filter(|&bytes| isize::try_from(bytes).is_ok()).ok_or_else(too_large)
}

/// The bounds of `count` copies that lie `step` apart from `displacement`.
pub(super) fn spread(bounds: &Bounds, displacement: isize, count: usize, step: isize) -> Result<Bounds> {
    let Some(bounds) = bounds.as_ref().filter(|_| count > 0) else { return Ok(None) };
    let reach = step.checked_mul(checked_size(Some(count - 1))? as isize).ok_or_else(too_large)?;
    let moved = |bound: isize, by| bound.checked_add(displacement)?.checked_add(by);
    checked_bounds(moved(bounds.start, reach.min(0)), moved(bounds.end, reach.max(0))).map(Some)
}

fn union(first: Bounds, second: Bounds) -> Result<Bounds> {
    match (first, second) {
        (Some(a), Some(b)) => checked_bounds(Some(a.start.min(b.start)), Some(a.end.max(b.end))).map(Some),
        (first, second) => Ok(first.or(second)),
    }
}

impl Datatype {
    /// The bytes that `count` extents make.
    pub fn extents(&self, count: isize) -> Result<isize> {
        self.extent().checked_mul(count).ok_or_else(too_large)
    }

    fn repeated(self: &Arc<Self>, displacement: isize, count: usize, step: isize) -> Result<Self> {
        Ok(Self {
            size: checked_size(self.size.checked_mul(count))?,
            bounds: spread(&self.bounds, displacement, count, step)?,
            is_resized: self.is_resized && count > 0,
            true_bounds: spread(&self.true_bounds, displacement, count, step)?,
            layout: self.layout.clone().repeated(count, step).shifted(displacement),
            alignment: self.alignment,
            element: self.element,
            elements: self.elements * count,
            signature: vec![(count, self.clone())],
        })
    }

    pub fn contiguous(self: &Arc<Self>, count: usize) -> Result<Self> {
        self.repeated(0, count, self.extent())
    }

    /// `stride` is in bytes.
    pub fn vector(self: &Arc<Self>, count: usize, length: usize, stride: isize) -> Result<Self> {
        Arc::new(self.contiguous(length)?).repeated(0, count, stride)
    }

    pub fn indexed(blocks: &[Block]) -> Result<Self> {
        let mut whole = Self { element: blocks.first().and_then(|block| block.datatype.element), ..Self::default() };
        let mut layouts = Vec::with_capacity(blocks.len());
        for &Block { displacement, length, datatype } in blocks.iter().filter(|block| block.length > 0) {
            let part = datatype.repeated(displacement, length, datatype.extent())?;
            if whole.size == 0 {
                whole.element = part.element;
            } else if part.size > 0 && whole.element != part.element {
                whole.element = None;
            }
            whole.size = checked_size(whole.size.checked_add(part.size))?;
            whole.bounds = match (whole.is_resized, part.is_resized) {
                (true, false) => whole.bounds,
                (false, true) => part.bounds,
                _ => union(whole.bounds, part.bounds)?,
            };
            whole.is_resized |= part.is_resized;
            whole.true_bounds = union(whole.true_bounds, part.true_bounds)?;
            whole.alignment = whole.alignment.max(part.alignment);
            whole.elements += part.elements;
            match whole.signature.last_mut() {
                Some((count, last)) if Arc::ptr_eq(last, datatype) => *count += length,
                _ => whole.signature.push((length, datatype.clone())),
            }
            layouts.push(part.layout);
        }
        Ok(Self { layout: Layout::joined(layouts), ..whole })
    }

    /// As [`Self::indexed`], with the padding that C gives a structure.
    pub fn structure(blocks: &[Block]) -> Result<Self> {
        let mut whole = Self::indexed(blocks)?;
        if let Some(Range { start, end }) = whole.bounds.clone().filter(|_| !whole.is_resized) {
            let padding = whole.extent().wrapping_neg().rem_euclid(whole.alignment() as isize);
            whole.bounds = Some(checked_bounds(Some(start), end.checked_add(padding))?);
        }
        Ok(whole)
    }

    pub fn resized(&self, lower_bound: isize, extent: isize) -> Result<Self> {
        let bounds = Some(checked_bounds(Some(lower_bound), lower_bound.checked_add(extent))?);
        Ok(Self { bounds, is_resized: true, ..self.clone() })
    }

    /// `axes` come fastest first.
    pub fn subarray(self: &Arc<Self>, axes: &[Axis]) -> Result<Self> {
        axes.iter().try_fold(Self::clone(self), |inner, &Axis { size, start, length }| {
            if size == 0 || start > size || length > size - start {
                let problem = format!("{length} elements from {start} do not fit a dimension of {size}");
                return Err(Error::new(Class::Arg, problem));
            }
            let inner = Arc::new(inner);
            let part = inner.repeated(inner.extents(start as isize)?, length, inner.extent())?;
            part.resized(0, inner.extents(size as isize)?)
        })
    }
}
