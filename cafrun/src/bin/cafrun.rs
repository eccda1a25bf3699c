//! The launcher.

// Rust's own start-up ignores SIGPIPE, and the images must inherit the caller's choice.
#![no_main]

use cafrun::job::{ArgumentSet, Binding, Method, UNNAMED_HOST};
use cafrun::options::{self, Request, Topic};
use cafrun::{Job, shell};
use std::ffi::{CStr, OsStr, c_char, c_int};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// # Safety
/// `argv` holds `argc` strings.
#[unsafe(no_mangle)]
unsafe extern "C" fn main(argc: c_int, argv: *const *const c_char) -> c_int {
    // SAFETY: the index is below `argc`.
    let word = |index| OsStr::from_bytes(unsafe { CStr::from_ptr(*argv.add(index)) }.to_bytes()).to_owned();
    let mut words: Vec<_> = (1..argc as usize).map(word).collect();
    if words == [cafrun::AGENT_OPTION] {
        // SAFETY: this is the only thread.
        return unsafe { cafrun::agent() }.into();
    }
    if argc > 0 && Path::new(&word(0)).file_stem().is_some_and(|name| name == "mpiexec") {
        words.insert(0, options::MPI_LIBRARY_OPTION.into());
    }
    let text = match options::parse(&words) {
        Ok(Request::Run(job)) => return cafrun::run(&job).into(),
        Ok(Request::DryRun(job)) => list_images(&job),
        Ok(Request::Show(Some(job))) => show(&job),
        Ok(Request::Show(None)) => format!("{}\n", options::USAGE).into(),
        Ok(Request::Print(Topic::Help)) => options::help().into(),
        Ok(Request::Print(Topic::Version)) => format!("cafrun (caf-runtime) {}\n", env!("CARGO_PKG_VERSION")).into(),
        Ok(Request::Print(Topic::Wraps)) => "cafrun wraps no MPI launcher: it starts the images itself.\n".into(),
        Err(problem) => return fail(&problem, 2),
    };
    io::stdout().write_all(&text).map_or_else(|error| fail(&format!("cannot write the output: {error}"), 1), |()| 0)
}

fn fail(problem: &str, status: c_int) -> c_int {
    let _ = writeln!(io::stderr(), "cafrun: {problem}");
    status
}

fn list_images(job: &Job) -> Vec<u8> {
    let commands: Vec<_> = job.sets.iter().map(|set| shell::join(&set.arguments)).collect();
    let hosts = job.host_of_each_rank();
    let line = |(rank, set): (usize, usize)| {
        let host = job.hosts.get(hosts[rank]).map_or(UNNAMED_HOST, |host| &host.name);
        [format!("{} {host} ", rank + 1).as_bytes(), &commands[set], b"\n"].concat()
    };
    job.set_of_each_rank().enumerate().flat_map(line).collect()
}

fn show(job: &Job) -> Vec<u8> {
    let switches = [
        (job.label, " --label"),
        (job.binding == Binding::None, " --bind-to none"),
        (job.input_to_all, " --stdin all"),
        (job.survive_failures, " --survive-failures"),
    ];
    let switches: String = switches.iter().filter(|(on, _)| *on).map(|(_, words)| *words).collect();
    let sets = job.sets.iter().map(show_set);
    [b"cafrun", switches.as_bytes(), &host_options(job), &sets.collect::<Vec<_>>().join(&b" :"[..]), b"\n"].concat()
}

fn show_set(ArgumentSet { images, arguments, context, .. }: &ArgumentSet) -> Vec<u8> {
    let images = images.to_string();
    let mut words: Vec<&OsStr> = vec!["-n".as_ref(), images.as_ref()];
    words.extend(context.environment.iter().flat_map(|(name, value)| [OsStr::new("-env"), name, value]));
    words.extend(context.directory.iter().flat_map(|path| [OsStr::new("-wdir"), path]));
    words.extend(context.search_path.iter().flat_map(|path| [OsStr::new("-path"), path]));
    words.extend(arguments.iter().map(|word| &**word));
    [b" ".to_vec(), shell::join(words)].concat()
}

/// Options that give the job's placement, each after a space.
fn host_options(job: &Job) -> Vec<u8> {
    if job.hosts.is_empty() {
        return Vec::new();
    }
    let block = |run: &[usize]| format!("{}:{}", job.hosts[run[0]].name, run.len());
    let blocks = job.host_of_each_rank().chunk_by(|a, b| a == b).map(block).collect::<Vec<_>>().join(",");
    let mut words: Vec<&OsStr> = vec!["-hosts".as_ref(), blocks.as_ref()];
    if job.launch.method != Method::default() {
        words.extend(["--launcher", job.launch.method.name()].map(OsStr::new));
    }
    if let Some(starter) = &job.launch.starter {
        words.extend(["--launcher-exec".as_ref(), starter.as_os_str()]);
    }
    [b" ".to_vec(), shell::join(words)].concat()
}
