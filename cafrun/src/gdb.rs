//! How `--gdb` runs an image. gdb takes conditions and hooks only from a regular file, so each host makes one in
//! memory.

use crate::sys;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;

/// With `-return-child-result`, an image that gdb kills never seems to have stopped normally.
pub const COMMAND: [&str; 6] = ["gdb", "-q", "-return-child-result", "-x", SCRIPT_NAME, "--args"];
const SCRIPT_NAME: &str = "/dev/fd/SCRIPT";
const SCRIPT: &str = include_str!("image.gdb");

/// If the words start with [`COMMAND`], makes them name the script. Processes inherit it until the result is dropped.
pub fn supply_script(words: &mut [OsString]) -> io::Result<Option<File>> {
    let Some(command) = words.get_mut(..COMMAND.len()).filter(|command| **command == COMMAND) else { return Ok(None) };
    // SAFETY: the name is a C string, and the descriptor is new.
    let mut script = File::from(unsafe { sys::owned(libc::memfd_create(c"image.gdb".as_ptr(), 0)) }?);
    script.write_all(SCRIPT.as_bytes())?;
    for word in command.iter_mut().filter(|word| *word == SCRIPT_NAME) {
        *word = format!("/dev/fd/{}", script.as_raw_fd()).into();
    }
    Ok(Some(script))
}
