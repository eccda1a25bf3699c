//! Why an operation among processes did not complete.

use crate::{Rank, Signature};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("{0} has stopped")]
    Stopped(Rank),
    #[error("{0} has failed")]
    Failed(Rank),
    #[error("{rank} is in another collective: {theirs:?} instead of {ours:?}")]
    Mismatch { rank: Rank, ours: Signature, theirs: Signature },
    #[error("{rank} has no memory at address {address:#x}")]
    BadAddress { rank: Rank, address: usize },
    #[error("no shared memory is left")]
    OutOfMemory,
}
