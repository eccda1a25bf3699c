//! Files (MPI 4.0, 14).

use std::ffi::{CStr, OsStr, c_char, c_int};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use mpi_core::mpi::file::Direction::{self, Read, Write};
use mpi_core::mpi::file::Start::{self, InRankOrder, OwnPointer, SharedPointer};
use mpi_core::mpi::file::{self, File, Mode, View, Whence};
use mpi_core::mpi::{Class, Error, Result, Status};
use parking_lot::Mutex;

use crate::comm::COMMS;
use crate::datatype::{self, Kept};
use crate::export::{Out, RawStatus, functions, list_mut, text};
use crate::handle::{Handle, Table};
use crate::object::{FILE_NULL, Kind};
use crate::{attributes, errors, group, info, request};

const DISPLACEMENT_CURRENT: i64 = -54278278;
/// Both mean the bytes as they are in memory.
const REPRESENTATIONS: [&CStr; 2] = [c"native", c"internal"];

pub static FILES: Table<Mutex<Open>> = Table::new(FILE_NULL, Class::File);

pub struct Open {
    file: File,
    elementary: Kept,
    filetype: Kept,
    representation: &'static CStr,
    /// The bytes that a split collective access has moved, until its end is called.
    begun: Option<usize>,
}

/// `MPI_File`, which is as wide as a pointer. It holds a handle, or 0.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct RawFile(isize);

impl From<RawFile> for Handle {
    fn from(RawFile(value): RawFile) -> Self {
        match Self::try_from(value) {
            Ok(0) => FILE_NULL,
            Ok(handle) if Kind::of(handle) == Some(Kind::File) => handle,
            // No file has this handle.
            _ => FILE_NULL | 1,
        }
    }
}

impl From<Out<RawFile>> for Handle {
    fn from(file: Out<RawFile>) -> Self {
        file.get().map_or(FILE_NULL, Self::from)
    }
}

impl RawFile {
    fn new(handle: Handle) -> Self {
        Self(handle as isize)
    }

    fn with<T>(self, work: impl FnOnce(&mut Open) -> Result<T>) -> Result<T> {
        work(&mut FILES.get(self.into())?.lock())
    }
}

/// # Safety
/// The standard.
unsafe fn path<'a>(name: *const c_char) -> Result<&'a Path> {
    // SAFETY: the caller vouches for it.
    Ok(Path::new(OsStr::from_bytes(unsafe { text(name) }?.to_bytes())))
}

fn unsigned(offset: i64) -> Result<usize> {
    usize::try_from(offset).map_err(|_| Error::new(Class::Arg, format_args!("offset {offset} is negative")))
}

fn at(offset: i64) -> Result<Start> {
    unsigned(offset).map(Start::At)
}

fn whence(whence: c_int) -> Result<Whence> {
    match whence {
        600 => Ok(Whence::Start),
        602 => Ok(Whence::Current),
        604 => Ok(Whence::End),
        _ => Err(Error::new(Class::Arg, format_args!("{whence} is not a way to seek"))),
    }
}

/// # Safety
/// The standard.
unsafe fn report(status: *mut RawStatus, bytes: usize) {
    // SAFETY: the caller vouches for it.
    unsafe { RawStatus::set(status, Status { bytes, ..Status::default() }) }
}

impl Open {
    /// # Safety
    /// The standard.
    unsafe fn access(&mut self, direction: Direction, start: Start, buffer: (usize, c_int, Handle)) -> Result<usize> {
        let (address, count, datatype) = buffer;
        // SAFETY: the caller vouches for the buffer.
        unsafe { self.file.access(direction, start, &datatype::data(address, count, datatype)?) }
    }
}

/// The accesses of one direction and start, which some take as an argument: those that block, those that give a
/// request, and the halves of a split one. All are done in their first call.
macro_rules! accesses {
    (
        $direction:ident, $offset:tt, $start:expr,
        [$($name:ident)+], [$($immediate:ident)*], [$($begin:ident $end:ident)?]
    ) => {
        $(accesses!(@whole $name $direction $offset $start);)+
        $(accesses!(@immediate $immediate $direction $offset $start);)*
        $(accesses!(@split $begin $end $direction $offset $start);)?
    };
    (@immediate $name:ident $direction:ident ($($offset:ident)?) $start:expr) => {
        functions! {
            fn $name(
                file: RawFile, $($offset: i64,)? buffer: usize, count: c_int, datatype: Handle, result: Out<Handle>,
            ) on file {
                let bytes = file.with(|open| open.access($direction, $start, (buffer, count, datatype)))?;
                result.set(request::completed(bytes))
            }
        }
    };
    (@whole $name:ident $direction:ident ($($offset:ident)?) $start:expr) => {
        functions! {
            fn $name(
                file: RawFile, $($offset: i64,)? buffer: usize, count: c_int, datatype: Handle, status: *mut RawStatus,
            ) on file {
                report(status, file.with(|open| open.access($direction, $start, (buffer, count, datatype)))?);
                Ok(())
            }
        }
    };
    (@split $begin:ident $end:ident $direction:ident ($($offset:ident)?) $start:expr) => {
        functions! {
            fn $begin(file: RawFile, $($offset: i64,)? buffer: usize, count: c_int, datatype: Handle) on file {
                file.with(|open| {
                    if open.begun.is_some() {
                        return Err(Error::new(Class::Io, "another split access has not ended"));
                    }
                    open.begun = Some(open.access($direction, $start, (buffer, count, datatype))?);
                    Ok(())
                })
            }
            fn $end(file: RawFile, _buffer: usize, status: *mut RawStatus) on file {
                let none = || Error::new(Class::Io, "no split access has begun");
                report(status, file.with(|open| open.begun.take().ok_or_else(none))?);
                Ok(())
            }
        }
    };
}

accesses!(Read, (), OwnPointer, [File_read File_read_all], [File_iread File_iread_all],
    [File_read_all_begin File_read_all_end]);
accesses!(Read, (offset), at(offset)?, [File_read_at File_read_at_all], [File_iread_at File_iread_at_all],
    [File_read_at_all_begin File_read_at_all_end]);
accesses!(Read, (), SharedPointer, [File_read_shared], [File_iread_shared], []);
accesses!(Read, (), InRankOrder, [File_read_ordered], [], [File_read_ordered_begin File_read_ordered_end]);
accesses!(Write, (), OwnPointer, [File_write File_write_all], [File_iwrite File_iwrite_all],
    [File_write_all_begin File_write_all_end]);
accesses!(Write, (offset), at(offset)?, [File_write_at File_write_at_all], [File_iwrite_at File_iwrite_at_all],
    [File_write_at_all_begin File_write_at_all_end]);
accesses!(Write, (), SharedPointer, [File_write_shared], [File_iwrite_shared], []);
accesses!(Write, (), InRankOrder, [File_write_ordered], [], [File_write_ordered_begin File_write_ordered_end]);

functions! {
    fn File_open(comm: Handle, name: *const c_char, mode: c_int, hints: Handle, result: Out<RawFile>) on FILE_NULL {
        result.set(RawFile(0))?;
        info::get(hints)?;
        let file = File::open(&*COMMS.get(comm)?, path(name)?, Mode(mode))?;
        let (byte, representation) = (Kept::new(datatype::BYTE)?, REPRESENTATIONS[0]);
        let open = Open { file, elementary: byte.clone(), filetype: byte, representation, begun: None };
        let handle = FILES.insert(open.into());
        errors::inherit(FILE_NULL, handle);
        result.set(RawFile::new(handle))
    }
    fn File_close(file: Out<RawFile>) on file {
        let open = Arc::into_inner(FILES.remove(file.into())?).expect("only the table keeps a file");
        let outcome = open.into_inner().file.close();
        attributes::release(file.into())?;
        file.set(RawFile(0)).and(outcome)
    }
    fn File_delete(name: *const c_char, hints: Handle) on FILE_NULL {
        info::get(hints)?;
        file::delete(path(name)?)
    }
    fn File_get_size(file: RawFile, size: Out<usize>) on file {
        file.with(|open| size.set(open.file.size()?))
    }
    fn File_set_size(file: RawFile, size: i64) on file {
        file.with(|open| open.file.set_size(unsigned(size)?))
    }
    fn File_preallocate(file: RawFile, size: i64) on file {
        file.with(|open| open.file.preallocate(unsigned(size)?))
    }
    fn File_get_amode(file: RawFile, mode: Out<c_int>) on file {
        file.with(|open| mode.set(open.file.mode().0))
    }
    fn File_get_group(file: RawFile, result: Out<Handle>) on file {
        file.with(|open| result.set(group::to_handle(open.file.group().clone())))
    }
    /// No hint is in use.
    fn File_get_info(file: RawFile, hints: Out<Handle>) on file {
        file.with(|_| hints.set(info::empty()))
    }
    fn File_set_info(file: RawFile, hints: Handle) on file {
        file.with(|_| info::get(hints).map(drop))
    }
    fn File_set_view(
        file: RawFile, displacement: i64, elementary: Handle, filetype: Handle, name: *const c_char, hints: Handle,
    ) on file {
        info::get(hints)?;
        let name = text(name)?;
        let unknown = || Error::new(Class::UnsupportedDatarep, format_args!("{name:?} is not supported"));
        let representation = REPRESENTATIONS.into_iter().find(|&known| known == name).ok_or_else(unknown)?;
        file.with(|open| {
            let displacement = match displacement {
                DISPLACEMENT_CURRENT => open.file.shared_offset()?,
                _ => unsigned(displacement)?,
            };
            let view = View::new(displacement, &*datatype::committed(elementary)?, datatype::committed(filetype)?)?;
            open.file.set_view(view)?;
            (open.elementary, open.filetype) = (Kept::new(elementary)?, Kept::new(filetype)?);
            open.representation = representation;
            Ok(())
        })
    }
    fn File_get_view(
        file: RawFile, displacement: Out<usize>, elementary: Out<Handle>, filetype: Out<Handle>, name: *mut u8,
    ) on file {
        file.with(|open| {
            let representation = open.representation.to_bytes_with_nul();
            list_mut(name, representation.len() as c_int)?.copy_from_slice(representation);
            displacement.set(open.file.view().displacement())?;
            elementary.set(open.elementary.to_handle())?;
            filetype.set(open.filetype.to_handle())
        })
    }
    fn File_seek(file: RawFile, offset: i64, from: c_int) on file {
        file.with(|open| open.file.seek(offset, whence(from)?))
    }
    fn File_seek_shared(file: RawFile, offset: i64, from: c_int) on file {
        file.with(|open| open.file.seek_shared(offset, whence(from)?))
    }
    fn File_get_position(file: RawFile, position: Out<usize>) on file {
        file.with(|open| position.set(open.file.position()?))
    }
    fn File_get_position_shared(file: RawFile, position: Out<usize>) on file {
        file.with(|open| position.set(open.file.shared_position()?))
    }
    fn File_get_byte_offset(file: RawFile, position: i64, offset: Out<usize>) on file {
        file.with(|open| offset.set(open.file.view().byte_offset(unsigned(position)?)?))
    }
    fn File_get_type_extent(file: RawFile, datatype: Handle, extent: Out<isize>) on file {
        file.with(|_| extent.set(datatype::get(datatype)?.extent()))
    }
    fn File_create_errhandler(function: Option<errors::Function>, handler: Out<Handle>) {
        errors::create(Kind::File, function, handler)
    }
    fn File_set_errhandler(file: RawFile, handler: Handle) on file {
        errors::set(Kind::File, file.into(), handler)
    }
    fn File_get_errhandler(file: RawFile, handler: Out<Handle>) on file {
        errors::get(Kind::File, file.into(), handler)
    }
    fn File_call_errhandler(file: RawFile, code: c_int) on file {
        errors::call(Kind::File, file.into(), code)
    }
    fn File_sync(file: RawFile) on file {
        file.with(|open| open.file.sync())
    }
    fn File_set_atomicity(file: RawFile, is_atomic: c_int) on file {
        file.with(|open| open.file.set_atomic(is_atomic != 0))
    }
    fn File_get_atomicity(file: RawFile, is_atomic: Out<c_int>) on file {
        file.with(|open| is_atomic.set(open.file.is_atomic().into()))
    }
}

/// These give a handle, not an error code. Fortran's `MPI_FILE_NULL` is 0 too.
macro_rules! conversions {
    ($($to_fortran:ident $to_c:ident),*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $to_fortran(file: RawFile) -> c_int {
            file.0 as c_int
        }

        #[unsafe(no_mangle)]
        extern "C" fn $to_c(file: c_int) -> RawFile {
            RawFile::new(file)
        }
    )*};
}
conversions!(MPI_File_c2f MPI_File_f2c, PMPI_File_c2f PMPI_File_f2c);
