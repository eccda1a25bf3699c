//! The handles of the predefined datatypes.

use mpi_core::mpi::datatype::Element;
use mpi_core::mpi::datatype::Family::*;
use mpi_core::reduce::Scalar::*;

use crate::handle::Handle;

const ALL: &[(u32, &str, Element)] = &[
    (0x4c00_0101, "MPI_CHAR", Element(Number, I8)),
    (0x4c00_0102, "MPI_UNSIGNED_CHAR", Element(Number, U8)),
    (0x4c00_0203, "MPI_SHORT", Element(Number, I16)),
    (0x4c00_0204, "MPI_UNSIGNED_SHORT", Element(Number, U16)),
    (0x4c00_0405, "MPI_INT", Element(Number, I32)),
    (0x4c00_0406, "MPI_UNSIGNED", Element(Number, U32)),
    (0x4c00_0807, "MPI_LONG", Element(Number, I64)),
    (0x4c00_0808, "MPI_UNSIGNED_LONG", Element(Number, U64)),
    (0x4c00_0809, "MPI_LONG_LONG_INT", Element(Number, I64)),
    (0x4c00_040a, "MPI_FLOAT", Element(Number, F32)),
    (0x4c00_080b, "MPI_DOUBLE", Element(Number, F64)),
    (0x4c00_100c, "MPI_LONG_DOUBLE", Element(Number, F80)),
    (0x4c00_010d, "MPI_BYTE", Element(Byte, U8)),
    (0x4c00_040e, "MPI_WCHAR", Element(Number, I32)),
    (0x4c00_010f, "MPI_PACKED", Element(Byte, U8)),
    (0x4c00_0816, "MPI_2INT", Element(Twin, I32)),
    (0x4c00_0118, "MPI_SIGNED_CHAR", Element(Number, I8)),
    (0x4c00_0819, "MPI_UNSIGNED_LONG_LONG", Element(Number, U64)),
    (0x4c00_011a, "MPI_CHARACTER", Element(Number, U8)),
    (0x4c00_041b, "MPI_INTEGER", Element(Number, I32)),
    (0x4c00_041c, "MPI_REAL", Element(Number, F32)),
    (0x4c00_041d, "MPI_LOGICAL", Element(Logical, U32)),
    (0x4c00_081e, "MPI_COMPLEX", Element(Complex, F32)),
    (0x4c00_081f, "MPI_DOUBLE_PRECISION", Element(Number, F64)),
    (0x4c00_0820, "MPI_2INTEGER", Element(Twin, I32)),
    (0x4c00_0821, "MPI_2REAL", Element(Twin, F32)),
    (0x4c00_1022, "MPI_DOUBLE_COMPLEX", Element(Complex, F64)),
    (0x4c00_1023, "MPI_2DOUBLE_PRECISION", Element(Twin, F64)),
    (0x4c00_0427, "MPI_REAL4", Element(Number, F32)),
    (0x4c00_0828, "MPI_COMPLEX8", Element(Complex, F32)),
    (0x4c00_0829, "MPI_REAL8", Element(Number, F64)),
    (0x4c00_102a, "MPI_COMPLEX16", Element(Complex, F64)),
    (0x4c00_102b, "MPI_REAL16", Element(Number, F128)),
    (0x4c00_202c, "MPI_COMPLEX32", Element(Complex, F128)),
    (0x4c00_012d, "MPI_INTEGER1", Element(Number, I8)),
    (0x4c00_022f, "MPI_INTEGER2", Element(Number, I16)),
    (0x4c00_0430, "MPI_INTEGER4", Element(Number, I32)),
    (0x4c00_0831, "MPI_INTEGER8", Element(Number, I64)),
    (0x4c00_0133, "MPI_CXX_BOOL", Element(Logical, U8)),
    (0x4c00_0834, "MPI_CXX_FLOAT_COMPLEX", Element(Complex, F32)),
    (0x4c00_1035, "MPI_CXX_DOUBLE_COMPLEX", Element(Complex, F64)),
    (0x4c00_2036, "MPI_CXX_LONG_DOUBLE_COMPLEX", Element(Complex, F80)),
    (0x4c00_0137, "MPI_INT8_T", Element(Number, I8)),
    (0x4c00_0238, "MPI_INT16_T", Element(Number, I16)),
    (0x4c00_0439, "MPI_INT32_T", Element(Number, I32)),
    (0x4c00_083a, "MPI_INT64_T", Element(Number, I64)),
    (0x4c00_013b, "MPI_UINT8_T", Element(Number, U8)),
    (0x4c00_023c, "MPI_UINT16_T", Element(Number, U16)),
    (0x4c00_043d, "MPI_UINT32_T", Element(Number, U32)),
    (0x4c00_083e, "MPI_UINT64_T", Element(Number, U64)),
    (0x4c00_013f, "MPI_C_BOOL", Element(Logical, U8)),
    (0x4c00_0840, "MPI_C_FLOAT_COMPLEX", Element(Complex, F32)),
    (0x4c00_1041, "MPI_C_DOUBLE_COMPLEX", Element(Complex, F64)),
    (0x4c00_2042, "MPI_C_LONG_DOUBLE_COMPLEX", Element(Complex, F80)),
    (0x4c00_0843, "MPI_AINT", Element(Number, I64)),
    (0x4c00_0844, "MPI_OFFSET", Element(Number, I64)),
    (0x4c00_0845, "MPI_COUNT", Element(Number, I64)),
    (0x4c00_0246, "MPIX_C_FLOAT16", Element(Byte, U16)),
    (0x8c00_0000, "MPI_FLOAT_INT", Element(Indexed, F32)),
    (0x8c00_0001, "MPI_DOUBLE_INT", Element(Indexed, F64)),
    (0x8c00_0002, "MPI_LONG_INT", Element(Indexed, I64)),
    (0x8c00_0003, "MPI_SHORT_INT", Element(Indexed, I16)),
    (0x8c00_0004, "MPI_LONG_DOUBLE_INT", Element(Indexed, F80)),
];

/// Tells all the handles apart: the low byte counts up to 0x46, and the five with the top bit count from 0.
const fn key(handle: u32) -> usize {
    (handle & 0x7f | handle >> 31 << 7) as usize
}

/// Places in `ALL`, by key.
static PLACES: [u8; 256] = {
    let (mut places, mut place) = ([0; 256], 0);
    while place < ALL.len() {
        places[key(ALL[place].0)] = place as u8;
        place += 1;
    }
    places
};

#[inline]
pub fn find(handle: Handle) -> Option<(&'static str, Element)> {
    let (known, name, element) = ALL[PLACES[key(handle as u32)] as usize];
    (known == handle as u32).then_some((name, element))
}

pub fn named(wanted: &str) -> Option<Handle> {
    ALL.iter().find(|(_, name, _)| *name == wanted).map(|&(handle, ..)| handle as Handle)
}
