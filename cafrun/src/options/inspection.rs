//! The options that profile a job, or run some of its images under another program.

use super::Parser;
use crate::job::{self, Wrapper};
use crate::profile::{LIBRARY, PRELOAD_VARIABLE, TRACE_VARIABLE};
use crate::{gdb, installation, shell};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

impl Parser {
    /// Takes `IMAGES:COMMAND`.
    pub(super) fn run_under(&mut self, value: &OsStr) -> Result<(), String> {
        let mut parts = value.as_bytes().splitn(2, |&byte| byte == b':');
        let (Some(images), Some(command @ [_, ..])) = (parts.next(), parts.next().map(<[u8]>::trim_ascii)) else {
            return Err(format!("needs images and a command, such as '2,4-5:valgrind -q', not {value:?}"));
        };
        let command = shell::split_command(OsStr::from_bytes(command).into(), "");
        for range in images.split(|&byte| byte == b',') {
            let mut ends = range.splitn(2, |&byte| byte == b'-').map(|end| job::parse_count(OsStr::from_bytes(end)));
            let first = ends.next().transpose()?.unwrap_or_default();
            let last = ends.next().transpose()?.unwrap_or(first);
            if last < first {
                return Err(format!("needs rising ranges, not {first}-{last}"));
            }
            self.wrap(Wrapper { first: first - 1, last: last - 1, command: command.clone() })?;
        }
        Ok(())
    }

    pub(super) fn run_under_gdb(&mut self, image: &OsStr) -> Result<(), String> {
        if self.sources.contains_key("--gdb") {
            return Err("is given twice, and only one image can have the input".into());
        }
        let rank = job::parse_count(image)? - 1;
        self.job.input_rank = rank;
        self.wrap(Wrapper { first: rank, last: rank, command: gdb::COMMAND.map(OsString::from).into() })
    }

    fn wrap(&mut self, new: Wrapper) -> Result<(), String> {
        if let Some(old) = self.job.wrappers.iter().find(|old| old.first <= new.last && new.first <= old.last) {
            return Err(format!("names image {} a second time", old.first.max(new.first) + 1));
        }
        self.job.wrappers.push(new);
        Ok(())
    }

    /// Needs the job's sets.
    pub(super) fn prepare_inspection(&mut self) -> Result<(), String> {
        let images = self.job.images();
        if let Some(Wrapper { last, command, .. }) = self.job.wrappers.iter().find(|wrapper| wrapper.last >= images) {
            return Err(format!("cannot run image {} under {:?}: the job has {images} images", last + 1, command[0]));
        }
        let Some(request) = &self.job.profile else { return Ok(()) };
        let library = installation::loadable(installation::prefix()?.join("lib").join(LIBRARY), &[' ', ':'])?;
        if !cfg!(target_arch = "x86_64") {
            return Err("profiling needs an x86-64 processor".into());
        } else if !library.is_file() {
            return Err(format!("the profiler is not installed as {library:?}"));
        }
        for set in &mut self.job.sets {
            set.context.environment.extend(request.trace.as_ref().map(|_| (TRACE_VARIABLE.into(), "1".into())));
            set.context.prepend(PRELOAD_VARIABLE, library.clone().into());
        }
        Ok(())
    }
}
