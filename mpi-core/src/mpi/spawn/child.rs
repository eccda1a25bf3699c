//! Runs `cafrun` for a new job, and watches it.

use std::ffi::{CStr, OsStr, OsString};
use std::net::TcpStream;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::{env, io, thread};

use parking_lot::Mutex;
use rustix::thread::{sched_getaffinity, sched_setaffinity};

use super::link::{self, Card, failure};
use super::{INVITATION_VARIABLE, end_job};
use crate::host::random;
use crate::host_name;
use crate::mpi::{Result, world};

/// The starts of the names of variables that describe this job, and would mislead another.
const OF_THIS_JOB: [&str; 9] = [
    "CAF_CONTROL_FD",
    "CAF_HOST",
    "CAF_LAUNCHER_",
    "I_MPI_HYDRA_HOST_FILE",
    "I_MPI_PERHOST",
    "MPI_LOCAL",
    "OMPI_COMM_WORLD_",
    "PMIX_",
    "PMI_",
];

static RUNNING: AtomicUsize = AtomicUsize::new(0);

/// Processes of a new job that run the same command.
pub struct Program {
    pub command: Vec<OsString>,
    pub processes: usize,
    /// Where to look for the program before `PATH`.
    pub path: Option<OsString>,
    pub directory: Option<OsString>,
    pub host: Option<OsString>,
}

impl Program {
    pub(super) fn is_elsewhere(&self) -> bool {
        self.host.as_ref().is_some_and(|host| host != "localhost" && *host != *host_name())
    }
}

enum Stage {
    Starting,
    /// The new job ends if this connection closes.
    Met {
        _line: Arc<TcpStream>,
    },
    Ended(i32),
}

fn library_folder() -> io::Result<PathBuf> {
    // SAFETY: the call fills plain data. On success, the name is a string that lasts while the library is loaded.
    let file = unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        (libc::dladdr((&raw const RUNNING).cast(), &mut found) != 0).then(|| CStr::from_ptr(found.dli_fname))
    };
    let file = file.ok_or_else(|| io::Error::other("this library cannot find its own file"))?;
    std::path::absolute(OsStr::from_bytes(file.to_bytes()))?.parent().unwrap_or(Path::new("/")).canonicalize()
}

fn command(programs: &[Program]) -> Result<Command> {
    if programs.is_empty() || programs.iter().flat_map(|program| &program.command).any(|word| word == ":") {
        return Err(failure("there must be a program, and no argument can be a lone ':'"));
    }
    let folder = library_folder().map_err(failure)?;
    let beside = Some(folder.join("../../bin/cafrun")).filter(|path| path.is_file());
    let mut command = Command::new(beside.unwrap_or("cafrun".into()));
    // The parents have shared out the cores already.
    command.args(["--bind-to", "none"]).stdin(Stdio::null());
    let has_hosts = programs.iter().any(Program::is_elsewhere);
    if !has_hosts {
        // Otherwise a Slurm allocation would supply hosts.
        command.args(["--launcher", "fork"]);
    }
    for (index, program) in programs.iter().enumerate() {
        command.args((index > 0).then_some(":")).args(["-n", &program.processes.to_string()]);
        let host = has_hosts.then(|| program.host.clone().unwrap_or_else(|| host_name().into()));
        for (option, value) in [("-path", &program.path), ("-wdir", &program.directory), ("-host", &host)] {
            command.args(value.iter().flat_map(|value| [option.as_ref(), value.as_os_str()]));
        }
        command.arg("--").args(&program.command);
    }
    for (name, _) in env::vars_os() {
        if OF_THIS_JOB.iter().any(|start| name.as_bytes().starts_with(start.as_bytes())) {
            command.env_remove(name);
        }
    }
    let inherited = env::var_os("LD_LIBRARY_PATH").filter(|path| !path.is_empty());
    let folders = [folder].into_iter().chain(inherited.iter().flat_map(env::split_paths));
    command.env("LD_LIBRARY_PATH", env::join_paths(folders).map_err(failure)?);
    Ok(command)
}

/// From a thread that may use all the supervisor's CPUs, since a process inherits its creator's.
fn start_unbound(command: &mut Command) -> io::Result<Child> {
    let start = || {
        if world().control.is_some() {
            // The job runs on fewer CPUs if this fails.
            let _ = sched_getaffinity(rustix::process::getppid()).and_then(|cpus| sched_setaffinity(None, &cpus));
        }
        command.spawn()
    };
    thread::scope(|scope| thread::Builder::new().spawn_scoped(scope, start)?.join().expect("it does not panic"))
}

/// Returns the new job's connection to `root`, which is this process. From then on, that job's failure ends this one.
pub fn start(programs: &[Program], root: Card) -> Result<Arc<TcpStream>> {
    let (mut command, ticket) = (command(programs)?, random() | 1);
    command.env(INVITATION_VARIABLE, format!("{ticket} {root}"));
    let mut launcher = start_unbound(&mut command)
        .map_err(|error| failure(format_args!("cannot run {:?}: {error}", command.get_program())))?;
    let (stage, name) = (Arc::new(Mutex::new(Stage::Starting)), programs[0].command[0].clone());
    let watch = {
        let (stage, name) = (stage.clone(), name.clone());
        move || {
            // The wait fails if the program collects its children itself.
            let status = launcher.wait().map_or(0, |end| end.code().unwrap_or(128 + end.signal().unwrap_or(0)));
            let before = std::mem::replace(&mut *stage.lock(), Stage::Ended(status));
            if status != 0 && matches!(before, Stage::Met { .. }) {
                end_job(status, &format!("the spawned job of {name:?} ended with status {status}"));
            }
            RUNNING.fetch_sub(1, Relaxed);
            world().wake_own_threads();
        }
    };
    link::in_background(watch).map_err(failure)?;
    RUNNING.fetch_add(1, Relaxed);
    world().wait(|| {
        let mut stage = stage.lock();
        if let Stage::Ended(status) = *stage {
            return Some(Err(failure(format_args!("the job of {name:?} ended with status {status} before MPI_Init"))));
        }
        link::take_arrival(ticket).map(Arc::new).inspect(|line| *stage = Stage::Met { _line: line.clone() }).map(Ok)
    })
}

/// Waits until the jobs that this process has started have ended.
pub fn await_children() {
    world().wait(|| (RUNNING.load(Relaxed) == 0).then_some(()));
}
