//! How a process leaves its job: by stopping, by failing, or by taking the whole job with it.

mod blame;
mod news;

use std::os::fd::{AsFd, AsRawFd};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicI32};
use std::time::Duration;

use crate::control::{Notice, exit_status};
use crate::network::Debt;
use crate::{Awaited, Error, Rank, Result, World, wait};
pub use blame::SECONDS_TO_REPORT;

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
        match self.host.standings()[rank.index()].state.load(Acquire) {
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

    pub(crate) fn is_gone(&self, rank: Rank) -> bool {
        self.has_departures() && self.host.standings()[rank.index()].is_gone.load(Relaxed) != 0
    }

    /// `Ok` while `rank` can answer, as one that has left still may.
    #[inline]
    pub(crate) fn check_present(&self, rank: Rank) -> Result<()> {
        if self.is_gone(rank) { self.check_running(rank).and(Err(Error::Failed(rank))) } else { Ok(()) }
    }

    /// As [`Self::mark`], for a process that no longer exists.
    pub(crate) fn mark_gone(&self, rank: Rank, state: State) {
        let Some(standing) = self.host.standings().get(rank.index()) else { return };
        if standing.is_gone.swap(1, Relaxed) == 0 {
            self.host.common().losses.fetch_add(1, Relaxed);
            self.mark(rank, state);
            self.host.wake_all();
        }
    }

    /// How long ago a process that has stopped did so.
    pub fn time_since_stop(&self, rank: Rank) -> Duration {
        Duration::from_nanos(wait::now().saturating_sub(self.host.standings()[rank.index()].stopped_at.load(Relaxed)))
    }

    pub(crate) fn mark(&self, rank: Rank, state: State) {
        let Some(record) = self.host.standings().get(rank.index()) else { return };
        let _ = record.stopped_at.compare_exchange(0, wait::now(), Relaxed, Relaxed);
        // ORDERING(departure)
        record.state.fetch_max(state as u32, Release);
        self.host.common().departures.fetch_add(1, Release);
        // Those who have stopped wait only for the last to stop, and waking them each time would cost n^2 wake-ups.
        if self.all_have_left() {
            self.host.wake_all();
        } else {
            let running = self.neighbours().iter().enumerate().filter(|&(_, &rank)| self.state(rank) == State::Running);
            running.for_each(|(slot, _)| self.host.wake(slot));
        }
    }

    fn all_have_left(&self) -> bool {
        crate::host::bell::Bell::order_after_stores();
        self.ranks().all(|rank| self.state(rank) != State::Running)
    }

    pub(crate) fn is_finished(&self) -> bool {
        self.is_finished.load(Relaxed) || self.all_have_left()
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

    pub(crate) fn tell_supervisor(&self, notice: Notice) {
        self.die_with_supervisor(false);
        if let Some(control) = &self.control {
            // If the supervisor has gone, the service thread is already ending this process.
            let _ = notice.send(control.as_fd());
        }
    }

    /// Leaves the job, and serves the other processes for as long as they may need this one. It does nothing in a child
    /// that was forked from this process, or a second time.
    fn leave(&'static self, state: State, notice: Notice) {
        if std::process::id() != self.pid || HAS_LEFT.swap(true, Relaxed) {
            return;
        }
        // The news may take another path, and must not overtake anything. Nobody is left to hear of a refusal.
        let _: Result<()> = self.release_debts(Debt::Note, None);
        self.tell_supervisor(notice);
        self.mark(self.rank(), state);
        if self.network.get().is_some() {
            self.await_finish(state);
        } else if state == State::Stopped || self.control.is_none() {
            let mut ranks = self.ranks().peekable();
            self.wait_for(Some(Awaited::End), || {
                while ranks.next_if(|&rank| self.state(rank) != State::Running).is_some() {}
                ranks.peek().is_none().then_some(())
            });
        }
        if let Some(launcher) = self.launcher.as_ref().filter(|_| self.control.is_none()) {
            // The job is over, whatever the launcher says.
            let _ = launcher.finalize();
        }
    }

    /// Normal termination: serves the other processes until all have stopped or failed. Later calls do nothing.
    pub fn stop(&'static self, code: i32) {
        self.leave(State::Stopped, Notice::Stopping(code));
    }

    /// Leaves as a failed process, and lets the others go on.
    pub fn fail(&'static self) -> ! {
        self.leave(State::Failed, Notice::Failing);
        exit(0)
    }

    /// Error termination: ends every process of the job.
    pub fn abort(&self, code: i32) -> ! {
        if std::process::id() == self.pid {
            self.begin_abort(code);
        }
        exit(code)
    }

    /// As [`Self::abort`], for a thread that must leave the ending to the program's own.
    pub fn begin_abort(&self, code: i32) {
        self.tell_supervisor(Notice::Aborting(code));
        if self.control.is_none() {
            self.announce_abort(exit_status(code));
        }
        self.abort_host(exit_status(code));
    }

    fn abort_host(&self, status: u8) {
        let _ = self.host.common().aborted.compare_exchange(0, u32::from(status) + 1, Relaxed, Relaxed);
        self.host.wake_all();
        if self.control.is_none() {
            self.neighbours().iter().for_each(|&rank| _ = self.ring_doorbell(rank));
        }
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
            } else if world.control.is_none() && std::process::id() == world.pid && !HAS_LEFT.load(Relaxed) {
                world.begin_abort(status);
            }
            world.region.guide_leak_search();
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
