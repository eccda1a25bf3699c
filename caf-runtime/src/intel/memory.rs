//! Allocation, gets and puts.

use std::ffi::c_int;

use mpi_core::section::{MAX_RANK, Section, move_bytes};

use super::statement;
use crate::coarray::{self, Coarray};
use crate::element::{Class, Element};
use crate::error::{Error, Result};
use crate::team::{self, Image};
use crate::transfer::{self, GET, Operand, PUT};

#[repr(C)]
struct Dimension {
    count: usize,
    local_step: isize,
    remote_step: isize,
}

pub fn allocated(coarray: Option<&Coarray>) -> Result<&Coarray> {
    coarray.ok_or_else(coarray::not_allocated)
}

#[unsafe(no_mangle)]
extern "C" fn for_rtl_ICAF_ALLOC_COINIT(
    bytes: usize,
    local: Option<&mut usize>,
    stat: Option<&mut c_int>,
) -> Option<Box<Coarray>> {
    let has_stat = stat.is_some();
    statement("ALLOCATE", stat, || {
        let (memory, address) = coarray::allocate_part(bytes, 1, true, has_stat)?;
        let coarray = Box::new(Coarray::new(memory, address, bytes));
        coarray.publish(has_stat)?;
        local.into_iter().for_each(|local| *local = address);
        Ok(coarray)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn for_rtl_ICAF_CO_DESTROY(coarray: *mut Coarray, stat: Option<&mut c_int>) {
    statement("DEALLOCATE", stat, || {
        // SAFETY: the header: it came from ALLOC_COINIT, and the program gives it up.
        unsafe {
            allocated(coarray.as_ref())?;
            coarray::release_after(coarray::retire(), || drop(Box::from_raw(coarray)))
        }
    });
}

/// The arguments that name both sides of an assignment.
#[derive(Clone, Copy)]
struct Sides<'a> {
    coarray: Option<&'a Coarray>,
    image: Image,
    offset: usize,
    local: usize,
    bytes: usize,
    is_get: bool,
}

impl Sides<'_> {
    #[inline(always)]
    unsafe fn move_run(self, stat: Option<&mut c_int>) {
        let Self { image, offset, local, bytes, is_get, .. } = self;
        let coarray = self.coarray.filter(|coarray| stat.is_none() && coarray.holds(offset, bytes));
        // SAFETY: the header, and the bytes lie within the coarray.
        unsafe {
            match coarray.and_then(|coarray| coarray.mapped_part(image)) {
                Some((_, base)) if is_get => move_bytes(local, base + offset, bytes),
                Some((_, base)) => move_bytes(base + offset, local, bytes),
                None if coarray
                    .and_then(|coarray| coarray.move_distant(image, offset, local, bytes, is_get))
                    .is_some() => {}
                None => self.move_section(std::ptr::null(), 0, stat),
            }
        }
    }

    #[inline(never)]
    unsafe fn move_section(self, dimensions: *const Dimension, rank: c_int, stat: Option<&mut c_int>) {
        let has_stat = stat.is_some();
        statement(if self.is_get { GET } else { PUT }, stat, || {
            if !(0..=MAX_RANK as c_int).contains(&rank) {
                return Err(Error::invalid(format_args!("rank {rank} is out of range 0 to {MAX_RANK}")));
            }
            let (coarray, owner) = (allocated(self.coarray)?, team::current().rank_of(self.image)?);
            let moved = coarray.base(owner).and_then(|base| {
                let [mut ours, mut theirs] =
                    [self.local, base.wrapping_add(self.offset)].map(|at| Section::scalar(at, self.bytes));
                // SAFETY: the header.
                for dimension in (0..rank as usize).map(|index| unsafe { &*dimensions.add(index) }) {
                    ours.push_stride(dimension.count, dimension.local_step);
                    theirs.push_stride(dimension.count, dimension.remote_step);
                }
                coarray.check_bounds(owner, &theirs)?;
                let element = Element { class: Class::Opaque, kind: 0, bytes: self.bytes };
                let remote =
                    Operand { rank: owner, section: &theirs, element, object: [base, coarray.object(base).end] };
                let local = Operand::local(coarray.world, &ours, element);
                let (to, from) = if self.is_get { (local, remote) } else { (remote, local) };
                // SAFETY: the header, and the remote side lies within the coarray.
                unsafe { transfer::assign(coarray.world, to, from) }.map(|()| [owner])
            });
            transfer::settle(coarray.world, has_stat, moved)
        });
    }
}

macro_rules! export_transfers {
    ($run:ident, $array:ident, $is_get:literal) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $run(
            coarray: Option<&Coarray>,
            image: c_int,
            offset: usize,
            local: usize,
            bytes: usize,
            stat: Option<&mut c_int>,
        ) {
            super::check_caller();
            // SAFETY: the header.
            unsafe { Sides { coarray, image: Image(image), offset, local, bytes, is_get: $is_get }.move_run(stat) }
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $array(
            coarray: Option<&Coarray>,
            image: c_int,
            offset: usize,
            local: usize,
            bytes: usize,
            dimensions: *const Dimension,
            rank: c_int,
            stat: Option<&mut c_int>,
        ) {
            let sides = Sides { coarray, image: Image(image), offset, local, bytes, is_get: $is_get };
            // SAFETY: the header.
            unsafe { sides.move_section(dimensions, rank, stat) }
        }
    };
}
export_transfers!(for_rtl_ICAF_GET, for_rtl_ICAF_ARRAY_GET, true);
export_transfers!(for_rtl_ICAF_PUT, for_rtl_ICAF_ARRAY_PUT, false);
