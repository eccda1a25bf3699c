//! The type of an array element, as far as the compiler tells it.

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
