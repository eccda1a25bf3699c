//! The thread that acts for a process while it computes: it serves requests and obeys the supervisor.
//!
//! It sleeps in `poll` until another process rings its doorbell, a datagram socket whose packets carry no meaning, or
//! until something comes from the network.

mod freeze;
mod watch;

use std::cell::Cell;
use std::io;
use std::net::TcpStream;
use std::os::fd::{AsFd, AsRawFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

use crate::control::Notice;
use crate::network::TICK;
use crate::{Rank, State, World, ending};
use watch::Watch;

/// Handlers run the program's own code, whose temporaries may be on the stack.
const STACK_BYTES: usize = 32 << 20;

static DOORBELL: OnceLock<UnixDatagram> = OnceLock::new();

fn address(name: u64) -> io::Result<SocketAddr> {
    SocketAddr::from_abstract_name(format!("caf-{name:016x}"))
}

thread_local!(static IS_SERVICE: Cell<bool> = const { Cell::new(false) });

pub fn is_current_thread() -> bool {
    IS_SERVICE.get()
}

pub fn start(world: &'static World, lifeline: Option<TcpStream>) -> io::Result<()> {
    let name = world.host.records()[world.host.slot()].doorbell.load(Relaxed);
    let socket = UnixDatagram::bind_addr(&address(name)?)?;
    socket.set_nonblocking(true)?;
    let doorbell = DOORBELL.get_or_init(|| socket);
    let program = rustix::thread::gettid();
    let run = move || {
        IS_SERVICE.set(true);
        let status = serve(world, doorbell, Watch::new(lifeline));
        if ending::claim_exit() {
            freeze::thread(program);
            ending::exit(status);
        }
    };
    without_signals(|| std::thread::Builder::new().name("caf-service".into()).stack_size(STACK_BYTES).spawn(run))
        .map(drop)
}

/// Threads that `start` creates inherit a full signal mask, so the program's handlers run where it expects them.
pub fn without_signals<T>(start: impl FnOnce() -> T) -> T {
    let mask = block_signals();
    let result = start();
    // SAFETY: `mask` is the set that was in force before.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &mask, std::ptr::null_mut()) };
    result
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
fn serve(world: &'static World, doorbell: &UnixDatagram, mut watch: Watch) -> i32 {
    loop {
        let is_attended = world.network.get().is_some_and(|network| network.is_attended());
        while (!is_attended || world.has_mail()) && (world.collect_mail() | world.serve_requests()) {}
        if let Some(status) = world.abort_status() {
            return status;
        }
        let (network, tick) = match world.network.get() {
            Some(_) if is_attended => (None, Some(TICK)),
            network => network.map_or((None, None), |network| network.plan_sleep()),
        };
        let timeout = tick.or(watch.patience(world));
        let timeout =
            timeout.map(|time| libc::timespec { tv_sec: time.as_secs() as _, tv_nsec: time.subsec_nanos().into() });
        let (control, lifeline) = (world.control.as_ref(), watch.lifeline.as_ref());
        let sources =
            [Some(doorbell.as_raw_fd()), control.map(AsRawFd::as_raw_fd), lifeline.map(AsRawFd::as_raw_fd), network];
        let mut sources = sources.map(|fd| libc::pollfd { fd: fd.unwrap_or(-1), events: libc::POLLIN, revents: 0 });
        let timeout = timeout.as_ref().map_or(std::ptr::null(), std::ptr::from_ref);
        // SAFETY: the array has that length, and the timeout is null or alive. A failure reports no events.
        unsafe { libc::ppoll(sources.as_mut_ptr(), sources.len() as _, timeout, std::ptr::null()) };
        let [was_rung, has_notice, has_lost_line, _] = sources.map(|source| source.revents != 0);

        while was_rung && doorbell.recv(&mut [0]).is_ok() {}
        if has_lost_line {
            watch.lose_lifeline(world);
        }
        watch.look(world);
        if let Some(control) = control.filter(|_| has_notice) {
            match Notice::receive(control.as_fd()) {
                Ok(Some(Notice::RankStopped(rank))) => world.mark_gone(Rank(rank), State::Stopped),
                Ok(Some(Notice::RankFailed(rank))) => world.mark_gone(Rank(rank), State::Failed),
                Ok(Some(Notice::Finished)) => world.note_finished(),
                Ok(Some(Notice::ShowStatus)) => {
                    world.detector.observer().map_or((), |observer| (observer.show_status)())
                }
                _ => return 1,
            }
        }
    }
}

impl World {
    /// Wakes the service thread of `rank`. Returns false if that process no longer exists.
    pub(crate) fn ring_doorbell(&self, rank: Rank) -> bool {
        let (Some(socket), Some(slot)) = (DOORBELL.get(), self.placement.slot_of(rank)) else { return true };
        // It is 0 until the process has joined.
        let name @ 1.. = self.host.records()[slot].doorbell.load(Relaxed) else { return true };
        // A full queue means that the thread has been rung already.
        let sent = address(name).and_then(|address| socket.send_to_addr(&[0], &address));
        !sent.is_err_and(|error| error.kind() == io::ErrorKind::ConnectionRefused)
    }
}
