//! The hosts and task counts of the Slurm allocation that the launcher runs in.

use super::{Block, host_name};
use crate::{job, sys};

const NODES: &str = "SLURM_JOB_NODELIST";
const TASKS: &str = "SLURM_TASKS_PER_NODE";
/// Above any machine's nodes. It bounds what a mistyped range expands to.
const MAX_NODES: usize = 1 << 20;

pub fn is_in_allocation() -> bool {
    setting("SLURM_JOB_ID").and(setting(NODES)).is_some()
}

/// A block for each node, with the node's tasks as its slots if `with_tasks` is set.
pub fn allocation(with_tasks: bool) -> Result<Vec<Block>, String> {
    let list = setting(NODES).unwrap_or_default();
    let nodes = expand_list(&list).ok_or_else(|| format!("{NODES} is not a list of nodes: {list:?}"))?;
    let counts = match setting(TASKS).filter(|_| with_tasks) {
        Some(text) => expand_counts(&text)
            .filter(|counts| counts.len() == nodes.len())
            .ok_or_else(|| format!("{TASKS} does not give a count for each node of {list:?}: {text:?}"))?,
        None => Vec::new(),
    };
    let block = |(index, node): (usize, &String)| {
        let host = host_name(node).map_err(|problem| format!("{NODES} {problem}"))?;
        Ok(Block { host, slots: counts.get(index).copied() })
    };
    nodes.iter().enumerate().map(block).collect()
}

fn setting(name: &str) -> Option<String> {
    sys::setting(name).map(|value| value.to_string_lossy().into_owned())
}

/// Expands `a,rack[1-2]n[08-10,12]`.
fn expand_list(list: &str) -> Option<Vec<String>> {
    let mut in_brackets = false;
    let patterns = list.split(|letter| {
        in_brackets = letter == '[' || (in_brackets && letter != ']');
        letter == ',' && !in_brackets
    });
    let mut nodes = Vec::new();
    for mut pattern in patterns {
        let mut names = vec![String::new()];
        while let Some((text, rest)) = pattern.split_once('[') {
            let (ranges, rest) = rest.split_once(']')?;
            let numbers = expand_ranges(ranges).filter(|all| nodes.len() + all.len() * names.len() <= MAX_NODES)?;
            names = names.iter().flat_map(|name| numbers.iter().map(move |end| format!("{name}{text}{end}"))).collect();
            pattern = rest;
        }
        nodes.extend(names.into_iter().map(|name| name + pattern));
    }
    Some(nodes)
}

/// Expands `08-10,12`, keeping leading zeroes.
fn expand_ranges(ranges: &str) -> Option<Vec<String>> {
    let mut numbers = Vec::new();
    for range in ranges.split(',') {
        let (low, high) = range.split_once('-').unwrap_or((range, range));
        let (first, last) = (low.parse::<usize>().ok()?, high.parse::<usize>().ok()?);
        if last.checked_sub(first)? >= MAX_NODES - numbers.len() {
            return None;
        }
        numbers.extend((first..=last).map(|number| format!("{number:0width$}", width = low.len())));
    }
    Some(numbers)
}

/// Expands `4(x2),3`.
fn expand_counts(text: &str) -> Option<Vec<usize>> {
    let mut counts = Vec::new();
    for item in text.split(',') {
        let (count, repeats) = item.strip_suffix(')').map_or(Some((item, "1")), |item| item.split_once("(x"))?;
        let repeats = repeats.parse().ok().filter(|&repeats| repeats <= MAX_NODES - counts.len())?;
        counts.extend(std::iter::repeat_n(job::parse_count(count.as_ref()).ok()?, repeats));
    }
    Some(counts)
}
