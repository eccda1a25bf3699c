//! Passes a descriptor between processes of one user, over a socket that has no name in the file system.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
};

use crate::control::Notice;

pub struct Giver {
    listener: UnixListener,
    name: String,
}

impl Giver {
    pub fn listen() -> io::Result<Self> {
        let name = format!("caf-{:016x}", crate::host::random());
        Ok(Self { listener: UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name)?)?, name })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Hands `file` to `takers` processes. News of an ending means that one of them may never come.
    pub fn give(self, file: BorrowedFd, mut takers: usize, supervisor: Option<BorrowedFd>) -> io::Result<()> {
        let sources = [Some(self.listener.as_fd()), supervisor];
        let mut sources: Vec<_> = sources.iter().flatten().map(|fd| PollFd::new(fd, PollFlags::IN)).collect();
        while takers > 0 {
            retry_on_intr(|| poll(&mut sources, None))?;
            if let Some(supervisor) = supervisor.filter(|_| sources[0].revents().is_empty()) {
                match Notice::receive(supervisor)? {
                    // The program has not begun, so there is no place to show.
                    Some(Notice::ShowStatus) => continue,
                    _ => return Err(io::Error::other("another process ended while the job was starting")),
                }
            }
            let (taker, _) = self.listener.accept()?;
            if is_same_user(&taker)? {
                let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
                let mut rights = SendAncillaryBuffer::new(&mut space);
                let files = [file];
                rights.push(SendAncillaryMessage::ScmRights(&files));
                rustix::net::sendmsg(&taker, &[IoSlice::new(&[0])], &mut rights, SendFlags::NOSIGNAL)?;
                takers -= 1;
            }
        }
        Ok(())
    }
}

pub fn take(name: &str) -> io::Result<OwnedFd> {
    let giver = UnixStream::connect_addr(&SocketAddr::from_abstract_name(name)?)
        .map_err(|error| io::Error::other(format!("cannot reach the first process of this host: {error}")))?;
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut rights = RecvAncillaryBuffer::new(&mut space);
    retry_on_intr(|| {
        rustix::net::recvmsg(&giver, &mut [IoSliceMut::new(&mut [0])], &mut rights, RecvFlags::CMSG_CLOEXEC)
    })?;
    let file = match rights.drain().next() {
        Some(RecvAncillaryMessage::ScmRights(mut files)) if is_same_user(&giver)? => files.next(),
        _ => None,
    };
    file.ok_or_else(|| io::Error::other("the first process of this host did not hand over its shared memory"))
}

fn is_same_user(peer: &UnixStream) -> io::Result<bool> {
    Ok(rustix::net::sockopt::socket_peercred(peer)?.uid == rustix::process::geteuid())
}

#[cfg(test)]
mod tests {
    use rustix::net::{AddressFamily, SocketFlags, SocketType, socketpair};

    use super::*;

    #[test]
    fn the_giver_reads_past_a_request_for_status_and_gives_up_at_an_ending() {
        let (ours, theirs) =
            socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None).unwrap();
        for notice in [Notice::ShowStatus, Notice::RankFailed(1), Notice::Finished] {
            notice.send(theirs.as_fd()).unwrap();
        }
        let error = Giver::listen().unwrap().give(theirs.as_fd(), 1, Some(ours.as_fd())).unwrap_err();
        assert!(error.to_string().contains("another process ended"), "{error}");
        assert_eq!(Notice::receive(ours.as_fd()).unwrap(), Some(Notice::Finished));
    }
}
