//! Reading and writing another process's memory. This is the one place that picks a route for data.
//!
//! Mapped memory is loaded and stored. Private memory is copied by the kernel, or else by its owner on request. Every
//! operation is complete when it returns.

mod kernel;

use crate::message::Kind;
use crate::section::{self, Section};
use crate::{Rank, Result, World};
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
        self.region.slice_holds(rank.index(), address)
    }

    /// Whether this process can load and store `bytes` at `address` of `rank`.
    #[inline]
    pub fn is_mapped(&self, rank: Rank, address: usize, bytes: usize) -> bool {
        self.region.holds(address, bytes) || rank == self.rank()
    }

    #[inline]
    pub fn is_section_mapped(&self, rank: Rank, section: &Section) -> bool {
        rank == self.rank()
            || section.extent().is_some_and(|extent| extent.is_empty() || self.region.holds(extent.start, extent.len()))
    }

    /// Copies the elements of `from`, in the memory of `rank`, to `to`.
    ///
    /// # Safety
    /// `to` has room for `from.bytes()`, and `from` is memory of `rank` that nobody writes meanwhile.
    pub unsafe fn get(&self, rank: Rank, from: &Section, to: *mut u8) -> Result<()> {
        if self.is_section_mapped(rank, from) {
            // SAFETY: the caller vouches for both.
            unsafe { section::copy(&packed(to, from), from) };
            return Ok(());
        }
        self.check_alive(rank)?;
        // SAFETY: as above.
        if let Some(outcome) = unsafe { self.copier.read(self, rank, from, to) } {
            return outcome;
        }
        let mut request = Vec::new();
        from.encode(&mut request);
        let data = self.request(rank, Kind::Read, &request)?;
        // SAFETY: as above.
        unsafe { to.copy_from_nonoverlapping(data[..from.bytes()].as_ptr(), from.bytes()) };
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
        if let Some(outcome) = unsafe { self.copier.write(self, rank, to, from) } {
            return outcome;
        }
        let mut request = Vec::new();
        to.encode(&mut request);
        // SAFETY: as above.
        request.extend_from_slice(unsafe { std::slice::from_raw_parts(from, to.bytes()) });
        self.request(rank, Kind::Write, &request).map(drop)
    }

    /// [`Self::get`] for consecutive bytes.
    ///
    /// # Safety
    /// As for `get`.
    pub unsafe fn read(&self, rank: Rank, address: usize, to: &mut [u8]) -> Result<()> {
        // SAFETY: the caller vouches for `address`.
        unsafe { self.get(rank, &Section::scalar(address, to.len()), to.as_mut_ptr()) }
    }

    /// [`Self::put`] for consecutive bytes.
    ///
    /// # Safety
    /// As for `put`.
    pub unsafe fn write(&self, rank: Rank, address: usize, from: &[u8]) -> Result<()> {
        // SAFETY: the caller vouches for `address`.
        unsafe { self.put(rank, &Section::scalar(address, from.len()), from.as_ptr()) }
    }
}

/// As many consecutive elements at `address` as `like` has.
fn packed(address: *const u8, like: &Section) -> Section {
    Section::contiguous(address as usize, like.item(), like.count())
}

pub(crate) fn serve_read(request: &[u8]) -> Vec<u8> {
    // SAFETY: a process of this job encoded it, and vouches for the memory. The copy fills the vector.
    unsafe {
        let (from, _) = Section::decode(request).expect("a section was sent");
        let mut data = Vec::with_capacity(from.bytes());
        section::copy(&packed(data.as_mut_ptr(), &from), &from);
        data.set_len(from.bytes());
        data
    }
}

pub(crate) fn serve_write(request: &[u8]) -> Vec<u8> {
    // SAFETY: a process of this job encoded it, and vouches for the memory.
    unsafe {
        let (to, data) = Section::decode(request).expect("a section was sent");
        section::copy(&to, &packed(data[..to.bytes()].as_ptr(), &to));
    }
    Vec::new()
}
