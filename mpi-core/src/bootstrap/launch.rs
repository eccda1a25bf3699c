//! Finds out what started this process.

use std::os::fd::{AsRawFd, FromRawFd, IntoRawFd, OwnedFd, RawFd};
use std::str::FromStr;
use std::sync::Arc;
use std::{env, io};

use super::Launcher;
use super::pmi::Pmi;
use super::pmix::Pmix;
use crate::{Rank, control, dynamic};

/// Names the launcher's variable that an ancestor has used and could not remove, because its MPI library needs it.
const SPENT: &str = "CAF_LAUNCHER_SPENT";
/// The process whose coarray runtime has left the launcher's variables for an MPI library.
const SHARED_BY: &str = "CAF_LAUNCHER_SHARED_BY";

/// What the launcher's keys start with. One process may hold both users.
const COARRAYS: &str = "caf";
const MPI: &str = "mpi";

/// What a launcher told this process.
pub struct Launch {
    pub(crate) prefix: &'static str,
    pub(crate) rank: Rank,
    pub(crate) size: usize,
    /// Whether the launcher says that all processes are on this host.
    pub(crate) is_on_one_host: bool,
    pub(crate) control: Option<OwnedFd>,
    pub(crate) launcher: Option<Arc<dyn Launcher>>,
}

impl Launch {
    /// Takes over the launcher's descriptors and variables, so that programs which this one runs are jobs of their
    /// own. Returns `None` if no launcher started this process. Call it before starting threads.
    pub fn detect() -> io::Result<Option<Self>> {
        Self::detect_for(COARRAYS)
    }

    /// The same for the MPI library, which may follow the coarray runtime in one process.
    pub fn detect_for_mpi() -> io::Result<Option<Self>> {
        Self::detect_for(MPI)
    }

    fn detect_for(prefix: &'static str) -> io::Result<Option<Self>> {
        let process = std::process::id().to_string();
        let is_shared = prefix == MPI && env::var(SHARED_BY).is_ok_and(|sharer| sharer == process);
        let identity = |name: &str| env::var(name).ok().map(|value| format!("{name}={value}"));
        let is_fresh =
            |name: &str| identity(name).is_some_and(|identity| (env::var(SPENT) == Ok(identity)) == is_shared);
        let is_ours = env::var_os(control::FD_VARIABLE).is_some();
        let (launch, variable) = if !is_ours && is_fresh("PMIX_NAMESPACE") {
            (Self::under_pmix(prefix)?, "PMIX_NAMESPACE")
        } else if is_ours || is_fresh("PMI_FD") {
            (Self::under_pmi(prefix)?, "PMI_FD")
        } else {
            return check_for_bare_slurm().map(|()| None);
        };
        // SAFETY: the program has no threads that could read the environment, and ours do not.
        unsafe { env::set_var(SPENT, identity(variable).unwrap_or_default()) };
        if is_followed_by_mpi(prefix) {
            // SAFETY: as above.
            unsafe { env::set_var(SHARED_BY, process) };
        }
        Ok(Some(launch))
    }

    fn under_pmix(prefix: &'static str) -> io::Result<Self> {
        let (pmix, rank, size) = Pmix::connect()?;
        Ok(Self { prefix, rank, size, is_on_one_host: size == 1, control: None, launcher: Some(Arc::new(pmix)) })
    }

    fn under_pmi(prefix: &'static str) -> io::Result<Self> {
        let (Some(socket), Some(rank), Some(size)) =
            (take_descriptor("PMI_FD")?, number("PMI_RANK")?, number("PMI_SIZE")?)
        else {
            return Err(io::Error::other("the launcher did not set all of PMI_FD, PMI_RANK and PMI_SIZE"));
        };
        let is_on_one_host = size == 1 || number("MPI_LOCALNRANKS")? == Some(size);
        let (control, pmi) = (take_descriptor(control::FD_VARIABLE)?, Arc::new(Pmi::connect(socket)?));
        if is_followed_by_mpi(prefix) {
            // A high number tells it from the descriptor of any launcher that this program may run.
            let shared = rustix::io::fcntl_dupfd_cloexec(pmi.clone().share()?, 200)?;
            // SAFETY: as in `detect`.
            unsafe { env::set_var("PMI_FD", shared.into_raw_fd().to_string()) };
        } else {
            // SAFETY: as in `detect`.
            ["PMI_RANK", "PMI_SIZE"].into_iter().for_each(|name| unsafe { env::remove_var(name) });
        }
        Ok(Self { prefix, rank: Rank(rank), size, is_on_one_host, control, launcher: Some(pmi) })
    }

    pub(crate) fn alone() -> Self {
        Self { prefix: COARRAYS, rank: Rank(0), size: 1, is_on_one_host: true, control: None, launcher: None }
    }
}

fn is_followed_by_mpi(prefix: &str) -> bool {
    prefix != MPI && [c"MPI_Init", c"mpi_init_"].into_iter().any(|name| dynamic::find(name).is_some())
}

/// Tasks that have no way to meet would each run as a whole job.
fn check_for_bare_slurm() -> io::Result<()> {
    let is_meant = [SPENT, "CAF_NUM_IMAGES"].iter().any(|name| env::var_os(name).is_some());
    match number::<usize>("SLURM_STEP_NUM_TASKS")? {
        Some(tasks @ 2..) if !is_meant => Err(io::Error::other(format!(
            "srun started {tasks} tasks with no way to meet: give it --mpi=pmi2 or --mpi=pmix, or set CAF_NUM_IMAGES \
             to make each task a job of its own"
        ))),
        _ => Ok(()),
    }
}

fn number<T: FromStr>(name: &str) -> io::Result<Option<T>> {
    let Some(text) = env::var_os(name) else { return Ok(None) };
    let number = text.to_str().and_then(|text| text.parse().ok());
    number.map(Some).ok_or_else(|| io::Error::other(format!("{name} is {text:?}, which is not a number")))
}

fn take_descriptor(name: &str) -> io::Result<Option<OwnedFd>> {
    let Some(fd) = number::<RawFd>(name)? else { return Ok(None) };
    // SAFETY: the program has no threads. The call only sets a flag, and fails if `fd` is not open. The launcher opened
    // it for us, and once the variable is gone nobody else will claim it.
    unsafe {
        env::remove_var(name);
        if libc::fcntl(fd.as_raw_fd(), libc::F_SETFD, libc::FD_CLOEXEC) < 0 {
            return Err(io::Error::other(format!("{name} names descriptor {fd}, which is not open")));
        }
        Ok(Some(OwnedFd::from_raw_fd(fd)))
    }
}
