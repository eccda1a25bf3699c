//! Calls the operation of CO_REDUCE in the way that its type and gfortran's flags imply.

use std::mem::{MaybeUninit, transmute};

use mpi_core::reduce::Scalar;
use mpi_core::simd::unrolled;

use super::Unsupported;
#[cfg(target_arch = "x86_64")]
use super::x86_64::choose as choose_for_cpu;
use crate::element::{Class, Element};

/// The result is a string, written through a first argument.
const STRING_RESULT: i32 = 1;
const VALUE_ARGUMENTS: i32 = 4;

pub type Loop = unsafe fn(&Operation, out: *mut u8, left: *const u8, right: *const u8, count: usize);

#[derive(Clone, Copy)]
pub struct Operation {
    pub function: usize,
    pub by_value: bool,
    pub element: Element,
    apply: Loop,
}

/// A C structure of two members, which is also how C passes a complex number.
#[repr(C)]
pub struct Pair<A, B = A>(A, B);

impl Operation {
    #[inline]
    pub fn new(function: *const (), flags: i32, element: Element) -> Result<Self, Unsupported> {
        let by_value = flags & VALUE_ARGUMENTS != 0;
        let apply: Loop = match (element.class, element.scalar()) {
            (Class::Character, _) if flags == STRING_RESULT => strings::<ByReference>,
            (Class::Character, _) if flags == STRING_RESULT | VALUE_ARGUMENTS => match element.bytes {
                1..=8 => strings::<ByValue<u64>>,
                9..=16 => strings::<ByValue<Pair<u64>>>,
                _ => choose_for_cpu(function as usize, element)?,
            },
            _ if flags & !VALUE_ARGUMENTS != 0 => return Err(Unsupported::Operation(element)),
            // BIND(C) returns a single character like an integer.
            (Class::Character, _) if element.bytes == 1 => typed::<u8>,
            (Class::Character, _) if element.bytes == 4 => typed::<u32>,
            (Class::Complex, Some(Scalar::F32)) => typed::<Pair<f32>>,
            (Class::Complex, Some(Scalar::F64)) => typed::<Pair<f64>>,
            (_, Some(Scalar::F32)) => typed::<f32>,
            (_, Some(Scalar::F64)) => typed::<f64>,
            (_, Some(Scalar::I8)) => typed::<i8>,
            (_, Some(Scalar::U8)) => typed::<u8>,
            (_, Some(Scalar::I16)) => typed::<i16>,
            (_, Some(Scalar::U16)) => typed::<u16>,
            (_, Some(Scalar::I32 | Scalar::U32)) => typed::<u32>,
            (_, Some(Scalar::I64 | Scalar::U64)) => typed::<u64>,
            (_, Some(Scalar::I128 | Scalar::U128)) => typed::<u128>,
            _ => choose_for_cpu(function as usize, element)?,
        };
        Ok(Self { function: function as usize, by_value, element, apply })
    }

    /// In characters.
    pub fn string_length(&self) -> usize {
        if self.element.kind == 4 { self.element.bytes / 4 } else { self.element.bytes }
    }

    /// As [`super::Combiner::combine`].
    #[inline]
    pub unsafe fn apply(&self, out: *mut u8, left: *const u8, right: *const u8, count: usize) {
        if self.element.bytes == 0 {
            return;
        }
        // SAFETY: the loop was chosen for this function and type.
        unsafe { (self.apply)(self, out, left, right, count) }
    }
}

#[cfg(not(target_arch = "x86_64"))]
fn choose_for_cpu(_function: usize, element: Element) -> Result<Loop, Unsupported> {
    Err(Unsupported::Operation(element))
}

/// For a function whose C type Rust can spell.
unsafe fn typed<T>(operation: &Operation, out: *mut u8, left: *const u8, right: *const u8, count: usize) {
    let (out, left, right) = (out.cast::<T>(), left.cast::<T>(), right.cast::<T>());
    // SAFETY: the function has the signature that its flags give, and each array has `count` elements.
    unsafe {
        if operation.by_value {
            let function = transmute::<usize, unsafe extern "C" fn(T, T) -> T>(operation.function);
            unrolled(count, |i| out.add(i).write(function(left.add(i).read(), right.add(i).read())));
        } else {
            let function = transmute::<usize, unsafe extern "C" fn(*const T, *const T) -> T>(operation.function);
            unrolled(count, |i| out.add(i).write(function(left.add(i), right.add(i))));
        }
    }
}

/// Reads `bytes` into the start of a `T`, which holds only numbers.
#[inline(always)]
pub unsafe fn widen<T>(from: *const u8, bytes: usize) -> T {
    let mut value = MaybeUninit::<T>::zeroed();
    // SAFETY: the caller has `bytes` at `from`, no more than `T` holds, and any bits are a valid `T`.
    unsafe {
        value.as_mut_ptr().cast::<u8>().copy_from_nonoverlapping(from, bytes);
        value.assume_init()
    }
}

/// Has `call(result, left, right)` write each result to a buffer first, as a function may write its result before it has
/// read its arguments.
#[inline(always)]
pub unsafe fn through_buffer(
    bytes: usize,
    (out, left, right): (*mut u8, *const u8, *const u8),
    count: usize,
    mut call: impl FnMut(*mut u8, *const u8, *const u8),
) {
    let mut small = MaybeUninit::<[u128; 16]>::uninit();
    let mut large = Vec::<u128>::new();
    let result: *mut u8 = if bytes <= size_of_val(&small) {
        small.as_mut_ptr().cast()
    } else {
        large.reserve_exact(bytes.div_ceil(size_of::<u128>()));
        large.as_mut_ptr().cast()
    };
    for offset in (0..count).map(|i| i * bytes) {
        // SAFETY: the element is within the caller's arrays, and the buffer holds one.
        unsafe {
            call(result, left.add(offset), right.add(offset));
            out.add(offset).copy_from_nonoverlapping(result, bytes);
        }
    }
}

/// A way to pass a string.
trait Passing {
    type Argument;
    unsafe fn argument(string: *const u8, bytes: usize) -> Self::Argument;
}

struct ByReference;
struct ByValue<Registers>(Registers);

impl Passing for ByReference {
    type Argument = *const u8;
    unsafe fn argument(string: *const u8, _bytes: usize) -> *const u8 {
        string
    }
}

impl<Registers> Passing for ByValue<Registers> {
    type Argument = Registers;
    unsafe fn argument(string: *const u8, bytes: usize) -> Registers {
        // SAFETY: the registers were chosen to hold the string.
        unsafe { widen(string, bytes) }
    }
}

unsafe fn strings<P: Passing>(operation: &Operation, out: *mut u8, left: *const u8, right: *const u8, count: usize) {
    type Function<T> = unsafe extern "C" fn(*mut u8, usize, T, T, usize, usize);
    let (bytes, length) = (operation.element.bytes, operation.string_length());
    // SAFETY: the function has the signature that its flags give, and each array has `count` elements.
    unsafe {
        let function = transmute::<usize, Function<P::Argument>>(operation.function);
        through_buffer(bytes, (out, left, right), count, |result, a, b| {
            function(result, length, P::argument(a, bytes), P::argument(b, bytes), length, length);
        });
    }
}
