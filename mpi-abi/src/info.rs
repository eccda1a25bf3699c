//! Info objects.

use std::ffi::CString;

use mpi_core::mpi::Result;

use crate::handle::Handle;

pub fn get(_info: Handle) -> Result<Vec<(CString, CString)>> {
    Ok(Vec::new())
}
