//! Element-wise reductions.
//!
//! A result's bits depend only on the operands, never on the CPU or on an element's place in the array. Integers wrap.
//! A sum that is not a number is the default NaN. A minimum or maximum ignores a NaN unless both operands are one, and
//! keeps the left of two equal operands, such as zeros of either sign.

#[cfg(test)]
mod tests;

use crate::simd;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Sum,
    Min,
    Max,
}

/// A complex sum is a sum of twice as many reals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    I8,
    I16,
    I32,
    I64,
    I128,
    U8,
    U16,
    U32,
    U64,
    U128,
    F32,
    F64,
    /// C's `long double`, which on x86-64 is the x87 format in 16 bytes.
    F80,
    F128,
}

impl Scalar {
    /// The storage size.
    #[inline]
    pub fn bytes(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
            Self::I128 | Self::U128 | Self::F80 | Self::F128 => 16,
        }
    }
}

/// Sets `out[i] = left[i] op right[i]` for `count` elements of any alignment. `out` may equal `left` or `right`, but
/// may not overlap them otherwise.
pub type Kernel = unsafe fn(out: *mut u8, left: *const u8, right: *const u8, count: usize);

#[inline]
pub fn kernel(op: Op, scalar: Scalar) -> Kernel {
    // Signed sums use the unsigned code: the bits are the same.
    macro_rules! native {
        ($ordered:ty, $summed:ty) => {
            &[
                apply::<$summed, { Op::Sum as u8 }, { BLOCK / size_of::<$summed>() }>,
                apply::<$ordered, { Op::Min as u8 }, { BLOCK / size_of::<$ordered>() }>,
                apply::<$ordered, { Op::Max as u8 }, { BLOCK / size_of::<$ordered>() }>,
            ]
        };
    }
    macro_rules! in_c {
        ($($name:ident),*) => {
            &[$(|out, left, right, count| {
                unsafe extern "C" {
                    fn $name(out: *mut u8, left: *const u8, right: *const u8, count: usize);
                }
                // SAFETY: the C function has the contract of `Kernel`, which the caller meets.
                unsafe { $name(out, left, right, count) }
            }),*]
        };
    }
    let by_op: &[Kernel; 3] = match scalar {
        Scalar::I8 => native!(i8, u8),
        Scalar::I16 => native!(i16, u16),
        Scalar::I32 => native!(i32, u32),
        Scalar::I64 => native!(i64, u64),
        Scalar::I128 => native!(i128, u128),
        Scalar::U8 => native!(u8, u8),
        Scalar::U16 => native!(u16, u16),
        Scalar::U32 => native!(u32, u32),
        Scalar::U64 => native!(u64, u64),
        Scalar::U128 => native!(u128, u128),
        Scalar::F32 => native!(f32, f32),
        Scalar::F64 => native!(f64, f64),
        Scalar::F80 => in_c!(mpi_core_sum_f80, mpi_core_min_f80, mpi_core_max_f80),
        Scalar::F128 => in_c!(mpi_core_sum_f128, mpi_core_min_f128, mpi_core_max_f128),
    };
    by_op[op as usize]
}

/// Bytes in the widest vector.
const BLOCK: usize = 64;

trait Number: Copy {
    fn sum(self, other: Self) -> Self;
    fn least(self, other: Self) -> Self;
    fn greatest(self, other: Self) -> Self;
}

macro_rules! integers {
    ($($type:ty)*) => {$(
        impl Number for $type {
            #[inline(always)]
            fn sum(self, other: Self) -> Self {
                self.wrapping_add(other)
            }
            #[inline(always)]
            fn least(self, other: Self) -> Self {
                self.min(other)
            }
            #[inline(always)]
            fn greatest(self, other: Self) -> Self {
                self.max(other)
            }
        }
    )*};
}
integers!(i8 i16 i32 i64 i128 u8 u16 u32 u64 u128);

macro_rules! floats {
    ($($type:ty)*) => {$(
        impl Number for $type {
            #[inline(always)]
            fn sum(self, other: Self) -> Self {
                // Which NaN an addition gives depends on the CPU and on the order that the compiler chose.
                let sum = self + other;
                if sum.is_nan() { Self::NAN } else { sum }
            }
            #[inline(always)]
            fn least(self, other: Self) -> Self {
                if self.is_nan() | (other < self) { other } else { self }
            }
            #[inline(always)]
            fn greatest(self, other: Self) -> Self {
                if self.is_nan() | (other > self) { other } else { self }
            }
        }
    )*};
}
floats!(f32 f64);

/// Combines `N` elements from index `at`. Reading all before writing any lets the compiler use vectors although `out`
/// may be an operand.
#[inline(always)]
unsafe fn block<T: Number, const OP: u8, const N: usize>(out: *mut u8, left: *const u8, right: *const u8, at: usize) {
    let offset = at * size_of::<T>();
    // SAFETY: the caller keeps `at + N` within all three arrays.
    unsafe {
        let mut a = left.add(offset).cast::<[T; N]>().read_unaligned();
        let b = right.add(offset).cast::<[T; N]>().read_unaligned();
        for i in 0..N {
            a[i] = match OP {
                op if op == Op::Sum as u8 => a[i].sum(b[i]),
                op if op == Op::Min as u8 => a[i].least(b[i]),
                _ => a[i].greatest(b[i]),
            };
        }
        out.add(offset).cast::<[T; N]>().write_unaligned(a);
    }
}

unsafe fn apply<T: Number, const OP: u8, const LANES: usize>(
    out: *mut u8,
    left: *const u8,
    right: *const u8,
    count: usize,
) {
    if count == 1 {
        // SAFETY: each array has one element.
        return unsafe { block::<T, OP, 1>(out, left, right, 0) };
    }
    let blocks = count / LANES;
    if blocks > 0 {
        simd::widest(
            #[inline(always)]
            move || {
                for index in 0..blocks {
                    // SAFETY: whole blocks lie within `count`.
                    unsafe { block::<T, OP, LANES>(out, left, right, index * LANES) }
                }
            },
        );
    }
    for at in blocks * LANES..count {
        // SAFETY: `at` is below `count`.
        unsafe { block::<T, OP, 1>(out, left, right, at) }
    }
}
