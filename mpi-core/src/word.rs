//! Sequentially consistent operations on one 32-bit word of any process. Only CPUs apply them, never a network card.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;

use crate::message::Kind;
use crate::{Rank, Result, World};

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
    #[inline]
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
    /// Applies `update` to the word at `address` of `rank`, and returns its previous value.
    ///
    /// # Safety
    /// The word is aligned memory of `rank`, and nobody accesses it meanwhile except atomically.
    #[inline]
    pub unsafe fn update(&self, rank: Rank, address: usize, update: Update) -> Result<u32> {
        if self.is_mapped(rank, address, size_of::<u32>()) {
            // SAFETY: the caller vouches for the word.
            return Ok(update.apply(unsafe { AtomicU32::from_ptr(address as *mut u32) }));
        }
        self.ask_owner_to_update(rank, address, update)
    }

    #[cold]
    fn ask_owner_to_update(&self, rank: Rank, address: usize, update: Update) -> Result<u32> {
        let request = [&address.to_ne_bytes(), update.encode().map(u32::to_ne_bytes).as_flattened()].concat();
        let reply = self.request(rank, Kind::Update, &request)?;
        Ok(u32::from_ne_bytes(*reply.first_chunk().expect("the reply is a word")))
    }
}

pub(crate) fn serve_update(request: &[u8]) -> Vec<u8> {
    let (address, operands) = request.split_first_chunk().expect("an address was sent");
    let update = Update::decode(std::array::from_fn(|index| u32::from_ne_bytes(operands.as_chunks().0[index])));
    // SAFETY: a process of this job vouches for the word.
    let word = unsafe { AtomicU32::from_ptr(usize::from_ne_bytes(*address) as *mut u32) };
    update.apply(word).to_ne_bytes().to_vec()
}
