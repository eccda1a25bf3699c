//! Time in the runtime, in a fixed number of buckets whose width doubles as the job goes on.

const BUCKETS: usize = 256;

pub struct Timeline {
    /// A bucket spans two to this power of ticks.
    shift: u32,
    /// Ticks of communicating and of waiting.
    buckets: [[u64; 2]; BUCKETS],
}

impl Timeline {
    pub fn new() -> Self {
        Self { shift: 8, buckets: [[0; 2]; BUCKETS] }
    }

    pub fn add(&mut self, mut start: u64, ticks: u64, is_wait: bool) {
        let end = start + ticks;
        self.reach(end);
        while start < end {
            let index = start >> self.shift;
            let stop = end.min((index + 1) << self.shift);
            self.buckets[index as usize][usize::from(is_wait)] += stop - start;
            start = stop;
        }
    }

    fn reach(&mut self, end: u64) {
        while end >> self.shift >= BUCKETS as u64 {
            let old = self.buckets;
            self.buckets = [[0; 2]; BUCKETS];
            for (joined, pair) in self.buckets.iter_mut().zip(old.chunks(2)) {
                *joined = [0, 1].map(|kind| pair[0][kind] + pair[1][kind]);
            }
            self.shift += 1;
        }
    }

    /// The width of the buckets, and those up to `end`.
    pub fn until(&mut self, end: u64) -> (u64, &[[u64; 2]]) {
        self.reach(end);
        (1 << self.shift, &self.buckets[..=(end >> self.shift) as usize])
    }
}
