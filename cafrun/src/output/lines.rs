//! Merges the images' bytes into one stream in which no line holds text of two images.
//!
//! Whole lines pass in the order of their arrival. An unfinished line is held, until it is old enough to be a prompt
//! or too long to hold. Its image then gets the *floor*: its bytes pass at once, and all others wait for its newline.
//! The merger adds a newline of its own only where other output must follow an image that has ended or gone silent
//! in mid-line. Waiting longer could deadlock, as that image may be waiting for one whose pipe is full.

use crate::Rank;
use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

const PROMPT_DELAY: Duration = Duration::from_millis(30);
/// How long a silent image keeps the floor while others need it.
const PATIENCE: Duration = Duration::from_secs(2);
const LONG_LINE: usize = 64 << 10;
const QUEUE_LIMIT: usize = 1 << 20;

pub struct Merger {
    /// The merged stream, for the caller to take.
    pub ready: VecDeque<u8>,
    /// Whole lines that wait for the floor to be free.
    waiting: VecDeque<u8>,
    unfinished: BTreeMap<Rank, Unfinished>,
    floor: Option<Floor>,
    /// Whether the stream ends in a line that nobody will finish.
    dangling: bool,
    /// The image that reads input, whose unfinished line may be a question.
    reader: Rank,
    /// The digits in a label, if lines have labels.
    label_width: Option<usize>,
}

struct Unfinished {
    bytes: Vec<u8>,
    /// When it should be shown.
    due: Instant,
    closed: bool,
}

#[derive(Clone, Copy)]
struct Floor {
    rank: Rank,
    last_heard: Instant,
}

impl Merger {
    pub fn new(images: usize, label: bool, reader: Rank) -> Self {
        Self {
            reader,
            ready: VecDeque::new(),
            waiting: VecDeque::new(),
            unfinished: BTreeMap::new(),
            floor: None,
            dangling: false,
            label_width: label.then(|| images.to_string().len()),
        }
    }

    pub fn accepts(&self, rank: Rank) -> bool {
        let has_room = self.waiting.len() < QUEUE_LIMIT && !self.unfinished.get(&rank).is_some_and(Unfinished::is_long);
        self.ready.len() < QUEUE_LIMIT && (self.has_floor(rank) || has_room)
    }

    pub fn push(&mut self, rank: Rank, mut bytes: &[u8], now: Instant) {
        if self.has_floor(rank) {
            let newline = bytes.iter().position(|&byte| byte == b'\n');
            let (head, rest) = bytes.split_at(newline.map_or(bytes.len(), |index| index + 1));
            self.ready.extend(head);
            self.floor = Some(Floor { rank, last_heard: now });
            if newline.is_some() {
                self.free_floor(false);
            }
            bytes = rest;
        }
        let (lines, tail) = bytes.split_at(bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |index| index + 1));
        if !lines.is_empty() {
            let start = self.unfinished.remove(&rank).map(|line| line.bytes).unwrap_or_default();
            self.emit(rank, &start, lines);
        }
        if !tail.is_empty() {
            let new = Unfinished { bytes: Vec::new(), due: now + PROMPT_DELAY, closed: false };
            let line = self.unfinished.entry(rank).or_insert(new);
            line.bytes.extend_from_slice(tail);
            if line.is_long() {
                line.due = now;
            }
        }
    }

    /// Adds whole lines that belong to no image.
    pub fn insert(&mut self, lines: &[u8]) {
        self.queue().extend(lines);
    }

    /// Notes that the image will write no more.
    pub fn close(&mut self, rank: Rank, now: Instant) {
        if self.has_floor(rank) {
            self.free_floor(true);
        } else if let Some(line) = self.unfinished.get_mut(&rank) {
            (line.closed, line.due) = (true, now);
        }
        self.advance(now);
    }

    /// When the floor should next change hands.
    pub fn deadline(&self) -> Option<Instant> {
        let Some(floor) = self.floor else { return self.unfinished.values().map(|line| line.due).min() };
        let needed = !self.waiting.is_empty()
            || self.unfinished.iter().any(|(&rank, line)| rank == self.reader || line.is_long() || line.closed);
        // While the stream's reader is behind, the silence is not the image's own.
        (needed && self.ready.len() < QUEUE_LIMIT).then(|| floor.last_heard + PATIENCE)
    }

    pub fn advance(&mut self, now: Instant) {
        if let Some(floor) = self.floor.as_mut().filter(|_| self.ready.len() >= QUEUE_LIMIT) {
            floor.last_heard = now;
        }
        while self.deadline().is_some_and(|deadline| deadline <= now) {
            if self.floor.is_some() {
                self.free_floor(true);
            } else if let Some((rank, line)) = self.take_next(now) {
                self.emit(rank, &[], &line.bytes);
                self.floor = Some(Floor { rank, last_heard: now });
                if line.closed {
                    self.free_floor(true);
                }
            }
        }
    }

    /// Last words go first, as they do not keep the floor. Then the first image, so that it need not interrupt.
    fn take_next(&mut self, now: Instant) -> Option<(Rank, Unfinished)> {
        let lines = self.unfinished.iter().filter(|(rank, line)| **rank == self.reader || line.due <= now);
        let (&rank, _) = lines.min_by_key(|(rank, line)| (!line.closed, **rank != 0 || line.is_long(), line.due))?;
        self.unfinished.remove_entry(&rank)
    }

    fn has_floor(&self, rank: Rank) -> bool {
        self.floor.is_some_and(|floor| floor.rank == rank)
    }

    fn free_floor(&mut self, dangling: bool) {
        (self.floor, self.dangling) = (None, dangling);
        if !self.waiting.is_empty() {
            let mut waiting = std::mem::take(&mut self.waiting);
            self.queue().append(&mut waiting);
        }
    }

    /// Where a new line goes.
    fn queue(&mut self) -> &mut VecDeque<u8> {
        if self.floor.is_some() {
            return &mut self.waiting;
        }
        if std::mem::take(&mut self.dangling) {
            self.ready.push_back(b'\n');
        }
        &mut self.ready
    }

    /// Queues `text`, whose first line began with `start`.
    fn emit(&mut self, rank: Rank, mut start: &[u8], text: &[u8]) {
        let label = self.label_width.map(|width| format!("[{:width$}] ", rank + 1));
        let queue = self.queue();
        let Some(label) = label else {
            queue.extend(start);
            return queue.extend(text);
        };
        for line in text.split_inclusive(|&byte| byte == b'\n') {
            queue.extend(label.as_bytes());
            queue.extend(std::mem::take(&mut start));
            queue.extend(line);
        }
    }
}

impl Unfinished {
    fn is_long(&self) -> bool {
        self.bytes.len() >= LONG_LINE
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    /// Plays writes of (rank, text, pause before it), in which `x` becomes the rank's letter and `L` a long run of it.
    /// Returns what each rank wrote, and the merged text.
    fn merge(writes: &[(Rank, String, u64)], label: bool) -> ([String; 3], String) {
        let (mut merger, mut now) = (Merger::new(3, label, 0), Instant::now());
        let mut written = [const { String::new() }; 3];
        let mut merged = Vec::new();
        for (rank, text, pause) in writes {
            now += Duration::from_millis(*pause);
            merger.advance(now);
            let letter = ["a", "b", "c"][*rank];
            let text = text.replace('x', letter).replace('L', &letter.repeat(LONG_LINE));
            merger.push(*rank, text.as_bytes(), now);
            written[*rank] += &text;
            merged.append(&mut std::mem::take(&mut merger.ready).into());
        }
        (0..3).for_each(|rank| merger.close(rank, now));
        merged.append(&mut merger.ready.into());
        (written, String::from_utf8(merged).unwrap())
    }

    fn writes(longest_pause: u64) -> impl Strategy<Value = Vec<(Rank, String, u64)>> {
        prop::collection::vec((0..3usize, "(x|xx|xxx|\n|x\n|x\nx|\n\n|L){1,2}", 0..longest_pause), 0..20)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::with_cases(100) })]

        #[test]
        fn lines_come_through_whole_and_labelled(writes in writes(90)) {
            let (written, merged) = merge(&writes, true);
            for (rank, text) in written.iter().enumerate() {
                let label = format!("[{}] ", rank + 1);
                prop_assert!(merged.lines().filter_map(|line| line.strip_prefix(&label)).eq(text.lines()));
            }
            prop_assert_eq!(merged.lines().count(), written.iter().map(|text| text.lines().count()).sum::<usize>());
        }

        #[test]
        fn long_silences_split_lines_but_never_mix_or_lose_text(writes in writes(3000)) {
            let (written, merged) = merge(&writes, false);
            let mut lengths = [0; 3];
            for line in merged.lines().filter(|line| !line.is_empty()) {
                prop_assert!(line == line[..1].repeat(line.len()));
                lengths[usize::from(line.as_bytes()[0] - b'a')] += line.len();
            }
            prop_assert_eq!(lengths, written.map(|text| text.lines().map(str::len).sum::<usize>()));
        }
    }
}
