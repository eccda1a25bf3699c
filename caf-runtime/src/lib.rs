//! The Coarray Fortran runtime: Fortran's parallel semantics on `mpi-core`.

pub mod convert;
pub mod element;
pub mod malloc;
pub mod operator;
