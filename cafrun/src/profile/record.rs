//! What an image sends when it exits. Times are in nanoseconds, counted from the start of the program.

use crate::cluster::wire::{Wire, wire_struct};

/// How many of an image's first calls a trace holds.
pub const TRACED_CALLS: usize = 20_000;

pub struct Record {
    pub elapsed: u64,
    pub lines: Vec<Line>,
    pub flows: Vec<Flow>,
    pub bucket_width: u64,
    /// The time spent communicating and waiting in each.
    pub buckets: Vec<(u64, u64)>,
    /// Only for the lines that wait long.
    pub waits: Vec<Waits>,
    pub trace: Vec<Span>,
}

/// The calls from one place in the program.
#[derive(Clone)]
pub struct Line {
    pub place: String,
    pub procedure: String,
    pub statement: String,
    pub is_wait: bool,
    pub calls: u64,
    pub bytes: u64,
    pub time: u64,
}

/// Data that has moved between two images of the initial team.
pub struct Flow {
    pub from: u32,
    pub to: u32,
    pub calls: u64,
    pub bytes: u64,
}

/// When an image waited at one line.
pub struct Waits {
    /// An index into the record's lines.
    pub line: usize,
    pub bucket_width: u64,
    pub buckets: Vec<u64>,
}

pub struct Span {
    /// An index into the record's lines.
    pub line: usize,
    pub start: u64,
    pub length: u64,
}

wire_struct!(Record { elapsed, lines, flows, bucket_width, buckets, waits, trace });
wire_struct!(Line { place, procedure, statement, is_wait, calls, bytes, time });
wire_struct!(Flow { from, to, calls, bytes });
wire_struct!(Waits { line, bucket_width, buckets });
wire_struct!(Span { line, start, length });

impl Line {
    /// The same for all calls that one statement of the source makes.
    pub(super) fn key(&self) -> [&str; 3] {
        [&self.place, &self.procedure, &self.statement]
    }
}

impl Record {
    pub fn to_bytes(&self) -> Vec<u8> {
        self.encode()
    }

    /// The time spent computing, communicating and waiting.
    pub(super) fn times(&self) -> [u64; 3] {
        let sum = |is_wait| self.lines.iter().filter(|line| line.is_wait == is_wait).map(|line| line.time).sum();
        let (communicating, waiting) = (sum(false), sum(true));
        [self.elapsed.saturating_sub(communicating + waiting), communicating, waiting]
    }
}
