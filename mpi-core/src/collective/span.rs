//! Collectives among members on several hosts, in two levels.
//!
//! Members that follow each other on one host form a *run*, which meets on a board. The first of each run is its
//! *leader*, and only [leaders](super::leaders) use the network. Keeping to runs keeps the order of reductions. Once a
//! member has left, or members disagree, rounds end with a [roll call](super::roll) instead.

use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use super::direct::Bulk;
use super::leaders::Leaders;
use super::{Reduction, Signature};
use crate::{Communicator, Error, Rank, Result};

/// Up to these sizes, the leaders' notes carry the data. Beyond them, round trips cost less than copies.
const NOTED_BROADCAST_BYTES: usize = 48 << 10;
const NOTED_REDUCTION_BYTES: usize = 256 << 10;

/// Takes a member's position and words.
pub(super) type Visit<'a> = &'a mut dyn FnMut(usize, &[u8]);

pub struct Span {
    run: Communicator,
    /// The leaders' positions.
    pub(super) leaders: Box<[usize]>,
    rounds: AtomicU32,
    /// The first error. The boards may be out of step after it.
    setback: OnceLock<Error>,
}

impl Span {
    pub fn new(run: Communicator, members: &[Rank]) -> Self {
        let host = |position: usize| run.world().placement.host_of(members[position]);
        let leaders =
            (0..members.len()).filter(|&position| position == 0 || host(position) != host(position - 1)).collect();
        Self { run, leaders, rounds: AtomicU32::new(0), setback: OnceLock::new() }
    }

    /// The index of the run that holds `position`.
    pub(super) fn run_of(&self, position: usize) -> usize {
        self.leaders.partition_point(|&leader| leader <= position) - 1
    }
}

/// One round, as one member sees it.
pub(super) struct Round<'a> {
    pub communicator: &'a Communicator,
    pub span: &'a Span,
    pub number: u32,
    pub signature: Signature,
}

impl Round<'_> {
    fn in_run(&self, work: impl FnOnce(&Communicator) -> Result<()>) -> Result<()> {
        if self.span.run.size() > 1 { work(&self.span.run) } else { Ok(()) }
    }

    /// Has the leader do `work`, if all is well so far. Returns whether all is still well, the same in the whole run.
    fn among_leaders(&self, so_far: Result<()>, work: impl FnOnce(&mut Leaders) -> Result<()>) -> Result<()> {
        let mut outcome = so_far;
        if self.span.run.position() == 0 {
            let mut leaders = Leaders::new(self);
            outcome = so_far.and_then(|()| work(&mut leaders));
            if let Err(Error::Mismatch { .. }) = outcome {
                leaders.call_off();
            }
        }
        so_far?;
        let (mut verdict, first) = (0, self.span.run.members()[0]);
        let signature = self.signature;
        self.in_run(|run| run.gather_on_host(signature, [outcome.is_err().into()], |_, [word]| verdict |= word))?;
        // The roll call will find the true cause.
        outcome.and(if verdict == 0 { Ok(()) } else { Err(Error::Failed(first)) })
    }

    /// # Safety
    /// `data` holds `bytes` in all members of the run.
    unsafe fn spread(&self, from: usize, data: *mut u8, bytes: usize) -> Result<()> {
        // SAFETY: the caller vouches for it.
        self.in_run(|run| unsafe {
            run.broadcast(Signature { bytes, root: Some(from as u32), ..self.signature }, data)
        })
    }
}

impl Communicator {
    /// Runs a round by `work`, which gets the outcome of the run's first meeting. If that goes wrong, `words` go to the
    /// `visit` of all who arrive.
    fn across(
        &self,
        span: &Span,
        signature: Signature,
        (words, visit): (&[u8], Visit),
        work: impl FnOnce(&Round, Result<()>) -> Result<()>,
    ) -> Result<()> {
        let world = self.world();
        let settled = world.release((self.size() == 2).then(|| self.members()[1 - self.position()]));
        let outcome = match span.setback.get() {
            Some(&error @ Error::Stopped(_)) => Err(error),
            setback => {
                let number = span.rounds.fetch_add(1, Relaxed).wrapping_add(1);
                let round = Round { communicator: self, span, number, signature };
                round.sign_register(words);
                let attempt = || work(&round, round.in_run(|run| run.barrier_for(signature)));
                setback.map_or_else(attempt, |&error| Err(error)).map_err(|error| {
                    let is_plain = setback.is_none() && matches!(error, Error::Stopped(_) | Error::Mismatch { .. });
                    let error = if is_plain { error } else { round.call_the_roll(visit).err().unwrap_or(error) };
                    span.setback.get_or_init(|| error);
                    error
                })
            }
        };
        world.acquire();
        outcome.and(settled)
    }

    pub(super) fn barrier_across(&self, span: &Span, signature: Signature) -> Result<()> {
        self.across(span, signature, (&[], &mut |_, _| {}), |round, met| {
            round.among_leaders(met, |leaders| leaders.barrier())
        })
    }

    pub(super) fn gather_across<const N: usize>(
        &self,
        span: &Span,
        signature: Signature,
        words: [u64; N],
        mut visit: impl FnMut(usize, [u64; N]),
    ) -> Result<()> {
        let mut visit_bytes = |position, bytes: &[u8]| {
            visit(position, std::array::from_fn(|index| u64::from_ne_bytes(bytes.as_chunks().0[index])));
        };
        let (own, mut all) = (words.map(u64::to_ne_bytes), Vec::new());
        self.across(span, signature, (own.as_flattened(), &mut visit_bytes), |round, met| {
            let mut append = |_, words: [u64; N]| all.extend(words.map(u64::to_ne_bytes).as_flattened());
            let gathered = met.and_then(|()| match span.run.size() {
                1 => {
                    append(0, words);
                    Ok(())
                }
                _ => span.run.gather_on_host(signature, words, &mut append),
            });
            round
                .among_leaders(gathered, |leaders| leaders.merge_all(&mut all, |left, right| [left, right].concat()))?;
            all.resize(8 * N * self.size(), 0);
            // SAFETY: it has that size.
            unsafe { round.spread(0, all.as_mut_ptr(), all.len()) }
        })?;
        all.chunks(8 * N).enumerate().for_each(|(position, bytes)| visit_bytes(position, bytes));
        Ok(())
    }

    /// # Safety
    /// As for [`Self::broadcast`].
    pub(super) unsafe fn broadcast_across(
        &self,
        span: &Span,
        signature: Signature,
        data: *mut u8,
        root: usize,
    ) -> Result<()> {
        let (bytes, source) = (signature.bytes, span.run_of(root));
        let has_root = span.run_of(self.position()) == source;
        // SAFETY: the caller vouches for `data`.
        self.across(span, signature, (&[], &mut |_, _| {}), |round, met| unsafe {
            let shared = met
                .and_then(|()| if has_root { round.spread(root - span.leaders[source], data, bytes) } else { Ok(()) });
            round.among_leaders(shared, |leaders| {
                if bytes > NOTED_BROADCAST_BYTES {
                    return leaders.pass_bulk(data, bytes, Bulk::From(source));
                }
                let mut all = if has_root { view(data, bytes).to_vec() } else { Vec::new() };
                leaders.merge_all(&mut all, |left, right| [left, right].concat())?;
                view(data, bytes).copy_from_slice(&all);
                Ok(())
            })?;
            if has_root { Ok(()) } else { round.spread(0, data, bytes) }
        })
    }

    /// # Safety
    /// As for [`Self::reduce`].
    pub(super) unsafe fn reduce_across(
        &self,
        span: &Span,
        signature: Signature,
        data: *mut u8,
        how: Reduction,
    ) -> Result<()> {
        let bytes = signature.bytes;
        // As on one host, a member that does not take the result keeps its data.
        let (mut copy, is_taker) =
            (Vec::<u128>::new(), signature.root.is_none_or(|root| root as usize == self.position()));
        let data = if is_taker || bytes == 0 {
            data
        } else {
            copy.try_reserve_exact(bytes.div_ceil(size_of::<u128>())).map_err(|_| Error::OutOfMemory)?;
            // SAFETY: both have that size.
            unsafe { copy.as_mut_ptr().cast::<u8>().copy_from_nonoverlapping(data, bytes) };
            copy.as_mut_ptr().cast()
        };
        let taker = signature.root.map(|root| span.run_of(root as usize));
        // SAFETY: the caller vouches for `data`.
        self.across(span, signature, (&[], &mut |_, _| {}), |round, met| unsafe {
            let reduced =
                met.and_then(|()| round.in_run(|run| run.reduce(Signature { root: Some(0), ..signature }, data, how)));
            round.among_leaders(reduced, |leaders| {
                if bytes > NOTED_REDUCTION_BYTES {
                    return leaders.pass_bulk(data, bytes, Bulk::Combine(how, taker));
                }
                leaders.reduce(view(data, bytes), how, taker)
            })?;
            let is_wanted = taker.is_none_or(|taker| taker == span.run_of(self.position()));
            if is_wanted { round.spread(0, data, bytes) } else { Ok(()) }
        })
    }
}

/// # Safety
/// `data` holds `bytes`, or may be null if that is 0.
unsafe fn view<'a>(data: *mut u8, bytes: usize) -> &'a mut [u8] {
    // SAFETY: the caller vouches for it.
    if bytes == 0 { &mut [] } else { unsafe { std::slice::from_raw_parts_mut(data, bytes) } }
}
