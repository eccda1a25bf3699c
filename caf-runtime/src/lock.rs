//! LOCK, UNLOCK and CRITICAL (Fortran 2018, 11.1.6 and 11.6.10).

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

use mpi_core::{Locked, Rank, Unlocked};

use crate::coarray::Coarray;
use crate::error::{Error, Result, image_number, stat};
use crate::{atomic, event};

/// A CRITICAL construct is a lock on the job's first image, whatever the team and even after that image has failed.
#[derive(Clone, Copy)]
pub enum Place {
    Variable { rank: Rank, index: usize },
    Critical,
}

static AWAITS_CRITICAL: AtomicBool = AtomicBool::new(false);

/// The statement in which this image last had to wait for a lock.
pub fn awaited() -> &'static str {
    if AWAITS_CRITICAL.load(Relaxed) { "CRITICAL" } else { "LOCK" }
}

/// Keeps a wrong argument from reading as STAT_LOCKED.
#[cold]
pub fn not_stat_locked(error: Error) -> Error {
    if error.stat() == stat::INVALID { Error::new(stat::INVALID_LOCK, error.message()) } else { error }
}

#[inline]
fn locate(locks: &Coarray, place: Place) -> Result<(Rank, usize)> {
    let Place::Variable { rank, index } = place else { return Ok((Rank(0), locks.base(Rank(0))?)) };
    locks.world.check_alive(rank)?;
    Ok((rank, event::locate(locks, rank, index).map_err(not_stat_locked)?))
}

#[inline(always)]
fn plain_word(locks: &Coarray, place: Place) -> Option<&AtomicU32> {
    match place {
        Place::Variable { rank, index } => event::plain_word(locks, rank, index),
        Place::Critical => locks.plain_word(Rank(0), 0),
    }
}

/// Tells whether one instruction was enough to take the lock.
#[inline(always)]
pub fn lock_plainly(locks: &Coarray, place: Place) -> bool {
    plain_word(locks, place).is_some_and(|word| locks.world.lock_plainly(word))
}

/// Tells whether one instruction was enough to free the lock.
#[inline(always)]
pub fn unlock_plainly(locks: &Coarray, place: Place) -> bool {
    plain_word(locks, place).is_some_and(|word| locks.world.unlock_plainly(word))
}

/// With `acquired`, it does not wait for the lock.
#[inline(always)]
pub fn lock(locks: &Coarray, place: Place, acquired: Option<&mut bool>) -> Result<()> {
    if !lock_plainly(locks, place) {
        return lock_in_general(locks, place, acquired);
    }
    acquired.into_iter().for_each(|acquired| *acquired = true);
    Ok(())
}

#[cold]
fn lock_in_general(locks: &Coarray, place: Place, acquired: Option<&mut bool>) -> Result<()> {
    let (rank, address) = locate(locks, place)?;
    AWAITS_CRITICAL.store(matches!(place, Place::Critical), Relaxed);
    // SAFETY: the word lies within a coarray of locks.
    let outcome = unsafe { locks.world.lock(rank, address, acquired.is_none())? };
    if let Some(acquired) = acquired {
        *acquired = !matches!(outcome, Locked::HeldBy(_));
    }
    match outcome {
        Locked::Acquired => Ok(()),
        Locked::HeldBy(holder) if holder != locks.world.rank() => {
            atomic::note_poll(locks);
            Ok(())
        }
        Locked::HeldBy(_) => Err(Error::new(stat::LOCKED, "this image already holds the lock")),
        Locked::Inherited(holder) => Err(Error::new(
            if matches!(place, Place::Critical) { stat::FAILED_IMAGE } else { stat::UNLOCKED_FAILED_IMAGE },
            format_args!("image {} has failed while it held the lock", image_number(holder)),
        )),
    }
}

#[inline(always)]
pub fn unlock(locks: &Coarray, place: Place) -> Result<()> {
    if unlock_plainly(locks, place) { Ok(()) } else { unlock_in_general(locks, place) }
}

#[cold]
fn unlock_in_general(locks: &Coarray, place: Place) -> Result<()> {
    let (rank, address) = locate(locks, place)?;
    // SAFETY: the word lies within a coarray of locks.
    match unsafe { locks.world.unlock(rank, address)? } {
        Unlocked::Released => Ok(()),
        Unlocked::WasFree => Err(Error::new(stat::UNLOCKED, "the lock is not locked")),
        Unlocked::HeldBy(holder) => {
            Err(Error::new(stat::LOCKED_OTHER_IMAGE, format_args!("image {} holds the lock", image_number(holder))))
        }
    }
}
