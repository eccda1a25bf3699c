//! What to run, however the user said it.

use std::ffi::{OsStr, OsString};
use std::num::IntErrorKind;

/// Far above any host's cores, and low enough that a mistyped count does not exhaust the machine's processes.
pub const MAX_IMAGES: usize = 16_384;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Job {
    /// Ranks follow the order of the sets.
    pub sets: Vec<ArgumentSet>,
    pub binding: Binding,
    /// Whether each line of output starts with its image's number.
    pub label: bool,
    /// Whether a killed image becomes a failed image instead of ending the job.
    pub survive_failures: bool,
}

/// Images that run the same command.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ArgumentSet {
    pub images: usize,
    pub program: OsString,
    /// The whole of `argv`, which starts with the program's name.
    pub arguments: Vec<OsString>,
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
