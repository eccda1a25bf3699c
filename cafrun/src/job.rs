//! What to run, however the user said it.

use crate::Rank;
use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::num::IntErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// Far above any host's cores, and low enough that a mistyped count does not exhaust the machine's processes.
pub const MAX_IMAGES: usize = 16_384;
/// What stands for this machine where the user has named no host.
pub const UNNAMED_HOST: &str = "localhost";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Job {
    /// Ranks follow the order of the sets.
    pub sets: Vec<ArgumentSet>,
    /// In the order of their first ranks, with each rank on one of them. Without any, the job runs on this machine.
    pub hosts: Vec<NamedHost>,
    pub launch: Launch,
    pub binding: Binding,
    /// Whether each line of output starts with its image's number.
    pub label: bool,
    /// Whether a killed image becomes a failed image instead of ending the job.
    pub survive_failures: bool,
    /// Whether every image gets the standard input, instead of only one.
    pub input_to_all: bool,
    /// Otherwise, the one that gets it.
    pub input_rank: Rank,
    pub wrappers: Vec<Wrapper>,
    pub profile: Option<crate::profile::Request>,
    /// Lines that say how the job is started, if the user asked for them.
    pub explanation: Vec<String>,
}

/// A command, such as a debugger, that goes before those of a range of ranks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wrapper {
    pub first: Rank,
    pub last: Rank,
    pub command: Vec<OsString>,
}

/// Images that run the same command.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ArgumentSet {
    pub images: usize,
    pub program: OsString,
    /// The whole of `argv`, which starts with the program's name.
    pub arguments: Vec<OsString>,
    pub context: Context,
}

impl ArgumentSet {
    /// Where the images start. It is empty for the launcher's own directory.
    pub(crate) fn directory(&self) -> &Path {
        Path::new(self.context.directory.as_deref().unwrap_or_default())
    }

    /// The program, or its match in the search path, relative to where the images start.
    pub(crate) fn program_path(&self) -> PathBuf {
        let is_bare = !self.program.as_bytes().contains(&b'/');
        let mut candidates = self.context.search_path.iter().map(|folder| Path::new(folder).join(&self.program));
        candidates
            .find(|path| is_bare && self.directory().join(path).is_file())
            .unwrap_or_else(|| (&self.program).into())
    }

    /// The whole command of a rank that runs under one of the wrappers.
    pub(crate) fn wrapped(&self, wrappers: &[Wrapper], rank: Rank) -> Option<Vec<OsString>> {
        let wrapper = wrappers.iter().find(|wrapper| (wrapper.first..=wrapper.last).contains(&rank))?;
        let program = self.program_path();
        // A wrapper may search only `PATH` for a bare name.
        let program = if self.directory().join(&program).is_file() { Path::new(".").join(program) } else { program };
        Some([&wrapper.command[..], &[program.into()], &self.arguments[1..]].concat())
    }
}

/// How an image's surroundings differ from the launcher's.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Context {
    /// The last value of a name counts.
    pub environment: Vec<(OsString, OsString)>,
    pub directory: Option<OsString>,
    /// Where to look for the program before `PATH`.
    pub search_path: Vec<OsString>,
}

impl Context {
    /// Puts a path first in a variable that lists some, separated by colons.
    pub(crate) fn prepend(&mut self, variable: &str, mut paths: OsString) {
        let given = self.environment.iter().rfind(|(name, _)| name == variable).map(|(_, value)| value.clone());
        if let Some(rest) = given.or(std::env::var_os(variable)).filter(|rest| !rest.is_empty()) {
            paths.extend([":".into(), rest]);
        }
        self.environment.push((variable.into(), paths));
    }

    /// This context, with `outer` for what it leaves open.
    pub fn within(&self, outer: &Self) -> Self {
        Self {
            environment: [&outer.environment[..], &self.environment].concat(),
            directory: self.directory.clone().or_else(|| outer.directory.clone()),
            search_path: [&self.search_path[..], &outer.search_path].concat(),
        }
    }
}

/// Different names are different hosts, even if they lead to one machine.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NamedHost {
    pub name: String,
    /// In rising order, and at least one.
    pub ranks: Vec<Rank>,
}

/// How the agents of the job's hosts are started.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Launch {
    pub method: Method,
    /// A command to use in place of `ssh` or `srun`.
    pub starter: Option<OsString>,
    /// A command that calls [`crate::agent`] on every host.
    pub agent: Vec<OsString>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Method {
    #[default]
    Ssh,
    Slurm,
    /// Every agent runs on this machine, whatever its host's name.
    Fork,
}

impl Method {
    pub const ALL: [Self; 3] = [Self::Ssh, Self::Slurm, Self::Fork];

    pub fn name(self) -> &'static str {
        match self {
            Self::Ssh => "ssh",
            Self::Slurm => "slurm",
            Self::Fork => "fork",
        }
    }
}

/// One host's part of a job.
pub(crate) struct Share {
    pub host: Option<String>,
    pub job_images: usize,
    /// The rank of each image, and the index of its set.
    pub images: Vec<(Rank, usize)>,
    pub sets: Vec<ArgumentSet>,
    pub binding: Binding,
    pub input_to_all: bool,
    pub input_rank: Rank,
    pub wrappers: Vec<Wrapper>,
    /// Whether each image's last output stream is for its profile.
    pub is_profiled: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Binding {
    /// Each image gets an equal share of the allowed cores, if there are enough.
    #[default]
    Share,
    None,
}

impl Job {
    pub fn images(&self) -> usize {
        self.sets.iter().map(|set| set.images).sum()
    }

    /// The index of each rank's set, in rank order.
    pub fn set_of_each_rank(&self) -> impl Iterator<Item = usize> {
        self.sets.iter().enumerate().flat_map(|(index, set)| std::iter::repeat_n(index, set.images))
    }

    /// The index of each rank's host, in rank order. It is 0 if the job names none.
    pub fn host_of_each_rank(&self) -> Vec<usize> {
        let mut indices = vec![0; self.images()];
        for (index, host) in self.hosts.iter().enumerate() {
            host.ranks.iter().for_each(|&rank| indices[rank] = index);
        }
        indices
    }

    pub(crate) fn explain(&self) {
        self.explanation.iter().for_each(|line| _ = writeln!(io::stderr(), "cafrun: {line}"));
    }

    /// The part for one of the job's hosts, or else the whole.
    pub(crate) fn share(&self, host: Option<&NamedHost>) -> Share {
        let is_there = |(rank, _): &(Rank, usize)| host.is_none_or(|host| host.ranks.binary_search(rank).is_ok());
        Share {
            host: host.map(|host| host.name.clone()),
            job_images: self.images(),
            images: self.set_of_each_rank().enumerate().filter(is_there).collect(),
            sets: self.sets.clone(),
            binding: self.binding,
            input_to_all: self.input_to_all,
            input_rank: self.input_rank,
            wrappers: self.wrappers.clone(),
            is_profiled: self.profile.is_some(),
        }
    }
}

/// The CPUs in this process's affinity mask, capped by its cgroup's quota.
pub fn available_cpus() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// Reads a number of images. The error completes a sentence that starts with the setting's name.
pub fn parse_count(text: &OsStr) -> Result<usize, String> {
    let text = text.to_string_lossy();
    match text.trim().parse::<usize>().map_err(|error| *error.kind()) {
        Ok(count @ 1..=MAX_IMAGES) => Ok(count),
        Ok(1..) | Err(IntErrorKind::PosOverflow) => {
            Err(format!("asks for {} images, and the limit is {MAX_IMAGES}", text.trim()))
        }
        _ => Err(format!("needs a positive whole number, not {text:?}")),
    }
}
