//! Put and get (MPI 4.0, 12.3).

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::{Flavor, Member, Part, Window, from_target};
use crate::mpi::{Class, Data, Datatype, Error, Result, world};
use crate::rma::{Use, checked};
use crate::section::{Section, move_bytes};

/// Data that lies within a member's part, and that this process has the right to access.
pub struct Target<'a> {
    pub(super) member: &'a Member,
    pub(super) data: Data,
    /// Whether this process can load and store it.
    pub(super) is_mapped: bool,
}

#[cold]
pub(super) fn mismatch(ours: &Data, theirs: &Data) -> Error {
    Error::new(Class::Type, format_args!("the origin has {} bytes and the target {}", ours.bytes(), theirs.bytes()))
}

/// Calls `read` with the address of `data` in packed form.
///
/// # Safety
/// `data` may be read.
#[inline]
pub(super) unsafe fn read_packed(data: &Data, read: impl FnOnce(usize) -> Result<()>) -> Result<()> {
    let buffer;
    read(match data.contiguous() {
        Some(address) => address,
        None => {
            // SAFETY: the caller vouches for the data.
            buffer = unsafe { data.packed() }?;
            buffer.as_ptr() as usize
        }
    })
}

/// Has `write` fill in the first `bytes` of `data`, in packed form at the address that it is given.
///
/// # Safety
/// `data` may be written, and has that many bytes.
#[inline]
pub(super) unsafe fn write_packed(data: &Data, bytes: usize, write: impl FnOnce(usize) -> Result<()>) -> Result<()> {
    if let Some(address) = data.contiguous() {
        return write(address);
    }
    let mut buffer = vec![0u8; bytes];
    write(buffer.as_mut_ptr() as usize)?;
    // SAFETY: the caller vouches for the data.
    unsafe { data.unpack(&buffer) };
    Ok(())
}

impl Window {
    /// The data `displacement` units into the part of `rank`.
    #[inline]
    pub fn target(
        &self,
        rank: usize,
        displacement: isize,
        count: usize,
        datatype: Arc<Datatype>,
    ) -> Result<Target<'_>> {
        let mut data = Data { address: 0, count, datatype };
        let member = self.member(rank)?;
        let Part { address, bytes, unit } = member.part;
        let offset = usize::try_from(displacement)
            .map_err(|_| Error::new(Class::Disp, format_args!("displacement {displacement} is negative")))?;
        self.check_right(member)?;
        if data.bytes() == 0 {
            return Ok(Target { member, data, is_mapped: true });
        }
        let is_inside = |extent: &Range<usize>| match self.flavor {
            // Other processes' addresses are checked on the way.
            Flavor::Dynamic if member.rank != world().rank() => true,
            Flavor::Dynamic => checked(&Section::scalar(extent.start, extent.len()), Use::Write).is_some(),
            _ => address <= extent.start && extent.end - address <= bytes,
        };
        let extent = offset.checked_mul(unit).and_then(|offset| {
            data.address = address.checked_add(offset)?;
            data.extent().filter(is_inside)
        });
        let Some(extent) = extent else { return Err(outside(rank, displacement, &data)) };
        Ok(Target { member, data, is_mapped: world().is_mapped(member.rank, extent.start, extent.len()) })
    }
}

#[cold]
fn outside(rank: usize, displacement: isize, data: &Data) -> Error {
    let bytes = data.bytes();
    Error::new(
        Class::RmaRange,
        format_args!("{bytes} bytes at displacement {displacement} are outside the window of rank {rank}"),
    )
}

impl Target<'_> {
    /// # Safety
    /// `origin` may be read, and the program does not race with this.
    #[inline]
    pub unsafe fn put(&self, origin: &Data) -> Result<()> {
        let (bytes, rank) = (origin.bytes(), self.member.rank);
        let start = self.data.contiguous();
        if bytes > self.data.bytes() {
            return Err(mismatch(origin, &self.data));
        }
        self.member.is_owed.store(true, Relaxed);
        // SAFETY: the target is checked and has room, and the caller vouches for the rest.
        unsafe {
            read_packed(origin, |from| match start {
                _ if bytes == 0 => Ok(()),
                Some(to) if self.is_mapped => {
                    move_bytes(to, from, bytes);
                    Ok(())
                }
                Some(to) => world().put(rank, &Section::scalar(to, bytes), from as _).map_err(from_target),
                None => self.by_sections(bytes, from, |to, from| world().put(rank, to, from)),
            })
        }
    }

    /// # Safety
    /// `origin` may be written, and the program does not race with this.
    #[inline]
    pub unsafe fn get(&self, origin: &Data) -> Result<()> {
        let bytes = self.data.bytes();
        if bytes > origin.bytes() {
            return Err(mismatch(origin, &self.data));
        }
        // SAFETY: the target is checked, the origin has room, and the caller vouches for the rest.
        unsafe {
            write_packed(origin, bytes, |to| match self.data.contiguous() {
                _ if bytes == 0 => Ok(()),
                Some(from) if self.is_mapped => {
                    move_bytes(to, from, bytes);
                    Ok(())
                }
                _ => self.by_sections(bytes, to, |from, to| world().get(self.member.rank, from, to)),
            })
        }
    }

    /// Calls `copy` with each section of the first `bytes`, and its place in the packed data at `packed`.
    #[inline(never)]
    fn by_sections(
        &self,
        bytes: usize,
        mut packed: usize,
        copy: impl Fn(&Section, *mut u8) -> crate::Result<()>,
    ) -> Result<()> {
        let mut outcome = Ok(());
        self.data.for_each_section(0..bytes, |section| {
            outcome = outcome.and_then(|()| copy(section, packed as _));
            packed += section.bytes();
        });
        outcome.map_err(from_target)
    }
}
