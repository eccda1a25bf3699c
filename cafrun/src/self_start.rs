//! A program that no launcher started becomes the supervisor of copies of itself.

use crate::job::{self, ArgumentSet, Job};
use crate::sys;
use std::ffi::OsStr;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;

const COUNT_VARIABLES: [&str; 3] = ["CAF_NUM_IMAGES", "FOR_COARRAY_NUM_IMAGES", "GFORTRAN_NUM_IMAGES"];

/// Returns if the job has one image, which is then this process. Otherwise runs the job and exits with its status,
/// without running exit handlers. It may be called before `main`.
pub fn start_self() {
    let status = match describe() {
        Ok(None) => return,
        Ok(Some(job)) => crate::run(&job),
        Err(problem) => {
            let _ = writeln!(io::stderr(), "cafrun: {problem}");
            2
        }
    };
    // SAFETY: ending the process has no preconditions.
    unsafe { libc::_exit(status.into()) }
}

fn describe() -> Result<Option<Job>, String> {
    let setting =
        COUNT_VARIABLES.iter().find_map(|name| Some((name, std::env::var_os(name).filter(|value| !value.is_empty())?)));
    let images = match setting {
        Some((name, value)) => job::parse_count(&value).map_err(|problem| format!("{name} {problem}"))?,
        None => job::available_cpus(),
    };
    if images == 1 {
        return Ok(None);
    }
    let set = own_command(images).map_err(|error| format!("cannot read /proc/self: {}", sys::reason(&error)))?;
    Ok(Some(Job { sets: vec![set], ..Job::default() }))
}

/// Both parts come from the kernel, so they are there before `main` and agree even under `ld.so PROGRAM`.
fn own_command(images: usize) -> io::Result<ArgumentSet> {
    let line = std::fs::read("/proc/self/cmdline")?;
    let words = line.strip_suffix(b"\0").unwrap_or(&line).split(|&byte| byte == 0);
    Ok(ArgumentSet {
        images,
        program: std::env::current_exe()?.into(),
        arguments: words.map(|word| OsStr::from_bytes(word).to_owned()).collect(),
    })
}
