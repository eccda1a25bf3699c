//! The names of objects (MPI 4.0, 7.8).

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_int};

use mpi_core::mpi::Result;
use parking_lot::Mutex;

use crate::export::{Out, functions, set_text, text};
use crate::handle::{COMM_SELF, COMM_WORLD, Handle};
use crate::object::Kind;

const MAX_OBJECT_NAME: usize = 128;

static NAMES: Mutex<BTreeMap<Handle, Vec<u8>>> = Mutex::new(BTreeMap::new());

pub fn set(kind: Kind, object: Handle, name: &CStr) -> Result<()> {
    kind.check(object)?;
    NAMES.lock().insert(object, name.to_bytes().trim_ascii_end().into());
    Ok(())
}

pub fn forget(object: Handle) {
    NAMES.lock().remove(&object);
}

/// # Safety
/// The standard.
unsafe fn get(kind: Kind, object: Handle, name: *mut c_char, length: Out<c_int>) -> Result<()> {
    kind.check(object)?;
    let default = match object {
        COMM_WORLD => "MPI_COMM_WORLD",
        COMM_SELF => "MPI_COMM_SELF",
        _ => crate::datatype::predefined_name(object).unwrap_or_default(),
    };
    let names = NAMES.lock();
    // SAFETY: the caller vouches for it.
    length.set(unsafe { set_text(name, MAX_OBJECT_NAME, names.get(&object).map_or(default.as_bytes(), |name| name)) }?)
}

functions! {
    fn Comm_set_name(comm: Handle, name: *const c_char) on comm {
        set(Kind::Comm, comm, text(name)?)
    }
    fn Comm_get_name(comm: Handle, name: *mut c_char, length: Out<c_int>) on comm {
        get(Kind::Comm, comm, name, length)
    }
    fn Win_set_name(win: Handle, name: *const c_char) on win {
        set(Kind::Win, win, text(name)?)
    }
    fn Win_get_name(win: Handle, name: *mut c_char, length: Out<c_int>) on win {
        get(Kind::Win, win, name, length)
    }
    fn Type_set_name(datatype: Handle, name: *const c_char) {
        set(Kind::Type, datatype, text(name)?)
    }
    fn Type_get_name(datatype: Handle, name: *mut c_char, length: Out<c_int>) {
        get(Kind::Type, datatype, name, length)
    }
}
