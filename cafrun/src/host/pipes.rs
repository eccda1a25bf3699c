//! The images' output pipes, read in the order in which they were written.
//!
//! An ordinary pipe joins successive writes, and so forgets which writes of other images came between them. These
//! pipes are *narrow*: in packet mode and with a single slot, so each holds one write, and the next waits until that is
//! read. Edge-triggered epoll lists pipes in the order in which they were filled, which is then the order of all
//! writes on the host. Output on either side of a SYNC ALL stays on its side, at no cost to SYNC ALL.
//!
//! The price is a process switch per write, so a pipe that is flooded becomes ordinary, or *wide*, until it is quiet.

use super::poller::{Poller, Token};
use crate::output::{Outlet, Source};
use crate::{Rank, sys};
use std::io::{self, PipeReader, PipeWriter, Read};
use std::os::fd::{AsRawFd, RawFd};
use std::rc::Rc;
use std::time::{Duration, Instant};

const EVENTS: libc::c_int = libc::EPOLLIN | libc::EPOLLET;
/// A pipe stays narrow for one write per `WRITE_INTERVAL`, and for bursts of `BURST` more.
const WRITE_INTERVAL: Duration = Duration::from_millis(10);
const BURST: u32 = 500;
const QUIET_TIME: Duration = Duration::from_millis(100);
/// The kernel's default capacity, and a whole packet even where pages are largest.
const WIDE_BYTES: usize = 64 << 10;

pub struct Pipes {
    poller: Rc<Poller>,
    pipes: Vec<Pipe>,
    streams: usize,
    open: usize,
    /// Pipes with something to read, oldest first.
    filled: Vec<usize>,
    /// When to look for wide pipes that have gone quiet.
    pub review_at: Option<Instant>,
    buffer: Vec<u8>,
}

struct Pipe {
    source: Source,
    reader: Option<PipeReader>,
    /// Kept while the image lives, because packet mode is a flag of this end.
    writer: Option<PipeWriter>,
    filled: bool,
    wide: bool,
    last_read: Instant,
    /// When the writes so far would have ended, had they kept to the interval.
    paced_until: Instant,
}

impl Pipes {
    pub fn new(poller: Rc<Poller>, streams: usize) -> Self {
        Self { poller, pipes: Vec::new(), streams, open: 0, filled: Vec::new(), review_at: None, buffer: Vec::new() }
    }

    /// Makes the pipes of the next rank, and returns their ends for writing.
    pub fn add(&mut self, rank: Rank) -> io::Result<Vec<RawFd>> {
        let mut ends = Vec::new();
        for stream in 0..self.streams {
            let (reader, writer) = io::pipe()?;
            sys::configure(reader.as_raw_fd(), libc::F_SETFL, libc::O_NONBLOCK)?;
            self.poller.add(&reader, EVENTS, Token::Pipe(self.pipes.len()))?;
            ends.push(writer.as_raw_fd());
            let now = Instant::now();
            let mut pipe = Pipe {
                source: Source { rank, stream },
                reader: Some(reader),
                writer: Some(writer),
                filled: false,
                wide: true,
                last_read: now,
                paced_until: now,
            };
            pipe.narrow(now);
            self.pipes.push(pipe);
            self.open += 1;
        }
        Ok(ends)
    }

    /// Lets the pipes of a process that has exited come to their end.
    pub fn release(&mut self, rank: Rank) {
        self.pipes[rank * self.streams..][..self.streams].iter_mut().for_each(|pipe| pipe.writer = None);
    }

    pub fn any_open(&self) -> bool {
        self.open > 0
    }

    pub fn mark_filled(&mut self, index: usize) {
        if !std::mem::replace(&mut self.pipes[index].filled, true) {
            self.filled.push(index);
        }
    }

    pub fn can_forward(&self, output: &impl Outlet) -> bool {
        self.filled.iter().any(|&index| output.accepts(self.pipes[index].source))
    }

    /// Reads once from each filled pipe for which there is room. A second read could overtake other pipes.
    pub fn forward(&mut self, output: &mut impl Outlet) {
        let now = Instant::now();
        let mut filled = std::mem::take(&mut self.filled);
        filled.retain(|&index| {
            let accepted = output.accepts(self.pipes[index].source);
            if accepted {
                self.read(index, output, now);
            }
            !accepted
        });
        self.filled = filled;
        if self.review_at.is_some_and(|time| time <= now) {
            let wide = self.pipes.iter_mut().filter(|pipe| pipe.wide && !pipe.filled);
            wide.filter(|pipe| pipe.last_read + QUIET_TIME <= now).for_each(|pipe| pipe.narrow(now));
            self.review_at = self.pipes.iter().any(|pipe| pipe.wide && pipe.writer.is_some()).then(|| now + QUIET_TIME);
        }
    }

    /// Takes what the pipes hold now, and closes them whoever may still write.
    pub fn drain(&mut self, output: &mut impl Outlet) {
        let now = Instant::now();
        for index in std::mem::take(&mut self.filled).into_iter().chain(0..self.pipes.len()) {
            let Some(reader) = &self.pipes[index].reader else { continue };
            let mut held: libc::c_int = 0;
            // SAFETY: FIONREAD writes one int.
            unsafe { libc::ioctl(reader.as_raw_fd(), libc::FIONREAD, &mut held) };
            while held > 0 {
                let length @ 1.. = self.read(index, output, now) else { break };
                held -= length as libc::c_int;
            }
        }
        (0..self.pipes.len()).for_each(|index| self.close(index, output, now));
    }

    fn read(&mut self, index: usize, output: &mut impl Outlet, now: Instant) -> usize {
        let pipe = &mut self.pipes[index];
        pipe.filled = false;
        let Some(reader) = &mut pipe.reader else { return 0 };
        if self.buffer.is_empty() {
            self.buffer = vec![0; WIDE_BYTES];
        }
        let length = match reader.read(&mut self.buffer) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => return 0,
            Ok(length @ 1..) => length,
            _ => {
                self.close(index, output, now);
                return 0;
            }
        };
        // What is left, or the end of the pipe, brings no new edge by itself.
        self.poller.modify(reader, EVENTS, Token::Pipe(index));
        output.push(pipe.source, &self.buffer[..length], now);
        pipe.last_read = now;
        pipe.paced_until = pipe.paced_until.max(now) + WRITE_INTERVAL;
        if !pipe.wide && pipe.paced_until > now + WRITE_INTERVAL * BURST {
            pipe.widen();
            self.review_at.get_or_insert(now + QUIET_TIME);
        }
        length
    }

    fn close(&mut self, index: usize, output: &mut impl Outlet, now: Instant) {
        if self.pipes[index].reader.take().is_some() {
            self.open -= 1;
            output.close(self.pipes[index].source, now);
        }
    }
}

impl Pipe {
    /// The kernel refuses if the pipe holds too much, and the pipe then stays wide.
    fn narrow(&mut self, now: Instant) {
        let Some(fd) = self.writer.as_ref().map(AsRawFd::as_raw_fd) else { return };
        let narrowed = sys::configure(fd, libc::F_SETPIPE_SZ, 1);
        self.wide = narrowed.and_then(|()| sys::configure(fd, libc::F_SETFL, libc::O_DIRECT)).is_err();
        self.paced_until = now;
    }

    /// The kernel refuses more room to a user who is over the quota for pipes, which costs only speed.
    fn widen(&mut self) {
        self.wide = true;
        let Some(fd) = self.writer.as_ref().map(AsRawFd::as_raw_fd) else { return };
        let _ = sys::configure(fd, libc::F_SETFL, 0);
        let _ = sys::configure(fd, libc::F_SETPIPE_SZ, WIDE_BYTES as libc::c_int);
    }
}
