//! Starting other jobs (MPI 4.0, 11.8).

use std::ffi::{CStr, OsStr, OsString, c_char, c_int};
use std::os::unix::ffi::OsStrExt;
use std::sync::{Arc, OnceLock, Weak};

use mpi_core::mpi::spawn::{self, Invitation, Program};
use mpi_core::mpi::{Class, Comm, Error, Result};

use crate::comm::{self, COMMS};
use crate::export::{Out, count, functions, list, text};
use crate::handle::{COMM_NULL, COMM_WORLD, Handle};
use crate::object::Kind;
use crate::{info, names};

/// A null pointer, or strings that end with one.
type Arguments = *const *const c_char;

/// The handle may stand for another communicator once this one is freed.
static PARENTS: OnceLock<(Handle, Weak<Comm>)> = OnceLock::new();

pub fn meet_parents(invitation: Invitation) -> Result<()> {
    let parents = Arc::new(invitation.accept(&*COMMS.get(COMM_WORLD)?)?);
    let (handle, _) = PARENTS.get_or_init(|| (COMMS.insert_arc(parents.clone()), Arc::downgrade(&parents)));
    names::set(Kind::Comm, *handle, c"MPI_COMM_PARENT")
}

fn owned(text: &CStr) -> OsString {
    OsStr::from_bytes(text.to_bytes()).into()
}

/// # Safety
/// The standard.
unsafe fn program(name: *const c_char, arguments: Arguments, processes: c_int, info: Handle) -> Result<Program> {
    if processes < 1 {
        return Err(Error::new(Class::Arg, format_args!("{processes} processes are asked for")));
    }
    // SAFETY: the caller vouches for the strings, and the walk stops at the null pointer.
    let command = unsafe {
        let arguments = (0..).map_while(|index| (!arguments.is_null()).then(|| *arguments.add(index)));
        let words = [name].into_iter().chain(arguments.take_while(|word| !word.is_null()));
        words.map(|word| text(word).map(owned)).collect::<Result<_>>()?
    };
    let hints = info::get(info)?;
    let hint = |key: &CStr| hints.iter().find(|(known, _)| **known == *key).map(|(_, value)| owned(value));
    let [path, directory, host] = [c"path", c"wdir", c"host"].map(hint);
    Ok(Program { command, processes: processes as usize, path, directory, host })
}

/// # Safety
/// `codes` is null, or has room for one per process.
unsafe fn start(
    programs: impl FnOnce() -> Result<Vec<Program>>,
    root: c_int,
    parents: Handle,
    result: Out<Handle>,
    codes: *mut c_int,
) -> Result<()> {
    result.set(COMM_NULL)?;
    let (processes, children) = spawn::start(&*COMMS.get(parents)?, root as usize, programs)?;
    let code = children.as_ref().map_or_else(|error| error.class as c_int, |_| 0);
    if !codes.is_null() {
        // SAFETY: the caller vouches for it.
        unsafe { std::slice::from_raw_parts_mut(codes, processes) }.fill(code);
    }
    result.set(comm::adopt(parents, children?))
}

functions! {
    fn Comm_spawn(
        name: *const c_char, arguments: Arguments, processes: c_int, info: Handle,
        root: c_int, comm: Handle, result: Out<Handle>, codes: *mut c_int,
    ) on comm {
        start(|| Ok(vec![program(name, arguments, processes, info)?]), root, comm, result, codes)
    }
    fn Comm_spawn_multiple(
        length: c_int, names: *const *const c_char, arguments: *const Arguments, processes: *const c_int,
        infos: *const Handle, root: c_int, comm: Handle, result: Out<Handle>, codes: *mut c_int,
    ) on comm {
        let programs = || {
            let (names, processes, infos) = (list(names, length)?, list(processes, length)?, list(infos, length)?);
            let arguments = |index| if arguments.is_null() { std::ptr::null() } else { *arguments.add(index) };
            (0..count(length)?).map(|at| program(names[at], arguments(at), processes[at], infos[at])).collect()
        };
        start(programs, root, comm, result, codes)
    }
    fn Comm_get_parent(parents: Out<Handle>) {
        let is_kept = |(handle, comm): &&(Handle, Weak<Comm>)| {
            !COMMS.is_retired(*handle) && COMMS.get(*handle).is_ok_and(|found| Arc::as_ptr(&found) == comm.as_ptr())
        };
        parents.set(PARENTS.get().filter(is_kept).map_or(COMM_NULL, |(handle, _)| *handle))
    }
}
