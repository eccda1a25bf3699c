//! Blocks of other hosts' memory, kept until the end of the segment (after Ferguson and Buettner, 2015).
//!
//! No other image may change what a segment reads, so a block stays true until this image synchronises or writes to it.
//! Blocks also expire, so that a program which polls a volatile variable sees it change.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::Rank;

/// Larger gets are not worth keeping: their time goes on the data, not on the round trip.
pub const LARGEST_GET: usize = 1 << 10;
const SMALLEST_BLOCK: usize = 4 << 10;
const LARGEST_BLOCK: usize = 1 << 20;
/// A hit saves a round trip, in which the network moves at least this much.
const BYTES_EARNED_BY_A_HIT: usize = 8 << 10;
const CAPACITY: usize = 16 << 20;
const LIFETIME_NANOS: u64 = 4_000_000;

#[derive(Default)]
pub struct Cache {
    /// By owner and address. They do not overlap.
    blocks: BTreeMap<(Rank, usize), Vec<u8>>,
    bytes: usize,
    born: u64,
    /// Since the last miss.
    hits: usize,
    /// Changes whenever a block that is still on its way may have become stale.
    pub generation: u64,
}

impl Cache {
    pub fn clear(&mut self) {
        *self = Self { generation: self.generation + 1, ..Self::default() };
    }

    /// Fills `to` from `address`, if one block holds all of it.
    #[inline]
    pub fn read(&mut self, rank: Rank, address: usize, to: &mut [u8], now: u64) -> Option<()> {
        let (&(owner, start), block) = self.blocks.range(..=(rank, address)).next_back()?;
        if now.saturating_sub(self.born) > LIFETIME_NANOS {
            self.clear();
            return None;
        }
        let data = block.get(address.wrapping_sub(start)..).filter(|_| owner == rank)?.get(..to.len())?;
        to.copy_from_slice(data);
        self.hits += 1;
        Some(())
    }

    /// What to fetch for a miss of `wanted`, which lies in `object`. Blocks grow only as far as hits have paid for them.
    pub fn plan(&mut self, wanted: Range<usize>, object: Range<usize>) -> Range<usize> {
        let earned =
            SMALLEST_BLOCK.saturating_add(std::mem::take(&mut self.hits).saturating_mul(BYTES_EARNED_BY_A_HIT));
        let size = 1 << earned.min(LARGEST_BLOCK).ilog2();
        let start = wanted.start - (wanted.start - object.start) % size;
        start..(start + size).clamp(wanted.end, object.end)
    }

    pub fn insert(&mut self, rank: Rank, address: usize, block: Vec<u8>, now: u64) {
        if self.bytes > CAPACITY {
            self.clear();
        }
        self.remove(rank, address..address + block.len());
        if self.blocks.is_empty() {
            self.born = now;
        }
        self.bytes += block.len();
        self.blocks.insert((rank, address), block);
    }

    fn overlapping(&mut self, rank: Rank, range: Range<usize>) -> impl Iterator<Item = (usize, &mut Vec<u8>)> {
        let below_end = self.blocks.range_mut((rank, 0)..(rank, range.end)).rev();
        below_end
            .map(|(&(_, start), block)| (start, block))
            .take_while(move |(start, block)| start + block.len() > range.start)
    }

    fn remove(&mut self, rank: Rank, range: Range<usize>) {
        for start in self.overlapping(rank, range).map(|(start, _)| start).collect::<Vec<_>>() {
            self.bytes -= self.blocks.remove(&(rank, start)).map_or(0, |block| block.len());
        }
    }

    /// This process has changed `range` in some way.
    pub fn forget(&mut self, rank: Rank, range: Range<usize>) {
        self.generation += 1;
        self.remove(rank, range);
    }

    /// This process has written `data` at `address`.
    pub fn patch(&mut self, rank: Rank, address: usize, data: &[u8]) {
        self.generation += 1;
        for (start, block) in self.overlapping(rank, address..address + data.len()) {
            let (first, end) = (start.max(address), (start + block.len()).min(address + data.len()));
            block[first - start..end - start].copy_from_slice(&data[first - address..end - address]);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::with_cases(64) })]

        #[test]
        fn reads_agree_with_the_memory_behind(
            steps in prop::collection::vec((0..8u8, 0..2u32, 100..39_000usize, 1..1000usize), 0..300),
        ) {
            let (mut cache, mut memory) = (Cache::default(), [vec![1u8; 40_000], vec![2; 40_000]]);
            for (step, (action, rank, address, bytes)) in steps.into_iter().enumerate() {
                let (range, memory, rank) = (address..address + bytes, &mut memory[rank as usize], Rank(rank));
                let mut data = vec![step as u8; bytes];
                if action < 2 {
                    memory[range.clone()].copy_from_slice(&data);
                    if action == 0 { cache.patch(rank, address, &data) } else { cache.forget(rank, range) }
                } else if cache.read(rank, address, &mut data, 0).is_some() {
                    prop_assert_eq!(&data[..], &memory[range]);
                } else {
                    let block = cache.plan(range.clone(), 100..40_000);
                    prop_assert!(100 <= block.start && block.start <= range.start && range.end <= block.end);
                    cache.insert(rank, block.start, memory[block].to_vec(), 0);
                    prop_assert!(cache.read(rank, address, &mut data, 0).is_some());
                    prop_assert!(step % 50 != 0 || cache.read(rank, address, &mut data, LIFETIME_NANOS + 1).is_none());
                }
            }
        }
    }
}
