//! Coindexed access as gfortran 11 to 14 describe it when no component is allocatable: an offset and a descriptor.

use std::ffi::c_int;

use mpi_core::section::{Section, move_bytes};
use mpi_core::{Rank, World};

use super::descriptor::{Descriptor, triplet_count};
use super::teams::{Selector, TeamValue};
use super::token::Token;
use crate::element::{Class, Element};
use crate::error::Result;
use crate::runtime::world;
use crate::status::Status;
use crate::team::Image;
use crate::transfer::{self, Operand};

pub const GET: &str = "coindexed get";
pub const PUT: &str = "coindexed put";
pub const COPY: &str = "coindexed copy";

/// One subscript of a reference that has a vector subscript: `count` indices, or a triplet if that is 0.
#[repr(C)]
struct Subscript {
    count: usize,
    words: [isize; 3],
}

/// The coindexed side of an assignment.
#[derive(Clone, Copy)]
struct Remote<'a> {
    token: Token,
    offset: usize,
    image: Image,
    selector: Selector<'a>,
    descriptor: Descriptor,
    subscripts: *const Subscript,
    kind: c_int,
}

impl Remote<'_> {
    /// The rank and the elements, which are checked to lie within the coarray.
    #[inline]
    unsafe fn resolve(&self, section: &mut Section, is_empty: bool) -> Result<(Rank, Element)> {
        // SAFETY: the caller passes on a token of the ABI.
        let registered = unsafe { self.token.get() }?;
        let (coarray, rank) = (&registered.coarray, self.selector.rank_of(self.image)?);
        let (base, element) = (coarray.base(rank)?, self.descriptor.element(self.kind));
        // The offset of a scalar complex coarray is garbage.
        let is_whole = element.class == Class::Complex && element.bytes == coarray.window.bytes();
        section.shift(base.wrapping_add(if is_whole { 0 } else { self.offset }).cast_signed());
        if self.subscripts.is_null() {
            self.descriptor.push_dimensions(section, self.descriptor.span());
        } else if is_empty {
            // An empty vector subscript would read as a triplet.
            section.push_stride(0, 0);
        } else {
            // SAFETY: the caller passes on subscripts of the ABI.
            unsafe { self.push_subscripts(section) };
        }
        coarray.check_bounds(rank, section)?;
        Ok((rank, element))
    }

    unsafe fn push_subscripts(&self, section: &mut Section) {
        for (index, dimension) in self.descriptor.dimensions().iter().enumerate() {
            let step = dimension.stride.wrapping_mul(self.descriptor.span());
            // SAFETY: there is one for each dimension.
            let Subscript { count, words } = unsafe { self.subscripts.add(index).read() };
            if count == 0 {
                let [start, end, stride] = words;
                section.shift(start.wrapping_sub(dimension.lower).wrapping_mul(step));
                section.push_stride(triplet_count(start, end, stride), stride.wrapping_mul(step));
            } else {
                section.shift(dimension.lower.wrapping_mul(step).wrapping_neg());
                // SAFETY: the words are the indices' address and their kind, and the indices outlive the call.
                unsafe { section.push_indexed(words[0] as *const u8, words[1] as u32 as usize, count, step) };
            }
        }
    }

    fn start(&self) -> Section {
        Section::scalar(0, self.descriptor.header().element_bytes)
    }

    /// The address and size of the elements if they are consecutive, mapped, and just like the local ones.
    #[inline(always)]
    unsafe fn as_bytes(&self, local: Descriptor, local_kind: c_int) -> Option<(usize, usize)> {
        let (ours, theirs) = (local.header(), self.descriptor.header());
        let alike = (ours.element_bytes, ours.rank, ours.type_code, local_kind)
            == (theirs.element_bytes, theirs.rank, theirs.type_code, self.kind);
        if !alike {
            return None;
        }
        let bytes = match ours.rank {
            0 => ours.element_bytes,
            _ if self.subscripts.is_null() => {
                local.simple_bytes().filter(|&bytes| self.descriptor.simple_bytes() == Some(bytes))?
            }
            _ => return None,
        };
        // SAFETY: the caller passes on a token of the ABI.
        let coarray = &unsafe { self.token.peek() }?.coarray;
        coarray.holds(self.offset, bytes).then_some((coarray.mapped_part(self.image)?.1 + self.offset, bytes))
    }

    #[inline(never)]
    unsafe fn transfer(&self, local: Descriptor, local_kind: c_int, is_get: bool, stat: *mut c_int) {
        let (world, local_section, mut section) = (world(), local.section(), self.start());
        let local = Operand { rank: world.rank(), section: &local_section, element: local.element(local_kind) };
        // SAFETY: the caller passes on the arguments of the ABI.
        unsafe {
            let outcome = self.resolve(&mut section, local_section.count() == 0).and_then(|(rank, element)| {
                let remote = Operand { rank, section: &section, element };
                if is_get { transfer::assign(world, local, remote) } else { transfer::assign(world, remote, local) }?;
                Ok([rank])
            });
            report(world, if is_get { GET } else { PUT }, stat, outcome);
        }
    }
}

/// Ends a coindexed access that involved some ranks.
#[inline]
pub unsafe fn report<const N: usize>(
    world: &World,
    statement: &'static str,
    stat: *mut c_int,
    outcome: Result<[Rank; N]>,
) {
    // SAFETY: the caller passes on an argument of the ABI.
    let status = unsafe { Status::without_message(stat) };
    status.report(statement, transfer::settle(world, status.is_present(), outcome));
}

#[unsafe(no_mangle)]
unsafe extern "C" fn _gfortran_caf_get(
    token: Token,
    offset: usize,
    image: c_int,
    descriptor: Descriptor,
    subscripts: *const Subscript,
    to: Descriptor,
    kind: c_int,
    to_kind: c_int,
    _may_overlap: bool,
    stat: *mut c_int,
) {
    let remote =
        || Remote { token, offset, image: Image(image), selector: Selector::default(), descriptor, subscripts, kind };
    // SAFETY: the ABI.
    unsafe {
        match remote().as_bytes(to, to_kind) {
            Some((from, bytes)) if stat.is_null() => move_bytes(to.header().data, from, bytes),
            _ => remote().transfer(to, to_kind, true, stat),
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn _gfortran_caf_send(
    token: Token,
    offset: usize,
    image: c_int,
    descriptor: Descriptor,
    subscripts: *const Subscript,
    from: Descriptor,
    kind: c_int,
    from_kind: c_int,
    _may_overlap: bool,
    stat: *mut c_int,
    team: Option<&TeamValue>,
) {
    let remote =
        || Remote { token, offset, image: Image(image), selector: Selector(team, None), descriptor, subscripts, kind };
    // SAFETY: the ABI.
    unsafe {
        match remote().as_bytes(from, from_kind) {
            Some((to, bytes)) if stat.is_null() && team.is_none() => {
                move_bytes(to, from.header().data, bytes)
            }
            _ => remote().transfer(from, from_kind, false, stat),
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn _gfortran_caf_sendget(
    to_token: Token,
    to_offset: usize,
    to_image: c_int,
    to: Descriptor,
    to_subscripts: *const Subscript,
    from_token: Token,
    from_offset: usize,
    from_image: c_int,
    from: Descriptor,
    from_subscripts: *const Subscript,
    to_kind: c_int,
    from_kind: c_int,
    _may_overlap: bool,
    stat: *mut c_int,
) {
    let remote = |token, offset, image, descriptor, subscripts, kind| Remote {
        token,
        offset,
        image: Image(image),
        selector: Selector::default(),
        descriptor,
        subscripts,
        kind,
    };
    let to = remote(to_token, to_offset, to_image, to, to_subscripts, to_kind);
    let from = remote(from_token, from_offset, from_image, from, from_subscripts, from_kind);
    let is_empty = [to, from].iter().any(|side| side.subscripts.is_null() && side.descriptor.count() == 0);
    let (world, mut to_section, mut from_section) = (world(), to.start(), from.start());
    // SAFETY: the ABI.
    unsafe {
        let outcome = to.resolve(&mut to_section, is_empty).and_then(|(rank, element)| {
            let to = Operand { rank, section: &to_section, element };
            let (rank, element) = from.resolve(&mut from_section, is_empty)?;
            transfer::assign(world, to, Operand { rank, section: &from_section, element })?;
            Ok([to.rank, rank])
        });
        report(world, COPY, stat, outcome);
    }
}
