//! The source that a return address of this process stands for, as reports and profiles name it.

use std::path::Path;

const MAIN_PROGRAM: &str = "MAIN__";

pub struct Frame {
    pub symbol: String,
    /// `FILE:LINE`, if there is debug information.
    pub line: Option<String>,
}

impl Frame {
    /// The name as Fortran spells it: `__m_MOD_f` is `m::f`, and a contained `f.0` is `f`.
    pub fn procedure(&self) -> String {
        let name = self.symbol.split('.').next().unwrap_or_default();
        match name.strip_prefix("__").and_then(|name| name.split_once("_MOD_")) {
            Some((module, name)) => format!("{module}::{name}"),
            None if name == MAIN_PROGRAM => "the main program".into(),
            None => name.strip_suffix('_').unwrap_or(name).into(),
        }
    }
}

/// The call before `address`. Procedures that were inlined there come first, from the innermost.
pub fn resolve(address: usize) -> Vec<Frame> {
    let mut frames = Vec::new();
    backtrace::resolve(address as *mut _, |found| {
        let symbol = found.name().map_or("?".into(), |name| String::from_utf8_lossy(name.as_bytes()).into_owned());
        let file = found.filename().and_then(|path| path.file_name());
        let line = file.zip(found.lineno()).map(|(file, line)| format!("{}:{line}", file.display()));
        // gfortran calls the main program, and then ends it, from a C `main` to which it gives an unrelated line.
        let is_generated = symbol == "main" && found.filename().is_some_and(is_fortran);
        frames.push(if is_generated {
            Frame { symbol: MAIN_PROGRAM.into(), line: None }
        } else {
            Frame { symbol, line }
        });
    });
    frames
}

fn is_fortran(source: &Path) -> bool {
    source.extension().is_some_and(|suffix| matches!(suffix.as_encoded_bytes(), [b'f' | b'F', ..]))
}
