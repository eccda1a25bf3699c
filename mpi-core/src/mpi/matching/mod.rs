//! Messages that are received by communicator, sender and tag, in the order in which they were sent (MPI 4.0, 3.5).
//!
//! A short message is copied to its receiver. Of a long one only an *offer* is sent, and the receiver gets the data from
//! the sender's buffer by the usual routes. Every wait of this process makes progress on both.

mod engine;
mod ring;

use std::sync::LazyLock;

use parking_lot::Mutex;

use super::{Data, Process, Result, Status, world};
use crate::wire::{pack, unpack};
use engine::Engine;

mod kind {
    pub const DATA: u32 = 0;
    /// Its payload is the data's address and the sender's ticket.
    pub const OFFER: u32 = 1;
    /// The offer whose ticket is in `bytes` has been taken.
    pub const TAKEN: u32 = 2;
    /// The sender's later messages are in the ring whose address is in `bytes`.
    pub const RING: u32 = 3;
}

#[repr(C)]
#[derive(Clone, Copy)]
struct Envelope {
    context: u32,
    source: u32,
    tag: i32,
    kind: u32,
    bytes: usize,
}

impl Envelope {
    fn to_words(self, from: Process) -> [[u8; 8]; 4] {
        let join = |high: u32, low: u32| (high as usize) << 32 | low as usize;
        pack([from.to_word(), join(self.context, self.source), join(self.tag as u32, self.kind), self.bytes])
    }

    fn from_bytes(letter: &[u8]) -> Option<(Process, Self, &[u8])> {
        let ([from, first, second, bytes], payload) = unpack(letter)?;
        let (context, source, tag, kind) = ((first >> 32) as u32, first as u32, (second >> 32) as i32, second as u32);
        let from = Some(Process::from_word(from))
            .filter(|from| from.in_this_job().is_none_or(|rank| rank.index() < world().size()))?;
        Some((from, Self { context, source, tag, kind, bytes }, payload))
    }

    fn status(&self) -> Status {
        Status { source: self.source as usize, tag: self.tag, bytes: self.bytes }
    }
}

/// Which messages a receive takes. `None` matches any.
#[derive(Clone, Copy)]
pub struct Pattern {
    pub context: u32,
    pub source: Option<(usize, Process)>,
    pub tag: Option<i32>,
}

impl Pattern {
    #[inline]
    fn matches(&self, envelope: &Envelope) -> bool {
        self.context == envelope.context
            && self.source.is_none_or(|(rank, _)| rank == envelope.source as usize)
            && self.tag.is_none_or(|tag| tag == envelope.tag)
    }
}

static ENGINE: LazyLock<Mutex<Engine>> = LazyLock::new(Mutex::default);

/// For every wait. One within the engine finds it locked.
pub fn progress() -> bool {
    ENGINE.try_lock().is_some_and(|mut engine| engine.progress())
}

/// For a caller that polls in a loop of its own.
pub fn poll() {
    if !(world().collect_mail() | world().serve_requests() | progress()) {
        world().relax();
    }
}

/// A send or a receive. If it is dropped early, it goes on by itself.
pub enum Request {
    Complete(Result<Status>),
    Pending { ticket: usize, peer: Option<Process> },
}

/// A message that a probe has set aside.
pub struct Message(engine::Arrival);

impl Message {
    pub fn status(&self) -> Status {
        self.0.envelope.status()
    }

    /// # Safety
    /// `data` is writable.
    pub unsafe fn receive(&self, data: &Data) -> Result<Status> {
        // SAFETY: the caller vouches for it.
        unsafe { ENGINE.lock().take(self.0.from, self.0.envelope, &self.0.payload, data) }
    }
}

/// # Safety
/// `data` is readable until the request is complete.
#[inline]
pub unsafe fn send(
    to: Process,
    (context, source, tag): (u32, usize, i32),
    data: &Data,
    is_synchronous: bool,
) -> Result<Request> {
    let envelope = Envelope { context, source: source as u32, tag, kind: kind::DATA, bytes: data.bytes() };
    // SAFETY: the caller vouches for it.
    let ticket = unsafe { ENGINE.lock().send(to, envelope, data, is_synchronous)? };
    Ok(ticket.map_or(Request::Complete(Ok(Status::default())), |ticket| Request::Pending { ticket, peer: Some(to) }))
}

/// # Safety
/// `data` is writable until the request is complete.
#[inline]
pub unsafe fn receive(pattern: Pattern, data: Data) -> Request {
    let engine = &mut *ENGINE.lock();
    if let Some(early) =
        engine.early.iter().position(|early| pattern.matches(&early.envelope)).and_then(|at| engine.early.remove(at))
    {
        // SAFETY: the caller vouches for it.
        return Request::Complete(unsafe { engine.take(early.from, early.envelope, &early.payload, &data) });
    }
    let ticket = engine.new_ticket();
    engine.posted.push_back((pattern, data, ticket));
    Request::Pending { ticket, peer: pattern.source.map(|(_, process)| process) }
}

impl Pattern {
    /// The first message that has come and matches.
    pub fn peek(&self) -> Option<Status> {
        ENGINE.lock().early.iter().find(|early| self.matches(&early.envelope)).map(|early| early.envelope.status())
    }

    pub fn claim(&self) -> Option<Message> {
        let early = &mut ENGINE.lock().early;
        early.remove(early.iter().position(|early| self.matches(&early.envelope))?).map(Message)
    }

    /// Waits until `look` finds something. It fails if the sender has left.
    pub fn wait_for<T>(&self, look: impl Fn(&Self) -> Option<T>) -> Result<T> {
        wait(|| {
            let desertion = desertion(self.source.map(|(_, process)| process));
            look(self).map(Ok).or(desertion.map(Err))
        })
    }
}

/// Waits until `poll` gives a value, making progress on all messages.
pub fn wait<T>(mut poll: impl FnMut() -> Option<T>) -> T {
    world().wait(|| {
        poll().or_else(|| {
            while progress() {
                if let Some(value) = poll() {
                    return Some(value);
                }
            }
            None
        })
    })
}

/// Waits until all that this process has sent is on its way. Once it has left, its peers expect nothing more.
pub fn flush() {
    wait(|| ENGINE.lock().is_flushed().then_some(()));
}

/// Why `peer` will send nothing more, after taking in all that it has sent.
#[inline]
fn desertion(peer: Option<Process>) -> Option<super::Error> {
    let error = world().has_departures().then(|| world().check_running(peer?.in_this_job()?).err())??;
    while world().collect_mail() | progress() {}
    Some(error.into())
}

impl Request {
    /// The outcome, if it is complete. That the peer has left is no error yet, as the program may still cancel.
    #[inline]
    pub fn test(&mut self) -> Option<&Result<Status>> {
        self.test_or(None)
    }

    /// Whether its peer has left, so that [`Self::wait`] returns at once.
    #[inline]
    pub fn is_deserted(&self) -> bool {
        self.desertion().is_some()
    }

    #[inline]
    fn desertion(&self) -> Option<super::Error> {
        if let Self::Pending { peer, .. } = *self { desertion(peer) } else { None }
    }

    /// If it is not complete, a `desertion` becomes its outcome.
    #[inline]
    fn test_or(&mut self, desertion: Option<super::Error>) -> Option<&Result<Status>> {
        if let Self::Pending { ticket, peer } = *self {
            let engine = &mut *ENGINE.lock();
            peer.and_then(engine::slot_of).inspect(|&slot| _ = engine.read_from(slot));
            if engine.tickets[ticket].outcome.is_none() {
                engine.tickets[ticket].outcome = Some(Err(desertion?));
                engine.posted.retain(|&(.., posted)| posted != ticket);
            }
            std::mem::forget(std::mem::replace(self, Self::Complete(engine.free_ticket(ticket)?)));
        }
        if let Self::Complete(outcome) = self { Some(outcome) } else { None }
    }

    #[inline]
    pub fn wait(mut self) -> Result<Status> {
        let is_near = matches!(self, Self::Pending { peer: Some(peer), .. } if engine::slot_of(peer).is_some());
        let look = || self.test_or(self.desertion()).cloned();
        // Only that neighbour's ring needs watching closely.
        if is_near { world().wait(look) } else { wait(look) }
    }

    /// Withdraws a receive that has met no message. Returns whether it has.
    pub fn cancel(&mut self) -> bool {
        let Self::Pending { ticket, .. } = *self else { return false };
        let engine = &mut *ENGINE.lock();
        let posted =
            engine.posted.iter().position(|&(.., posted)| posted == ticket).and_then(|at| engine.posted.remove(at));
        posted.inspect(|_| engine.tickets[ticket].outcome = Some(Ok(Status::default()))).is_some()
    }
}

impl Drop for Request {
    #[inline]
    fn drop(&mut self) {
        if let Self::Pending { ticket, .. } = *self {
            let engine = &mut *ENGINE.lock();
            engine.tickets[ticket].is_abandoned = true;
            if engine.tickets[ticket].outcome.is_some() {
                engine.free_ticket(ticket);
            }
        }
    }
}
