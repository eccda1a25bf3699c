//! The totals of one image. Times are in ticks of the processor's counter until the record is made.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};

use cafrun::profile::record::{Flow, Line, Record, Span, TRACED_CALLS, Waits};

use crate::call::{Entry, Kind, ticks};
use crate::passes::{self, Request};
use crate::sizes::Size;
use crate::timeline::Timeline;

/// About 100 ns. A call that reaches the network takes far longer, and so is always timed.
const QUICK_TICKS: u64 = 300;
/// A place earns one untimed call for this many that it has made, so rare calls are all timed.
const CALLS_PER_ADMISSION: u64 = 16;
const LONGEST_PASS: u64 = 30_000;
/// The record says when a place waited only if that took a hundredth of the run, which keeps it small.
const LONG_WAIT_DIVISOR: u64 = 100;

pub struct Call {
    pub entry: &'static Entry,
    pub caller: usize,
    pub start: u64,
    pub end: u64,
    pub size: Size,
    /// The images of the initial team that the data leaves and reaches.
    pub flow: Option<(u32, u32)>,
    pub request: Option<Request>,
}

struct Site {
    entry: &'static Entry,
    caller: usize,
    calls: u64,
    bytes: u64,
    ticks: u64,
    /// For a statement that waits.
    waits: Option<Box<Timeline>>,
}

/// What each call that a pass admits stands for.
struct Terms {
    site: usize,
    flow: Option<(u32, u32)>,
    bytes: u64,
    ticks: u64,
    issued_at: u64,
}

struct Pass {
    terms: Terms,
    key: u32,
    calls: u32,
    thread: libc::pthread_t,
}

/// Keys are addresses and image numbers, which need no defence and must hash in a nanosecond.
#[derive(Default)]
struct WordHasher(u64);

impl Hasher for WordHasher {
    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_u64(byte.into()));
    }

    fn write_u64(&mut self, word: u64) {
        self.0 = (self.0 ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(26);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

type Map<T, Key = u64> = HashMap<Key, T, BuildHasherDefault<WordHasher>>;

pub struct Recorder {
    origin: u64,
    /// What timing adds to a call.
    clock_ticks: u64,
    sites: Vec<Site>,
    /// By caller and entry. Statements that end a procedure by a jump all return to one caller.
    site_of_caller: Map<usize, (u64, u64)>,
    flows: Map<Flow>,
    timeline: Timeline,
    trace: Option<Vec<Span>>,
    /// By place.
    passes: Map<Pass>,
}

impl Recorder {
    pub fn new(is_traced: bool) -> Self {
        let clock_ticks = (0..100).map(|_| ticks().abs_diff(ticks())).min().unwrap_or(0);
        Self {
            origin: ticks(),
            clock_ticks,
            sites: Vec::new(),
            site_of_caller: Map::default(),
            flows: Map::default(),
            timeline: Timeline::new(),
            trace: is_traced.then(Vec::new),
            passes: Map::default(),
        }
    }

    pub fn record(&mut self, call: &Call) {
        let &Call { entry, caller, flow, .. } = call;
        let key = (caller as u64, std::ptr::from_ref(entry) as u64);
        let site = *self.site_of_caller.entry(key).or_insert_with(|| {
            let waits = (entry.kind != Kind::Transfer).then(|| Box::new(Timeline::new()));
            self.sites.push(Site { entry, caller, calls: 0, bytes: 0, ticks: 0, waits });
            self.sites.len() - 1
        });
        let start = call.start.saturating_sub(self.origin);
        let ticks = call.end.saturating_sub(call.start + self.clock_ticks);
        let terms = Terms { site, flow, bytes: call.size.bytes(), ticks, issued_at: start };
        self.count(&terms, 1);
        if let Some(trace) = self.trace.as_mut().filter(|trace| trace.len() < TRACED_CALLS) {
            trace.push(Span { line: site, start, length: ticks });
        }
        if entry.kind == Kind::SwitchTeam {
            self.settle_all();
        }
        let calls = (self.sites[site].calls / CALLS_PER_ADMISSION).min(LONGEST_PASS) as u32;
        if let (Size::Fixed(_), Some(request), 1.., ..QUICK_TICKS) = (call.size, call.request, calls, ticks) {
            // SAFETY: it has no conditions.
            self.issue(request, Pass { terms, key: request.key, calls, thread: unsafe { libc::pthread_self() } });
        }
    }

    /// The pass takes the place of its forerunner, or else a free one, or else that of this thread's older pass.
    fn issue(&mut self, request: Request, pass: Pass) {
        let claim = |place: usize| match self.passes.get(&(place as u64)) {
            Some(old) if old.thread != pass.thread => None,
            Some(old) if old.key == pass.key => Some((0, place)),
            old => Some((1 + old.map_or(0, |old| old.terms.issued_at), place)),
        };
        let Some((_, place)) = request.places().into_iter().filter_map(claim).min() else { return };
        if let Some(old) = self.passes.remove(&(place as u64)) {
            self.settle(place, &old);
        }
        passes::issue(place, pass.key, pass.calls);
        self.passes.insert(place as u64, pass);
    }

    fn count(&mut self, terms: &Terms, calls: u64) {
        let (site, bytes, ticks) = (&mut self.sites[terms.site], terms.bytes.wrapping_mul(calls), terms.ticks * calls);
        site.calls += calls;
        site.bytes = site.bytes.wrapping_add(bytes);
        site.ticks += ticks;
        self.timeline.add(terms.issued_at, ticks, site.entry.kind != Kind::Transfer);
        site.waits.iter_mut().for_each(|waits| waits.add(terms.issued_at, ticks, true));
        if let Some((from, to)) = terms.flow {
            let key = u64::from(from) << 32 | u64::from(to);
            let flow = self.flows.entry(key).or_insert(Flow { from, to, calls: 0, bytes: 0 });
            flow.calls += calls;
            flow.bytes = flow.bytes.wrapping_add(bytes);
        }
    }

    fn settle(&mut self, place: usize, pass: &Pass) {
        self.count(&pass.terms, passes::revoke(place, pass.key, pass.calls));
    }

    fn settle_all(&mut self) {
        std::mem::take(&mut self.passes).iter().for_each(|(&place, pass)| self.settle(place as usize, pass));
    }

    /// `elapsed` is the time since the start in nanoseconds, which gives the length of a tick.
    pub fn finish(&mut self, elapsed: u64) -> Record {
        let end = ticks().saturating_sub(self.origin).max(1);
        let nanoseconds = |ticks: u64| (u128::from(ticks) * u128::from(elapsed) / u128::from(end)) as u64;
        self.settle_all();
        let line = |site: &Site| {
            let (place, procedure) = locate(site.caller);
            let (statement, is_wait) = (site.entry.statement.into(), site.entry.kind != Kind::Transfer);
            let Site { calls, bytes, .. } = *site;
            Line { place, procedure, statement, is_wait, calls, bytes, time: nanoseconds(site.ticks) }
        };
        let span = |span: Span| Span { start: nanoseconds(span.start), length: nanoseconds(span.length), ..span };
        let waits = |(line, site): (usize, &mut Site)| {
            let (width, buckets) = site.waits.as_mut().filter(|_| site.ticks > end / LONG_WAIT_DIVISOR)?.until(end);
            let buckets = buckets.iter().map(|&[_, waiting]| nanoseconds(waiting)).collect();
            Some(Waits { line, bucket_width: nanoseconds(width).max(1), buckets })
        };
        let (width, buckets) = self.timeline.until(end);
        Record {
            elapsed,
            lines: self.sites.iter().map(line).collect(),
            flows: self.flows.drain().map(|(_, flow)| flow).collect(),
            bucket_width: nanoseconds(width).max(1),
            buckets: buckets.iter().map(|&[moving, waiting]| (nanoseconds(moving), nanoseconds(waiting))).collect(),
            waits: self.sites.iter_mut().enumerate().filter_map(waits).collect(),
            trace: self.trace.take().into_iter().flatten().map(span).collect(),
        }
    }
}

/// The `file:line` of a call, or else its procedure's name, and that name.
fn locate(caller: usize) -> (String, String) {
    let Some(frame) = cafrun::source::resolve(caller).into_iter().next() else { return ("?".into(), "?".into()) };
    let procedure = frame.procedure();
    (frame.line.unwrap_or_else(|| procedure.clone()), procedure)
}
