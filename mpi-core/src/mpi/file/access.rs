//! Reading and writing (MPI 4.0, 14.4). Each process moves its own data, with one system call for each run of its view.

use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::slice;

use super::{File, Mode};
use crate::mpi::{Class, Data, Error, Result};

/// Scattered memory is packed in pieces of this size.
const STAGE: usize = 4 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Read,
    Write,
}

/// Where an access starts.
#[derive(Clone, Copy, Debug)]
pub enum Start {
    At(usize),
    OwnPointer,
    SharedPointer,
    /// At the shared pointer, after the data of all lower ranks. Collective.
    InRankOrder,
}

impl File {
    /// Gives the bytes moved, which are fewer than the buffer's if a read meets the end of the file.
    ///
    /// # Safety
    /// The buffer is readable, and for a read writable.
    pub unsafe fn access(&mut self, direction: Direction, start: Start, data: &Data) -> Result<usize> {
        match direction {
            Direction::Write => self.check_writable()?,
            Direction::Read if self.mode.has(Mode::WRITE_ONLY) => {
                return Err(Error::new(Class::Access, "the file is open for writing only"));
            }
            Direction::Read => {}
        }
        let units = self.view.units(data.bytes())?;
        let position = match start {
            Start::At(position) => self.check_seekable().map(|()| position)?,
            Start::OwnPointer => self.position()?,
            Start::SharedPointer => self.advance_shared(units)?,
            Start::InRankOrder => {
                let all = self.comm.allgather_words([units])?;
                let before = |rank: usize| all[..rank].as_flattened().iter().sum();
                self.decide(|| self.advance_shared(before(all.len())))? + before(self.comm.rank())
            }
        };
        let visible = self.view.locate(position, data.bytes())?;
        // SAFETY: the caller vouches for the buffer.
        let transfer = || Ok(unsafe { self.transfer(direction, visible, data) }?);
        let moved = if self.is_atomic { self.shared.locked(transfer) } else { transfer() }?;
        if let Start::OwnPointer = start {
            self.position += self.view.whole_units(moved);
        }
        Ok(moved)
    }

    fn advance_shared(&self, units: usize) -> Result<usize> {
        self.shared.update(|position| super::moved(position, units as i64))
    }

    /// # Safety
    /// As for [`Self::access`].
    unsafe fn transfer(&self, direction: Direction, visible: Range<usize>, data: &Data) -> io::Result<usize> {
        let bytes = visible.len();
        // SAFETY: the caller vouches for the buffer.
        unsafe {
            match (data.contiguous(), direction) {
                _ if bytes == 0 => return Ok(0),
                (Some(first), Direction::Read) => {
                    return self.read(visible.start, slice::from_raw_parts_mut(first as *mut u8, bytes));
                }
                (Some(first), Direction::Write) => {
                    return self.write(visible.start, slice::from_raw_parts(first as *const u8, bytes));
                }
                (None, _) => {}
            }
        }
        let (mut stage, mut done) = (vec![0; bytes.min(STAGE)], 0);
        while done < bytes {
            let piece = &mut stage[..STAGE.min(bytes - done)];
            let moved = match direction {
                Direction::Read => {
                    let moved = self.read(visible.start + done, piece)?;
                    // SAFETY: as above, and the piece lies within the buffer.
                    unsafe { data.unpack_part(done, &piece[..moved]) };
                    moved
                }
                Direction::Write => {
                    // SAFETY: as above.
                    unsafe { data.pack_part(done..done + piece.len(), piece.as_mut_ptr()) };
                    self.write(visible.start + done, piece)?
                }
            };
            done += moved;
            if moved < piece.len() {
                break;
            }
        }
        Ok(done)
    }

    fn read(&self, start: usize, to: &mut [u8]) -> io::Result<usize> {
        self.by_runs(start..start + to.len(), |part, offset| self.file.read_at(&mut to[part], offset))
    }

    fn write(&self, start: usize, from: &[u8]) -> io::Result<usize> {
        let write =
            |part: Range<usize>, offset| self.file.write_all_at(&from[part.clone()], offset).map(|()| part.len());
        self.by_runs(start..start + from.len(), write)
    }

    /// Gives `call` parts of a packed buffer and their offsets in the file, until it fails or moves nothing.
    fn by_runs(
        &self,
        visible: Range<usize>,
        mut call: impl FnMut(Range<usize>, u64) -> io::Result<usize>,
    ) -> io::Result<usize> {
        let (mut done, mut stop) = (0, None);
        self.view.for_each_run(visible, |mut run| {
            while stop.is_none() && !run.is_empty() {
                match call(done..done + run.len(), run.start as u64) {
                    Ok(0) => stop = Some(Ok(())),
                    Ok(moved) => (done, run.start) = (done + moved, run.start + moved),
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                    Err(error) => stop = Some(Err(error)),
                }
            }
        });
        stop.transpose().map(|_| done)
    }
}
