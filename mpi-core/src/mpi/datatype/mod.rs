//! Datatypes (MPI 4.0, 5.1). A type's size and the width of its bounds always fit an `isize`.

mod construct;
mod data;
mod element;
mod layout;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::Arc;

pub use construct::{Axis, Block};
pub use data::Data;
pub(super) use data::room;
pub use element::{Element, Family};
use layout::Layout;

use crate::section::Section;

/// `None` if there is nothing to bound. Resizing can put the end below the start.
type Bounds = Option<Range<isize>>;

#[derive(Clone, Debug, Default)]
pub struct Datatype {
    layout: Layout,
    size: usize,
    bounds: Bounds,
    /// Whether the bounds were set by resizing, so that they outrank those of data.
    is_resized: bool,
    true_bounds: Bounds,
    alignment: usize,
    /// The predefined type, if there is only one.
    element: Option<Element>,
    elements: usize,
    /// So many of each type, in order. It is empty for a single element.
    signature: Vec<(usize, Arc<Datatype>)>,
}

impl Datatype {
    #[inline]
    pub fn byte() -> &'static Arc<Self> {
        Element::BYTE.datatype()
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.size
    }

    pub fn lower_bound(&self) -> isize {
        self.bounds.as_ref().map_or(0, |bounds| bounds.start)
    }

    #[inline]
    pub fn extent(&self) -> isize {
        self.bounds.as_ref().map_or(0, |bounds| bounds.end - bounds.start)
    }

    #[inline]
    pub fn true_bounds(&self) -> Range<isize> {
        self.true_bounds.clone().unwrap_or(0..0)
    }

    pub fn alignment(&self) -> usize {
        self.alignment.max(1)
    }

    #[inline]
    pub fn element(&self) -> Option<Element> {
        self.element
    }

    /// The one predefined type that it is made of.
    #[inline]
    pub fn basic(&self) -> Option<&'static Arc<Self>> {
        self.element.map(Element::datatype)
    }

    /// Whether any number of copies make one run.
    #[inline]
    pub fn is_dense(&self) -> bool {
        self.layout.is_run() && self.extent() == self.size as isize
    }

    /// How many elements the first `bytes` of packed copies hold. `None` if they end inside one.
    pub fn elements_in(&self, bytes: usize) -> Option<usize> {
        let Some(copies) = bytes.checked_div(self.size) else { return (bytes == 0).then_some(0) };
        let (mut elements, mut left) = (copies * self.elements, bytes % self.size);
        for (count, member) in &self.signature {
            let taken = left.min(count * member.size);
            elements += if taken == 0 { 0 } else { member.elements_in(taken)? };
            left -= taken;
        }
        (left == 0).then_some(elements)
    }

    /// Visits the packed bytes `range` of consecutive copies at `base`. It must be empty if the type is.
    pub fn walk(&self, base: usize, range: Range<usize>, mut visit: impl FnMut(&Section)) {
        self.layout.walk(base, self.extent(), range, &mut visit);
    }
}
