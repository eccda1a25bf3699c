//! What a file's processes share, in the memory of the first: the shared pointer, and the lock that guards it and
//! atomic accesses. File systems need not support locks.

use crate::Rank;
use crate::mpi::window::Memory;
use crate::mpi::{Class, Comm, Error, Result, world};

const LOCK: usize = 0;
const POSITION: usize = 8;
const BYTES: usize = 16;

pub(super) struct Shared {
    /// `None` if the processes belong to several jobs, which share no memory.
    owner: Option<Rank>,
    address: usize,
    _memory: Option<Memory>,
}

impl Shared {
    /// Collective.
    pub fn new(comm: &Comm) -> Result<Self> {
        if comm.group().iter().any(|process| process.in_this_job().is_none()) {
            return Ok(Self { owner: None, address: 0, _memory: None });
        }
        let memory = (comm.rank() == 0).then(|| Memory::zeroed(BYTES).ok()).flatten();
        match comm.allgather_words([memory.as_ref().map_or(0, Memory::address)])?[0] {
            [0] => Err(crate::Error::OutOfMemory.into()),
            [address] => Ok(Self { owner: comm.group()[0].in_this_job(), address, _memory: memory }),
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
        // SAFETY: the word is the owner's until all have closed the file, and serves only as a lock.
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
            // SAFETY: the word is the owner's until all have closed the file, and the lock keeps others from it.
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
}
