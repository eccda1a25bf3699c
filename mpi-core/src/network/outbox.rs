//! The packet that is being filled for a peer, and what that peer has yet to confirm.

use super::engine::Buffer;
use crate::message::Kind;
use crate::section::Section;
use crate::wire::pack;

const LETTER_HEADER_BYTES: usize = 16;
/// The description of a contiguous section.
const RUN_HEADER_BYTES: usize = 32;

/// The weightiest thing sent to a peer since it last confirmed that it had acted on everything.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Debt {
    #[default]
    None,
    /// Part of a synchronisation. Only the news of this process's departure could overtake it.
    Note,
    /// It changes a counter.
    Signal,
    /// It changes memory.
    Data,
}

/// Where the packet's last letter and that letter's last run lie, if it is a write of runs.
struct Tail {
    letter: usize,
    run: usize,
    next_address: usize,
}

#[derive(Default)]
pub struct Outbox {
    pub packet: Option<Buffer>,
    tail: Option<Tail>,
    /// Where the last letter that is not a write of runs starts.
    retractable: Option<usize>,
    pub debt: Debt,
    /// A thread is in the middle of a letter, and waits for room.
    pub is_reserved: bool,
}

fn add_to_word(bytes: &mut [u8], at: usize, amount: usize) {
    let word = bytes[at..].first_chunk_mut().expect("a word lies there");
    *word = (usize::from_ne_bytes(*word) + amount).to_ne_bytes();
}

impl Outbox {
    pub fn take(&mut self) -> Option<Buffer> {
        (self.tail, self.retractable) = (None, None);
        self.packet.take()
    }

    #[inline]
    pub fn room(&self) -> usize {
        self.packet.as_ref().map_or(0, |packet| packet.bytes.capacity() - packet.bytes.len())
    }

    /// Appends as much of `data` as fits, and returns the rest.
    pub fn append<'a>(&mut self, data: &'a [u8]) -> &'a [u8] {
        let (fitting, rest) = data.split_at(self.room().min(data.len()));
        self.tail = None;
        if let Some(packet) = &mut self.packet {
            packet.bytes.extend_from_slice(fitting);
        }
        rest
    }

    /// Takes back the last letter, if it is this one.
    pub fn retract(&mut self, label: u64, body: &[u8]) -> bool {
        let Some(Buffer { bytes, .. }) = self.packet.as_mut() else { return false };
        let header = pack([label as usize, body.len()]);
        let start =
            self.retractable.take().filter(|&start| bytes[start..].strip_prefix(header.as_flattened()) == Some(body));
        start.inspect(|&start| bytes.truncate(start)).is_some()
    }

    /// The next letter starts here.
    pub fn begin_letter(&mut self) {
        self.retractable = self.packet.as_ref().map(|packet| packet.bytes.len());
    }

    /// Adds a write of `data` to `address`, if it fits. It joins the previous write, and its run if the two touch.
    #[inline]
    pub fn add_run(&mut self, address: usize, data: &[u8]) -> bool {
        let fits = !self.is_reserved && self.room() >= LETTER_HEADER_BYTES + RUN_HEADER_BYTES + data.len();
        let Some(Buffer { bytes, .. }) = self.packet.as_mut().filter(|_| fits) else { return false };
        let tail = self.tail.get_or_insert_with(|| {
            let letter = bytes.len();
            bytes.extend_from_slice(pack([Kind::Write.label(0) as usize, 0]).as_flattened());
            Tail { letter, run: 0, next_address: !address }
        });
        let before = bytes.len();
        if tail.next_address == address {
            add_to_word(bytes, tail.run + Section::ENCODED_COUNT_OFFSET, data.len());
        } else {
            tail.run = before;
            Section::contiguous(address, 1, data.len()).encode(bytes);
        }
        bytes.extend_from_slice(data);
        let added = bytes.len() - before;
        add_to_word(bytes, tail.letter + size_of::<usize>(), added);
        tail.next_address = address + data.len();
        true
    }
}
