//! The datatype constructors, and decoding a type into the call that made it (MPI 4.0, 5.1.13).

use std::ffi::c_int;
use std::iter::repeat;
use std::sync::Arc;

use mpi_core::mpi::datatype::{Axis, Block, Datatype};
use mpi_core::mpi::{Class, Error, Result};

use super::{DERIVED, Derived, Kept, get};
use crate::attributes;
use crate::export::{Out, count, functions, list, list_mut};
use crate::handle::Handle;

const ORDER_C: c_int = 56;
const ORDER_FORTRAN: c_int = 57;

#[derive(Clone, Copy)]
enum Combiner {
    Named = 1,
    Dup = 2,
    Contiguous = 3,
    Vector = 4,
    Hvector = 6,
    Indexed = 7,
    Hindexed = 9,
    IndexedBlock = 10,
    Struct = 12,
    Subarray = 13,
    Resized = 18,
    HindexedBlock = 19,
}

/// A constructor and its arguments.
pub struct Recipe {
    combiner: Combiner,
    integers: Vec<c_int>,
    addresses: Vec<isize>,
    datatypes: Vec<Kept>,
}

impl Combiner {
    fn register(self, integers: &[&[c_int]], addresses: &[isize], old: &[Handle], new: Datatype) -> Result<Handle> {
        let datatypes = old.iter().map(|&handle| Kept::new(handle)).collect::<Result<Vec<_>>>()?;
        let is_committed = (matches!(self, Self::Dup) && datatypes[0].is_committed()).into();
        let recipe = Recipe { combiner: self, integers: integers.concat(), addresses: addresses.to_vec(), datatypes };
        Ok(DERIVED.insert(Derived { datatype: Arc::new(new), is_committed, recipe }))
    }
}

fn blocks<'a>(
    displacements: &[isize],
    lengths: impl IntoIterator<Item = &'a c_int>,
    datatypes: impl IntoIterator<Item = &'a Arc<Datatype>>,
) -> Result<Vec<Block<'a>>> {
    let block = |((&displacement, &length), datatype)| Ok(Block { displacement, length: count(length)?, datatype });
    displacements.iter().zip(lengths).zip(datatypes).map(block).collect()
}

fn indexed<'a>(displacements: &[isize], lengths: impl IntoIterator<Item = &'a c_int>, old: Handle) -> Result<Datatype> {
    let (old, lengths) = (get(old)?, Vec::from_iter(lengths.into_iter().take(displacements.len()).copied()));
    if displacements.is_empty() {
        return old.contiguous(0);
    }
    Datatype::indexed(&blocks(displacements, &lengths, repeat(&old))?)
}

fn in_bytes(indices: &[c_int], old: Handle) -> Result<Vec<isize>> {
    let old = get(old)?;
    indices.iter().map(|&index| old.extents(index as isize)).collect()
}

/// # Safety
/// The standard.
unsafe fn fill<T>(to: *mut T, room: c_int, items: impl ExactSizeIterator<Item = T>) -> Result<()> {
    if count(room)? < items.len() {
        return Err(Error::new(Class::Arg, format_args!("{} arguments do not fit an array of {room}", items.len())));
    }
    // SAFETY: the caller vouches for it.
    unsafe { list_mut(to, items.len() as c_int) }?.iter_mut().zip(items).for_each(|(place, item)| *place = item);
    Ok(())
}

functions! {
    fn Type_contiguous(length: c_int, old: Handle, new: Out<Handle>) {
        new.set(Combiner::Contiguous.register(&[&[length]], &[], &[old], get(old)?.contiguous(count(length)?)?)?)
    }
    fn Type_vector(number: c_int, length: c_int, stride: c_int, old: Handle, new: Out<Handle>) {
        let vector = get(old)?.vector(count(number)?, count(length)?, get(old)?.extents(stride as isize)?)?;
        new.set(Combiner::Vector.register(&[&[number, length, stride]], &[], &[old], vector)?)
    }
    fn Type_create_hvector(number: c_int, length: c_int, stride: isize, old: Handle, new: Out<Handle>) {
        let vector = get(old)?.vector(count(number)?, count(length)?, stride)?;
        new.set(Combiner::Hvector.register(&[&[number, length]], &[stride], &[old], vector)?)
    }
    fn Type_indexed(number: c_int, lengths: *const c_int, indices: *const c_int, old: Handle, new: Out<Handle>) {
        let (lengths, indices) = (list(lengths, number)?, list(indices, number)?);
        let datatype = indexed(&in_bytes(indices, old)?, lengths, old)?;
        new.set(Combiner::Indexed.register(&[&[number], lengths, indices], &[], &[old], datatype)?)
    }
    fn Type_create_hindexed(
        number: c_int, lengths: *const c_int, offsets: *const isize, old: Handle, new: Out<Handle>,
    ) {
        let (lengths, offsets) = (list(lengths, number)?, list(offsets, number)?);
        new.set(Combiner::Hindexed.register(&[&[number], lengths], offsets, &[old], indexed(offsets, lengths, old)?)?)
    }
    fn Type_create_indexed_block(number: c_int, length: c_int, indices: *const c_int, old: Handle, new: Out<Handle>) {
        let indices = list(indices, number)?;
        let datatype = indexed(&in_bytes(indices, old)?, repeat(&length), old)?;
        new.set(Combiner::IndexedBlock.register(&[&[number, length], indices], &[], &[old], datatype)?)
    }
    fn Type_create_hindexed_block(number: c_int, length: c_int, offsets: *const isize, old: Handle, new: Out<Handle>) {
        let offsets = list(offsets, number)?;
        let datatype = indexed(offsets, repeat(&length), old)?;
        new.set(Combiner::HindexedBlock.register(&[&[number, length]], offsets, &[old], datatype)?)
    }
    fn Type_create_struct(
        number: c_int, lengths: *const c_int, offsets: *const isize, old: *const Handle, new: Out<Handle>,
    ) {
        let (lengths, offsets, old) = (list(lengths, number)?, list(offsets, number)?, list(old, number)?);
        let members = old.iter().map(|&handle| get(handle)).collect::<Result<Vec<_>>>()?;
        let datatype = Datatype::structure(&blocks(offsets, lengths, &members)?)?;
        new.set(Combiner::Struct.register(&[&[number], lengths], offsets, old, datatype)?)
    }
    fn Type_create_subarray(
        rank: c_int, sizes: *const c_int, lengths: *const c_int, starts: *const c_int, order: c_int, old: Handle,
        new: Out<Handle>,
    ) {
        let (sizes, lengths, starts) = (list(sizes, rank)?, list(lengths, rank)?, list(starts, rank)?);
        let axis = |at: usize| {
            Ok(Axis { size: count(sizes[at])?, start: count(starts[at])?, length: count(lengths[at])? })
        };
        let mut axes = (0..sizes.len()).map(axis).collect::<Result<Vec<_>>>()?;
        match order {
            ORDER_C => axes.reverse(),
            ORDER_FORTRAN => {}
            _ => return Err(Error::new(Class::Arg, format_args!("{order} is not an order"))),
        }
        let integers = [&[rank], sizes, lengths, starts, &[order]];
        new.set(Combiner::Subarray.register(&integers, &[], &[old], get(old)?.subarray(&axes)?)?)
    }
    fn Type_create_resized(old: Handle, lower_bound: isize, extent: isize, new: Out<Handle>) {
        let datatype = get(old)?.resized(lower_bound, extent)?;
        new.set(Combiner::Resized.register(&[], &[lower_bound, extent], &[old], datatype)?)
    }
    fn Type_dup(old: Handle, new: Out<Handle>) {
        new.set(Combiner::Dup.register(&[], &[], &[old], Datatype::clone(&*get(old)?))?)?;
        attributes::copy(old, new.get()?)
    }
    fn Type_get_envelope(
        datatype: Handle, integers: Out<c_int>, addresses: Out<c_int>, datatypes: Out<c_int>, combiner: Out<c_int>,
    ) {
        let named = Recipe { combiner: Combiner::Named, integers: vec![], addresses: vec![], datatypes: vec![] };
        let kept = Kept::new(datatype)?;
        let recipe = if let Kept::Derived(derived) = &kept { &derived.recipe } else { &named };
        integers.set(recipe.integers.len() as c_int)?;
        addresses.set(recipe.addresses.len() as c_int)?;
        datatypes.set(recipe.datatypes.len() as c_int)?;
        combiner.set(recipe.combiner as c_int)
    }
    fn Type_get_contents(
        datatype: Handle, integer_room: c_int, address_room: c_int, datatype_room: c_int, integers: *mut c_int,
        addresses: *mut isize, datatypes: *mut Handle,
    ) {
        let recipe = &DERIVED.get(datatype)?.recipe;
        fill(integers, integer_room, recipe.integers.iter().copied())?;
        fill(addresses, address_room, recipe.addresses.iter().copied())?;
        fill(datatypes, datatype_room, recipe.datatypes.iter().map(Kept::to_handle))
    }
}
