//! The way to processes on other hosts.
//!
//! All that goes to a peer is a stream of letters, which the peer acts on in order. So a get sees this process's earlier
//! puts, and a put may *ride* on a synchronisation with its own target. Puts are gathered in the packet that is being
//! filled, and small gets are cached. [`segment`] ends both at the end of a segment.

mod cache;
pub mod card;
mod engine;
pub mod fabric;
pub mod lifeline;
mod memory;
mod outbox;
mod packet;
mod segment;

use std::io;
use std::os::fd::RawFd;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};

use crate::message::{Kind, Letter};
use crate::wire::pack;
use crate::{Error, Rank, Result, World};
use cache::Cache;
use card::Cards;
use engine::Engine;
pub use engine::Traffic;
pub use outbox::Debt;

/// A sender waits while this many packets are on their way to one peer.
const WINDOW: usize = 16;
/// Gathering for more peers than this would take too much memory.
const MOST_GATHERING: usize = 128;
/// The service thread looks in this often while the program uses the network. It is also how long a put is held back.
pub const TICK: Duration = Duration::from_millis(1);

struct Exchange {
    engine: Engine,
    /// Peers whose packet is held back. It may list some that have been sent since.
    gathering: Vec<Rank>,
    /// Peers whose debt is not `None`.
    creditors: Vec<Rank>,
    /// Whether the service thread will look again within a tick.
    is_ticking: bool,
    /// Whether anything has been handed over to it since it last planned its sleep.
    has_sent: bool,
}

pub struct Network {
    exchange: Mutex<Exchange>,
    cache: Mutex<Cache>,
    cache_is_in_use: AtomicBool,
    /// Whether writes of an earlier segment may still be on their way.
    has_stragglers: AtomicBool,
    /// Whether an atomic has been used since the cache was last dropped.
    has_used_atomic: AtomicBool,
    /// Whether the program has polled since the service thread last looked.
    program_is_active: AtomicBool,
    /// Whether the service thread watches for traffic.
    is_listening: AtomicBool,
    /// Threads that sleep until something comes.
    sleepers: AtomicU32,
    /// The first write that an owner has refused.
    refusal: Mutex<Option<Error>>,
    pub cards: Cards,
    /// By rank, how often that process has synchronised with this one alone.
    pub pair_counts: Box<[AtomicU32]>,
}

/// When a letter leaves.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Haste {
    Now,
    /// With the next that cannot wait, at the end of the segment, or within a tick.
    Gathered,
}

impl Exchange {
    fn transmit(&mut self, to: Rank) {
        if let Some(packet) = self.engine.peer(to).outbox.take() {
            self.engine.send(to, packet);
        }
    }

    fn transmit_all(&mut self) {
        while let Some(rank) = self.gathering.pop() {
            self.transmit(rank);
        }
    }

    fn start_packet(&mut self, to: Rank) {
        self.transmit(to);
        if self.gathering.len() >= MOST_GATHERING {
            self.transmit_all();
        }
        let packet = self.engine.new_packet();
        self.engine.peer(to).outbox.packet = Some(packet);
        if !self.gathering.contains(&to) {
            self.gathering.push(to);
        }
    }

    #[inline]
    fn owe(&mut self, to: Rank, debt: Debt) {
        let owed = &mut self.engine.peer(to).outbox.debt;
        if debt > *owed && std::mem::replace(owed, debt) == Debt::None {
            self.creditors.push(to);
        }
    }
}

impl Network {
    pub fn new(endpoint: fabric::Endpoint, cards: Cards, rank: Rank, secret: u64) -> io::Result<Self> {
        let exchange = Exchange {
            engine: Engine::new(endpoint, cards, rank, secret)?,
            gathering: Vec::new(),
            creditors: Vec::new(),
            is_ticking: false,
            has_sent: false,
        };
        Ok(Self {
            exchange: Mutex::new(exchange),
            cache: Mutex::default(),
            cache_is_in_use: AtomicBool::new(false),
            has_stragglers: AtomicBool::new(false),
            has_used_atomic: AtomicBool::new(false),
            program_is_active: AtomicBool::new(false),
            is_listening: AtomicBool::new(false),
            sleepers: AtomicU32::new(0),
            refusal: Mutex::new(None),
            cards,
            pair_counts: (0..cards.count()).map(|_| AtomicU32::new(0)).collect(),
        })
    }

    /// Unlocks, and has the service thread finish whatever the program leaves undone.
    #[inline]
    fn hand_over(&self, world: &World, mut exchange: MutexGuard<Exchange>) {
        exchange.has_sent = true;
        if !std::mem::replace(&mut exchange.is_ticking, true) && !crate::service::is_current_thread() {
            drop(exchange);
            world.ring_doorbell(world.rank());
        }
    }

    /// Waits until there is room to send to `to`. `has_reserved` says that the caller is in the middle of a letter.
    fn room_for(&self, world: &World, to: Rank, has_reserved: bool) -> Result<MutexGuard<'_, Exchange>> {
        let mut waiter = world.waiter().without_serving();
        loop {
            world.check_present(to)?;
            let mut exchange = self.exchange.lock();
            let peer = exchange.engine.peer(to);
            if peer.unfinished < WINDOW && (has_reserved || !peer.outbox.is_reserved) {
                return Ok(exchange);
            }
            drop(exchange);
            waiter.pause();
        }
    }

    /// Sends a letter whose body is `parts`, one after another. They may be reused when it returns.
    pub fn post(&self, world: &World, to: Rank, label: u64, parts: &[&[u8]], debt: Debt, haste: Haste) -> Result<()> {
        let header = pack([label as usize, parts.iter().map(|part| part.len()).sum()]);
        let mut exchange = self.room_for(world, to, false)?;
        if exchange.engine.peer(to).outbox.room() < size_of_val(&header) {
            exchange.start_packet(to);
        }
        exchange.engine.peer(to).outbox.begin_letter();
        let mut has_waited = false;
        for mut part in [header.as_flattened()].iter().chain(parts).copied() {
            loop {
                let peer = exchange.engine.peer(to);
                part = peer.outbox.append(part);
                if part.is_empty() {
                    break;
                }
                if peer.unfinished >= WINDOW {
                    (peer.outbox.is_reserved, has_waited) = (true, true);
                    drop(exchange);
                    exchange = self.room_for(world, to, true)?;
                    exchange.engine.peer(to).outbox.is_reserved = false;
                }
                exchange.start_packet(to);
            }
        }
        exchange.owe(to, debt);
        Kind::of(label).inspect(|&kind| world.count_sent(kind));
        if haste == Haste::Now {
            exchange.transmit(to);
        }
        if has_waited {
            world.wake_own_threads();
        }
        self.hand_over(world, exchange);
        Ok(())
    }

    /// Takes back a gathered letter, if it has not left and nothing follows it.
    pub fn retract(&self, to: Rank, label: u64, body: &[u8]) -> bool {
        self.has_stragglers.store(true, Relaxed);
        self.exchange.lock().engine.peer(to).outbox.retract(label, body)
    }

    /// Passes on the letters that have come. Returns whether anything has happened.
    pub fn poll(&self, world: &World, deliver: impl FnMut(Letter)) -> bool {
        let mut exchange = self.exchange.lock();
        exchange.transmit_all();
        let progressed = exchange.engine.progress(deliver);
        if !crate::service::is_current_thread() {
            self.program_is_active.store(true, Relaxed);
            if progressed || exchange.engine.has_queued_work() {
                self.hand_over(world, exchange);
            }
        }
        progressed
    }

    /// Runs `sleep`, during which the service thread watches for traffic.
    pub fn while_watched(&self, world: &World, sleep: impl FnOnce()) {
        if crate::service::is_current_thread() {
            return std::thread::sleep(TICK / 8);
        }
        // ORDERING(listening): either the service thread sees a sleeper, or the sleeper sees that it does not listen.
        self.sleepers.fetch_add(1, SeqCst);
        if !self.is_listening.swap(true, SeqCst) {
            world.ring_doorbell(world.rank());
        }
        sleep();
        self.sleepers.fetch_sub(1, Relaxed);
    }

    /// For the service thread: whether the program itself has seen to the network since the last call. If so the thread
    /// sleeps for a [`TICK`] without listening, since every packet would wake it on the program's core.
    pub fn is_attended(&self) -> bool {
        // ORDERING(listening)
        self.is_listening.store(false, SeqCst);
        let is_attended = self.program_is_active.swap(false, Relaxed) && self.sleepers.load(SeqCst) == 0;
        self.is_listening.store(!is_attended, Relaxed);
        is_attended
    }

    /// For the service thread, after it has polled: what to sleep on, and for how long at most.
    pub fn plan_sleep(&self) -> (Option<RawFd>, Option<Duration>) {
        let exchange = &mut *self.exchange.lock();
        exchange.transmit_all();
        let fd = exchange.engine.endpoint.wait_fd;
        // A program that has just sent something will probably send more, and should not have to ring each time.
        exchange.is_ticking =
            std::mem::take(&mut exchange.has_sent) || fd.is_none() || exchange.engine.has_queued_work();
        if fd.is_none() || exchange.engine.endpoint.prepare_to_sleep() {
            (fd, exchange.is_ticking.then_some(TICK))
        } else {
            (None, Some(Duration::ZERO))
        }
    }

    /// Gives queued packets a moment to leave, before the process ends.
    pub fn linger(&self) {
        for _ in 0..300 {
            let mut exchange = self.exchange.lock();
            exchange.engine.progress(drop);
            if !exchange.engine.has_unfinished_packets() {
                return;
            }
            drop(exchange);
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    pub fn note_refusal(&self, rank: Rank, address: usize) {
        self.refusal.lock().get_or_insert(Error::BadAddress { rank, address });
    }
}

impl World {
    /// The network, if it is the way to `rank`.
    #[inline]
    pub(crate) fn network_to(&self, rank: Rank) -> Option<&Network> {
        self.network.get().filter(|_| !self.is_local(rank)).map(Box::as_ref)
    }

    /// What this process has sent to other hosts, and through which provider.
    pub fn traffic(&self) -> Option<(Traffic, String)> {
        let engine = &self.network.get()?.exchange.lock().engine;
        Some((engine.traffic, engine.endpoint.provider.clone()))
    }

    /// Sends a letter that gets no answer.
    pub(crate) fn notify(&self, to: Rank, kind: Kind, parts: &[&[u8]], debt: Debt) -> Result<()> {
        match self.network_to(to) {
            Some(network) => network.post(self, to, kind.label(0), parts, debt, Haste::Now),
            None => self.post(to, kind, 0, &parts.concat()),
        }
    }
}
