//! Ends a round across hosts that the leaders cannot complete, by asking each member whether it has arrived.
//!
//! Every member signs a register as it enters a round, and answers for it even while it computes or after it has left.
//! So it does not matter which members had finished the round when one was killed.

use std::collections::BTreeMap;
use std::time::Duration;

use parking_lot::Mutex;

use super::Signature;
use super::span::{Round, Visit};
use crate::deadlock::{Declaration, PATIENCE_NANOS};
use crate::message::{Kind, Letter};
use crate::wire::{pack, pop, unpack};
use crate::{Awaited, Error, Rank, Result, wait};

/// The search for a deadlock gives a stuck thread time for a few of these.
const LONGEST_PAUSE: Duration = Duration::from_millis(25);

#[derive(Default)]
struct Register {
    round: u32,
    /// The signature and words of the last two rounds. Nobody can be further behind.
    entries: [Vec<u8>; 2],
    is_called_off: bool,
}

/// What this process keeps for the communicators that span hosts.
#[derive(Default)]
pub struct Registers {
    by_identity: Mutex<BTreeMap<usize, Register>>,
    /// What leaders have sent, by identity, round and step.
    notes: Mutex<BTreeMap<[usize; 3], Vec<u8>>>,
}

impl Registers {
    pub fn serve_note(&self, mut body: Vec<u8>) -> Option<Vec<u8>> {
        let key = pop(&mut body).filter(|_| body.len() >= size_of::<[usize; 2]>())?;
        self.notes.lock().insert(key, body);
        Some(Vec::new())
    }

    pub fn serve_call_off(&self, letter: &Letter) -> Option<Vec<u8>> {
        let ([identity], _) = unpack(&letter.body)?;
        self.by_identity.lock().entry(identity).or_default().is_called_off = true;
        Some(Vec::new())
    }

    /// The entry for a round, or nothing if this process has not reached it.
    pub fn serve_roll(&self, letter: &Letter) -> Option<Vec<u8>> {
        let ([identity, round], _) = unpack(&letter.body)?;
        let registers = self.by_identity.lock();
        let reached =
            registers.get(&identity).filter(|register| register.round.wrapping_sub(round as u32).cast_signed() >= 0);
        Some(reached.map_or(Vec::new(), |register| register.entries[round % 2].clone()))
    }

    /// It fails once the round is called off. The roll call then finds the true cause.
    pub(super) fn take_note(&self, key: [usize; 3], sender: Rank) -> Result<Option<Vec<u8>>> {
        match self.notes.lock().remove(&key) {
            None if self.by_identity.lock().get(&key[0]).is_some_and(|register| register.is_called_off) => {
                Err(Error::Failed(sender))
            }
            note => Ok(note),
        }
    }
}

impl Round<'_> {
    pub(super) fn sign_register(&self, words: &[u8]) {
        let mut registers = self.communicator.world().registers.by_identity.lock();
        let register = registers.entry(self.communicator.identity as usize).or_default();
        register.round = self.number;
        let entry = &mut register.entries[self.number as usize % 2];
        entry.clear();
        entry.extend(pack(self.signature.words()).as_flattened().iter().chain(words));
    }

    /// The words of `rank`, or `None` if it has yet to arrive. It fails if that one never will.
    fn ask(&self, rank: Rank) -> Result<Option<Vec<u8>>> {
        let world = self.communicator.world();
        // The state is read first: a member may arrive and then leave, but not the other way round.
        let state = world.check_running(rank);
        let question = pack([self.communicator.identity as usize, self.number as usize]);
        let entry = world
            .request(rank, Kind::Roll, question.as_flattened())
            .map_err(|error| world.check_running(rank).err().unwrap_or(error))?;
        let Some((signature, words)) = unpack(&entry) else { return state.map(|()| None) };
        let (ours, theirs) = (self.signature, Signature::from_words(signature));
        if ours.words() == signature { Ok(Some(words.to_vec())) } else { Err(Error::Mismatch { rank, ours, theirs }) }
    }

    /// Fails if a member has left without arriving, or can no longer do its part.
    pub(super) fn check_departed(&self) -> Result<()> {
        let (world, members) = (self.communicator.world(), self.communicator.members());
        members
            .iter()
            .filter(|&&rank| world.check_running(rank).is_err())
            .try_for_each(|&rank| self.ask(rank).map(drop))
    }

    /// Waits for all members that can still arrive, and visits them in order. One that has stopped ends the wait.
    pub(super) fn call_the_roll(&self, visit: Visit) -> Result<()> {
        let (world, members) = (self.communicator.world(), self.communicator.members());
        let (mut arrived, mut outcome, mut departures) = (Vec::new(), Ok(()), 0);
        for (position, &rank) in members.iter().enumerate() {
            let (mut pause, since, mut declaration) = (Duration::from_micros(50), wait::now(), None);
            loop {
                if std::mem::replace(&mut departures, world.departure_count()) != departures {
                    let stopped = members.iter().filter(|&&rank| world.state(rank) == crate::State::Stopped);
                    if let Some(error @ Error::Stopped(_)) = stopped.filter_map(|&rank| self.ask(rank).err()).next() {
                        return Err(error);
                    }
                }
                match self.ask(rank) {
                    Ok(Some(words)) => break arrived.push((position, words)),
                    Ok(None) => std::thread::sleep(pause),
                    Err(error @ Error::Failed(_)) => break outcome = outcome.and(Err(error)),
                    Err(error) => return Err(error),
                }
                pause = LONGEST_PAUSE.min(2 * pause);
                if declaration.is_none() && wait::now() - since > PATIENCE_NANOS {
                    let awaited = Awaited::Collective(self.communicator.identity, self.signature.operation);
                    declaration = world.detector.declare(awaited);
                }
                declaration.iter_mut().for_each(Declaration::renew);
            }
        }
        arrived.iter().for_each(|(position, words)| visit(*position, words));
        outcome
    }
}
