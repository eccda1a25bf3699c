//! Intrinsic assignment between types and kinds (Fortran 2018, 10.2.1.3).

mod number;
#[cfg(test)]
mod tests;
mod text;

use mpi_core::section::{self, Section};

use crate::element::{Class, Element};

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cannot assign {from} to {to}")]
pub struct Unconvertible {
    pub to: Element,
    pub from: Element,
}

/// Whether assignment only copies bytes.
#[inline]
pub fn is_plain_copy(to: Element, from: Element) -> bool {
    to.bytes == from.bytes
        && ((to.class == from.class && to.kind == from.kind)
            || to.class == Class::Opaque
            || from.class == Class::Opaque)
}

/// Assigns the elements of `from` to those of `to`. A single element is spread.
///
/// # Safety
/// As for [`section::copy`], except that each section's item is the size of its own type.
#[inline]
pub unsafe fn assign(to: &Section, to_type: Element, from: &Section, from_type: Element) -> Result<(), Unconvertible> {
    // SAFETY: the caller's promise; a plain copy has equal items.
    unsafe {
        if is_plain_copy(to_type, from_type) {
            section::copy(to, from);
            Ok(())
        } else {
            convert(to, to_type, from, from_type).ok_or(Unconvertible { to: to_type, from: from_type })
        }
    }
}

/// As [`assign`] for `count` consecutive elements at two addresses, unless it is a plain copy or an error.
///
/// # Safety
/// As for `assign`.
#[inline(always)]
pub unsafe fn assign_run(to: usize, to_type: Element, from: usize, from_type: Element, count: usize) -> Option<()> {
    let (to, from) = (Section::contiguous(to, to_type.bytes, count), Section::contiguous(from, from_type.bytes, count));
    // SAFETY: the caller's promise.
    if is_plain_copy(to_type, from_type) { None } else { unsafe { convert(&to, to_type, &from, from_type) } }
}

#[inline(always)]
unsafe fn convert(to: &Section, to_type: Element, from: &Section, from_type: Element) -> Option<()> {
    debug_assert!(to.item() == to_type.bytes && from.item() == from_type.bytes);
    // SAFETY: each conversion is made for the types, and so the items, of the two sections.
    unsafe {
        if to_type.class == Class::Character {
            let conversion = text::Conversion::new(to_type, from_type)?;
            section::transform(to, from, |to, from, count| conversion.apply(to, from, count));
        } else {
            let conversion = number::Conversion::new(to_type, from_type)?;
            section::transform(
                to,
                from,
                #[inline(always)]
                |to, from, count| conversion.apply(to, from, count),
            );
        }
    }
    Some(())
}
