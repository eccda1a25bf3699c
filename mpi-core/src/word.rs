//! Sequentially consistent operations on one 32-bit word of any process. Only CPUs apply them, never a network card.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;

use crate::message::Kind;
use crate::section::Section;
use crate::wire::{pack, unpack};
use crate::{Error, Rank, Result, Window, World, rma};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Update {
    Load,
    Swap(u32),
    Add(u32),
    And(u32),
    Or(u32),
    Xor(u32),
    CompareSwap { expected: u32, new: u32 },
}

impl Update {
    /// Returns the previous value.
    #[inline(always)]
    pub fn apply(self, word: &AtomicU32) -> u32 {
        match self {
            Self::Load => word.load(SeqCst),
            Self::Swap(value) => word.swap(value, SeqCst),
            Self::Add(value) => word.fetch_add(value, SeqCst),
            Self::And(value) => word.fetch_and(value, SeqCst),
            Self::Or(value) => word.fetch_or(value, SeqCst),
            Self::Xor(value) => word.fetch_xor(value, SeqCst),
            Self::CompareSwap { expected, new } => {
                word.compare_exchange(expected, new, SeqCst, SeqCst).unwrap_or_else(|found| found)
            }
        }
    }

    fn encode(self) -> [u32; 3] {
        match self {
            Self::Load => [0, 0, 0],
            Self::Swap(value) => [1, value, 0],
            Self::Add(value) => [2, value, 0],
            Self::And(value) => [3, value, 0],
            Self::Or(value) => [4, value, 0],
            Self::Xor(value) => [5, value, 0],
            Self::CompareSwap { expected, new } => [6, expected, new],
        }
    }

    fn decode([code, value, new]: [u32; 3]) -> Self {
        match code {
            0 => Self::Load,
            1 => Self::Swap(value),
            2 => Self::Add(value),
            3 => Self::And(value),
            4 => Self::Or(value),
            5 => Self::Xor(value),
            _ => Self::CompareSwap { expected: value, new },
        }
    }
}

impl World {
    /// The word at `offset` in `rank`'s part of `window`, if an instruction is all that it takes to update it: it is
    /// mapped, no writes can be on the network, and no process has left.
    ///
    /// # Safety
    /// As for [`Self::update`], if the word is within the window.
    #[inline(always)]
    pub unsafe fn plain_word<'a>(&self, window: &'a Window, rank: Rank, offset: usize) -> Option<&'a AtomicU32> {
        if self.network.get().is_some() || self.has_departures() || !window.holds(offset, size_of::<u32>()) {
            return None;
        }
        // SAFETY: the caller vouches for the word.
        window.mapped_base(rank).map(|base| unsafe { AtomicU32::from_ptr((base + offset) as _) })
    }

    /// Applies `update` to the word at `address` of `rank`, and returns its previous value.
    ///
    /// # Safety
    /// The word is aligned memory of `rank`, and nobody accesses it meanwhile except atomically.
    #[inline]
    pub unsafe fn update(&self, rank: Rank, address: usize, update: Update) -> Result<u32> {
        self.settle_stragglers(rank)?;
        if self.is_mapped(rank, address, size_of::<u32>()) {
            // SAFETY: the caller vouches for the word.
            return Ok(update.apply(unsafe { AtomicU32::from_ptr(address as *mut u32) }));
        }
        self.ask_owner_to_update(rank, address, update)
    }

    #[cold]
    fn ask_owner_to_update(&self, rank: Rank, address: usize, update: Update) -> Result<u32> {
        let [code, value, new] = update.encode().map(|word| word as usize);
        let reply = self.request(rank, Kind::Update, pack([address, code, value, new]).as_flattened())?;
        self.network_to(rank).inspect(|network| network.forget(rank, address..address + size_of::<u32>()));
        reply.first_chunk().map(|word| u32::from_ne_bytes(*word)).ok_or(Error::BadAddress { rank, address })
    }
}

/// The word at an address that another process has sent.
pub(crate) fn checked_word(address: usize) -> Option<&'static AtomicU32> {
    rma::checked(&Section::scalar(address, size_of::<u32>()), rma::Use::Write).filter(|_| address.is_multiple_of(4))?;
    // SAFETY: it is aligned memory of this process, and a process of this job vouches for its use.
    Some(unsafe { AtomicU32::from_ptr(address as *mut u32) })
}

pub(crate) fn serve_update(request: &[u8]) -> Option<Vec<u8>> {
    let ([address, code, value, new], _) = unpack(request)?;
    Some(Update::decode([code, value, new].map(|word| word as u32)).apply(checked_word(address)?).to_ne_bytes().into())
}
