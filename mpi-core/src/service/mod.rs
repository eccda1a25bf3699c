//! The thread that acts for a process while it computes: it serves requests and obeys the supervisor.
//!
//! It sleeps in `poll` until another process rings its doorbell, a datagram socket whose packets carry no meaning.

mod freeze;

use std::io;
use std::os::fd::AsFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

use rustix::event::{PollFd, PollFlags, poll};

use crate::control::Notice;
use crate::{Rank, State, World, ending};

/// Handlers run the program's own code, whose temporaries may be on the stack.
const STACK_BYTES: usize = 32 << 20;

static DOORBELL: OnceLock<UnixDatagram> = OnceLock::new();

fn address(name: u64) -> io::Result<SocketAddr> {
    SocketAddr::from_abstract_name(format!("caf-{name:016x}"))
}

pub fn start(world: &'static World) -> io::Result<()> {
    let name = world.host.records()[world.host.slot()].doorbell.load(Relaxed);
    let socket = UnixDatagram::bind_addr(&address(name)?)?;
    socket.set_nonblocking(true)?;
    let doorbell = DOORBELL.get_or_init(|| socket);
    let program = rustix::thread::gettid();
    // The thread inherits a full signal mask, so the program's handlers run where it expects them.
    let mask = block_signals();
    let thread = std::thread::Builder::new().name("caf-service".into()).stack_size(STACK_BYTES).spawn(move || {
        let status = serve(world, doorbell);
        if ending::claim_exit() {
            freeze::thread(program);
            ending::exit(status);
        }
    });
    // SAFETY: `mask` is the set that was in force before.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &mask, std::ptr::null_mut()) };
    thread.map(drop)
}

fn block_signals() -> libc::sigset_t {
    // SAFETY: both sets are plain data that the calls fill.
    unsafe {
        let (mut all, mut previous) = (std::mem::zeroed(), std::mem::zeroed());
        libc::sigfillset(&mut all);
        // A blocked fault kills the process without running the handler that would report or mend it.
        for fault in [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL] {
            libc::sigdelset(&mut all, fault);
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut previous);
        previous
    }
}

/// Returns when the process must end, with the status to give.
fn serve(world: &World, doorbell: &UnixDatagram) -> i32 {
    let mut sources = vec![PollFd::new(doorbell, PollFlags::IN)];
    sources.extend(world.control.as_ref().map(|control| PollFd::new(control, PollFlags::IN)));
    loop {
        if poll(&mut sources, None).is_err() {
            continue;
        }
        while doorbell.recv(&mut [0]).is_ok() {}
        while world.collect_mail() | world.serve_requests() {}
        if let Some(status) = world.abort_status() {
            return status;
        }
        if let Some(control) = sources.get(1).filter(|source| !source.revents().is_empty()) {
            match Notice::receive(control.as_fd()) {
                Ok(Some(Notice::RankStopped(rank))) => world.mark(Rank(rank), State::Stopped),
                Ok(Some(Notice::RankFailed(rank))) => world.mark(Rank(rank), State::Failed),
                Ok(Some(Notice::Finished)) => {}
                _ => return 1,
            }
        }
    }
}

impl World {
    /// Wakes the service thread of `rank`. Returns false if that process no longer exists.
    pub(crate) fn ring_doorbell(&self, rank: Rank) -> bool {
        let (Some(socket), name) = (DOORBELL.get(), self.host.records()[rank.index()].doorbell.load(Relaxed)) else {
            return true;
        };
        // A full queue means that the thread has been rung already.
        let sent = address(name).and_then(|address| socket.send_to_addr(&[0], &address));
        !sent.is_err_and(|error| error.kind() == io::ErrorKind::ConnectionRefused)
    }
}
