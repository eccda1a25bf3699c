//! A section's description as bytes, for another process of the same byte order.
//!
//! It is the words `address, item, run, rank`, then for each dimension `count, step, width` and its indices. A strided
//! dimension has width 0.

use super::indices::Indices;
use super::{MAX_RANK, Section};
use crate::wire::{pack, unpack};

impl Section {
    /// Where the description of a contiguous section has its number of elements.
    pub(crate) const ENCODED_COUNT_OFFSET: usize = 2 * size_of::<usize>();

    /// Appends a description that includes the indices.
    #[inline]
    pub fn encode(&self, out: &mut Vec<u8>) {
        out.extend(pack([self.address, self.item, self.run, self.rank]).as_flattened());
        for dimension in self.dimensions() {
            let width = dimension.indices.map_or(0, Indices::width);
            out.extend(pack([dimension.count, dimension.step as usize, width]).as_flattened());
            if let Some(indices) = dimension.indices {
                // SAFETY: the dimension has `count` indices.
                out.extend(unsafe { indices.as_bytes(dimension.count) });
            }
        }
    }

    /// Reads a description and returns the bytes after it, or `None` if it is malformed. Check the
    /// [`extent`](Self::extent) before touching the memory that it names.
    ///
    /// # Safety
    /// The section borrows its indices from `bytes`, which must stay unchanged while it or a clone is in use.
    pub unsafe fn decode(mut bytes: &[u8]) -> Option<(Self, &[u8])> {
        let [address, item, run, rank] = take_words(&mut bytes)?;
        if rank > MAX_RANK {
            return None;
        }
        let mut section = Self::contiguous(address, item, run);
        for _ in 0..rank {
            let [count, step, width] = take_words(&mut bytes)?;
            if width == 0 {
                section.push_stride(count, step as isize);
            } else {
                let list = bytes.split_off(..count.checked_mul(width)?)?;
                Indices::new(list.as_ptr(), width)?;
                // SAFETY: `list` holds `count` indices, and the caller keeps it alive.
                unsafe { section.push_indexed(list.as_ptr(), width, count, step as isize) };
            }
        }
        Some((section, bytes))
    }
}

fn take_words<const N: usize>(bytes: &mut &[u8]) -> Option<[usize; N]> {
    let words;
    (words, *bytes) = unpack(bytes)?;
    Some(words)
}
