//! Splits a config file into words. It works on bytes, so that any path or argument comes through exactly.

use crate::sys;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;

/// The words between the colons of a line and its continuations.
type Sets = Vec<Vec<OsString>>;

/// Each statement, with the number of its first line. A blank one has a single set without words.
pub fn statements(text: &[u8]) -> impl Iterator<Item = (usize, Result<Sets, String>)> {
    let mut lines = sys::numbered_lines(text);
    std::iter::from_fn(move || {
        let (mut line, first) = lines.next()?;
        let (mut sets, mut number) = (vec![Vec::new()], first);
        loop {
            match split_line(line, &mut sets).map(|continues| continues.then(|| lines.next()).flatten()) {
                Ok(Some(next)) => (line, number) = next,
                Ok(None) => return Some((first, Ok(sets))),
                Err(problem) => return Some((number, Err(problem.into()))),
            }
        }
    })
}

/// Adds the line's words to `sets`, and returns whether the next line continues it.
fn split_line(line: &[u8], sets: &mut Sets) -> Result<bool, &'static str> {
    if line.contains(&0) {
        return Err("a NUL byte is not text: save the file as UTF-8");
    }
    let mut rest = line.trim_ascii();
    while !matches!(rest, [] | [b'#', ..] | [b'\\']) {
        let (mut word, mut is_quoted, length) = (Vec::new(), false, rest.len());
        while let [byte, after @ ..] = rest {
            match byte {
                b'"' => is_quoted = !is_quoted,
                _ if !is_quoted && (byte.is_ascii_whitespace() || *byte == b'#' || rest == b"\\") => break,
                _ => word.push(*byte),
            }
            rest = after;
        }
        if is_quoted {
            return Err("a quote is not closed");
        }
        let is_bare_colon = word == b":" && length - rest.len() == 1;
        match sets.last_mut() {
            Some(set) if !is_bare_colon => set.push(OsString::from_vec(word)),
            _ => sets.push(Vec::new()),
        }
        rest = rest.trim_ascii_start();
    }
    Ok(rest == b"\\")
}
