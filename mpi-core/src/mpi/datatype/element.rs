//! The predefined datatypes. Those that differ only in name are one type here.

use std::sync::{Arc, OnceLock};

use super::layout::Layout;
use super::{Block, Datatype};
use crate::reduce::Scalar::{self, *};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Byte,
    Logical,
    Number,
    Complex,
    /// A value and a C `int`.
    Indexed,
    /// A value and an index of the same type.
    Twin,
}

const FAMILIES: [Family; 6] =
    [Family::Byte, Family::Logical, Family::Number, Family::Complex, Family::Indexed, Family::Twin];
const SCALARS: [Scalar; 14] = [I8, I16, I32, I64, I128, U8, U16, U32, U64, U128, F32, F64, F80, F128];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Element(pub Family, pub Scalar);

impl Element {
    pub const BYTE: Self = Self(Family::Byte, U8);
    pub(in crate::mpi) const CODES: usize = FAMILIES.len() * SCALARS.len();

    #[inline]
    pub(in crate::mpi) fn code(self) -> usize {
        self.0 as usize * SCALARS.len() + self.1 as usize
    }

    pub(in crate::mpi) fn from_code(code: usize) -> Option<Self> {
        Some(Self(*FAMILIES.get(code / SCALARS.len())?, SCALARS[code % SCALARS.len()]))
    }

    #[inline]
    pub fn datatype(self) -> &'static Arc<Datatype> {
        static TYPES: [OnceLock<Arc<Datatype>>; Element::CODES] = [const { OnceLock::new() }; Element::CODES];
        TYPES[self.code()].get_or_init(|| Arc::new(Datatype { element: Some(self), ..self.build() }))
    }

    fn build(self) -> Datatype {
        let Self(family, scalar) = self;
        let bytes = scalar.bytes();
        let pair = |index: Scalar| {
            let block = |displacement, scalar| Block {
                displacement: displacement as isize,
                length: 1,
                datatype: Self(Family::Number, scalar).datatype(),
            };
            Datatype::structure(&[block(0, scalar), block(bytes.max(index.bytes()), index)]).expect("a pair is small")
        };
        let size = match family {
            Family::Indexed => return pair(I32),
            Family::Twin => return pair(scalar),
            Family::Complex => 2 * bytes,
            _ => bytes,
        };
        Datatype {
            layout: Layout::run(size),
            size,
            bounds: Some(0..size as isize),
            true_bounds: Some(0..size as isize),
            alignment: bytes,
            elements: 1,
            ..Datatype::default()
        }
    }
}
