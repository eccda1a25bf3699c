//! Coarrays and their memory (Fortran 2018, 5.4.7 and 9.7).
//!
//! Each image allocates its part on its own, so the parts have different addresses, which the window then exchanges.

use std::alloc::Layout;
use std::ops::Range;
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicUsize};

use mpi_core::section::Section;
use mpi_core::{Operation, Rank, Signature, Window, World, heap};

use crate::error::{Error, Result, image_number, stat};
use crate::team::{self, Image, Team};
use crate::{malloc, transfer};

/// Coarrays start on a cache line of their own, so that a lock or a counter never shares one with other data.
const ALIGNMENT: usize = 64;
/// Below this total, coarrays are not compared with the machine's memory, which takes some file reads to find.
const SURELY_AVAILABLE: usize = 32 << 20;

pub enum Memory {
    Shared(NonNull<u8>),
    /// For a job of one image, and when the address space for shared memory is limited and full.
    Private(NonNull<u8>),
    /// From [`malloc::allocate_for_program`].
    Program(NonNull<u8>),
    /// Part of another coarray.
    Borrowed,
}

impl Memory {
    pub fn allocate(bytes: usize, align: usize, zeroed: bool) -> Option<(Self, usize)> {
        let layout = Layout::from_size_align(bytes.checked_next_multiple_of(ALIGNMENT)?, align.max(ALIGNMENT)).ok()?;
        let allocate = if zeroed { heap::allocate_zeroed } else { heap::allocate };
        if let Some(block) = allocate(layout.size().max(1), layout.align()) {
            return Some((Self::Shared(block), block.as_ptr() as usize));
        }
        // SAFETY: any size may be asked for. Unlike an aligned allocation, `calloc` leaves fresh pages untouched.
        let block = NonNull::new(unsafe { libc::calloc(layout.size() + layout.align(), 1) }.cast::<u8>())?;
        Some((Self::Private(block), (block.as_ptr() as usize).next_multiple_of(layout.align())))
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: each block goes back to where it came from, once.
        unsafe {
            match *self {
                Self::Shared(block) => heap::release(block),
                Self::Private(block) => libc::free(block.as_ptr().cast()),
                Self::Program(block) => malloc::free_for_program(block.as_ptr()),
                Self::Borrowed => {}
            }
        }
    }
}

pub struct Coarray {
    pub window: Window,
    pub world: &'static World,
    team: &'static Team,
    _memory: Memory,
}

// SAFETY: the pointers in `Memory` are only used to free it.
unsafe impl Send for Coarray {}
// SAFETY: as for `Send`.
unsafe impl Sync for Coarray {}

/// The bytes of all coarrays that this image has, times the images of this host that have each.
static TOTAL_BYTES: AtomicUsize = AtomicUsize::new(0);

/// Pages are only taken when they are touched, so without this check an impossible size would seem to succeed.
fn check_fits(bytes: usize) -> Result<()> {
    let images = team::current().communicator.local_size();
    let total = TOTAL_BYTES.load(Relaxed).saturating_add(bytes.saturating_mul(images));
    if total > SURELY_AVAILABLE && total > heap::memory_limit() {
        let limit = heap::memory_limit();
        return Err(Error::new(
            stat::NO_MEMORY,
            format_args!(
                "{bytes} bytes on each of {images} images do not fit in the machine's {limit} bytes of memory"
            ),
        ));
    }
    Ok(())
}

/// Memory for this image's part of a new coarray. With STAT=, it is collective, so that all images fail if one does.
pub fn allocate_part(bytes: usize, align: usize, zeroed: bool, has_stat: bool) -> Result<(Memory, usize)> {
    let memory =
        check_fits(bytes).and_then(|()| Memory::allocate(bytes, align, zeroed).ok_or_else(|| no_memory(bytes)));
    if has_stat && !team::current().communicator.all_agree(memory.is_ok(), bytes)? && memory.is_ok() {
        return Err(Error::new(stat::NO_MEMORY, format_args!("another image has no memory for {bytes} bytes")));
    }
    memory
}

#[cold]
pub fn not_allocated() -> Error {
    Error::invalid("the coarray is not allocated")
}

pub fn no_memory(bytes: usize) -> Error {
    Error::new(stat::NO_MEMORY, format_args!("there is no memory for {bytes} bytes"))
}

impl Coarray {
    /// This image's part of a coarray of the current team. Others can reach it after [`Self::publish`].
    #[inline(always)]
    pub fn new(memory: Memory, address: usize, bytes: usize) -> Self {
        let team = team::current();
        let world = team.communicator.world();
        TOTAL_BYTES.fetch_add(bytes * team.communicator.local_size(), Relaxed);
        Self { window: Window::new(world, address, bytes), world, team, _memory: memory }
    }

    /// The part of this coarray from `offset` on, as a coarray that must not outlive it.
    pub fn tail(&self, offset: usize) -> Self {
        Self { window: self.window.tail(offset), _memory: Memory::Borrowed, ..*self }
    }

    /// It is collective, and synchronises the team. With STAT=, images that have left are no error.
    pub fn publish(&self, has_stat: bool) -> Result<()> {
        match self.window.publish(self.team.communicator) {
            Err(mpi_core::Error::Failed(_) | mpi_core::Error::Stopped(_)) if has_stat => Ok(()),
            outcome => Ok(outcome?),
        }
    }

    pub fn belongs_to(&self, team: &Team) -> bool {
        ptr::eq(self.team, team)
    }

    /// The rank and address of the part on `image` of the current team, if loads and stores reach it.
    #[inline(always)]
    pub fn mapped_part(&self, image: Image) -> Option<(Rank, usize)> {
        let rank = team::current_member(image)?;
        Some((rank, self.window.mapped_base(rank)?))
    }

    /// The part that starts at `base`.
    #[inline]
    pub fn object(&self, base: usize) -> Range<usize> {
        base..base + self.window.bytes()
    }

    /// Gets or puts `bytes` at `offset` on an image that loads and stores do not reach. `None` leaves anything unusual,
    /// errors too, to the general way.
    ///
    /// # Safety
    /// `local` holds `bytes`.
    #[inline]
    pub unsafe fn move_distant(
        &self,
        image: Image,
        offset: usize,
        local: usize,
        bytes: usize,
        is_get: bool,
    ) -> Option<()> {
        let rank =
            team::current_member(image).filter(|&rank| !self.world.is_local(rank) && self.holds(offset, bytes))?;
        let base = self.window.base(rank)?;
        // SAFETY: the bytes lie within the coarray, and the caller vouches for the others.
        unsafe { transfer::move_run(self.world, rank, base + offset, self.object(base), (local, bytes), is_get) }
    }

    #[inline]
    pub fn base(&self, rank: Rank) -> Result<usize> {
        #[cold]
        fn missing(world: &World, rank: Rank) -> Error {
            let unallocated =
                || Error::invalid(format_args!("the coarray is not allocated on image {}", image_number(rank)));
            world.check_running(rank).map_or_else(Error::from, |()| unallocated())
        }
        self.window.base(rank).ok_or_else(|| missing(self.world, rank))
    }

    #[inline]
    pub fn holds(&self, offset: usize, bytes: usize) -> bool {
        self.window.holds(offset, bytes)
    }

    /// The atom, lock or event count at `offset` on `rank`, if an instruction is all that it takes to update it.
    #[inline(always)]
    pub fn plain_word(&self, rank: Rank, offset: usize) -> Option<&AtomicU32> {
        // SAFETY: the compiler aligns such variables, and the program reaches them only through their own statements.
        unsafe { self.world.plain_word(&self.window, rank, offset) }
    }

    /// The address on `rank` of `bytes` at `offset`, which must lie within the coarray.
    #[inline]
    pub fn locate(&self, rank: Rank, offset: usize, bytes: usize) -> Result<usize> {
        if !self.holds(offset, bytes) {
            return Err(self.out_of_bounds(rank, offset, bytes));
        }
        Ok(self.base(rank)? + offset)
    }

    /// Checks that `section`, in the memory of `rank`, lies within the coarray.
    #[inline(always)]
    pub fn check_bounds(&self, rank: Rank, section: &Section) -> Result<()> {
        let extent = section.extent().unwrap_or(section.address()..usize::MAX);
        if !extent.is_empty() {
            self.locate(rank, extent.start.wrapping_sub(self.base(rank)?), extent.len())?;
        }
        Ok(())
    }

    #[cold]
    fn out_of_bounds(&self, rank: Rank, offset: usize, bytes: usize) -> Error {
        Error::invalid(format_args!(
            "{bytes} bytes at offset {} are out of bounds of a coarray of {} bytes on image {}",
            offset.cast_signed(),
            self.window.bytes(),
            image_number(rank)
        ))
    }
}

impl Drop for Coarray {
    fn drop(&mut self) {
        if !matches!(self._memory, Memory::Borrowed) {
            TOTAL_BYTES.fetch_sub(self.window.bytes() * self.team.communicator.local_size(), Relaxed);
        }
    }
}

/// The synchronization that precedes the release of a coarray, after which no image uses it.
pub fn retire() -> mpi_core::Result<()> {
    team::current().communicator.barrier_for(Signature::of(Operation::Retire))
}

/// Calls `release` unless an image has stopped: the others have then not synchronized, so the coarray stays allocated.
pub fn release_after(retired: mpi_core::Result<()>, release: impl FnOnce()) -> Result<()> {
    if let Ok(()) | Err(mpi_core::Error::Failed(_)) = retired {
        release();
    }
    Ok(retired?)
}
