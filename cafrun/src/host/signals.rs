//! Signals as events. The launcher acts in no handler: it blocks them and reads them from a descriptor.

use crate::site::Event;
use crate::sys;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::ptr::{null, null_mut};

/// The last asks where the images are, and the others end the job.
const SIGNALS: [libc::c_int; 5] = [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGUSR1];

pub struct Signals {
    pub fd: OwnedFd,
    pub inherited: Inherited,
}

/// The state that the launcher found.
#[derive(Clone, Copy)]
pub struct Inherited {
    mask: libc::sigset_t,
    child_ignored: bool,
}

impl Signals {
    pub fn take_over() -> io::Result<Self> {
        // A blocked signal is delivered even if it is ignored, so those that `nohup` ignores must stay unblocked.
        let watched = || SIGNALS.into_iter().filter(|&signal| !is_ignored(signal)).chain([libc::SIGCHLD]);
        let mut mask = set_of([]);
        // SAFETY: the sets are valid, no handler is installed, and the descriptor is new.
        unsafe {
            // A failed write then returns its error.
            let blocked = set_of(watched().chain([libc::SIGPIPE, libc::SIGXFSZ]));
            libc::sigprocmask(libc::SIG_BLOCK, &blocked, &mut mask);
            // While SIGCHLD is ignored, the kernel discards exit statuses.
            let child_ignored = libc::signal(libc::SIGCHLD, libc::SIG_DFL) == libc::SIG_IGN;
            let fd = sys::owned(libc::signalfd(-1, &set_of(watched()), libc::SFD_CLOEXEC | libc::SFD_NONBLOCK))?;
            Ok(Self { fd, inherited: Inherited { mask, child_ignored } })
        }
    }

    /// Adds an event for each request to end, and returns whether a child has exited.
    pub fn collect(&self, events: &mut Vec<Event>) -> bool {
        let mut child_has_exited = false;
        while let Some(info) = self.next() {
            match info.ssi_signo.cast_signed() {
                libc::SIGCHLD => child_has_exited = true,
                number => events.push(Event::Signal { number, from_terminal: info.ssi_code == libc::SI_KERNEL }),
            }
        }
        child_has_exited
    }

    fn next(&self) -> Option<libc::signalfd_siginfo> {
        // SAFETY: all zeroes are a valid record, and the call writes at most one.
        unsafe {
            let mut info: libc::signalfd_siginfo = std::mem::zeroed();
            (libc::read(self.fd.as_raw_fd(), (&raw mut info).cast(), size_of_val(&info)) > 0).then_some(info)
        }
    }
}

impl Inherited {
    /// Gives a new process this state. It only makes system calls.
    pub fn restore(&self) {
        // SAFETY: the set is valid, and no handler is installed.
        unsafe {
            if self.child_ignored {
                libc::signal(libc::SIGCHLD, libc::SIG_IGN);
            }
            libc::sigprocmask(libc::SIG_SETMASK, &self.mask, null_mut());
        }
    }
}

/// Keeps a request for status from killing a process that has yet to take over its signals. Unlike a mask or `SIG_IGN`,
/// a handler does not pass to the programs that it starts.
pub fn disregard_early_status_requests() {
    extern "C" fn disregard(_: libc::c_int) {}
    if !is_ignored(libc::SIGUSR1) {
        // SAFETY: the handler does nothing.
        unsafe { libc::signal(libc::SIGUSR1, disregard as *const () as usize) };
    }
}

pub fn die_of(signal: libc::c_int) {
    // SAFETY: the set is valid, and no handler is installed.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::sigprocmask(libc::SIG_UNBLOCK, &set_of([signal]), null_mut());
        libc::raise(signal);
    }
}

fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: all zeroes are a valid action, and the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}

fn set_of(signals: impl IntoIterator<Item = libc::c_int>) -> libc::sigset_t {
    // SAFETY: on Linux all zeroes are the empty set.
    let mut set = unsafe { std::mem::zeroed() };
    for signal in signals {
        // SAFETY: `set` is initialised.
        unsafe { libc::sigaddset(&mut set, signal) };
    }
    set
}
