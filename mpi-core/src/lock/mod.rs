//! Mutual exclusion among processes, in a word of any process's memory that starts as zero.
//!
//! The word holds the holder's rank plus one. A waiter about to sleep also sets one of the top bits, chosen by its
//! rank, and the holder wakes the processes of those bits when it unlocks. Another bit says that processes of other
//! hosts are queued for it.

mod distant;

use std::sync::atomic::AtomicU32;

use crate::host::bell::Bell;
use crate::{Awaited, Error, Rank, Result, Update, World};
pub(crate) use distant::DistantLocks;

const HOLDER: u32 = QUEUED - 1;
const QUEUED: u32 = 1 << 23;
const SLEEPER_SHIFT: u32 = 24;
/// Backing off leaves the cache line with the holder, which then gets through its work sooner.
const FIRST_PAUSES: u32 = 64;
const MOST_PAUSES: u32 = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Locked {
    Acquired,
    /// Acquired, from a holder that had failed.
    Inherited(Rank),
    /// Not acquired: this rank holds it, which may be the caller.
    HeldBy(Rank),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unlocked {
    Released,
    WasFree,
    HeldBy(Rank),
}

fn holder(word: u32) -> Option<Rank> {
    (word & HOLDER).checked_sub(1).map(Rank)
}

impl World {
    /// Takes the lock in a [plain word](Self::plain_word) if it is free, and tells whether it has.
    #[inline(always)]
    pub fn lock_plainly(&self, word: &AtomicU32) -> bool {
        Update::CompareSwap { expected: 0, new: self.rank().0 + 1 }.apply(word) == 0
    }

    /// Frees such a lock if this process holds it and nobody sleeps on it, and tells whether it has.
    #[inline(always)]
    pub fn unlock_plainly(&self, word: &AtomicU32) -> bool {
        let expected = self.rank().0 + 1;
        Update::CompareSwap { expected, new: 0 }.apply(word) == expected
    }

    /// Takes the lock at `address` of `rank`, waiting for it if `wait`. A holder that has stopped is an error.
    ///
    /// # Safety
    /// As for [`Self::update`].
    #[inline]
    pub unsafe fn lock(&self, rank: Rank, address: usize, wait: bool) -> Result<Locked> {
        // SAFETY: the caller vouches for the word.
        let update = |update| unsafe { self.update(rank, address, update) };
        if !self.is_local(rank) {
            return self.lock_distant(rank, address, wait);
        }
        self.end_segment();
        let outcome = self.contend(update, update(Update::Load)?, wait);
        self.acquire();
        outcome
    }

    fn contend(&self, update: impl Fn(Update) -> Result<u32>, mut word: u32, wait: bool) -> Result<Locked> {
        let replace = |expected, new| update(Update::CompareSwap { expected, new });
        let (mut waiter, mut pauses) = (self.waiter(), FIRST_PAUSES);
        loop {
            let (wanted, outcome) = match holder(word).map(|holder| (holder, self.check_running(holder))) {
                None => (self.rank().0 + 1, Some(Ok(Locked::Acquired))),
                Some((holder, Err(Error::Failed(_)))) => {
                    (word & !HOLDER | (self.rank().0 + 1), Some(Ok(Locked::Inherited(holder))))
                }
                Some((holder, _)) if !wait || holder == self.rank() => return Ok(Locked::HeldBy(holder)),
                // It may have unlocked just before it stopped, so the word is checked once more.
                Some((_, Err(stopped))) => (word, Some(Err(stopped))),
                Some(_) if waiter.is_drowsy() => (word | 1 << (SLEEPER_SHIFT + self.host.slot() as u32 % 8), None),
                Some(_) => {
                    waiter.back_off(pauses);
                    pauses = MOST_PAUSES.min(2 * pauses);
                    word = update(Update::Load)?;
                    continue;
                }
            };
            match (replace(word, wanted)?, outcome) {
                (found, _) if found != word => word = found,
                (_, Some(outcome)) => return outcome,
                (_, None) => {
                    waiter.pause_for(Some(Awaited::Lock(holder(word))));
                    word = update(Update::Load)?;
                }
            }
        }
    }

    /// # Safety
    /// As for [`Self::update`].
    #[inline]
    pub unsafe fn unlock(&self, rank: Rank, address: usize) -> Result<Unlocked> {
        // The next holder can learn of this only from the lock's owner.
        self.release(Some(rank))?;
        self.acquire_from_atomics();
        if !self.is_local(rank) {
            return self.unlock_distant(rank, address);
        }
        let mut expected = self.rank().0 + 1;
        loop {
            // SAFETY: the caller vouches for the word.
            let found = unsafe { self.update(rank, address, Update::CompareSwap { expected, new: 0 })? };
            match holder(found) {
                None => return Ok(Unlocked::WasFree),
                Some(holder) if holder != self.rank() => return Ok(Unlocked::HeldBy(holder)),
                Some(_) if found != expected => expected = found,
                Some(_) => break,
            }
        }
        self.wake_sleepers(expected);
        if expected & QUEUED != 0 {
            self.offer_to_queue(rank, address);
        }
        Ok(Unlocked::Released)
    }

    #[inline]
    fn wake_sleepers(&self, word: u32) {
        let sleepers = (word >> SLEEPER_SHIFT) as u8;
        if sleepers != 0 {
            self.host.wake_set(std::iter::repeat(u32::from_ne_bytes([sleepers; Bell::LISTENERS / 8])));
        }
    }
}
