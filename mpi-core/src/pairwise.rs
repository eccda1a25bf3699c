//! Synchronisation with chosen processes only. The k-th call that names a partner meets that partner's k-th.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::{Error, Rank, Result, World};

impl World {
    /// Meets each of `partners`, which must be distinct. Partners that have failed are reported after the others have
    /// been met; one that has stopped is reported at once.
    #[inline]
    pub fn synchronize_with(&self, partners: impl Iterator<Item = Rank> + Clone) -> Result<()> {
        let partners = partners.filter(|&partner| partner != self.rank());
        let me = self.host.slot();
        for partner in partners.clone() {
            let count = self.meetings[partner.index()].load(Relaxed).wrapping_add(1);
            self.meetings[partner.index()].store(count, Relaxed);
            // ORDERING(pair-count): publishes all that this process did before.
            self.host.pair_count(me, partner.index(), count).swap(count, Release);
            self.host.wake_after_update(partner.index());
        }
        let mut outcome = Ok(());
        let mut waiter = self.waiter();
        for partner in partners {
            let wanted = self.meetings[partner.index()].load(Relaxed);
            let theirs = self.host.pair_count(partner.index(), me, wanted);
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
                waiter.pause();
            }
            if let Err(Error::Stopped(_)) = outcome {
                break;
            }
        }
        outcome
    }
}
