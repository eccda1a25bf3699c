//! Messages between processes, which arrive in the order in which each sender sent them.
//!
//! *Collecting* moves mail out of shared memory and never sends, so it is safe in any wait. *Serving* answers the
//! requests collected, one at a time; a handler that waits serves further requests meanwhile.

mod call;
mod tagged;

use std::collections::{BTreeMap, VecDeque};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU64, AtomicUsize, fence};

use parking_lot::{Mutex, ReentrantMutex};

use crate::host::mailbox::{CELL_BYTES, CELLS_PER_SENDER, Fragment};
use crate::{Error, Rank, Result, World};
pub use tagged::Message;

/// What a message is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Reply,
    Tagged,
    Read,
    Write,
    Update,
    Client,
}

impl Kind {
    const ALL: [Self; 6] = [Self::Reply, Self::Tagged, Self::Read, Self::Write, Self::Update, Self::Client];
}

struct Letter {
    from: Rank,
    kind: Kind,
    /// The number of the call that it makes or answers.
    call: u64,
    body: Vec<u8>,
}

#[derive(Default)]
struct Trays {
    /// Messages of which only the first fragments have come, by sender.
    incomplete: BTreeMap<usize, Vec<u8>>,
    requests: VecDeque<Letter>,
    replies: BTreeMap<u64, Vec<u8>>,
    tagged: VecDeque<Letter>,
}

/// Answers a request from another process.
pub type Handler = fn(from: Rank, request: &[u8]) -> Vec<u8>;

#[derive(Default)]
pub(crate) struct PostOffice {
    /// Held for a whole message, so that its fragments stay together.
    sending: Mutex<()>,
    trays: Mutex<Trays>,
    serving: ReentrantMutex<()>,
    waiting_requests: AtomicUsize,
    last_call: AtomicU64,
    client: OnceLock<Handler>,
}

impl PostOffice {
    fn sort(&self, trays: &mut Trays, letter: Letter) {
        match letter.kind {
            Kind::Reply => drop(trays.replies.insert(letter.call, letter.body)),
            Kind::Tagged => trays.tagged.push_back(letter),
            _ => {
                trays.requests.push_back(letter);
                self.waiting_requests.fetch_add(1, SeqCst);
            }
        }
    }
}

impl World {
    /// Returns once `body` may be reused. The receiver may not have seen it yet.
    fn post(&self, to: Rank, kind: Kind, call: u64, body: &[u8]) -> Result<()> {
        if to == self.rank() {
            self.post.sort(&mut self.post.trays.lock(), Letter { from: to, kind, call, body: body.to_vec() });
            self.host.wake(self.host.slot());
            return Ok(());
        }
        let _sending = self.post.sending.lock();
        let (label, sender) = (call << 8 | kind as u64, self.host.slot());
        for data in body.chunks(CELL_BYTES).chain(body.is_empty().then_some(body)) {
            let cell = self.free_cell();
            self.check_alive(to)?;
            let fragment = Fragment { sender, label, message_bytes: body.len(), data };
            // SAFETY: `free_cell` gave one of ours, and the lock keeps other threads from taking it.
            unsafe { self.host.mailboxes()[to.index()].post(self.host.cells(), cell, to.index(), &fragment) };
            self.host.wake(to.index());
        }
        Ok(())
    }

    fn free_cell(&self) -> usize {
        let ours = self.host.slot() * CELLS_PER_SENDER..(self.host.slot() + 1) * CELLS_PER_SENDER;
        let holder = |cell: usize| self.host.cells()[cell].receiver().map(|slot| Rank(slot as u32));
        let mut waiter = self.waiter().without_serving();
        let mut urged = false;
        loop {
            if let Some(cell) =
                ours.clone().find(|&cell| holder(cell).is_none_or(|rank| self.check_alive(rank).is_err()))
            {
                return cell;
            }
            if !urged && Self::is_overdue(&waiter) {
                let mut holders: Vec<_> = ours.clone().filter_map(holder).collect();
                holders.dedup();
                holders.into_iter().for_each(|rank| self.urge(rank));
                urged = true;
            }
            waiter.pause();
        }
    }

    /// A process that waits collects its mail within this time. One that computes must be interrupted.
    fn is_overdue(waiter: &crate::wait::Waiter) -> bool {
        waiter.is_drowsy() || waiter.elapsed() > 3_000
    }

    /// Makes sure that `rank` attends to its mail, or is known to have gone.
    fn urge(&self, rank: Rank) {
        if !self.ring_doorbell(rank) {
            self.mark(rank, crate::State::Failed);
        }
    }

    #[inline]
    pub(crate) fn has_mail(&self) -> bool {
        !self.host.mailboxes()[self.host.slot()].is_empty()
    }

    /// Returns whether there was any.
    pub(crate) fn collect_mail(&self) -> bool {
        if !self.has_mail() {
            return false;
        }
        let mut senders = Vec::new();
        let mut trays = self.post.trays.lock();
        self.host.mailboxes()[self.host.slot()].drain(self.host.cells(), |fragment| {
            let started = trays.incomplete.remove(&fragment.sender);
            let mut body = started.unwrap_or_else(|| Vec::with_capacity(fragment.message_bytes));
            body.extend_from_slice(fragment.data);
            senders.push(fragment.sender);
            if body.len() < fragment.message_bytes {
                trays.incomplete.insert(fragment.sender, body);
            } else {
                let (from, kind) = (Rank(fragment.sender as u32), Kind::ALL[usize::from(fragment.label as u8)]);
                self.post.sort(&mut trays, Letter { from, kind, call: fragment.label >> 8, body });
            }
        });
        drop(trays);
        // Senders may be waiting for their cells, and our other threads for these messages.
        senders.dedup();
        senders.into_iter().chain([self.host.slot()]).for_each(|slot| self.host.wake(slot));
        true
    }

    /// Returns whether it served any.
    pub(crate) fn serve_requests(&self) -> bool {
        let mut served = false;
        // A thread that finds another serving leaves its requests to that one, which looks again after unlocking.
        while self.post.waiting_requests.load(SeqCst) > 0 {
            let Some(serving) = self.post.serving.try_lock() else { break };
            let request = self.post.trays.lock().requests.pop_front();
            if let Some(request) = request {
                self.post.waiting_requests.fetch_sub(1, Relaxed);
                let reply = self.answer(&request);
                // The only error is that the caller has failed, and then nobody wants the reply.
                let _: std::result::Result<(), Error> = self.post(request.from, Kind::Reply, request.call, &reply);
                served = true;
            }
            drop(serving);
            fence(SeqCst);
        }
        served
    }

    fn answer(&self, request: &Letter) -> Vec<u8> {
        match request.kind {
            Kind::Read => crate::rma::serve_read(&request.body),
            Kind::Write => crate::rma::serve_write(&request.body),
            Kind::Update => crate::word::serve_update(&request.body),
            Kind::Client => self.post.client.wait()(request.from, &request.body),
            Kind::Reply | Kind::Tagged => unreachable!("these are not sorted among the requests"),
        }
    }
}
