//! Coindexed assignment: one engine for gets, puts and copies between two other images (Fortran 2018, 10.2.1).

use std::ops::Range;

use mpi_core::section::{self, Section};
use mpi_core::{Rank, World};

use crate::convert;
use crate::element::Element;
use crate::error::{Error, Result};

pub const GET: &str = "coindexed get";
pub const PUT: &str = "coindexed put";
pub const COPY: &str = "coindexed copy";

/// One side of an assignment: elements in the memory of `rank`.
#[derive(Clone, Copy)]
pub struct Operand<'a> {
    pub rank: Rank,
    pub section: &'a Section,
    pub element: Element,
    /// The start and the end of the array or coarray that the elements are known to lie within, or zeroes.
    pub object: [usize; 2],
}

impl<'a> Operand<'a> {
    #[inline]
    pub fn local(world: &World, section: &'a Section, element: Element) -> Self {
        Self { rank: world.rank(), section, element, object: [0; 2] }
    }

    /// The object answers sooner than the section, whose vector subscripts would have to be scanned.
    #[inline]
    fn is_mapped(&self, world: &World) -> bool {
        let [start, end] = self.object;
        world.is_mapped(self.rank, start, end - start) || world.is_section_mapped(self.rank, self.section)
    }

    unsafe fn get(&self, world: &World, to: *mut u8) -> Result<()> {
        // SAFETY: the caller vouches for both.
        Ok(unsafe { world.get_within(self.rank, self.section, to, self.object[0]..self.object[1]) }?)
    }
}

/// Gets or puts consecutive bytes at `address` of `rank`, which lie within `object`. An error gives `None`.
///
/// # Safety
/// As for [`assign`].
#[inline]
pub unsafe fn move_run(
    world: &World,
    rank: Rank,
    address: usize,
    object: Range<usize>,
    (local, bytes): (usize, usize),
    is_get: bool,
) -> Option<()> {
    let local = std::ptr::NonNull::new(local as *mut u8)?.as_ptr();
    // SAFETY: the caller vouches for both.
    unsafe {
        match is_get {
            true => world.read(rank, address, std::slice::from_raw_parts_mut(local, bytes), object).ok(),
            false => world.write(rank, address, std::slice::from_raw_parts(local, bytes)).ok(),
        }
    }
}

/// Room for consecutive elements, aligned for any type.
pub struct Buffer {
    _memory: Vec<u128>,
    pub section: Section,
}

impl Buffer {
    pub fn new(item: usize, count: usize) -> Result<Self> {
        let (mut memory, bytes) = (Vec::<u128>::new(), item.saturating_mul(count));
        memory.try_reserve_exact(bytes.div_ceil(size_of::<u128>())).map_err(|_| crate::coarray::no_memory(bytes))?;
        Ok(Self { section: Section::contiguous(memory.as_mut_ptr() as usize, item, count), _memory: memory })
    }

    pub fn address(&self) -> *mut u8 {
        self.section.address() as *mut u8
    }
}

/// `to = from`, as if `from` were read whole first. A scalar `from` is spread over `to`.
///
/// # Safety
/// Both sections are memory of their ranks, which no other image defines during this segment.
#[inline(always)]
pub unsafe fn assign(world: &World, to: Operand, from: Operand) -> Result<()> {
    if from.section.count() != to.section.count() && from.section.count() != 1 {
        return Err(shapes_differ(to.section.count(), from.section.count()));
    }
    let plain = convert::is_plain_copy(to.element, from.element);
    let (to_mapped, from_mapped) = (to.is_mapped(world), from.is_mapped(world));
    // SAFETY: the caller vouches for both sections, and those of different ranks are disjoint.
    unsafe {
        match (to_mapped && from_mapped, plain, to.rank == from.rank) {
            (true, true, false) => section::copy(to.section, from.section),
            (true, true, true) => section::copy_overlapping(to.section, from.section),
            (true, false, false) => assign_locally(to, from)?,
            _ => assign_through_buffers(world, to, to_mapped, from, from_mapped)?,
        }
    }
    Ok(())
}

#[cold]
fn shapes_differ(to: usize, from: usize) -> Error {
    Error::invalid(format_args!("{from} elements cannot be assigned to {to} elements"))
}

#[inline]
unsafe fn assign_locally(to: Operand, from: Operand) -> Result<()> {
    // SAFETY: the caller passes mapped and disjoint sections.
    unsafe { convert::assign(to.section, to.element, from.section, from.element) }.map_err(Error::invalid)
}

/// For memory that loads and stores do not reach, and for conversions whose two sides may overlap.
#[inline(never)]
unsafe fn assign_through_buffers(
    world: &World,
    to: Operand,
    to_mapped: bool,
    from: Operand,
    from_mapped: bool,
) -> Result<()> {
    let as_is = convert::is_plain_copy(to.element, from.element) && to.section.count() == from.section.count();
    // SAFETY: the caller vouches for both sections, and each buffer is made for the section that it is used with.
    unsafe {
        if as_is && to_mapped && to.section.is_contiguous() && to.rank != from.rank {
            return from.get(world, to.section.address() as *mut u8);
        }
        let fetched;
        let mut from = from;
        if !from_mapped || to.rank == from.rank {
            fetched = Buffer::new(from.section.item(), from.section.count())?;
            from.get(world, fetched.address())?;
            from.section = &fetched.section;
        }
        if to_mapped {
            return assign_locally(to, from);
        }
        if as_is && from.section.is_contiguous() {
            return Ok(world.put(to.rank, to.section, from.section.address() as *const u8)?);
        }
        let converted = Buffer::new(to.section.item(), to.section.count())?;
        assign_locally(Operand { section: &converted.section, ..to }, from)?;
        Ok(world.put(to.rank, to.section, converted.address())?)
    }
}

/// Settles a transfer that involved some ranks. Touching a failed image is an error only for a program that asks,
/// through STAT=. Otherwise a put has no effect, a get gives any value, and execution goes on (Fortran 2018, 5.3.6).
#[inline]
pub fn settle<const N: usize>(world: &World, has_stat: bool, outcome: Result<[Rank; N]>) -> Result<()> {
    match outcome {
        Ok(ranks) if has_stat => Ok(ranks.into_iter().try_for_each(|rank| world.check_alive(rank))?),
        Err(error) if has_stat || error.stat() != crate::error::stat::FAILED_IMAGE => Err(error),
        _ => Ok(()),
    }
}
