//! Carries messages over a pair of byte streams without ever blocking, and notices when the other end falls silent.
//!
//! A message travels as frames, each with a two-byte header: its length, and whether more of the message follows. An
//! empty frame is a heartbeat. Each write holds whole frames and at most `PIPE_BUF` bytes, so a second process may put
//! heartbeats into the same pipe.

use crate::sys::{self, Interest};
use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::time::{Duration, Instant};

pub const HEARTBEAT: [u8; HEADER] = [0; HEADER];
pub const BEAT_INTERVAL: Duration = Duration::from_secs(1);
/// How many intervals without a byte mean that the other end is lost.
pub const SILENT_BEATS: u32 = 10;

/// Precedes an agent's frames. Whatever comes before it is the output of a login script.
const GREETING: &[u8] = b"\0cafrun agent\0";
const HEADER: usize = 2;
const CONTINUES: u16 = 1 << 15;

pub struct Channel {
    input: Option<File>,
    output: File,
    /// The bytes of each write that is still to be made.
    writes: VecDeque<Vec<u8>>,
    unread: Vec<u8>,
    /// The frames so far of the next message.
    message: Vec<u8>,
    awaits_greeting: bool,
    next_beat: Instant,
    silent_beats: u32,
}

impl Channel {
    pub fn to_agent(input: OwnedFd, output: OwnedFd) -> io::Result<Self> {
        for fd in [&input, &output] {
            sys::configure(fd.as_raw_fd(), libc::F_SETFL, libc::O_NONBLOCK)?;
        }
        Ok(Self {
            input: Some(input.into()),
            output: output.into(),
            writes: VecDeque::new(),
            unread: Vec::new(),
            message: Vec::new(),
            awaits_greeting: true,
            next_beat: Instant::now() + BEAT_INTERVAL,
            silent_beats: 0,
        })
    }

    pub fn to_root(input: OwnedFd, output: OwnedFd) -> io::Result<Self> {
        Ok(Self { writes: [GREETING.to_vec()].into(), awaits_greeting: false, ..Self::to_agent(input, output)? })
    }

    pub fn output_fd(&self) -> RawFd {
        self.output.as_raw_fd()
    }

    /// What to wait for: input, and then room.
    pub fn interests(&self) -> [Interest; 2] {
        let output = if self.is_flushed() { -1 } else { self.output_fd() };
        [(self.input.as_ref().map_or(-1, File::as_raw_fd), libc::POLLIN), (output, libc::POLLOUT)]
    }

    pub fn is_closed(&self) -> bool {
        self.input.is_none()
    }

    pub fn is_flushed(&self) -> bool {
        self.writes.is_empty()
    }

    pub fn queue(&mut self, message: &[u8]) {
        let mut parts = message.chunks(libc::PIPE_BUF - HEADER).peekable();
        while let Some(part) = parts.next() {
            let header = part.len() as u16 | if parts.peek().is_some() { CONTINUES } else { 0 };
            let frame = [&header.to_le_bytes(), part].concat();
            match self.writes.back_mut() {
                Some(last) if last.len() + frame.len() <= libc::PIPE_BUF => last.extend(frame),
                _ => self.writes.push_back(frame),
            }
        }
    }

    pub fn queue_heartbeat(&mut self) {
        if self.is_flushed() {
            self.writes.push_back(HEARTBEAT.to_vec());
        }
    }

    /// Writes as much as there is room for, and drops what can never be delivered.
    pub fn flush(&mut self) {
        while let Some(bytes) = self.writes.front_mut() {
            match self.output.write(bytes) {
                Ok(length) if length < bytes.len() => drop(bytes.drain(..length)),
                Ok(_) => drop(self.writes.pop_front()),
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                Err(_) => self.writes.clear(),
            }
        }
    }

    /// Reads once, and returns the messages that this completes, or `None` if there was nothing to read.
    pub fn receive(&mut self) -> Option<Vec<Vec<u8>>> {
        let mut buffer = [0; 64 << 10];
        match self.input.as_mut()?.read(&mut buffer) {
            Ok(length @ 1..) => self.unread.extend_from_slice(&buffer[..length]),
            Err(error) if error.kind() == ErrorKind::WouldBlock => return None,
            _ => {
                self.input = None;
                return None;
            }
        }
        if self.awaits_greeting {
            let start = self.unread.windows(GREETING.len()).position(|window| window == GREETING);
            let noise = self.unread.len().saturating_sub(GREETING.len());
            self.unread.drain(..start.map_or(noise, |start| start + GREETING.len()));
            self.awaits_greeting = start.is_none();
        }
        Some(if self.awaits_greeting { Vec::new() } else { self.take_messages() })
    }

    fn take_messages(&mut self) -> Vec<Vec<u8>> {
        self.silent_beats = 0;
        let (mut messages, mut rest) = (Vec::new(), &self.unread[..]);
        while let Some((header, body)) = rest.split_first_chunk() {
            let header = u16::from_le_bytes(*header);
            let Some((part, after)) = body.split_at_checked((header & !CONTINUES).into()) else { break };
            self.message.extend_from_slice(part);
            if header & CONTINUES == 0 && !part.is_empty() {
                messages.push(std::mem::take(&mut self.message));
            }
            rest = after;
        }
        self.unread.drain(..self.unread.len() - rest.len());
        messages
    }

    pub fn next_beat(&self) -> Instant {
        self.next_beat
    }

    /// If an interval has ended, how many have since the other end was heard. However long this process was stopped,
    /// that counts as only one.
    pub fn beat(&mut self) -> Option<u32> {
        let now = Instant::now();
        (self.next_beat <= now).then(|| {
            self.next_beat = now + BEAT_INTERVAL;
            self.silent_beats += 1;
            self.silent_beats
        })
    }
}
