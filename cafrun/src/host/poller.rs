//! An epoll instance, with a name for each descriptor.

use crate::{Rank, sys};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::time::Duration;

#[derive(Clone, Copy)]
pub enum Token {
    Signals,
    /// Either socket of this rank.
    Link(Rank),
    Pipe(usize),
}

pub struct Poller(OwnedFd);

impl Poller {
    pub fn new() -> io::Result<Self> {
        // SAFETY: the descriptor is new.
        unsafe { sys::owned(libc::epoll_create1(libc::EPOLL_CLOEXEC)) }.map(Self)
    }

    pub fn fd(&self) -> RawFd {
        self.0.as_raw_fd()
    }

    pub fn add(&self, fd: &impl AsRawFd, events: libc::c_int, token: Token) -> io::Result<()> {
        self.control(libc::EPOLL_CTL_ADD, fd.as_raw_fd(), events, token)
    }

    /// Sets the events of a descriptor that was added, and queues it behind the others if it is ready.
    pub fn modify(&self, fd: &impl AsRawFd, events: libc::c_int, token: Token) {
        self.control(libc::EPOLL_CTL_MOD, fd.as_raw_fd(), events, token).expect("the descriptor was added");
    }

    fn control(&self, operation: libc::c_int, fd: RawFd, events: libc::c_int, token: Token) -> io::Result<()> {
        let key = match token {
            Token::Signals => 0,
            Token::Link(rank) => rank << 2 | 1,
            Token::Pipe(index) => index << 2 | 2,
        };
        let mut event = libc::epoll_event { events: events as u32, u64: key as u64 };
        // SAFETY: `event` is valid for the call.
        sys::check(unsafe { libc::epoll_ctl(self.fd(), operation, fd, &mut event) }).map(drop)
    }

    /// The descriptors that are ready, in the order in which they became so.
    pub fn wait(&self, timeout: Option<Duration>) -> impl Iterator<Item = Token> + use<> {
        let mut events = [libc::epoll_event { events: 0, u64: 0 }; 256];
        // SAFETY: `events` has room for the number given.
        let count =
            unsafe { libc::epoll_wait(self.fd(), events.as_mut_ptr(), events.len() as _, sys::milliseconds(timeout)) };
        // The only possible error is EINTR, after a stop such as Ctrl-Z.
        events.into_iter().take(count.max(0) as usize).map(|event| match (event.u64 & 3, event.u64 as usize >> 2) {
            (0, _) => Token::Signals,
            (1, rank) => Token::Link(rank),
            (_, index) => Token::Pipe(index),
        })
    }
}
