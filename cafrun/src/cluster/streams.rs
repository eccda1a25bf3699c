//! The root's side of the images' standard streams.

use super::messages::OUTPUT_WINDOW;
use crate::output::{Outlet, Output, Source};
use crate::sys::Interest;
use std::collections::{BTreeMap, HashMap};
use std::io::{self, ErrorKind};
use std::time::Instant;

const INPUT_CHUNK: usize = 64 << 10;

/// Output that has arrived, and for which the job's streams have no room yet.
#[derive(Default)]
pub struct Backlog {
    held: BTreeMap<Source, Held>,
    /// Bytes passed on that the agent has not been told of.
    taken: HashMap<Source, usize>,
    /// What to tell the agents. Half a window at a time keeps ordinary lines free of replies.
    pub receipts: Vec<(Source, usize)>,
}

#[derive(Default)]
struct Held {
    bytes: Vec<u8>,
    closed: bool,
}

impl Backlog {
    pub fn push(&mut self, source: Source, bytes: &[u8], output: &mut Output) {
        if output.accepts(source) && !self.held.contains_key(&source) {
            self.pass(source, bytes, output);
        } else {
            self.held.entry(source).or_default().bytes.extend_from_slice(bytes);
        }
    }

    pub fn close(&mut self, source: Source, output: &mut Output) {
        match self.held.get_mut(&source) {
            Some(held) => held.closed = true,
            None => output.close(source, Instant::now()),
        }
    }

    pub fn can_forward(&self, output: &Output) -> bool {
        self.held.keys().any(|&source| output.accepts(source))
    }

    /// Passes on all the sources that have room now, even if the first fills it, so that none starves.
    pub fn forward(&mut self, output: &mut Output) {
        let sources = self.held.keys().copied().filter(|&source| output.accepts(source)).collect();
        self.release(sources, output);
    }

    pub fn drain(&mut self, output: &mut Output) {
        self.release(self.held.keys().copied().collect(), output);
    }

    fn release(&mut self, sources: Vec<Source>, output: &mut Output) {
        for source in sources {
            let held = self.held.remove(&source).unwrap_or_default();
            self.pass(source, &held.bytes, output);
            if held.closed {
                output.close(source, Instant::now());
            }
        }
    }

    fn pass(&mut self, source: Source, bytes: &[u8], output: &mut Output) {
        output.push(source, bytes, Instant::now());
        let taken = self.taken.entry(source).or_default();
        *taken += bytes.len();
        if *taken >= OUTPUT_WINDOW / 2 {
            self.receipts.push((source, std::mem::take(taken)));
        }
    }
}

/// The job's standard input, read a chunk at a time.
#[derive(Default)]
pub struct Input {
    /// Whether every agent that gets the input has room for a chunk.
    pub is_wanted: bool,
    /// How many agents have yet to take the last chunk.
    pub awaited: usize,
}

impl Input {
    pub fn note_taken(&mut self) {
        self.awaited = self.awaited.saturating_sub(1);
        self.is_wanted = self.awaited == 0;
    }

    pub fn interest(&self) -> Interest {
        (if self.is_wanted && !is_in_background() { libc::STDIN_FILENO } else { -1 }, libc::POLLIN)
    }

    /// The next chunk, once the input is ready. It is empty at the end.
    pub fn read(&mut self) -> Option<Vec<u8>> {
        if !self.is_wanted || is_in_background() {
            return None;
        }
        let mut chunk = vec![0; INPUT_CHUNK];
        // SAFETY: `chunk` is writable for its length.
        let length = unsafe { libc::read(libc::STDIN_FILENO, chunk.as_mut_ptr().cast(), chunk.len()) };
        if length < 0 && matches!(io::Error::last_os_error().kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) {
            return None;
        }
        chunk.truncate(length.max(0) as usize);
        self.is_wanted = false;
        Some(chunk)
    }
}

/// Reading the terminal from the background would stop a job that may never want input.
fn is_in_background() -> bool {
    // SAFETY: no pointer is passed.
    let (foreground, own) = unsafe { (libc::tcgetpgrp(libc::STDIN_FILENO), libc::getpgrp()) };
    foreground > 0 && foreground != own
}
