//! Finds out when no process can ever proceed.
//!
//! A thread that has waited long for another process declares itself *stuck*. The first running process, once stuck,
//! probes all in three rounds. If the first two agree, and every letter sent has been received, there was a moment when
//! nothing could change (Mattern, 1987). The third shows that each stuck thread has checked its condition since then.

pub mod threads;

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;

use crate::message::{Kind, Letter};
use crate::wire::{Reader, Writer, pack, unpack};
use crate::{Operation, Rank, State, World, service};

/// How long a wait lasts before it counts as stuck.
pub const PATIENCE_NANOS: u64 = 250_000_000;
const BETWEEN_ATTEMPTS: Duration = Duration::from_millis(400);
/// Time for the stuck threads to wake and check.
const BEFORE_LAST_ROUND: Duration = Duration::from_millis(100);

/// What a wait needs another process to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Awaited {
    /// Of the communicator with this identity.
    Collective(u64, Operation),
    Partner(Rank),
    Signal,
    /// With its holder, if that is known.
    Lock(Option<Rank>),
    /// At this address of another host's process. An [`Observer`] gets it as `Lock`.
    DistantLock(Rank, usize),
    /// The others' departure.
    End,
}

/// How the layer above describes waits.
pub struct Observer {
    /// The calling thread's return addresses.
    pub trace: fn() -> Vec<usize>,
    pub describe: fn(Awaited, &[usize]) -> Vec<u8>,
    /// Ends the job, given each stuck thread's description.
    pub report: fn(&[(Rank, Vec<u8>)]),
    /// What messages call a process.
    pub name: fn(Rank) -> String,
    /// Says where this process is, because the user has asked.
    pub show_status: fn(),
}

pub struct Stuck {
    pub awaited: Awaited,
    trace: Vec<usize>,
    thread: i32,
    /// The challenge that the thread had seen before it last checked its condition.
    answered: AtomicUsize,
}

#[derive(Default)]
pub struct Detector {
    observer: OnceLock<(&'static World, Observer, Vec<i32>)>,
    stuck: Mutex<Vec<Arc<Stuck>>>,
    /// Counts waits that have become stuck or ended.
    changes: AtomicUsize,
    challenge: AtomicUsize,
    is_probing: AtomicBool,
    /// Of the letters that can end a wait.
    pub sent: AtomicUsize,
    pub received: AtomicUsize,
}

/// A thread's declaration, which ends when this is dropped.
pub struct Declaration<'a> {
    detector: &'a Detector,
    pub stuck: Arc<Stuck>,
    seen: usize,
}

impl Declaration<'_> {
    /// Comes between each two checks of the condition.
    pub fn renew(&mut self) {
        self.stuck.answered.store(std::mem::replace(&mut self.seen, self.detector.challenge.load(SeqCst)), SeqCst);
        self.start_probing();
    }

    pub fn start_probing(&self) {
        self.detector.start_probing();
    }
}

impl Drop for Declaration<'_> {
    fn drop(&mut self) {
        self.detector.stuck.lock().retain(|stuck| !Arc::ptr_eq(stuck, &self.stuck));
        self.detector.changes.fetch_add(1, SeqCst);
    }
}

/// What a process in which nothing can act says of itself.
#[derive(PartialEq, Eq)]
struct Stillness {
    changes: usize,
    sent: usize,
    received: usize,
    departures: usize,
}

type Descriptions = Vec<(Rank, Vec<u8>)>;

impl Detector {
    pub fn observer(&self) -> Option<&Observer> {
        self.observer.get().map(|(_, observer, _)| observer)
    }

    pub fn declare(&self, awaited: Awaited) -> Option<Declaration<'_>> {
        let stuck =
            Arc::new(Stuck { awaited, trace: (self.observer()?.trace)(), thread: threads::own(), answered: 0.into() });
        self.stuck.lock().push(stuck.clone());
        self.changes.fetch_add(1, SeqCst);
        Some(Declaration { detector: self, stuck, seen: 0 })
    }

    /// A process that is suspended answers late, so probes have a thread of their own.
    fn start_probing(&self) {
        let Some(&(world, ..)) = self.observer.get() else { return };
        if world.ranks().find(|&rank| world.state(rank) == State::Running) == Some(world.rank())
            && !self.is_probing.swap(true, SeqCst)
        {
            let thread = std::thread::Builder::new().name("caf-deadlock".into());
            // Without the thread, a deadlock only goes unreported.
            let _ = service::without_signals(|| thread.spawn(move || world.probe_for_ever()));
        }
    }
}

impl World {
    /// Turns detection on. Threads that are not among `programs` but exist now are the runtime's or its libraries'.
    pub fn observe_waits(&'static self, observer: Observer, programs: &[i32]) {
        let helpers = threads::all().filter(|thread| !programs.contains(thread)).collect();
        self.detector.observer.get_or_init(|| (self, observer, helpers));
    }

    /// The descriptions of this process's stuck threads.
    pub fn describe_waits(&self) -> Vec<Vec<u8>> {
        let stuck = self.detector.stuck.lock().clone();
        let resolve = |awaited| match awaited {
            Awaited::DistantLock(rank, address) => Awaited::Lock(self.holder_of(rank, address)),
            other => other,
        };
        stuck
            .iter()
            .filter_map(|stuck| Some((self.detector.observer()?.describe)(resolve(stuck.awaited), &stuck.trace)))
            .collect()
    }

    /// Answers with nothing if this process can still act.
    pub(crate) fn serve_probe(&self, letter: &Letter) -> Option<Vec<u8>> {
        let (([round], _), detector) = (unpack(&letter.body)?, &self.detector);
        // Describing may send letters, so it has a round of its own after the verdict.
        if round == 3 {
            let (mut reply, descriptions) = (Writer::default(), self.describe_waits());
            reply.words([0, 0, 0, 0, descriptions.len()]);
            descriptions.iter().for_each(|description| reply.bytes(description));
            return Some(reply.into_bytes());
        }
        let stuck = detector.stuck.lock().clone();
        let has_checked =
            |stuck: &Arc<Stuck>| round < 2 || stuck.answered.load(SeqCst) == detector.challenge.load(SeqCst);
        if stuck.is_empty() || !stuck.iter().all(has_checked) {
            return None;
        }
        let helpers = &detector.observer.get()?.2;
        let others = threads::all()
            .filter(|thread| !helpers.contains(thread) && stuck.iter().all(|stuck| stuck.thread != *thread));
        let changes = others.map(threads::wake_ups_if_inert).sum::<Option<usize>>()? + detector.changes.load(SeqCst);
        if round == 1 {
            detector.challenge.fetch_add(1, SeqCst);
        }
        let departures = self.ranks().filter(|&rank| self.state(rank) != State::Running).count();
        Some(pack([changes, detector.sent.load(SeqCst), detector.received.load(SeqCst), departures, 0]).concat())
    }

    /// The answers of all processes that exist, or the first that can act. It asks `first` before the others.
    fn probe(&self, round: usize, first: Rank) -> Result<(Vec<Stillness>, Descriptions), Rank> {
        let ask = |rank| self.begin_request(rank, Kind::Probe, pack([round]).as_flattened());
        let answer =
            |rank, call: crate::Result<u64>| call.and_then(|call| self.await_reply(rank, call, None, || ())).ok();
        if round == 0 && answer(first, ask(first)).is_some_and(|reply| reply.is_empty()) {
            return Err(first);
        }
        let calls: Vec<_> = self.ranks().map(|rank| (rank, ask(rank))).collect();
        let replies: Vec<_> = calls.into_iter().filter_map(|(rank, call)| Some((rank, answer(rank, call)?))).collect();
        let (mut states, mut descriptions) = (Vec::new(), Vec::new());
        for (rank, reply) in replies {
            let mut reply = Reader::new(Some(&reply).filter(|reply| !reply.is_empty()).ok_or(rank)?);
            let [changes, sent, received, departures, count] = reply.words();
            states.push(Stillness { changes, sent, received, departures });
            descriptions.extend((0..count).map(|_| (rank, reply.bytes().to_vec())));
        }
        Ok((states, descriptions))
    }

    fn find_deadlock(&self, busy: Rank) -> Result<Descriptions, Rank> {
        let (first, _) = self.probe(0, busy)?;
        let total = |count: fn(&Stillness) -> usize| first.iter().map(count).fold(0, usize::wrapping_add);
        // The counts of a process that has gone are lost with it.
        let is_delivered = first.len() < self.size() || total(|state| state.sent) == total(|state| state.received);
        if !is_delivered
            || first.iter().any(|state| state.departures != first[0].departures)
            || self.probe(1, busy)?.0 != first
        {
            return Err(busy);
        }
        std::thread::sleep(BEFORE_LAST_ROUND);
        if self.probe(2, busy)?.0 == first && !self.is_finished() { Ok(self.probe(3, busy)?.1) } else { Err(busy) }
    }

    fn probe_for_ever(&self) {
        let mut busy = self.rank();
        while self.state(self.rank()) == State::Running {
            if !self.detector.stuck.lock().is_empty() {
                match self.find_deadlock(busy) {
                    Ok(descriptions) => {
                        return self.detector.observer().map_or((), |observer| (observer.report)(&descriptions));
                    }
                    Err(rank) => busy = rank,
                }
            }
            std::thread::sleep(BETWEEN_ATTEMPTS);
        }
    }

    #[inline]
    pub(crate) fn count_sent(&self, kind: Kind) {
        if kind.can_end_wait() {
            self.detector.sent.fetch_add(1, Relaxed);
        }
    }
}
