//! A buffer as MPI describes it, and copies between it and packed bytes.

use std::ops::Range;
use std::sync::Arc;

use super::Datatype;
use super::construct::spread;
use crate::mpi::Result;
use crate::section::{self, Section};

#[derive(Clone, Debug)]
pub struct Data {
    pub address: usize,
    pub count: usize,
    pub datatype: Arc<Datatype>,
}

impl Data {
    #[inline]
    pub fn of_bytes(address: usize, bytes: usize) -> Self {
        Self { address, count: bytes, datatype: Datatype::byte().clone() }
    }

    /// The packed size. Saturates, which `extent` reports.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.count.saturating_mul(self.datatype.size)
    }

    /// The address of the first byte, if the others follow it in order.
    #[inline]
    pub fn contiguous(&self) -> Option<usize> {
        let Self { address, count, datatype } = self;
        let is_run = datatype.is_dense() || (*count == 1 && datatype.layout.is_run()) || self.bytes() == 0;
        is_run.then(|| address.wrapping_add_signed(datatype.true_bounds().start))
    }

    /// From the lowest byte touched to just past the highest. `None` if the size or an address overflows.
    #[inline]
    pub fn extent(&self) -> Option<Range<usize>> {
        let bytes = isize::try_from(self.bytes()).ok()?;
        let Range { start, end } = match self.datatype.true_bounds() {
            _ if bytes == 0 => 0..0,
            first if self.datatype.is_dense() => first.start..first.start.checked_add(bytes)?,
            first => spread(&Some(first), 0, self.count, self.datatype.extent()).ok()??,
        };
        Some(self.address.checked_add_signed(start)?..self.address.checked_add_signed(end)?)
    }

    /// Visits the packed bytes `range` in the type map's order. A section's item is a run, not an element.
    #[inline]
    pub fn for_each_section(&self, range: Range<usize>, visit: impl FnMut(&Section)) {
        self.datatype.walk(self.address, range, visit);
    }

    /// # Safety
    /// The buffer is readable, and `to` is other memory with room for [`Self::bytes`].
    #[inline]
    pub unsafe fn pack(&self, to: *mut u8) {
        // SAFETY: the caller vouches for both.
        unsafe { self.pack_part(0..self.bytes(), to) }
    }

    /// Fills the buffer from its start, as far as `packed` reaches.
    ///
    /// # Safety
    /// The buffer is writable, and `packed` is other memory.
    #[inline]
    pub unsafe fn unpack(&self, packed: &[u8]) {
        // SAFETY: the caller vouches for both.
        unsafe { self.unpack_part(0, &packed[..packed.len().min(self.bytes())]) }
    }

    /// # Safety
    /// As for [`Self::pack`], with room for `range`, which lies within [`Self::bytes`].
    #[inline]
    pub unsafe fn pack_part(&self, range: Range<usize>, to: *mut u8) {
        // SAFETY: the caller vouches for both.
        unsafe {
            match self.contiguous() {
                _ if range.is_empty() => {}
                Some(first) => section::move_bytes(to as usize, first + range.start, range.len()),
                None => self.pair(range, to as usize, |own, packed| section::copy(packed, own)),
            }
        }
    }

    /// # Safety
    /// As for [`Self::unpack`], and `packed` ends within [`Self::bytes`] if it starts at `skip`.
    #[inline]
    pub unsafe fn unpack_part(&self, skip: usize, packed: &[u8]) {
        let from = packed.as_ptr() as usize;
        // SAFETY: the caller vouches for both.
        unsafe {
            match self.contiguous() {
                _ if packed.is_empty() => {}
                Some(first) => section::move_bytes(first + skip, from, packed.len()),
                None => self.pair(skip..skip + packed.len(), from, |own, packed| section::copy(own, packed)),
            }
        }
    }

    /// Visits each section of `range` with its counterpart in the bytes at `packed`.
    fn pair(&self, range: Range<usize>, mut packed: usize, visit: impl Fn(&Section, &Section)) {
        self.for_each_section(range, |own| {
            visit(own, &Section::contiguous(packed, own.item(), own.count()));
            packed += own.bytes();
        });
    }

    /// # Safety
    /// The buffer is readable.
    pub unsafe fn packed(&self) -> Result<Vec<u8>> {
        let mut packed = room(self.bytes())?;
        // SAFETY: the caller vouches for the buffer, which fills the room.
        unsafe {
            self.pack(packed.as_mut_ptr());
            packed.set_len(self.bytes());
        }
        Ok(packed)
    }
}

/// An empty vector that can hold `bytes`.
pub(in crate::mpi) fn room(bytes: usize) -> Result<Vec<u8>> {
    let mut room = Vec::new();
    room.try_reserve_exact(bytes).map_err(|_| crate::Error::OutOfMemory)?;
    Ok(room)
}
