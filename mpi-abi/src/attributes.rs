//! Attributes and names.

use mpi_core::mpi::Result;

use crate::handle::Handle;

pub fn copy(_from: Handle, _to: Handle) -> Result<()> {
    Ok(())
}

pub fn release(_object: Handle) -> Result<()> {
    Ok(())
}
