//! MPI's error classes (MPI 4.0, 9.4), numbered as in the MPICH ABI.

use std::fmt::Display;
use std::io;

use super::Status;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Lastcode = 0,
    Buffer = 1,
    Count = 2,
    Type = 3,
    Tag = 4,
    Comm = 5,
    Rank = 6,
    Root = 7,
    Group = 8,
    Op = 9,
    Topology = 10,
    Dims = 11,
    Arg = 12,
    Unknown = 13,
    Truncate = 14,
    Other = 15,
    Intern = 16,
    InStatus = 17,
    Pending = 18,
    Request = 19,
    Access = 20,
    Amode = 21,
    BadFile = 22,
    Conversion = 23,
    DupDatarep = 24,
    FileExists = 25,
    FileInUse = 26,
    File = 27,
    Info = 28,
    InfoKey = 29,
    InfoValue = 30,
    InfoNokey = 31,
    Io = 32,
    Name = 33,
    NoMem = 34,
    NotSame = 35,
    NoSpace = 36,
    NoSuchFile = 37,
    Port = 38,
    Quota = 39,
    ReadOnly = 40,
    Service = 41,
    Spawn = 42,
    UnsupportedDatarep = 43,
    UnsupportedOperation = 44,
    Win = 45,
    Base = 46,
    Locktype = 47,
    Keyval = 48,
    RmaConflict = 49,
    RmaSync = 50,
    Size = 51,
    Disp = 52,
    Assert = 53,
    RmaRange = 55,
    RmaAttach = 56,
    RmaShared = 57,
    RmaFlavor = 58,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub class: Class,
    pub message: Box<str>,
    /// What a receive has taken in all the same. Both are boxed to keep every `Result` small.
    pub received: Option<Box<Status>>,
}

impl Error {
    #[cold]
    pub fn new(class: Class, message: impl Display) -> Self {
        Self { class, message: message.to_string().into(), received: None }
    }
}

impl From<crate::Error> for Error {
    #[cold]
    fn from(error: crate::Error) -> Self {
        let class = match error {
            crate::Error::OutOfMemory => Class::NoMem,
            crate::Error::BadAddress { .. } => Class::Buffer,
            _ => Class::Other,
        };
        Self::new(class, error)
    }
}

impl From<io::Error> for Error {
    #[cold]
    fn from(error: io::Error) -> Self {
        let class = match error.kind() {
            io::ErrorKind::NotFound => Class::NoSuchFile,
            io::ErrorKind::PermissionDenied => Class::Access,
            io::ErrorKind::AlreadyExists => Class::FileExists,
            io::ErrorKind::StorageFull => Class::NoSpace,
            io::ErrorKind::QuotaExceeded => Class::Quota,
            io::ErrorKind::ReadOnlyFilesystem => Class::ReadOnly,
            io::ErrorKind::InvalidFilename | io::ErrorKind::IsADirectory => Class::BadFile,
            _ => Class::Io,
        };
        Self::new(class, error)
    }
}
