//! Memory that other processes of the host can load and store, while there is any.

use std::ptr::NonNull;

use crate::heap;
use crate::mpi::{Class, Error, Result};

/// A pair of cache lines, which some CPUs fetch together.
pub const LINE: usize = 128;

pub struct Memory(usize);

impl Memory {
    pub fn new(bytes: usize) -> Result<Self> {
        // SAFETY: any size may be asked for.
        Self::take(bytes, heap::allocate, |bytes| unsafe { libc::malloc(bytes) })
    }

    pub fn zeroed(bytes: usize) -> Result<Self> {
        // SAFETY: as above.
        Self::take(bytes, heap::allocate_zeroed, |bytes| unsafe { libc::calloc(bytes, 1) })
    }

    fn take(
        bytes: usize,
        shared: fn(usize, usize) -> Option<NonNull<u8>>,
        private: fn(usize) -> *mut libc::c_void,
    ) -> Result<Self> {
        let align = if bytes < LINE { 16 } else { LINE };
        let block = shared(bytes.max(1), align).or_else(|| NonNull::new(private(bytes.max(1)).cast()));
        let lacking = || Error::new(Class::NoMem, format_args!("there is no memory for {bytes} bytes"));
        block.map(|block| Self(block.as_ptr() as usize)).ok_or_else(lacking)
    }

    pub fn address(&self) -> usize {
        self.0
    }

    pub fn into_address(self) -> usize {
        std::mem::ManuallyDrop::new(self).0
    }

    /// # Safety
    /// `address` is 0, or came from [`Self::into_address`] and is used here only once.
    pub unsafe fn from_address(address: usize) -> Self {
        Self(address)
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: the block is ours, and goes back to where it came from.
        unsafe {
            match NonNull::new(self.0 as *mut u8).filter(|_| heap::owns(self.0)) {
                Some(block) => heap::release(block),
                None => libc::free(self.0 as *mut _),
            }
        }
    }
}
