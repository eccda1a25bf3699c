//! A counting semaphore in a word that any process adds to and only its owner takes from.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

use crate::message::Kind;
use crate::network::Debt;
use crate::wait::spin_for;
use crate::wire::unpack;
use crate::word::checked_word;
use crate::{Awaited, Rank, Result, Update, World};

impl World {
    /// Adds one to the counter at `address` of `rank`. All that this process did before is visible to the taker.
    ///
    /// # Safety
    /// As for [`Self::update`].
    #[inline]
    pub unsafe fn signal(&self, rank: Rank, address: usize) -> Result<()> {
        self.release_debts(Debt::Data, Some(rank))?;
        let Some(slot) = self.placement.slot_of(rank) else {
            return self.notify(rank, Kind::Signal, &[&address.to_ne_bytes()], Debt::Signal);
        };
        // SAFETY: the caller vouches for the word. ORDERING(counter): the update releases.
        unsafe { self.update(rank, address, Update::Add(1))? };
        self.host.wake_after_update(slot);
        Ok(())
    }

    /// As [`Self::signal`], on a [plain word](Self::plain_word) of `rank`.
    #[inline(always)]
    pub fn signal_plainly(&self, rank: Rank, counter: &AtomicU32) {
        // ORDERING(counter)
        Update::Add(1).apply(counter);
        // On one host, slots are ranks.
        self.host.wake_after_update(rank.index());
    }

    /// Waits until `counter` has reached `wanted`, and subtracts that. It fails if no other process is left to signal.
    #[inline]
    pub fn take_signals(&self, counter: &AtomicU32, wanted: u32) -> Result<()> {
        self.end_segment();
        let is_taken = spin_for(&mut { self.pace.first_spins }, || take(counter, wanted)).is_some();
        let outcome = if is_taken { Ok(()) } else { self.await_signals(counter, wanted) };
        self.acquire();
        outcome
    }

    #[inline(never)]
    fn await_signals(&self, counter: &AtomicU32, wanted: u32) -> Result<()> {
        self.wait_for(Some(Awaited::Signal), || {
            let deserted = self.has_departures().then(|| self.desertion()).flatten();
            take(counter, wanted).map(Ok).or(deserted.map(Err))
        })
    }

    /// How the last of the other processes left, if all have.
    #[cold]
    fn desertion(&self) -> Option<crate::Error> {
        let mut others = self.ranks().filter(|&rank| rank != self.rank());
        others.try_fold(None, |_, rank| self.check_running(rank).err().map(Some))?
    }
}

/// It starts with a guess instead of a load, which would fetch the cache line once to read and again to write.
#[inline(always)]
fn take(counter: &AtomicU32, wanted: u32) -> Option<()> {
    let mut count = wanted;
    // ORDERING(counter): all updates are read-modify-writes, so this acquires from every signal that it counts.
    while let Err(found) = counter.compare_exchange(count, count.checked_sub(wanted)?, Acquire, Relaxed) {
        count = found;
    }
    Some(())
}

pub(crate) fn serve_signal(request: &[u8]) -> Option<Vec<u8>> {
    let ([address], _) = unpack(request)?;
    // ORDERING(counter)
    Update::Add(1).apply(checked_word(address)?);
    Some(Vec::new())
}
