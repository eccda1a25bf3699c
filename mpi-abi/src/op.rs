//! Reduction operations (MPI 4.0, 6.9).

use std::ffi::c_int;

use mpi_core::mpi::op::{Op, Predefined, UserFunction, UserOp};
use mpi_core::mpi::{Class, Error, Result};

use crate::datatype::data;
use crate::export::{Out, functions};
use crate::handle::{Handle, Table};

const NULL: Handle = 0x1800_0000;
const FIRST_PREDEFINED: Handle = 0x5800_0001;

static OPS: Table<UserOp> = Table::new(NULL, Class::Op);

/// `datatype` is what a program's own function will be told.
#[inline]
pub fn get(op: Handle, datatype: Handle) -> Result<Op> {
    match Predefined::ALL.get(op.wrapping_sub(FIRST_PREDEFINED) as usize) {
        Some(&op) => Ok(Op::Predefined(op)),
        None => Ok(Op::User(UserOp { datatype, ..*OPS.get(op)? })),
    }
}

functions! {
    fn Op_create(function: Option<UserFunction>, is_commutative: c_int, op: Out<Handle>) {
        let function = function.ok_or_else(|| Error::new(Class::Arg, "the function is null"))?;
        op.set(OPS.insert(UserOp { function, is_commutative: is_commutative != 0, datatype: 0 }))
    }
    fn Op_free(op: Out<Handle>) {
        OPS.remove(op.get()?)?;
        op.set(NULL)
    }
    fn Op_commutative(op: Handle, is_commutative: Out<c_int>) {
        is_commutative.set(get(op, 0)?.is_commutative().into())
    }
    fn Reduce_local(left: usize, right: usize, count: c_int, datatype: Handle, op: Handle) {
        get(op, datatype)?.reduce_local(&data(left, count, datatype)?, &data(right, count, datatype)?)
    }
}
