//! Host files and machine files: a `name[:count]` or `name slots=count` on each line, and `#` comments.

use super::Block;
use crate::{job, sys};
use std::collections::HashSet;
use std::path::Path;

const MAX_LINE: usize = 512;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FileKind {
    /// Says which hosts there are: `:count` is ignored, and a repeated name is used once.
    Hosts,
    /// Lists slots: a line without a count has one.
    Machines,
}

/// The error completes a sentence that starts with the option.
pub fn read_file(path: &Path, kind: FileKind) -> Result<Vec<Block>, String> {
    let bytes = sys::read_text_file(path)?;
    let mut blocks = Vec::new();
    for (line, number) in sys::numbered_lines(&bytes) {
        let line = String::from_utf8_lossy(line);
        blocks.extend(parse_line(&line, kind).map_err(|problem| format!("{path:?} line {number} {problem}"))?);
    }
    if kind == FileKind::Hosts {
        let mut seen = HashSet::new();
        blocks.retain(|block| seen.insert(block.host.clone()));
    }
    if blocks.is_empty() { Err(format!("{path:?} names no host")) } else { Ok(blocks) }
}

fn parse_line(line: &str, kind: FileKind) -> Result<Option<Block>, String> {
    let line = line.split('#').next().unwrap_or_default().trim();
    if line.len() > MAX_LINE {
        return Err("is too long to name a host".into());
    }
    let mut fields = line.split_whitespace();
    let Some(first) = fields.next() else { return Ok(None) };
    let Block { host, slots: count } = Block::parse(first)?;
    let mut slots = None;
    for field in fields {
        let value = field.strip_prefix("slots=").filter(|_| count.or(slots).is_none());
        let value = value.ok_or_else(|| format!("has an extra field {field:?}: write name:N or name slots=N"))?;
        slots = Some(job::parse_count(value.as_ref()).map_err(|problem| format!("has {field:?}, which {problem}"))?);
    }
    Ok(Some(Block { host, slots: if kind == FileKind::Machines { slots.or(count).or(Some(1)) } else { slots } }))
}
