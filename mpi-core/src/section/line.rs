//! The inner loops of a copy, specialised by the size of what they move.
//!
//! Every function needs addresses that are valid for the bytes it moves, and lines with at least `count` units.

use std::mem::MaybeUninit;
use std::ptr;

use super::walk::Line;
use crate::simd;

/// Moves one unit. Source and target may overlap.
pub trait Mover: Copy {
    /// Whether units are small enough for a vector to hold several.
    const PACKS: bool = false;
    fn bytes(self) -> usize;
    unsafe fn move_one(self, to: usize, from: usize);
}

/// Units of `N` bytes.
#[derive(Clone, Copy)]
pub struct Exactly<const N: usize>;

/// Units of `N` to `2 * N` bytes, as a head and a tail that overlap.
#[derive(Clone, Copy)]
pub struct AtLeast<const N: usize>(pub usize);

/// Units that are worth a call.
#[derive(Clone, Copy)]
pub struct Large(pub usize);

type Bytes<const N: usize> = MaybeUninit<[u8; N]>;

impl<const N: usize> Mover for Exactly<N> {
    const PACKS: bool = N <= 8;

    #[inline(always)]
    fn bytes(self) -> usize {
        N
    }

    #[inline(always)]
    unsafe fn move_one(self, to: usize, from: usize) {
        // SAFETY: both addresses are valid for a unit, and bytes need no alignment.
        unsafe { (to as *mut Bytes<N>).write((from as *const Bytes<N>).read()) }
    }
}

impl<const N: usize> Mover for AtLeast<N> {
    #[inline(always)]
    fn bytes(self) -> usize {
        self.0
    }

    #[inline(always)]
    unsafe fn move_one(self, to: usize, from: usize) {
        let last = self.0 - N;
        // SAFETY: head and tail lie within the unit.
        unsafe {
            let (head, tail) = ((from as *const Bytes<N>).read(), ((from + last) as *const Bytes<N>).read());
            (to as *mut Bytes<N>).write(head);
            ((to + last) as *mut Bytes<N>).write(tail);
        }
    }
}

impl Mover for Large {
    #[inline(always)]
    fn bytes(self) -> usize {
        self.0
    }

    #[inline(always)]
    unsafe fn move_one(self, to: usize, from: usize) {
        if self.0 != 0 {
            // SAFETY: both addresses are valid for a unit.
            unsafe { ptr::copy(from as *const u8, to as *mut u8, self.0) }
        }
    }
}

/// Calls a function with the best mover for a size as its first argument.
macro_rules! with_mover {
    ($bytes:expr, $function:ident($($argument:expr),*)) => {{
        use $crate::section::line::{AtLeast, Exactly, Large};
        match $bytes {
            1 => $function(Exactly::<1>, $($argument),*),
            2 => $function(Exactly::<2>, $($argument),*),
            4 => $function(Exactly::<4>, $($argument),*),
            8 => $function(Exactly::<8>, $($argument),*),
            16 => $function(Exactly::<16>, $($argument),*),
            3 => $function(AtLeast::<2>(3), $($argument),*),
            bytes @ 5..8 => $function(AtLeast::<4>(bytes), $($argument),*),
            bytes @ 9..16 => $function(AtLeast::<8>(bytes), $($argument),*),
            bytes @ 17..=32 => $function(AtLeast::<16>(bytes), $($argument),*),
            bytes @ 33..=64 => $function(AtLeast::<32>(bytes), $($argument),*),
            bytes => $function(Large(bytes), $($argument),*),
        }
    }};
}
pub(super) use with_mover;

/// `memmove`, without the call for the sizes of common scalars.
#[inline(always)]
pub unsafe fn move_bytes(to: usize, from: usize, bytes: usize) {
    // SAFETY: each mover moves exactly `bytes`.
    unsafe {
        match bytes {
            8 => Exactly::<8>.move_one(to, from),
            4 => Exactly::<4>.move_one(to, from),
            _ => Large(bytes).move_one(to, from),
        }
    }
}

/// A line of fewer bytes is done before a call to a vector loop would pay.
const LONG: usize = 128;

/// Copies the first `count` units of a line to another, which it does not overlap.
#[inline(always)]
pub unsafe fn copy<M: Mover>(mover: M, to: Line, from: Line, count: usize) {
    let at = |line: Line, index: isize| line.base.wrapping_add_signed(index.wrapping_mul(line.along.step));
    // SAFETY: every position is below `count`, and indices are read at their width.
    unsafe {
        macro_rules! each {
            ($i:ident: $to:expr, $from:expr) => {
                for $i in 0..count {
                    mover.move_one(at(to, $to as isize), at(from, $from as isize));
                }
            };
        }
        match (to.along.indices, from.along.indices) {
            (None, None) => {
                if count * mover.bytes() < LONG
                    || !copy_regular(mover, to.base, to.along.step, from.base, from.along.step, count)
                {
                    each!(i: i, i)
                }
            }
            (None, Some(list)) if list.width() == 4 => each!(i: i, list.read::<i32>(i)),
            (None, Some(list)) if list.width() == 8 => each!(i: i, list.read::<i64>(i)),
            (Some(list), None) if list.width() == 4 => each!(i: list.read::<i32>(i), i),
            (Some(list), None) if list.width() == 8 => each!(i: list.read::<i64>(i), i),
            _ => (0..count).for_each(|i| mover.move_one(to.address(i), from.address(i))),
        }
    }
}

/// [`copy`] for units of any size.
pub unsafe fn copy_any(bytes: usize, to: Line, from: Line, count: usize) {
    // SAFETY: the caller's promise.
    unsafe { with_mover!(bytes, copy(to, from, count)) }
}

/// Copies a line if its steps allow whole vectors to be written, and tells whether they did.
#[inline(always)]
unsafe fn copy_regular<M: Mover>(
    mover: M,
    to: usize,
    to_step: isize,
    from: usize,
    from_step: isize,
    count: usize,
) -> bool {
    let bytes = mover.bytes();
    if to_step.unsigned_abs() != bytes {
        return false;
    }
    // The order of the moves is free, so a backward target is written forwards from its other end.
    let last = |first: usize, step: isize| first.wrapping_add_signed(step.wrapping_mul(count as isize - 1));
    let (to, from, step) = if to_step < 0 {
        (last(to, to_step), last(from, from_step), from_step.wrapping_neg())
    } else {
        (to, from, from_step)
    };
    // SAFETY: these cover the same units as the caller's lines.
    unsafe {
        match step {
            0 => fill(mover, to, from, count),
            _ if step == bytes as isize => Large(count * bytes).move_one(to, from),
            _ if M::PACKS && step == -(bytes as isize) => reverse(mover, to, from, count),
            _ => return false,
        }
    }
    true
}

#[inline(never)]
unsafe fn reverse(mover: impl Mover, to: usize, from: usize, count: usize) {
    simd::widest(
        #[inline(always)]
        move || {
            for i in 0..count {
                // SAFETY: the target runs up from `to`, and the source down from `from`.
                unsafe { mover.move_one(to + i * mover.bytes(), from - i * mover.bytes()) }
            }
        },
    );
}

/// Repeats a unit: a few times by hand, then by copying what is already filled, which suits every size.
#[inline(never)]
unsafe fn fill(mover: impl Mover, to: usize, from: usize, count: usize) {
    /// The pattern stops growing here, so that it stays in the first-level cache.
    const PATTERN: usize = 8192;
    let (seeds, total) = (count.min(16), count * mover.bytes());
    // SAFETY: all writes lie within the `total` bytes of the target, and each copy reads a part that is filled.
    unsafe {
        (0..seeds).for_each(|i| mover.move_one(to + i * mover.bytes(), from));
        let mut filled = seeds * mover.bytes();
        let mut pattern = filled;
        while filled < total {
            let bytes = pattern.min(total - filled);
            Large(bytes).move_one(to + filled, to);
            filled += bytes;
            if pattern < PATTERN {
                pattern = filled;
            }
        }
    }
}
