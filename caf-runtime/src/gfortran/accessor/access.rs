//! Decides where an accessor runs, and runs it: here if that is sure to be right, and otherwise on the owner.

use std::ffi::c_int;

use mpi_core::section::{self, Section};
use mpi_core::{Rank, World};

use super::call::{Call, Context, Faulted};
use super::owner::{Remote, bad_reference};
use super::{fault, isolation, registry};
use crate::error::Result;
use crate::gfortran::descriptor::{Descriptor, OwnedDescriptor, offset_for};
use crate::gfortran::teams::Selector;
use crate::gfortran::tiers::require;
use crate::gfortran::token::{Registered, Token};
use crate::gfortran::version;
use crate::malloc;
use crate::runtime::world;
use crate::team::Image;
use crate::transfer::Buffer;

/// The coindexed side of an assignment, as the compiler passes it.
#[derive(Clone, Copy)]
pub struct Reference<'a> {
    pub token: Token,
    pub descriptor: Option<Descriptor>,
    pub length: Option<&'a usize>,
    pub image: c_int,
    pub selector: Selector<'a>,
    pub index: c_int,
    pub context: usize,
    pub context_bytes: usize,
}

impl<'a> Reference<'a> {
    #[inline(always)]
    unsafe fn call(&self, world: &World, base: usize, guarded: bool) -> Call<'a> {
        let context = Context { values: self.context, original: self.context, caller: world.rank() };
        // SAFETY: the caller passes on an index of the ABI.
        let accessor = unsafe { registry::at(self.index) };
        Call { accessor, context, base, descriptor: self.descriptor, length: self.length, guarded }
    }

    #[inline(always)]
    unsafe fn mapped_part(&self) -> Option<(&'a Registered, Rank, usize)> {
        require(Context::decode(self.token.value(), self.image).is_none() && self.selector.is_absent())?;
        // SAFETY: the caller passes on a token of the ABI.
        let registered = unsafe { self.token.peek() }?;
        let (rank, base) = registered.coarray.mapped_part(Image(self.image))?;
        Some((registered, rank, base))
    }

    #[inline(always)]
    fn is_whole(&self, registered: &Registered) -> bool {
        self.descriptor.is_none_or(|descriptor| descriptor.header().data == registered.address())
    }

    /// The call, if it is the commonest kind: on the whole of a mapped coarray, with nothing to ask of the owner.
    #[inline(always)]
    pub unsafe fn direct(&self) -> Option<(&'a Registered, Rank, Call<'a>)> {
        // SAFETY: the caller passes on the arguments of the ABI.
        unsafe {
            let (registered, rank, base) = self.mapped_part()?;
            require(self.is_whole(registered))?;
            Some((registered, rank, self.call(registered.coarray.world, base, registered.is_derived)))
        }
    }

    /// On a coarray of intrinsic type a getter only works out an address, so it can do that for our own part.
    #[inline(always)]
    unsafe fn offset_of_scalar(&self, registered: &Registered) -> Option<usize> {
        let (mut address, ours) = (0usize, registered.address());
        // SAFETY: the caller passes on the arguments of the ABI.
        unsafe {
            let object = self.descriptor.map_or(ours, Descriptor::address);
            let call = Call { descriptor: None, ..self.call(registered.coarray.world, object, false) };
            require(!call.get(&raw mut address as usize, &mut 0).ok()?)?;
        }
        Some(address.wrapping_sub(ours))
    }

    /// Copies a scalar of `bytes` from a coarray of intrinsic type on another host to `to`, through the cache.
    #[inline(always)]
    pub unsafe fn get_distant_scalar(&self, to: usize, bytes: usize) -> Option<()> {
        require(Context::decode(self.token.value(), self.image).is_none() && self.selector.is_absent())?;
        // SAFETY: the caller passes on the arguments of the ABI.
        unsafe {
            let registered = self.token.peek().filter(|registered| !registered.is_derived)?;
            registered.coarray.move_distant(Image(self.image), self.offset_of_scalar(registered)?, to, bytes, true)
        }
    }

    /// As [`Self::find_scalar`], only for a coarray of intrinsic type, whose getters leave lengths alone.
    #[inline(always)]
    pub unsafe fn find_element(&self, bytes: usize) -> Option<usize> {
        // SAFETY: the caller passes on the arguments of the ABI.
        unsafe {
            require(Context::decode(self.token.value(), self.image).is_none() && !self.token.peek()?.is_derived)?;
            self.find_scalar(bytes)
        }
    }

    /// The address of a scalar of `bytes`, if this process can read it there.
    #[inline(always)]
    pub unsafe fn find_scalar(&self, bytes: usize) -> Option<usize> {
        let mut address = 0usize;
        let slot = &raw mut address as usize;
        // SAFETY: the caller passes on the arguments of the ABI.
        unsafe {
            let (registered, rank, base) = self.mapped_part()?;
            let coarray = &registered.coarray;
            if !registered.is_derived {
                let offset = self.offset_of_scalar(registered)?;
                return coarray.holds(offset, bytes).then_some(base + offset);
            }
            let call = self.call(coarray.world, base, true);
            require(self.is_whole(registered) && fault::is_installed() && call.accessor.is_trusted())?;
            require(!call.get(slot, std::ptr::null_mut()).ok()?)?;
            (coarray.world.is_in_heap_of(rank, address) || coarray.holds(address.wrapping_sub(base), bytes))
                .then_some(address)
        }
    }

    #[inline(always)]
    pub unsafe fn resolve(&self) -> Result<Access<'a>> {
        let (world, context_bytes) = (world(), self.context_bytes);
        if let Some((rank, base)) = Context::decode(self.token.value(), self.image) {
            // SAFETY: the caller passes on the arguments of the ABI.
            let call = unsafe { self.call(world, base, false) };
            return Ok(Access { world, registered: None, rank, call, context_bytes });
        }
        // SAFETY: the caller passes on a token of the ABI.
        let registered = unsafe { self.token.get() }?;
        let rank = self.selector.rank_of(Image(self.image))?;
        // A dummy argument may be part of the coarray, which only its descriptor shows.
        let offset = self.descriptor.map(|descriptor| descriptor.header().data.wrapping_sub(registered.address()));
        let base =
            registered.coarray.base(rank)? + offset.filter(|&offset| registered.coarray.holds(offset, 1)).unwrap_or(0);
        // SAFETY: the caller passes on the arguments of the ABI.
        let call = unsafe { self.call(world, base, registered.is_derived && rank != world.rank()) };
        Ok(Access { world, registered: Some(registered), rank, call, context_bytes })
    }
}

/// A reference whose target is known.
pub struct Access<'a> {
    world: &'static World,
    /// `None` for the values of another call.
    pub registered: Option<&'a Registered>,
    pub rank: Rank,
    call: Call<'a>,
    context_bytes: usize,
}

impl Access<'_> {
    #[inline(always)]
    fn is_mapped(&self) -> bool {
        self.rank == self.world.rank()
            || self.registered.is_some_and(|registered| {
                self.world.is_mapped(self.rank, self.call.base, registered.coarray.window.bytes().min(1))
            })
    }

    /// Runs the accessor here, if that is sure to give the right result or a fault. `None` leaves it to the owner.
    #[inline(always)]
    fn try_here<T>(&self, run: impl FnOnce(&Call) -> std::result::Result<T, Faulted>) -> Option<T> {
        let is_safe =
            || !self.call.guarded || (self.call.accessor.is_worth_trying() && isolation::holds_for(self.rank));
        (self.is_mapped() && is_safe())
            .then(|| run(&self.call).inspect_err(|_| self.call.accessor.note_fault()).ok())?
    }

    fn on_owner(&self) -> Remote<'_> {
        Remote { rank: self.rank, call: &self.call, context_bytes: self.context_bytes }
    }

    /// Passes the address of the scalar, or of a copy, to `use_value`. At most `bytes` of it are needed, and they are
    /// exactly its size if `exact`.
    pub unsafe fn get_scalar<T>(
        &self,
        (bytes, exact): (usize, bool),
        length: &mut usize,
        use_value: impl FnOnce(usize, usize) -> T,
    ) -> Result<T> {
        let mut address = 0usize;
        let slot = &raw mut address as usize;
        // SAFETY: the caller vouches for the getter.
        let mut get = |call: &Call| unsafe { call.get(slot, length) };
        let isolated = self.try_here(&mut get);
        // On a coarray of intrinsic type the getter only works out an address, which it can do for any host.
        let is_plain = self.registered.is_some_and(|registered| !registered.is_derived);
        let isolated = isolated.or_else(|| is_plain.then(|| get(&self.call).ok())?);
        // Even without isolation, only the owner's own pointers lead to the owner's shared memory.
        let probed = || {
            fault::handle();
            let allocated = self.is_mapped().then(|| get(&self.call).ok())??;
            // SAFETY: `slot` is the address of a local.
            (!allocated && self.world.is_in_heap_of(self.rank, unsafe { *(slot as *const usize) })).then_some(false)
        };
        if let Some(allocated) = isolated.or_else(|| self.call.accessor.is_worth_trying().then(probed)?) {
            let known_bytes = if exact { bytes } else { 0 };
            if let Some(registered) = self.registered.filter(|registered| !registered.is_derived && !allocated) {
                registered.coarray.check_bounds(self.rank, &Section::scalar(address, known_bytes.max(bytes.min(1))))?;
            }
            if address < crate::gfortran::memory::PAGE {
                return Err(bad_reference(self.rank));
            }
            if allocated || self.world.is_mapped(self.rank, address, known_bytes) {
                let outcome = use_value(address, *length);
                // SAFETY: the getter has handed over the block.
                unsafe { malloc::free_for_program(if allocated { address } else { 0 } as *mut u8) };
                return Ok(outcome);
            }
            if exact {
                let copy = Buffer::new(bytes, 1)?;
                // SAFETY: the getter found the scalar at this address of the owner.
                unsafe { self.world.get(self.rank, &Section::scalar(address, bytes), copy.address())? };
                return Ok(use_value(copy.address() as usize, *length));
            }
        }
        let use_copy =
            |value: &[u8], length| (!exact || value.len() == bytes).then(|| use_value(value.as_ptr() as usize, length));
        // SAFETY: the caller vouches for the getter.
        unsafe { self.on_owner().get_scalar(bytes, *length, use_copy) }?.ok_or_else(|| bad_reference(self.rank))
    }

    /// Fills the array that `to` describes, or allocates it if it has no data.
    #[inline(always)]
    pub unsafe fn get_array(&self, mut to: Descriptor, length: &mut usize) -> Result<()> {
        let allocates = to.header().data == 0;
        // SAFETY: the caller vouches for the getter.
        unsafe {
            if self.try_here(|call| call.get(to.address(), length)).is_some() {
                return Ok(());
            }
            if allocates {
                malloc::free_for_program(std::mem::take(&mut to.header_mut().data) as *mut u8);
            }
            self.on_owner().get_array(to, length)
        }
    }

    /// A put that replaces a scalar coarray can be worked out here and sent as plain bytes, which keeps the cache. That
    /// it does shows when two different scalars end up the same.
    unsafe fn put_whole_scalar(&self, value: usize, length: usize) -> Option<()> {
        let registered = self.registered.filter(|registered| !registered.is_derived && self.context_bytes == 0)?;
        let bytes = registered.coarray.window.bytes();
        require(bytes == registered.element_bytes && bytes <= size_of::<u128>())?;
        // SAFETY: the caller vouches for the receiver, which has no subscripts that could lead beyond the scalar.
        unsafe {
            let results = [0, u128::MAX].map(|mut scalar| {
                let _: std::result::Result<(), Faulted> =
                    Call { base: &raw mut scalar as usize, ..self.call }.put(value, Some(&length));
                scalar.to_ne_bytes()
            });
            require(results[0][..bytes] == results[1][..bytes])?;
            self.world.write(self.rank, self.call.base, &results[0][..bytes]).ok()
        }
    }

    pub unsafe fn put_scalar(&self, address: usize, bytes: impl FnOnce() -> usize, length: usize) -> Result<()> {
        // SAFETY: the caller vouches for the receiver and the value.
        unsafe {
            let here = self.try_here(|call| call.put(address, Some(&length)));
            let here = here.or_else(|| self.put_whole_scalar(address, length));
            here.map_or_else(|| self.on_owner().put(None, &Section::scalar(address, bytes()), length), Ok)
        }
    }

    pub unsafe fn put_array(&self, mut from: Descriptor, length: usize) -> Result<()> {
        let (mut storage, copy);
        // SAFETY: the caller vouches for the receiver and the array, and the copy is made to its size.
        unsafe {
            if self.may_overlap(from) {
                (storage, copy) = (OwnedDescriptor::unset(), Buffer::new(from.header().element_bytes, from.count())?);
                section::copy(&copy.section, &from.section());
                let original = from;
                from = storage.copy_of(original);
                from.describe_packed(
                    copy.address() as usize,
                    1,
                    original.dimensions().iter().map(|each| each.extent()),
                );
            }
            let here = self.try_here(|call| call.put(from.address(), Some(&length)));
            here.map_or_else(|| self.on_owner().put(Some(from), &from.section(), length), Ok)
        }
    }

    /// A receiver copies element by element, so it would read what it has just written.
    fn may_overlap(&self, from: Descriptor) -> bool {
        let within = |registered: &Registered| {
            registered.coarray.holds(from.header().data.wrapping_sub(registered.address()), 1)
        };
        self.rank == self.world.rank()
            && self.registered.is_some_and(|registered| registered.is_derived || within(registered))
    }

    /// Tries the presence test on an object whose every word points to zeroes. One that takes a pointer to the object
    /// sees only those zeroes.
    unsafe fn takes_object_directly(&self, bytes: usize) -> bool {
        *self.call.accessor.takes_object_directly.get_or_init(|| {
            let zeroes = vec![0usize; bytes.div_ceil(size_of::<usize>()) + 1];
            let object = vec![zeroes.as_ptr() as usize; zeroes.len()];
            fault::handle();
            // SAFETY: the test only reads, and a fault abandons it.
            let answer =
                unsafe { Call { base: object.as_ptr() as usize, guarded: true, ..self.call }.is_present(false) };
            matches!(answer, Ok(true))
        })
    }

    pub unsafe fn is_present(&self) -> Result<bool> {
        let registered = self.registered.expect("a presence test is on a coarray");
        let mut storage = OwnedDescriptor::zeroed();
        let bounds = registered.bounds.get().filter(|bounds| !bounds.is_empty());
        let descriptor = bounds.map(|bounds| {
            let mut descriptor = storage.get();
            let header = descriptor.header_mut();
            (header.rank, header.element_bytes) = (bounds.len() as i8, registered.element_bytes);
            header.span = registered.element_bytes.cast_signed();
            header.offset = offset_for(bounds);
            descriptor.dimensions_mut().copy_from_slice(bounds);
            descriptor
        });
        let has_one_element = descriptor.is_none() && registered.element_bytes >= registered.coarray.window.bytes();
        // gfortran 16 gives the test of a scalar one more level of indirection, which that of a static array lacks.
        let is_scalar = has_one_element
            && version::is_at_least(16) != Some(false)
            // SAFETY: the caller vouches for the test.
            && (registered.variable.is_some() || unsafe { !self.takes_object_directly(registered.element_bytes) });
        let access = Self { call: Call { descriptor, ..self.call }, ..*self };
        // SAFETY: the caller vouches for the test.
        unsafe {
            access
                .try_here(|call| call.is_present(is_scalar))
                .map_or_else(|| access.on_owner().is_present(is_scalar), Ok)
        }
    }
}
