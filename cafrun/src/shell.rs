//! Command lines for people to read and shells to run.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

/// The words as a POSIX shell would need them, separated by spaces.
pub fn join(words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Vec<u8> {
    words.into_iter().map(|word| quote(word.as_ref().as_bytes())).collect::<Vec<_>>().join(&b' ')
}

fn quote(word: &[u8]) -> Vec<u8> {
    if !word.is_empty() && word.iter().all(|byte| byte.is_ascii_alphanumeric() || b"%+,-./:=@_".contains(byte)) {
        return word.to_vec();
    }
    let inside = word.split(|&byte| byte == b'\'').collect::<Vec<_>>().join(&br"'\''"[..]);
    [b"'", &inside[..], b"'"].concat()
}
