//! The type of an array element, as far as the compiler tells it.

use std::fmt;

use mpi_core::reduce::Scalar;

/// An intrinsic type, or `Opaque` for derived types and everything else that is only ever copied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Integer,
    Unsigned,
    Logical,
    Real,
    Complex,
    Character,
    Opaque,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Element {
    pub class: Class,
    /// Fortran's kind number. It means nothing for [`Class::Opaque`].
    pub kind: u8,
    /// The storage size, which for characters is the length times the kind.
    pub bytes: usize,
}

impl Element {
    /// How a number, a logical or each part of a complex number is stored. `None` unless kind and size agree.
    #[inline(always)]
    pub fn scalar(self) -> Option<Scalar> {
        let scalar = match (self.class, self.kind) {
            (Class::Integer | Class::Logical, 1) => Scalar::I8,
            (Class::Integer | Class::Logical, 2) => Scalar::I16,
            (Class::Integer | Class::Logical, 4) => Scalar::I32,
            (Class::Integer | Class::Logical, 8) => Scalar::I64,
            (Class::Integer | Class::Logical, 16) => Scalar::I128,
            (Class::Unsigned, 1) => Scalar::U8,
            (Class::Unsigned, 2) => Scalar::U16,
            (Class::Unsigned, 4) => Scalar::U32,
            (Class::Unsigned, 8) => Scalar::U64,
            (Class::Unsigned, 16) => Scalar::U128,
            (Class::Real | Class::Complex, 4) => Scalar::F32,
            (Class::Real | Class::Complex, 8) => Scalar::F64,
            (Class::Real | Class::Complex, 10) => Scalar::F80,
            (Class::Real | Class::Complex, 16) => Scalar::F128,
            _ => return None,
        };
        let parts = if self.class == Class::Complex { 2 } else { 1 };
        (self.bytes == parts * scalar.bytes()).then_some(scalar)
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = match self.class {
            Class::Integer => "INTEGER",
            Class::Unsigned => "UNSIGNED",
            Class::Logical => "LOGICAL",
            Class::Real => "REAL",
            Class::Complex => "COMPLEX",
            Class::Character => "CHARACTER",
            Class::Opaque => return write!(f, "a derived type of {} bytes", self.bytes),
        };
        write!(f, "{name}(KIND={})", self.kind)
    }
}
