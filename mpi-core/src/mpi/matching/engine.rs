//! The queues of receives and of messages that came early, and the routes between processes.

use std::collections::VecDeque;

use super::ring::{LARGEST_PAYLOAD, Reader, Writer};
use super::{Envelope, Pattern, kind};
use crate::message::Kind;
use crate::mpi::datatype::room;
use crate::mpi::{Class, Data, Error, Process, Result, Status, spawn, world};
use crate::section::Section;
use crate::wire::{pack, unpack};
use crate::{Rank, heap};

/// Up to this size, a message to another host is sent at once.
const LARGEST_LETTER: usize = 64 << 10;

/// A message that no receive has taken yet.
pub struct Arrival {
    pub from: Process,
    pub envelope: Envelope,
    pub payload: Vec<u8>,
}

#[derive(Default)]
pub struct Ticket {
    pub outcome: Option<Result<Status>>,
    /// Nobody will ask for the outcome.
    pub is_abandoned: bool,
    /// The packed data of a send that the receiver will get.
    packed: Vec<u8>,
}

/// What waits for room in a ring.
struct Delayed {
    envelope: Envelope,
    payload: Vec<u8>,
    completes: Option<usize>,
}

#[derive(Default)]
struct Neighbour {
    writer: Option<Writer>,
    delayed: VecDeque<Delayed>,
    reader: Option<Reader>,
}

#[derive(Default)]
pub struct Engine {
    pub tickets: Vec<Ticket>,
    free_tickets: Vec<usize>,
    pub early: VecDeque<Arrival>,
    pub posted: VecDeque<(Pattern, Data, usize)>,
    /// By slot.
    neighbours: Vec<Neighbour>,
    /// The slots with a reader or a writer.
    active: Vec<usize>,
}

impl Engine {
    #[inline]
    pub fn new_ticket(&mut self) -> usize {
        self.free_tickets.pop().unwrap_or_else(|| {
            self.tickets.push(Ticket::default());
            self.tickets.len() - 1
        })
    }

    #[inline]
    pub fn free_ticket(&mut self, ticket: usize) -> Option<Result<Status>> {
        self.free_tickets.push(ticket);
        std::mem::take(&mut self.tickets[ticket]).outcome
    }

    #[inline]
    fn complete(&mut self, ticket: usize, outcome: Result<Status>) {
        match self.tickets.get_mut(ticket) {
            Some(entry) if entry.is_abandoned => drop(self.free_ticket(ticket)),
            Some(entry) => entry.outcome = Some(outcome),
            None => {}
        }
    }

    fn neighbour(&mut self, slot: usize) -> &mut Neighbour {
        if self.neighbours.is_empty() {
            self.neighbours.resize_with(world().neighbours().len(), Neighbour::default);
        }
        if self.neighbours[slot].writer.is_none() && self.neighbours[slot].reader.is_none() {
            self.active.push(slot);
        }
        &mut self.neighbours[slot]
    }

    fn send_letter(to: Process, envelope: Envelope, payload: &[u8]) -> Result<()> {
        let header = envelope.to_words(Process::own());
        match to.in_this_job() {
            Some(rank) => {
                Ok(world().notify(rank, Kind::Tagged, &[header.as_flattened(), payload], crate::network::Debt::Note)?)
            }
            None => spawn::send(to, &[header.as_flattened(), payload]),
        }
    }

    /// If the message must wait for room and `completes` a send, returns a ticket for when it has gone.
    #[inline]
    fn transmit(&mut self, to: Process, envelope: Envelope, payload: &[u8], completes: bool) -> Result<Option<usize>> {
        let Some(slot) = slot_of(to) else { return Self::send_letter(to, envelope, payload).map(|()| None) };
        if to == Process::own() {
            self.accept(to, envelope, payload);
            return Ok(None);
        }
        if self.neighbours.get(slot).is_none_or(|neighbour| neighbour.writer.is_none()) {
            let writer = Writer::new().ok_or(crate::Error::OutOfMemory)?;
            Self::send_letter(to, Envelope { kind: kind::RING, bytes: writer.address(), ..envelope }, &[])?;
            self.neighbour(slot).writer = Some(writer);
        }
        let Neighbour { writer, delayed, .. } = &mut self.neighbours[slot];
        if delayed.is_empty() && writer.as_mut().is_some_and(|writer| writer.write(envelope, payload)) {
            world().host.wake_after_update(slot);
            return Ok(None);
        }
        let completes = completes.then(|| self.new_ticket());
        self.neighbours[slot].delayed.push_back(Delayed { envelope, payload: payload.to_vec(), completes });
        Ok(completes)
    }

    /// Returns a ticket, unless the send is complete already.
    ///
    /// # Safety
    /// `data` is readable until then.
    #[inline]
    pub unsafe fn send(
        &mut self,
        to: Process,
        mut envelope: Envelope,
        data: &Data,
        is_synchronous: bool,
    ) -> Result<Option<usize>> {
        let (bytes, mut packed) = (envelope.bytes, Vec::new());
        // SAFETY: the caller vouches for the data.
        let payload = unsafe {
            match data.contiguous() {
                _ if bytes == 0 => &[][..],
                Some(address) => std::slice::from_raw_parts(address as *const u8, bytes),
                None => {
                    packed = data.packed()?;
                    std::slice::from_raw_parts(packed.as_ptr(), bytes)
                }
            }
        };
        let limit = match to.in_this_job() {
            Some(_) if to == Process::own() => usize::MAX,
            Some(rank) if world().is_local(rank) => LARGEST_PAYLOAD,
            Some(_) => LARGEST_LETTER,
            None => usize::MAX,
        };
        if bytes <= limit && !is_synchronous {
            return self.transmit(to, envelope, payload, true);
        }
        // Another job cannot get the data, so it follows the offer.
        let (ticket, attached) = (self.new_ticket(), if to.in_this_job().is_none() { payload } else { &[] });
        (self.tickets[ticket].packed, envelope.kind) = (packed, kind::OFFER);
        self.transmit(
            to,
            envelope,
            &[pack([payload.as_ptr() as usize, ticket]).as_flattened(), attached].concat(),
            false,
        )?;
        Ok(Some(ticket))
    }

    #[inline]
    fn accept(&mut self, from: Process, envelope: Envelope, payload: &[u8]) {
        match envelope.kind {
            kind::TAKEN => self.complete(envelope.bytes, Ok(Status::default())),
            kind::RING => {
                if let Some(slot) =
                    slot_of(from).filter(|_| world().is_shared(envelope.bytes, 1) && !heap::owns(envelope.bytes))
                {
                    // SAFETY: that process made the ring for this one.
                    self.neighbour(slot).reader = Some(unsafe { Reader::at(envelope.bytes) });
                }
            }
            _ => match self
                .posted
                .iter()
                .position(|(pattern, ..)| pattern.matches(&envelope))
                .and_then(|at| self.posted.remove(at))
            {
                Some((_, data, ticket)) => {
                    // SAFETY: whoever posted the receive vouches for the buffer.
                    let outcome = unsafe { self.take(from, envelope, payload, &data) };
                    self.complete(ticket, outcome);
                }
                None => self.early.push_back(Arrival { from, envelope, payload: payload.to_vec() }),
            },
        }
    }

    /// Puts a message in the receiver's buffer.
    ///
    /// # Safety
    /// `data` is writable.
    #[inline]
    pub unsafe fn take(&mut self, from: Process, envelope: Envelope, payload: &[u8], data: &Data) -> Result<Status> {
        let bytes = envelope.bytes.min(data.bytes());
        // SAFETY: the caller vouches for the buffer, and the sender for what it offers.
        unsafe {
            match unpack(payload).filter(|_| envelope.kind == kind::OFFER) {
                None => data.unpack(&payload[..bytes.min(payload.len())]),
                Some(([address, ticket], attached)) => {
                    let fetched = match from.in_this_job() {
                        Some(rank) => fetch(rank, &Section::scalar(address, bytes), data),
                        None => {
                            data.unpack(&attached[..bytes.min(attached.len())]);
                            Ok(())
                        }
                    };
                    self.transmit(from, Envelope { kind: kind::TAKEN, bytes: ticket, ..envelope }, &[], false)
                        .and(fetched)?;
                }
            }
        }
        if envelope.bytes > bytes {
            return Err(truncated(envelope, bytes));
        }
        Ok(envelope.status())
    }

    /// Takes in one message of a neighbour. More would come early, and cost a copy each.
    #[inline]
    pub fn read_from(&mut self, slot: usize) -> bool {
        let Some(reader) = self.neighbours.get_mut(slot).and_then(|neighbour| neighbour.reader.as_mut()) else {
            return false;
        };
        let Some((envelope, payload)) = reader.read() else { return false };
        let (reader, world) = (*reader, world());
        self.accept(Process { rank: world.neighbours()[slot], ..Process::own() }, envelope, payload);
        if reader.release() {
            world.host.wake(slot);
        }
        true
    }

    fn write_delayed(&mut self, slot: usize) -> bool {
        let mut any = false;
        while let Neighbour { writer: Some(writer), delayed, .. } = &mut self.neighbours[slot]
            && delayed.front().is_some_and(|first| writer.write(first.envelope, &first.payload))
        {
            delayed
                .pop_front()
                .and_then(|sent| sent.completes)
                .into_iter()
                .for_each(|ticket| self.complete(ticket, Ok(Status::default())));
            world().host.wake_after_update(slot);
            any = true;
        }
        any
    }

    /// Whether nothing waits for room in the ring to a process that still runs.
    pub fn is_flushed(&self) -> bool {
        let has_left = |slot: usize| world().check_running(world().neighbours()[slot]).is_err();
        self.active.iter().all(|&slot| self.neighbours[slot].delayed.is_empty() || has_left(slot))
    }

    /// Looks at every route. Returns whether anything has moved.
    pub fn progress(&mut self) -> bool {
        let mut any = false;
        while let Some(letter) = world().take_tagged() {
            if let Some((from, envelope, payload)) = Envelope::from_bytes(&letter) {
                self.accept(from, envelope, payload);
            }
            any = true;
        }
        for index in 0..self.active.len() {
            any |= self.read_from(self.active[index]) | self.write_delayed(self.active[index]);
        }
        any
    }
}

/// It tells the source and the tag, which a receive with wildcards cannot know otherwise (MPI 4.0, 3.2.4).
#[cold]
fn truncated(envelope: Envelope, bytes: usize) -> Error {
    let problem = format!("a message of {} bytes came for a buffer of {bytes}", envelope.bytes);
    Error { received: Some(Box::new(Status { bytes, ..envelope.status() })), ..Error::new(Class::Truncate, problem) }
}

#[inline]
pub fn slot_of(process: Process) -> Option<usize> {
    world().placement.slot_of(process.in_this_job()?)
}

unsafe fn fetch(rank: Rank, from: &Section, data: &Data) -> Result<()> {
    // SAFETY: the caller vouches for both, and a successful get fills the room that is made for it.
    unsafe {
        if let Some(address) = data.contiguous() {
            return Ok(world().get(rank, from, address as *mut u8)?);
        }
        let mut packed = room(from.bytes())?;
        world().get(rank, from, packed.as_mut_ptr())?;
        data.unpack(std::slice::from_raw_parts(packed.as_ptr(), from.bytes()));
    }
    Ok(())
}
