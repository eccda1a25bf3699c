//! An ordered group of processes, with a context of its own for collectives and messages.

use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use crate::collective::{Meeting, Operation, Signature, Span};
use crate::host::board::Board;
use crate::{Error, Rank, Result, World, heap};

/// All members call its collectives in the same order, one at a time. It lasts as long as the job.
pub struct Communicator {
    world: &'static World,
    members: Box<[Rank]>,
    position: usize,
    local_size: usize,
    /// The same in all members, and different from every other communicator's.
    pub identity: u64,
    /// It has a board if there are several members, all on this host.
    pub(crate) meeting: Meeting,
    /// Only if the members are on several hosts.
    pub(crate) span: Option<Box<Span>>,
}

fn own_position(world: &World, members: &[Rank]) -> usize {
    members.iter().position(|&rank| rank == world.rank()).expect("a process is in its own group")
}

/// The positions around this process's that are on its host.
fn own_run(world: &World, members: &[Rank]) -> Range<usize> {
    let (before, after) = members.split_at(own_position(world, members));
    let is_local = |rank: &&Rank| world.is_local(**rank);
    before.len() - before.iter().rev().take_while(is_local).count()
        ..before.len() + after.iter().take_while(is_local).count()
}

/// A new identity, and a board if this process is the first of `run`.
fn offer(world: &World, run: &[Rank]) -> [u64; 2] {
    static CREATED: AtomicU32 = AtomicU32::new(0);
    let identity = u64::from(world.rank().0) << 32 | u64::from(CREATED.fetch_add(1, Relaxed) + 1);
    let board = (run[0] == world.rank() && run.len() > 1).then(|| heap::allocate_zeroed(Board::bytes(run.len()), 128));
    [identity, board.flatten().map_or(0, |board| board.as_ptr() as u64)]
}

impl Communicator {
    pub(crate) fn of_host(world: &'static World) -> Self {
        // SAFETY: the host's fixed memory holds a board for all its processes, which only this communicator uses.
        unsafe { Self::new(world, world.neighbours(), 0, world.host.board()) }
    }

    /// All processes of a job of several hosts. It is collective among those of each.
    pub(crate) fn of_job(host: &Self) -> Result<Self> {
        let (world, members) = (host.world, Vec::from_iter(host.world.ranks()));
        let run = &members[own_run(world, &members)];
        let (_, board) = host.agree_on(run[0], run)?;
        // SAFETY: the board was made for this run.
        Ok(unsafe { Self::new(world, &members, 0, board) })
    }

    /// # Safety
    /// `board` meets the conditions of [`Board::at`] for this process's run, unless that has only one member.
    unsafe fn new(world: &'static World, members: &[Rank], identity: u64, board: usize) -> Self {
        let run = own_run(world, members);
        let spans_hosts = run.len() < members.len();
        // SAFETY: the caller vouches for it.
        let (span, board) = unsafe {
            let span = spans_hosts.then(|| Span::new(Self::new(world, &members[run], identity, board), members));
            (span.map(Box::new), (!spans_hosts && members.len() > 1).then(|| Board::at(board, members.len())))
        };
        let slots: Vec<_> = members.iter().filter_map(|&rank| world.placement.slot_of(rank)).collect();
        let (position, meeting) = (own_position(world, members), Meeting::new(world, board, &slots));
        Self { world, members: members.into(), position, local_size: slots.len(), identity, meeting, span }
    }

    /// The communicator of `members`, who all call this. `allgather` must give each member's words to all.
    pub(crate) fn among<E: From<Error>>(
        world: &'static World,
        members: &[Rank],
        allgather: impl FnOnce([usize; 2]) -> std::result::Result<Vec<[usize; 2]>, E>,
    ) -> std::result::Result<Self, E> {
        let run = own_run(world, members);
        let offers = allgather(offer(world, &members[run.clone()]).map(|word| word as usize))?;
        if run.len() > 1 && offers[run.start][1] == 0 {
            return Err(Error::OutOfMemory.into());
        }
        // SAFETY: the run's first member allocated the board for this purpose, and never frees it.
        Ok(unsafe { Self::new(world, members, offers[0][0] as u64, offers[run.start][1]) })
    }

    /// Gets a new identity from `first`, and a board from the first of `run`. Every member calls it.
    fn agree_on(&self, first: Rank, run: &[Rank]) -> Result<(u64, usize)> {
        let offer = offer(self.world, run);
        let mut taken = [None; 2];
        let outcome = self.gather_all(Signature::of(Operation::Divide), offer, |position, offer| {
            for (index, giver) in [first, run[0]].into_iter().enumerate() {
                taken[index] = taken[index].or((self.members[position] == giver).then_some(offer[index]));
            }
        });
        match (taken, outcome) {
            ([_, Some(0)], _) if run.len() > 1 => Err(Error::OutOfMemory),
            ([Some(identity), Some(board)], _) => Ok((identity, board as usize)),
            (_, outcome) => Err(outcome.expect_err("a complete gather includes both givers")),
        }
    }

    /// Divides the communicator into disjoint groups. Every member calls it with its own group, in the order wanted.
    /// Members that have failed may be left out.
    pub fn divide(&self, group: &[Rank]) -> Result<Self> {
        let (identity, board) = self.agree_on(group[0], &group[own_run(self.world, group)])?;
        // SAFETY: the run's first member allocated the board for this purpose, and never frees it.
        Ok(unsafe { Self::new(self.world, group, identity, board) })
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

    /// How many members are on this host.
    #[inline]
    pub fn local_size(&self) -> usize {
        self.local_size
    }

    /// This process's index in [`Self::members`].
    #[inline]
    pub fn position(&self) -> usize {
        self.position
    }
}
