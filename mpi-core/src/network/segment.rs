//! The two ends of a segment (Fortran 2018, 11.6.2).
//!
//! Before this process releases another, every target must have applied its writes, except that writes to the one
//! process that it releases arrive ahead of the release anyway. After it has waited, it must forget what it has cached.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{Ordering, fence};

use super::{Debt, Network};
use crate::message::Kind;
use crate::{Rank, Result, World};

impl Network {
    /// Has every peer but `rider` confirm the debts of at least that weight. One that has gone needs nothing.
    #[inline(never)]
    fn settle(&self, world: &World, least: Debt, rider: Option<Rank>) -> Result<()> {
        let mut due = Vec::new();
        {
            let super::Exchange { engine, creditors, .. } = &mut *self.exchange.lock();
            let mut has_stragglers = false;
            creditors.retain(|&rank| {
                let debt = &mut engine.peer(rank).outbox.debt;
                if *debt >= least && Some(rank) != rider {
                    *debt = Debt::None;
                    due.push(rank);
                }
                has_stragglers |= *debt == Debt::Data;
                *debt != Debt::None
            });
            self.has_stragglers.store(has_stragglers, Relaxed);
        }
        let ask = |rank| Some((rank, world.begin_request(rank, Kind::Confirm, &[]).ok()?));
        for (rank, call) in due.into_iter().filter_map(ask).collect::<Vec<_>>() {
            let _: Result<_> = world.await_reply(rank, call, None, || ());
        }
        self.refusal.lock().take().map_or(Ok(()), Err)
    }
}

impl World {
    /// Comes before anything that releases other processes. `only` is the one process released, if there is just one.
    #[inline]
    pub(crate) fn release(&self, only: Option<Rank>) -> Result<()> {
        self.release_debts(Debt::Signal, only)
    }

    #[inline]
    pub(crate) fn release_debts(&self, least: Debt, only: Option<Rank>) -> Result<()> {
        self.network.get().map_or(Ok(()), |network| network.settle(self, least, only))
    }

    /// Ends a segment without releasing anyone: writes set off, and need only arrive before an atomic is changed.
    #[inline]
    pub(crate) fn end_segment(&self) {
        if let Some(network) = self.network.get() {
            let mut exchange = network.exchange.lock();
            exchange.transmit_all();
            network.has_stragglers.store(!exchange.creditors.is_empty(), Relaxed);
        }
    }

    /// An atomic on `rank` may release any process, so the writes of earlier segments must have arrived.
    #[inline]
    pub(crate) fn settle_stragglers(&self, rank: Rank) -> Result<()> {
        let Some(network) = self.network.get() else { return Ok(()) };
        network.has_used_atomic.store(true, Relaxed);
        if network.has_stragglers.load(Relaxed) { network.settle(self, Debt::Data, Some(rank)) } else { Ok(()) }
    }

    /// Starts a segment that follows no other process's, unless atomics have ordered the two.
    pub(crate) fn acquire_from_atomics(&self) {
        if self.network.get().is_some_and(|network| network.has_used_atomic.swap(false, Relaxed)) {
            self.acquire();
        }
    }

    /// Comes after every wait for another process.
    #[inline]
    pub(crate) fn acquire(&self) {
        if let Some(network) = self.network.get().filter(|network| network.cache_is_in_use.load(Relaxed)) {
            let mut cache = network.cache.lock();
            network.cache_is_in_use.store(false, Relaxed);
            cache.clear();
        }
    }

    /// Completes this process's writes, and makes its later reads see what others have completed.
    #[inline(always)]
    pub fn order_memory(&self) -> Result<()> {
        // Atomics are sequentially consistent, so this need only keep other accesses on their side of one.
        fence(Ordering::AcqRel);
        if self.network.get().is_none() { Ok(()) } else { self.order_network() }
    }

    #[cold]
    fn order_network(&self) -> Result<()> {
        let outcome = self.release(None);
        self.acquire();
        outcome
    }
}
