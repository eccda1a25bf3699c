//! Collectives made of messages, over binomial trees. They work in any communicator, even one that spans jobs.

use super::{Comm, Result};
use crate::wire::{pack, unpack};

impl Comm {
    /// Merges the bytes of this group in rank order. Only rank 0 gets all of them.
    pub(super) fn merge_at_first(
        &self,
        mut bytes: Vec<u8>,
        merge: impl Fn(&[u8], &[u8]) -> Vec<u8>,
    ) -> Result<Vec<u8>> {
        let (hidden, rank) = (self.local().hidden(), self.rank());
        for distance in
            std::iter::successors(Some(1), |distance| Some(2 * distance)).take_while(|&distance| distance < self.size())
        {
            if rank & distance != 0 {
                hidden.send_bytes(rank - distance, 0, &bytes)?;
                break;
            }
            if rank + distance < self.size() {
                bytes = merge(&bytes, &hidden.receive_bytes(rank + distance, 0)?);
            }
        }
        Ok(bytes)
    }

    /// Gives the bytes of `root` to this group.
    pub fn broadcast_vec(&self, bytes: &mut Vec<u8>, root: usize) -> Result<()> {
        self.group().member(root)?;
        let (hidden, size) = (self.local().hidden(), self.size());
        let offset = (self.rank() + size - root) % size;
        let mut distance = if offset == 0 { size.next_power_of_two() } else { 1 << offset.trailing_zeros() };
        if offset != 0 {
            *bytes = hidden.receive_bytes((self.rank() + size - distance) % size, 0)?;
        }
        while distance > 1 {
            distance /= 2;
            if offset + distance < size {
                hidden.send_bytes((self.rank() + distance) % size, 0, bytes)?;
            }
        }
        Ok(())
    }

    /// Gives everyone the merger of the bytes of its peers.
    pub(super) fn merge_of_peers(&self, bytes: Vec<u8>, merge: impl Fn(&[u8], &[u8]) -> Vec<u8>) -> Result<Vec<u8>> {
        let mut merged = self.merge_at_first(bytes, merge)?;
        if self.remote_group().is_some() && self.rank() == 0 {
            merged = self.hidden().swap_bytes(0, 0, &merged)?;
        }
        self.broadcast_vec(&mut merged, 0).map(|()| merged)
    }

    /// As [`Self::merge_of_peers`], over both groups. `merge` must commute, and do nothing with equal operands.
    pub(super) fn merge_everywhere(&self, bytes: Vec<u8>, merge: impl Fn(&[u8], &[u8]) -> Vec<u8>) -> Result<Vec<u8>> {
        let theirs = self.merge_of_peers(bytes.clone(), &merge)?;
        if self.remote_group().is_none() { Ok(theirs) } else { self.merge_of_peers(merge(&bytes, &theirs), &merge) }
    }

    /// The bytes of each peer.
    pub fn allgather_vec(&self, bytes: &[u8]) -> Result<Vec<Vec<u8>>> {
        let all = self.merge_of_peers([pack([bytes.len()]).as_flattened(), bytes].concat(), |left, right| {
            [left, right].concat()
        })?;
        let mut rest = &all[..];
        let next = || {
            let (([length], tail), part) = (unpack(rest)?, rest);
            rest = tail.get(length..)?;
            Some(part[size_of::<usize>()..][..length].to_vec())
        };
        Ok(std::iter::from_fn(next).collect())
    }

    pub fn allgather_words<const N: usize>(&self, words: [usize; N]) -> Result<Vec<[usize; N]>> {
        let all = self.merge_of_peers(pack(words).concat(), |left, right| [left, right].concat())?;
        Ok(all.chunks(size_of_val(&words)).filter_map(|bytes| Some(unpack(bytes)?.0)).collect())
    }
}
