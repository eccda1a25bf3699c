//! Calls the operation of CO_REDUCE in the way that its type and gfortran's flags imply.

use std::mem::transmute;

use mpi_core::reduce::Scalar;

use super::Unsupported;
use crate::element::{Class, Element};

/// The result is a string, written through a first argument.
const STRING_RESULT: i32 = 1;
const VALUE_ARGUMENTS: i32 = 4;

type Loop = unsafe fn(&Operation, out: *mut u8, left: *const u8, right: *const u8, count: usize);

#[derive(Clone, Copy)]
pub struct Operation {
    function: usize,
    by_value: bool,
    element: Element,
    apply: Loop,
}

/// C passes a complex number like this structure.
#[repr(C)]
struct Complex<T>(T, T);

impl Operation {
    #[inline]
    pub fn new(function: *const (), flags: i32, element: Element) -> Result<Self, Unsupported> {
        let by_value = flags & VALUE_ARGUMENTS != 0;
        let apply: Loop = match (element.class, element.scalar()) {
            (Class::Character, _) if flags == STRING_RESULT => strings,
            (Class::Complex, Some(Scalar::F32)) => typed::<Complex<f32>>,
            (Class::Complex, Some(Scalar::F64)) => typed::<Complex<f64>>,
            (_, Some(Scalar::F32)) => typed::<f32>,
            (_, Some(Scalar::F64)) => typed::<f64>,
            (_, Some(Scalar::I8)) => typed::<i8>,
            (_, Some(Scalar::U8)) => typed::<u8>,
            (_, Some(Scalar::I16)) => typed::<i16>,
            (_, Some(Scalar::U16)) => typed::<u16>,
            (_, Some(Scalar::I32 | Scalar::U32)) => typed::<u32>,
            (_, Some(Scalar::I64 | Scalar::U64)) => typed::<u64>,
            (_, Some(Scalar::I128 | Scalar::U128)) => typed::<u128>,
            _ => return Err(Unsupported::Operation(element)),
        };
        Ok(Self { function: function as usize, by_value, element, apply })
    }

    /// As [`super::Combiner::combine`].
    #[inline]
    pub unsafe fn apply(&self, out: *mut u8, left: *const u8, right: *const u8, count: usize) {
        // SAFETY: the loop was chosen for this function and type.
        unsafe { (self.apply)(self, out, left, right, count) }
    }
}

/// For a function whose C type Rust can spell.
unsafe fn typed<T>(operation: &Operation, out: *mut u8, left: *const u8, right: *const u8, count: usize) {
    let (out, left, right) = (out.cast::<T>(), left.cast::<T>(), right.cast::<T>());
    // SAFETY: the function has the signature that its flags give, and each array has `count` elements.
    unsafe {
        if operation.by_value {
            let function = transmute::<usize, unsafe extern "C" fn(T, T) -> T>(operation.function);
            (0..count).for_each(|i| out.add(i).write(function(left.add(i).read(), right.add(i).read())));
        } else {
            let function = transmute::<usize, unsafe extern "C" fn(*const T, *const T) -> T>(operation.function);
            (0..count).for_each(|i| out.add(i).write(function(left.add(i), right.add(i))));
        }
    }
}

unsafe fn strings(operation: &Operation, out: *mut u8, left: *const u8, right: *const u8, count: usize) {
    type Function = unsafe extern "C" fn(*mut u8, usize, *const u8, *const u8, usize, usize);
    let bytes = operation.element.bytes;
    let length = bytes / usize::from(operation.element.kind.max(1));
    let mut result = vec![0u32; bytes.div_ceil(4)];
    // SAFETY: the function has the signature that its flags give, and each array has `count` elements.
    unsafe {
        let function = transmute::<usize, Function>(operation.function);
        for at in (0..count).map(|i| i * bytes) {
            function(result.as_mut_ptr().cast(), length, left.add(at), right.add(at), length, length);
            out.add(at).copy_from(result.as_ptr().cast(), bytes);
        }
    }
}
