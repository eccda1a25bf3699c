//! What `--dry-run` and `--show` print.

use crate::gdb;
use crate::job::{ArgumentSet, Binding, Job, Method, UNNAMED_HOST};
use crate::{profile, shell};
use std::ffi::{OsStr, OsString};

/// A line for each image, with its number, its host and its command.
pub fn images(job: &Job) -> Vec<u8> {
    let hosts = job.host_of_each_rank();
    let line = |(rank, set): (usize, usize)| {
        let (set, host) = (&job.sets[set], job.hosts.get(hosts[rank]).map_or(UNNAMED_HOST, |host| &host.name));
        let command = set.wrapped(&job.wrappers, rank).unwrap_or_else(|| set.arguments.clone());
        let words = [if job.profile.is_some() { preloading(set) } else { Vec::new() }, command].concat();
        [format!("{} {host} ", rank + 1).as_bytes(), &shell::join(words), b"\n"].concat()
    };
    job.set_of_each_rank().enumerate().flat_map(line).collect()
}

/// The words that would load the profiler into a command.
fn preloading(set: &ArgumentSet) -> Vec<OsString> {
    let found = set.context.environment.iter().rfind(|(name, _)| name == profile::PRELOAD_VARIABLE);
    found.map_or_else(Vec::new, |(name, value)| vec!["env".into(), [&**name, value].join(OsStr::new("="))])
}

/// A command line that starts the same job.
pub fn command_line(job: &Job) -> Vec<u8> {
    let switches = [
        (job.label, "--label"),
        (job.binding == Binding::None, "--bind-to none"),
        (job.input_to_all, "--stdin all"),
        (job.survive_failures, "--survive-failures"),
    ];
    let mut words = vec![OsString::from("cafrun")];
    words.extend(switches.iter().filter(|(on, _)| *on).flat_map(|(_, words)| words.split(' ')).map(OsString::from));
    words.extend(inspection_options(job));
    words.extend(host_options(job));
    words.extend(job.sets.iter().map(set_words).collect::<Vec<_>>().join(&OsString::from(":")));
    [shell::join(words), b"\n".into()].concat()
}

fn set_words(ArgumentSet { images, arguments, context, .. }: &ArgumentSet) -> Vec<OsString> {
    let mut words = vec!["-n".into(), images.to_string().into()];
    words.extend(context.environment.iter().flat_map(|(name, value)| ["-env".into(), name.clone(), value.clone()]));
    words.extend(context.directory.iter().flat_map(|path| ["-wdir".into(), path.clone()]));
    words.extend(context.search_path.iter().flat_map(|path| ["-path".into(), path.clone()]));
    words.extend(arguments.iter().cloned());
    words
}

fn inspection_options(job: &Job) -> Vec<OsString> {
    let mut words = Vec::new();
    if let Some(request) = &job.profile {
        words.extend(["--profile-page".into(), request.page.clone().into()]);
        words.extend(request.trace.iter().flat_map(|path| ["--profile-trace".into(), path.into()]));
    }
    for wrapper in &job.wrappers {
        let (first, last) = (wrapper.first + 1, wrapper.last + 1);
        let images = if first == last { first.to_string() } else { format!("{first}-{last}") };
        words.extend(match wrapper.command == gdb::COMMAND {
            true => ["--gdb".into(), images.into()],
            false => ["--under".into(), [images.into(), wrapper.command.join(OsStr::new(" "))].join(OsStr::new(":"))],
        });
    }
    words
}

/// Options that give the job's placement.
fn host_options(job: &Job) -> Vec<OsString> {
    if job.hosts.is_empty() {
        return Vec::new();
    }
    let block = |run: &[usize]| format!("{}:{}", job.hosts[run[0]].name, run.len());
    let blocks = job.host_of_each_rank().chunk_by(|a, b| a == b).map(block).collect::<Vec<_>>().join(",");
    let mut words = vec!["-hosts".into(), blocks.into()];
    if job.launch.method != Method::default() {
        words.extend(["--launcher", job.launch.method.name()].map(OsString::from));
    }
    words.extend(job.launch.starter.iter().flat_map(|starter| ["--launcher-exec".into(), starter.clone()]));
    words
}
