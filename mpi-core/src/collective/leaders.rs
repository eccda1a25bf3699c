//! The exchange among the leaders of a round, in a number of steps that grows with the logarithm of their count.
//!
//! Small data goes by recursive doubling, and large data by recursive halving and then doubling (Thakur, Rabenseifner and
//! Gropp, 2005). Partners are neighbours first, so elements combine in order. If the count is no power of two, the
//! first leaders pair up, and the second of each pair acts for both.

use std::ops::Range;

use super::span::Round;
use super::{Reduction, Signature};
use crate::message::Kind;
use crate::network::Debt;
use crate::section::Section;
use crate::wire::{pack, unpack};
use crate::{Awaited, Error, Rank, Result};

/// Steps are numbered by level, after these two. Each pass over the levels has a range of its own.
const FOLD_IN: usize = 0;
const FOLD_OUT: usize = 1;
const STEPS_PER_PASS: usize = 64;

#[derive(Clone, Copy)]
pub enum Bulk<'a> {
    Combine(Reduction<'a>),
    /// A broadcast from the leader with this index.
    From(usize),
}

pub struct Leaders<'a> {
    round: &'a Round<'a>,
    index: usize,
    levels: u32,
    /// How many pairs act as one.
    pairs: usize,
    first_step: usize,
    /// The count of departures that are known not to concern this round.
    harmless_departures: u32,
}

impl<'a> Leaders<'a> {
    pub fn new(round: &'a Round<'a>) -> Self {
        let (count, index) = (round.span.leaders.len(), round.span.run_of(round.communicator.position()));
        let levels = count.ilog2();
        Self { round, index, levels, pairs: count - (1 << levels), first_step: 0, harmless_departures: 0 }
    }

    fn rank(&self, index: usize) -> Rank {
        self.round.communicator.members()[self.round.span.leaders[index]]
    }

    /// A leader's number among the power of two that take part in the levels.
    fn seat(&self, index: usize) -> usize {
        if index < 2 * self.pairs { index / 2 } else { index - self.pairs }
    }

    fn partner(&self, level: u32) -> usize {
        let seat = self.seat(self.index) ^ 1 << level;
        if seat < self.pairs { 2 * seat + 1 } else { seat + self.pairs }
    }

    /// The other of this leader's pair, if it is in one.
    fn mate(&self) -> Option<usize> {
        (self.index < 2 * self.pairs).then_some(self.index ^ 1)
    }

    fn send(&self, to: usize, step: usize, data: &[u8]) -> Result<()> {
        let Round { communicator, number, signature, .. } = *self.round;
        let (purpose, detail) = signature.purpose();
        let key = pack([communicator.identity as usize, number as usize, self.first_step + step]);
        // The data comes first, where it is aligned.
        let parts = [data, pack([purpose as usize, detail as usize]).as_flattened(), key.as_flattened()].concat();
        communicator.world().notify(self.rank(to), Kind::Note, &[&parts], Debt::Note)
    }

    fn receive(&mut self, from: usize, step: usize) -> Result<Vec<u8>> {
        let Round { communicator, number, signature, .. } = *self.round;
        let (world, key) =
            (communicator.world(), [communicator.identity as usize, number as usize, self.first_step + step]);
        let mut waiter = world.waiter();
        let mut note = loop {
            if let Some(note) = world.registers.take_note(key, self.rank(from))? {
                break note;
            }
            // Members that have finished this round often stop before it ends here, so there is no hurry to ask.
            let departures = world.departure_count();
            if waiter.is_drowsy() && departures != self.harmless_departures {
                self.round.check_departed()?;
                self.harmless_departures = departures;
                waiter = world.waiter();
            } else {
                waiter.pause_for(Some(Awaited::Collective(communicator.identity, signature.operation)));
            }
        };
        let ([purpose, detail], _) = unpack(&note.split_off(note.len() - 16)).expect("that is two words");
        let theirs = Signature::from_purpose((purpose as u64, detail as u32));
        if theirs == signature {
            Ok(note)
        } else {
            Err(Error::Mismatch { rank: self.rank(from), ours: signature, theirs })
        }
    }

    fn swap(&mut self, level: u32, data: &[u8]) -> Result<Vec<u8>> {
        let (partner, step) = (self.partner(level), 2 + level as usize);
        self.send(partner, step, data)?;
        self.receive(partner, step)
    }

    /// Tells the other leaders that this round cannot complete.
    pub fn call_off(&self) {
        let (world, identity) = (self.round.communicator.world(), self.round.communicator.identity);
        for index in (0..self.round.span.leaders.len()).filter(|&index| index != self.index) {
            let _: Result<()> = world.notify(self.rank(index), Kind::CallOff, &[&identity.to_ne_bytes()], Debt::Note);
        }
    }

    pub fn barrier(&mut self) -> Result<()> {
        self.merge_all(&mut Vec::new(), |_, _| Vec::new())
    }

    /// Replaces every leader's `data` by the merger of all, in order.
    pub fn merge_all(&mut self, data: &mut Vec<u8>, merge: impl Fn(&[u8], &[u8]) -> Vec<u8>) -> Result<()> {
        match self.mate() {
            Some(mate) if mate > self.index => {
                self.send(mate, FOLD_IN, data)?;
                *data = self.receive(mate, FOLD_OUT)?;
                return Ok(());
            }
            Some(mate) => *data = merge(&self.receive(mate, FOLD_IN)?, data),
            None => {}
        }
        for level in 0..self.levels {
            let theirs = self.swap(level, data)?;
            *data = if self.partner(level) < self.index { merge(&theirs, data) } else { merge(data, &theirs) };
        }
        self.mate().map_or(Ok(()), |mate| self.send(mate, FOLD_OUT, data))
    }

    /// Reduces or broadcasts `bytes` at `data`. Notes carry only addresses, and each leader gets what it needs.
    ///
    /// # Safety
    /// `data` holds `bytes` in every leader, which is a whole number of elements.
    pub unsafe fn pass_bulk(&mut self, data: *mut u8, bytes: usize, how: Bulk) -> Result<()> {
        let (own, mut buffer) = ((data as usize).to_ne_bytes(), Buffers { data, how, scratch: Vec::new() });
        let (item, source) = match how {
            Bulk::Combine(reduction) => (reduction.item, None),
            Bulk::From(source) => (1, Some(source)),
        };
        let source_seat = source.map(|source| self.seat(source));
        // SAFETY: a part is read only after its owner's note says that it is ready, and the owner changes it only after
        // a later note from the reader. The last barrier ends all reading.
        unsafe {
            if let Some(mate) = self.mate().filter(|&mate| mate > self.index) {
                self.send(mate, FOLD_IN, &own)?;
                let theirs = self.receive(mate, FOLD_OUT)?;
                if source != Some(self.index) {
                    buffer.copy(self, mate, &theirs, 0..bytes)?;
                }
            } else {
                if let Some(mate) = self.mate() {
                    let theirs = self.receive(mate, FOLD_IN)?;
                    buffer.absorb(self, mate, &theirs, 0..bytes, source == Some(mate))?;
                }
                let (mut kept, mut given) = (0..bytes, Vec::new());
                for level in 0..self.levels {
                    let (partner, middle) = (self.partner(level), kept.start + kept.len() / item / 2 * item);
                    let (lower, upper) = (kept.start..middle, middle..kept.end);
                    let other;
                    (kept, other) = if partner < self.index { (upper, lower) } else { (lower, upper) };
                    given.push(other);
                    let theirs = self.swap(level, &own)?;
                    let has_data = source_seat.is_some_and(|seat| seat >> level == self.seat(partner) >> level);
                    buffer.absorb(self, partner, &theirs, kept.clone(), has_data)?;
                }
                self.first_step = STEPS_PER_PASS;
                for (level, part) in (0..self.levels).zip(given).rev() {
                    let theirs = self.swap(level, &own)?;
                    if source_seat != Some(self.seat(self.index)) {
                        buffer.copy(self, self.partner(level), &theirs, part)?;
                    }
                }
                self.first_step = 0;
                self.mate().map_or(Ok(()), |mate| self.send(mate, FOLD_OUT, &own))?;
            }
        }
        self.first_step = 2 * STEPS_PER_PASS;
        self.barrier()
    }
}

struct Buffers<'a> {
    data: *mut u8,
    how: Bulk<'a>,
    scratch: Vec<u128>,
}

impl Buffers<'_> {
    /// Gets `part` of the buffer whose address is in `note`.
    unsafe fn get(leaders: &Leaders, from: usize, note: &[u8], part: Range<usize>, to: *mut u8) -> Result<()> {
        let (rank, address) = (leaders.rank(from), unpack(note).map_or(0, |([address], _)| address));
        // SAFETY: the caller has room for the part.
        unsafe { leaders.round.communicator.world().get(rank, &Section::scalar(address + part.start, part.len()), to) }
    }

    unsafe fn copy(&self, leaders: &Leaders, from: usize, note: &[u8], part: Range<usize>) -> Result<()> {
        // SAFETY: the part lies within the data.
        unsafe { Self::get(leaders, from, note, part.clone(), self.data.add(part.start)) }
    }

    /// Combines another leader's `part` with ours, or in a broadcast takes it if that leader `has_data`.
    unsafe fn absorb(
        &mut self,
        leaders: &Leaders,
        from: usize,
        note: &[u8],
        part: Range<usize>,
        has_data: bool,
    ) -> Result<()> {
        // SAFETY: the part lies within the data, and the scratch space is made for it.
        unsafe {
            let Bulk::Combine(how) = self.how else {
                return if has_data { self.copy(leaders, from, note, part) } else { Ok(()) };
            };
            self.scratch.try_reserve(part.len().div_ceil(size_of::<u128>())).map_err(|_| Error::OutOfMemory)?;
            let (ours, theirs) = (self.data.add(part.start), self.scratch.as_mut_ptr().cast::<u8>());
            Self::get(leaders, from, note, part.clone(), theirs)?;
            let (left, right) = if from < leaders.index { (theirs, ours) } else { (ours, theirs) };
            (how.combine)(ours, left, right, part.len() / how.item);
        }
        Ok(())
    }
}
