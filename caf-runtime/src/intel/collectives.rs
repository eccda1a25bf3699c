//! Broadcasts and reductions.

use std::ffi::c_int;

use mpi_core::Operation;
use mpi_core::reduce::Op;
use mpi_core::section::Section;

use super::statement;
use crate::collective;
use crate::element::{Class, Element};
use crate::error::Error;
use crate::operator::Combiner;
use crate::team::Image;

/// By `icaf_type`.
const TYPES: [(Class, u8); 6] = [
    (Class::Integer, 1),
    (Class::Integer, 2),
    (Class::Integer, 4),
    (Class::Integer, 8),
    (Class::Real, 4),
    (Class::Real, 8),
];

fn opaque(bytes: usize) -> Element {
    Element { class: Class::Opaque, kind: 0, bytes }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn for_rtl_ICAF_BROADCAST_DESCR(
    data: usize,
    bytes: usize,
    source_image: c_int,
    stat: Option<&mut c_int>,
) {
    // SAFETY: the header.
    statement("CO_BROADCAST", stat, || unsafe {
        collective::broadcast(&Section::scalar(data, bytes), opaque(bytes), Image(source_image))
    });
}

#[unsafe(no_mangle)]
unsafe extern "C" fn for_rtl_ICAF_BROADCAST_OP_DESCR(
    data: usize,
    count: usize,
    type_code: u32,
    reduction: u32,
    result_image: c_int,
    stat: Option<&mut c_int>,
) {
    let op = [Op::Sum, Op::Min, Op::Max].get(reduction as usize).copied();
    let (name, operation) = op.map_or(("reduction", Operation::Reduce), collective::statement_of);
    statement(name, stat, || {
        let (op, &(class, kind)) =
            op.zip(TYPES.get(type_code as usize)).ok_or_else(|| Error::invalid("unknown type or reduction"))?;
        let element = Element { class, kind, bytes: kind.into() };
        let combiner = Combiner::intrinsic(op, element).map_err(Error::invalid)?;
        // SAFETY: the header.
        unsafe {
            collective::reduce(
                operation,
                &combiner,
                &Section::contiguous(data, element.bytes, count),
                element,
                result_image,
            )
        }
    });
}

#[unsafe(no_mangle)]
unsafe extern "C" fn for_rtl_ICAF_USER_DEFINED_COREDUCE(
    data: usize,
    count: usize,
    bytes: usize,
    combine: unsafe extern "C" fn(*mut u8, *const u8, *const u8, usize),
    result_image: c_int,
    stat: Option<&mut c_int>,
) {
    // SAFETY: the header.
    statement("CO_REDUCE", stat, || unsafe {
        let (combine, data) =
            (|out, left, right, count| combine(out, left, right, count), Section::contiguous(data, bytes, count));
        collective::reduce_with(Operation::Reduce, &combine, &data, opaque(bytes), result_image)
    });
}
