//! Datatypes (MPI 4.0, 5): their handles, what can be asked about them, and packing.

mod construct;
mod predefined;

use std::ffi::c_int;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use construct::Recipe;
use mpi_core::mpi::datatype::{Data, Datatype};
use mpi_core::mpi::{Class, Error, Result};

use crate::attributes;
use crate::export::{self, Out, RawStatus, functions, plain_functions};
use crate::handle::{Handle, Table, UNDEFINED};

const NULL: Handle = 0x0c00_0000;
pub const BYTE: Handle = 0x4c00_010d;
/// No process has memory below this address, nor at `MPI_IN_PLACE`.
const FIRST_PAGE_END: usize = 4096;

/// The extra bit keeps these handles clear of the pair types, whose own look like created ones.
static DERIVED: Table<Derived> = Table::new(NULL | 1 << 30, Class::Type);

pub struct Derived {
    datatype: Arc<Datatype>,
    is_committed: AtomicBool,
    recipe: Recipe,
}

/// A datatype that outlives the handle that it came from.
#[derive(Clone)]
pub enum Kept {
    Predefined(Handle, &'static Arc<Datatype>),
    Derived(Arc<Derived>),
}

impl Kept {
    #[inline]
    pub fn new(handle: Handle) -> Result<Self> {
        match predefined::find(handle) {
            Some((_, element)) => Ok(Self::Predefined(handle, element.datatype())),
            None => DERIVED.get(handle).map(Self::Derived),
        }
    }

    #[inline]
    pub fn datatype(&self) -> &Arc<Datatype> {
        match self {
            Self::Predefined(_, datatype) => datatype,
            Self::Derived(derived) => &derived.datatype,
        }
    }

    #[inline]
    fn is_committed(&self) -> bool {
        !matches!(self, Self::Derived(derived) if !derived.is_committed.load(Relaxed))
    }

    /// The program must free it, unless it is predefined.
    pub fn to_handle(&self) -> Handle {
        match self {
            Self::Predefined(handle, _) => *handle,
            Self::Derived(derived) => DERIVED.insert_arc(derived.clone()),
        }
    }
}

#[inline]
pub fn get(handle: Handle) -> Result<Arc<Datatype>> {
    Ok(Kept::new(handle)?.datatype().clone())
}

#[inline]
pub fn committed(handle: Handle) -> Result<Arc<Datatype>> {
    match Kept::new(handle)? {
        kept if kept.is_committed() => Ok(kept.datatype().clone()),
        _ => Err(Error::new(Class::Type, format_args!("the datatype {handle:#x} is not committed"))),
    }
}

/// The datatype of a buffer of `count` items. Programs that were written for MPICH give none for an empty one.
#[inline]
pub fn of_items(count: c_int, handle: Handle) -> Result<Arc<Datatype>> {
    committed(if count == 0 && handle == NULL { BYTE } else { handle })
}

/// The name that a predefined datatype starts with.
pub fn predefined_name(handle: Handle) -> Option<&'static str> {
    predefined::find(handle).map(|(name, _)| name)
}

/// A buffer of this process. It may be null if it is empty, or as `MPI_BOTTOM` under a type that holds addresses.
#[inline]
pub fn data(buffer: usize, count: c_int, datatype: Handle) -> Result<Data> {
    let data = Data { address: buffer, count: export::count(count)?, datatype: of_items(count, datatype)? };
    match data.extent() {
        Some(extent) if extent.start >= FIRST_PAGE_END || extent.is_empty() => Ok(data),
        _ => Err(Error::new(Class::Buffer, format_args!("there is no buffer of {count} items at {buffer:#x}"))),
    }
}

/// `MPI_UNDEFINED` if there is no number or it does not fit.
fn or_undefined<T: TryFrom<usize> + From<c_int>>(number: Option<usize>) -> T {
    number.and_then(|number| number.try_into().ok()).unwrap_or(UNDEFINED.into())
}

fn report_extent(datatype: Handle, lower_bound: Out<isize>, extent: Out<isize>) -> Result<()> {
    let datatype = get(datatype)?;
    lower_bound.set(datatype.lower_bound())?;
    extent.set(datatype.extent())
}

fn report_true_extent(datatype: Handle, lower_bound: Out<isize>, extent: Out<isize>) -> Result<()> {
    let Range { start, end } = get(datatype)?.true_bounds();
    lower_bound.set(start)?;
    extent.set(end - start)
}

/// Takes the next `bytes` of a packing buffer, and gives their address.
fn advance(buffer: usize, size: c_int, position: Out<c_int>, bytes: usize) -> Result<usize> {
    let (size, start) = (data(buffer, size, BYTE)?.count, export::count(position.get()?)?);
    if start + bytes > size {
        return Err(Error::new(Class::Truncate, format_args!("{bytes} bytes from {start} exceed a buffer of {size}")));
    }
    position.set((start + bytes) as c_int)?;
    Ok(buffer + start)
}

functions! {
    fn Type_commit(datatype: Out<Handle>) {
        if let Kept::Derived(derived) = Kept::new(datatype.get()?)? {
            derived.is_committed.store(true, Relaxed);
        }
        Ok(())
    }
    fn Type_free(datatype: Out<Handle>) {
        let handle = datatype.get()?;
        DERIVED.get(handle)?;
        attributes::release(handle)?;
        DERIVED.remove(handle)?;
        datatype.set(NULL)
    }
    fn Type_size(datatype: Handle, size: Out<c_int>) {
        size.set(or_undefined(Some(get(datatype)?.size())))
    }
    fn Type_size_x(datatype: Handle, size: Out<usize>) {
        size.set(get(datatype)?.size())
    }
    fn Type_get_extent(datatype: Handle, lower_bound: Out<isize>, extent: Out<isize>) {
        report_extent(datatype, lower_bound, extent)
    }
    fn Type_get_extent_x(datatype: Handle, lower_bound: Out<isize>, extent: Out<isize>) {
        report_extent(datatype, lower_bound, extent)
    }
    fn Type_get_true_extent(datatype: Handle, lower_bound: Out<isize>, extent: Out<isize>) {
        report_true_extent(datatype, lower_bound, extent)
    }
    fn Type_get_true_extent_x(datatype: Handle, lower_bound: Out<isize>, extent: Out<isize>) {
        report_true_extent(datatype, lower_bound, extent)
    }
    fn Type_match_size(class: c_int, size: c_int, datatype: Out<Handle>) {
        let family = ["REAL", "INTEGER", "COMPLEX"].get(class.wrapping_sub(1) as usize);
        let found = family.and_then(|family| predefined::named(&format!("MPI_{family}{size}")));
        let missing = || Error::new(Class::Arg, format_args!("class {class} has no type of {size} bytes"));
        datatype.set(found.ok_or_else(missing)?)
    }
    fn Get_address(location: usize, address: Out<usize>) anytime {
        address.set(location)
    }
    fn Get_count(status: *mut RawStatus, datatype: Handle, count: Out<c_int>) {
        let (bytes, size) = (RawStatus::get(status)?.bytes(), get(datatype)?.size());
        count.set(or_undefined(bytes.is_multiple_of(size).then(|| bytes / size.max(1))))
    }
    fn Get_elements(status: *mut RawStatus, datatype: Handle, count: Out<c_int>) {
        count.set(or_undefined(get(datatype)?.elements_in(RawStatus::get(status)?.bytes())))
    }
    fn Get_elements_x(status: *mut RawStatus, datatype: Handle, count: Out<i64>) {
        count.set(or_undefined(get(datatype)?.elements_in(RawStatus::get(status)?.bytes())))
    }
    fn Pack(
        from: usize, count: c_int, datatype: Handle, to: usize, size: c_int, position: Out<c_int>, comm: Handle,
    ) on comm {
        let from = data(from, count, datatype)?;
        from.pack(advance(to, size, position, from.bytes())? as *mut u8);
        Ok(())
    }
    fn Unpack(
        from: usize, size: c_int, position: Out<c_int>, to: usize, count: c_int, datatype: Handle, comm: Handle,
    ) on comm {
        let to = data(to, count, datatype)?;
        to.unpack(export::list(advance(from, size, position, to.bytes())? as *const u8, to.bytes() as c_int)?);
        Ok(())
    }
    fn Pack_size(count: c_int, datatype: Handle, comm: Handle, size: Out<c_int>) on comm {
        size.set(or_undefined(export::count(count)?.checked_mul(get(datatype)?.size())))
    }
}

plain_functions! {
    fn Aint_add(base: isize, displacement: isize) -> isize {
        base.wrapping_add(displacement)
    }
    fn Aint_diff(first: isize, second: isize) -> isize {
        first.wrapping_sub(second)
    }
}
