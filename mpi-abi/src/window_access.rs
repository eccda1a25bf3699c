//! Reading and changing windows (MPI 4.0, 12.3). Each call is complete at the origin when it returns.

use std::ffi::c_int;

use mpi_core::mpi::Result;
use mpi_core::mpi::op::Predefined;
use mpi_core::mpi::window::Target;

use crate::datatype::{data, of_items};
use crate::export::{self, Out, functions};
use crate::handle::Handle;
use crate::{op, request, window};

/// An address, a count and a datatype.
type Buffer = (usize, c_int, Handle);
/// A window, a rank, a displacement, a count and a datatype.
type Place = (Handle, c_int, isize, c_int, Handle);

#[inline]
fn access((win, rank, offset, count, datatype): Place, act: impl FnOnce(&Target) -> Result<()>) -> Result<()> {
    window::at(win, rank, |window, rank| {
        act(&window.target(rank, offset, export::count(count)?, of_items(count, datatype)?)?)
    })
}

#[inline]
unsafe fn put((origin, count, datatype): Buffer, place: Place) -> Result<()> {
    // SAFETY: the standard.
    access(place, |target| unsafe { target.put(&data(origin, count, datatype)?) })
}

#[inline]
unsafe fn get((origin, count, datatype): Buffer, place: Place) -> Result<()> {
    // SAFETY: the standard.
    access(place, |target| unsafe { target.get(&data(origin, count, datatype)?) })
}

unsafe fn accumulate(origin: Buffer, result: Option<Buffer>, place: Place, op: Handle) -> Result<()> {
    let decode = |(address, count, datatype)| data(address, count, datatype);
    let (op, result) = (op::get(op, place.4)?, result.map(decode).transpose()?);
    let origin = (!op.is(Predefined::NoOp)).then(|| decode(origin)).transpose()?;
    // SAFETY: the standard.
    access(place, |target| unsafe { target.accumulate(&op, origin.as_ref(), result.as_ref()) })
}

functions! {
    fn Put(origin: usize, count: c_int, datatype: Handle, rank: c_int, offset: isize, target_count: c_int,
           target_type: Handle, win: Handle) on win {
        put((origin, count, datatype), (win, rank, offset, target_count, target_type))
    }
    fn Rput(origin: usize, count: c_int, datatype: Handle, rank: c_int, offset: isize, target_count: c_int,
            target_type: Handle, win: Handle, request: Out<Handle>) on win {
        put((origin, count, datatype), (win, rank, offset, target_count, target_type))?;
        request.set(request::completed(0))
    }
    fn Get(origin: usize, count: c_int, datatype: Handle, rank: c_int, offset: isize, target_count: c_int,
           target_type: Handle, win: Handle) on win {
        get((origin, count, datatype), (win, rank, offset, target_count, target_type))
    }
    fn Rget(origin: usize, count: c_int, datatype: Handle, rank: c_int, offset: isize, target_count: c_int,
            target_type: Handle, win: Handle, request: Out<Handle>) on win {
        get((origin, count, datatype), (win, rank, offset, target_count, target_type))?;
        request.set(request::completed(0))
    }
    fn Accumulate(origin: usize, count: c_int, datatype: Handle, rank: c_int, offset: isize, target_count: c_int,
                  target_type: Handle, op: Handle, win: Handle) on win {
        accumulate((origin, count, datatype), None, (win, rank, offset, target_count, target_type), op)
    }
    fn Raccumulate(origin: usize, count: c_int, datatype: Handle, rank: c_int, offset: isize, target_count: c_int,
                   target_type: Handle, op: Handle, win: Handle, request: Out<Handle>) on win {
        accumulate((origin, count, datatype), None, (win, rank, offset, target_count, target_type), op)?;
        request.set(request::completed(0))
    }
    fn Get_accumulate(origin: usize, count: c_int, datatype: Handle, result: usize, result_count: c_int,
                      result_type: Handle, rank: c_int, offset: isize, target_count: c_int, target_type: Handle,
                      op: Handle, win: Handle) on win {
        let place = (win, rank, offset, target_count, target_type);
        accumulate((origin, count, datatype), Some((result, result_count, result_type)), place, op)
    }
    fn Rget_accumulate(origin: usize, count: c_int, datatype: Handle, result: usize, result_count: c_int,
                       result_type: Handle, rank: c_int, offset: isize, target_count: c_int, target_type: Handle,
                       op: Handle, win: Handle, request: Out<Handle>) on win {
        let place = (win, rank, offset, target_count, target_type);
        accumulate((origin, count, datatype), Some((result, result_count, result_type)), place, op)?;
        request.set(request::completed(0))
    }
    fn Fetch_and_op(origin: usize, result: usize, datatype: Handle, rank: c_int, offset: isize, op: Handle,
                    win: Handle) on win {
        accumulate((origin, 1, datatype), Some((result, 1, datatype)), (win, rank, offset, 1, datatype), op)
    }
    fn Compare_and_swap(new: usize, expected: usize, result: usize, datatype: Handle, rank: c_int, offset: isize,
                        win: Handle) on win {
        [new, expected, result].into_iter().try_for_each(|address| data(address, 1, datatype).map(drop))?;
        access((win, rank, offset, 1, datatype), |target| target.compare_and_swap(new, expected, result))
    }
}
