//! gfortran's array descriptor. It is as long as its rank needs, so it is only ever handled through pointers.

use mpi_core::section::{MAX_RANK, Section};

use super::span;
use crate::element::{Class, Element};

pub const DERIVED: i8 = 5;

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Header {
    /// The address of the first element.
    pub data: usize,
    /// Minus the sum of the lower bounds times their strides.
    pub offset: isize,
    pub element_bytes: usize,
    pub version: i32,
    pub rank: i8,
    pub type_code: i8,
    pub attribute: i16,
    /// The bytes in a stride of one.
    pub span: isize,
}

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Dimension {
    pub stride: isize,
    pub lower: isize,
    pub upper: isize,
}

const _: () = assert!(size_of::<Header>() == 40 && size_of::<Dimension>() == 24);

impl Dimension {
    #[inline]
    pub fn extent(&self) -> usize {
        self.upper.wrapping_sub(self.lower).wrapping_add(1).max(0) as usize
    }
}

/// The [`Header::offset`] that goes with these dimensions.
#[inline]
pub fn offset_for(dimensions: &[Dimension]) -> isize {
    dimensions.iter().fold(0, |sum: isize, each| sum.wrapping_sub(each.lower.wrapping_mul(each.stride)))
}

/// The number of values of a subscript triplet, where a stride of 0 gives none.
#[inline]
pub fn triplet_count(start: isize, end: isize, stride: isize) -> usize {
    let span = end.wrapping_sub(start).wrapping_add(stride);
    if stride == 1 { span } else { span.checked_div(stride).unwrap_or(0) }.max(0) as usize
}

#[inline]
pub fn class_of(type_code: i32) -> Class {
    match type_code {
        1 => Class::Integer,
        2 => Class::Logical,
        3 => Class::Real,
        4 => Class::Complex,
        6 => Class::Character,
        14 => Class::Unsigned,
        _ => Class::Opaque,
    }
}

/// A pointer to a descriptor that is valid for as long as this value is used. `Option<Descriptor>` may be null.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Descriptor(std::ptr::NonNull<Header>);

impl Descriptor {
    /// # Safety
    /// A descriptor lies at `address` for as long as the value is used.
    #[inline]
    pub unsafe fn at(address: usize) -> Self {
        // SAFETY: the caller vouches for it.
        Self(unsafe { std::ptr::NonNull::new_unchecked(address as *mut Header) })
    }

    #[inline]
    pub fn address(self) -> usize {
        self.0.as_ptr() as usize
    }

    #[inline]
    pub fn header(&self) -> &Header {
        // SAFETY: the type's invariant.
        unsafe { self.0.as_ref() }
    }

    #[inline]
    pub fn header_mut(&mut self) -> &mut Header {
        // SAFETY: the type's invariant.
        unsafe { self.0.as_mut() }
    }

    #[inline]
    pub fn rank(self) -> usize {
        usize::from(self.header().rank.cast_unsigned()).min(MAX_RANK)
    }

    /// The address of a dimension, or of a codimension beyond the rank.
    #[inline]
    pub fn dimension_at(self, index: usize) -> *mut Dimension {
        self.0.as_ptr().wrapping_add(1).cast::<Dimension>().wrapping_add(index)
    }

    #[inline]
    pub fn dimensions(&self) -> &[Dimension] {
        // SAFETY: the header is followed by one dimension for each of its rank.
        unsafe { std::slice::from_raw_parts(self.dimension_at(0), self.rank()) }
    }

    #[inline]
    pub fn dimensions_mut(&mut self) -> &mut [Dimension] {
        // SAFETY: as for `dimensions`.
        unsafe { std::slice::from_raw_parts_mut(self.dimension_at(0), self.rank()) }
    }

    /// The header and the dimensions.
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: as for `dimensions`.
        unsafe {
            std::slice::from_raw_parts(self.0.as_ptr().cast(), self.dimension_at(self.rank()) as usize - self.address())
        }
    }

    #[inline]
    pub fn count(self) -> usize {
        self.dimensions().iter().fold(1, |count, dimension| count.saturating_mul(dimension.extent()))
    }

    #[inline]
    pub fn element(self, kind: i32) -> Element {
        let header = self.header();
        Element { class: class_of(header.type_code.into()), kind: kind as u8, bytes: header.element_bytes }
    }

    /// The bytes in a stride of one. Some temporaries, and arrays that the library allocated, leave `span` unset.
    #[inline]
    pub fn span(self) -> isize {
        self.span_of(self.header().element_bytes, span::own_words(self.header().data))
    }

    /// As [`Self::span`], for elements of `item` bytes on the image that `words` reads.
    #[inline]
    pub fn span_of(self, item: usize, words: impl span::Words) -> isize {
        let is_wider = self.header().rank != 0 && self.header().span > item.cast_signed();
        if is_wider { span::verified(self, item, words) } else { item.cast_signed() }
    }

    /// The number of elements if it is a scalar, or a vector without gaps.
    #[inline(always)]
    pub fn simple_count(self) -> Option<usize> {
        let header = self.header();
        match self.dimensions() {
            [] => Some(1),
            [line] if line.stride == 1 && header.span == header.element_bytes.cast_signed() => Some(line.extent()),
            _ => None,
        }
    }

    /// The size of those elements.
    #[inline(always)]
    pub fn simple_bytes(self) -> Option<usize> {
        self.simple_count()?.checked_mul(self.header().element_bytes)
    }

    /// The count and the step in bytes of a vector, unless it claims to be part of larger elements.
    #[inline(always)]
    pub fn line(self) -> Option<(usize, isize)> {
        let (item, [line]) = (self.header().element_bytes.cast_signed(), self.dimensions()) else { return None };
        (self.header().span <= item).then(|| (line.extent(), line.stride.wrapping_mul(item)))
    }

    /// Adds the dimensions to `section`, which starts as the first element.
    #[inline(always)]
    pub fn push_dimensions(self, section: &mut Section, span: isize) {
        for dimension in self.dimensions() {
            section.push_stride(dimension.extent(), dimension.stride.wrapping_mul(span));
        }
    }

    #[inline(always)]
    pub fn section(self) -> Section {
        let mut section = Section::scalar(self.header().data, self.header().element_bytes);
        self.push_dimensions(&mut section, self.span());
        section
    }

    /// As [`Self::section`], without moving the section, which is large.
    #[inline(always)]
    pub fn with_section<T>(self, work: impl FnOnce(&Section) -> T) -> T {
        let mut section = Section::scalar(self.header().data, self.header().element_bytes);
        self.push_dimensions(&mut section, self.span());
        work(&section)
    }

    /// Makes all lower bounds 1, for the same elements.
    pub fn rebase(&mut self) {
        for dimension in self.dimensions_mut() {
            (dimension.lower, dimension.upper) = (1, dimension.extent().cast_signed());
        }
        self.header_mut().offset = -self.dimensions().iter().map(|dimension| dimension.stride).sum::<isize>();
    }

    /// Describes consecutive elements at `data`, with all lower bounds `lower`.
    pub fn describe_packed(&mut self, data: usize, lower: isize, extents: impl IntoIterator<Item = usize>) {
        let (mut stride, mut offset) = (1, 0);
        for (dimension, extent) in self.dimensions_mut().iter_mut().zip(extents) {
            *dimension = Dimension { stride, lower, upper: lower + extent.cast_signed() - 1 };
            offset -= stride * lower;
            stride *= extent.cast_signed();
        }
        let header = self.header_mut();
        (header.data, header.offset, header.span) = (data, offset, header.element_bytes.cast_signed());
    }
}

/// Room for a descriptor of any rank.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct OwnedDescriptor {
    header: Header,
    dimensions: std::mem::MaybeUninit<[Dimension; MAX_RANK + 1]>,
}

impl OwnedDescriptor {
    #[inline]
    pub fn unset() -> Self {
        Self { header: Header::default(), dimensions: std::mem::MaybeUninit::uninit() }
    }

    pub fn zeroed() -> Self {
        Self { header: Header::default(), dimensions: std::mem::MaybeUninit::zeroed() }
    }

    /// The result must not outlive `self`, nor be used after `self` has moved.
    #[inline]
    pub fn get(&mut self) -> Descriptor {
        Descriptor(std::ptr::NonNull::from(self).cast())
    }

    /// Becomes a copy of `original`, and returns it as [`Self::get`] does.
    #[inline]
    pub fn copy_of(&mut self, original: Descriptor) -> Descriptor {
        // SAFETY: nothing uninitialised is written to the header.
        let storage = unsafe { &mut *std::ptr::from_mut(self).cast() };
        Self::aim_copy(storage, original, original.header().data)
    }

    /// Copies `original` to `storage`, for data that lies at `data` instead.
    #[inline(always)]
    pub fn aim_copy(storage: &mut std::mem::MaybeUninit<Self>, original: Descriptor, data: usize) -> Descriptor {
        let (to, from) = (storage.as_mut_ptr().cast::<Header>(), original.0.as_ptr());
        // SAFETY: the storage has room for a header and the dimensions of any rank.
        unsafe {
            to.copy_from_nonoverlapping(from, 1);
            let mut copy = Descriptor::at(to as usize);
            copy.header_mut().data = data;
            if original.header().rank == 1 {
                copy.dimension_at(0).write(original.dimension_at(0).read());
            } else {
                // Volatile, so that a few words are not copied by a call.
                (0..original.rank())
                    .for_each(|at| copy.dimension_at(at).write(original.dimension_at(at).read_volatile()));
            }
            copy
        }
    }

    /// From [`Descriptor::bytes`].
    pub fn from_bytes(bytes: &[u8]) -> Self {
        let mut owned = Self::zeroed();
        // SAFETY: any bytes are valid for these fields, and no more are copied than fit.
        unsafe { (&raw mut owned).cast::<u8>().copy_from(bytes.as_ptr(), bytes.len().min(size_of::<Self>())) };
        owned
    }
}
