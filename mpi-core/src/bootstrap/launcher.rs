//! What a process needs from whatever started it.

use std::io;

use crate::Rank;

/// A key-value store for the job. Neither keys nor values may hold spaces, and a value has at most 1,000 bytes.
pub trait Launcher: Send + Sync {
    /// Others can get the value after the next barrier.
    fn put(&self, key: &str, value: &str) -> io::Result<()>;
    fn barrier(&self) -> io::Result<()>;
    fn get(&self, owner: Rank, key: &str) -> io::Result<String>;
    /// Which of the job's commands this process runs, if the launcher tells.
    fn argument_set(&self) -> Option<i32> {
        None
    }
    /// Says that this process is ending properly, so that the launcher leaves the others alone.
    fn finalize(&self) -> io::Result<()>;
}
