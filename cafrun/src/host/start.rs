//! Gives each image its environment, descriptors and CPUs, and starts it.

use super::link::Link;
use super::spawn::{Plan, spawn};
use super::{Host, binding, input};
use crate::job::{self, ArgumentSet, Binding, Share};
use crate::{CONFIG_VARIABLE, HOST_CPUS_VARIABLE, HOST_VARIABLE, gdb, profile, sys};
use mpi_core::control::FD_VARIABLE;
use std::collections::btree_map::{BTreeMap, Entry};
use std::ffi::{CString, OsString};
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, IntoRawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

/// Two sockets, and both ends of two pipes.
const FILES_PER_IMAGE: usize = 6;
const FILES_OF_LAUNCHER: usize = 16;
const RANK_VARIABLE: &str = "PMI_RANK";
const LOCAL_RANK_VARIABLE: &str = "MPI_LOCALRANKID";

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("cannot run {:?}: {}", .0, sys::reason(.1))]
    Program(OsString, io::Error),
    #[error("{images} images need {needed} open files, and the limit is {limit} (ulimit -Hn)")]
    FileLimit { images: usize, needed: usize, limit: libc::rlim_t },
    #[error("cannot find the working directory: {}", sys::reason(.0))]
    OwnDirectory(io::Error),
    #[error("cannot enter {:?}: {}", .0, sys::reason(.1))]
    Directory(OsString, io::Error),
    #[error("cannot run {program:?} to reach host {host}: {}", sys::reason(.error))]
    Starter { host: String, program: OsString, error: io::Error },
    #[error("cannot start the images: {}", sys::reason(.0))]
    System(#[from] io::Error),
}

impl StartError {
    /// As a shell would give.
    pub fn status(&self) -> u8 {
        match self {
            Self::Program(_, error) if error.kind() == io::ErrorKind::NotFound => 127,
            Self::Program(..) => 126,
            _ => 1,
        }
    }
}

/// Fills any closed standard descriptor, whose number one of the launcher's own would otherwise take.
pub fn open_standard_descriptors() -> io::Result<()> {
    for fd in 0..3 {
        if sys::configure(fd, libc::F_GETFD, 0).is_err() {
            let null = File::options().read(true).write(true).open("/dev/null")?;
            sys::configure(null.into_raw_fd(), libc::F_SETFD, 0)?;
        }
    }
    Ok(())
}

pub fn start_images(host: &mut Host, share: &Share) -> Result<(), StartError> {
    let images = share.images.len();
    let file_limit = raise_file_limit(images, usize::from(share.input_to_all) + 2 * usize::from(share.is_profiled))?;
    let null = File::open("/dev/null")?;
    // Every image finds its sockets under the numbers of two descriptors that it does not inherit. These are low
    // enough for a shell's redirections and for `select`, and clash with none that the user passes on.
    let (pmi_fd, control_fd) = (host.poller.fd(), host.signals.fd.as_raw_fd());
    let mut settings = vec![
        ("PMI_FD", pmi_fd as usize),
        (FD_VARIABLE, control_fd as usize),
        ("PMI_SIZE", share.job_images),
        ("MPI_LOCALNRANKS", images),
        (HOST_CPUS_VARIABLE, job::available_cpus()),
    ];
    let profile_fd = null.as_raw_fd();
    settings.extend(share.is_profiled.then_some((profile::FD_VARIABLE, profile_fd as usize)));
    let mut environments = BTreeMap::new();
    for &(_, index) in &share.images {
        if let Entry::Vacant(entry) = environments.entry(index) {
            let set = &share.sets[index];
            if let Some(directory) = &set.context.directory {
                sys::check_directory(directory).map_err(|error| StartError::Directory(directory.clone(), error))?;
            }
            entry.insert(shared_environment(set, share.host.as_deref(), &settings)?);
        }
    }
    let mut input_pipes = Vec::new();
    let cpu_sets = if share.binding == Binding::Share { binding::cpu_sets(images) } else { Vec::new() };

    for (index, &(rank, set)) in share.images.iter().enumerate() {
        let (environment, set) = (&environments[&set], &share.sets[set]);
        let (link, [pmi, control]) = Link::new(index, &host.poller)?;
        let mut streams = host.pipes.add(index)?;
        let profile = streams.pop_if(|_| share.is_profiled).map(|stream| (stream, profile_fd));
        let (output, error) = (streams[0], streams[streams.len() - 1]);
        let (own_input, input_pipe) = share.input_to_all.then(io::pipe).transpose()?.unzip();
        input_pipes.extend(input_pipe);
        let input =
            own_input.as_ref().map_or(if rank == share.input_rank { 0 } else { null.as_raw_fd() }, AsRawFd::as_raw_fd);
        let own_environment = c_strings([format!("{RANK_VARIABLE}={rank}"), format!("{LOCAL_RANK_VARIABLE}={index}")])?;
        let directory = set.directory();
        let mut wrapped = set.wrapped(&share.wrappers, rank);
        let _script = wrapped.as_deref_mut().map(gdb::supply_script).transpose()?;
        let (program, called, arguments) = match &wrapped {
            Some(arguments) => (PathBuf::from(&arguments[0]), &arguments[0], arguments),
            None => (set.program_path(), &set.program, &set.arguments),
        };
        let name = program.as_os_str().as_bytes();
        let directories = c_strings(set.context.directory.iter().map(|path| path.as_bytes()))?;
        let programs = c_strings([name, &[b"./", name].concat()])?;
        let standard = [(input, 0), (output, 1), (error, 2)];
        let sockets = [(pmi.as_raw_fd(), pmi_fd), (control.as_raw_fd(), control_fd)];
        let plan = Plan {
            program: &programs[0],
            arguments: &c_strings(arguments.iter().map(|argument| argument.as_bytes()))?,
            directory: directories.first().map(CString::as_c_str),
            environment: [environment, &own_environment],
            descriptors: &[&standard[..], &sockets, profile.as_slice()].concat(),
            cpus: cpu_sets.get(index),
            file_limit,
            signals: &host.signals,
        };
        // Like other MPI launchers, look in the working directory for a name that PATH lacks.
        let is_bare = !name.contains(&b'/') && directory.join(&program).is_file();
        let pid = spawn(&plan)
            .or_else(|error| if is_bare { spawn(&Plan { program: &programs[1], ..plan }) } else { Err(error) })
            .map_err(|error| StartError::Program(called.clone(), error))?;
        host.add(pid, link);
    }
    Ok(input::copy_to(input_pipes)?)
}

/// The environment of a set's images on this host, without the variables that differ by rank.
fn shared_environment(set: &ArgumentSet, host: Option<&str>, settings: &[(&str, usize)]) -> io::Result<Vec<CString>> {
    let mut variables: BTreeMap<_, _> = std::env::vars_os().chain(set.context.environment.iter().cloned()).collect();
    // With the config file's name, a coarray program that an image runs would start this whole job again.
    for name in [RANK_VARIABLE, LOCAL_RANK_VARIABLE, HOST_VARIABLE, CONFIG_VARIABLE] {
        variables.remove(&OsString::from(name));
    }
    variables.extend(settings.iter().map(|(name, value)| (name.into(), value.to_string().into())));
    variables.extend(host.map(|name| (HOST_VARIABLE.into(), name.into())));
    c_strings(variables.iter().map(|(name, value)| [name.as_bytes(), b"=", value.as_bytes()].concat()))
}

fn c_strings(texts: impl IntoIterator<Item = impl Into<Vec<u8>>>) -> io::Result<Vec<CString>> {
    texts.into_iter().map(|text| Ok(CString::new(text)?)).collect()
}

/// Returns the inherited limit, which is the one that images get.
fn raise_file_limit(images: usize, extra_per_image: usize) -> Result<libc::rlimit, StartError> {
    let inherited = sys::raise_file_limit()?;
    let (needed, limit) = (images * (FILES_PER_IMAGE + extra_per_image) + FILES_OF_LAUNCHER, inherited.rlim_max);
    if needed as libc::rlim_t > limit {
        return Err(StartError::FileLimit { images, needed, limit });
    }
    Ok(inherited)
}
