//! One call of an accessor, with the arguments that it expects, wherever it runs.

use std::ffi::c_int;
use std::mem::MaybeUninit;

use mpi_core::Rank;

use super::registry::{Accessor, Function};
use crate::gfortran::descriptor::{Descriptor, OwnedDescriptor};

unsafe extern "C" {
    fn caf_call_guarded(
        a: usize,
        b: usize,
        c: usize,
        d: usize,
        e: usize,
        f: usize,
        g: usize,
        h: usize,
        i: usize,
        function: Function,
    ) -> bool;
}

/// The values that the calling image worked out for the accessor.
///
/// An accessor fetches a vector subscript from them with a coindexed get of its own. It does so with the token and
/// the image that we hand it, so those say where the original lies.
#[derive(Clone, Copy)]
pub struct Context {
    pub values: usize,
    pub original: usize,
    pub caller: Rank,
}

impl Context {
    /// Such a token is odd, and a coarray's never is.
    #[inline]
    fn token(self) -> usize {
        self.original | 1
    }

    /// The rank and address that a nested get means, or `None` for a coarray's token.
    #[inline]
    pub fn decode(token: usize, image: c_int) -> Option<(Rank, usize)> {
        (token & 1 == 1).then_some((Rank(image as u32), token - 1))
    }
}

/// What an accessor works on, in the terms of the process that runs it.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub accessor: &'static Accessor,
    pub context: Context,
    /// The address of the coarray's part on the target.
    pub base: usize,
    /// The caller's descriptor of the coarray, if the accessor expects one.
    pub descriptor: Option<Descriptor>,
    /// The length of the coarray's strings.
    pub length: Option<&'a usize>,
    /// Whether a fault abandons the call instead of ending the process.
    pub guarded: bool,
}

/// An accessor touched memory that this process lacks.
pub struct Faulted;

#[inline]
fn address_of(length: Option<&usize>) -> usize {
    length.map_or(0, |length| std::ptr::from_ref(length) as usize)
}

impl Call<'_> {
    /// `arguments` makes the list from the addresses of the caller's number and of the object.
    #[inline(always)]
    unsafe fn run(&self, arguments: impl FnOnce(usize, usize) -> [usize; 9]) -> Result<(), Faulted> {
        let (caller, mut storage) = (self.context.caller.0, MaybeUninit::uninit());
        let object = match self.descriptor {
            Some(descriptor) => OwnedDescriptor::aim_copy(&mut storage, descriptor, self.base).address(),
            None => self.base,
        };
        let [a, b, c, d, e, f, g, h, i] = arguments(&raw const caller as usize, object);
        // SAFETY: the caller gives the arguments of this kind of accessor.
        unsafe {
            if !self.guarded {
                (self.accessor.function)(a, b, c, d, e, f, g, h, i);
            } else if !caf_call_guarded(a, b, c, d, e, f, g, h, i, self.accessor.function) {
                return Err(Faulted);
            }
        }
        Ok(())
    }

    /// Runs a getter on `buffer`: a descriptor, or a place for a scalar's address. Returns whether it allocated.
    ///
    /// # Safety
    /// The accessor is a getter of that shape, and `base` is an address in this process.
    #[inline(always)]
    pub unsafe fn get(&self, buffer: usize, buffer_length: *mut usize) -> Result<bool, Faulted> {
        let mut allocated: c_int = 0;
        let (flag, values, token) = (&raw mut allocated as usize, self.context.values, self.context.token());
        let lengths = [buffer_length as usize, address_of(self.length)];
        // SAFETY: the caller vouches for the accessor.
        unsafe { self.run(|caller, object| [values, caller, buffer, flag, object, token, 0, lengths[0], lengths[1]])? };
        Ok(allocated != 0)
    }

    /// Runs a receiver on `buffer`: a descriptor, or a scalar's address.
    ///
    /// # Safety
    /// As for [`Self::get`], with a receiver.
    #[inline(always)]
    pub unsafe fn put(&self, buffer: usize, buffer_length: Option<&usize>) -> Result<(), Faulted> {
        let (values, token) = (self.context.values, self.context.token());
        let lengths = [address_of(self.length), address_of(buffer_length)];
        // SAFETY: the caller vouches for the accessor.
        unsafe { self.run(|caller, object| [values, caller, object, buffer, token, 0, lengths[0], lengths[1], 0]) }
    }

    /// Runs a presence test. That of a scalar coarray takes a pointer to the object's address.
    ///
    /// # Safety
    /// As for [`Self::get`], with a presence test.
    pub unsafe fn is_present(&self, is_scalar: bool) -> Result<bool, Faulted> {
        let (mut present, base): (c_int, _) = (0, self.base);
        let (flag, values, token) = (&raw mut present as usize, self.context.values, self.context.token());
        let indirect = is_scalar.then_some(&raw const base as usize);
        // SAFETY: the caller vouches for the accessor.
        unsafe { self.run(|caller, object| [values, caller, flag, indirect.unwrap_or(object), token, 0, 0, 0, 0])? };
        Ok(present != 0)
    }
}
