//! The leaders' exchange for data too large for notes: they get it straight from each other's buffers.

use std::ops::Range;

use super::Reduction;
use super::leaders::{FOLD_IN, FOLD_OUT, Leaders, STEPS_PER_PASS};
use crate::section::Section;
use crate::wire::unpack;
use crate::{Error, Result};

#[derive(Clone, Copy)]
pub enum Bulk<'a> {
    /// For all leaders, or the one with this index.
    Combine(Reduction<'a>, Option<usize>),
    /// A broadcast from the leader with this index.
    From(usize),
}

impl Leaders<'_> {
    /// Reduces or broadcasts `bytes` at `data`. Notes carry only addresses, and each leader gets what it needs.
    ///
    /// # Safety
    /// `data` holds `bytes` in every leader, which is a whole number of elements.
    pub unsafe fn pass_bulk(&mut self, data: *mut u8, bytes: usize, how: Bulk) -> Result<()> {
        let (own, mut buffer) = ((data as usize).to_ne_bytes(), Buffers { data, how, scratch: Vec::new() });
        let (item, source, taker) = match how {
            Bulk::Combine(reduction, taker) => (reduction.item, None, taker),
            Bulk::From(source) => (1, Some(source), None),
        };
        let source_seat = source.map(|source| self.seat(source));
        // SAFETY: a part is read only after its owner's note says that it is ready, and the owner changes it only after
        // a later note from the reader. The last barrier ends all reading.
        unsafe {
            if let Some(mate) = self.mate().filter(|&mate| mate > self.index) {
                self.send(mate, FOLD_IN, &own)?;
                let theirs = self.receive(mate, FOLD_OUT)?;
                if source != Some(self.index) && taker.is_none_or(|taker| taker == self.index) {
                    buffer.copy(self, mate, &theirs, 0..bytes)?;
                }
            } else {
                if let Some(mate) = self.mate() {
                    let theirs = self.receive(mate, FOLD_IN)?;
                    buffer.absorb(self, mate, &theirs, 0..bytes, source == Some(mate))?;
                }
                let (mut kept, mut given) = (0..bytes, Vec::new());
                for level in 0..self.levels {
                    let (partner, is_last, other) = (self.partner(level), level + 1 == self.levels, 0..0);
                    let (left, other) = match taker {
                        // Halving at the last level would send one half there and back.
                        Some(_) if is_last && self.leads_to(self.index, taker, level..self.levels) => (kept, other),
                        Some(_) if is_last => (other, kept),
                        _ => self.halve(level, kept, item),
                    };
                    kept = left;
                    given.push(other);
                    let theirs = self.swap(level, &own)?;
                    let has_data = source_seat.is_some_and(|seat| seat >> level == self.seat(partner) >> level);
                    buffer.absorb(self, partner, &theirs, kept.clone(), has_data)?;
                }
                self.first_step = STEPS_PER_PASS;
                for (level, part) in (0..self.levels).zip(given).rev() {
                    let theirs = self.swap(level, &own)?;
                    if source_seat != Some(self.seat(self.index))
                        && self.leads_to(self.index, taker, level..self.levels)
                    {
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
            let Bulk::Combine(how, _) = self.how else {
                return if has_data { self.copy(leaders, from, note, part) } else { Ok(()) };
            };
            self.scratch.try_reserve(part.len().div_ceil(size_of::<u128>())).map_err(|_| Error::OutOfMemory)?;
            let (ours, theirs) = (self.data.add(part.start), self.scratch.as_mut_ptr().cast::<u8>());
            Self::get(leaders, from, note, part.clone(), theirs)?;
            how.absorb(ours, theirs, part.len(), from < leaders.index);
        }
        Ok(())
    }
}
