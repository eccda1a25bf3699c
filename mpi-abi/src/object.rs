//! The kinds of object that can have a name, attributes or an error handler.

use mpi_core::mpi::Result;

use crate::handle::{COMM_NULL, Handle};

pub const FILE_NULL: Handle = 0x1000_0000;
const KIND_BITS: Handle = 0x3c00_0000;

/// Each is numbered by its null handle.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(i32)]
pub enum Kind {
    Comm = COMM_NULL,
    Type = 0x0c00_0000,
    File = FILE_NULL,
    Win = 0x2000_0000,
}

impl Kind {
    pub fn of(object: Handle) -> Option<Self> {
        [Self::Comm, Self::Type, Self::File, Self::Win].into_iter().find(|&kind| kind as Handle == object & KIND_BITS)
    }

    pub fn check(self, object: Handle) -> Result<()> {
        match self {
            Self::Comm => crate::comm::COMMS.get(object).map(drop),
            Self::Type => crate::datatype::get(object).map(drop),
            // It holds the error handler that new files get.
            Self::File if object == FILE_NULL => Ok(()),
            Self::File => crate::file::FILES.get(object).map(drop),
            Self::Win => crate::window::WINDOWS.get(object).map(drop),
        }
    }
}
