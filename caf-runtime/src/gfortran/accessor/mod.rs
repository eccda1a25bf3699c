//! Coindexed access as gfortran 15 and 16 do it: the compiler makes each reference into a function, an *accessor*,
//! that subscripts and copies. The runtime learns no offset or shape, and only decides where the function runs.

mod access;
mod call;
mod fault;
mod isolation;
mod memcpy;
mod owner;
mod registry;
mod stack;

use std::ffi::c_int;
use std::sync::Once;

use mpi_core::section::move_bytes;

use super::descriptor::{Descriptor, OwnedDescriptor};
use super::sections::report;
use super::teams::{Selector, TeamValue};
use super::tiers::{require, tiered};
use super::token::Token;
use super::{memory, version};
use crate::error::Result;
use crate::malloc;
use crate::runtime::world;
use crate::status::required;
use crate::transfer::{COPY, GET, PUT};
use access::{Access, Reference};

/// A copy of one scalar between two other images says nothing true of its size. If it has to be fetched, this much is.
const UNKNOWN_SCALAR_BYTES: usize = 16 << 10;

/// Runs before `main`, in a program that has accessors.
fn prepare() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        world().answer_calls_with(owner::answer);
        fault::note_loaded();
        if world().neighbours().len() > 1 {
            stack::prepare();
        }
    });
}

/// For a string, the size that the compiler passes is the kind.
#[inline]
fn scalar_bytes(size: usize, length: Option<&usize>) -> usize {
    length.map_or(size, |length| size * length)
}

tiered! {
    fn _gfortran_caf_get_from_remote(
        token: Token, descriptor: Option<Descriptor>, length: Option<&usize>, image: c_int, size: usize,
        result: *mut usize; result_length: *mut usize, result_descriptor: Option<Descriptor>, may_reallocate: bool,
        index: c_int, context: usize, context_bytes: usize, stat: *mut c_int, team: Option<&'a TeamValue>,
        team_number: Option<&'a c_int>,
    ) if { result_descriptor.is_none() && result_length.is_null() && length.is_none() && stat.is_null() } {
        let selector = Selector(team, team_number);
        let reference = Reference { token, descriptor, length: None, image, selector, index, context, context_bytes };
        result.write(reference.find_scalar(size)?);
        Some(())
    } else {
        require(stat.is_null())?;
        let selector = Selector(team, team_number);
        let reference = Reference { token, descriptor, length, image, selector, index, context, context_bytes };
        match (result_descriptor, result_length.as_ref()) {
            (Some(to), characters) => {
                let (_, _, call) = reference.direct().filter(|(_, _, call)| may_reallocate && !call.guarded)?;
                call.get(to.address(), &mut characters.copied().unwrap_or(0)).ok()?;
                result.write(to.header().data);
            }
            (None, Some(characters)) => {
                require(length == Some(characters))?;
                result.write(reference.find_element(size * characters)?);
            }
            (None, None) => reference.get_distant_scalar(*result, size)?,
        }
        Some(())
    } else {
        let selector = Selector(team, team_number);
        let reference = Reference { token, descriptor, length, image, selector, index, context, context_bytes };
        get(&reference, size, result, result_length, result_descriptor, may_reallocate, stat)
    }
}

#[inline(always)]
unsafe fn get(
    reference: &Reference,
    size: usize,
    result: *mut usize,
    result_length: *mut usize,
    result_descriptor: Option<Descriptor>,
    may_reallocate: bool,
    stat: *mut c_int,
) {
    // SAFETY: the caller passes on the arguments of the ABI.
    unsafe {
        let bytes = scalar_bytes(size, result_length.as_ref());
        let mut length = result_length.as_ref().copied().unwrap_or(0);
        let outcome = reference.resolve().and_then(|access| {
            match result_descriptor {
                None => access.get_scalar((bytes, true), &mut length, |value, _| move_bytes(*result, value, bytes))?,
                Some(to) if may_reallocate => {
                    access.get_array(to, &mut length)?;
                    result.write(to.header().data);
                }
                Some(to) => {
                    // The descriptor comes with lower bounds of 0, but the getter assumes that they are 1.
                    let mut storage = OwnedDescriptor::unset();
                    let mut rebased = storage.copy_of(to);
                    rebased.rebase();
                    access.get_array(rebased, &mut length)?;
                }
            }
            Ok([access.rank])
        });
        if let Some(mut to) = result_descriptor.filter(|to| outcome.is_err() && to.header().data == 0) {
            // The program goes on to copy the result, so it must be empty.
            to.describe_packed(0, 1, std::iter::repeat(0));
        }
        report(world(), GET, stat, outcome);
    }
}

tiered! {
    fn _gfortran_caf_send_to_remote(
        token: Token, descriptor: Option<Descriptor>, length: Option<&usize>, image: c_int, size: usize,
        value: usize; value_length: Option<&'a usize>, value_descriptor: Option<Descriptor>, index: c_int,
        context: usize, context_bytes: usize, stat: *mut c_int, team: Option<&'a TeamValue>,
        team_number: Option<&'a c_int>,
    ) if { token.peek().is_some_and(|it| !it.is_derived) && value_length.is_none() && length.is_none() } {
        require(stat.is_null())?;
        let selector = Selector(team, team_number);
        let reference = Reference { token, descriptor, length: None, image, selector, index, context, context_bytes };
        let (registered, rank, call) = reference.direct()?;
        require(!call.guarded && (value_descriptor.is_none() || rank != registered.coarray.world.rank()))?;
        call.put(value_descriptor.map_or(value, Descriptor::address), None).ok()
    } else {
        let selector = Selector(team, team_number);
        let reference = Reference { token, descriptor, length, image, selector, index, context, context_bytes };
        let (registered, rank, call) = reference.direct().filter(|_| stat.is_null())?;
        require(value_descriptor.is_none() || rank != registered.coarray.world.rank())?;
        require(!call.guarded || (call.accessor.is_trusted() && isolation::is_known_for(rank)))?;
        call.put(value_descriptor.map_or(value, Descriptor::address), value_length).ok()
    } else {
        let selector = Selector(team, team_number);
        let reference = Reference { token, descriptor, length, image, selector, index, context, context_bytes };
        put(&reference, size, value, value_length, value_descriptor, stat)
    }
}

#[inline(always)]
unsafe fn put(
    reference: &Reference,
    size: usize,
    value: usize,
    value_length: Option<&usize>,
    value_descriptor: Option<Descriptor>,
    stat: *mut c_int,
) {
    let length = value_length.copied().unwrap_or(0);
    // SAFETY: the caller passes on the arguments of the ABI.
    unsafe {
        let outcome = reference.resolve().and_then(|access| {
            match value_descriptor {
                Some(from) => access.put_array(from, length)?,
                None => access.put_scalar(value, || scalar_bytes(size, value_length), length)?,
            }
            Ok([access.rank])
        });
        report(world(), PUT, stat, outcome);
    }
}

/// The last six words are STAT=, TEAM= and TEAM_NUMBER= of each side. gfortran 15 passes four, in another order.
#[unsafe(no_mangle)]
unsafe extern "C" fn _gfortran_caf_transfer_between_remotes(
    to_token: Token,
    to_descriptor: Option<Descriptor>,
    to_length: Option<&usize>,
    to_image: c_int,
    to_index: c_int,
    to_context: usize,
    to_context_bytes: usize,
    token: Token,
    descriptor: Option<Descriptor>,
    length: Option<&usize>,
    image: c_int,
    index: c_int,
    context: usize,
    context_bytes: usize,
    size: usize,
    is_scalar: bool,
    to_stat: *mut c_int,
    second: usize,
    third: usize,
    fourth: usize,
    fifth: usize,
    sixth: usize,
) {
    let [stat, to_team, to_number, team, number] = match version::is_at_least(16) {
        Some(true) => [second, third, fourth, fifth, sixth],
        Some(false) => [fourth, second, third, 0, 0],
        None => [0; 5],
    };
    // SAFETY: the ABI.
    unsafe {
        let selector = |team: usize, number: usize| {
            Selector((team as *const TeamValue).as_ref(), (number as *const c_int).as_ref())
        };
        let from = Reference {
            token,
            descriptor,
            length,
            image,
            selector: selector(team, number),
            index,
            context,
            context_bytes,
        };
        let to = Reference {
            token: to_token,
            descriptor: to_descriptor,
            length: to_length,
            image: to_image,
            selector: selector(to_team, to_number),
            index: to_index,
            context: to_context,
            context_bytes: to_context_bytes,
        };
        let stat = stat as *mut c_int;
        let is_plain = is_scalar && stat.is_null() && to_stat.is_null() && length.is_none() && to_length.is_none();
        if is_plain
            && let Some((_, _, call)) = to.direct().filter(|(_, _, call)| !call.guarded)
            && let Some(value) = from.find_element(1)
            && call.put(value, None).is_ok()
        {
            return;
        }
        let source = match from.resolve() {
            Ok(source) => source,
            Err(error) => return report::<0>(world(), COPY, if stat.is_null() { to_stat } else { stat }, Err(error)),
        };
        let length = length.copied().unwrap_or(0);
        let outcome =
            to.resolve().and_then(|target| copy(&target, &source, size, length, is_scalar).map(|()| [target.rank]));
        if outcome.is_ok() {
            report(world(), COPY, stat, Ok([source.rank]));
        }
        report(world(), COPY, if to_stat.is_null() && outcome.is_err() { stat } else { to_stat }, outcome);
    }
}

unsafe fn copy(target: &Access, source: &Access, size: usize, mut length: usize, is_scalar: bool) -> Result<()> {
    // SAFETY: the caller passes on the arguments of the ABI.
    unsafe {
        if !is_scalar {
            let mut storage = OwnedDescriptor::zeroed();
            let buffer = storage.get();
            let outcome = source.get_array(buffer, &mut length).and_then(|()| target.put_array(buffer, length));
            malloc::free_for_program(buffer.header().data as *mut u8);
            return outcome;
        }
        let bytes = source.registered.map_or(size, |registered| {
            registered.element_bytes.max(if registered.is_derived { UNKNOWN_SCALAR_BYTES } else { 0 })
        });
        source.get_scalar((bytes, false), &mut length, |value, length| {
            target.put_scalar(value, || memory::readable_bytes(value, bytes), length)
        })?
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn _gfortran_caf_is_present_on_remote(
    token: Token,
    image: c_int,
    index: c_int,
    context: usize,
    context_bytes: usize,
) -> c_int {
    // gfortran 16 also asks this of a coarray itself.
    if token.0.is_none() {
        return 0;
    }
    let selector = Selector::default();
    let reference = Reference { token, descriptor: None, length: None, image, selector, index, context, context_bytes };
    // SAFETY: the ABI.
    required("ALLOCATED", unsafe { reference.resolve().and_then(|access| access.is_present()) }).into()
}
