//! An ordered group of processes, with a context of its own for collectives and messages.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use crate::collective::{Meeting, Operation, Signature};
use crate::host::board::Board;
use crate::{Error, Rank, Result, World, heap};

/// All members call its collectives in the same order, one at a time. It lasts as long as the job.
pub struct Communicator {
    world: &'static World,
    members: Box<[Rank]>,
    position: usize,
    /// The same in all members, and different from every other communicator's.
    pub(crate) identity: u64,
    pub(crate) meeting: Meeting,
}

impl Communicator {
    pub(crate) fn of_job(world: &'static World) -> Self {
        // SAFETY: the host's fixed memory holds a board for all its processes, which only this communicator uses.
        unsafe { Self::new(world, world.ranks().collect(), 0, world.host.board()) }
    }

    /// # Safety
    /// `board` meets the conditions of [`Board::at`], unless there is only one member.
    unsafe fn new(world: &'static World, members: Box<[Rank]>, identity: u64, board: usize) -> Self {
        let position = members.iter().position(|&rank| rank == world.rank()).expect("a process is in its own group");
        // SAFETY: the caller vouches for it.
        let board = (members.len() > 1).then(|| unsafe { Board::at(board, members.len()) });
        Self { world, position, identity, meeting: Meeting::new(board, &members), members }
    }

    /// Divides the communicator into disjoint groups. Every member calls it with its own group, in the order wanted.
    /// Members that have failed may be left out.
    pub fn divide(&self, group: &[Rank]) -> Result<Self> {
        static CREATED: AtomicU32 = AtomicU32::new(0);
        let mut offer = [0; 2];
        if group[0] == self.world.rank() {
            let identity = u64::from(group[0].0) << 32 | u64::from(CREATED.fetch_add(1, Relaxed) + 1);
            let board = (group.len() > 1).then(|| heap::allocate_zeroed(Board::bytes(group.len()), 128)).flatten();
            offer = [identity, board.map_or(0, |board| board.as_ptr() as u64)];
        }
        let mut leaders = None;
        let outcome = self.gather_all(Signature::of(Operation::Divide), offer, |position, offer| {
            if self.members[position] == group[0] {
                leaders = Some(offer);
            }
        });
        match (leaders, outcome) {
            (Some([_, 0]), _) if group.len() > 1 => Err(Error::OutOfMemory),
            (Some([identity, board]), _) => {
                // SAFETY: the group's first member allocated the board for this purpose, and never frees it.
                Ok(unsafe { Self::new(self.world, group.into(), identity, board as usize) })
            }
            (None, outcome) => Err(outcome.expect_err("a complete gather includes the group's first member")),
        }
    }

    #[inline]
    pub fn world(&self) -> &'static World {
        self.world
    }

    #[inline]
    pub fn members(&self) -> &[Rank] {
        &self.members
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.members.len()
    }

    /// This process's index in [`Self::members`].
    #[inline]
    pub fn position(&self) -> usize {
        self.position
    }
}
