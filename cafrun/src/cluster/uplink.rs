//! An agent's end of the connection, and the images' standard streams that pass through it.

use super::channel::{Channel, SILENT_BEATS};
use super::messages::{OUTPUT_WINDOW, ToAgent, ToRoot};
use super::wire::Wire;
use crate::output::{Outlet, Source};
use crate::sys::{self, Interest};
use std::collections::{HashMap, VecDeque};
use std::io::{self, ErrorKind, PipeWriter, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::time::Instant;

pub struct Uplink {
    channel: Channel,
    inbox: VecDeque<ToAgent>,
    /// The bytes of each stream that the root has not taken.
    outstanding: HashMap<Source, usize>,
    /// The first image's standard input, until either side ends it.
    input_pipe: Option<PipeWriter>,
    input: Vec<u8>,
}

/// The root cannot be heard any more, so there is nobody to tell.
pub struct RootLost;

impl Uplink {
    /// Takes over standard input and output. Standard input becomes the pipe that the first image inherits.
    pub fn open() -> io::Result<Self> {
        let (input, output) = (io::stdin().as_fd().try_clone_to_owned()?, io::stdout().as_fd().try_clone_to_owned()?);
        let (reader, writer) = io::pipe()?;
        sys::configure(writer.as_raw_fd(), libc::F_SETFL, libc::O_NONBLOCK)?;
        sys::replace_standard_input(&reader)?;
        Ok(Self {
            channel: Channel::to_root(input, output)?,
            inbox: VecDeque::new(),
            outstanding: HashMap::new(),
            input_pipe: Some(writer),
            input: Vec::new(),
        })
    }

    pub fn send(&mut self, message: &ToRoot) {
        self.channel.queue(&message.encode());
    }

    /// The next message that is not about the streams.
    pub fn next_message(&mut self) -> Option<ToAgent> {
        self.inbox.pop_front()
    }

    /// When `exchange` is due even if nothing is ready.
    pub fn deadline(&self) -> Instant {
        if self.inbox.is_empty() { self.channel.next_beat() } else { Instant::now() }
    }

    /// Moves what can be moved in both directions.
    pub fn exchange(&mut self) -> Result<(), RootLost> {
        for bytes in self.channel.receive().unwrap_or_default() {
            match ToAgent::decode(&bytes).ok_or(RootLost)? {
                ToAgent::OutputTaken(source, length) => *self.outstanding.entry(source).or_default() -= length,
                ToAgent::Input(bytes) if bytes.is_empty() => self.input_pipe = None,
                ToAgent::Input(bytes) => self.input = bytes,
                message => self.inbox.push_back(message),
            }
        }
        self.feed_input();
        match self.channel.beat() {
            Some(silent) if silent > SILENT_BEATS => return Err(RootLost),
            Some(_) => self.channel.queue_heartbeat(),
            None => {}
        }
        self.channel.flush();
        if self.channel.is_closed() { Err(RootLost) } else { Ok(()) }
    }

    /// Sleeps until something can move, and moves it. For the times when there is no image to watch.
    pub fn idle(&mut self) -> Result<(), RootLost> {
        sys::poll(self.channel.interests(), sys::time_until(Some(self.channel.next_beat())));
        self.exchange()
    }

    pub fn finish(&mut self) -> Result<(), RootLost> {
        while !self.channel.is_flushed() {
            self.idle()?;
        }
        Ok(())
    }

    fn feed_input(&mut self) {
        let Some(pipe) = self.input_pipe.as_mut().filter(|_| !self.input.is_empty()) else { return };
        match pipe.write(&self.input) {
            Ok(length) => drop(self.input.drain(..length)),
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            Err(_) => self.input_pipe = None,
        }
        if self.input.is_empty() {
            self.send(&ToRoot::InputTaken);
        }
    }
}

impl Outlet for Uplink {
    fn accepts(&self, source: Source) -> bool {
        self.outstanding.get(&source).is_none_or(|&bytes| bytes < OUTPUT_WINDOW)
    }

    fn push(&mut self, source: Source, bytes: &[u8], _: Instant) {
        *self.outstanding.entry(source).or_default() += bytes.len();
        self.send(&ToRoot::Output(source, bytes.to_vec()));
    }

    fn close(&mut self, source: Source, _: Instant) {
        self.send(&ToRoot::OutputClosed(source));
    }

    fn interests(&self) -> Option<[Interest; 3]> {
        let [input, room] = self.channel.interests();
        let pipe = self.input_pipe.as_ref().filter(|_| !self.input.is_empty());
        Some([input, room, (pipe.map_or(-1, AsRawFd::as_raw_fd), libc::POLLOUT)])
    }
}
