//! Numeric and logical assignment.
//!
//! Common pairs of types have a loop of their own. The others go through a type that holds the value exactly, so no
//! value is rounded twice. A real that the target integer cannot hold gives an unspecified value, as in Fortran.

use std::mem::MaybeUninit;

use mpi_core::reduce::Scalar::{self, *};
use mpi_core::section::{self, Section};
use mpi_core::simd;

use crate::element::{Class, Element};

/// Converts `count` adjacent scalars of any alignment.
type Cast = unsafe fn(to: *mut u8, from: *const u8, count: usize);

pub struct Conversion {
    to: Element,
    from: Element,
    first: Cast,
    /// Takes the results of `first` to the target's type.
    second: Option<Cast>,
}

/// Scalars that are staged at a time.
const BATCH: usize = 128;
type Stage = MaybeUninit<[u128; BATCH]>;

impl Conversion {
    /// Inlined, since reading a copy of the types from memory would wait for all the stores of the last transfer.
    #[inline(always)]
    pub fn new(to: Element, from: Element) -> Option<Self> {
        let (target, source) = (to.scalar()?, from.scalar()?);
        let (first, second) = if to.class == Class::Logical || from.class == Class::Logical {
            // gfortran also assigns between logicals and integers.
            let is_integral = |class| matches!(class, Class::Logical | Class::Integer);
            (is_integral(to.class) && is_integral(from.class)).then(|| (truth(source), direct(target, I8)))?
        } else if let Some(cast) = direct(target, source) {
            (cast, None)
        } else {
            // One of the two is an integer. Only between `U64` and a real does `I64` lose something that matters.
            let middle = if matches!((target, source), (U64, _) | (F32 | F64 | F80 | F128, U64)) { U128 } else { I64 };
            (direct(middle, source)?, Some(direct(target, middle)?))
        };
        Some(Self { to, from, first, second })
    }

    /// `to` and `from` are disjoint arrays of `count` elements.
    #[inline(always)]
    pub unsafe fn apply(&self, to: *mut u8, from: *const u8, count: usize) {
        // SAFETY: the caller's promise; a complex element is two scalars.
        unsafe {
            match (self.to.class == Class::Complex, self.from.class == Class::Complex) {
                (false, false) => self.cast(to, self.to.bytes, from, self.from.bytes, count),
                (true, true) => self.cast(to, self.to.bytes / 2, from, self.from.bytes / 2, 2 * count),
                (true, false) if self.to.bytes <= 16 && cfg!(target_endian = "little") => self.widen(to, from, count),
                _ => self.cast_real_parts(to, from, count),
            }
        }
    }

    #[inline(always)]
    unsafe fn cast(&self, to: *mut u8, to_bytes: usize, from: *const u8, from_bytes: usize, count: usize) {
        // SAFETY: both arrays have `count` scalars.
        unsafe {
            match self.second {
                None => (self.first)(to, from, count),
                Some(second) => cast_twice([self.first, second], (to, to_bytes), (from, from_bytes), count),
            }
        }
    }

    /// A complex number with no imaginary part has the bits of its real part, extended with zeros.
    unsafe fn widen(&self, to: *mut u8, from: *const u8, count: usize) {
        let (part, mut stage) = (self.to.bytes / 2, Stage::uninit());
        let extend: Cast = if part == 4 { direct(U64, U32) } else { direct(U128, U64) }.expect("these have loops");
        let most = size_of::<Stage>() / part;
        for done in (0..count).step_by(most) {
            let (batch, stage) = (most.min(count - done), stage.as_mut_ptr().cast());
            // SAFETY: both arrays have `count` elements, and the stage holds a batch of parts.
            unsafe {
                let mut parts = from.add(done * self.from.bytes);
                if (self.from.class, self.from.bytes) != (Class::Real, part) {
                    self.cast(stage, part, parts, self.from.bytes, batch);
                    parts = stage;
                }
                extend(to.add(done * self.to.bytes), parts, batch);
            }
        }
    }

    /// For when only one side is complex: an imaginary part is dropped, or set to zero.
    unsafe fn cast_real_parts(&self, to: *mut u8, from: *const u8, count: usize) {
        let real_parts = |address: usize, element: Element| {
            let part = if element.class == Class::Complex { element.bytes / 2 } else { element.bytes };
            let mut parts = Section::scalar(address, part);
            parts.push_stride(count, element.bytes as isize);
            parts
        };
        let (target, source) = (real_parts(to as usize, self.to), real_parts(from as usize, self.from));
        // SAFETY: the sections lie within the caller's arrays, and their items are the scalars of the cast.
        unsafe {
            if self.to.class == Class::Complex && count > 0 {
                to.write_bytes(0, count * self.to.bytes);
            }
            section::transform(&target, &source, |to, from, count| {
                self.cast(to, target.item(), from, source.item(), count)
            });
        }
    }
}

/// Each side is an array of `count` scalars, with the size of one.
unsafe fn cast_twice([first, second]: [Cast; 2], to: (*mut u8, usize), from: (*const u8, usize), count: usize) {
    let mut stage = Stage::uninit();
    for done in (0..count).step_by(BATCH) {
        let batch = BATCH.min(count - done);
        // SAFETY: the batch lies within both arrays, and the stage holds one of any type.
        unsafe {
            first(stage.as_mut_ptr().cast(), from.0.add(done * from.1), batch);
            second(to.0.add(done * to.1), stage.as_ptr().cast(), batch);
        }
    }
}

/// Rounds towards zero. Unlike `as`, which saturates, this becomes vector code.
macro_rules! truncate {
    ($to:ty, $from:ty, $value:ident) => {
        // The operand is finite and within range, as `to_int_unchecked` needs.
        (if $value.abs() < -(<$to>::MIN as $from) { $value } else { <$to>::MIN as $from }).to_int_unchecked()
    };
}

macro_rules! native {
    ($to:ty, $from:ty, $value:ident => $result:expr) => {
        // SAFETY: the caller of a `Cast` passes arrays of its types.
        |to, from, count| unsafe { each(to, from, count, #[inline(always)] |$value: $from| -> $to { $result }) }
    };
    ($to:ty, $from:ty) => {
        native!($to, $from, value => value as $to)
    };
}

macro_rules! in_c {
    ($name:ident) => {
        |to, from, count| {
            unsafe extern "C" {
                fn $name(to: *mut u8, from: *const u8, count: usize);
            }
            // SAFETY: the C function is a `Cast` for the same types.
            unsafe { $name(to, from, count) }
        }
    };
}

/// Gives 0 or 1 as an `I8`.
fn truth(from: Scalar) -> Cast {
    match from.bytes() {
        1 => native!(i8, i8, value => (value != 0).into()),
        2 => native!(i8, i16, value => (value != 0).into()),
        4 => native!(i8, i32, value => (value != 0).into()),
        8 => native!(i8, i64, value => (value != 0).into()),
        _ => native!(i8, i128, value => (value != 0).into()),
    }
}

/// The loop for a pair of types, if it has one.
#[inline]
fn direct(to: Scalar, from: Scalar) -> Option<Cast> {
    Some(match (to, from) {
        (F64, F32) => native!(f64, f32),
        (F32, F64) => native!(f32, f64),
        (F32, I32) => native!(f32, i32),
        (F64, I32) => native!(f64, i32),
        (F32, I64) => native!(f32, i64),
        (F64, I64) => native!(f64, i64),
        (F32, I128) => native!(f32, i128),
        (F64, I128) => native!(f64, i128),
        (F32, U128) => native!(f32, u128),
        (F64, U128) => native!(f64, u128),
        (I32, F32) => native!(i32, f32, value => truncate!(i32, f32, value)),
        (I32, F64) => native!(i32, f64, value => truncate!(i32, f64, value)),
        (I64, F32) => native!(i64, f32, value => truncate!(i64, f32, value)),
        (I64, F64) => native!(i64, f64, value => truncate!(i64, f64, value)),
        (I128, F32) => native!(i128, f32),
        (I128, F64) => native!(i128, f64),
        (U128, F32) => native!(u128, f32),
        (U128, F64) => native!(u128, f64),

        (F32, F80) => in_c!(caf_f80_to_f32),
        (F64, F80) => in_c!(caf_f80_to_f64),
        (F128, F80) => in_c!(caf_f80_to_f128),
        (I64, F80) => in_c!(caf_f80_to_i64),
        (I128, F80) => in_c!(caf_f80_to_i128),
        (U128, F80) => in_c!(caf_f80_to_u128),
        (F80, F32) => in_c!(caf_f32_to_f80),
        (F80, F64) => in_c!(caf_f64_to_f80),
        (F80, I64) => in_c!(caf_i64_to_f80),
        (F80, I128) => in_c!(caf_i128_to_f80),
        (F80, U128) => in_c!(caf_u128_to_f80),
        (F32, F128) => in_c!(caf_f128_to_f32),
        (F64, F128) => in_c!(caf_f128_to_f64),
        (F80, F128) => in_c!(caf_f128_to_f80),
        (I64, F128) => in_c!(caf_f128_to_i64),
        (I128, F128) => in_c!(caf_f128_to_i128),
        (U128, F128) => in_c!(caf_f128_to_u128),
        (F128, F32) => in_c!(caf_f32_to_f128),
        (F128, F64) => in_c!(caf_f64_to_f128),
        (F128, I64) => in_c!(caf_i64_to_f128),
        (F128, I128) => in_c!(caf_i128_to_f128),
        (F128, U128) => in_c!(caf_u128_to_f128),

        // Between integers, only a source that is widened needs its sign.
        (I8 | U8, I8 | U8) => same::<1>,
        (I16 | U16, I16 | U16) => same::<2>,
        (I32 | U32, I32 | U32) | (F32, F32) => same::<4>,
        (I64 | U64, I64 | U64) | (F64, F64) => same::<8>,
        (I128 | U128, I128 | U128) | (F80, F80) | (F128, F128) => same::<16>,
        (I16 | U16, I8) => native!(i16, i8),
        (I32 | U32, I8) => native!(i32, i8),
        (I32 | U32, I16) => native!(i32, i16),
        (I64 | U64, I8) => native!(i64, i8),
        (I64 | U64, I16) => native!(i64, i16),
        (I64 | U64, I32) => native!(i64, i32),
        (I64 | U64, U8) => native!(i64, u8),
        (I64 | U64, U16) => native!(i64, u16),
        (I64 | U64, U32) => native!(i64, u32),
        (I128 | U128, I8) => native!(i128, i8),
        (I128 | U128, I64) => native!(i128, i64),
        (I128 | U128, U64) => native!(i128, u64),
        (I8 | U8, I32 | U32) => native!(i8, i32),
        (I16 | U16, I32 | U32) => native!(i16, i32),
        (I8 | U8, I64 | U64) => native!(i8, i64),
        (I16 | U16, I64 | U64) => native!(i16, i64),
        (I32 | U32, I64 | U64) => native!(i32, i64),
        (I64 | U64, I128 | U128) => native!(i64, i128),
        _ => return None,
    })
}

unsafe fn same<const BYTES: usize>(to: *mut u8, from: *const u8, count: usize) {
    // SAFETY: the caller of a `Cast` passes arrays of its types.
    unsafe { each(to, from, count, |bytes: [u8; BYTES]| bytes) }
}

#[inline(always)]
unsafe fn each<To, From>(to: *mut u8, from: *const u8, count: usize, cast: impl Fn(From) -> To + Copy) {
    // SAFETY: both arrays have `count` elements.
    let one =
        move |i| unsafe { to.cast::<To>().add(i).write_unaligned(cast(from.cast::<From>().add(i).read_unaligned())) };
    if count == 1 {
        one(0);
    } else if size_of::<To>().max(size_of::<From>()) > 8 {
        (0..count).for_each(one);
    } else {
        simd::widest(
            #[inline(always)]
            move || {
                for i in 0..count {
                    one(i);
                }
            },
        );
    }
}
