//! Runs the processes of one host. It reports what they do and carries out orders, but judges nothing.

mod binding;
mod family;
mod link;
mod pipes;
mod poller;
mod signals;
mod spawn;
mod start;

pub use signals::die_of;
pub use start::{StartError, open_standard_descriptors};

use crate::output::Output;
use crate::{Job, Rank, sys};
use family::Family;
use link::Link;
use mpi_core::control::Notice;
use pipes::Pipes;
use poller::{Poller, Token};
use signals::Signals;
use std::rc::Rc;
use std::time::{Duration, Instant};

pub enum Event {
    Pmi(Rank, Vec<u8>),
    Notice(Rank, Notice),
    /// It follows every notice of the process.
    Exit(Rank, Exit),
    /// The launcher is asked to end. It precedes the exits that the same signal causes.
    Signal {
        number: i32,
        from_terminal: bool,
    },
}

#[derive(Clone, Copy)]
pub enum Exit {
    Status(u8),
    Signal(i32),
}

pub struct Host {
    poller: Rc<Poller>,
    signals: Signals,
    family: Family,
    /// By rank, until the process is reaped.
    pids: Vec<Option<libc::pid_t>>,
    running: usize,
    links: Vec<Link>,
    pub pipes: Pipes,
}

impl Host {
    /// Starts every image, or leaves none. Each gets `streams` output pipes.
    pub fn start(job: &Job, streams: usize) -> Result<Self, StartError> {
        let poller = Rc::new(Poller::new()?);
        let signals = Signals::take_over()?;
        poller.add(&signals.fd, libc::EPOLLIN, Token::Signals)?;
        let pipes = Pipes::new(poller.clone(), streams);
        let family = Family::adopt_orphans();
        let mut host = Self { poller, signals, family, pids: Vec::new(), running: 0, links: Vec::new(), pipes };
        start::start_images(&mut host, job).inspect_err(|_| host.kill_all())?;
        Ok(host)
    }

    fn add(&mut self, pid: libc::pid_t, link: Link) {
        self.pids.push(Some(pid));
        self.links.push(link);
        self.running += 1;
    }

    pub fn is_running(&self) -> bool {
        self.running > 0
    }

    /// Sleeps until there are events, output can move, or the deadline has come.
    pub fn wait(&mut self, deadline: Option<Instant>, output: &Output) -> Vec<Event> {
        let deadline = deadline.into_iter().chain(self.pipes.review_at).min();
        let mut timeout = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        if self.pipes.can_forward(output) {
            timeout = Some(Duration::ZERO);
        } else if let Some([first, second]) = output.blocked_on() {
            sys::poll([(self.poller.fd(), libc::POLLIN), (first, libc::POLLOUT), (second, libc::POLLOUT)], timeout);
            timeout = Some(Duration::ZERO);
        }
        let mut events = Vec::new();
        for token in self.poller.wait(timeout) {
            match token {
                Token::Signals => self.take_signals(&mut events),
                Token::Link(rank) => {
                    self.links[rank].receive(&mut events);
                    self.links[rank].send(&self.poller);
                }
                Token::Pipe(index) => self.pipes.mark_filled(index),
            }
        }
        events
    }

    fn take_signals(&mut self, events: &mut Vec<Event>) {
        let mut exits = Vec::new();
        while let Some(info) = self.signals.next() {
            match info.ssi_signo.cast_signed() {
                libc::SIGCHLD => exits.extend(std::iter::from_fn(|| self.family.reap())),
                number => events.push(Event::Signal { number, from_terminal: info.ssi_code == libc::SI_KERNEL }),
            }
        }
        for (pid, exit) in exits {
            if let Some(rank) = self.pids.iter().position(|&known| known == Some(pid)) {
                self.forget(rank);
                self.links[rank].receive(events);
                events.push(Event::Exit(rank, exit));
            }
        }
    }

    fn forget(&mut self, rank: Rank) -> Option<libc::pid_t> {
        let pid = self.pids[rank].take()?;
        self.running -= 1;
        self.pipes.release(rank);
        Some(pid)
    }

    pub fn reply(&mut self, rank: Rank, bytes: &[u8]) {
        self.links[rank].reply(bytes, &self.poller);
    }

    pub fn notify(&mut self, rank: Rank, notice: Notice) {
        self.links[rank].notify(notice, &self.poller);
    }

    pub fn signal(&self, rank: Rank, signal: libc::c_int) {
        if let Some(pid) = self.pids[rank] {
            family::signal(pid, signal);
        }
    }

    /// Kills the images and all that they started, and waits until they are gone.
    pub fn kill_all(&mut self) {
        let images = (0..self.pids.len()).filter_map(|rank| self.forget(rank)).collect();
        self.family.kill_all(images);
    }
}
