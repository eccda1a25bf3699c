//! The bytes between two processes: a stream of letters, cut into numbered packets.
//!
//! A packet starts with the job's secret, its sender and its number. A letter starts with its label and its length, and
//! may run on through later packets. Providers need not keep packets in order.

use std::collections::BTreeMap;

use crate::Rank;
use crate::message::Letter;
use crate::wire::{pack, unpack};

pub const HEADER_BYTES: usize = 16;

pub fn header(secret: u64, from: Rank, number: u32) -> [[u8; 8]; 2] {
    pack([secret as usize, from.index() << 32 | number as usize])
}

/// The sender, the number and the contents of a packet of this job.
pub fn open(packet: &[u8], secret: u64) -> Option<(Rank, u32, &[u8])> {
    let ([claimed, word], contents) = unpack(packet)?;
    (claimed == secret as usize).then_some((Rank((word >> 32) as u32), word as u32, contents))
}

/// Puts one sender's letters together again.
#[derive(Default)]
pub struct Assembler {
    next: u32,
    early: BTreeMap<u32, Vec<u8>>,
    /// With the number of bytes that it lacks.
    incomplete: Option<(Letter, usize)>,
}

impl Assembler {
    pub fn accept(&mut self, from: Rank, number: u32, contents: &[u8], deliver: &mut impl FnMut(Letter)) {
        if number != self.next {
            self.early.insert(number, contents.to_vec());
            return;
        }
        self.read(from, contents, deliver);
        while let Some(contents) = self.early.remove(&self.next) {
            self.read(from, &contents, deliver);
        }
    }

    /// What is malformed is dropped, with the rest of its packet.
    fn read(&mut self, from: Rank, mut contents: &[u8], deliver: &mut impl FnMut(Letter)) {
        self.next = self.next.wrapping_add(1);
        while let Some((mut letter, lacking)) = self.incomplete.take().or_else(|| begin(from, &mut contents)) {
            let (part, rest) = contents.split_at(lacking.min(contents.len()));
            letter.body.extend_from_slice(part);
            if part.len() < lacking {
                self.incomplete = Some((letter, lacking - part.len()));
                return;
            }
            deliver(letter);
            contents = rest;
        }
    }
}

fn begin(from: Rank, contents: &mut &[u8]) -> Option<(Letter, usize)> {
    let ([label, bytes], rest) = unpack(contents)?;
    *contents = rest;
    let mut body = Vec::new();
    body.try_reserve_exact(bytes).ok()?;
    Some((Letter::new(from, label as u64, body)?, bytes))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::message::Kind;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_letter_survives_any_cutting_and_order(
            body in prop::collection::vec(any::<u8>(), 0..200),
            size in 16..64usize,
            order in Just(Vec::from_iter(0..14usize)).prop_shuffle(),
        ) {
            let stream = [pack([Kind::Read.label(7) as usize, body.len()]).as_flattened(), &body].concat();
            let (packets, mut assembler, mut letters) = (Vec::from_iter(stream.chunks(size)), Assembler::default(), vec![]);
            for number in order.into_iter().filter(|&number| number < packets.len()) {
                assembler.accept(Rank(1), number as u32, packets[number], &mut |letter| letters.push(letter));
            }
            prop_assert_eq!(letters.len(), 1);
            prop_assert_eq!((letters[0].kind, letters[0].call, &letters[0].body), (Kind::Read, 7, &body));
        }

        #[test]
        fn any_bytes_are_refused_or_read_within_bounds(words in prop::collection::vec(prop_oneof![0..40u64, any::<u64>()], 0..12)) {
            let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_ne_bytes()).collect();
            prop_assert!(open(&bytes, 0x5ec2e7).is_none());
            let mut delivered = 0;
            Assembler::default().accept(Rank(0), 0, &bytes, &mut |letter| delivered += 16 + letter.body.len());
            prop_assert!(delivered <= bytes.len());
        }
    }
}
