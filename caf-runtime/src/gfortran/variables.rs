//! Statements on lock, event and atomic variables. In these calls, image 0 is this image.

use std::ffi::{c_char, c_int};

use mpi_core::{Rank, Update};

use super::tiers::{require, tiered};
use super::token::{Registered, Token};
use crate::coarray::Coarray;
use crate::error::{Error, Result};
use crate::lock::{self, Place};
use crate::status::Status;
use crate::team::{self, Image};
use crate::{atomic, event};

#[inline(always)]
fn named_rank(coarray: &Coarray, image: c_int) -> Option<Rank> {
    if image == 0 { Some(coarray.world.rank()) } else { team::current_member(Image(image)) }
}

#[inline(always)]
unsafe fn find<'a>(token: Token, image: c_int) -> Result<(&'a Registered, Rank)> {
    // SAFETY: the caller passes on a token of the ABI.
    let registered = unsafe { token.get() }?;
    Ok((registered, named_rank(&registered.coarray, image).map_or_else(|| team::current().rank_of(Image(image)), Ok)?))
}

#[inline(always)]
unsafe fn target<'a>(token: Token, image: c_int) -> Result<(&'a Coarray, Rank)> {
    // SAFETY: the caller's promise.
    unsafe { find(token, image) }.map(|(registered, rank)| (&registered.coarray, rank))
}

/// As [`find`], for a statement without STAT=. Errors are left to the next tier.
#[inline(always)]
unsafe fn quick_target<'a>(token: Token, image: c_int, stat: *mut c_int) -> Option<(&'a Registered, Rank)> {
    // SAFETY: the caller passes on a token of the ABI.
    let registered = unsafe { token.peek() }.filter(|_| stat.is_null())?;
    Some((registered, named_rank(&registered.coarray, image)?))
}

#[inline(always)]
fn place_in(locks: &Registered, rank: Rank, index: usize) -> Place {
    if locks.is_critical { Place::Critical } else { Place::Variable { rank, index } }
}

#[inline(always)]
unsafe fn lock_place<'a>(token: Token, index: usize, image: c_int) -> Result<(&'a Coarray, Place)> {
    // SAFETY: the caller passes on a token of the ABI.
    let found = unsafe { find(token, image) };
    found.map(|(locks, rank)| (&locks.coarray, place_in(locks, rank, index))).map_err(lock::not_stat_locked)
}

tiered! {
    fn _gfortran_caf_lock(
        token: Token, index: usize, image: c_int, acquired_lock: *mut c_int, stat: *mut c_int, errmsg: *mut c_char,
        errmsg_len: usize,
    ) {
        let (locks, rank) = quick_target(token, image, stat)?;
        require(acquired_lock.is_null() && lock::lock_plainly(&locks.coarray, place_in(locks, rank, index)))
    } else {
        let (place, mut acquired) = (lock_place(token, index, image), false);
        let statement = if matches!(place, Ok((_, Place::Critical))) { "CRITICAL" } else { "LOCK" };
        let answer = (!acquired_lock.is_null()).then_some(&mut acquired);
        let outcome = place.and_then(|(locks, place)| lock::lock(locks, place, answer));
        acquired_lock.as_mut().into_iter().for_each(|answer| *answer = acquired.into());
        Status::new(stat, errmsg, errmsg_len).report(statement, outcome);
    }
}

tiered! {
    fn _gfortran_caf_unlock(
        token: Token, index: usize, image: c_int, stat: *mut c_int, errmsg: *mut c_char, errmsg_len: usize,
    ) {
        let (locks, rank) = quick_target(token, image, stat)?;
        require(lock::unlock_plainly(&locks.coarray, place_in(locks, rank, index)))
    } else {
        let outcome = lock_place(token, index, image).and_then(|(locks, place)| lock::unlock(locks, place));
        Status::new(stat, errmsg, errmsg_len).report("UNLOCK", outcome);
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn _gfortran_caf_event_post(
    token: Token,
    index: usize,
    image: c_int,
    stat: *mut c_int,
    errmsg: *mut c_char,
    errmsg_len: usize,
) {
    // SAFETY: the ABI.
    let (target, status) = unsafe { (target(token, image), Status::new(stat, errmsg, errmsg_len)) };
    status
        .report("EVENT POST", target.and_then(|(events, rank)| event::post(events, rank, index, status.is_present())));
}

#[unsafe(no_mangle)]
unsafe extern "C" fn _gfortran_caf_event_wait(
    token: Token,
    index: usize,
    until_count: c_int,
    stat: *mut c_int,
    errmsg: *mut c_char,
    errmsg_len: usize,
) {
    // SAFETY: the ABI.
    let (events, status) = unsafe { (token.get(), Status::new(stat, errmsg, errmsg_len)) };
    status.report("EVENT WAIT", events.and_then(|events| event::wait(&events.coarray, index, until_count)));
}

#[unsafe(no_mangle)]
unsafe extern "C" fn _gfortran_caf_event_query(
    token: Token,
    index: usize,
    image: c_int,
    count: &mut c_int,
    stat: *mut c_int,
) {
    // SAFETY: the ABI.
    let (target, status) = unsafe { (target(token, image), Status::without_message(stat)) };
    *count =
        status.report("EVENT_QUERY", target.and_then(|(events, rank)| event::query(events, rank, index))).unwrap_or(-1);
}

/// Atoms are integers and logicals of kind 4, so the type and kind that end each of these calls are not declared.
#[inline(always)]
unsafe fn update(
    name: &'static str,
    (token, offset, image): (Token, usize, c_int),
    update: Result<Update>,
    old: *mut u32,
    stat: *mut c_int,
) {
    // SAFETY: the caller passes on the arguments of the ABI.
    unsafe {
        let outcome = target(token, image).and_then(|(coarray, rank)| atomic::update(coarray, rank, offset, update?));
        if let Some(previous) = Status::without_message(stat).report(name, outcome).filter(|_| !old.is_null()) {
            old.write(previous);
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn _gfortran_caf_atomic_define(
    token: Token,
    offset: usize,
    image: c_int,
    value: *const u32,
    stat: *mut c_int,
) {
    // SAFETY: the ABI.
    unsafe { update("ATOMIC_DEFINE", (token, offset, image), Ok(Update::Swap(*value)), std::ptr::null_mut(), stat) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn _gfortran_caf_atomic_ref(
    token: Token,
    offset: usize,
    image: c_int,
    value: *mut u32,
    stat: *mut c_int,
) {
    // SAFETY: the ABI.
    unsafe { update("ATOMIC_REF", (token, offset, image), Ok(Update::Load), value, stat) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn _gfortran_caf_atomic_cas(
    token: Token,
    offset: usize,
    image: c_int,
    old: *mut u32,
    compare: *const u32,
    new: *const u32,
    stat: *mut c_int,
) {
    // SAFETY: the ABI.
    unsafe {
        update(
            "ATOMIC_CAS",
            (token, offset, image),
            Ok(Update::CompareSwap { expected: *compare, new: *new }),
            old,
            stat,
        )
    }
}

const ADD: c_int = 1;

tiered! {
    fn _gfortran_caf_atomic_op(
        operation: c_int, token: Token, offset: usize, image: c_int, value: *const u32, old: *mut u32, stat: *mut c_int,
    ) {
        let (atoms, rank) = quick_target(token, image, stat).filter(|_| operation == ADD)?;
        let previous = Update::Add(*value).apply(atoms.coarray.plain_word(rank, offset)?);
        old.as_mut().into_iter().for_each(|old| *old = previous);
        Some(())
    } else {
        let change = match operation {
            ADD => return update("ATOMIC_ADD", (token, offset, image), Ok(Update::Add(*value)), old, stat),
            2 => Ok(Update::And(*value)),
            3 => Ok(Update::Or(*value)),
            4 => Ok(Update::Xor(*value)),
            _ => Err(Error::invalid("the operation is not one that gfortran 11 to 16 use")),
        };
        update("atomic operation", (token, offset, image), change, old, stat);
    }
}
