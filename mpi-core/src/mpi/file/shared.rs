//! What a file's processes share, in the memory of the first: the shared pointer, and the lock that guards it and
//! atomic accesses. File systems need not support locks.

use std::ptr::NonNull;

use crate::mpi::{Class, Comm, Error, Result, world};
use crate::{Rank, heap};

const LOCK: usize = 0;
const POSITION: usize = 8;
const BYTES: usize = 16;

pub(super) struct Shared {
    /// `None` if the processes belong to several jobs, which share no memory.
    owner: Option<Rank>,
    address: usize,
}

impl Shared {
    /// Collective.
    pub fn new(comm: &Comm) -> Result<Self> {
        if comm.group().iter().any(|process| process.in_this_job().is_none()) {
            return Ok(Self { owner: None, address: 0 });
        }
        let block = (comm.rank() == 0).then(|| heap::allocate_zeroed(BYTES, BYTES)).flatten();
        match comm.allgather_words([block.map_or(0, |block| block.addr().get())])?[0] {
            [0] => Err(crate::Error::OutOfMemory.into()),
            [address] => Ok(Self { owner: comm.group()[0].in_this_job(), address }),
        }
    }

    pub fn exists(&self) -> bool {
        self.owner.is_some()
    }

    fn owner(&self) -> Result<Rank> {
        let problem = "a file that several jobs have opened has no shared pointer and no atomic mode";
        self.owner.ok_or_else(|| Error::new(Class::UnsupportedOperation, problem))
    }

    pub fn locked<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let owner = self.owner()?;
        // SAFETY: the word is the owner's until `release`, and serves only as a lock.
        unsafe { world().lock(owner, self.address + LOCK, true)? };
        let outcome = work();
        // SAFETY: as above.
        unsafe { world().unlock(owner, self.address + LOCK)? };
        outcome
    }

    /// Changes the pointer, and gives its previous value.
    pub fn update(&self, change: impl FnOnce(usize) -> Result<usize>) -> Result<usize> {
        let (owner, address) = (self.owner()?, self.address + POSITION);
        self.locked(|| {
            let mut word = [0; size_of::<usize>()];
            // SAFETY: the word is the owner's until `release`, and the lock keeps others from it.
            unsafe { world().read(owner, address, &mut word, 0..0)? };
            let old = usize::from_ne_bytes(word);
            let new = change(old)?;
            if new != old {
                // SAFETY: as above.
                unsafe { world().write(owner, address, &new.to_ne_bytes())? };
            }
            Ok(old)
        })
    }

    /// # Safety
    /// No process uses it again.
    pub unsafe fn release(&self) {
        if let Some(block) = NonNull::new(self.address as *mut u8).filter(|_| self.owner == Some(world().rank())) {
            // SAFETY: it came from this heap, and the caller vouches for the rest.
            unsafe { heap::release(block) }
        }
    }
}
