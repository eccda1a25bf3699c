//! The collective subroutines (Fortran 2018, 16.6).

use mpi_core::reduce::Op;
use mpi_core::section::{self, Section};
use mpi_core::{Operation, Reduction, Signature};

use crate::coarray::{Memory, no_memory};
use crate::element::{Class, Element};
use crate::error::Result;
use crate::operator::Combiner;
use crate::team::{self, Image, Team};

const CLASS_NAMES: [&str; 7] = ["integer", "unsigned", "logical", "real", "complex", "character", "derived type"];

/// The class and kind in one byte, so that images which pass different types can be told so. 0 means no type.
#[inline(always)]
fn type_code(element: Element) -> u8 {
    let kind = if matches!(element.class, Class::Opaque | Class::Character) { 0 } else { element.kind };
    (element.class as u8 + 1) << 5 | kind
}

pub fn type_name(code: u8) -> Option<String> {
    let class = CLASS_NAMES.get(usize::from(code >> 5).checked_sub(1)?)?;
    Some(if code & 31 == 0 { (*class).to_owned() } else { format!("{class}({})", code & 31) })
}

#[inline(always)]
fn signature(
    team: &Team,
    operation: Operation,
    data: &Section,
    element: Element,
    root: Option<Image>,
) -> Result<Signature> {
    let root = root.map(|image| team.rank_of(image).map(|_| image.0.cast_unsigned() - 1)).transpose()?;
    Ok(Signature { operation, datatype: type_code(element), bytes: data.bytes(), root })
}

/// Runs `collective` on the elements of `data`, laid side by side.
///
/// # Safety
/// `data` is this image's memory.
#[inline(always)]
unsafe fn on_packed(data: &Section, collective: impl FnOnce(*mut u8) -> mpi_core::Result<()>) -> Result<()> {
    if data.is_contiguous() || data.bytes() == 0 {
        return Ok(collective(data.address() as *mut u8)?);
    }
    // SAFETY: the caller's promise.
    unsafe { on_copy(data, collective) }
}

/// # Safety
/// As for [`on_packed`].
#[inline(never)]
unsafe fn on_copy(data: &Section, collective: impl FnOnce(*mut u8) -> mpi_core::Result<()>) -> Result<()> {
    let (_memory, address) = Memory::allocate(data.bytes(), 1, false).ok_or_else(|| no_memory(data.bytes()))?;
    let packed = Section::contiguous(address, data.item(), data.count());
    // SAFETY: the caller vouches for `data`, and the new block has the same size.
    unsafe {
        section::copy(&packed, data);
        collective(address as *mut u8)?;
        section::copy(data, &packed);
    }
    Ok(())
}

/// # Safety
/// `data` is this image's memory, with elements of that type.
#[inline(always)]
pub unsafe fn broadcast(data: &Section, element: Element, source: Image) -> Result<()> {
    let team = team::current();
    let signature = signature(team, Operation::Broadcast, data, element, Some(source))?;
    // SAFETY: the caller vouches for `data`, and `signature` has checked the root.
    unsafe {
        on_packed(
            data,
            #[inline(always)]
            move |address| team.communicator.broadcast(signature, address),
        )
    }
}

#[inline(always)]
pub fn statement_of(op: Op) -> (&'static str, Operation) {
    match op {
        Op::Sum => ("CO_SUM", Operation::Sum),
        Op::Min => ("CO_MIN", Operation::Min),
        Op::Max => ("CO_MAX", Operation::Max),
    }
}

/// A `result_image` of 0 means all.
///
/// # Safety
/// As for [`broadcast`], and `combiner` is made for that type.
#[inline(always)]
pub unsafe fn reduce(
    operation: Operation,
    combiner: &Combiner,
    data: &Section,
    element: Element,
    result_image: i32,
) -> Result<()> {
    // SAFETY: the caller vouches for `data`, and the communicator passes aligned buffers with `count` of its elements.
    unsafe {
        reduce_with(
            operation,
            &|out, left, right, count| combiner.combine(out, left, right, count),
            data,
            element,
            result_image,
        )
    }
}

/// # Safety
/// As for [`reduce`].
#[inline(always)]
pub unsafe fn reduce_with(
    operation: Operation,
    combine: &dyn Fn(*mut u8, *const u8, *const u8, usize),
    data: &Section,
    element: Element,
    result_image: i32,
) -> Result<()> {
    let team = team::current();
    let signature = signature(team, operation, data, element, (result_image != 0).then_some(Image(result_image)))?;
    let reduction = Reduction { item: data.item(), combine };
    // SAFETY: the caller vouches for `data`, and `signature` has checked the root.
    unsafe {
        on_packed(
            data,
            #[inline(always)]
            move |address| team.communicator.reduce(signature, address, reduction),
        )
    }
}
