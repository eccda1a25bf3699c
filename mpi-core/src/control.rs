//! What a process and its supervisor tell each other about endings, which PMI cannot express.
//!
//! Each notice is one packet on a `SOCK_SEQPACKET` socket, whose descriptor [`FD_VARIABLE`] names.
//! A process that finds the socket closed has lost its supervisor, and ends.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};

pub const FD_VARIABLE: &str = "CAF_CONTROL_FD";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notice {
    /// From a process: it has begun normal termination with this code, and stays until all have.
    Stopping(i32),
    /// From a process: it leaves as a failed image, and the job goes on.
    Failing,
    /// From a process: the job must end with this code. The process has printed the reason.
    Aborting(i32),
    /// To a process: flush output and exit now.
    Terminate,
    /// To a process: this rank exited with status 0 and no notice, so it counts as stopped.
    RankStopped(u32),
    /// To a process: this rank was killed, and the job goes on without it.
    RankFailed(u32),
    /// From a process: the network has not reached this rank for some seconds.
    Unreachable(u32),
    /// To a process: every rank has stopped, failed or exited, so nobody needs this one.
    Finished,
    /// To a process: say where you are.
    ShowStatus,
}

impl Notice {
    pub fn send(self, socket: BorrowedFd) -> io::Result<()> {
        let packet: [u32; 2] = match self {
            Self::Stopping(code) => [1, code.cast_unsigned()],
            Self::Failing => [2, 0],
            Self::Aborting(code) => [3, code.cast_unsigned()],
            Self::Terminate => [4, 0],
            Self::RankStopped(rank) => [5, rank],
            Self::RankFailed(rank) => [6, rank],
            Self::Unreachable(rank) => [7, rank],
            Self::Finished => [8, 0],
            Self::ShowStatus => [9, 0],
        };
        // SAFETY: `packet` is readable for its whole size.
        retry(|| unsafe {
            libc::send(socket.as_raw_fd(), packet.as_ptr().cast(), size_of_val(&packet), libc::MSG_NOSIGNAL)
        })
        .map(drop)
    }

    /// The next notice, or `None` once the other end is closed. It blocks if the socket does.
    pub fn receive(socket: BorrowedFd) -> io::Result<Option<Self>> {
        let mut packet = [0u32; 2];
        // SAFETY: `packet` is writable for its whole size.
        let length =
            retry(|| unsafe { libc::recv(socket.as_raw_fd(), packet.as_mut_ptr().cast(), size_of_val(&packet), 0) })?;
        Ok(Some(match packet {
            _ if length == 0 => return Ok(None),
            [1, code] => Self::Stopping(code.cast_signed()),
            [2, _] => Self::Failing,
            [3, code] => Self::Aborting(code.cast_signed()),
            [4, _] => Self::Terminate,
            [5, rank] => Self::RankStopped(rank),
            [6, rank] => Self::RankFailed(rank),
            [7, rank] => Self::Unreachable(rank),
            [8, _] => Self::Finished,
            [9, _] => Self::ShowStatus,
            _ => return Err(io::ErrorKind::InvalidData.into()),
        }))
    }
}

/// Repeats a call that a signal interrupted. A peer that closed with packets unread causes one `ECONNRESET`, after
/// which the packets that it had sent can still be received.
fn retry(mut call: impl FnMut() -> isize) -> io::Result<usize> {
    loop {
        match usize::try_from(call()).map_err(|_| io::Error::last_os_error()) {
            Err(error) if matches!(error.kind(), io::ErrorKind::Interrupted | io::ErrorKind::ConnectionReset) => {}
            outcome => return outcome,
        }
    }
}

/// The process status for a stop code. Only eight bits survive, and a non-zero code must not read as success.
pub fn exit_status(code: i32) -> u8 {
    match code as u8 {
        0 if code != 0 => 1,
        status => status,
    }
}
