//! Memory of the same size in each member of a communicator, and the table of where it lies.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::{Communicator, Operation, Rank, Result, Signature, World};

/// A window may cover any memory, and does not own it. Memory from [`crate::heap`] is the fastest to reach.
pub struct Window {
    address: usize,
    bytes: usize,
    /// By rank; 0 where the window has no part.
    bases: Box<[AtomicUsize]>,
}

/// Marks a base that loads and stores do not reach. Being the sign bit, it takes no test of its own.
const UNMAPPED: usize = 1 << (usize::BITS - 1);

impl Window {
    /// This process's part. Others can reach it after [`Self::publish`].
    #[inline]
    pub fn new(world: &World, address: usize, bytes: usize) -> Self {
        let bases =
            world.ranks().map(|rank| AtomicUsize::new(if rank == world.rank() { address } else { 0 })).collect();
        Self { address, bytes, bases }
    }

    /// Exchanges addresses among the members. It is collective and acts as a barrier. Members that have failed get no
    /// part, and the window works among the rest.
    pub fn publish(&self, communicator: &Communicator) -> Result<()> {
        let signature = Signature { bytes: self.bytes, ..Signature::of(Operation::Publish) };
        communicator.gather_all(signature, [self.address as u64], |position, [address]| {
            let rank = communicator.members()[position];
            let is_mapped = communicator.world().is_mapped(rank, address as usize, self.bytes);
            self.bases[rank.index()].store(address as usize | if is_mapped { 0 } else { UNMAPPED }, Relaxed);
        })
    }

    /// A window on the same memory that starts `offset` bytes further in. It is not collective.
    pub fn tail(&self, offset: usize) -> Self {
        let shift = |base: usize| if base == 0 { 0 } else { base + offset };
        Self {
            address: self.address + offset,
            bytes: self.bytes - offset,
            bases: self.bases.iter().map(|base| AtomicUsize::new(shift(base.load(Relaxed)))).collect(),
        }
    }

    /// The address of this process's part.
    #[inline]
    pub fn address(&self) -> usize {
        self.address
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    #[inline]
    pub fn holds(&self, offset: usize, bytes: usize) -> bool {
        offset.checked_add(bytes).is_some_and(|end| end <= self.bytes)
    }

    /// The address of `rank`'s part, in that process.
    #[inline]
    pub fn base(&self, rank: Rank) -> Option<usize> {
        Some(self.bases.get(rank.index())?.load(Relaxed) & !UNMAPPED).filter(|&base| base != 0)
    }

    /// As [`Self::base`], if this process reaches that part with plain loads and stores.
    #[inline]
    pub fn mapped_base(&self, rank: Rank) -> Option<usize> {
        Some(self.bases.get(rank.index())?.load(Relaxed)).filter(|&base| base.cast_signed() > 0)
    }
}
