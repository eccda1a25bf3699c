//! Coindexed access as gfortran 11 to 14 describe it when no component is allocatable: an offset and a descriptor.

use std::ffi::c_int;

use mpi_core::section::{Section, copy_strided, move_bytes};
use mpi_core::{Rank, World};

use super::descriptor::{Descriptor, Dimension, triplet_count};
use super::memory::PAGE;
use super::result::{check_size, reallocate};
use super::teams::{Selector, TeamValue};
use super::tiers::{require, tiered};
use super::token::Token;
use crate::convert;
use crate::element::Class;
use crate::error::{Error, Result};
use crate::runtime::world;
use crate::status::Status;
use crate::team::Image;
use crate::transfer::{self, COPY, GET, Operand, PUT};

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
    /// The elements, which are checked to lie within the coarray.
    #[inline(always)]
    unsafe fn resolve<'s>(&self, section: &'s mut Section, is_empty: bool) -> Result<Operand<'s>> {
        // SAFETY: the caller passes on a token of the ABI.
        let registered = unsafe { self.token.get() }?;
        let (coarray, rank) = (&registered.coarray, self.selector.rank_of(self.image)?);
        let (base, element) = (coarray.base(rank)?, self.descriptor.element(self.kind));
        // The offset of a scalar complex coarray is garbage.
        let is_whole = element.class == Class::Complex && element.bytes == coarray.window.bytes();
        section.shift(base.wrapping_add(if is_whole { 0 } else { self.offset }).cast_signed());
        if self.subscripts.is_null() {
            self.descriptor.push_dimensions(section, self.descriptor.span());
        // SAFETY: the caller passes on subscripts of the ABI.
        } else if is_empty || unsafe { self.has_empty_vector(coarray.window.bytes()) } {
            section.push_stride(0, 0);
        } else {
            // SAFETY: the caller passes on subscripts of the ABI.
            unsafe { self.push_subscripts(section) };
        }
        coarray.check_bounds(rank, section)?;
        Ok(Operand { rank, section, element, object: [base, base + coarray.window.bytes()] })
    }

    /// An empty vector subscript reads as a triplet that starts at its address and ends at its kind. That shows if there
    /// is no other vector, or if the start lies far beyond the coarray's `bytes`.
    unsafe fn has_empty_vector(&self, bytes: usize) -> bool {
        // SAFETY: there is one for each dimension.
        let subscripts = unsafe { std::slice::from_raw_parts(self.subscripts, self.descriptor.rank()) };
        let is_vector = |(subscript, dimension): (&Subscript, &Dimension)| {
            let Subscript { count: 0, words: [start, end, _] } = *subscript else { return false };
            start.abs_diff(dimension.lower) > bytes.max(PAGE) && matches!(end as u32, 1 | 2 | 4 | 8 | 16)
        };
        subscripts.iter().all(|subscript| subscript.count == 0)
            || subscripts.iter().zip(self.descriptor.dimensions()).any(is_vector)
    }

    /// Gives an allocatable component without data the shape of these elements.
    #[cold]
    unsafe fn allocate(&self, component: Descriptor) -> Result<()> {
        let mut section = self.start();
        // SAFETY: the caller passes on the arguments of the ABI.
        let count = unsafe { self.resolve(&mut section, false) }?.section.count();
        let shape: Vec<_> = self.descriptor.dimensions().iter().map(Dimension::extent).collect();
        match component.rank() {
            1 => reallocate(component, &[count]).map(drop),
            rank if rank == shape.len() && self.subscripts.is_null() => reallocate(component, &shape).map(drop),
            _ => Err(Error::invalid("the variable is not allocated, and gfortran does not pass the shape for it")),
        }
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

    /// In a contained procedure, gfortran may give the strings of a host's coarray no length, but the right span.
    fn start(&self) -> Section {
        let mut descriptor = self.descriptor;
        let is_array_of_strings = descriptor.rank() > 0 && descriptor.element(self.kind).class == Class::Character;
        let header = descriptor.header_mut();
        if is_array_of_strings && header.element_bytes == 0 {
            // SAFETY: the token is one of the ABI.
            let declared = unsafe { self.token.peek() }.map(|registered| registered.element_bytes);
            header.element_bytes = declared.filter(|&bytes| bytes.cast_signed() == header.span).unwrap_or(0);
        }
        Section::scalar(0, header.element_bytes)
    }

    #[inline(always)]
    unsafe fn transfer(&self, local: Descriptor, local_kind: c_int, is_get: bool, stat: *mut c_int) {
        // Built in place: a section is too large to move.
        let (world, mut section) = (world(), self.start());
        let mut local_section = Section::scalar(local.header().data, local.header().element_bytes);
        local.push_dimensions(&mut local_section, local.span());
        let local_rank = local.rank();
        let local = Operand::local(world, &local_section, local.element(local_kind));
        // SAFETY: the caller passes on the arguments of the ABI.
        unsafe {
            let outcome = self.resolve(&mut section, local_section.count() == 0).and_then(
                #[inline(always)]
                |remote| {
                    if is_get {
                        if self.descriptor.rank() > 0 && local_rank > 0 {
                            check_size(local_section.count(), remote.section.count())?;
                        }
                        transfer::assign(world, local, remote)
                    } else {
                        transfer::assign(world, remote, local)
                    }?;
                    Ok([remote.rank])
                },
            );
            report(world, if is_get { GET } else { PUT }, stat, outcome);
        }
    }
}

/// The size of an element, if both sides have the same type and the rank `RANK`.
#[inline(always)]
fn common_item<const RANK: i8>(local: Descriptor, remote: Descriptor, kinds: [c_int; 2]) -> Option<usize> {
    let (ours, theirs) = (local.header(), remote.header());
    require(theirs.rank == RANK && ours.rank == RANK && ours.type_code == theirs.type_code)?;
    require(ours.element_bytes == theirs.element_bytes && kinds[0] == kinds[1])?;
    Some(ours.element_bytes)
}

/// The size of both sides, if they are alike and are vectors without gaps.
#[inline(always)]
fn common_bytes(local: Descriptor, remote: Descriptor, kinds: [c_int; 2]) -> Option<usize> {
    common_item::<1>(local, remote, kinds)?;
    local.simple_bytes().filter(|&bytes| remote.simple_bytes() == Some(bytes))
}

/// The address of `bytes` at `offset` on `image`, if they are mapped and within the coarray.
#[inline(always)]
unsafe fn mapped(token: Token, image: c_int, offset: usize, bytes: usize) -> Option<usize> {
    // SAFETY: the caller passes on a token of the ABI.
    let coarray = &unsafe { token.peek() }?.coarray;
    require(coarray.holds(offset, bytes))?;
    Some(coarray.mapped_part(Image(image))?.1 + offset)
}

/// Gets or puts a vector of like elements with any strides, or a scalar or a vector without gaps whose type differs, if
/// the remote side is mapped and on another image.
#[inline(always)]
unsafe fn move_line(
    (token, offset, image, remote): (Token, usize, c_int, Descriptor),
    local: Descriptor,
    kinds: [c_int; 2],
    is_get: bool,
) -> Option<()> {
    // SAFETY: the caller passes on a token of the ABI.
    let coarray = &unsafe { token.peek() }?.coarray;
    let (_, base) = coarray.mapped_part(Image(image)).filter(|&(rank, _)| rank != coarray.world.rank())?;
    let (ours, theirs) = (local.header().data, base.wrapping_add(offset));
    if let Some(item) = common_item::<1>(local, remote, kinds) {
        let ((count, our_step), (their_count, step)) = (local.line()?, remote.line()?);
        let last = offset.wrapping_add_signed(step.checked_mul(count.checked_sub(1)?.cast_signed())?);
        require(count == their_count && coarray.holds(offset.max(last), item))?;
        let (to, from) = directed((ours, our_step), (theirs, step), is_get);
        // SAFETY: both ends of the remote line lie within the coarray, which is another image's.
        unsafe { copy_strided(item, count, to, from) };
        return Some(());
    }
    let count = local.simple_count().filter(|&count| remote.simple_count() == Some(count))?;
    require(coarray.holds(offset, count.checked_mul(remote.header().element_bytes)?))?;
    let ((to, from), (to_side, from_side)) =
        (directed(ours, theirs, is_get), directed((local, kinds[1]), (remote, kinds[0]), is_get));
    let (to_type, from_type) = (to_side.0.element(to_side.1), from_side.0.element(from_side.1));
    // SAFETY: the remote elements lie within the coarray, which is another image's.
    unsafe { convert::assign_run(to, to_type, from, from_type, count) }
}

/// The target and the source.
#[inline(always)]
fn directed<T>(local: T, remote: T, is_get: bool) -> (T, T) {
    if is_get { (local, remote) } else { (remote, local) }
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

tiered! {
    fn _gfortran_caf_get(
        token: Token, offset: usize, image: c_int, descriptor: Descriptor, subscripts: *const Subscript,
        to: Descriptor; kind: c_int, to_kind: c_int, may_overlap: bool, stat: *mut c_int,
    ) {
        require(stat.is_null())?;
        let bytes = common_item::<0>(to, descriptor, [kind, to_kind])?;
        move_bytes(to.header().data, mapped(token, image, offset, bytes)?, bytes);
        Some(())
    } else {
        require(stat.is_null() && subscripts.is_null() && to.header().data != 0)?;
        let bytes = common_bytes(to, descriptor, [kind, to_kind])?;
        move_bytes(to.header().data, mapped(token, image, offset, bytes)?, bytes);
        Some(())
    } else {
        require(stat.is_null() && subscripts.is_null() && to.header().data != 0)?;
        move_line((token, offset, image, descriptor), to, [kind, to_kind], true)
    } else {
        require(stat.is_null())?;
        let bytes = common_item::<0>(to, descriptor, [kind, to_kind])?;
        token.peek()?.coarray.move_distant(Image(image), offset, to.header().data, bytes, true)
    } else {
        let from = Remote { token, offset, image: Image(image), selector: Selector::default(), descriptor, subscripts, kind };
        match if to.header().data == 0 && to.rank() > 0 { from.allocate(to) } else { Ok(()) } {
            Ok(()) => from.transfer(to, to_kind, true, stat),
            Err(error) => report::<0>(world(), GET, stat, Err(error)),
        }
    }
}

tiered! {
    fn _gfortran_caf_send(
        token: Token, offset: usize, image: c_int, descriptor: Descriptor, subscripts: *const Subscript,
        from: Descriptor; kind: c_int, from_kind: c_int, may_overlap: bool, stat: *mut c_int,
        team: Option<&'a TeamValue>,
    ) {
        require(stat.is_null() && team.is_none())?;
        let bytes = common_item::<0>(from, descriptor, [kind, from_kind])?;
        move_bytes(mapped(token, image, offset, bytes)?, from.header().data, bytes);
        Some(())
    } else {
        require(stat.is_null() && team.is_none() && subscripts.is_null())?;
        let bytes = common_bytes(from, descriptor, [kind, from_kind])?;
        move_bytes(mapped(token, image, offset, bytes)?, from.header().data, bytes);
        Some(())
    } else {
        require(stat.is_null() && team.is_none() && subscripts.is_null())?;
        move_line((token, offset, image, descriptor), from, [kind, from_kind], false)
    } else {
        require(stat.is_null() && team.is_none())?;
        let bytes = common_item::<0>(from, descriptor, [kind, from_kind])?;
        token.peek()?.coarray.move_distant(Image(image), offset, from.header().data, bytes, false)
    } else {
        Remote { token, offset, image: Image(image), selector: Selector(team, None), descriptor, subscripts, kind }
            .transfer(from, from_kind, false, stat)
    }
}

tiered! {
    fn _gfortran_caf_sendget(
        to_token: Token, to_offset: usize, to_image: c_int, to: Descriptor, to_subscripts: *const Subscript,
        token: Token; offset: usize, image: c_int, descriptor: Descriptor, subscripts: *const Subscript,
        to_kind: c_int, kind: c_int, may_overlap: bool, stat: *mut c_int,
    ) {
        require(stat.is_null() && to_subscripts.is_null() && subscripts.is_null())?;
        let kinds = [to_kind, kind];
        let bytes = common_item::<0>(to, descriptor, kinds).or_else(|| common_bytes(to, descriptor, kinds))?;
        move_bytes(mapped(to_token, to_image, to_offset, bytes)?, mapped(token, image, offset, bytes)?, bytes);
        Some(())
    } else {
        let from = Remote { token, offset, image: Image(image), selector: Selector::default(), descriptor, subscripts, kind };
        let to = Remote {
            token: to_token, offset: to_offset, image: Image(to_image), descriptor: to, subscripts: to_subscripts,
            kind: to_kind, ..from
        };
        copy(to, from, stat)
    }
}

#[inline(always)]
unsafe fn copy(to: Remote, from: Remote, stat: *mut c_int) {
    let is_empty = [to, from].iter().any(|side| side.subscripts.is_null() && side.descriptor.count() == 0);
    let (world, mut to_section, mut from_section) = (world(), to.start(), from.start());
    // SAFETY: the caller passes on the arguments of the ABI.
    unsafe {
        let outcome = to.resolve(&mut to_section, is_empty).and_then(|to| {
            let from = from.resolve(&mut from_section, is_empty)?;
            transfer::assign(world, to, from).map(|()| [to.rank, from.rank])
        });
        report(world, COPY, stat, outcome);
    }
}
