//! A program that no launcher started becomes the supervisor of copies of itself, and their agent on other hosts.

use crate::built_in::{BuiltIn, Mode};
use crate::job::{self, Job};
use crate::options::{self, Defaults};
use crate::{CONFIG_VARIABLE, sys};
use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;

const COUNT_VARIABLES: [&str; 3] = ["CAF_NUM_IMAGES", "FOR_COARRAY_NUM_IMAGES", "GFORTRAN_NUM_IMAGES"];
/// Unlike the launcher's own, it cannot be an argument that the program means to take.
const AGENT_OPTION: &str = "--caf-runtime-agent";

/// Returns unless a copy of this program started it as a host's agent. It must be called before the program has threads.
pub fn serve_if_agent() {
    if own_arguments().is_ok_and(|words| matches!(&words[..], [_, word] if word == AGENT_OPTION)) {
        // SAFETY: an agent gets here at the start of the program, which has no other thread yet.
        exit(unsafe { crate::agent() });
    }
}

/// Returns if this process is the job's only image. Otherwise runs the job and exits with its status, without running
/// exit handlers. It may be called before `main`.
pub fn start_self() {
    match describe() {
        Ok(None) => {}
        Ok(Some(job)) => exit(crate::run(&job)),
        Err(problem) => {
            let _ = writeln!(io::stderr(), "cafrun: {problem}");
            exit(2)
        }
    }
}

fn exit(status: u8) -> ! {
    // SAFETY: ending the process has no preconditions.
    unsafe { libc::_exit(status.into()) }
}

fn describe() -> Result<Option<Job>, String> {
    let built_in = BuiltIn::of_this_program()?;
    let mode = match built_in.mode {
        Mode::Single => {
            Defaults { mode: "single, from -coarray=single", ..Defaults::LAUNCHER }.explain_lone_image();
            return Ok(None);
        }
        Mode::Shared => "shared, started by the program",
        Mode::Distributed => "distributed, started by the program",
    };
    let images = count_from_variables()?.or(built_in.images.map(|count| (count, "-coarray-num-images")));
    let uses_allocation = built_in.mode == Mode::Distributed;
    let defaults = Defaults { mode, images, uses_allocation, agent_option: AGENT_OPTION };

    let config = sys::setting(CONFIG_VARIABLE).map(|path| (path, CONFIG_VARIABLE));
    if let Some((path, source)) = config.or(built_in.config_file.map(|path| (path, "-coarray-config-file"))) {
        let mode = &format!("{mode} with {path:?}, from {source}");
        return options::job_of_config(path.as_ref(), &Defaults { mode, uses_allocation: true, ..defaults }).map(Some);
    }

    let unreadable = |error| format!("cannot read /proc/self: {}", sys::reason(&error));
    let mut job = options::job_of_command(own_arguments().map_err(unreadable)?, &defaults)?;
    if job.images() == 1 && job.hosts.is_empty() {
        job.explain();
        return Ok(None);
    }
    job.sets[0].program = std::env::current_exe().map_err(unreadable)?.into();
    Ok(Some(job))
}

fn count_from_variables() -> Result<Option<(usize, &'static str)>, String> {
    let Some((name, value)) = COUNT_VARIABLES.into_iter().find_map(|name| Some((name, sys::setting(name)?))) else {
        return Ok(None);
    };
    job::parse_count(&value).map(|count| Some((count, name))).map_err(|problem| format!("{name} {problem}"))
}

/// Like the executable's path, they come from the kernel. So they are there before `main`, and the two agree even under
/// `ld.so PROGRAM`.
fn own_arguments() -> io::Result<Vec<OsString>> {
    let line = std::fs::read("/proc/self/cmdline")?;
    let words = line.strip_suffix(b"\0").unwrap_or(&line).split(|&byte| byte == 0);
    Ok(words.map(|word| OsStr::from_bytes(word).to_owned()).collect())
}
