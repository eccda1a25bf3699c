//! The atomic subroutines (Fortran 2018, 16.5).

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use mpi_core::{Rank, Update};

use crate::coarray::Coarray;
use crate::error::Result;

/// Reads in a row that changed nothing, after which the image is taken to be polling.
const POLLS_BEFORE_YIELD: u32 = 64;

/// Applies `update` to the atom at byte `offset`, and returns its previous value.
#[inline(always)]
pub fn update(coarray: &Coarray, rank: Rank, offset: usize, update: Update) -> Result<u32> {
    let previous = match coarray.plain_word(rank, offset) {
        Some(word) => update.apply(word),
        None => update_in_general(coarray, rank, offset, update)?,
    };
    match update {
        Update::Load => note_poll(coarray),
        Update::CompareSwap { expected, .. } if previous != expected => note_poll(coarray),
        _ => {}
    }
    Ok(previous)
}

#[cold]
fn update_in_general(coarray: &Coarray, rank: Rank, offset: usize, update: Update) -> Result<u32> {
    let address = coarray.locate(rank, offset, size_of::<u32>())?;
    coarray.world.check_alive(rank)?;
    // SAFETY: the word lies within the coarray, and the compiler aligns atoms.
    Ok(unsafe { coarray.world.update(rank, address, update) }?)
}

/// An image that spins on an atom or an event count would otherwise keep its core from the image that it waits for.
#[inline]
pub fn note_poll(coarray: &Coarray) {
    static POLLS: AtomicU32 = AtomicU32::new(0);
    let polls = POLLS.load(Relaxed).wrapping_add(1);
    POLLS.store(polls, Relaxed);
    if polls.is_multiple_of(POLLS_BEFORE_YIELD) {
        coarray.world.relax();
    }
}
