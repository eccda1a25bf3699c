//! Reading and writing another process's memory. This is the one place that picks a route for data.
//!
//! Mapped memory is loaded and stored. Private memory is copied by the kernel, or else by its owner on request. Memory of
//! another host is reached through the network. A get is complete when it returns. So is a put within a host, and one to
//! another host by the end of the segment. This process sees its own puts at once.

mod bounds;
mod kernel;

use std::ops::Range;

use crate::message::Kind;
use crate::section::{self, Section};
use crate::{Error, Rank, Result, World};
pub use bounds::mappings;
pub(crate) use bounds::{Use, checked};
pub(crate) use kernel::KernelCopier;

impl World {
    /// Whether `bytes` at `address` lie in the memory that all processes of this host map alike.
    #[inline]
    pub fn is_shared(&self, address: usize, bytes: usize) -> bool {
        self.region.holds(address, bytes)
    }

    /// Whether `address` lies in the shared memory that `rank` allocates from.
    #[inline]
    pub fn is_in_heap_of(&self, rank: Rank, address: usize) -> bool {
        self.placement.slot_of(rank).is_some_and(|slot| self.region.slice_holds(slot, address))
    }

    /// Whether this process can load and store `bytes` at `address` of `rank`.
    #[inline]
    pub fn is_mapped(&self, rank: Rank, address: usize, bytes: usize) -> bool {
        (self.region.holds(address, bytes) && self.is_local(rank)) || rank == self.rank()
    }

    #[inline]
    pub fn is_section_mapped(&self, rank: Rank, section: &Section) -> bool {
        let is_shared = |extent: Range<usize>| self.region.holds(extent.start, extent.len());
        rank == self.rank() || section.bytes() == 0 || (self.is_local(rank) && section.extent().is_some_and(is_shared))
    }

    /// Copies the elements of `from`, in the memory of `rank`, to `to`.
    ///
    /// # Safety
    /// `to` has room for `from.bytes()`, and `from` is memory of `rank` that nobody writes meanwhile.
    pub unsafe fn get(&self, rank: Rank, from: &Section, to: *mut u8) -> Result<()> {
        // SAFETY: the caller vouches for both.
        unsafe { self.get_within(rank, from, to, 0..0) }
    }

    /// As [`Self::get`], for part of `object`. Other parts may be fetched with it, and kept until the end of the segment.
    ///
    /// # Safety
    /// As for `get`, and all of `object` is memory of `rank`.
    pub unsafe fn get_within(&self, rank: Rank, from: &Section, to: *mut u8, object: Range<usize>) -> Result<()> {
        if self.is_section_mapped(rank, from) {
            // SAFETY: the caller vouches for both.
            unsafe { section::copy(&packed(to, from), from) };
            return Ok(());
        }
        self.check_alive(rank)?;
        // SAFETY: as above.
        unsafe {
            match self.network_to(rank) {
                Some(network) => network.get(self, rank, from, to, object),
                None => {
                    self.copier.read(self, rank, from, to).unwrap_or_else(|| self.ask_owner_to_read(rank, from, to))
                }
            }
        }
    }

    /// # Safety
    /// As for [`Self::get`].
    pub(crate) unsafe fn ask_owner_to_read(&self, rank: Rank, from: &Section, to: *mut u8) -> Result<()> {
        let mut request = Vec::new();
        from.encode(&mut request);
        let data = self.request(rank, Kind::Read, &request)?;
        if data.len() != from.bytes() {
            return Err(Error::BadAddress { rank, address: from.address() });
        }
        // SAFETY: the caller vouches for the buffer.
        unsafe { to.copy_from_nonoverlapping(data.as_ptr(), data.len()) };
        Ok(())
    }

    /// Copies consecutive elements at `from` to `to`, in the memory of `rank`.
    ///
    /// # Safety
    /// `from` holds `to.bytes()`, and `to` is other memory of `rank` that nobody reads or writes meanwhile.
    pub unsafe fn put(&self, rank: Rank, to: &Section, from: *const u8) -> Result<()> {
        if self.is_section_mapped(rank, to) {
            // SAFETY: the caller vouches for both.
            unsafe { section::copy(to, &packed(from, to)) };
            return Ok(());
        }
        self.check_alive(rank)?;
        // SAFETY: as above.
        let data = unsafe { std::slice::from_raw_parts(from, to.bytes()) };
        if let Some(network) = self.network_to(rank) {
            return network.put(self, rank, to, data);
        }
        // SAFETY: as above.
        if let Some(outcome) = unsafe { self.copier.write(self, rank, to, from) } {
            return outcome;
        }
        let mut request = Vec::new();
        to.encode(&mut request);
        request.extend_from_slice(data);
        let is_refused = self.request(rank, Kind::Write, &request)?.is_empty();
        if is_refused { Err(Error::BadAddress { rank, address: to.address() }) } else { Ok(()) }
    }

    /// [`Self::get_within`] for consecutive bytes.
    ///
    /// # Safety
    /// As for `get_within`.
    #[inline]
    pub unsafe fn read(&self, rank: Rank, address: usize, to: &mut [u8], object: Range<usize>) -> Result<()> {
        let from = Section::scalar(address, to.len());
        // SAFETY: the caller vouches for `address`.
        unsafe {
            match self.network_to(rank).filter(|_| !to.is_empty() && !self.has_departures()) {
                Some(network) => network.get(self, rank, &from, to.as_mut_ptr(), object),
                None => self.get_within(rank, &from, to.as_mut_ptr(), object),
            }
        }
    }

    /// [`Self::put`] for consecutive bytes.
    ///
    /// # Safety
    /// As for `put`.
    #[inline]
    pub unsafe fn write(&self, rank: Rank, address: usize, from: &[u8]) -> Result<()> {
        match self.network_to(rank).filter(|_| !from.is_empty() && !self.has_departures()) {
            Some(network) => network.write(self, rank, address, from),
            // SAFETY: the caller vouches for `address`.
            None => unsafe { self.put(rank, &Section::scalar(address, from.len()), from.as_ptr()) },
        }
    }
}

/// As many consecutive elements at `address` as `like` has.
fn packed(address: *const u8, like: &Section) -> Section {
    Section::contiguous(address as usize, like.item(), like.count())
}

pub(crate) fn serve_read(request: &[u8]) -> Option<Vec<u8>> {
    // SAFETY: the memory is checked, and a process of this job vouches for its use. The copy fills the vector.
    unsafe {
        let ((from, _), mut data) = (Section::decode(request)?, Vec::new());
        checked(&from, Use::Read)?;
        data.try_reserve_exact(from.bytes()).ok()?;
        section::copy(&packed(data.as_mut_ptr(), &from), &from);
        data.set_len(from.bytes());
        Some(data)
    }
}

/// The request is a list of sections, each followed by its data.
pub(crate) fn serve_write(mut request: &[u8]) -> Option<Vec<u8>> {
    while !request.is_empty() {
        // SAFETY: the memory is checked, and a process of this job vouches for its use.
        unsafe {
            let (to, rest) = Section::decode(request)?;
            let data;
            checked(&to, Use::Write)?;
            (data, request) = rest.split_at_checked(to.bytes())?;
            section::copy(&to, &packed(data.as_ptr(), &to));
        }
    }
    Some(vec![1])
}
