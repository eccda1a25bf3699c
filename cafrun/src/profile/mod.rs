//! The launcher's side of `--profile`. Each image sends one [`Record`] down an output stream of its own.

mod analysis;
mod imbalance;
mod page;
pub mod record;
mod summary;
mod trace;

use crate::cluster::wire::Wire;
use crate::{Job, sys};
use analysis::Profile;
use record::Record;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

pub const LIBRARY: &str = "libcaf_profile.so";
pub const PRELOAD_VARIABLE: &str = "LD_PRELOAD";
/// Names the descriptor to which an image writes its record.
pub const FD_VARIABLE: &str = "CAF_PROFILE_FD";
/// Set if the record should hold single calls.
pub const TRACE_VARIABLE: &str = "CAF_PROFILE_TRACE";

/// The files to write.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    pub page: PathBuf,
    pub trace: Option<PathBuf>,
}

impl Default for Request {
    fn default() -> Self {
        Self { page: "caf-profile.html".into(), trace: None }
    }
}

/// Writes the files, and returns the summary's lines. `received` has what each image has sent.
pub(crate) fn report(job: &Job, request: &Request, received: Vec<Vec<u8>>) -> Vec<String> {
    let profile = Profile::new(received.into_iter().map(|bytes| Record::decode(&bytes)).collect());
    if profile.images().next().is_none() {
        return vec!["no profile: the images were killed, or do not use the shared library libcaf_runtime.so".into()];
    }
    let mut lines = summary::lines(&profile);
    let program = job.sets[0].program.to_string_lossy();
    lines.push(save("page", &request.page, |file| page::write(file, &profile, &program)));
    lines.extend(request.trace.iter().map(|path| save("trace", path, |file| trace::write(file, &profile))));
    lines
}

fn save(what: &str, path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> String {
    let saved = File::create(path).map(BufWriter::new).and_then(|mut file| write(&mut file).and(file.flush()));
    match saved {
        Ok(()) => format!("wrote the {what} {path:?}"),
        Err(error) => format!("cannot write the {what} {path:?}: {}", sys::reason(&error)),
    }
}
