//! EVENT POST, EVENT WAIT and EVENT_QUERY (Fortran 2018, 11.6.7 and 11.6.8).

use std::sync::atomic::AtomicU32;

use mpi_core::{Rank, Update};

use crate::atomic;
use crate::coarray::Coarray;
use crate::error::Result;

/// The storage of one event or lock variable, of which the first four bytes are used.
pub const VARIABLE_BYTES: usize = 8;

#[inline]
pub fn locate(variables: &Coarray, rank: Rank, index: usize) -> Result<usize> {
    variables.locate(rank, index.saturating_mul(VARIABLE_BYTES), VARIABLE_BYTES)
}

#[inline(always)]
pub fn plain_word(variables: &Coarray, rank: Rank, index: usize) -> Option<&AtomicU32> {
    variables.plain_word(rank, index.checked_mul(VARIABLE_BYTES)?)
}

/// A post to an image that has stopped does no harm, so only a program that asks, through STAT=, is told of it.
#[inline(always)]
pub fn post(events: &Coarray, rank: Rank, index: usize, has_stat: bool) -> Result<()> {
    let Some(count) = plain_word(events, rank, index) else { return post_in_general(events, rank, index, has_stat) };
    events.world.signal_plainly(rank, count);
    Ok(())
}

#[cold]
fn post_in_general(events: &Coarray, rank: Rank, index: usize, has_stat: bool) -> Result<()> {
    let address = locate(events, rank, index)?;
    if has_stat { events.world.check_running(rank) } else { events.world.check_alive(rank) }?;
    // SAFETY: the word lies within a coarray of events.
    Ok(unsafe { events.world.signal(rank, address) }?)
}

#[inline]
pub fn wait(events: &Coarray, index: usize, until_count: i32) -> Result<()> {
    let address = locate(events, events.world.rank(), index)?;
    // SAFETY: the word lies within this image's part of a coarray of events, and is only accessed atomically.
    let count = unsafe { AtomicU32::from_ptr(address as *mut u32) };
    Ok(events.world.take_signals(count, until_count.max(1).cast_unsigned())?)
}

pub fn query(events: &Coarray, rank: Rank, index: usize) -> Result<i32> {
    atomic::update(events, rank, index.saturating_mul(VARIABLE_BYTES), Update::Load).map(u32::cast_signed)
}
