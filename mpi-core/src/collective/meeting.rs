//! One round on a communicator's board, with its waiting and with members that have left.
//!
//! Failed members are passed over: the others still meet, and all get [`Error::Failed`]. A member that has stopped
//! makes this round and every later one return [`Error::Stopped`] at once (Fortran 2018, 11.6.11).

use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use super::Signature;
use crate::host::bell::Bell;
use crate::host::board::{Board, Fold, Round};
use crate::{Awaited, Communicator, Error, Rank, Result};

pub struct Meeting {
    board: Option<Board>,
    rounds: AtomicU32,
    /// Once set, this member stays off the board, where it could overwrite what a slower one still reads.
    stopped: OnceLock<Rank>,
    /// The members, as a mask for each bell.
    listeners: Box<[u32]>,
}

impl Meeting {
    /// `slots` are those of the members.
    pub fn new(board: Option<Board>, slots: &[usize]) -> Self {
        let mut listeners = vec![0; slots.iter().map(|slot| slot / Bell::LISTENERS + 1).max().unwrap_or(0)];
        for &slot in slots {
            listeners[slot / Bell::LISTENERS] |= Bell::bit(slot);
        }
        Self { board, rounds: AtomicU32::new(0), stopped: OnceLock::new(), listeners: listeners.into() }
    }

    #[inline]
    pub(super) fn board(&self) -> Option<&Board> {
        self.board.as_ref()
    }

    /// The next round, whose payloads have `bytes`.
    #[inline]
    pub(super) fn next_round<'a>(&self, signature: Signature, bytes: usize, fold: Option<Fold<'a>>) -> Round<'a> {
        let number = self.rounds.load(Relaxed).wrapping_add(1);
        self.rounds.store(number, Relaxed);
        Round { number, purpose: signature.purpose(), bytes, fold }
    }
}

impl Communicator {
    /// Arrives with the payload at `data`, and waits for the others.
    ///
    /// # Safety
    /// `round` is the next round of this communicator, whose board is `board`, and `data` holds `round.bytes`.
    #[inline(always)]
    pub(super) unsafe fn meet(&self, board: &Board, round: &Round, data: Option<*const u8>) -> Result<()> {
        let world = self.world();
        let settled = world.release(None);
        // SAFETY: the caller vouches for all three.
        let outcome = unsafe { self.arrive_and_wait(board, round, data) };
        world.acquire();
        outcome.and(settled)
    }

    #[inline(always)]
    unsafe fn arrive_and_wait(&self, board: &Board, round: &Round, data: Option<*const u8>) -> Result<()> {
        if let Some(&rank) = self.meeting.stopped.get() {
            return Err(Error::Stopped(rank));
        }
        let world = self.world();
        // SAFETY: the previous round ended with everyone arrived or failed, or `stopped` would be set.
        let completed_tree = unsafe { board.arrive(self.position(), round, data) };
        let mut waiter = world.waiter();
        let mut next = 0;
        while !world.has_departures() {
            let purpose = if board.has_tree() {
                board.common_purpose(round)
            } else {
                loop {
                    match board.purpose(next, round) {
                        Some(purpose) if purpose == round.purpose && next + 1 < self.size() => next += 1,
                        purpose => break purpose,
                    }
                }
            };
            match purpose {
                None => waiter.pause_for(Some(self.awaited(round))),
                Some(purpose) if purpose != round.purpose => break,
                Some(_) => {
                    if completed_tree || !board.has_tree() {
                        self.wake_members();
                    }
                    return Ok(());
                }
            }
        }
        self.call_the_roll(board, round)
    }

    #[inline]
    fn awaited(&self, round: &Round) -> Awaited {
        Awaited::Collective(self.identity, Signature::from_purpose(round.purpose).operation)
    }

    #[inline]
    fn wake_members(&self) {
        self.world().host.wake_set(self.meeting.listeners.iter().copied());
    }

    /// Finishes a round by looking at each member, which is needed once any process has left, or to name a mismatch.
    #[cold]
    fn call_the_roll(&self, board: &Board, round: &Round) -> Result<()> {
        let world = self.world();
        let mut absent: Vec<usize> = (0..self.size()).collect();
        let mut trouble = None;
        let mut departures = None;
        let outcome = world.wait_for(Some(self.awaited(round)), || {
            // Between departures only the first absentee is watched, so a poll does not cost a look at every seat.
            let news = departures.replace(world.departure_count()) != departures;
            for index in (0..absent.len()).rev() {
                let rank = self.members()[absent[index]];
                // The state is read first: a member may arrive and then leave, but not the other way round.
                let state = world.check_running(rank);
                match (board.purpose(absent[index], round), state) {
                    (Some(purpose), _) if purpose == round.purpose => {}
                    (Some(purpose), _) => {
                        let [ours, theirs] = [round.purpose, purpose].map(Signature::from_purpose);
                        trouble = Some(Error::Mismatch { rank, ours, theirs });
                    }
                    (None, Err(Error::Stopped(_))) => {
                        return Some(Err(Error::Stopped(*self.meeting.stopped.get_or_init(|| rank))));
                    }
                    (None, Err(failure)) => trouble = trouble.or(Some(failure)),
                    (None, Ok(())) if news => continue,
                    (None, Ok(())) => return None,
                }
                absent.swap_remove(index);
            }
            absent.is_empty().then_some(trouble.map_or(Ok(()), Err))
        });
        self.wake_members();
        outcome
    }
}
