//! Runs the processes of one host. It reports what they do and carries out orders, but judges nothing.
//!
//! Ranks here count the host's own images from 0. Only the images themselves are told their ranks in the job.

mod binding;
mod family;
mod input;
mod link;
mod pipes;
mod poller;
mod signals;
mod spawn;
mod start;

pub use signals::{Inherited, Signals, die_of, disregard_early_status_requests};
pub use start::{StartError, open_standard_descriptors};

use crate::job::Share;
use crate::output::Outlet;
use crate::site::Event;
use crate::{Rank, sys};
use family::Family;
use link::Link;
use mpi_core::control::Notice;
use pipes::Pipes;
use poller::{Poller, Token};
use std::rc::Rc;
use std::time::{Duration, Instant};

/// How long output is awaited from processes that outlive the images, such as a wrapper's `> >(tee log)`.
pub const LINGER_TIME: Duration = Duration::from_millis(200);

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
    pub fn start(share: &Share, streams: usize) -> Result<Self, StartError> {
        let poller = Rc::new(Poller::new()?);
        let signals = Signals::take_over()?;
        poller.add(&signals.fd, libc::EPOLLIN, Token::Signals)?;
        let pipes = Pipes::new(poller.clone(), streams);
        let family = Family::adopt_orphans();
        let mut host = Self { poller, signals, family, pids: Vec::new(), running: 0, links: Vec::new(), pipes };
        start::start_images(&mut host, share).inspect_err(|_| host.kill_all())?;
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

    /// Sleeps until there are events, output can move, or the deadline has come. Then forwards output.
    pub fn step(&mut self, deadline: Option<Instant>, output: &mut impl Outlet) -> Vec<Event> {
        let deadline = deadline.into_iter().chain(self.pipes.review_at).min();
        let mut timeout = sys::time_until(deadline);
        if self.pipes.can_forward(output) {
            timeout = Some(Duration::ZERO);
        } else if let Some([first, second, third]) = output.interests() {
            sys::poll([(self.poller.fd(), libc::POLLIN), first, second, third], timeout);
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
        self.pipes.forward(output);
        events
    }

    fn take_signals(&mut self, events: &mut Vec<Event>) {
        let mut exits = Vec::new();
        // Looking again after reaping puts a signal before the exits that it caused.
        while self.signals.collect(events) {
            exits.extend(std::iter::from_fn(|| self.family.reap()));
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

    pub fn interrupt(&self, rank: Rank) {
        if let Some(pid) = self.pids[rank] {
            family::signal(pid, libc::SIGTERM);
        }
    }

    /// Kills the images and all that they started, and waits until they are gone.
    pub fn kill_all(&mut self) {
        let images = (0..self.pids.len()).filter_map(|rank| self.forget(rank)).collect();
        self.family.kill_all(images);
    }
}
