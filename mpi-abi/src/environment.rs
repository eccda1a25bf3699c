//! Starting and ending (MPI 4.0, 11.2).

use std::ffi::c_int;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use mpi_core::{Launch, World, mpi};

use crate::export::functions;

static IS_ACTIVE: AtomicBool = AtomicBool::new(false);

#[inline]
pub fn is_active() -> bool {
    IS_ACTIVE.load(Relaxed)
}

functions! {
    fn Init(_argc: *mut c_int, _argv: usize) anytime {
        mpi::init(World::join(Launch::detect()?)?);
        crate::group::define_empty();
        crate::comm::define_predefined();
        IS_ACTIVE.store(true, Relaxed);
        Ok(())
    }
    fn Finalize() {
        IS_ACTIVE.store(false, Relaxed);
        mpi::world().stop(0);
        Ok(())
    }
}
