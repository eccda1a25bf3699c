//! The source that a return address of this process stands for, as reports and profiles name it.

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
            None if name == "MAIN__" => "the main program".into(),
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
        frames.push(Frame {
            symbol,
            line: file.zip(found.lineno()).map(|(file, line)| format!("{}:{line}", file.display())),
        });
    });
    frames
}
