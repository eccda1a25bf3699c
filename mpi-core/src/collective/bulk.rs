//! Collectives on data too large for the board: members share out the work, on each other's buffers.
//!
//! One round publishes where the buffers are, and a second says that everyone has finished with them. A buffer in the
//! shared region is used where it lies. If any member's is private, the data goes piece by piece, and that member
//! copies each piece through its staging area.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr::NonNull;

use super::{Reduction, Signature};
use crate::host::STAGE_BYTES;
use crate::host::board::{Board, Round};
use crate::section::move_bytes;
use crate::{Communicator, Error, Result, heap};

/// A reduction works through its share in blocks that stay in the level-1 cache.
const BLOCK_BYTES: usize = 8 << 10;
/// Shares are multiples of this many bytes where elements allow, so that workers rarely write the same cache line.
const SHARE_BYTES: usize = 256;

/// Where a member's piece is: an address in the region, or 0 for its staging area; plus [`IS_COPY`].
type Location = usize;
const IS_COPY: Location = 1 << (usize::BITS - 1);

/// The members' buffers for one piece of the data.
struct Pieces<'a> {
    communicator: &'a Communicator,
    board: &'a Board,
    round: Round<'a>,
}

impl Pieces<'_> {
    fn location(&self, position: usize) -> Location {
        // SAFETY: all have arrived, and the seats keep their payloads until we arrive at the next round.
        unsafe { self.board.payload(position, &self.round).cast::<Location>().read() }
    }

    fn of(&self, position: usize) -> *mut u8 {
        match self.location(position) & !IS_COPY {
            0 => {
                let world = self.communicator.world();
                let slot = world.placement.slot_of(self.communicator.members()[position]);
                world.host.stage(slot.expect("the members of a board share a host")) as *mut u8
            }
            address => address as *mut u8,
        }
    }
}

/// Shared memory for one element that is larger than the staging area.
struct LargeStage(NonNull<u8>);

impl Drop for LargeStage {
    fn drop(&mut self) {
        // SAFETY: it came from the heap, and the last round has ended all use of it.
        unsafe { heap::release(self.0) }
    }
}

/// Runs `work` on each piece and its size, between the two rounds. `gives` and `takes` say whether this member's
/// data is an input and an output.
unsafe fn exchange(
    communicator: &Communicator,
    signature: Signature,
    data: *mut u8,
    item: usize,
    (gives, takes): (bool, bool),
    mut work: impl FnMut(&Pieces, usize),
) -> Result<()> {
    let (world, meeting) = (communicator.world(), &communicator.meeting);
    let board = meeting.board().expect("a lone member has nothing to exchange");
    let staged = !world.region.holds(data as usize, signature.bytes);
    let large_stage = (staged && item > STAGE_BYTES).then(|| heap::allocate(item, 64).map(LargeStage));
    let large_stage = large_stage.map(|stage| stage.ok_or(Error::OutOfMemory)).transpose()?;
    let stage_address = large_stage.as_ref().map(|stage| stage.0.as_ptr() as usize);
    let stage = stage_address.unwrap_or(world.host.stage(world.host.slot())) as *mut u8;
    let mut done = 0;
    while done < signature.bytes {
        let (rest, ours) = (signature.bytes - done, data.wrapping_add(done));
        let mut bytes = if rest <= STAGE_BYTES { rest } else { (STAGE_BYTES / item).max(1) * item };
        if staged && gives {
            // SAFETY: the stage holds a piece, and the previous round ended all use of it.
            unsafe { stage.copy_from_nonoverlapping(ours, bytes) };
        }
        let location: Location = if staged { stage_address.unwrap_or(0) | IS_COPY } else { ours as usize };
        let pieces = Pieces { communicator, board, round: meeting.next_round(signature, size_of::<Location>(), None) };
        // SAFETY: it is the next round, and `location` has its size.
        unsafe { communicator.meet(board, &pieces.round, Some((&raw const location).cast()))? };
        if bytes < rest && (0..communicator.size()).all(|position| pieces.location(position) & IS_COPY == 0) {
            bytes = rest;
        }
        work(&pieces, bytes);
        communicator.barrier_for(signature)?;
        if staged && takes {
            // SAFETY: as above; the barrier has made the result visible.
            unsafe { ours.copy_from_nonoverlapping(stage, bytes) };
        }
        done += bytes;
    }
    Ok(())
}

/// The bytes, out of `bytes`, that the member at `position` works on.
fn share(bytes: usize, item: usize, position: usize, members: usize) -> Range<usize> {
    let unit = (SHARE_BYTES / item).max(1) * item;
    let each = bytes.div_ceil(unit * members) * unit;
    bytes.min(position * each)..bytes.min((position + 1) * each)
}

/// The root pushes its share to everyone, while each pulls the rest, so all copy the same amount.
#[inline(never)]
pub unsafe fn broadcast(communicator: &Communicator, signature: Signature, data: *mut u8, root: usize) -> Result<()> {
    let (me, members) = (communicator.position(), communicator.size());
    let work = |pieces: &Pieces, bytes: usize| {
        let pushed = share(bytes, 1, root, members);
        // SAFETY: between the rounds all pieces are valid, and each part of each has one writer.
        let copy = |to: usize, part: Range<usize>| unsafe {
            move_bytes(pieces.of(to) as usize + part.start, pieces.of(root) as usize + part.start, part.len())
        };
        if me != root {
            copy(me, 0..pushed.start);
            copy(me, pushed.end..bytes);
        } else if !pushed.is_empty() {
            (0..members).filter(|&to| to != root).for_each(|to| copy(to, pushed.clone()));
        }
    };
    // SAFETY: the caller vouches for `data`.
    unsafe { exchange(communicator, signature, data, 1, (me == root, me != root), work) }
}

/// Each member folds its share of all buffers in position order, and stores the result in every buffer that takes it.
#[inline(never)]
pub unsafe fn reduce(communicator: &Communicator, signature: Signature, data: *mut u8, how: Reduction) -> Result<()> {
    #[repr(align(64))]
    struct Block(MaybeUninit<[u8; BLOCK_BYTES]>);

    let (me, members) = (communicator.position(), communicator.size());
    let takers = signature.root.map_or(0..members, |root| root as usize..root as usize + 1);
    let first_taker = if takers.contains(&me) { me } else { takers.start };
    let (mut block, mut large_block) = (Block(MaybeUninit::uninit()), Vec::<u128>::new());
    let partial: *mut u8 = if how.item <= BLOCK_BYTES {
        block.0.as_mut_ptr().cast()
    } else {
        large_block.reserve(how.item.div_ceil(size_of::<u128>()));
        large_block.as_mut_ptr().cast()
    };
    let step = (BLOCK_BYTES / how.item).max(1) * how.item;
    let work = |pieces: &Pieces, bytes: usize| {
        let share = share(bytes, how.item, me, members);
        for start in share.clone().step_by(step) {
            let bytes = step.min(share.end - start);
            let at = |position| pieces.of(position).wrapping_add(start);
            let (mut left, result) = (at(0), at(first_taker));
            for position in 1..members {
                let out = if position + 1 == members { result } else { partial };
                (how.combine)(out, left, at(position), bytes / how.item);
                left = out;
            }
            for taker in takers.clone().filter(|&taker| taker != first_taker) {
                // SAFETY: between the rounds all pieces are valid, and only this member touches this share of them.
                unsafe { move_bytes(at(taker) as usize, result as usize, bytes) };
            }
        }
    };
    // SAFETY: the caller vouches for `data`.
    unsafe { exchange(communicator, signature, data, how.item, (true, takers.contains(&me)), work) }
}
