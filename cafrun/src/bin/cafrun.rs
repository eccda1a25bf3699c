//! The launcher.

// Rust's own start-up ignores SIGPIPE, and the images must inherit the caller's choice.
#![no_main]

use cafrun::options::{self, Request, Topic};
use cafrun::{installation, listing};
use std::ffi::{CStr, OsStr, c_char, c_int};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// # Safety
/// `argv` holds `argc` strings.
#[unsafe(no_mangle)]
unsafe extern "C" fn main(argc: c_int, argv: *const *const c_char) -> c_int {
    cafrun::disregard_early_status_requests();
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
    installation::carry(include!(concat!(env!("OUT_DIR"), "/bundle.rs")));
    let text = match options::parse(&words) {
        Ok(Request::Run(job)) => return cafrun::run(&job).into(),
        Ok(Request::DryRun(job)) => listing::images(&job),
        Ok(Request::Show(Some(job))) => listing::command_line(&job),
        Ok(Request::Show(None)) => format!("{}\n", options::USAGE).into(),
        Ok(Request::Print(Topic::Manual(form))) => options::manual().write(form).into(),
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
