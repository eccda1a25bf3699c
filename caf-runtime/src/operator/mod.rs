//! Element-wise combiners for CO_SUM, CO_MIN, CO_MAX and CO_REDUCE.

mod call;
#[cfg(target_arch = "x86_64")]
mod debug_info;
#[cfg(test)]
mod tests;
mod wide_kind;
#[cfg(target_arch = "x86_64")]
mod x86_64;

use std::ptr;

use mpi_core::reduce::{self, Kernel, Op};

use crate::element::{Class, Element};
pub use wide_kind::{WideEvidence, mark_x87_registers};

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unsupported {
    #[error(
        "this reduction is not defined for {0}; if the argument is a component of an array, such as a%x, copy it to \
         an array of its own first, or else use CO_REDUCE"
    )]
    Intrinsic(Element),
    #[error("cannot call this form of operation on {0}; reduce REAL(8) or INTEGER data instead, and do without -ff2c")]
    Operation(Element),
    #[error(
        "how an operation returns {0} is known only from its debug information; compile its file with -g, without \
         -gz or -gsplit-dwarf, and do not strip the program, or else make the type larger than 16 bytes"
    )]
    NoDebugInfo(Element),
    #[error(
        "gfortran does not say whether the argument has kind 10 or 16, and its values fit both; set CAF_WIDE_REAL \
         to 10 or 16, or use CO_REDUCE"
    )]
    WideKind,
}

/// Combines arrays of one type, element by element.
#[derive(Clone, Copy)]
pub struct Combiner(Method);

#[derive(Clone, Copy)]
enum Method {
    /// An element is `parts` scalars.
    Numeric {
        kernel: Kernel,
        parts: usize,
    },
    Text {
        wanted: std::cmp::Ordering,
        element: Element,
    },
    User(call::Operation),
}

impl Combiner {
    /// For CO_SUM, CO_MIN and CO_MAX.
    #[inline(always)]
    pub fn intrinsic(op: Op, element: Element) -> Result<Self, Unsupported> {
        let numeric =
            |parts| element.scalar().map(|scalar| Method::Numeric { kernel: reduce::kernel(op, scalar), parts });
        let text = |wanted| matches!(element.kind, 1 | 4).then_some(Method::Text { wanted, element });
        let method = match (element.class, op) {
            (Class::Integer | Class::Unsigned | Class::Real, _) => numeric(1),
            (Class::Complex, Op::Sum) => numeric(2),
            (Class::Character, Op::Min) => text(std::cmp::Ordering::Less),
            (Class::Character, Op::Max) => text(std::cmp::Ordering::Greater),
            _ => None,
        };
        method.map(Self).ok_or(Unsupported::Intrinsic(element))
    }

    /// For CO_REDUCE. Real and complex kinds 10 and 16 may be given as either: the function shows which it is.
    ///
    /// # Safety
    /// `function` and `flags` are what gfortran passed for an argument of this type, and the function outlives the
    /// combiner.
    #[inline]
    pub unsafe fn user(function: *const (), flags: i32, element: Element) -> Result<Self, Unsupported> {
        call::Operation::new(function, flags, element).map(|operation| Self(Method::User(operation)))
    }

    /// Sets `out[i]` to the combination of `left[i]` and `right[i]`, in that order.
    ///
    /// # Safety
    /// All three are aligned arrays of `count` elements. `out` may equal either of the others, but not overlap it
    /// otherwise.
    #[inline(always)]
    pub unsafe fn combine(&self, out: *mut u8, left: *const u8, right: *const u8, count: usize) {
        // SAFETY: each method was chosen for the type of the caller's arrays.
        unsafe {
            match &self.0 {
                Method::Numeric { kernel, parts } => kernel(out, left, right, count * parts),
                Method::Text { wanted, element } => choose_text(*wanted, *element, out, left, right, count),
                Method::User(operation) => operation.apply(out, left, right, count),
            }
        }
    }
}

/// Keeps the right string where it compares as `wanted` with the left one.
unsafe fn choose_text(
    wanted: std::cmp::Ordering,
    element: Element,
    out: *mut u8,
    left: *const u8,
    right: *const u8,
    count: usize,
) {
    let bytes = element.bytes;
    for offset in (0..count * bytes).step_by(bytes.max(1)) {
        // SAFETY: the string at `offset` is within all three arrays, and the slices are not used once `out` is written.
        unsafe {
            let [a, b] = [left, right].map(|array| std::slice::from_raw_parts(array.add(offset), bytes));
            let order = if element.kind == 1 {
                b.cmp(a)
            } else {
                let [a, b] = [a, b].map(|text| text.as_chunks().0.iter().map(|code| u32::from_ne_bytes(*code)));
                b.cmp(a)
            };
            ptr::copy(if order == wanted { right } else { left }.add(offset), out.add(offset), bytes);
        }
    }
}
