//! Results of system calls.

use std::io;
use std::os::fd::{FromRawFd, OwnedFd, RawFd};
use std::time::Duration;

pub fn check(result: libc::c_int) -> io::Result<libc::c_int> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// # Safety
/// `result` is negative, or a descriptor that nothing else owns.
pub unsafe fn owned(result: RawFd) -> io::Result<OwnedFd> {
    // SAFETY: the caller vouches for the descriptor.
    check(result).map(|fd| unsafe { OwnedFd::from_raw_fd(fd) })
}

/// `fcntl`, for the commands that take an integer.
pub fn configure(fd: RawFd, command: libc::c_int, value: libc::c_int) -> io::Result<()> {
    // SAFETY: no pointer is passed.
    check(unsafe { libc::fcntl(fd, command, value) }).map(drop)
}

/// A timeout for `poll` or `epoll_wait`, rounded up so that the wait outlasts it.
pub fn milliseconds(timeout: Option<Duration>) -> libc::c_int {
    timeout.map_or(-1, |timeout| timeout.as_nanos().div_ceil(1_000_000) as libc::c_int)
}

/// Whether any of the descriptors became ready for its events in time.
pub fn poll<const N: usize>(interests: [(RawFd, libc::c_short); N], timeout: Option<Duration>) -> bool {
    let mut fds = interests.map(|(fd, events)| libc::pollfd { fd, events, revents: 0 });
    // SAFETY: `fds` has N entries.
    unsafe { libc::poll(fds.as_mut_ptr(), N as libc::nfds_t, milliseconds(timeout)) > 0 }
}

/// An error's text without its number.
pub fn reason(error: &io::Error) -> String {
    error.to_string().split(" (os error").next().unwrap_or_default().to_owned()
}
