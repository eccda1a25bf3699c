//! Synchronisation with chosen processes only. The k-th call that names a partner meets that partner's k-th.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::host::bell::Bell;
use crate::message::Kind;
use crate::network::Debt;
use crate::wait::spin_owning;
use crate::{Awaited, Error, Rank, Result, World};

impl World {
    /// Meets each of `partners`, which must be distinct. Partners that have failed are reported after the others have
    /// been met; one that has stopped is reported at once.
    #[inline(always)]
    pub fn synchronize_with(&self, partners: impl Iterator<Item = Rank> + Clone) -> Result<()> {
        let partners = partners.filter(|&partner| partner != self.rank());
        let me = self.host.slot();
        if self.network.get().is_some() {
            let mut all = partners.clone();
            self.release(all.next().filter(|_| all.next().is_none()))?;
        }
        // Partners that share a bell are woken with one system call.
        let (mut bell, mut bits) = (0, 0);
        for partner in partners.clone() {
            let count = self.meetings[partner.index()].load(Relaxed).wrapping_add(1);
            self.meetings[partner.index()].store(count, Relaxed);
            if let Some(slot) = self.placement.slot_of(partner) {
                // ORDERING(pair-count): publishes all that this process did before.
                self.host.pair_count(me, slot).swap(count, Release);
                if slot / Bell::LISTENERS != bell {
                    self.host
                        .wake_some(std::mem::replace(&mut bell, slot / Bell::LISTENERS), std::mem::take(&mut bits));
                }
                bits |= Bell::bit(slot);
            } else {
                // The wait below reports a partner that has gone.
                let _: Result<()> = self.notify(partner, Kind::Pair, &[], Debt::Note);
            }
        }
        self.host.wake_some(bell, bits);
        let mut spins = self.pace.first_spins;
        let mut outcome = Ok(());
        for partner in partners.clone() {
            let (count, has_come) = self.watch(partner);
            if !spin_owning(&mut spins, count, has_come) {
                outcome = self.await_partners(partners);
                break;
            }
        }
        self.acquire();
        outcome
    }

    /// The count of `partner`, and a test of whether it has come to this meeting.
    #[inline(always)]
    fn watch(&self, partner: Rank) -> (&AtomicU32, impl Fn() -> bool) {
        let wanted = self.meetings[partner.index()].load(Relaxed);
        let theirs = match self.placement.slot_of(partner) {
            Some(slot) => self.host.pair_count(slot, self.host.slot()),
            None => &self.network.wait().pair_counts[partner.index()],
        };
        // ORDERING(pair-count)
        (theirs, move || theirs.load(Acquire).wrapping_sub(wanted).cast_signed() >= 0)
    }

    #[inline(never)]
    fn await_partners(&self, partners: impl Iterator<Item = Rank>) -> Result<()> {
        let (mut outcome, mut waiter) = (Ok(()), self.waiter());
        for partner in partners {
            let (_, has_come) = self.watch(partner);
            loop {
                let state = self.check_running(partner);
                match state {
                    _ if has_come() => break,
                    Ok(()) => waiter.pause_for(Some(Awaited::Partner(partner))),
                    Err(Error::Stopped(_)) => return state,
                    Err(_) => break outcome = state,
                }
            }
        }
        outcome
    }

    pub(crate) fn serve_pair(&self, from: Rank) -> Option<Vec<u8>> {
        // ORDERING(pair-count): publishes the writes that came before the letter.
        self.network.get()?.pair_counts[from.index()].fetch_add(1, Release);
        Some(Vec::new())
    }
}
