//! Error handlers.

use std::ffi::c_int;

use mpi_core::mpi::Error;

use crate::handle::Handle;

pub fn raise(_object: Handle, function: &str, error: Error) -> c_int {
    eprintln!("{function}: {error}");
    std::process::exit(error.class as c_int)
}

pub fn inherit(_parent: Handle, _child: Handle) {}
