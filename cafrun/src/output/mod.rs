//! The job's standard output and standard error.

mod lines;
mod sink;

use crate::Rank;
use crate::job::Job;
use crate::sys::Interest;
use lines::Merger;
use sink::Sink;
use std::io;
use std::time::Instant;

/// One stream of one image. Stream 0 is standard output, the next is standard error unless the two are one, and
/// a last one may carry a profile.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Source {
    pub rank: Rank,
    pub stream: usize,
}

/// Where a host's output goes.
pub trait Outlet {
    /// Whether there is room for more from this source. Leaving it in its pipe is what bounds memory.
    fn accepts(&self, source: Source) -> bool;
    fn push(&mut self, source: Source, bytes: &[u8], now: Instant);
    fn close(&mut self, source: Source, now: Instant);
    /// What the outlet is waiting for, if anything.
    fn interests(&self) -> Option<[Interest; 3]>;
}

pub struct Output {
    streams: Vec<(Merger, Sink)>,
    /// What each image has sent of its profile. It is empty if the job is not profiled.
    pub profiles: Vec<Vec<u8>>,
}

impl Output {
    /// If both streams lead to one place, such as a terminal, they are one stream from the images on. Their lines
    /// then cannot mix, and keep their order.
    pub fn new(job: &Job) -> Self {
        let (images, is_profiled) = (job.images(), job.profile.is_some());
        let mut sinks = vec![Sink::new(libc::STDOUT_FILENO), Sink::new(libc::STDERR_FILENO)];
        sinks.dedup_by(|a, b| a.is_same_file(b));
        Self {
            streams: sinks.into_iter().map(|sink| (Merger::new(images, job.label, job.input_rank), sink)).collect(),
            profiles: vec![Vec::new(); if is_profiled { images } else { 0 }],
        }
    }

    pub fn streams(&self) -> usize {
        self.streams.len() + usize::from(!self.profiles.is_empty())
    }

    /// Adds a line of the launcher's own to standard error.
    pub fn report(&mut self, text: &str) {
        if let Some((merger, _)) = self.streams.last_mut() {
            merger.insert(format!("cafrun: {text}\n").as_bytes());
        }
    }

    /// Writes what is due, as far as that is possible without waiting.
    pub fn write(&mut self) -> io::Result<()> {
        let mut result = Ok(());
        for (merger, sink) in &mut self.streams {
            merger.advance(Instant::now());
            result = result.and(sink.write(&mut merger.ready));
        }
        result
    }

    /// When `write` has more to do even if nothing arrives.
    pub fn deadline(&self) -> Option<Instant> {
        self.streams.iter().filter_map(|(merger, _)| merger.deadline()).min()
    }

    /// Whether output waits for a reader.
    pub fn is_blocked(&self) -> bool {
        self.streams.iter().any(|(merger, _)| !merger.ready.is_empty())
    }
}

impl Outlet for Output {
    fn accepts(&self, source: Source) -> bool {
        self.streams.get(source.stream).is_none_or(|(merger, _)| merger.accepts(source.rank))
    }

    fn push(&mut self, source: Source, bytes: &[u8], now: Instant) {
        match self.streams.get_mut(source.stream) {
            Some((merger, _)) => merger.push(source.rank, bytes, now),
            None => self.profiles[source.rank].extend_from_slice(bytes),
        }
    }

    fn close(&mut self, source: Source, now: Instant) {
        if let Some((merger, _)) = self.streams.get_mut(source.stream) {
            merger.close(source.rank, now);
        }
    }

    fn interests(&self) -> Option<[Interest; 3]> {
        let waiting = |stream: usize| self.streams.get(stream).filter(|(merger, _)| !merger.ready.is_empty());
        let room = |stream| (waiting(stream).map_or(-1, |(_, sink)| sink.fd), libc::POLLOUT);
        self.is_blocked().then(|| std::array::from_fn(room))
    }
}
