//! Borrowed lists of signed integers, of any width and alignment.

use std::num::NonZeroUsize;

use crate::simd;

/// The list's length is kept by its dimension. Every method needs positions and counts within it.
#[derive(Clone, Copy, Debug)]
pub struct Indices {
    address: usize,
    width: NonZeroUsize,
}

impl Indices {
    #[inline]
    pub fn new(first: *const u8, width: usize) -> Option<Self> {
        let width = NonZeroUsize::new(width).filter(|width| width.is_power_of_two() && width.get() <= 16)?;
        Some(Self { address: first as usize, width })
    }

    #[inline]
    pub fn width(self) -> usize {
        self.width.get()
    }

    #[inline]
    pub fn skip(self, count: usize) -> Self {
        Self { address: self.address + count * self.width(), ..self }
    }

    #[inline]
    pub unsafe fn as_bytes<'a>(self, count: usize) -> &'a [u8] {
        // SAFETY: the list has `count` entries.
        unsafe { std::slice::from_raw_parts(self.address as *const u8, count * self.width()) }
    }

    /// `T` must have the list's width.
    #[inline(always)]
    pub unsafe fn read<T>(self, position: usize) -> T {
        // SAFETY: the position is within the list.
        unsafe { (self.address as *const T).add(position).read_unaligned() }
    }

    /// Entries `2 * pair` and `2 * pair + 1` of a list whose width is 4.
    #[inline(always)]
    pub unsafe fn read_pair(self, pair: usize) -> [i32; 2] {
        // SAFETY: both positions are within the list.
        let word: i64 = unsafe { self.read(pair) };
        let (low, high) = (word as i32, (word >> 32) as i32);
        if cfg!(target_endian = "little") { [low, high] } else { [high, low] }
    }

    #[inline]
    pub unsafe fn get(self, position: usize) -> i128 {
        // SAFETY: each type has the width that selects it.
        unsafe {
            match self.width() {
                4 => self.read::<i32>(position).into(),
                8 => self.read::<i64>(position).into(),
                1 => self.read::<i8>(position).into(),
                2 => self.read::<i16>(position).into(),
                _ => self.read(position),
            }
        }
    }

    /// The least and greatest of the first `count` entries, at least one, if they fit.
    pub unsafe fn bounds(self, count: usize) -> Option<(isize, isize)> {
        // SAFETY: each type has the width that selects it.
        unsafe {
            match self.width() {
                4 => self.bounds_as::<i32>(count),
                8 => self.bounds_as::<i64>(count),
                1 => self.bounds_as::<i8>(count),
                2 => self.bounds_as::<i16>(count),
                _ => self.bounds_as::<i128>(count),
            }
        }
    }

    unsafe fn bounds_as<T: Copy + Ord + TryInto<isize>>(self, count: usize) -> Option<(isize, isize)> {
        let (least, greatest) = simd::widest(
            #[inline(always)]
            move || {
                // SAFETY: every position is below `count`.
                let entry = |position| unsafe { self.read::<T>(position) };
                let (mut least, mut greatest) = (entry(0), entry(0));
                for position in 0..count {
                    (least, greatest) = (least.min(entry(position)), greatest.max(entry(position)));
                }
                (least, greatest)
            },
        );
        Some((least.try_into().ok()?, greatest.try_into().ok()?))
    }
}
