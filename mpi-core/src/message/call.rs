//! Requests that another process answers, even while it computes or after it has stopped.

use std::sync::atomic::Ordering::Relaxed;

use super::{Handler, Kind};
use crate::network::{Debt, Haste};
use crate::{Awaited, Error, Rank, Result, World};

impl World {
    /// Sets the function that answers [`Self::call`]. It may run on any thread, and may itself make calls.
    pub fn answer_calls_with(&self, handler: Handler) {
        self.post.client.get_or_init(|| handler);
    }

    /// Has `rank` run its handler on `request`, and returns the answer. Both are aligned as `malloc` aligns.
    pub fn call(&self, rank: Rank, request: &[u8]) -> Result<Vec<u8>> {
        self.check_alive(rank)?;
        self.request(rank, Kind::Client, request)
    }

    /// As [`Self::call`], for a handler that changes the memory of `rank` and answers with nothing only to refuse. If it
    /// `may_lag`, it need be complete only as a put is, and a refusal may then be reported at the end of the segment.
    pub fn call_to_write(&self, rank: Rank, request: &[&[u8]], may_lag: bool) -> Result<()> {
        let network = self.network_to(rank);
        let outcome = match network.filter(|_| may_lag) {
            Some(network) => self
                .check_alive(rank)
                .and_then(|()| network.post(self, rank, Kind::Client.label(0), request, Debt::Data, Haste::Gathered)),
            None if self.call(rank, &request.concat())?.is_empty() => Err(Error::BadAddress { rank, address: 0 }),
            None => Ok(()),
        };
        network.inspect(|network| network.forget(rank, 0..usize::MAX));
        outcome
    }

    pub(crate) fn new_call(&self) -> u64 {
        self.post.last_call.fetch_add(1, Relaxed) + 1
    }

    pub(crate) fn begin_request(&self, rank: Rank, kind: Kind, body: &[u8]) -> Result<u64> {
        let call = self.new_call();
        self.post(rank, kind, call, body).map(|()| call)
    }

    pub(crate) fn request(&self, rank: Rank, kind: Kind, body: &[u8]) -> Result<Vec<u8>> {
        self.await_reply(rank, self.begin_request(rank, kind, body)?, None, || ())
    }

    /// Calls `meanwhile` whenever something may have changed.
    pub(crate) fn await_reply(
        &self,
        rank: Rank,
        call: u64,
        awaited: Option<Awaited>,
        mut meanwhile: impl FnMut(),
    ) -> Result<Vec<u8>> {
        let (mut waiter, mut needs_urging) = (self.waiter(), self.is_local(rank));
        loop {
            meanwhile();
            if let Some(reply) = self.post.trays.lock().replies.remove(&call) {
                return Ok(reply);
            }
            self.check_present(rank)?;
            if needs_urging && Self::is_overdue(&waiter) {
                self.urge(rank);
                needs_urging = false;
            } else {
                waiter.pause_for(awaited);
            }
        }
    }

    pub(crate) fn reply(&self, to: Rank, call: u64, body: &[u8]) {
        // The only error is that the caller has gone, and then nobody wants the reply.
        let _: Result<()> = self.post(to, Kind::Reply, call, body);
    }
}
