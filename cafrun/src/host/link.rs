//! The two sockets to a process: PMI and control. What the process is slow to read waits here.

use super::poller::{Poller, Token};
use crate::site::Event;
use crate::{Rank, sys};
use mpi_core::control::Notice;
use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;

pub struct Link {
    rank: Rank,
    pmi: Option<UnixStream>,
    control: Option<OwnedFd>,
    replies: VecDeque<u8>,
    notices: VecDeque<Notice>,
    /// Whether the poller watches each socket for room.
    watching_room: [bool; 2],
}

impl Link {
    /// Also returns the process's ends: PMI, then control.
    pub fn new(rank: Rank, poller: &Poller) -> io::Result<(Self, [OwnedFd; 2])> {
        let pair = |kind| {
            let mut fds = [-1; 2];
            // SAFETY: `fds` has room for two descriptors, and both are new.
            let (ours, theirs) = unsafe {
                sys::check(libc::socketpair(libc::AF_UNIX, kind | libc::SOCK_CLOEXEC, 0, fds.as_mut_ptr()))?;
                (sys::owned(fds[0])?, sys::owned(fds[1])?)
            };
            sys::configure(ours.as_raw_fd(), libc::F_SETFL, libc::O_NONBLOCK)?;
            poller.add(&ours, libc::EPOLLIN, Token::Link(rank))?;
            io::Result::Ok((ours, theirs))
        };
        let (pmi, control) = (pair(libc::SOCK_STREAM)?, pair(libc::SOCK_SEQPACKET)?);
        let link = Self {
            rank,
            pmi: Some(pmi.0.into()),
            control: Some(control.0),
            replies: VecDeque::new(),
            notices: VecDeque::new(),
            watching_room: [false; 2],
        };
        Ok((link, [pmi.1, control.1]))
    }

    /// Collects what the process has sent.
    pub fn receive(&mut self, events: &mut Vec<Event>) {
        while let Some(socket) = &self.control {
            match Notice::receive(socket.as_fd()) {
                Ok(Some(notice)) => events.push(Event::Notice(self.rank, notice)),
                Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::InvalidData) => break,
                _ => self.control = None,
            }
        }
        let mut buffer = [0; 16 << 10];
        match self.pmi.as_mut().map(|socket| socket.read(&mut buffer)) {
            Some(Ok(length @ 1..)) => events.push(Event::Pmi(self.rank, buffer[..length].to_vec())),
            Some(Err(error)) if error.kind() == ErrorKind::WouldBlock => {}
            _ => self.pmi = None,
        }
    }

    pub fn reply(&mut self, bytes: &[u8], poller: &Poller) {
        self.replies.extend(bytes);
        self.send(poller);
    }

    pub fn notify(&mut self, notice: Notice, poller: &Poller) {
        self.notices.push_back(notice);
        self.send(poller);
    }

    /// Sends as much as the sockets take, and drops what can never be delivered.
    pub fn send(&mut self, poller: &Poller) {
        while !self.replies.is_empty() {
            match self.pmi.as_mut().map(|socket| socket.write(self.replies.as_slices().0)) {
                Some(Ok(length)) => drop(self.replies.drain(..length)),
                Some(Err(error)) if error.kind() == ErrorKind::WouldBlock => break,
                _ => self.replies.clear(),
            }
        }
        while let Some(notice) = self.notices.front() {
            match self.control.as_ref().map(|socket| notice.send(socket.as_fd())) {
                Some(Err(error)) if error.kind() == ErrorKind::WouldBlock => break,
                _ => self.notices.pop_front(),
            };
        }
        let sockets = [self.pmi.as_ref().map(AsFd::as_fd), self.control.as_ref().map(AsFd::as_fd)];
        let needs_room = [!self.replies.is_empty(), !self.notices.is_empty()];
        for ((socket, needed), watching) in sockets.iter().zip(needs_room).zip(&mut self.watching_room) {
            if let Some(socket) = socket.filter(|_| needed != *watching) {
                *watching = needed;
                poller.modify(&socket, libc::EPOLLIN | if needed { libc::EPOLLOUT } else { 0 }, Token::Link(self.rank));
            }
        }
    }
}
