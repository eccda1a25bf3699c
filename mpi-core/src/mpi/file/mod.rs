//! Files (MPI 4.0, 14). Nothing is cached here, so writes become visible as the file system makes them.

mod access;
mod shared;
mod view;

use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

pub use access::{Direction, Start};
use rustix::fs::{FallocateFlags, fallocate};
use rustix::io::Errno;
use shared::Shared;
pub use view::View;

use super::{Class, Comm, Error, Group, Result, world};

/// The access mode, with the bits of the MPICH ABI.
#[derive(Clone, Copy, Debug)]
pub struct Mode(pub i32);

impl Mode {
    const CREATE: i32 = 1;
    const READ_ONLY: i32 = 2;
    const WRITE_ONLY: i32 = 4;
    const READ_WRITE: i32 = 8;
    const DELETE_ON_CLOSE: i32 = 16;
    const EXCLUSIVE: i32 = 64;
    const APPEND: i32 = 128;
    const SEQUENTIAL: i32 = 256;

    fn has(self, any: i32) -> bool {
        self.0 & any != 0
    }

    fn is_valid(self) -> bool {
        let forbidden = match self.0 & (Self::READ_ONLY | Self::WRITE_ONLY | Self::READ_WRITE) {
            Self::READ_ONLY => Self::CREATE | Self::EXCLUSIVE,
            Self::WRITE_ONLY => 0,
            Self::READ_WRITE => Self::SEQUENTIAL,
            _ => return false,
        };
        !self.has(forbidden | !(2 * Self::SEQUENTIAL - 1))
    }

    fn open(self, path: &Path, may_create: bool) -> io::Result<fs::File> {
        let exclusive = if self.has(Self::EXCLUSIVE) { libc::O_EXCL } else { 0 };
        let flags = if may_create && self.has(Self::CREATE) { libc::O_CREAT | exclusive } else { 0 };
        let (read, write) = (!self.has(Self::WRITE_ONLY), !self.has(Self::READ_ONLY));
        fs::File::options().read(read).write(write).custom_flags(flags).open(path)
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Whence {
    Start,
    Current,
    End,
}

pub struct File {
    comm: Comm,
    file: fs::File,
    /// Absolute, since the program may change its directory before the file is deleted.
    path: PathBuf,
    mode: Mode,
    view: View,
    position: usize,
    shared: Shared,
    is_atomic: bool,
}

fn moved(position: usize, by: i64) -> Result<usize> {
    let moved = (position as i64).checked_add(by).and_then(|position| usize::try_from(position).ok());
    moved.ok_or_else(|| Error::new(Class::Arg, format_args!("position {position} cannot move by {by}")))
}

/// Collective: if it failed for one process, it fails for all.
fn agree<T>(comm: &Comm, outcome: io::Result<T>) -> Result<T> {
    let code = outcome.as_ref().err().map_or(0, |error| error.raw_os_error().unwrap_or(libc::EINVAL));
    match comm.allgather_words([code as usize])?.into_iter().find(|&[code]| code != 0) {
        Some([code]) => Err(io::Error::from_raw_os_error(code as i32).into()),
        None => Ok(outcome?),
    }
}

fn naming(path: &Path) -> impl Fn(Error) -> Error {
    move |error| Error::new(error.class, format_args!("{}: {error}", path.display()))
}

pub fn delete(path: &Path) -> Result<()> {
    fs::remove_file(path).map_err(Error::from).map_err(naming(path))
}

impl File {
    /// Collective.
    pub fn open(comm: &Comm, path: &Path, mode: Mode) -> Result<Self> {
        comm.check_intra()?;
        if !mode.is_valid() {
            return Err(Error::new(Class::Amode, format_args!("{} is not an access mode", mode.0)));
        }
        let comm = comm.dup()?;
        // The first process creates it before the others look.
        let first =
            agree(&comm, (comm.rank() == 0).then(|| mode.open(path, true)).transpose()).map_err(naming(path))?;
        let opened = first.map_or_else(|| mode.open(path, false), Ok);
        let opened = opened.and_then(|file| Ok((file, std::path::absolute(path)?)));
        let (file, path) = agree(&comm, opened).map_err(naming(path))?;
        let shared = Shared::new(&comm)?;
        let mut file = Self { comm, file, path, mode, view: View::default(), position: 0, shared, is_atomic: false };
        if mode.has(Mode::APPEND) {
            file.position = file.decide(|| file.size())?;
            file.reset_shared(file.position)?;
        }
        Ok(file)
    }

    /// Collective.
    pub fn close(self) -> Result<()> {
        // An unlock may still be on its way.
        world().order_memory()?;
        self.comm.barrier()?;
        if self.mode.has(Mode::DELETE_ON_CLOSE) {
            self.on_first(|| fs::remove_file(&self.path))?;
        }
        Ok(())
    }

    /// Collective: the first process does the work once all have arrived, and none leaves before it is done.
    fn on_first(&self, work: impl FnOnce() -> io::Result<()>) -> Result<()> {
        self.comm.barrier()?;
        agree(&self.comm, if self.comm.rank() == 0 { work() } else { Ok(()) })
    }

    /// Collective: the first process finds a position for all.
    fn decide(&self, find: impl FnOnce() -> Result<usize>) -> Result<usize> {
        let found = (self.comm.rank() == 0).then(find).transpose();
        let mut word = found.iter().flatten().flat_map(|position| position.to_ne_bytes()).collect();
        self.comm.broadcast_vec(&mut word, 0)?;
        found?;
        let failed = |_| Error::new(Class::Arg, "the file's first process found no valid position");
        word.try_into().map(usize::from_ne_bytes).map_err(failed)
    }

    fn check_writable(&self) -> Result<()> {
        match self.mode.has(Mode::READ_ONLY) {
            true => Err(Error::new(Class::ReadOnly, "the file is open for reading only")),
            false => Ok(()),
        }
    }

    fn check_seekable(&self) -> Result<()> {
        match self.mode.has(Mode::SEQUENTIAL) {
            true => Err(Error::new(Class::UnsupportedOperation, "the file is open for sequential access")),
            false => Ok(()),
        }
    }

    pub fn mode(&self) -> Mode {
        self.mode
    }

    pub fn group(&self) -> &Group {
        self.comm.group()
    }

    pub fn size(&self) -> Result<usize> {
        Ok(self.file.metadata()?.len() as usize)
    }

    /// Collective.
    pub fn set_size(&self, size: usize) -> Result<()> {
        self.check_writable()?;
        self.on_first(|| self.file.set_len(size as u64))
    }

    /// Collective. Where the file system cannot reserve space, the file only grows.
    pub fn preallocate(&self, size: usize) -> Result<()> {
        self.check_writable()?;
        self.on_first(|| match fallocate(&self.file, FallocateFlags::empty(), 0, size as u64) {
            _ if size == 0 => Ok(()),
            Err(Errno::OPNOTSUPP) => self.file.set_len(self.file.metadata()?.len().max(size as u64)),
            outcome => Ok(outcome?),
        })
    }

    /// Collective.
    pub fn sync(&self) -> Result<()> {
        agree(&self.comm, self.file.sync_data())
    }

    pub fn is_atomic(&self) -> bool {
        self.is_atomic
    }

    /// Collective.
    pub fn set_atomic(&mut self, is_atomic: bool) -> Result<()> {
        self.is_atomic = is_atomic;
        self.comm.barrier()
    }

    pub fn view(&self) -> &View {
        &self.view
    }

    /// Collective. Both pointers return to 0.
    pub fn set_view(&mut self, view: View) -> Result<()> {
        (self.view, self.position) = (view, 0);
        self.reset_shared(0)
    }

    fn reset_shared(&self, position: usize) -> Result<()> {
        if self.shared.exists() { self.seek_shared(position as i64, Whence::Start) } else { self.comm.barrier() }
    }

    pub fn position(&self) -> Result<usize> {
        self.check_seekable().map(|()| self.position)
    }

    pub fn shared_position(&self) -> Result<usize> {
        self.shared.update(Ok)
    }

    /// Collective: the shared pointer's offset in bytes, once all have arrived.
    pub fn shared_offset(&self) -> Result<usize> {
        self.comm.barrier()?;
        self.decide(|| self.view.byte_offset(self.shared_position()?))
    }

    fn target(&self, current: usize, offset: i64, whence: Whence) -> Result<usize> {
        match whence {
            Whence::Start => moved(0, offset),
            Whence::Current => moved(current, offset),
            Whence::End => moved(self.view.end(self.size()?), offset),
        }
    }

    pub fn seek(&mut self, offset: i64, whence: Whence) -> Result<()> {
        self.position = self.target(self.position()?, offset, whence)?;
        Ok(())
    }

    /// Collective.
    pub fn seek_shared(&self, offset: i64, whence: Whence) -> Result<()> {
        self.comm.barrier()?;
        self.decide(|| self.shared.update(|current| self.target(current, offset, whence))).map(drop)
    }
}
