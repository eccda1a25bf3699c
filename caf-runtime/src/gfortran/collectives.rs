//! The reductions.
//!
//! gfortran passes a fixed-length ERRMSG variable to these by value, which shifts the arguments after it and cannot
//! be told from a pointer. So ERRMSG is never written, and a string's length is looked for wherever it may be.

use std::ffi::c_int;
use std::sync::OnceLock;

use mpi_core::Operation;
use mpi_core::reduce::Op;
use mpi_core::section::Section;

use super::descriptor::{DERIVED, Descriptor};
use crate::element::{Class, Element};
use crate::error::{Error, Result};
use crate::operator::{Combiner, WideEvidence};
use crate::status::Status;
use crate::{collective, settings};

/// Descriptors give no kind, so it follows from the size. `lengths` are the words that may be a string's length.
#[inline(always)]
pub fn element_of(data: Descriptor, lengths: &[usize]) -> Element {
    let element = data.element(0);
    let kind = match element.class {
        Class::Character => {
            let mut lengths = lengths.iter().map(|&word| word as u32 as usize);
            let length = lengths.find(|&length| length == element.bytes || 4 * length == element.bytes);
            if length.is_some_and(|length| length != element.bytes) { 4 } else { 1 }
        }
        Class::Opaque => 0,
        Class::Complex => (element.bytes / 2) as u8,
        _ => element.bytes as u8,
    };
    Element { kind, ..element }
}

/// Descriptors of real(10) and real(16) are alike, so unless a setting says which, the images pool their evidence.
#[cold]
fn wide_real_kind(op: Op, data: Descriptor) -> Result<u8> {
    static STATED: OnceLock<Option<u8>> = OnceLock::new();
    let images = crate::team::current().members().len();
    let stated = STATED.get_or_init(|| settings::WIDE_REAL.get().ok()?.parse().ok());
    if let Some(kind) = stated.or((images == 1).then_some(16)) {
        return Ok(kind);
    }
    let element = Element { class: Class::Integer, kind: 4, bytes: 4 };
    let greatest = Combiner::intrinsic(Op::Max, element).map_err(Error::invalid)?;
    // SAFETY: the descriptor is the program's, and the evidence is an array of such integers.
    unsafe {
        let mut evidence = WideEvidence::gather(&data.section());
        let words = Section::contiguous(evidence.0.as_mut_ptr() as usize, 4, evidence.0.len());
        collective::reduce(Operation::Max, &greatest, &words, element, 0)?;
        evidence.kind(op, images).map_err(Error::invalid)
    }
}

#[inline(always)]
unsafe fn reduce(
    (name, operation): (&'static str, Operation),
    data: Descriptor,
    element: Element,
    combiner: Result<Combiner>,
    result_image: c_int,
    stat: *mut c_int,
) {
    // SAFETY: the caller passes on the arguments of the ABI.
    unsafe {
        let outcome = match combiner {
            Ok(how) => data.with_section(
                #[inline(always)]
                |section| collective::reduce(operation, &how, section, element, result_image),
            ),
            Err(error) => Err(error),
        };
        Status::without_message(stat).report(name, outcome);
    }
}

/// Most reductions are of one number. With its type as a constant, all that depends on the type is settled here.
#[inline(always)]
unsafe fn reduce_intrinsic(op: Op, data: Descriptor, lengths: &[usize], result_image: c_int, stat: *mut c_int) {
    let (header, (name, operation)) = (data.header(), collective::statement_of(op));
    macro_rules! number {
        ($class:ident, $bytes:literal) => {{
            let element = Element { class: Class::$class, kind: $bytes, bytes: $bytes };
            let how = Combiner::intrinsic(op, element).expect("every reduction takes these");
            collective::reduce(operation, &how, &Section::scalar(header.data, $bytes), element, result_image)
        }};
    }
    // SAFETY: the caller passes on the arguments of the ABI.
    unsafe {
        let outcome = match (header.rank, data.element(0).class, header.element_bytes) {
            (0, Class::Real, 8) => number!(Real, 8),
            (0, Class::Real, 4) => number!(Real, 4),
            (0, Class::Integer, 4) => number!(Integer, 4),
            _ => return reduce_any(op, data, lengths, result_image, stat),
        };
        Status::without_message(stat).report(name, outcome);
    }
}

#[inline(never)]
unsafe fn reduce_any(op: Op, data: Descriptor, lengths: &[usize], result_image: c_int, stat: *mut c_int) {
    let statement = collective::statement_of(op);
    let element = element_of(data, lengths);
    let combiner = if data.header().type_code == DERIVED {
        Err(Error::invalid(
            "gfortran passes the whole array for a component of one: copy the component to an array first",
        ))
    } else if element.kind == 16 && matches!(element.class, Class::Real | Class::Complex) {
        wide_real_kind(op, data)
            .and_then(|kind| Combiner::intrinsic(op, Element { kind, ..element }).map_err(Error::invalid))
    } else {
        Combiner::intrinsic(op, element).map_err(Error::invalid)
    };
    // SAFETY: the caller passes on the arguments of the ABI.
    unsafe { reduce(statement, data, element, combiner, result_image, stat) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn _gfortran_caf_co_sum(data: Descriptor, result_image: c_int, stat: *mut c_int) {
    // SAFETY: the ABI.
    unsafe { reduce_intrinsic(Op::Sum, data, &[], result_image, stat) }
}

/// The length is the fifth word, the sixth after an ERRMSG of 9 to 16 characters, and the fourth after a longer one.
#[unsafe(no_mangle)]
unsafe extern "C" fn _gfortran_caf_co_min(
    data: Descriptor,
    result_image: c_int,
    stat: *mut c_int,
    fourth: usize,
    fifth: usize,
    sixth: usize,
) {
    // SAFETY: the ABI.
    unsafe { reduce_intrinsic(Op::Min, data, &[fourth, fifth, sixth], result_image, stat) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn _gfortran_caf_co_max(
    data: Descriptor,
    result_image: c_int,
    stat: *mut c_int,
    fourth: usize,
    fifth: usize,
    sixth: usize,
) {
    // SAFETY: the ABI.
    unsafe { reduce_intrinsic(Op::Max, data, &[fourth, fifth, sixth], result_image, stat) }
}

/// The length is the seventh word, or the sixth after an ERRMSG of more than 8 characters.
#[unsafe(no_mangle)]
unsafe extern "C" fn _gfortran_caf_co_reduce(
    data: Descriptor,
    function: *const (),
    flags: c_int,
    result_image: c_int,
    stat: *mut c_int,
    sixth: usize,
    seventh: usize,
) {
    let element = element_of(data, &[sixth, seventh]);
    // SAFETY: the ABI.
    unsafe {
        let combiner = Combiner::user(function, flags, element).map_err(Error::invalid);
        reduce(("CO_REDUCE", Operation::Reduce), data, element, combiner, result_image, stat);
    }
}
