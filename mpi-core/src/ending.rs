//! How a process leaves its job: by stopping, by failing, or by taking the whole job with it.

use std::os::fd::{AsFd, AsRawFd};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicI32};
use std::time::Duration;

use crate::control::{Notice, exit_status};
use crate::{Error, Rank, Result, World, wait};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Running,
    /// It takes no further part in synchronisation, but its memory can still be reached.
    Stopped,
    Failed,
}

/// The thread that is running `exit`, which must not be entered twice.
static EXITING_THREAD: AtomicI32 = AtomicI32::new(0);
static HAS_LEFT: AtomicBool = AtomicBool::new(false);

impl World {
    /// Whether any process has stopped or failed. Until then nobody needs to ask for a [`State`].
    #[inline]
    pub fn has_departures(&self) -> bool {
        self.departure_count() != 0
    }

    #[inline]
    pub(crate) fn departure_count(&self) -> u32 {
        // ORDERING(departure)
        self.host.common().departures.load(Acquire)
    }

    pub fn state(&self, rank: Rank) -> State {
        // ORDERING(departure): all that the process did before it left is visible to whoever learns that it has.
        match self.host.records()[rank.index()].state.load(Acquire) {
            0 => State::Running,
            1 => State::Stopped,
            _ => State::Failed,
        }
    }

    /// `Ok` if `rank` is running.
    #[inline]
    pub fn check_running(&self, rank: Rank) -> Result<()> {
        match self.has_departures().then(|| self.state(rank)) {
            Some(State::Stopped) => Err(Error::Stopped(rank)),
            Some(State::Failed) => Err(Error::Failed(rank)),
            _ => Ok(()),
        }
    }

    /// `Ok` unless `rank` has failed.
    #[inline]
    pub fn check_alive(&self, rank: Rank) -> Result<()> {
        self.check_running(rank).or_else(|error| if matches!(error, Error::Stopped(_)) { Ok(()) } else { Err(error) })
    }

    /// How long ago a process that has stopped did so.
    pub fn time_since_stop(&self, rank: Rank) -> Duration {
        Duration::from_nanos(wait::now().saturating_sub(self.host.records()[rank.index()].stopped_at.load(Relaxed)))
    }

    pub(crate) fn mark(&self, rank: Rank, state: State) {
        let Some(record) = self.host.records().get(rank.index()) else { return };
        let _ = record.stopped_at.compare_exchange(0, wait::now(), Relaxed, Relaxed);
        // ORDERING(departure)
        record.state.fetch_max(state as u32, Release);
        self.host.common().departures.fetch_add(1, Release);
        // Those who have stopped wait only for the last to stop, and waking them each time would cost n^2 wake-ups.
        if self.all_have_left() {
            self.host.wake_all();
        } else {
            self.ranks()
                .filter(|&rank| self.state(rank) == State::Running)
                .for_each(|rank| self.host.wake(rank.index()));
        }
    }

    fn all_have_left(&self) -> bool {
        crate::host::bell::Bell::order_after_stores();
        self.ranks().all(|rank| self.state(rank) != State::Running)
    }

    /// A job of one has no thread to watch its supervisor, so it has the kernel kill it when that speaks or goes.
    pub(crate) fn die_with_supervisor(&self, armed: bool) {
        const F_SETSIG: i32 = 10;
        if let Some(fd) = self.control.as_ref().filter(|_| self.size() == 1).map(AsRawFd::as_raw_fd) {
            // SAFETY: these only set flags of our own socket.
            unsafe {
                libc::fcntl(fd, libc::F_SETOWN, self.pid);
                libc::fcntl(fd, F_SETSIG, libc::SIGKILL);
                libc::fcntl(fd, libc::F_SETFL, if armed { libc::O_ASYNC } else { 0 });
            }
        }
    }

    fn tell_supervisor(&self, notice: Notice) {
        self.die_with_supervisor(false);
        if let Some(control) = &self.control {
            // If the supervisor has gone, the service thread is already ending this process.
            let _ = notice.send(control.as_fd());
        }
    }

    /// Whether this is the process that joined the job, rather than a child forked from it, and has not yet left.
    fn leave(&self) -> bool {
        std::process::id() == self.pid && !HAS_LEFT.swap(true, Relaxed)
    }

    /// Normal termination: serves the other processes until all have stopped or failed. Later calls do nothing.
    pub fn stop(&self, code: i32) {
        if self.leave() {
            self.tell_supervisor(Notice::Stopping(code));
            self.mark(self.rank(), State::Stopped);
            let mut ranks = self.ranks().peekable();
            self.wait(|| {
                while ranks.next_if(|&rank| self.state(rank) != State::Running).is_some() {}
                ranks.peek().is_none().then_some(())
            });
        }
    }

    /// Leaves as a failed process, and lets the others go on.
    pub fn fail(&self) -> ! {
        if self.leave() {
            self.tell_supervisor(Notice::Failing);
            self.mark(self.rank(), State::Failed);
        }
        exit(0)
    }

    /// Whether this process is the first on its host to find a reason to abort, and so the one that should print it.
    pub fn claim_blame(&self) -> bool {
        self.host.common().blamed.swap(1, Relaxed) == 0
    }

    /// Waits for the process that claimed the blame to end the job, and ends it if that one was killed first.
    pub fn await_abort(&self) -> ! {
        for _ in 0..1000 {
            self.exit_if_aborted();
            std::thread::sleep(Duration::from_millis(1));
        }
        self.abort(1)
    }

    /// Error termination: ends every process of the job.
    pub fn abort(&self, code: i32) -> ! {
        if std::process::id() == self.pid {
            self.tell_supervisor(Notice::Aborting(code));
            let _ = self.host.common().aborted.compare_exchange(0, u32::from(exit_status(code)) + 1, Relaxed, Relaxed);
            self.host.wake_all();
        }
        exit(code)
    }

    pub(crate) fn abort_status(&self) -> Option<i32> {
        self.host.common().aborted.load(Relaxed).checked_sub(1).map(u32::cast_signed)
    }

    #[inline]
    pub(crate) fn exit_if_aborted(&self) {
        if let Some(status) = self.abort_status() {
            exit(status);
        }
    }

    /// Makes `exit(0)` count as [`Self::stop`], so that a program which ends that way leaves its memory reachable.
    pub fn stop_at_exit(&'static self) {
        unsafe extern "C" {
            fn on_exit(handler: extern "C" fn(i32, *const ()), world: *const ()) -> i32;
        }
        extern "C" fn handler(status: i32, world: *const ()) {
            // SAFETY: it is the argument given below.
            let world = unsafe { &*world.cast::<World>() };
            if claim_exit() && status == 0 {
                world.stop(0);
            }
            world.region.hide_from_leak_search();
        }
        // SAFETY: the handler and its argument live as long as the process.
        unsafe { on_exit(handler, std::ptr::from_ref(self).cast()) };
    }

    /// Ends this process with the status for `code`, flushing its output.
    pub fn exit(&self, code: i32) -> ! {
        exit(code)
    }
}

/// Whether the calling thread is, or now becomes, the one that ends the process.
pub(crate) fn claim_exit() -> bool {
    let thread = rustix::thread::gettid().as_raw_nonzero().get();
    EXITING_THREAD.compare_exchange(0, thread, Relaxed, Relaxed).err().is_none_or(|owner| owner == thread)
}

/// Runs the exit handlers, which flush the program's files. If another thread is at it already, waits for that.
pub(crate) fn exit(code: i32) -> ! {
    HAS_LEFT.store(true, Relaxed);
    if claim_exit() {
        // SAFETY: no other thread of ours is in `exit`, and glibc lets an exit handler call it again.
        unsafe { libc::exit(exit_status(code).into()) }
    }
    loop {
        std::thread::sleep(Duration::MAX);
    }
}
