//! Coindexed access as gfortran 11 to 14 describe it when something is allocatable: a chain of references.

mod chain;

use std::ffi::c_int;

use mpi_core::World;
use mpi_core::section::move_bytes;

use super::descriptor::{Descriptor, Header, class_of};
use super::result::{check_size, reallocate};
use super::sections::report;
use super::tiers::{require, tiered};
use super::token::Token;
use crate::element::{Class, Element};
use crate::error::{Error, Result, image_number};
use crate::malloc;
use crate::runtime::world;
use crate::status::required;
use crate::team::{self, Image};
use crate::transfer::{self, COPY, GET, Operand, PUT};
use chain::{Reference, Walk};

/// The coindexed side of an assignment.
#[derive(Clone, Copy)]
struct Remote<'a> {
    token: Token,
    image: Image,
    chain: &'a Reference,
    type_code: c_int,
    kind: c_int,
}

impl Remote<'_> {
    unsafe fn is_present(&self, walk: &mut Walk) -> Result<bool> {
        // SAFETY: the caller passes on the arguments of the ABI.
        unsafe { walk.follow(self.token.get()?, team::current().rank_of(self.image)?, self.chain) }
    }

    #[inline(always)]
    unsafe fn resolve<'a>(&self, walk: &'a mut Walk) -> Result<(Operand<'a>, &'a [usize])> {
        // SAFETY: the caller passes on the arguments of the ABI.
        if !unsafe { self.is_present(walk) }? {
            let image = image_number(walk.rank);
            return Err(Error::invalid(format_args!("the component is not allocated or associated on image {image}")));
        }
        let element = Element { class: class_of(self.type_code), kind: self.kind as u8, bytes: walk.section.item() };
        if element.class == Class::Character && element.bytes == 0 && self.chain.ends_in_pointer() {
            return Err(Error::invalid(
                "gfortran does not pass the length of a deferred-length scalar component: give it a fixed length, or \
                 make it an array",
            ));
        }
        Ok((Operand { rank: walk.rank, section: &walk.section, element, object: walk.object }, walk.shape()))
    }

    /// Gives this image's array component that `shape`, if it has no data and is assigned as a whole.
    unsafe fn allocate_if_absent(&self, world: &'static World, shape: &[usize]) -> Result<()> {
        let mut walk = Walk::new(world, self.chain);
        // SAFETY: the caller passes on the arguments of the ABI.
        if team::current_member(self.image) == Some(world.rank()) && !unsafe { self.is_present(&mut walk) }? {
            let Some(address) = walk.absent_array.filter(|&(_, rank)| rank == shape.len()).map(|(address, _)| address)
            else {
                return Ok(());
            };
            // SAFETY: the walk ended at this descriptor of ours, whose header may never have been set.
            let mut component = unsafe { Descriptor::at(address) };
            let (element_bytes, rank, type_code) = (walk.section.item(), shape.len() as i8, self.type_code as i8);
            *component.header_mut() = Header { element_bytes, rank, type_code, ..Header::default() };
            reallocate(component, shape)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn is_like(&self, local: Descriptor, local_kind: c_int) -> bool {
        c_int::from(local.header().type_code) == self.type_code && local_kind == self.kind
    }

    /// The address of `x[p]%v(i)`, if it is mapped and just like the local scalar.
    #[inline(always)]
    unsafe fn as_element(&self, local: Descriptor, local_kind: c_int) -> Option<usize> {
        require(self.is_like(local, local_kind))?;
        // SAFETY: the caller passes on the arguments of the ABI.
        unsafe { self.chain.element_of_vector(self.token.peek()?, self.image, local.header().element_bytes) }
    }

    /// The address and size of the elements if they are consecutive, mapped, and just like the local ones.
    #[inline(always)]
    unsafe fn as_bytes(&self, local: Descriptor, local_kind: c_int) -> Option<(usize, usize)> {
        require(self.is_like(local, local_kind))?;
        let header = local.header();
        // SAFETY: the caller passes on the arguments of the ABI.
        let (address, count) = unsafe { self.chain.consecutive(self.token.peek()?, self.image, header.element_bytes) }?;
        let bytes = count * header.element_bytes;
        (local.simple_bytes()? == bytes).then_some((address, bytes))
    }

    #[inline(never)]
    unsafe fn get(&self, to: Descriptor, to_kind: c_int, may_reallocate: bool, stat: *mut c_int) {
        let world = world();
        let mut walk = Walk::new(world, self.chain);
        // SAFETY: the caller passes on the arguments of the ABI.
        unsafe {
            let outcome = self.resolve(&mut walk).and_then(|(from, shape)| {
                let replaced = if may_reallocate || to.header().data == 0 { reallocate(to, shape)? } else { 0 };
                let outcome = to.with_section(|section| {
                    if !shape.is_empty() {
                        check_size(section.count(), from.section.count())?;
                    }
                    transfer::assign(world, Operand::local(world, section, to.element(to_kind)), from)
                });
                // The source may have been part of it.
                malloc::free_for_program(replaced as *mut u8);
                outcome.map(|()| [from.rank])
            });
            report(world, GET, stat, outcome);
        }
    }

    #[inline(never)]
    unsafe fn put(&self, from: Descriptor, from_kind: c_int, stat: *mut c_int) {
        let world = world();
        let mut walk = Walk::new(world, self.chain);
        // SAFETY: the caller passes on the arguments of the ABI.
        unsafe {
            let outcome = self.resolve(&mut walk).and_then(|(to, _)| {
                from.with_section(|section| {
                    transfer::assign(world, to, Operand::local(world, section, from.element(from_kind)))
                })
                .map(|()| [to.rank])
            });
            report(world, PUT, stat, outcome);
        }
    }
}

tiered! {
    fn _gfortran_caf_get_by_ref(
        token: Token, image: c_int, to: Descriptor, chain: &Reference, to_kind: c_int, kind: c_int;
        may_overlap: bool, may_reallocate: bool, stat: *mut c_int, type_code: c_int,
    ) {
        require(to.header().rank == 0 && stat.is_null() && to.header().data != 0)?;
        let from = Remote { token, image: Image(image), chain, type_code, kind }.as_element(to, to_kind)?;
        move_bytes(to.header().data, from, to.header().element_bytes);
        Some(())
    } else {
        require(stat.is_null() && to.header().data != 0)?;
        let (from, bytes) = Remote { token, image: Image(image), chain, type_code, kind }.as_bytes(to, to_kind)?;
        move_bytes(to.header().data, from, bytes);
        Some(())
    } else {
        Remote { token, image: Image(image), chain, type_code, kind }.get(to, to_kind, may_reallocate, stat)
    }
}

tiered! {
    /// A coindexed variable is never reallocated by assignment (Fortran 2018, 10.2.1.2).
    fn _gfortran_caf_send_by_ref(
        token: Token, image: c_int, from: Descriptor, chain: &Reference, kind: c_int, from_kind: c_int;
        may_overlap: bool, may_reallocate: bool, stat: *mut c_int, type_code: c_int,
    ) {
        require(from.header().rank == 0 && stat.is_null())?;
        let to = Remote { token, image: Image(image), chain, type_code, kind }.as_element(from, from_kind)?;
        move_bytes(to, from.header().data, from.header().element_bytes);
        Some(())
    } else {
        require(stat.is_null())?;
        let (to, bytes) = Remote { token, image: Image(image), chain, type_code, kind }.as_bytes(from, from_kind)?;
        move_bytes(to, from.header().data, bytes);
        Some(())
    } else {
        Remote { token, image: Image(image), chain, type_code, kind }.put(from, from_kind, stat)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn _gfortran_caf_sendget_by_ref(
    to_token: Token,
    to_image: c_int,
    to_chain: &Reference,
    from_token: Token,
    from_image: c_int,
    from_chain: &Reference,
    to_kind: c_int,
    from_kind: c_int,
    _may_overlap: bool,
    to_stat: *mut c_int,
    from_stat: *mut c_int,
    to_type: c_int,
    from_type: c_int,
) {
    let to = Remote { token: to_token, image: Image(to_image), chain: to_chain, type_code: to_type, kind: to_kind };
    let from = Remote {
        token: from_token,
        image: Image(from_image),
        chain: from_chain,
        type_code: from_type,
        kind: from_kind,
    };
    let world = world();
    let (mut to_walk, mut from_walk) = (Walk::new(world, to_chain), Walk::new(world, from_chain));
    // SAFETY: the ABI.
    unsafe {
        let (from, shape) = match from.resolve(&mut from_walk) {
            Ok(source) => source,
            Err(error) => {
                return report::<0>(world, COPY, if from_stat.is_null() { to_stat } else { from_stat }, Err(error));
            }
        };
        report(world, COPY, from_stat, Ok([from.rank]));
        let allocated = if shape.is_empty() { Ok(()) } else { to.allocate_if_absent(world, shape) };
        let outcome = allocated.and_then(|()| to.resolve(&mut to_walk)).and_then(|(to, _)| {
            if !shape.is_empty() {
                check_size(to.section.count(), from.section.count())?;
            }
            transfer::assign(world, to, from).map(|()| [to.rank])
        });
        report(world, COPY, to_stat, outcome);
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn _gfortran_caf_is_present(token: Token, image: c_int, chain: &Reference) -> c_int {
    let remote = Remote { token, image: Image(image), chain, type_code: 0, kind: 0 };
    // SAFETY: the ABI.
    required("ALLOCATED", unsafe { remote.is_present(&mut Walk::new(world(), chain)) }).into()
}
