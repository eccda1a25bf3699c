//! Statements on lock, event and atomic variables. In these calls, image 0 is this image.

use std::ffi::{c_char, c_int};

use mpi_core::{Rank, Update};

use super::token::Token;
use crate::coarray::Coarray;
use crate::error::{Error, Result};
use crate::lock::{self, Place};
use crate::status::Status;
use crate::team::{self, Image};
use crate::{atomic, event};

#[inline(always)]
unsafe fn target<'a>(token: Token, image: c_int) -> Result<(&'a Coarray, Rank)> {
    // SAFETY: the caller passes on a token of the ABI.
    let coarray = &unsafe { token.get() }?.coarray;
    Ok((coarray, if image == 0 { coarray.world.rank() } else { team::current().rank_of(Image(image))? }))
}

#[inline(always)]
unsafe fn lock_place<'a>(token: Token, index: usize, image: c_int) -> Result<(&'a Coarray, Place)> {
    // SAFETY: the caller passes on a token of the ABI.
    let (registered, target) = unsafe { (token.peek(), target(token, image)) };
    let (locks, rank) = target.map_err(lock::not_stat_locked)?;
    let is_critical = registered.is_some_and(|registered| registered.is_critical);
    Ok((locks, if is_critical { Place::Critical } else { Place::Variable { rank, index } }))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn _gfortran_caf_lock(
    token: Token,
    index: usize,
    image: c_int,
    acquired_lock: Option<&mut c_int>,
    stat: *mut c_int,
    errmsg: *mut c_char,
    errmsg_len: usize,
) {
    // SAFETY: the ABI.
    let (place, status) = unsafe { (lock_place(token, index, image), Status::new(stat, errmsg, errmsg_len)) };
    let statement = if matches!(place, Ok((_, Place::Critical))) { "CRITICAL" } else { "LOCK" };
    let mut acquired = false;
    let outcome =
        place.and_then(|(locks, place)| lock::lock(locks, place, acquired_lock.is_some().then_some(&mut acquired)));
    if let Some(acquired_lock) = acquired_lock {
        *acquired_lock = acquired.into();
    }
    status.report(statement, outcome);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn _gfortran_caf_unlock(
    token: Token,
    index: usize,
    image: c_int,
    stat: *mut c_int,
    errmsg: *mut c_char,
    errmsg_len: usize,
) {
    // SAFETY: the ABI.
    let (place, status) = unsafe { (lock_place(token, index, image), Status::new(stat, errmsg, errmsg_len)) };
    status.report("UNLOCK", place.and_then(|(locks, place)| lock::unlock(locks, place)));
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

#[unsafe(no_mangle)]
unsafe extern "C" fn _gfortran_caf_atomic_op(
    operation: c_int,
    token: Token,
    offset: usize,
    image: c_int,
    value: *const u32,
    old: *mut u32,
    stat: *mut c_int,
) {
    // SAFETY: the ABI.
    unsafe {
        let change = match operation {
            1 => return update("ATOMIC_ADD", (token, offset, image), Ok(Update::Add(*value)), old, stat),
            2 => Ok(Update::And(*value)),
            3 => Ok(Update::Or(*value)),
            4 => Ok(Update::Xor(*value)),
            _ => Err(Error::invalid("the operation is not one that gfortran 11 to 16 use")),
        };
        update("atomic operation", (token, offset, image), change, old, stat);
    }
}
