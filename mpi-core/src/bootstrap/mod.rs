//! How the processes of a job find each other. They inherit nothing but a connection to their launcher.

mod handover;
mod pmi;

use std::os::fd::{AsFd, FromRawFd, OwnedFd, RawFd};
use std::str::FromStr;
use std::{env, io};

use crate::host::Host;
use crate::{Rank, control};
use pmi::Pmi;

/// What a launcher told this process.
pub struct Launch {
    pub(crate) rank: Rank,
    pub(crate) size: usize,
    pub(crate) control: Option<OwnedFd>,
    pmi: Option<OwnedFd>,
}

impl Launch {
    /// Takes over the launcher's descriptors and variables, so that programs which this one runs are jobs of their
    /// own. Returns `None` if no launcher started this process. Call it before starting threads.
    pub fn detect() -> io::Result<Option<Self>> {
        let Some(pmi) = take_descriptor("PMI_FD")? else { return Ok(None) };
        let (Some(rank), Some(size)) = (take_number("PMI_RANK")?, take_number("PMI_SIZE")?) else {
            return Err(io::Error::other("the launcher set PMI_FD without PMI_RANK and PMI_SIZE"));
        };
        Ok(Some(Self { rank: Rank(rank), size, control: take_descriptor(control::FD_VARIABLE)?, pmi: Some(pmi) }))
    }

    pub(crate) fn alone() -> Self {
        Self { rank: Rank(0), size: 1, control: None, pmi: None }
    }
}

fn take_number<T: FromStr>(name: &str) -> io::Result<Option<T>> {
    let Some(text) = env::var_os(name) else { return Ok(None) };
    // SAFETY: `Launch::detect` runs before the program has threads that could read the environment.
    unsafe { env::remove_var(name) };
    let number = text.to_str().and_then(|text| text.parse().ok());
    number.map(Some).ok_or_else(|| io::Error::other(format!("{name} is {text:?}, which is not a number")))
}

fn take_descriptor(name: &str) -> io::Result<Option<OwnedFd>> {
    let Some(fd) = take_number::<RawFd>(name)? else { return Ok(None) };
    // SAFETY: it only sets a flag, and fails if `fd` is not open.
    if unsafe { libc::fcntl(fd, libc::F_SETFD, libc::FD_CLOEXEC) } < 0 {
        return Err(io::Error::other(format!("{name} names descriptor {fd}, which is not open")));
    }
    // SAFETY: the launcher opened it for us, and the variable is gone, so nobody else will claim it.
    Ok(Some(unsafe { OwnedFd::from_raw_fd(fd) }))
}

/// Gives all processes one shared file, which rank 0 creates, and maps its fixed part.
pub(crate) fn meet(launch: &mut Launch) -> io::Result<Host> {
    const KEY: &str = "caf-handover";
    let Some(socket) = launch.pmi.take().filter(|_| launch.size > 1) else { return Host::alone() };
    let mut pmi = Pmi::connect(socket)?;
    let file = if launch.rank == Rank(0) {
        let file = Host::create_file(launch.size)?;
        let giver = handover::Giver::listen()?;
        pmi.put(KEY, giver.name())?;
        pmi.barrier()?;
        giver.give(file.as_fd(), launch.size - 1, launch.control.as_ref().map(AsFd::as_fd))?;
        file
    } else {
        pmi.barrier()?;
        handover::take(&pmi.get(KEY)?)?
    };
    pmi.finalize()?;
    Host::attach(file, launch.rank.index(), launch.size)
}
