//! Decides which host runs each rank, by the rules of Intel's `mpiexec`.
//!
//! Every way to name hosts becomes a list of blocks. Consecutive ranks fill the blocks in order, and then start over.

mod files;
pub mod slurm;

pub use files::{FileKind, read_file};

use crate::job::{self, NamedHost};
use std::collections::HashMap;
use std::ffi::OsStr;

/// One mention of a host.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block {
    pub host: String,
    /// How many consecutive ranks it takes, if the mention says so.
    pub slots: Option<usize>,
}

impl Block {
    /// Reads `name` or `name:count`. The error completes a sentence that starts with where the text stood.
    fn parse(text: &str) -> Result<Self, String> {
        let (name, count) = text.split_once(':').map_or((text, None), |(name, count)| (name, Some(count)));
        let slots = count.map(|count| job::parse_count(count.as_ref())).transpose();
        Ok(Self { host: host_name(name)?, slots: slots.map_err(|problem| format!("has {text:?}, which {problem}"))? })
    }
}

/// Admits nothing that ssh could take for an option, srun for a file, or a shell for more than a word.
fn host_name(name: &str) -> Result<String, String> {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-._".contains(letter);
    let is_sound = |part: &str| !part.is_empty() && !part.starts_with('-') && part.chars().all(is_plain);
    match name.splitn(2, '@').all(is_sound) {
        true => Ok(name.into()),
        false => Err(format!("has {name:?}, which is not a host name")),
    }
}

/// Reads `a,b:3`. The error completes a sentence that starts with the option.
pub fn parse_list(text: &OsStr) -> Result<Vec<Block>, String> {
    text.to_string_lossy().split(',').map(|item| Block::parse(item.trim())).collect()
}

/// The hosts of the slots of one round, where a block without a count has `per_host` slots.
pub fn slots(blocks: &[Block], per_host: usize) -> impl Iterator<Item = &str> + Clone {
    blocks.iter().flat_map(move |block| std::iter::repeat_n(&*block.host, block.slots.unwrap_or(per_host)))
}

/// The length of [`slots`].
pub fn slot_count(blocks: &[Block], per_host: usize) -> usize {
    blocks.iter().map(|block| block.slots.unwrap_or(per_host)).sum()
}

/// Gathers the ranks of each host, from the host of each rank.
pub fn gather<'a>(host_of_each_rank: impl IntoIterator<Item = &'a str>) -> Vec<NamedHost> {
    let (mut hosts, mut indices) = (Vec::new(), HashMap::new());
    for (rank, name) in host_of_each_rank.into_iter().enumerate() {
        let index = *indices.entry(name).or_insert_with(|| {
            hosts.push(NamedHost { name: name.into(), ranks: Vec::new() });
            hosts.len() - 1
        });
        hosts[index].ranks.push(rank);
    }
    hosts
}
