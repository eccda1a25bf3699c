//! Whether to believe a descriptor whose `span` is larger than its elements.
//!
//! That is true of a component of an array, `d%y`, and of pointers to one. But gfortran leaves `span` unset in an
//! allocatable array that an intrinsic such as PACK has filled, and in what it passes to CO_BROADCAST for a component,
//! and what lies on the stack there is often another descriptor's. The size of the block at the data tells them apart.

use std::ops::Range;

use mpi_core::heap;

use super::descriptor::{Descriptor, offset_for};
use super::memory::{PAGE, is_on_stack, is_readable};
use crate::element::Class;
use crate::malloc;
use crate::runtime::world;

/// Blocks start at multiples of this, after a header of this size.
const HEADER: usize = 16;
/// A larger span is a stale address. Most stale words are.
const LARGEST_TYPE: usize = 1 << 32;
/// A component further into its type than this is not traced back to its array's block.
const DEEPEST_COMPONENT: usize = 16 << 10;

/// Reads two words of the image that has the data.
pub trait Words: Fn(usize) -> Option<[usize; 2]> {}
impl<T: Fn(usize) -> Option<[usize; 2]>> Words for T {}

/// This image's words. Those on the page of `data` need no system call.
#[inline]
pub fn own_words(data: usize) -> impl Words {
    move |address: usize| {
        // SAFETY: an aligned pair lies within one page, which is readable, and the value is only compared.
        (address / PAGE == data / PAGE || is_readable(address))
            .then(|| unsafe { (address as *const [usize; 2]).read_volatile() })
    }
}

/// The room in the block that starts at `data`, if one seems to.
fn block_at(data: usize, words: &impl Words) -> Option<usize> {
    let header = words(data.checked_sub(HEADER).filter(|_| data >= PAGE && data.is_multiple_of(HEADER))?)?;
    // Data can look like a chunk, so glibc's blocks count only where they are the rule.
    let may_be_glibcs = !malloc::is_redirected() && !world().is_shared(data, 0) && !is_on_stack(data);
    heap::capacity_of(header).or_else(|| may_be_glibcs.then(|| glibc_block_at(data, header, words))?)
}

/// A chunk's second word is its size, with flags. The next chunk's says that it is in use, unless it is mapped alone.
fn glibc_block_at(data: usize, [_, word]: [usize; 2], words: &impl Words) -> Option<usize> {
    const PREVIOUS_IN_USE: usize = 1;
    const MAPPED: usize = 2;
    let size_in = |word: usize| Some(word & !7).filter(|size| size.is_multiple_of(16) && (32..1 << 47).contains(size));
    let size = size_in(word)?;
    let is_chunk = match word & MAPPED {
        0 => {
            words(data - HEADER + size).is_some_and(|[_, next]| next & PREVIOUS_IN_USE != 0 && size_in(next).is_some())
        }
        _ => data % PAGE == HEADER && size.is_multiple_of(PAGE),
    };
    is_chunk.then_some(size - HEADER / 2)
}

/// The span of an array whose descriptor claims one that is larger than `item`.
#[cold]
pub fn verified(array: Descriptor, item: usize, words: impl Words) -> isize {
    let (header, count) = (array.header(), array.count());
    let is_packed = array.dimensions().iter().try_fold(1, |stride: isize, dimension| {
        (dimension.stride == stride).then(|| stride.wrapping_mul(dimension.extent().cast_signed()))
    });
    let (span, bytes) = (header.span.cast_unsigned(), count.saturating_mul(item));
    let holds_only_items = || {
        block_at(header.data, &words)
            .is_some_and(|room| rounded(bytes).contains(&room) && room < count.saturating_mul(span))
    };
    let is_stale = count <= 1 || span > LARGEST_TYPE || (is_packed.is_some() && holds_only_items());
    if is_stale { item.cast_signed() } else { header.span }
}

/// The sizes that an allocator may make of `bytes`.
fn rounded(bytes: usize) -> Range<usize> {
    bytes..bytes.saturating_add(bytes / 3 + 2 * HEADER)
}

/// For a component, CO_BROADCAST gets a vector on the stack whose `offset` is unset too, and which need not be
/// allocatable. So a descriptor of that form is believed only if it fills an allocated array of the type that it implies.
/// Strings are the exception: sections of substrings are commoner than a stale span that is longer than a string.
#[inline]
pub fn in_broadcast(array: Descriptor) -> isize {
    let (header, item) = (array.header(), array.header().element_bytes.cast_signed());
    if header.span <= item || header.offset != offset_for(array.dimensions()) {
        return item;
    }
    let may_be_component = matches!(array.dimensions(), [line] if (line.stride, line.lower) == (1, 1))
        && array.element(0).class != Class::Character
        && is_on_stack(array.address());
    if may_be_component && !fills_its_block(array) { item } else { array.span() }
}

#[cold]
fn fills_its_block(array: Descriptor) -> bool {
    let (data, span) = (array.header().data, array.header().span.cast_unsigned());
    let bytes = array.count().saturating_mul(span);
    let starts = (data.saturating_sub(span.min(DEEPEST_COMPONENT) - 1).next_multiple_of(HEADER)..=data).step_by(HEADER);
    let fits = |start| block_at(start, &own_words(data)).is_some_and(|room| rounded(bytes).contains(&room));
    // The smallest blocks prove nothing.
    bytes > 2 * HEADER && starts.into_iter().any(fits)
}
