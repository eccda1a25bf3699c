//! Locks on other hosts. The lock's owner takes it for the asker, who waits in the owner's queue without traffic.
//!
//! A process that keeps retaking a lock at once holds back its next unlock like a put, and takes that back if it can.
//! Nobody has then held the lock in between, so the cache stays true.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;

use parking_lot::Mutex;

use super::{HOLDER, Locked, QUEUED, Unlocked, holder};
use crate::message::{Kind, Letter};
use crate::network::{Debt, Haste};
use crate::wire::{pack, unpack};
use crate::word::checked_word;
use crate::{Awaited, Error, Rank, Result, Update, World, wait};

/// A lock that is retaken within this time is expected to be retaken again.
const EAGER_NANOS: u64 = 10_000;
/// How long a lock may be kept from its queue in this way. It is worth several round trips.
const LEASE_NANOS: u64 = 200_000;

/// The lock that this process used last.
#[derive(Default)]
struct Recent {
    lock: Option<(Rank, usize)>,
    granted_at: u64,
    unlocked_at: u64,
    is_eager: bool,
}

#[derive(Default)]
pub struct DistantLocks {
    recent: Mutex<Recent>,
    /// The locks on other hosts that this process holds. It can unlock these without waiting for an answer.
    held: Mutex<BTreeSet<(Rank, usize)>>,
    /// The calls that wait for this process's locks, by address.
    queues: Mutex<BTreeMap<usize, VecDeque<(Rank, u64)>>>,
}

/// What a letter asks of the owner.
mod wish {
    pub const TRY: usize = 0;
    pub const WAIT: usize = 1;
    /// Answer my call now.
    pub const LEAVE_QUEUE: usize = 2;
    pub const UNLOCK: usize = 3;
    /// A process of your host has unlocked it.
    pub const REVIEW: usize = 4;
}

impl World {
    fn send_wish(&self, rank: Rank, wish: usize, address: usize, call: u64) -> Result<()> {
        self.notify(rank, Kind::Lock, &[pack([wish, address, call as usize]).as_flattened()], Debt::None)
    }

    pub(super) fn lock_distant(&self, rank: Rank, address: usize, wait: bool) -> Result<Locked> {
        let mut recent = self.locks.recent.lock();
        let is_same = recent.lock.replace((rank, address)) == Some((rank, address));
        recent.is_eager = is_same && wait::now() - recent.unlocked_at < EAGER_NANOS;
        drop(recent);
        let outcome = if self.network.wait().retract(
            rank,
            Kind::Lock.label(0),
            pack([wish::UNLOCK, address, 0]).as_flattened(),
        ) {
            self.detector.sent.fetch_sub(1, SeqCst);
            self.acquire_from_atomics();
            Locked::Acquired
        } else {
            self.end_segment();
            let outcome = self.ask_for_lock(rank, address, wait);
            self.acquire();
            self.locks.recent.lock().granted_at = wait::now();
            outcome?
        };
        if !matches!(outcome, Locked::HeldBy(_)) {
            self.locks.held.lock().insert((rank, address));
        }
        Ok(outcome)
    }

    fn ask_for_lock(&self, rank: Rank, address: usize, wait: bool) -> Result<Locked> {
        let mut harmless_departures = 0;
        loop {
            // The owner may not know that the holder has left, so each departure makes this process look for itself.
            let (departures, call, mut is_leaving) = (self.departure_count(), self.new_call(), false);
            let wish = if wait && departures == harmless_departures { wish::WAIT } else { wish::TRY };
            self.send_wish(rank, wish, address, call)?;
            let reply = self.await_reply(rank, call, Some(Awaited::DistantLock(rank, address)), || {
                if self.departure_count() != departures && !std::mem::replace(&mut is_leaving, true) {
                    let _: Result<()> = self.send_wish(rank, wish::LEAVE_QUEUE, address, call);
                }
            })?;
            let word = u32::from_ne_bytes(*reply.first_chunk().ok_or(Error::BadAddress { rank, address })?);
            let Some(holder) = holder(word) else { return Ok(Locked::Acquired) };
            match self.check_running(holder) {
                Err(Error::Failed(_)) => {
                    let seize = Update::CompareSwap { expected: word, new: word & !HOLDER | (self.rank().0 + 1) };
                    // SAFETY: the owner has just checked the word.
                    if unsafe { self.update(rank, address, seize)? } == word {
                        return Ok(Locked::Inherited(holder));
                    }
                }
                _ if !wait || holder == self.rank() => return Ok(Locked::HeldBy(holder)),
                Err(stopped) if self.departure_count() == departures => return Err(stopped),
                _ => harmless_departures = departures,
            }
        }
    }

    pub(super) fn unlock_distant(&self, rank: Rank, address: usize) -> Result<Unlocked> {
        if self.locks.held.lock().remove(&(rank, address)) {
            let mut recent = self.locks.recent.lock();
            let is_kept = recent.lock == Some((rank, address))
                && recent.is_eager
                && wait::now() - recent.granted_at < LEASE_NANOS;
            let (body, haste) = (pack([wish::UNLOCK, address, 0]), if is_kept { Haste::Gathered } else { Haste::Now });
            self.network.wait().post(self, rank, Kind::Lock.label(0), &[body.as_flattened()], Debt::Data, haste)?;
            recent.unlocked_at = wait::now();
            return Ok(Unlocked::Released);
        }
        Ok(self.holder_of(rank, address).map_or(Unlocked::WasFree, Unlocked::HeldBy))
    }

    pub(crate) fn holder_of(&self, rank: Rank, address: usize) -> Option<Rank> {
        // SAFETY: the owner, on another host, checks the address.
        holder(unsafe { self.update(rank, address, Update::Load) }.ok()?)
    }

    /// Tells the owner, which is on this host, that a lock with a queue has become free.
    #[cold]
    pub(super) fn offer_to_queue(&self, rank: Rank, address: usize) {
        if rank == self.rank() {
            self.review_queue(address);
        } else if self.send_wish(rank, wish::REVIEW, address, 0).is_ok() {
            self.urge(rank);
        }
    }

    /// Gives the lock to the first in its queue if it is free, and otherwise marks it as having a queue.
    fn review_queue(&self, address: usize) {
        let mut queues = self.locks.queues.lock();
        let (Some(queue), Some(word)) = (queues.get_mut(&address), checked_word(address)) else { return };
        let Some(&(first, call)) = queue.front() else { return };
        let granted = (first.0 + 1) | if queue.len() > 1 { QUEUED } else { 0 };
        if word.fetch_update(SeqCst, SeqCst, |word| Some(if word == 0 { granted } else { word | QUEUED })) == Ok(0) {
            queue.pop_front();
            if queue.is_empty() {
                queues.remove(&address);
            }
            drop(queues);
            self.reply(first, call, &0u32.to_ne_bytes());
        }
    }

    pub(crate) fn serve_lock(&self, letter: &Letter) -> Option<Vec<u8>> {
        let (([wish, address, call], _), from) = (unpack(&letter.body)?, letter.from);
        let Some(word) = checked_word(address) else {
            self.reply(from, call as u64, &[]);
            return Some(Vec::new());
        };
        let try_for = |word: &AtomicU32| Update::CompareSwap { expected: 0, new: from.0 + 1 }.apply(word);
        match wish {
            wish::WAIT if holder(word.load(SeqCst)) != Some(from) => {
                self.locks.queues.lock().entry(address).or_default().push_back((from, call as u64));
            }
            wish::TRY | wish::WAIT => self.reply(from, call as u64, &try_for(word).to_ne_bytes()),
            wish::LEAVE_QUEUE => {
                let mut queues = self.locks.queues.lock();
                let queue = queues.get_mut(&address);
                let place =
                    queue.as_ref().and_then(|queue| queue.iter().position(|&entry| entry == (from, call as u64)));
                if queue.zip(place).and_then(|(queue, place)| queue.remove(place)).is_some() {
                    queues.retain(|_, queue| !queue.is_empty());
                    drop(queues);
                    self.reply(from, call as u64, &try_for(word).to_ne_bytes());
                }
            }
            wish::UNLOCK => {
                if let Ok(previous) =
                    word.fetch_update(SeqCst, SeqCst, |word| (holder(word) == Some(from)).then_some(0))
                {
                    self.wake_sleepers(previous);
                }
            }
            _ => {}
        }
        self.review_queue(address);
        Some(Vec::new())
    }
}
