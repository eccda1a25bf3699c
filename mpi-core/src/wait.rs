//! The one way to wait: spin, then yield, then sleep, all the while serving requests and noticing error termination.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use crate::World;
use crate::deadlock::{Awaited, Declaration, PATIENCE_NANOS};
use crate::host::bell::{Bell, Ticket};
use crate::placement::Placement;

/// Enough for a cache line to cross a machine a few times. Requests wait meanwhile.
const FIRST_SPINS: u32 = 24;
/// Polls between looks at the clock: about a microsecond.
const SPINS_PER_LOOK: u32 = 64;
/// Spinning for longer than this lets other threads on the core have a turn.
const SPIN_NANOS: u64 = 20_000;
/// How long to stay awake on a core of one's own. Waking costs tens of microseconds, so sleep must be far longer.
const AWAKE_NANOS: u64 = 5_000_000;
const OVERSUBSCRIBED_AWAKE_NANOS: u64 = 500_000;
/// A yield that lasts this long gave a whole time slice to something that computes. A sleeper would have got the
/// core back as soon as it was woken.
const LOST_SLICE_NANOS: u64 = 700_000;
const SHORT_TURN_NANOS: u64 = 40_000;
/// Yielding is avoided for these multiples of the time lost, as wait after wait ends with such a yield. The first few
/// are usually the job's own uneven work, and only a stranger on the core keeps causing them.
const PENALTIES: [u64; 7] = [0, 0, 0, 1, 2, 8, 32];
const LONGEST_PENALTY_NANOS: u64 = 200_000_000;
/// This many quick yields in a row show that there is no stranger.
const QUICK_YIELDS_TO_PARDON: u32 = 64;

#[inline]
fn read_clock(clock: libc::clockid_t) -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is writable.
    unsafe { libc::clock_gettime(clock, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// Nanoseconds on a clock that all processes of the host share.
pub fn now() -> u64 {
    read_clock(libc::CLOCK_MONOTONIC)
}

/// As [`now`], quicker to read and up to some milliseconds behind.
#[inline]
pub fn coarse_now() -> u64 {
    read_clock(libc::CLOCK_MONOTONIC_COARSE)
}

/// The start of a wait, for as many pauses as `spins` allows. It looks at nothing else, and so adds the least to a
/// meeting of processes that arrive together. A [`Waiter`] takes over if it gives `None`.
#[inline(always)]
pub fn spin_for<T>(spins: &mut u32, mut poll: impl FnMut() -> Option<T>) -> Option<T> {
    loop {
        if let Some(value) = poll() {
            return Some(value);
        }
        *spins = spins.checked_sub(1)?;
        std::hint::spin_loop();
    }
}

/// As [`spin_for`] on a cache line that only one other process uses, and that this one will write next. Asking to own
/// the line, not to share it, saves that write a trip: 107 ns a round instead of 210, between Zen 3 chiplets.
#[inline(always)]
pub fn spin_owning<T>(spins: &mut u32, line: &T, is_done: impl Fn() -> bool) -> bool {
    let poll = || {
        crate::simd::prefetch_to_write(line);
        is_done().then_some(())
    };
    spin_for(spins, poll).is_some()
}

/// What this process knows about competition for its core.
pub struct Pace {
    oversubscribed: bool,
    has_spare_cores: bool,
    /// How many of the job's other processes share a core with this one.
    rivals: u64,
    /// The processor time that this process had used at its last loss.
    worked: AtomicU64,
    /// How long a yield may take because the job's other processes on the core each have a short turn.
    round_of_turns: u64,
    /// For [`spin_for`].
    pub first_spins: u32,
    no_yield_before: AtomicU64,
    losses: AtomicU32,
    quick_yields: AtomicU32,
}

impl Pace {
    pub fn new(placement: &Placement) -> Self {
        let processes = placement.on_this_machine;
        // Without the supervisor's count, a mask of fewer CPUs than processes may be a share or may be shared. Yielding
        // early is right in the second case, and costs little in the first.
        let cpus = || {
            let told = std::env::var("CAF_HOST_CPUS").ok().and_then(|count| count.parse().ok());
            told.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from))
        };
        let cpus = if processes > 1 { cpus() } else { usize::MAX };
        let oversubscribed = processes > cpus;
        let first_spins = if oversubscribed || placement.host_count() > 1 { 0 } else { FIRST_SPINS };
        let round_of_turns = (processes / cpus) as u64 * SHORT_TURN_NANOS;
        let (worked, no_yield_before, losses, quick_yields) = Default::default();
        Self {
            oversubscribed,
            has_spare_cores: processes < cpus,
            rivals: ((processes - 1) / cpus) as u64,
            worked,
            round_of_turns,
            first_spins,
            no_yield_before,
            losses,
            quick_yields,
        }
    }

    /// Returns the time lost, or 0.
    fn yield_core(&self, before: u64) -> u64 {
        std::thread::yield_now();
        let lost = Some(now() - before).filter(|&time| time > LOST_SLICE_NANOS + self.round_of_turns);
        let quick_yields = if lost.is_some() { 0 } else { self.quick_yields.load(Relaxed).saturating_add(1) };
        self.quick_yields.store(quick_yields, Relaxed);
        if quick_yields == QUICK_YIELDS_TO_PARDON {
            self.losses.store(0, Relaxed);
        }
        lost.unwrap_or(0)
    }

    #[cold]
    fn note_loss(&self, lost: u64) {
        // If the rivals work about as much between waits as this process does, they took the time.
        let worked = read_clock(libc::CLOCK_PROCESS_CPUTIME_ID);
        if 2 * self.rivals * worked.saturating_sub(self.worked.swap(worked, Relaxed)) > lost {
            return;
        }
        let losses = self.losses.load(Relaxed);
        self.losses.store((losses + 1).min(PENALTIES.len() as u32 - 1), Relaxed);
        self.no_yield_before.store(now() + (PENALTIES[losses as usize] * lost).min(LONGEST_PENALTY_NANOS), Relaxed);
    }
}

/// One wait. The caller checks its condition before each [`Waiter::pause`].
pub struct Waiter<'a> {
    world: &'a World,
    spins: u32,
    since: u64,
    ticket: Option<Ticket>,
    serves: bool,
    /// What the last pause lost by yielding. It matters only if the wait was over meanwhile.
    lost: u64,
    declaration: Option<Box<Declaration<'a>>>,
}

impl Waiter<'_> {
    /// For a wait during which this thread could not send a handler's reply. It still collects its mail.
    pub fn without_serving(mut self) -> Self {
        self.serves = false;
        self
    }

    /// Whether the next pause sleeps, and so needs someone to wake it.
    #[inline]
    pub fn is_drowsy(&self) -> bool {
        self.ticket.is_some()
    }

    /// A pause that first spins `spins` times, even if processes outnumber cores.
    pub fn back_off(&mut self, spins: u32) {
        (0..spins).for_each(|_| std::hint::spin_loop());
        self.spins = self.spins.saturating_sub(spins);
        self.pause();
    }

    /// Nanoseconds spent in this wait, roughly.
    pub fn elapsed(&self) -> u64 {
        if self.since == 0 { 0 } else { now() - self.since }
    }

    #[inline]
    pub fn pause(&mut self) {
        self.pause_for(None);
    }

    /// A pause in a wait that may never end, because it needs another process's program to do something.
    #[inline]
    pub fn pause_for(&mut self, awaited: Option<Awaited>) {
        if self.spins > 0 && !self.world.has_mail() {
            self.spins -= 1;
            std::hint::spin_loop();
        } else {
            self.pause_longer(awaited);
        }
    }

    /// Returns when to wake in order to declare this thread stuck.
    fn declare_if_stuck(&mut self, awaited: Awaited) -> Option<u64> {
        let deadline = self.since + PATIENCE_NANOS;
        if now() < deadline {
            return self.world.detector.observer().map(|_| deadline);
        }
        if self.declaration.as_ref().is_none_or(|declaration| declaration.stuck.awaited != awaited) {
            self.declaration = self.world.detector.declare(awaited).map(Box::new);
            self.declaration.iter_mut().for_each(|declaration| declaration.start_probing());
        }
        None
    }

    fn pause_longer(&mut self, awaited: Option<Awaited>) {
        let world = self.world;
        world.exit_if_aborted();
        self.declaration.iter_mut().for_each(|declaration| declaration.renew());
        let progress =
            || world.progress.get().is_some_and(|progress| !crate::service::is_current_thread() && progress());
        if world.collect_mail() | (self.serves && (world.serve_requests() | progress())) {
            self.ticket = None;
            return;
        }
        self.lost = 0;
        let (bell, bit) = (&world.host.bells()[world.host.slot() / Bell::LISTENERS], Bell::bit(world.host.slot()));
        if let Some(ticket) = self.ticket.take() {
            let deadline = awaited.and_then(|awaited| self.declare_if_stuck(awaited));
            let sleep = || bell.sleep(ticket, bit, deadline);
            return match world.network.get() {
                Some(network) => network.while_watched(world, sleep),
                None => sleep(),
            };
        }
        let now = now();
        if self.since == 0 {
            self.since = now;
        }
        let pace = &world.pace;
        let (spin, awake) = if pace.oversubscribed {
            (0, OVERSUBSCRIBED_AWAKE_NANOS + 4 * pace.round_of_turns)
        } else {
            (SPIN_NANOS, AWAKE_NANOS)
        };
        if now - self.since >= spin {
            if now - self.since >= awake || now < pace.no_yield_before.load(Relaxed) {
                self.ticket = Some(bell.listen(bit));
                return;
            }
            self.lost = pace.yield_core(now);
        }
        self.spins = world.spins_per_look();
    }
}

impl Drop for Waiter<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.lost != 0 {
            self.world.pace.note_loss(self.lost);
        }
    }
}

impl World {
    #[inline]
    fn spins_per_look(&self) -> u32 {
        // Polling the network takes as long as a round of spins.
        if self.pace.oversubscribed || self.network.get().is_some() { 0 } else { SPINS_PER_LOOK }
    }

    #[inline]
    pub(crate) fn waiter(&self) -> Waiter<'_> {
        Waiter {
            world: self,
            spins: self.spins_per_look(),
            since: 0,
            ticket: None,
            serves: true,
            lost: 0,
            declaration: None,
        }
    }

    /// Waits until `poll` gives a value. Whoever makes that happen must then wake this process.
    #[inline]
    pub(crate) fn wait<T>(&self, poll: impl FnMut() -> Option<T>) -> T {
        self.wait_for(None, poll)
    }

    #[inline]
    pub(crate) fn wait_for<T>(&self, awaited: Option<Awaited>, mut poll: impl FnMut() -> Option<T>) -> T {
        let mut waiter = self.waiter();
        loop {
            if let Some(value) = poll() {
                return value;
            }
            waiter.pause_for(awaited);
        }
    }

    /// Without a spare core, the heap's thread would take its time in slices from the steps that follow, and each slice
    /// would hold up every process that waits for this one. At a barrier, all get that work done at once.
    #[inline]
    pub(crate) fn finish_housekeeping(&self) {
        if crate::heap::is_behind() && !self.pace.has_spare_cores {
            crate::heap::let_catch_up();
        }
    }

    pub(crate) fn wake_own_threads(&self) {
        self.host.wake(self.host.slot());
    }

    /// For a caller that seems to poll in a loop of its own: lets the process that it waits for have the core.
    pub fn relax(&self) {
        self.exit_if_aborted();
        if self.network.get().is_some() && self.collect_mail() {
            self.serve_requests();
        }
        if self.pace.oversubscribed {
            std::thread::yield_now();
        }
    }
}
