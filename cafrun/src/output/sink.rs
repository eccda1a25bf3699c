//! Writes to an inherited descriptor without blocking, so that a stalled reader delays no signal or ending.
//!
//! `O_NONBLOCK` would affect every other process that shares the descriptor. Instead each write follows a `poll`, and
//! is no larger than the room that this promises.

use crate::sys;
use std::collections::VecDeque;
use std::io;
use std::os::fd::RawFd;
use std::time::Duration;

pub struct Sink {
    pub fd: RawFd,
    identity: (libc::dev_t, libc::ino_t),
    regular_file: bool,
    broken: bool,
}

impl Sink {
    pub fn new(fd: RawFd) -> Self {
        // SAFETY: all zeroes are a valid `stat`, and the call writes only there.
        let status = unsafe {
            let mut status = std::mem::zeroed();
            libc::fstat(fd, &mut status);
            status
        };
        let regular_file = status.st_mode & libc::S_IFMT == libc::S_IFREG;
        Self { fd, identity: (status.st_dev, status.st_ino), regular_file, broken: false }
    }

    pub fn is_same_file(&self, other: &Self) -> bool {
        self.identity == other.identity
    }

    /// Takes what it can from the front of `bytes`. After an error, which it returns once, it discards everything.
    pub fn write(&mut self, bytes: &mut VecDeque<u8>) -> io::Result<()> {
        while !bytes.is_empty() && !self.broken {
            let mut front = bytes.as_slices().0;
            if !self.regular_file {
                if !sys::poll([(self.fd, libc::POLLOUT)], Some(Duration::ZERO)) {
                    return Ok(());
                }
                front = &front[..front.len().min(libc::PIPE_BUF)];
            }
            // SAFETY: `front` is readable for its length.
            let written = unsafe { libc::write(self.fd, front.as_ptr().cast(), front.len()) };
            match usize::try_from(written).map_err(|_| io::Error::last_os_error()) {
                Ok(length) => drop(bytes.drain(..length)),
                Err(error) if matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted) => {}
                Err(error) => {
                    self.broken = true;
                    bytes.clear();
                    return Err(error);
                }
            }
        }
        bytes.clear();
        Ok(())
    }
}
