//! The inner loops of a copy, specialised by the size of what they move.
//!
//! Every function needs addresses that are valid for the bytes it moves, and lines with at least `count` units.

use std::mem::MaybeUninit;
use std::slice;
use std::sync::atomic::{Ordering, fence};

use super::indices::Indices;
use super::walk::Line;
use crate::simd;

/// Moves one unit. Source and target may overlap.
pub trait Mover: Copy {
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
        // SAFETY: both addresses are valid for a unit.
        unsafe { super::bytes::move_many(to, from, self.0) }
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

/// A line of fewer bytes is done before a call to a vector loop would pay.
const LONG: usize = 128;

/// Copies the first `count` units of a line to another, which it does not overlap.
#[inline(always)]
pub unsafe fn copy<M: Mover>(mover: M, to: Line, from: Line, count: usize) {
    // Copies, because the compiler would read the lines again after each store.
    let (target, source) = ((to.base, to.along.step), (from.base, from.along.step));
    let at = |(base, step): (usize, isize), index: isize| base.wrapping_add_signed(index.wrapping_mul(step));
    // SAFETY: every position is below `count`, and indices are read at their width.
    unsafe {
        macro_rules! each {
            ($i:ident: $to:expr, $from:expr) => {
                simd::unrolled(
                    count,
                    #[inline(always)]
                    move |$i| mover.move_one(at(target, $to as isize), at(source, $from as isize)),
                )
            };
        }
        match (to.along.indices, from.along.indices) {
            (None, None) if count * mover.bytes() < LONG => {
                (0..count as isize).for_each(move |i| mover.move_one(at(target, i), at(source, i)))
            }
            (None, None) => {
                if !copy_regular(mover, to.base, to.along.step, from.base, from.along.step, count) {
                    each!(i: i, i)
                }
            }
            (None, Some(list))
                if list.width() == 4 && to.is_dense(mover.bytes()) && from.along.step == to.along.step =>
            {
                gather(mover, to.base, from.base, list, count)
            }
            (None, Some(list)) if list.width() == 4 => each!(i: i, list.read::<i32>(i)),
            (None, Some(list)) if list.width() == 8 => each!(i: i, list.read::<i64>(i)),
            (Some(list), None) if list.width() == 4 => each!(i: list.read::<i32>(i), i),
            (Some(list), None) if list.width() == 8 => each!(i: list.read::<i64>(i), i),
            _ => (0..count).for_each(|i| mover.move_one(to.address(i), from.address(i))),
        }
    }
}

/// The commonest vector subscript: default integers that pick from consecutive units, for consecutive units.
#[inline(always)]
unsafe fn gather(mover: impl Mover, to: usize, from: usize, list: Indices, count: usize) {
    let source = move |index: i32| from.wrapping_add_signed((index as isize).wrapping_mul(mover.bytes() as isize));
    // SAFETY: every position is below `count`.
    unsafe {
        // Loads and stores set the pace, so one load gets two indices, and one store puts two words.
        simd::unrolled(
            count / 2,
            #[inline(always)]
            move |pair| {
                let ([first, second], bytes) = (list.read_pair(pair), mover.bytes());
                let (to, first, second) = (to + 2 * pair * bytes, source(first), source(second));
                if bytes == 8 {
                    simd::join_words(to, first, second);
                } else {
                    mover.move_one(to, first);
                    mover.move_one(to + bytes, second);
                }
            },
        );
        if count % 2 == 1 {
            mover.move_one(to + (count - 1) * mover.bytes(), source(list.read(count - 1)));
        }
    }
}

/// [`copy`] for units of any size.
#[inline(never)]
pub unsafe fn copy_any(bytes: usize, to: Line, from: Line, count: usize) {
    // SAFETY: the caller's promise.
    unsafe { with_mover!(bytes, copy(to, from, count)) }
}

/// Copies a line if its steps suit one of the special loops, and tells whether they did.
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
        let collides = cfg!(target_arch = "x86_64") && to_step % 1024 == 0 && bytes <= 64 && count > LONGEST_BURST;
        if collides {
            // SAFETY: these are the caller's lines.
            unsafe { copy_in_bursts(mover, to, to_step, from, from_step, count) };
        }
        return collides;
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
            -1 if bytes == 1 => reverse::<u8>(to, from, count),
            -2 if bytes == 2 => reverse::<u16>(to, from, count),
            -4 if bytes == 4 => reverse::<u32>(to, from, count),
            -8 if bytes == 8 => reverse::<u64>(to, from, count),
            _ => return false,
        }
    }
    true
}

/// Stores a multiple of 1 KiB apart, such as a row of a 512 x 512 matrix, share a few cache sets, and too many in
/// flight slow each other. On Zen 5, letting them drain after this many takes that row from 3.9 to 1.1 microseconds.
/// Shorter lines are left alone.
const LONGEST_BURST: usize = 24;
/// The best for Zen 3, which lacks AVX-512: from 3.1 to 2.0 microseconds.
const SHORT_BURST: usize = 8;

#[inline(never)]
unsafe fn copy_in_bursts(
    mover: impl Mover,
    mut to: usize,
    to_step: isize,
    mut from: usize,
    from_step: isize,
    count: usize,
) {
    let burst = if simd::has_avx512() { LONGEST_BURST } else { SHORT_BURST };
    for done in (0..count).step_by(burst) {
        for _ in 0..burst.min(count - done) {
            // SAFETY: both addresses stay on the caller's lines.
            unsafe { mover.move_one(to, from) };
            (to, from) = (to.wrapping_add_signed(to_step), from.wrapping_add_signed(from_step));
        }
        fence(Ordering::SeqCst);
    }
}

/// The target runs up from `to`, and the source down from `from`.
#[inline(never)]
unsafe fn reverse<T: Copy>(to: usize, from: usize, count: usize) {
    /// Slices tell the compiler that the two do not overlap.
    #[inline(always)]
    fn reverse_slices<T: Copy>(to: &mut [T], from: &[T]) {
        for (to, from) in to.iter_mut().zip(from.iter().rev()) {
            *to = *from;
        }
    }
    #[derive(Clone, Copy)]
    #[repr(C, packed)]
    struct Unaligned<T>(MaybeUninit<T>);

    let lowest = from - (count - 1) * size_of::<T>();
    simd::widest(
        // SAFETY: these are the caller's disjoint lines.
        #[inline(always)]
        move || unsafe {
            reverse_slices(
                slice::from_raw_parts_mut(to as *mut Unaligned<T>, count),
                slice::from_raw_parts(lowest as _, count),
            )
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
