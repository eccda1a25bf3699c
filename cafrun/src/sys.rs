//! System calls, files and variables.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::path::Path;
use std::time::{Duration, Instant};

/// Room for a line per core of the largest machines. It ends the reading of a wrong file, such as `/dev/zero`.
const MAX_FILE_BYTES: u64 = 64 << 20;

/// A descriptor, which is ignored if negative, and the events to poll it for.
pub type Interest = (RawFd, libc::c_short);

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

pub fn time_until(deadline: Option<Instant>) -> Option<Duration> {
    deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()))
}

/// Whether any of the descriptors became ready for its events in time.
pub fn poll<const N: usize>(interests: [Interest; N], timeout: Option<Duration>) -> bool {
    poll_records(&mut interests.map(poll_record), timeout)
}

/// Waits as [`poll`] does, and says of each descriptor whether it is ready.
pub fn poll_each(interests: &[Interest], timeout: Option<Duration>) -> Vec<bool> {
    let mut records: Vec<_> = interests.iter().copied().map(poll_record).collect();
    poll_records(&mut records, timeout);
    records.iter().map(|record| record.revents != 0).collect()
}

fn poll_record((fd, events): Interest) -> libc::pollfd {
    libc::pollfd { fd, events, revents: 0 }
}

fn poll_records(records: &mut [libc::pollfd], timeout: Option<Duration>) -> bool {
    // SAFETY: the length is that of `records`.
    unsafe { libc::poll(records.as_mut_ptr(), records.len() as libc::nfds_t, milliseconds(timeout)) > 0 }
}

pub fn replace_standard_input(file: &impl AsRawFd) -> io::Result<()> {
    // SAFETY: no pointer is passed, and standard input stays open.
    check(unsafe { libc::dup2(file.as_raw_fd(), libc::STDIN_FILENO) }).map(drop)
}

/// Allows as many open files as the hard limit does. Returns the inherited limit, which is the one that children get.
pub fn raise_file_limit() -> io::Result<libc::rlimit> {
    let mut inherited = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: `inherited` is writable, and the new limit is readable.
    unsafe {
        check(libc::getrlimit(libc::RLIMIT_NOFILE, &mut inherited))?;
        check(libc::setrlimit(libc::RLIMIT_NOFILE, &libc::rlimit { rlim_cur: inherited.rlim_max, ..inherited }))?;
    }
    Ok(inherited)
}

/// The bytes of a file that a person wrote, without a byte order mark.
pub fn read_text_file(path: &Path) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| format!("cannot read {path:?}: {}", reason(&error)))?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(format!("{path:?} is larger than {} MiB", MAX_FILE_BYTES >> 20));
    }
    Ok(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).to_vec())
}

/// Each line and its number, whether lines end in LF, CRLF or CR.
pub fn numbered_lines(text: &[u8]) -> impl Iterator<Item = (&[u8], usize)> {
    let lines = text.split_inclusive(|&byte| byte == b'\n').map(<[u8]>::trim_ascii_end);
    lines.flat_map(|line| line.split(|&byte| byte == b'\r')).zip(1..)
}

/// Fails if the directory cannot be entered.
pub fn check_directory(path: &OsStr) -> io::Result<()> {
    std::fs::metadata(Path::new(path).join(".")).map(drop)
}

/// A variable's value. An empty one counts as unset.
pub fn setting(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

/// An error's text without its number.
pub fn reason(error: &io::Error) -> String {
    error.to_string().split(" (os error").next().unwrap_or_default().to_owned()
}
