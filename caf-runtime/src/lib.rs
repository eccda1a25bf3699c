//! The Coarray Fortran runtime: Fortran's parallel semantics on `mpi-core`.
//!
//! An image is a rank, a team a communicator and a coarray a window. The modules at this level are named for Fortran
//! features and know no compiler. [`gfortran`] and [`intel`] hold the entry points, which decode arguments and call them.

mod atomic;
mod coarray;
mod collective;
pub mod convert;
pub mod element;
mod error;
mod event;
mod gfortran;
mod image;
mod intel;
mod lock;
pub mod malloc;
pub mod operator;
mod report;
mod runtime;
mod settings;
mod signal;
mod status;
mod sync;
mod team;
mod termination;
mod transfer;
