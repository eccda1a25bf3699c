//! Critical sections, locks, events and atomics.

use std::ffi::c_int;

use mpi_core::{Rank, Update};

use super::memory::allocated;
use super::statement;
use crate::coarray::Coarray;
use crate::error::{Error, Result};
use crate::lock::{self, Place};
use crate::team::{self, Image};
use crate::{atomic, event};

type Stat<'a> = Option<&'a mut c_int>;

#[inline]
fn rank_of(image: c_int) -> Result<Rank> {
    team::current().rank_of(Image(image))
}

fn lock_place(image: c_int, index: usize) -> Result<Place> {
    Ok(Place::Variable { rank: rank_of(image).map_err(lock::not_stat_locked)?, index })
}

#[unsafe(no_mangle)]
extern "C" fn for_rtl_ICAF_CRITICAL(construct: Option<&Coarray>, stat: Stat) {
    statement("CRITICAL", stat, || lock::lock(allocated(construct)?, Place::Critical, None));
}

#[unsafe(no_mangle)]
extern "C" fn for_rtl_ICAF_ENDCRITICAL(construct: Option<&Coarray>, stat: Stat) {
    statement("END CRITICAL", stat, || lock::unlock(allocated(construct)?, Place::Critical));
}

#[unsafe(no_mangle)]
extern "C" fn for_rtl_ICAF_LOCK(locks: Option<&Coarray>, image: c_int, index: usize, acquired: Stat, stat: Stat) {
    let mut has_it = false;
    statement("LOCK", stat, || {
        lock::lock(allocated(locks)?, lock_place(image, index)?, acquired.is_some().then_some(&mut has_it))
    });
    acquired.into_iter().for_each(|acquired| *acquired = has_it.into());
}

#[unsafe(no_mangle)]
extern "C" fn for_rtl_ICAF_UNLOCK(locks: Option<&Coarray>, image: c_int, index: usize, stat: Stat) {
    statement("UNLOCK", stat, || lock::unlock(allocated(locks)?, lock_place(image, index)?));
}

#[unsafe(no_mangle)]
extern "C" fn for_rtl_ICAF_POST_EVENT(events: Option<&Coarray>, image: c_int, index: usize, stat: Stat) {
    let has_stat = stat.is_some();
    statement("EVENT POST", stat, || event::post(allocated(events)?, rank_of(image)?, index, has_stat));
}

#[unsafe(no_mangle)]
extern "C" fn for_rtl_ICAF_WAIT_EVENT(events: Option<&Coarray>, index: usize, until_count: c_int, stat: Stat) {
    statement("EVENT WAIT", stat, || event::wait(allocated(events)?, index, until_count));
}

#[unsafe(no_mangle)]
extern "C" fn for_rtl_ICAF_QUERY_EVENT(events: Option<&Coarray>, index: usize, stat: Stat) -> c_int {
    let query = |events: &Coarray| event::query(events, events.world.rank(), index);
    statement("EVENT_QUERY", stat, || allocated(events).and_then(query)).unwrap_or(-1)
}

#[inline(always)]
fn update(coarray: Option<&Coarray>, image: c_int, offset: usize, update: Option<Update>, stat: Stat) -> u32 {
    statement(
        "atomic operation",
        stat,
        #[inline(always)]
        || {
            let update = update.ok_or_else(|| Error::invalid("the operation is not an icaf_atomic"))?;
            if !offset.is_multiple_of(size_of::<u32>()) {
                return Err(Error::invalid(format_args!("offset {offset} is not a multiple of 4")));
            }
            atomic::update(allocated(coarray)?, rank_of(image)?, offset, update)
        },
    )
    .unwrap_or(0)
}

#[unsafe(no_mangle)]
extern "C" fn for_rtl_ICAF_ATOMIC(
    coarray: Option<&Coarray>,
    image: c_int,
    offset: usize,
    operation: u32,
    value: u32,
    stat: Stat,
) -> u32 {
    let change = match operation {
        0 => Some(Update::Load),
        1 => Some(Update::Swap(value)),
        2 => Some(Update::Add(value)),
        3 => Some(Update::And(value)),
        4 => Some(Update::Or(value)),
        5 => Some(Update::Xor(value)),
        _ => None,
    };
    update(coarray, image, offset, change, stat)
}

#[unsafe(no_mangle)]
extern "C" fn for_rtl_ICAF_ATOMIC_CAS(
    coarray: Option<&Coarray>,
    image: c_int,
    offset: usize,
    expected: u32,
    new: u32,
    stat: Stat,
) -> u32 {
    update(coarray, image, offset, Some(Update::CompareSwap { expected, new }), stat)
}
