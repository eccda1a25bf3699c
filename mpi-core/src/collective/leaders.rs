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
use crate::wire::{pack, pop};
use crate::{Awaited, Error, Rank, Result};

/// Steps are numbered by level, after these two. Each pass over the levels has a range of its own.
pub(super) const FOLD_IN: usize = 0;
pub(super) const FOLD_OUT: usize = 1;
pub(super) const STEPS_PER_PASS: usize = 64;
/// Up to this size, halving saves less than its second pass costs.
const WHOLE_BYTES: usize = 32 << 10;

pub struct Leaders<'a> {
    pub(super) round: &'a Round<'a>,
    pub(super) index: usize,
    pub(super) levels: u32,
    /// How many pairs act as one.
    pairs: usize,
    pub(super) first_step: usize,
    /// The count of departures that are known not to concern this round.
    harmless_departures: u32,
}

impl<'a> Leaders<'a> {
    pub fn new(round: &'a Round<'a>) -> Self {
        let (count, index) = (round.span.leaders.len(), round.span.run_of(round.communicator.position()));
        let levels = count.ilog2();
        Self { round, index, levels, pairs: count - (1 << levels), first_step: 0, harmless_departures: 0 }
    }

    pub(super) fn rank(&self, index: usize) -> Rank {
        self.round.communicator.members()[self.round.span.leaders[index]]
    }

    /// A leader's number among the power of two that take part in the levels.
    pub(super) fn seat(&self, index: usize) -> usize {
        if index < 2 * self.pairs { index / 2 } else { index - self.pairs }
    }

    pub(super) fn partner(&self, level: u32) -> usize {
        let seat = self.seat(self.index) ^ 1 << level;
        if seat < self.pairs { 2 * seat + 1 } else { seat + self.pairs }
    }

    /// The other of this leader's pair, if it is in one.
    pub(super) fn mate(&self) -> Option<usize> {
        (self.index < 2 * self.pairs).then_some(self.index ^ 1)
    }

    pub(super) fn send(&self, to: usize, step: usize, data: &[u8]) -> Result<()> {
        let Round { communicator, number, signature, .. } = *self.round;
        let key = pack([communicator.identity as usize, number as usize, self.first_step + step]);
        // The data comes first, where it is aligned.
        communicator.world().notify(
            self.rank(to),
            Kind::Note,
            &[data, pack(signature.words()).as_flattened(), key.as_flattened()],
            Debt::Note,
        )
    }

    pub(super) fn receive(&mut self, from: usize, step: usize) -> Result<Vec<u8>> {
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
        let theirs = Signature::from_words(pop(&mut note).expect("only notes with a signature are kept"));
        if theirs.words() == signature.words() {
            Ok(note)
        } else {
            Err(Error::Mismatch { rank: self.rank(from), ours: signature, theirs })
        }
    }

    pub(super) fn swap(&mut self, level: u32, data: &[u8]) -> Result<Vec<u8>> {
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

    /// Whether data for `taker`, or for all, passes through the leader `index` at these levels.
    pub(super) fn leads_to(&self, index: usize, taker: Option<usize>, levels: Range<u32>) -> bool {
        taker.is_none_or(|taker| (self.seat(index) ^ self.seat(taker)) & ((1 << levels.end) - (1 << levels.start)) == 0)
    }

    /// Splits what this leader and its partner have both kept so far into the half that it keeps, and the other.
    pub(super) fn halve(&self, level: u32, part: Range<usize>, item: usize) -> (Range<usize>, Range<usize>) {
        let middle = part.start + part.len() / item / 2 * item;
        let (lower, upper) = (part.start..middle, middle..part.end);
        if self.partner(level) < self.index { (upper, lower) } else { (lower, upper) }
    }

    /// Combines all leaders' `data`, for all or for the leader `taker`. Notes carry the data, and are empty where it is
    /// not needed.
    pub fn reduce(&mut self, data: &mut [u8], how: Reduction, taker: Option<usize>) -> Result<()> {
        let absorb = |ours: &mut [u8], theirs: &[u8], is_first: bool| {
            assert_eq!(ours.len(), theirs.len(), "the signatures agree");
            how.absorb(ours.as_mut_ptr(), theirs.as_ptr(), theirs.len(), is_first);
        };
        let takes = |index: usize| taker.is_none_or(|taker| taker == index);
        match self.mate() {
            Some(mate) if mate > self.index => {
                self.send(mate, FOLD_IN, data)?;
                let result = self.receive(mate, FOLD_OUT)?;
                data[..result.len()].copy_from_slice(&result);
                return Ok(());
            }
            Some(mate) => absorb(data, &self.receive(mate, FOLD_IN)?, true),
            None => {}
        }
        // Halving at the last level would save no bytes.
        let halvings = (0..self.levels - 1).take_while(|level| data.len() >> level > WHOLE_BYTES).count() as u32;
        let (mut kept, mut given) = (0..data.len(), Vec::new());
        for level in 0..self.levels {
            let mut sent = if self.leads_to(self.partner(level), taker, halvings..halvings.max(level + 1)) {
                kept.clone()
            } else {
                0..0
            };
            if level < halvings {
                (kept, sent) = self.halve(level, kept, how.item);
                given.push(sent.clone());
            }
            let theirs = self.swap(level, &data[sent])?;
            if !theirs.is_empty() {
                absorb(&mut data[kept.clone()], &theirs, self.partner(level) < self.index);
            }
        }
        self.first_step = STEPS_PER_PASS;
        for (level, part) in (0..halvings).zip(given).rev() {
            let sent = if self.leads_to(self.partner(level), taker, level..self.levels) { kept.clone() } else { 0..0 };
            let theirs = self.swap(level, &data[sent])?;
            data[part.clone()][..theirs.len()].copy_from_slice(&theirs);
            kept = kept.start.min(part.start)..kept.end.max(part.end);
        }
        self.first_step = 0;
        self.mate().map_or(Ok(()), |mate| self.send(mate, FOLD_OUT, if takes(mate) { data } else { &[] }))
    }
}
