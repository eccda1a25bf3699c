//! Making windows and synchronising them (MPI 4.0, 12.2 and 12.5), and the memory that suits them (9.2).

use std::ffi::c_int;
use std::ops::Deref;

use mpi_core::mpi::window::{Access, Memory, Part, Window};
use mpi_core::mpi::{Class, Comm, Error, Result};

use crate::comm::COMMS;
use crate::export::{Out, functions};
use crate::group::{self, GROUPS, PROC_NULL};
use crate::handle::{Handle, Table};
use crate::{attributes, info};

const NULL: Handle = 0x2000_0000;

pub const BASE: c_int = 0x6600_0001;
pub const SIZE: c_int = 0x6600_0003;
const DISP_UNIT: c_int = 0x6600_0005;
const CREATE_FLAVOR: c_int = 0x6600_0007;
pub const MODEL: c_int = 0x6600_0009;
static UNIFIED: c_int = 2;

const LOCK_EXCLUSIVE: c_int = 234;
const LOCK_SHARED: c_int = 235;

const NOCHECK: c_int = 1024;
const NOSTORE: c_int = 2048;
const NOPUT: c_int = 4096;
const NOPRECEDE: c_int = 8192;
const NOSUCCEED: c_int = 16384;

pub static WINDOWS: Table<Entry> = Table::new(NULL, Class::Win);

/// A window, with the values that its predefined attributes point to.
pub struct Entry {
    window: Window,
    bytes: usize,
    unit: c_int,
    flavor: c_int,
}

impl Deref for Entry {
    type Target = Window;

    #[inline]
    fn deref(&self) -> &Window {
        &self.window
    }
}

/// The value that C sees, if `key` is predefined.
pub fn predefined_attribute(win: Handle, key: c_int) -> Result<Option<usize>> {
    let entry = WINDOWS.get(win)?;
    Ok(match key {
        BASE => Some(entry.own_part().address),
        SIZE => Some(&raw const entry.bytes as usize),
        DISP_UNIT => Some(&raw const entry.unit as usize),
        CREATE_FLAVOR => Some(&raw const entry.flavor as usize),
        MODEL => Some(&raw const UNIFIED as usize),
        _ => None,
    })
}

/// Returns the address of this process's part.
fn make(info: Handle, comm: Handle, win: Out<Handle>, make: impl FnOnce(&Comm) -> Result<Window>) -> Result<usize> {
    info::get(info)?;
    win.set(NULL)?;
    let window = make(&*COMMS.get(comm)?)?;
    let (Part { address, bytes, unit }, flavor) = (window.own_part(), window.flavor() as c_int);
    win.set(WINDOWS.insert(Entry { window, bytes, unit: unit as c_int, flavor }))?;
    Ok(address)
}

fn bytes(size: isize) -> Result<usize> {
    usize::try_from(size).map_err(|_| Error::new(Class::Size, format_args!("size {size} is negative")))
}

fn unit(unit: c_int) -> Result<usize> {
    let invalid = || Error::new(Class::Disp, format_args!("the displacement unit {unit} is not positive"));
    (unit > 0).then_some(unit as usize).ok_or_else(invalid)
}

/// Whether `assertions`, which may also have those of `others`, lack `wanted`.
#[inline]
fn lacks(assertions: c_int, wanted: c_int, others: c_int) -> Result<bool> {
    match assertions & !(wanted | others) {
        0 => Ok(assertions & wanted == 0),
        wrong => Err(Error::new(Class::Assert, format_args!("assertion {wrong} is not valid here"))),
    }
}

/// Nothing is done to `MPI_PROC_NULL`.
#[inline]
pub fn at(win: Handle, rank: c_int, act: impl FnOnce(&Window, usize) -> Result<()>) -> Result<()> {
    let window = WINDOWS.get(win)?;
    if rank == PROC_NULL { Ok(()) } else { act(&window, rank as usize) }
}

functions! {
    fn Alloc_mem(size: isize, info: Handle, base: Out<usize>) {
        info::get(info)?;
        base.set(0)?;
        base.set(Memory::new(bytes(size)?)?.into_address())
    }
    fn Free_mem(base: usize) {
        drop(Memory::from_address(base));
        Ok(())
    }

    fn Win_create(base: usize, size: isize, disp_unit: c_int, info: Handle, comm: Handle, win: Out<Handle>) on comm {
        let part = Part { address: base, bytes: bytes(size)?, unit: unit(disp_unit)? };
        if base == 0 && size > 0 {
            return Err(Error::new(Class::Base, "the window's base is null"));
        }
        make(info, comm, win, |comm| Window::create(comm, part)).map(drop)
    }
    fn Win_allocate(size: isize, disp_unit: c_int, info: Handle, comm: Handle, base: Out<usize>, win: Out<Handle>) on comm {
        base.set(make(info, comm, win, |comm| Window::allocate(comm, bytes(size)?, unit(disp_unit)?))?)
    }
    fn Win_allocate_shared(size: isize, disp_unit: c_int, info: Handle, comm: Handle, base: Out<usize>, win: Out<Handle>) on comm {
        base.set(make(info, comm, win, |comm| Window::allocate_shared(comm, bytes(size)?, unit(disp_unit)?))?)
    }
    fn Win_create_dynamic(info: Handle, comm: Handle, win: Out<Handle>) on comm {
        make(info, comm, win, Window::dynamic).map(drop)
    }
    fn Win_shared_query(win: Handle, rank: c_int, size: Out<usize>, disp_unit: Out<c_int>, base: Out<usize>) on win {
        let part = WINDOWS.get(win)?.shared_part((rank != PROC_NULL).then_some(rank as usize))?;
        size.set(part.bytes)?;
        disp_unit.set(part.unit as c_int)?;
        base.set(part.address)
    }
    fn Win_attach(win: Handle, base: usize, size: isize) on win {
        bytes(size)?;
        WINDOWS.get(win)?.attach(base)
    }
    fn Win_detach(win: Handle, base: usize) on win {
        WINDOWS.get(win)?.detach(base)
    }
    fn Win_get_group(win: Handle, group: Out<Handle>) on win {
        group.set(group::to_handle(WINDOWS.get(win)?.group().clone()))
    }
    fn Win_set_info(win: Handle, info: Handle) on win {
        WINDOWS.get(win)?;
        info::get(info).map(drop)
    }
    /// No hint changes anything, so none is in use.
    fn Win_get_info(win: Handle, info: Out<Handle>) on win {
        WINDOWS.get(win)?;
        info.set(info::empty())
    }
    fn Win_free(win: Out<Handle>) on win {
        WINDOWS.get(win.get()?)?.close()?;
        attributes::release(win.get()?)?;
        WINDOWS.remove(win.get()?)?;
        win.set(NULL)
    }

    fn Win_fence(assertions: c_int, win: Handle) on win {
        WINDOWS.get(win)?.fence(lacks(assertions, NOSUCCEED, NOSTORE | NOPUT | NOPRECEDE)?)
    }
    fn Win_lock(kind: c_int, rank: c_int, assertions: c_int, win: Handle) on win {
        let access = match (kind, lacks(assertions, NOCHECK, 0)?) {
            (LOCK_EXCLUSIVE | LOCK_SHARED, false) => Access::Unchecked,
            (LOCK_EXCLUSIVE, true) => Access::Exclusive,
            (LOCK_SHARED, true) => Access::Shared,
            _ => return Err(Error::new(Class::Locktype, format_args!("{kind} is no type of lock"))),
        };
        at(win, rank, |window, rank| window.lock(rank, access))
    }
    fn Win_unlock(rank: c_int, win: Handle) on win {
        at(win, rank, Window::unlock)
    }
    fn Win_lock_all(assertions: c_int, win: Handle) on win {
        WINDOWS.get(win)?.lock_all(lacks(assertions, NOCHECK, 0)?)
    }
    fn Win_unlock_all(win: Handle) on win {
        WINDOWS.get(win)?.unlock_all()
    }
    fn Win_flush(rank: c_int, win: Handle) on win {
        at(win, rank, |window, rank| window.flush(Some(rank)))
    }
    fn Win_flush_all(win: Handle) on win {
        WINDOWS.get(win)?.flush(None)
    }
    fn Win_flush_local(rank: c_int, win: Handle) on win {
        at(win, rank, |window, rank| window.check_locked(Some(rank)))
    }
    fn Win_flush_local_all(win: Handle) on win {
        WINDOWS.get(win)?.check_locked(None)
    }
    fn Win_sync(win: Handle) on win {
        WINDOWS.get(win).map(|window| window.sync())
    }
    fn Win_post(group: Handle, assertions: c_int, win: Handle) on win {
        WINDOWS.get(win)?.post(&*GROUPS.get(group)?, lacks(assertions, NOCHECK, NOSTORE | NOPUT)?)
    }
    fn Win_start(group: Handle, assertions: c_int, win: Handle) on win {
        WINDOWS.get(win)?.start(&*GROUPS.get(group)?, lacks(assertions, NOCHECK, 0)?)
    }
    fn Win_complete(win: Handle) on win {
        WINDOWS.get(win)?.complete()
    }
    fn Win_wait(win: Handle) on win {
        WINDOWS.get(win)?.end_exposure(true).map(drop)
    }
    fn Win_test(win: Handle, flag: Out<c_int>) on win {
        flag.set(WINDOWS.get(win)?.end_exposure(false)?.into())
    }
}
