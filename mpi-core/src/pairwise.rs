//! Synchronisation with chosen processes only. The k-th call that names a partner meets that partner's k-th.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::message::Kind;
use crate::network::Debt;
use crate::{Awaited, Error, Rank, Result, World};

impl World {
    /// Meets each of `partners`, which must be distinct. Partners that have failed are reported after the others have
    /// been met; one that has stopped is reported at once.
    #[inline]
    pub fn synchronize_with(&self, partners: impl Iterator<Item = Rank> + Clone) -> Result<()> {
        let partners = partners.filter(|&partner| partner != self.rank());
        let me = self.host.slot();
        if self.network.get().is_some() {
            let mut all = partners.clone();
            self.release(all.next().filter(|_| all.next().is_none()))?;
        }
        for partner in partners.clone() {
            let count = self.meetings[partner.index()].load(Relaxed).wrapping_add(1);
            self.meetings[partner.index()].store(count, Relaxed);
            if let Some(slot) = self.placement.slot_of(partner) {
                // ORDERING(pair-count): publishes all that this process did before.
                self.host.pair_count(me, slot, count).swap(count, Release);
                self.host.wake_after_update(slot);
            } else {
                // The wait below reports a partner that has gone.
                let _: Result<()> = self.notify(partner, Kind::Pair, &[], Debt::Note);
            }
        }
        let mut outcome = Ok(());
        let mut waiter = self.waiter();
        for partner in partners {
            let wanted = self.meetings[partner.index()].load(Relaxed);
            let theirs = match self.placement.slot_of(partner) {
                Some(slot) => self.host.pair_count(slot, me, wanted),
                None => &self.network.wait().pair_counts[partner.index()],
            };
            loop {
                let state = self.check_running(partner);
                // ORDERING(pair-count)
                if theirs.load(Acquire).wrapping_sub(wanted).cast_signed() >= 0 {
                    break;
                }
                if let Err(error) = state {
                    outcome = Err(error);
                    break;
                }
                waiter.pause_for(Some(Awaited::Partner(partner)));
            }
            if let Err(Error::Stopped(_)) = outcome {
                break;
            }
        }
        self.acquire();
        outcome
    }

    pub(crate) fn serve_pair(&self, from: Rank) -> Option<Vec<u8>> {
        // ORDERING(pair-count): publishes the writes that came before the letter.
        self.network.get()?.pair_counts[from.index()].fetch_add(1, Release);
        Some(Vec::new())
    }
}
