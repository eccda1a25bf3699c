//! Messages between processes, which arrive in the order in which each sender sent them.
//!
//! *Collecting* moves mail out of shared memory and never sends, so it is safe in any wait. *Serving* answers the
//! requests collected, one at a time; a handler that waits serves further requests meanwhile.

mod call;
mod letter;

use std::collections::{BTreeMap, VecDeque};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU64, AtomicUsize, fence};

use parking_lot::{Mutex, ReentrantMutex};

use crate::host::mailbox::{CELL_BYTES, CELLS_PER_SENDER, Fragment};
use crate::network::{Debt, Haste};
use crate::wire::{pack, unpack};
use crate::{Rank, Result, World, rma};
pub(crate) use letter::{Kind, Letter};

#[derive(Default)]
struct Trays {
    /// Messages of which only the first fragments have come, by sender.
    incomplete: BTreeMap<usize, Vec<u8>>,
    requests: VecDeque<Letter>,
    replies: BTreeMap<u64, Vec<u8>>,
    tagged: VecDeque<Vec<u8>>,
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

impl World {
    fn sort(&self, trays: &mut Trays, letter: Letter) {
        self.detector.received.fetch_add(letter.kind.can_end_wait().into(), Relaxed);
        match letter.kind {
            Kind::Reply | Kind::Verdict => drop(trays.replies.insert(letter.call, letter.body)),
            Kind::Tagged => trays.tagged.push_back(letter.body),
            _ => {
                trays.requests.push_back(letter);
                self.post.waiting_requests.fetch_add(1, SeqCst);
            }
        }
    }

    /// Returns once `body` may be reused. The receiver may not have seen it yet.
    pub(crate) fn post(&self, to: Rank, kind: Kind, call: u64, body: &[u8]) -> Result<()> {
        let Some(slot) = self.placement.slot_of(to) else {
            return self.network.wait().post(self, to, kind.label(call), &[body], Debt::None, Haste::Now);
        };
        self.count_sent(kind);
        if to == self.rank() {
            self.sort(&mut self.post.trays.lock(), Letter { from: to, kind, call, body: body.to_vec() });
            self.host.wake(self.host.slot());
            return Ok(());
        }
        let _sending = self.post.sending.lock();
        let (label, sender) = (kind.label(call), self.host.slot());
        for data in body.chunks(CELL_BYTES).chain(body.is_empty().then_some(body)) {
            let cell = self.free_cell();
            self.check_present(to)?;
            let fragment = Fragment { sender, label, message_bytes: body.len(), data };
            // SAFETY: `free_cell` gave one of ours, and the lock keeps other threads from taking it.
            unsafe { self.host.mailboxes()[slot].post(self.host.cells(), cell, slot, &fragment) };
            self.host.wake(slot);
        }
        Ok(())
    }

    fn free_cell(&self) -> usize {
        let ours = self.host.slot() * CELLS_PER_SENDER..(self.host.slot() + 1) * CELLS_PER_SENDER;
        let holder = |cell: usize| self.host.cells()[cell].receiver().map(|slot| self.neighbours()[slot]);
        let mut waiter = self.waiter().without_serving();
        let mut urged = false;
        loop {
            if let Some(cell) = ours.clone().find(|&cell| holder(cell).is_none_or(|rank| self.is_gone(rank))) {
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
    pub(crate) fn urge(&self, rank: Rank) {
        if !self.ring_doorbell(rank) {
            self.mark_gone(rank, crate::State::Failed);
        }
    }

    #[inline]
    pub(crate) fn has_mail(&self) -> bool {
        !self.host.mailboxes()[self.host.slot()].is_empty()
    }

    /// Returns whether there was any.
    pub(crate) fn collect_mail(&self) -> bool {
        let from_afar = self
            .network
            .get()
            .is_some_and(|network| network.poll(self, |letter| self.sort(&mut self.post.trays.lock(), letter)));
        if from_afar {
            self.wake_own_threads();
        }
        if !self.has_mail() {
            return from_afar;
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
                let letter = Letter::new(self.neighbours()[fragment.sender], fragment.label, body);
                self.sort(&mut trays, letter.expect("a process of this host made the label"));
            }
        });
        drop(trays);
        // Senders may be waiting for their cells, and our other threads for these messages.
        senders.dedup();
        senders.into_iter().chain([self.host.slot()]).for_each(|slot| self.host.wake(slot));
        true
    }

    /// The oldest message that has been collected for [`crate::mpi`].
    pub(crate) fn take_tagged(&self) -> Option<Vec<u8>> {
        self.post.trays.lock().tagged.pop_front()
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
                self.serve(request);
                served = true;
            }
            drop(serving);
            fence(SeqCst);
        }
        if served {
            self.wake_own_threads();
        }
        served
    }

    fn serve(&self, letter: Letter) {
        let Letter { from, kind, call, .. } = letter;
        let subject =
            if letter.kind == Kind::Client { [0] } else { unpack(&letter.body).map_or([0], |(words, _)| words) };
        match (self.answer(letter), call) {
            (reply, _) if matches!(kind, Kind::Probe | Kind::Roll) => {
                _ = self.post(from, Kind::Verdict, call, &reply.unwrap_or_default())
            }
            (reply, 1..) => self.reply(from, call, &reply.unwrap_or_default()),
            (None, 0) => _ = self.notify(from, Kind::Refusal, &[pack(subject).as_flattened()], Debt::None),
            (Some(_), 0) => {}
        }
    }

    /// `None` refuses a letter that is malformed, or names memory that this process lacks.
    fn answer(&self, letter: Letter) -> Option<Vec<u8>> {
        match letter.kind {
            Kind::Read => rma::serve_read(&letter.body),
            Kind::Write => rma::serve_write(&letter.body),
            Kind::Pour => self.network.get()?.serve_pour(&letter),
            Kind::Expect => self.network.get()?.serve_expect(&letter),
            Kind::Update => crate::word::serve_update(&letter.body),
            Kind::Client => Some(self.post.client.wait()(letter.from, &letter.body)).filter(|reply| !reply.is_empty()),
            Kind::Signal => crate::counter::serve_signal(&letter.body),
            Kind::Pair => self.serve_pair(letter.from),
            Kind::Lock => self.serve_lock(&letter),
            Kind::Note => self.registers.serve_note(letter.body),
            Kind::Roll => self.registers.serve_roll(&letter),
            Kind::CallOff => self.registers.serve_call_off(&letter),
            Kind::News => self.serve_news(&letter),
            Kind::Refusal => {
                let address = unpack(&letter.body).map_or(0, |([address], _)| address);
                self.network.get().inspect(|network| network.note_refusal(letter.from, address));
                Some(Vec::new())
            }
            Kind::Blame => self.serve_blame(letter.from),
            Kind::Probe => self.serve_probe(&letter),
            Kind::Confirm => Some(Vec::new()),
            Kind::Reply | Kind::Verdict | Kind::Tagged => unreachable!("these are not sorted among the requests"),
        }
    }
}
