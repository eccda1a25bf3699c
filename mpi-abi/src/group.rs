//! Groups (MPI 4.0, 7.3).

use std::ffi::c_int;

use mpi_core::mpi::{Class, Error, Group, Result};

use crate::export::{Out, functions, list, list_mut};
use crate::handle::{Handle, Table, UNDEFINED};

const NULL: Handle = 0x0800_0000;
const EMPTY: Handle = 0x4800_0000;
pub const PROC_NULL: c_int = -1;

pub const IDENT: c_int = 0;
pub const CONGRUENT: c_int = 1;
const SIMILAR: c_int = 2;
pub const UNEQUAL: c_int = 3;

pub static GROUPS: Table<Group> = Table::new(NULL, Class::Group);

pub fn define_empty() {
    GROUPS.define(EMPTY, Group::default().into());
}

pub fn to_handle(group: Group) -> Handle {
    if group.is_empty() { EMPTY } else { GROUPS.insert(group) }
}

pub fn compare(first: &Group, second: &Group) -> c_int {
    match first == second {
        true => IDENT,
        false if first.is_similar(second) => SIMILAR,
        false => UNEQUAL,
    }
}

fn listed(group: &Group, ranks: &[c_int]) -> Result<Group> {
    group.include(ranks.iter().map(|&rank| rank as usize))
}

fn in_ranges(group: &Group, ranges: &[[c_int; 3]]) -> Result<Group> {
    if ranges.iter().any(|&[.., stride]| stride == 0) {
        return Err(Error::new(Class::Arg, "a stride is 0"));
    }
    let ranks = |range: &[c_int; 3]| {
        let [first, last, stride] = range.map(i64::from);
        (0..).map(move |step| first + step * stride).take_while(move |&rank| (last - rank) * stride.signum() >= 0)
    };
    group.include(ranges.iter().flat_map(ranks).map(|rank| rank as usize))
}

fn derive(group: Handle, result: Out<Handle>, make: impl FnOnce(&Group) -> Result<Group>) -> Result<()> {
    result.set(to_handle(make(&*GROUPS.get(group)?)?))
}

functions! {
    fn Group_size(group: Handle, size: Out<c_int>) {
        size.set(GROUPS.get(group)?.len() as c_int)
    }
    fn Group_rank(group: Handle, rank: Out<c_int>) {
        rank.set(GROUPS.get(group)?.own_rank().map_or(UNDEFINED, |rank| rank as c_int))
    }
    fn Group_translate_ranks(from: Handle, length: c_int, ranks: *const c_int, to: Handle, results: *mut c_int) {
        let (from, to) = (GROUPS.get(from)?, GROUPS.get(to)?.ranks_by_process());
        for (rank, result) in list(ranks, length)?.to_vec().into_iter().zip(list_mut(results, length)?) {
            let translate = |process| to.get(&process).map_or(UNDEFINED, |&rank| rank as c_int);
            *result = if rank == PROC_NULL { PROC_NULL } else { translate(from.member(rank as usize)?) };
        }
        Ok(())
    }
    fn Group_compare(first: Handle, second: Handle, result: Out<c_int>) {
        result.set(compare(&*GROUPS.get(first)?, &*GROUPS.get(second)?))
    }
    fn Group_union(first: Handle, second: Handle, result: Out<Handle>) {
        derive(first, result, |first| Ok(first.union(&*GROUPS.get(second)?)))
    }
    fn Group_intersection(first: Handle, second: Handle, result: Out<Handle>) {
        derive(first, result, |first| Ok(first.those(true, &*GROUPS.get(second)?)))
    }
    fn Group_difference(first: Handle, second: Handle, result: Out<Handle>) {
        derive(first, result, |first| Ok(first.those(false, &*GROUPS.get(second)?)))
    }
    fn Group_incl(group: Handle, length: c_int, ranks: *const c_int, result: Out<Handle>) {
        derive(group, result, |group| listed(group, list(ranks, length)?))
    }
    fn Group_excl(group: Handle, length: c_int, ranks: *const c_int, result: Out<Handle>) {
        derive(group, result, |group| Ok(group.those(false, &listed(group, list(ranks, length)?)?)))
    }
    fn Group_range_incl(group: Handle, length: c_int, ranges: *const [c_int; 3], result: Out<Handle>) {
        derive(group, result, |group| in_ranges(group, list(ranges, length)?))
    }
    fn Group_range_excl(group: Handle, length: c_int, ranges: *const [c_int; 3], result: Out<Handle>) {
        derive(group, result, |group| Ok(group.those(false, &in_ranges(group, list(ranges, length)?)?)))
    }
    fn Group_free(group: Out<Handle>) {
        if group.get()? != EMPTY {
            GROUPS.remove(group.get()?)?;
        }
        group.set(NULL)
    }
}
