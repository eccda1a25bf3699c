//! Reduction operations (MPI 4.0, 6.9).

mod kernels;

use std::ffi::{c_int, c_void};
use std::sync::Arc;

use super::datatype::{Data, Datatype, Element};
use super::{Class, Error, Result};
use crate::reduce::Kernel;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Predefined {
    Max,
    Min,
    Sum,
    Product,
    And,
    BitAnd,
    Or,
    BitOr,
    Xor,
    BitXor,
    MinLoc,
    MaxLoc,
    Replace,
    NoOp,
}

impl Predefined {
    /// In the order of their numbers, which is that of MPICH's handles.
    pub const ALL: [Self; 14] = {
        use Predefined::*;
        [Max, Min, Sum, Product, And, BitAnd, Or, BitOr, Xor, BitXor, MinLoc, MaxLoc, Replace, NoOp]
    };
}

/// Sets `right[i] = left[i] op right[i]`.
pub type UserFunction = unsafe extern "C" fn(left: *mut c_void, right: *mut c_void, count: *mut c_int, *mut c_int);

#[derive(Clone, Copy, Debug)]
pub struct UserOp {
    pub function: UserFunction,
    pub is_commutative: bool,
    /// The program's name for the datatype, which the function is given.
    pub datatype: c_int,
}

#[derive(Clone, Debug)]
pub enum Op {
    Predefined(Predefined),
    User(UserOp),
}

impl Op {
    #[inline]
    pub fn is(&self, op: Predefined) -> bool {
        matches!(self, Self::Predefined(own) if *own == op)
    }

    #[inline]
    pub fn is_commutative(&self) -> bool {
        match self {
            Self::Predefined(op) => !matches!(op, Predefined::Replace | Predefined::NoOp),
            Self::User(op) => op.is_commutative,
        }
    }

    #[inline]
    pub fn combiner(&self, datatype: &Arc<Datatype>) -> Result<Combiner> {
        match *self {
            Self::User(op) => Ok(Combiner { item: datatype.size().max(1), method: Method::User(op, datatype.clone()) }),
            Self::Predefined(op) => {
                let element = datatype.element().or((!self.is_commutative()).then_some(Element::BYTE));
                let unfit =
                    || Error::new(Class::Op, format_args!("the operation {op:?} does not apply to this datatype"));
                element.and_then(|element| Combiner::predefined(op, element)).ok_or_else(unfit)
            }
        }
    }

    /// Sets `right = left op right`.
    ///
    /// # Safety
    /// They are separate buffers of one count and type, of which `right` is writable.
    pub unsafe fn reduce_local(&self, left: &Data, right: &Data) -> Result<()> {
        let combiner = self.combiner(&right.datatype)?;
        let count = right.bytes() / combiner.item;
        // SAFETY: the caller vouches for the buffers, and each packed form has `count` items.
        unsafe {
            match left.contiguous().zip(right.contiguous()) {
                _ if count == 0 => {}
                Some((left, right)) => combiner.combine(right as *mut u8, left as *const u8, right as *const u8, count),
                None => {
                    let mut packed = right.packed()?;
                    let out = packed.as_mut_ptr();
                    combiner.combine(out, left.packed()?.as_ptr(), out, count);
                    right.unpack(&packed);
                }
            }
        }
        Ok(())
    }
}

#[derive(Clone, Debug)]
enum Method {
    Kernel { kernel: Kernel, operands: usize, code: usize },
    User(UserOp, Arc<Datatype>),
}

/// An operation on packed items of one type.
#[derive(Clone, Debug)]
pub struct Combiner {
    /// Bytes in an item, never 0: an element for a predefined operation, and a whole datatype for a program's own.
    pub item: usize,
    method: Method,
}

impl Combiner {
    #[inline]
    fn predefined(op: Predefined, element: Element) -> Option<Self> {
        let (kernel, operands) = kernels::find(op, element)?;
        let code = op as usize * Element::CODES + element.code();
        Some(Self { item: element.datatype().size(), method: Method::Kernel { kernel, operands, code } })
    }

    /// What names a predefined one to another process.
    #[inline]
    pub fn code(&self) -> Option<usize> {
        match self.method {
            Method::Kernel { code, .. } => Some(code),
            Method::User(..) => None,
        }
    }

    pub fn from_code(code: usize) -> Option<Self> {
        Self::predefined(*Predefined::ALL.get(code / Element::CODES)?, Element::from_code(code % Element::CODES)?)
    }

    /// Sets `out[i] = left[i] op right[i]`.
    ///
    /// # Safety
    /// Each holds `count` items of any alignment. `out` may equal `left` or `right`, but not overlap them otherwise.
    #[inline]
    pub unsafe fn combine(&self, out: *mut u8, left: *const u8, right: *const u8, count: usize) {
        // SAFETY: the caller vouches for the arrays.
        unsafe {
            match &self.method {
                Method::Kernel { kernel, operands, .. } => kernel(out, left, right, count * operands),
                Method::User(op, datatype) => op.combine(datatype, out, left, right, count),
            }
        }
    }
}

impl UserOp {
    /// The function expects the datatype's own layout and alignment, so other operands are staged.
    ///
    /// # Safety
    /// As for [`Combiner::combine`].
    unsafe fn combine(&self, datatype: &Arc<Datatype>, out: *mut u8, left: *const u8, right: *const u8, count: usize) {
        let (bytes, first) = (count * datatype.size(), datatype.true_bounds().start);
        let call = |left: usize, right: usize| {
            // SAFETY: both are buffers of `count` copies of the type, which came from the program as an `int`.
            unsafe { (self.function)(left as _, right as _, &mut (count as c_int), &mut { self.datatype }) }
        };
        if bytes == 0 {
            return;
        }
        let is_aligned = (out as usize | left as usize).is_multiple_of(datatype.alignment());
        if datatype.is_dense() && is_aligned && out.cast_const() != left {
            if out.cast_const() != right {
                // SAFETY: the caller vouches for both.
                unsafe { out.copy_from(right, bytes) };
            }
            return call((left as usize).wrapping_sub(first as usize), (out as usize).wrapping_sub(first as usize));
        }
        // Whole extents, since a function may assign a structure with its padding.
        let (lower, extent) = (datatype.lower_bound(), datatype.extent());
        let reach = extent * (count as isize - 1);
        let low = (first.min(lower) + reach.min(0)) & !(size_of::<u128>() as isize - 1);
        let high = datatype.true_bounds().end.max(lower + extent) + reach.max(0);
        let [(_left_room, left), (_right_room, right)] = [left, right].map(|packed| {
            let mut room = vec![0u128; high.abs_diff(low).div_ceil(size_of::<u128>())];
            let address = (room.as_mut_ptr() as usize).wrapping_sub(low as usize);
            let data = Data { address, count, datatype: datatype.clone() };
            // SAFETY: the room spans the copies, and the caller vouches for the operand.
            unsafe { data.unpack(std::slice::from_raw_parts(packed, bytes)) };
            (room, data)
        });
        call(left.address, right.address);
        // SAFETY: as above.
        unsafe { right.pack(out) }
    }
}
