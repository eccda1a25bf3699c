//! Command lines for people to read and shells to run.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// The words as a POSIX shell would need them, separated by spaces.
pub fn join(words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Vec<u8> {
    words.into_iter().map(|word| quote(word.as_ref().as_bytes())).collect::<Vec<_>>().join(&b' ')
}

/// The words of a setting that names a program, with any arguments. A file's name may hold spaces.
pub fn split_command(setting: OsString, default: &str) -> Vec<OsString> {
    let words = setting.as_bytes().split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
    let words: Vec<_> = words.map(|word| OsStr::from_bytes(word).to_owned()).collect();
    match words.len() {
        0 => vec![default.into()],
        _ if Path::new(&setting).is_file() => vec![setting],
        _ => words,
    }
}

fn quote(word: &[u8]) -> Vec<u8> {
    if !word.is_empty() && word.iter().all(|byte| byte.is_ascii_alphanumeric() || b"%+,-./:=@_".contains(byte)) {
        return word.to_vec();
    }
    let inside = word.split(|&byte| byte == b'\'').collect::<Vec<_>>().join(&br"'\''"[..]);
    [b"'", &inside[..], b"'"].concat()
}
