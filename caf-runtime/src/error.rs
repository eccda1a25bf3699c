//! Error conditions of Fortran statements, with the value that STAT= gets.

use std::fmt::Display;

use mpi_core::{Operation, Rank, Signature};

pub type Result<T> = std::result::Result<T, Error>;

/// The values of gfortran's ISO_FORTRAN_ENV.
pub mod stat {
    pub const UNLOCKED: i32 = 0;
    pub const LOCKED: i32 = 1;
    pub const LOCKED_OTHER_IMAGE: i32 = 2;
    /// An argument is wrong. Lock statements, where this value is taken, use [`INVALID_LOCK`].
    pub const INVALID: i32 = 1;
    pub const INVALID_LOCK: i32 = 3;
    pub const NO_MEMORY: i32 = 5014;
    pub const STOPPED_IMAGE: i32 = 6000;
    pub const FAILED_IMAGE: i32 = 6001;
    pub const UNLOCKED_FAILED_IMAGE: i32 = 6002;
}

/// One pointer wide, so that success costs the fast paths nothing.
#[derive(Debug)]
pub struct Error(Box<(i32, String)>);

impl Error {
    #[cold]
    pub fn new(stat: i32, message: impl Display) -> Self {
        Self(Box::new((stat, message.to_string())))
    }

    #[cold]
    pub fn invalid(message: impl Display) -> Self {
        Self::new(stat::INVALID, message)
    }

    pub fn stat(&self) -> i32 {
        self.0.0
    }

    pub fn message(&self) -> &str {
        &self.0.1
    }
}

/// Messages number images as the initial team does.
pub fn image_number(rank: Rank) -> u32 {
    rank.0 + 1
}

impl From<mpi_core::Error> for Error {
    #[cold]
    fn from(error: mpi_core::Error) -> Self {
        use mpi_core::Error::{BadAddress, Failed, Mismatch, OutOfMemory, Stopped};
        match error {
            Stopped(rank) => {
                crate::image::learn_of_stops();
                Self::new(stat::STOPPED_IMAGE, format_args!("image {} has stopped", image_number(rank)))
            }
            Failed(rank) => Self::new(stat::FAILED_IMAGE, format_args!("image {} has failed", image_number(rank))),
            Mismatch { rank, ours, theirs } => Self::invalid(format_args!(
                "this image is in {}, but image {} is in {}",
                describe(ours),
                image_number(rank),
                describe(theirs)
            )),
            BadAddress { rank, address: 0 } => Self::invalid(format_args!(
                "an earlier put to image {} was out of bounds, or to a component that is not allocated",
                image_number(rank)
            )),
            BadAddress { rank, address } => Self::invalid(format_args!(
                "the data at address {address:#x} is not allocated or associated on image {}",
                image_number(rank)
            )),
            OutOfMemory => Self::new(stat::NO_MEMORY, error),
        }
    }
}

pub fn statement_name(operation: Operation) -> &'static str {
    match operation {
        Operation::Barrier => "SYNC ALL",
        Operation::Enter => "CHANGE TEAM",
        Operation::Leave => "END TEAM",
        Operation::Named => "SYNC TEAM",
        Operation::Divide => "FORM TEAM",
        Operation::Agree => "an ALLOCATE with STAT=",
        Operation::Publish => "ALLOCATE",
        Operation::Retire => "DEALLOCATE",
        Operation::Broadcast => "CO_BROADCAST",
        Operation::Sum => "CO_SUM",
        Operation::Min => "CO_MIN",
        Operation::Max => "CO_MAX",
        Operation::Reduce => "CO_REDUCE",
    }
}

fn describe(signature: Signature) -> String {
    let name = statement_name(signature.operation);
    if signature.bytes == 0 && signature.datatype == 0 && signature.operation != Operation::Publish {
        return name.into();
    }
    let of_type =
        crate::collective::type_name(signature.datatype).map(|name| format!(" of {name}")).unwrap_or_default();
    let root = signature.root.map(|root| format!(" with image {} as its root", root + 1)).unwrap_or_default();
    format!("{name} of {} bytes{of_type}{root}", signature.bytes)
}
