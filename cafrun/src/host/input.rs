//! Copies the standard input to every image.

use std::fs::File;
use std::io::{self, PipeWriter, Write};
use std::os::fd::AsFd;

/// The pipes that still have a reader.
struct Readers(Vec<PipeWriter>);

impl Write for Readers {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.retain_mut(|pipe| pipe.write_all(bytes).is_ok());
        if self.0.is_empty() { Err(io::ErrorKind::BrokenPipe.into()) } else { Ok(bytes.len()) }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Copies at the pace of the slowest image, in a thread that inherits the launcher's blocked signals.
pub fn copy_to(pipes: Vec<PipeWriter>) -> io::Result<()> {
    if pipes.is_empty() {
        return Ok(());
    }
    let mut input = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    std::thread::Builder::new().spawn(move || io::copy(&mut input, &mut Readers(pipes))).map(drop)
}
