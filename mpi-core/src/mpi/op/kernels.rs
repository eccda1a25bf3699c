//! The predefined operations on packed elements. Sums, minima and maxima are those of [`reduce`].

use std::cmp::Ordering::{self, Greater, Less};
use std::ffi::c_int;

use super::Predefined::{self, *};
use crate::mpi::datatype::{Element, Family};
use crate::reduce::Scalar::{self, *};
use crate::reduce::{self, Kernel};

unsafe extern "C" {
    fn mpi_core_product_f80(out: *mut u8, left: *const u8, right: *const u8, count: usize);
    fn mpi_core_product_f128(out: *mut u8, left: *const u8, right: *const u8, count: usize);
    fn mpi_core_complex_product_f80(out: *mut u8, left: *const u8, right: *const u8, count: usize);
    fn mpi_core_complex_product_f128(out: *mut u8, left: *const u8, right: *const u8, count: usize);
    safe fn mpi_core_compare_f80(left: &Extended, right: &Extended) -> c_int;
}

#[derive(Clone, Copy)]
#[repr(transparent)]
struct Extended([u8; 16]);

/// A value and its index, as they are packed.
#[derive(Clone, Copy)]
#[repr(C, packed)]
struct Located<V, I>(V, I);

/// # Safety
/// As for [`Kernel`].
#[inline(always)]
unsafe fn each<T>(out: *mut u8, left: *const u8, right: *const u8, count: usize, combine: impl Fn(T, T) -> T) {
    let (out, left, right) = (out.cast::<T>(), left.cast::<T>(), right.cast::<T>());
    for at in 0..count {
        // SAFETY: each array has `count` elements.
        unsafe { out.add(at).write_unaligned(combine(left.add(at).read_unaligned(), right.add(at).read_unaligned())) }
    }
}

macro_rules! kernel {
    ($type:ty, $combine:expr) => {
        // SAFETY: the caller meets the contract of `Kernel`.
        |out, left, right, count| unsafe { each::<$type>(out, left, right, count, $combine) }
    };
    ($function:ident) => {
        // SAFETY: the function has the contract of `Kernel`, which the caller meets.
        |out, left, right, count| unsafe { $function(out, left, right, count) }
    };
}

/// Those whose bits do not depend on the sign.
fn on_integers(op: Predefined, scalar: Scalar) -> Option<Kernel> {
    macro_rules! of {
        ($type:ty) => {
            match op {
                Product => kernel!($type, <$type>::wrapping_mul),
                And => kernel!($type, |a, b| (a != 0 && b != 0).into()),
                Or => kernel!($type, |a, b| (a != 0 || b != 0).into()),
                Xor => kernel!($type, |a, b| ((a != 0) != (b != 0)).into()),
                BitAnd => kernel!($type, |a, b| a & b),
                BitOr => kernel!($type, |a, b| a | b),
                BitXor => kernel!($type, |a, b| a ^ b),
                _ => return None,
            }
        };
    }
    Some(match scalar {
        I8 | U8 => of!(u8),
        I16 | U16 => of!(u16),
        I32 | U32 => of!(u32),
        I64 | U64 => of!(u64),
        I128 | U128 => of!(u128),
        F32 | F64 | F80 | F128 => return None,
    })
}

fn product(Element(family, scalar): Element) -> Option<Kernel> {
    macro_rules! complex {
        ($type:ty) => {
            kernel!([$type; 2], |[a, b], [c, d]| [a * c - b * d, a * d + b * c])
        };
    }
    Some(match (family, scalar) {
        (Family::Number, F32) => kernel!(f32, |a, b| a * b),
        (Family::Number, F64) => kernel!(f64, |a, b| a * b),
        (Family::Number, F80) => kernel!(mpi_core_product_f80),
        (Family::Number, F128) => kernel!(mpi_core_product_f128),
        (Family::Number, _) => return on_integers(Product, scalar),
        (Family::Complex, F32) => complex!(f32),
        (Family::Complex, F64) => complex!(f64),
        (Family::Complex, F80) => kernel!(mpi_core_complex_product_f80),
        (Family::Complex, F128) => kernel!(mpi_core_complex_product_f128),
        _ => return None,
    })
}

/// Of equal values, that with the lower index wins.
fn locate<const IS_MAX: bool>(Element(family, scalar): Element) -> Option<Kernel> {
    macro_rules! of {
        ($value:ty, $index:ty) => {
            of!($value, $index, |a: $value, b| a.partial_cmp(&b).unwrap_or(Ordering::Equal))
        };
        ($value:ty, $index:ty, $compare:expr) => {
            kernel!(Located<$value, $index>, |a, b| match $compare(b.0, a.0) {
                Greater => if IS_MAX { b } else { a },
                Less => if IS_MAX { a } else { b },
                Ordering::Equal => if { b.1 } < { a.1 } { b } else { a },
            })
        };
    }
    Some(match (family, scalar) {
        (Family::Indexed, I16) => of!(i16, i32),
        (Family::Indexed | Family::Twin, I32) => of!(i32, i32),
        (Family::Indexed, I64) => of!(i64, i32),
        (Family::Indexed, F32) => of!(f32, i32),
        (Family::Indexed, F64) => of!(f64, i32),
        (Family::Indexed, F80) => of!(Extended, i32, |a, b| mpi_core_compare_f80(&a, &b).cmp(&0)),
        (Family::Twin, F32) => of!(f32, f32),
        (Family::Twin, F64) => of!(f64, f64),
        _ => return None,
    })
}

/// The kernel, and how many of its operands make an element.
#[inline]
pub fn find(op: Predefined, element: Element) -> Option<(Kernel, usize)> {
    let Element(family, scalar) = element;
    let kernel: Kernel = match (op, family) {
        (Sum, Family::Number) => reduce::kernel(reduce::Op::Sum, scalar),
        (Sum, Family::Complex) => return Some((reduce::kernel(reduce::Op::Sum, scalar), 2)),
        (Min, Family::Number) => reduce::kernel(reduce::Op::Min, scalar),
        (Max, Family::Number) => reduce::kernel(reduce::Op::Max, scalar),
        (Product, _) => product(element)?,
        (MinLoc, _) => locate::<false>(element)?,
        (MaxLoc, _) => locate::<true>(element)?,
        (Replace, _) => return Some((kernel!(keep_right), element.datatype().size())),
        (NoOp, _) => return Some((kernel!(keep_left), element.datatype().size())),
        (_, Family::Number | Family::Logical) | (BitAnd | BitOr | BitXor, Family::Byte) => on_integers(op, scalar)?,
        _ => return None,
    };
    Some((kernel, 1))
}

/// # Safety
/// As for [`Kernel`].
unsafe fn keep_left(out: *mut u8, left: *const u8, _: *const u8, bytes: usize) {
    if out.cast_const() != left {
        // SAFETY: the caller vouches for both.
        unsafe { out.copy_from(left, bytes) }
    }
}

/// # Safety
/// As for [`Kernel`].
unsafe fn keep_right(out: *mut u8, left: *const u8, right: *const u8, bytes: usize) {
    // SAFETY: the caller vouches for both.
    unsafe { keep_left(out, right, left, bytes) }
}
