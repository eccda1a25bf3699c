//! Follows a chain of component and array references through another image's memory, to a section.

use std::ffi::c_int;
use std::mem::MaybeUninit;

use mpi_core::section::{MAX_RANK, Section};
use mpi_core::{Rank, World};

use crate::element::Class;
use crate::error::{Error, Result, image_number};
use crate::gfortran::descriptor::{Descriptor, Dimension, Header, OwnedDescriptor, triplet_count};
use crate::gfortran::span;
use crate::gfortran::tiers::require;
use crate::gfortran::token::Registered;
use crate::team::Image;

const COMPONENT: c_int = 0;
const DESCRIBED_ARRAY: c_int = 1;

mod mode {
    pub const END: u8 = 0;
    pub const VECTOR: u8 = 1;
    pub const FULL: u8 = 2;
    pub const SINGLE: u8 = 4;
    pub const OPEN_END: u8 = 5;
    pub const OPEN_START: u8 = 6;
}

#[repr(C)]
pub struct Reference {
    next: *const Reference,
    /// [`COMPONENT`], [`DESCRIBED_ARRAY`], or 2 for an array of fixed shape.
    kind: c_int,
    item_bytes: usize,
    payload: Payload,
}

#[repr(C)]
union Payload {
    component: Component,
    array: Subscripts,
}

#[repr(C)]
#[derive(Clone, Copy)]
struct Component {
    offset: usize,
    /// 0 unless it is allocatable or a pointer.
    token_offset: usize,
}

/// The compiler sets only the parts that the modes need.
#[repr(C)]
#[derive(Clone, Copy)]
struct Subscripts {
    modes: [MaybeUninit<u8>; MAX_RANK],
    element_type: MaybeUninit<c_int>,
    /// A triplet, or the address, count and kind of a vector. Those of a fixed array are offsets in elements.
    values: [[MaybeUninit<isize>; 3]; MAX_RANK],
}

const _: () = assert!(std::mem::offset_of!(Reference, payload) + std::mem::offset_of!(Subscripts, values) == 48);

impl Reference {
    #[inline]
    fn next(&self) -> Option<&Self> {
        // SAFETY: references come only from the compiler, which links them properly.
        unsafe { self.next.as_ref() }
    }

    #[inline]
    fn component(&self) -> Option<Component> {
        // SAFETY: the kind says which payload there is.
        if self.kind == COMPONENT { Some(unsafe { self.payload.component }) } else { None }
    }

    /// Each subscript of an array reference, with its mode.
    #[inline]
    fn subscripts(&self) -> impl Iterator<Item = (u8, impl Fn(usize) -> isize)> {
        // SAFETY: the modes are set up to the first END, and callers ask only for the values that a mode has.
        unsafe {
            let Subscripts { modes, values, .. } = &self.payload.array;
            let modes = modes.iter().map(|mode| mode.assume_init()).take_while(|&mode| mode != mode::END);
            modes.zip(values).map(|(mode, values)| (mode, |index: usize| values[index].assume_init()))
        }
    }

    fn last(&self) -> &Self {
        std::iter::successors(Some(self), |reference| reference.next()).last().unwrap_or(self)
    }

    /// Whether the chain leads to an allocatable or pointer scalar.
    pub fn ends_in_pointer(&self) -> bool {
        self.last().component().is_some_and(|component| component.token_offset != 0)
    }

    /// For a chain `x[p]%v(...)` on a mapped coarray: the subscripts, and the descriptor of `v`.
    #[inline(always)]
    unsafe fn array_component(
        &self,
        registered: &Registered,
        image: Image,
        item_bytes: usize,
    ) -> Option<(&Self, Descriptor)> {
        let array = self.next()?;
        require(array.kind == DESCRIBED_ARRAY && array.next.is_null() && array.item_bytes == item_bytes)?;
        let address = registered.coarray.mapped_part(image)?.1 + self.component()?.offset;
        // SAFETY: a component that is followed by such a reference is a descriptor, here within a mapped coarray.
        Some((array, unsafe { Descriptor::at(address) }))
    }

    /// The address of `x[p]%v(i)`, which is how unstructured meshes are read. All else is left to the slower ways.
    ///
    /// # Safety
    /// The chain is a reference to `registered`.
    #[inline(always)]
    pub unsafe fn element_of_vector(&self, registered: &Registered, image: Image, item_bytes: usize) -> Option<usize> {
        // SAFETY: an array reference has a first mode, and after a subscript another mode and a dimension.
        unsafe {
            let (array, descriptor) = self.array_component(registered, image, item_bytes)?;
            let Subscripts { modes, values, .. } = &array.payload.array;
            require(modes[0].assume_init() == mode::SINGLE && modes[1].assume_init() == mode::END)?;
            let (Dimension { stride, lower, upper }, subscript) =
                (*descriptor.dimension_at(0), values[0][0].assume_init());
            require(lower <= subscript && subscript <= upper && descriptor.header().span == item_bytes.cast_signed())?;
            let offset = subscript.wrapping_sub(lower).wrapping_mul(stride).wrapping_mul(item_bytes.cast_signed());
            let address = descriptor.header().data.wrapping_add_signed(offset);
            // An element that starts in the shared region ends in it.
            registered.coarray.world.is_shared(address, 0).then_some(address)
        }
    }

    /// The commonest chain, `x[p]%v(i:j)` or `x[p]%v(i, j, ...)`, as an address and a count of consecutive elements.
    /// Anything else, and anything wrong, is left to [`Walk`].
    ///
    /// # Safety
    /// The chain is a reference to `registered`.
    #[inline(always)]
    pub unsafe fn consecutive(
        &self,
        registered: &Registered,
        image: Image,
        item_bytes: usize,
    ) -> Option<(usize, usize)> {
        // SAFETY: the caller vouches for the chain.
        let (array, descriptor) = unsafe { self.array_component(registered, image, item_bytes) }?;
        let (mut index, mut count) = (descriptor.header().offset, 1);
        for (position, (mode, value)) in array.subscripts().enumerate() {
            // SAFETY: the compiler gives one subscript for each dimension.
            let Dimension { stride, lower, upper } = unsafe { descriptor.dimension_at(position).read() };
            let start = if mode == mode::SINGLE {
                Some(value(0)).filter(|subscript| (lower..=upper).contains(subscript))?
            } else {
                if mode == mode::VECTOR || position != 0 || stride != 1 || value(2) != 1 {
                    return None;
                }
                let (start, end) = triplet_ends(mode, value, lower, upper);
                count = (lower <= start && start <= end && end <= upper).then(|| (end - start + 1) as usize)?;
                start
            };
            index = index.wrapping_add(start.wrapping_mul(stride));
        }
        let address = descriptor.header().data.wrapping_add_signed(index.wrapping_mul(item_bytes.cast_signed()));
        let is_plain = descriptor.header().span == item_bytes.cast_signed();
        (is_plain && registered.coarray.world.is_shared(address, count * item_bytes)).then_some((address, count))
    }
}

#[inline]
fn triplet_ends(mode: u8, value: impl Fn(usize) -> isize, lower: isize, upper: isize) -> (isize, isize) {
    let start = if matches!(mode, mode::FULL | mode::OPEN_START) { lower } else { value(0) };
    (start, if matches!(mode, mode::FULL | mode::OPEN_END) { upper } else { value(1) })
}

/// The elements that a chain has selected so far.
pub struct Walk {
    world: &'static World,
    pub rank: Rank,
    pub section: Section,
    /// The start and the end of the array or coarray that they lie in.
    pub object: [usize; 2],
    /// The descriptor and the rank of the array that the chain names as a whole, if that turned out to have no data.
    pub absent_array: Option<(usize, usize)>,
    extents: [usize; MAX_RANK],
    dimensions: usize,
}

impl Walk {
    /// Inlined, since a walk is too large to move.
    #[inline(always)]
    pub fn new(world: &'static World, chain: &Reference) -> Self {
        let item = chain.last().item_bytes;
        Self {
            world,
            rank: world.rank(),
            section: Section::scalar(0, item),
            object: [0; 2],
            absent_array: None,
            extents: [0; MAX_RANK],
            dimensions: 0,
        }
    }

    pub fn shape(&self) -> &[usize] {
        &self.extents[..self.dimensions]
    }

    /// Returns false if it meets a component that is not allocated or associated.
    ///
    /// # Safety
    /// `chain` is a reference to `registered`.
    pub unsafe fn follow(&mut self, registered: &Registered, rank: Rank, chain: &Reference) -> Result<bool> {
        let (coarray, base) = (&registered.coarray, registered.coarray.base(rank)?);
        (self.rank, self.object) = (rank, [base, base + coarray.window.bytes()]);
        self.section.shift(base.cast_signed());
        let mut in_coarray = true;
        for (position, reference) in std::iter::successors(Some(chain), |reference| reference.next()).enumerate() {
            let item = reference.item_bytes.cast_signed();
            let is_pointer = reference.component().is_some_and(|component| {
                self.section.shift(component.offset.cast_signed());
                component.token_offset != 0 && reference.next().is_none_or(|next| next.kind != DESCRIBED_ARRAY)
            });
            let is_described = reference.kind == DESCRIBED_ARRAY;
            let mut storage = OwnedDescriptor::unset();
            if is_pointer || (is_described && position > 0) {
                let dimensions = if is_pointer { 0 } else { reference.subscripts().count() };
                let bytes = if is_pointer {
                    size_of::<usize>()
                } else {
                    size_of::<Header>() + dimensions * size_of::<Dimension>()
                };
                if in_coarray {
                    coarray.locate(rank, self.section.address().wrapping_sub(base), bytes)?;
                }
                let mut descriptor = storage.get();
                // SAFETY: the owner has a pointer or a descriptor there, and both begin with the data's address.
                unsafe {
                    let to = std::slice::from_raw_parts_mut(descriptor.address() as *mut u8, bytes);
                    self.world.read(rank, self.section.address(), to, self.object[0]..self.object[1])?;
                }
                let data = descriptor.header().data;
                if data == 0 {
                    let is_whole = is_described && reference.subscripts().all(|(mode, _)| mode == mode::FULL);
                    let has_size = reference.next().is_none() && item != 0;
                    self.absent_array = (is_whole && has_size).then_some((self.section.address(), dimensions));
                    return Ok(false);
                }
                (in_coarray, self.object) = (false, [0; 2]);
                self.section.shift(data.wrapping_sub(self.section.address()).cast_signed());
                if is_described {
                    descriptor.header_mut().rank = dimensions as i8;
                    let mut item_bytes = reference.item_bytes;
                    // Only the owner knows a deferred length.
                    if item_bytes == 0 && descriptor.element(0).class == Class::Character {
                        item_bytes = descriptor.header().element_bytes;
                        self.section = Section::scalar(data, item_bytes);
                    }
                    let span = descriptor.span_of(item_bytes, |address| self.words(address));
                    if !self.world.is_local(rank) {
                        let mut all = Section::scalar(data, item_bytes);
                        descriptor.push_dimensions(&mut all, span);
                        self.object = all.extent().map_or([0; 2], |all| [all.start, all.end]);
                    }
                    self.subscript(reference, Some(descriptor.dimensions()), span)?;
                }
            } else if reference.kind != COMPONENT {
                let bounds = registered.bounds.get().filter(|_| is_described);
                self.subscript(reference, bounds.map(|bounds| &bounds[..]), item)?;
            }
        }
        if in_coarray {
            coarray.check_bounds(rank, &self.section)?;
        }
        Ok(true)
    }

    /// Two words of the owner's memory, if it has any there.
    fn words(&self, address: usize) -> Option<[usize; 2]> {
        if self.rank == self.world.rank() {
            return span::own_words(0)(address);
        }
        let mut words = [[0; size_of::<usize>()]; 2];
        let place = address..address + size_of_val(&words);
        // SAFETY: all of the region can be read, and an owner refuses an address that it lacks.
        unsafe { self.world.read(self.rank, address, words.as_flattened_mut(), place) }.ok()?;
        Some(words.map(usize::from_ne_bytes))
    }

    /// Without `bounds`, the array has a fixed shape, and its subscripts are already offsets.
    #[inline(always)]
    fn subscript(&mut self, reference: &Reference, bounds: Option<&[Dimension]>, span: isize) -> Result<()> {
        for (position, (mode, value)) in reference.subscripts().enumerate() {
            let dimension = bounds.and_then(|bounds| bounds.get(position));
            let (origin, step) = dimension.map_or((0, span), |each| (each.lower, each.stride.wrapping_mul(span)));
            self.section.shift(origin.wrapping_mul(step).wrapping_neg());
            let (count, ends) = match mode {
                mode::SINGLE => {
                    self.section.shift(value(0).wrapping_mul(step));
                    (None, [value(0); 2])
                }
                mode::VECTOR => {
                    let (indices, count, width) = (value(0) as *const u8, value(1) as usize, value(2) as u32 as usize);
                    // Taken as bytes around the middle of memory, the indices have their own range as their extent.
                    let mut range = Section::scalar(isize::MAX as usize / 2, 1);
                    // SAFETY: the compiler passes that many indices of that kind, which outlive the call.
                    unsafe {
                        self.section.push_indexed(indices, width, count, step);
                        range.push_indexed(indices, width, count, 1);
                    }
                    let extent = range.extent().unwrap_or(0..usize::MAX);
                    let ends = [extent.start, extent.end.wrapping_sub(1)];
                    (Some(count), ends.map(|end| end.wrapping_sub(isize::MAX as usize / 2).cast_signed()))
                }
                _ => {
                    let (start, end) = match dimension {
                        Some(dimension) => triplet_ends(mode, &value, dimension.lower, dimension.upper),
                        None => (value(0), value(1)),
                    };
                    let (stride, count) = (value(2), triplet_count(start, end, value(2)));
                    self.section.shift(start.wrapping_mul(step));
                    self.section.push_stride(count, stride.wrapping_mul(step));
                    (Some(count), [start, start.wrapping_add((count.cast_signed() - 1).wrapping_mul(stride))])
                }
            };
            if let Some(&Dimension { lower, upper, .. }) = dimension.filter(|_| count != Some(0))
                && let Some(subscript) = ends.into_iter().find(|end| !(lower..=upper).contains(end))
            {
                return Err(Error::invalid(format_args!(
                    "subscript {subscript} is out of bounds {lower} to {upper} in dimension {} on image {}",
                    position + 1,
                    image_number(self.rank)
                )));
            }
            if let Some(count) = count {
                self.extents[self.dimensions] = count;
                self.dimensions += 1;
            }
        }
        Ok(())
    }
}
