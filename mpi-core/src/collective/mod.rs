//! Barriers, gathers, broadcasts and reductions.
//!
//! Each one orders all that any member did before it before all that any member does after it. Small data rides on
//! one round of the communicator's board; larger data moves directly between the members' buffers ([`bulk`]). Members
//! on several hosts meet in two levels ([`span`]).

mod bulk;
mod direct;
mod leaders;
mod meeting;
mod roll;
mod signature;
mod span;

use crate::host::board::{PAYLOAD_BYTES, copy_payload};
use crate::{Communicator, Error, Result};
pub(crate) use meeting::Meeting;
pub(crate) use roll::Registers;
pub use signature::{Operation, Signature};
pub(crate) use span::Span;

/// How to combine elements.
#[derive(Clone, Copy)]
pub struct Reduction<'a> {
    /// The size of an element.
    pub item: usize,
    /// `combine(out, left, right, count)`, where `out` may be either input. `left` comes from lower positions.
    pub combine: &'a dyn Fn(*mut u8, *const u8, *const u8, usize),
}

impl Reduction<'_> {
    /// Combines `bytes` at `theirs` into those at `ours`. `are_lower` if theirs come from lower positions.
    fn absorb(&self, ours: *mut u8, theirs: *const u8, bytes: usize, are_lower: bool) {
        let (left, right) = if are_lower { (theirs, ours.cast_const()) } else { (ours.cast_const(), theirs) };
        (self.combine)(ours, left, right, bytes.checked_div(self.item).unwrap_or(0));
    }
}

impl Communicator {
    #[inline(always)]
    pub fn barrier(&self) -> Result<()> {
        self.world().finish_housekeeping();
        self.barrier_for(Signature::of(Operation::Barrier))
    }

    /// For a communicator without a board, which spans hosts or has one member.
    #[inline(never)]
    fn across_or_alone(&self, across: impl FnOnce(&Span) -> Result<()>) -> Result<()> {
        self.span.as_deref().map_or_else(|| self.world().order_memory(), across)
    }

    /// A barrier that only meets barriers with the same signature.
    #[inline(always)]
    pub fn barrier_for(&self, signature: Signature) -> Result<()> {
        let Some(board) = self.meeting.board() else {
            return self.across_or_alone(|span| self.barrier_across(span, signature));
        };
        // SAFETY: it is the next round, and has no payload.
        unsafe { self.meet(board, &self.meeting.next_round(signature, 0, None), None) }
    }

    /// Calls `visit` with the position and the words of every member, in order. With [`Error::Failed`] it has still
    /// visited those that arrived, the same ones in every member.
    #[inline]
    pub fn gather_all<const N: usize>(
        &self,
        signature: Signature,
        words: [u64; N],
        visit: impl FnMut(usize, [u64; N]),
    ) -> Result<()> {
        match &self.span {
            Some(span) => self.gather_across(span, signature, words, visit),
            None => self.gather_on_host(signature, words, visit),
        }
    }

    #[inline]
    fn gather_on_host<const N: usize>(
        &self,
        signature: Signature,
        words: [u64; N],
        mut visit: impl FnMut(usize, [u64; N]),
    ) -> Result<()> {
        const { assert!(8 * N <= PAYLOAD_BYTES) };
        let Some(board) = self.meeting.board() else {
            visit(0, words);
            return self.world().order_memory();
        };
        let round = self.meeting.next_round(signature, 8 * N, None);
        // SAFETY: it is the next round, and `words` has its size.
        let outcome = unsafe { self.meet(board, &round, Some(words.as_ptr().cast())) };
        if let Ok(()) | Err(Error::Failed(_)) = outcome {
            for position in (0..self.size()).filter(|&position| board.purpose(position, &round).is_some()) {
                // SAFETY: the seat is stamped, and holds that member's words until our next round.
                visit(position, unsafe { board.payload(position, &round).cast::<[u64; N]>().read() });
            }
        }
        outcome
    }

    /// Whether every member that has not failed says yes, to a question about `bytes`.
    pub fn all_agree(&self, yes: bool, bytes: usize) -> Result<bool> {
        let mut all = true;
        match self.gather_all(Signature { bytes, ..Signature::of(Operation::Agree) }, [u64::from(yes)], |_, [vote]| {
            all &= vote != 0
        }) {
            Ok(()) | Err(Error::Failed(_)) => Ok(all),
            Err(error) => Err(error),
        }
    }

    /// Copies `signature.bytes` at `data` from the member at `signature.root` to all others.
    ///
    /// # Safety
    /// `data` is valid for that many bytes, and `signature.root` is a position.
    #[inline(always)]
    pub unsafe fn broadcast(&self, signature: Signature, data: *mut u8) -> Result<()> {
        let root = signature.root.expect("a broadcast has a root") as usize;
        let Some(board) = self.meeting.board() else {
            // SAFETY: the caller vouches for `data`.
            return self.across_or_alone(|span| unsafe { self.broadcast_across(span, signature, data, root) });
        };
        if signature.bytes > PAYLOAD_BYTES {
            // SAFETY: the caller vouches for `data`.
            return unsafe { bulk::broadcast(self, signature, data, root) };
        }
        let round = self.meeting.next_round(signature, signature.bytes, None);
        let is_root = self.position() == root;
        // SAFETY: it is the next round, `data` has its size, and success means that the root's seat is stamped.
        unsafe {
            self.meet(board, &round, is_root.then_some(data))?;
            if !is_root {
                copy_payload(data, board.payload(root, &round), round.bytes);
            }
        }
        Ok(())
    }

    /// Combines all members' `signature.bytes` at `data`, element by element. The result replaces the data of the
    /// member at `signature.root`, or of all. Its bits depend only on the data, its size and the members' hosts.
    ///
    /// # Safety
    /// `data` is valid for that many bytes, a whole number of elements, and `signature.root` is a position or `None`.
    #[inline(always)]
    pub unsafe fn reduce(&self, signature: Signature, data: *mut u8, reduction: Reduction) -> Result<()> {
        let Some(board) = self.meeting.board() else {
            // SAFETY: the caller vouches for `data`.
            return self.across_or_alone(|span| unsafe { self.reduce_across(span, signature, data, reduction) });
        };
        if signature.bytes > PAYLOAD_BYTES {
            // SAFETY: the caller vouches for `data`.
            return unsafe { bulk::reduce(self, signature, data, reduction) };
        }
        let count = (signature.bytes as u32).checked_div(reduction.item as u32).unwrap_or(0) as usize;
        let fold = |out, left, right| (reduction.combine)(out, left, right, count);
        let round = self.meeting.next_round(signature, signature.bytes, Some(&fold));
        // SAFETY: it is the next round, `data` has its size, and success means that all have arrived.
        unsafe {
            self.meet(board, &round, Some(data))?;
            if signature.root.is_none_or(|root| root as usize == self.position()) {
                board.result(&round, data, || !self.world().has_departures());
            }
        }
        Ok(())
    }
}
