//! One round on a communicator's board, with its waiting and with members that have left.
//!
//! Failed members are passed over: the others still meet, and all get [`Error::Failed`]. A member that has stopped
//! makes this round and every later one return [`Error::Stopped`] at once (Fortran 2018, 11.6.11).

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

use super::Signature;
use crate::host::bell::Bell;
use crate::host::board::{Board, Fold, Round};
use crate::{Awaited, Communicator, Error, Rank, Result, World};

pub struct Meeting {
    board: Option<Board>,
    /// No root is as high. Within a host, a round of a larger communicator keeps the root that it has there.
    job_size: usize,
    rounds: AtomicU32,
    /// Once set, this member stays off the board, where it could overwrite what a slower one still reads.
    stopped: OnceLock<Rank>,
    /// Whether a round is no more than taking a seat and watching the others: no tree, no network, and nobody stopped.
    is_simple: AtomicBool,
    /// The members, as a mask for each bell that has any.
    listeners: Box<[(&'static Bell, u32)]>,
}

impl Meeting {
    /// `slots` are those of the members.
    pub fn new(world: &World, board: Option<Board>, slots: &[usize]) -> Self {
        let mut listeners: Vec<_> = world.host.bells().iter().map(|bell| (bell, 0)).collect();
        for &slot in slots {
            listeners[slot / Bell::LISTENERS].1 |= Bell::bit(slot);
        }
        listeners.retain(|&(_, mask)| mask != 0);
        let is_simple = world.placement.host_count() == 1 && board.as_ref().is_some_and(|board| !board.has_tree());
        let (rounds, stopped) = Default::default();
        Self {
            board,
            job_size: world.size(),
            rounds,
            stopped,
            is_simple: is_simple.into(),
            listeners: listeners.into(),
        }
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
        Round { number, purpose: signature.purpose(self.job_size), bytes, fold }
    }
}

impl Communicator {
    /// Arrives with the payload at `data`, and waits for the others.
    ///
    /// # Safety
    /// `round` is the next round of this communicator, whose board is `board`, and `data` holds `round.bytes`.
    #[inline(always)]
    pub(super) unsafe fn meet(&self, board: &Board, round: &Round, data: Option<*const u8>) -> Result<()> {
        // SAFETY: the caller vouches for all three. The previous round ended with everyone arrived or failed, or this
        // one would not be simple.
        unsafe {
            if !self.meeting.is_simple.load(Relaxed) {
                return self.meet_in_general(board, *round, data);
            }
            board.take_seat(self.position(), round, data);
        }
        if !board.fills_within(self.position(), round, self.world().pace.first_spins) {
            return self.await_members(board, *round, false);
        }
        if data.is_some() {
            board.reclaim_payload(self.position(), round);
        }
        self.wake_members();
        Ok(())
    }

    /// # Safety
    /// As for [`Self::meet`].
    #[inline(never)]
    unsafe fn meet_in_general(&self, board: &Board, round: Round, data: Option<*const u8>) -> Result<()> {
        let world = self.world();
        let settled = world.release(None);
        let outcome = match self.meeting.stopped.get() {
            Some(&rank) => Err(Error::Stopped(rank)),
            // SAFETY: the previous round ended with everyone arrived or failed, or `stopped` would be set.
            None => self.await_members(board, round, unsafe { board.arrive(self.position(), &round, data) }),
        };
        world.acquire();
        outcome.and(settled)
    }

    #[inline(never)]
    fn await_members(&self, board: &Board, round: Round, completed_tree: bool) -> Result<()> {
        let (world, round) = (self.world(), &round);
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
        Awaited::Collective(self.identity, Signature::from_purpose(round.purpose, self.meeting.job_size).operation)
    }

    #[inline]
    fn wake_members(&self) {
        Bell::order_after_update();
        self.meeting.listeners.iter().for_each(|&(bell, mask)| bell.ring(mask));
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
                        let [ours, theirs] =
                            [round.purpose, purpose].map(|each| Signature::from_purpose(each, self.meeting.job_size));
                        trouble = Some(Error::Mismatch { rank, ours, theirs });
                    }
                    (None, Err(Error::Stopped(_))) => {
                        self.meeting.is_simple.store(false, Relaxed);
                        return Some(Err(Error::Stopped(*self.meeting.stopped.get_or_init(|| rank))));
                    }
                    (None, Err(failure)) => {
                        board.vacate(absent[index], round);
                        trouble = trouble.or(Some(failure));
                    }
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
