//! Requests that another process answers, even while it computes or after it has stopped.

use std::sync::atomic::Ordering::Relaxed;

use super::{Handler, Kind};
use crate::{Rank, Result, World};

impl World {
    /// Sets the function that answers [`Self::call`]. It may run on any thread, and may itself make calls.
    pub fn answer_calls_with(&self, handler: Handler) {
        self.post.client.get_or_init(|| handler);
    }

    /// Has `rank` run its handler on `request`, and returns the answer. Both are aligned as `malloc` aligns.
    pub fn call(&self, rank: Rank, request: &[u8]) -> Result<Vec<u8>> {
        self.request(rank, Kind::Client, request)
    }

    pub(crate) fn request(&self, rank: Rank, kind: Kind, body: &[u8]) -> Result<Vec<u8>> {
        let call = self.post.last_call.fetch_add(1, Relaxed) + 1;
        self.post(rank, kind, call, body)?;
        let (mut waiter, mut urged) = (self.waiter(), false);
        loop {
            if let Some(reply) = self.post.trays.lock().replies.remove(&call) {
                return Ok(reply);
            }
            self.check_alive(rank)?;
            if !urged && Self::is_overdue(&waiter) {
                self.urge(rank);
                urged = true;
            } else {
                waiter.pause();
            }
        }
    }
}
