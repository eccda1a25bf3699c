//! Copies between sections.

use std::mem::MaybeUninit;
use std::ptr;

use super::Section;
use super::line::{self, Mover, with_mover};
use super::walk::{Cursor, Line, pair};

/// Copies the elements of `from` to those of `to`, in order. A single element is spread over all of `to`.
///
/// # Safety
/// `to` is writable, `from` is readable, and they share no byte. `to` does not cover the indices of either.
/// Their items are equal, and so are their counts unless `from` has one element.
#[inline]
pub unsafe fn copy(to: &Section, from: &Section) {
    debug_assert!(to.item == from.item && (to.count == from.count || from.count == 1));
    // SAFETY: the caller's conditions are those of both functions.
    unsafe {
        if are_alike_and_contiguous(to, from) {
            super::move_bytes(to.address, from.address, to.count * to.item);
        } else {
            copy_scattered(to, from);
        }
    }
}

/// Like [`copy`], as if `from` and all indices were read before anything is written.
///
/// # Safety
/// As for [`copy`], except that anything may overlap.
#[inline]
pub unsafe fn copy_overlapping(to: &Section, from: &Section) {
    // SAFETY: `move_bytes` allows overlap, and the rest is the caller's promise.
    unsafe {
        if are_alike_and_contiguous(to, from) {
            super::move_bytes(to.address, from.address, to.count * to.item);
        } else {
            copy_scattered_overlapping(to, from);
        }
    }
}

/// As [`copy`] for `count` elements of `item` bytes, where each side is an address and a step.
///
/// # Safety
/// As for `copy`.
#[inline]
pub unsafe fn copy_strided(item: usize, count: usize, to: (usize, isize), from: (usize, isize)) {
    if item == 0 {
        return;
    }
    // SAFETY: the lines are the caller's elements.
    unsafe { line::copy_any(item, Line::strided(to.0, count, to.1), Line::strided(from.0, count, from.1), count) }
}

#[inline]
fn are_alike_and_contiguous(to: &Section, from: &Section) -> bool {
    to.rank | from.rank == 0 && to.count == from.count
}

unsafe fn copy_scattered(to: &Section, from: &Section) {
    if to.bytes() == 0 {
        return;
    }
    if to.count == from.count
        && let (Some(target), Some(source)) = (only_line(to), only_line(from))
    {
        // SAFETY: the lines are the caller's sections.
        return unsafe { line::copy_any(to.item, target, source, to.count) };
    }
    let unit = common_unit(to, from);
    let mut target = Cursor::new(to, unit);
    let mut source = Cursor::new(from, unit);
    if from.count < to.count {
        // SAFETY: a line has at least one unit.
        source = Cursor::over(Line::strided(unsafe { source.line().address(0) }, to.count, 0));
    }
    // SAFETY: the cursors cover the caller's sections, in units of this size.
    unsafe { with_mover!(unit * to.item, copy_lines(&mut target, &mut source)) }
}

/// The section as one line of elements, which needs no cursor.
#[inline]
fn only_line(section: &Section) -> Option<Line> {
    match section.dimensions() {
        [] => Some(Line::strided(section.address, section.count, section.item as isize)),
        &[along] if section.run == 1 => Some(Line { base: section.address, along }),
        _ => None,
    }
}

/// Elements that can move as one piece on both sides.
#[inline]
fn common_unit(to: &Section, from: &Section) -> usize {
    let (short, long) = (to.run.min(from.run), to.run.max(from.run));
    if short <= 1 || short == long || long == to.count || long % short == 0 { short } else { 1 }
}

#[inline(never)]
unsafe fn copy_lines(mover: impl Mover, to: &mut Cursor, from: &mut Cursor) {
    pair(
        to,
        from,
        // SAFETY: the lines are parts of the caller's sections.
        #[inline(always)]
        |to, from, count| unsafe { line::copy(mover, to, from, count) },
    );
}

unsafe fn copy_scattered_overlapping(to: &Section, from: &Section) {
    let written = to.extent().unwrap_or(0..usize::MAX);
    let is_written = |start: usize, end: usize| start < written.end && written.start < end;
    let loses_indices = |section: &Section| {
        section.dimensions().iter().any(|dimension| {
            // SAFETY: the dimension has `count` indices.
            let list = dimension.indices.map(|indices| unsafe { indices.as_bytes(dimension.count) }.as_ptr_range());
            list.is_some_and(|list| is_written(list.start as usize, list.end as usize))
        })
    };
    let loses_source = loses_indices(from) || from.extent().is_none_or(|read| is_written(read.start, read.end));
    let (mut description, mut staging) = (Vec::new(), Vec::<u8>::new());
    let (detached, staged);
    // SAFETY: whatever `to` might overwrite is first copied to a vector, which lives until the last copy is done.
    unsafe {
        let to = if loses_indices(to) {
            to.encode(&mut description);
            detached = Section::decode(&description).expect("an encoded section decodes").0;
            &detached
        } else {
            to
        };
        let from = if loses_source {
            staging.reserve_exact(from.bytes());
            staged = Section::contiguous(staging.as_mut_ptr() as usize, from.item, from.count);
            copy(&staged, from);
            &staged
        } else {
            from
        };
        copy(to, from);
    }
}

/// Bytes of each staging buffer in [`transform`]: both fit in any first-level cache beside the data.
const STAGE: usize = 2048;

#[repr(align(64))]
struct Stage(#[expect(dead_code, reason = "reached by address")] [u8; STAGE]);

/// Fills `to` from `from`, whose items may differ, with `convert(to, from, count)`. That is given contiguous arrays,
/// so it can use vectors. A single element is converted once and spread.
///
/// # Safety
/// As for [`copy`], except for the items. `convert` writes `count` elements of `to`'s size and reads as many of `from`'s.
#[inline(always)]
pub unsafe fn transform(to: &Section, from: &Section, convert: impl Fn(*mut u8, *const u8, usize)) {
    debug_assert!(to.count == from.count || from.count == 1);
    if are_alike_and_contiguous(to, from) {
        convert(to.address as *mut u8, from.address as *const u8, to.count);
    } else if to.bytes() != 0 {
        // SAFETY: the caller's promise.
        unsafe { transform_scattered(to, from, &convert) }
    }
}

unsafe fn transform_scattered(to: &Section, from: &Section, convert: &dyn Fn(*mut u8, *const u8, usize)) {
    let (mut input, mut output) = (MaybeUninit::<Stage>::uninit(), MaybeUninit::<Stage>::uninit());
    let (input, output) = (ptr::from_mut(&mut input) as usize, ptr::from_mut(&mut output) as usize);
    let convert = |to: usize, from: usize, count| convert(to as *mut u8, from as *const u8, count);
    let mut source = Cursor::new(from, 1);
    if from.count < to.count {
        let mut large = Vec::<u8>::with_capacity(if to.item > STAGE { to.item } else { 0 });
        let value = if to.item > STAGE { large.as_mut_ptr() as usize } else { output };
        // SAFETY: the source has one element, and `value` has room for the converted one.
        return unsafe {
            convert(value, source.line().address(0), 1);
            copy(to, &Section::scalar(value, to.item));
        };
    }
    // Large elements gain nothing from staging, and go one by one.
    let largest = to.item.max(from.item);
    let batch = if largest > 256 { 1 } else { STAGE / largest.next_power_of_two() };
    pair(&mut Cursor::new(to, 1), &mut source, |mut target, mut source, mut remaining| {
        let (scatters, gathers) = (!target.is_dense(to.item), !source.is_dense(from.item));
        while remaining > 0 {
            let count = if scatters || gathers { remaining.min(batch) } else { remaining };
            // SAFETY: both lines have `count` elements left, and a stage holds a batch.
            unsafe {
                let mut read = source.address(0);
                if gathers && count > 1 {
                    line::copy_any(from.item, Line::strided(input, count, from.item as isize), source, count);
                    read = input;
                }
                if scatters && count > 1 {
                    convert(output, read, count);
                    line::copy_any(to.item, target, Line::strided(output, count, to.item as isize), count);
                } else {
                    convert(target.address(0), read, count);
                }
            }
            target.skip(count);
            source.skip(count);
            remaining -= count;
        }
    });
}
