//! MPI's C interface, with the MPICH ABI. It only translates handles and arguments for `mpi_core::mpi`.
//!
//! # Safety
//! Every entry point has one condition, which the `SAFETY` notes call *the standard*: pointers that are not null lead to
//! what the MPI standard says. Handles and numbers are checked.

#![allow(non_snake_case, reason = "the names are MPI's")]

mod attributes;
mod collectives;
mod comm;
mod datatype;
mod environment;
mod errors;
mod export;
mod file;
mod group;
mod handle;
mod info;
mod messages;
mod names;
mod object;
mod op;
mod request;
mod spawn;
mod topology;
mod unsupported;
mod window;
mod window_access;
