//! Finds the statements at which images wait for busy ones.
//!
//! Totals cannot name the busy image: it may never run the statement, and one that waits little there may have waited
//! elsewhere. So the waits at a statement are compared with what the other images did in the same intervals.

use super::analysis::{Profile, SMALL_BYTES, Total, duration};
use super::record::{Line, Record};

/// A loss counts if it is over a tenth of the run, and longer than a few of the scheduler's time slices.
const RUN_DIVISOR: u64 = 10;
const LEAST_LOSS: u64 = 10_000_000;
/// Synchronizing takes far less than this, even over TCP, so the rest is a wait for somebody.
const LONG_WAIT: u64 = 1_000_000;
const NAMED_IMAGES: usize = 4;

pub struct Search<'a> {
    profile: &'a Profile,
    least_loss: u64,
    /// Of the intervals, which are those of the coarsest timeline.
    width: u64,
    /// Each image's number, and how long it did not wait in each interval.
    busy: Vec<(usize, Vec<u64>)>,
}

impl<'a> Search<'a> {
    pub fn new(profile: &'a Profile) -> Self {
        let width = profile.images().map(|(_, record)| record.bucket_width).fold(1, u64::max);
        let least_loss = (profile.elapsed() / RUN_DIVISOR).max(LEAST_LOSS);
        let mut search = Self { profile, least_loss, width, busy: Vec::new() };
        search.busy = profile.images().map(|(image, record)| (image, search.busy_times(record))).collect();
        search
    }

    pub fn hint(&self, total: &Total) -> Option<String> {
        let Line { place, statement, is_wait, .. } = &total.line;
        let (&waiter, &longest) = total.time_of_image.iter().max_by_key(|(_, time)| **time)?;
        let cause = (*is_wait && longest > self.least_loss).then(|| self.cause(total, waiter, longest))??;
        Some(format!("load imbalance before {statement} at {place}: images wait up to {}{cause}.", duration(longest)))
    }

    /// Why `waiter` has spent `longest` in the statement, unless that is just what the statement costs.
    fn cause(&self, total: &Total, waiter: usize, longest: u64) -> Option<String> {
        let waits = self.waits_at(&total.line, self.profile.records[waiter - 1].as_ref()?);
        // In an interval, a wait and another image's work must have overlapped by as much as they overfill it.
        let overlap = |busy: &[u64], index: usize| (waits[index] + busy[index]).saturating_sub(self.width);
        let others = || self.busy.iter().filter(|(image, _)| *image != waiter);
        let loss: u64 = (0..waits.len()).filter_map(|index| others().map(|(_, busy)| overlap(busy, index)).max()).sum();

        let is_to_blame = |(image, busy): &&(usize, Vec<u64>)| {
            let share: u64 = (0..waits.len()).map(|index| overlap(busy, index)).sum();
            // An image that waits here nearly as long only takes turns with the waiter.
            let own_wait = total.time_of_image.get(image).copied().unwrap_or(0);
            share >= loss / 4 * 3 && longest - own_wait >= loss / 2
        };
        let blamed: Vec<_> = others().filter(is_to_blame).map(|(image, _)| *image).collect();
        let is_seen = loss > self.least_loss;
        if is_seen && !blamed.is_empty() {
            return Some(format!(" while {} busy", subject(&blamed)));
        }
        // Taking turns is what a lock is for.
        let takes_turns = total.line.statement != "LOCK" && (is_seen || has_long_waits(&total.line));
        takes_turns.then(|| ", for different images in turn. The work moves about, or images share cores".into())
    }

    fn busy_times(&self, record: &Record) -> Vec<u64> {
        let mut waits = self.no_times();
        self.spread(record.bucket_width, record.buckets.iter().map(|&(_, waiting)| waiting), &mut waits);
        let alive = |index: u64| record.elapsed.saturating_sub(index * self.width).min(self.width);
        (0..).zip(waits).map(|(index, waiting)| alive(index).saturating_sub(waiting)).collect()
    }

    fn waits_at(&self, line: &Line, record: &Record) -> Vec<u64> {
        let mut times = self.no_times();
        let is_line = |index: usize| record.lines.get(index).is_some_and(|own| own.key() == line.key());
        for waits in record.waits.iter().filter(|waits| is_line(waits.line)) {
            self.spread(waits.bucket_width, waits.buckets.iter().copied(), &mut times);
        }
        // Several threads may wait at once.
        times.into_iter().map(|time| time.min(self.width)).collect()
    }

    fn no_times(&self) -> Vec<u64> {
        vec![0; self.profile.elapsed().div_ceil(self.width) as usize]
    }

    /// Adds the time of each bucket to the intervals that it covers, in proportion.
    fn spread(&self, bucket_width: u64, buckets: impl Iterator<Item = u64>, times: &mut [u64]) {
        for (bucket, time) in (0..).zip(buckets) {
            let (start, end) = (bucket * bucket_width, (bucket + 1) * bucket_width);
            for index in start / self.width..end.div_ceil(self.width).min(times.len() as u64) {
                let covered = end.min((index + 1) * self.width) - start.max(index * self.width);
                times[index as usize] += (time as f64 * covered as f64 / bucket_width as f64) as u64;
            }
        }
    }
}

/// Turns that are shorter than an interval show only in the length of a call that has next to nothing to do.
fn has_long_waits(line: &Line) -> bool {
    let only_synchronizes = ["SYNC", "EVENT", "CO_"].iter().any(|start| line.statement.starts_with(start));
    only_synchronizes && line.bytes <= SMALL_BYTES * line.calls && line.time >= LONG_WAIT * line.calls
}

fn subject(images: &[usize]) -> String {
    let names = images.iter().take(NAMED_IMAGES).map(usize::to_string).collect::<Vec<_>>().join(", ");
    match images.len() {
        1 => format!("image {names} is"),
        ..=NAMED_IMAGES => format!("images {names} are"),
        count => format!("images {names} and {} more are", count - NAMED_IMAGES),
    }
}

#[cfg(test)]
mod tests {
    use super::super::record::Waits;
    use super::*;

    const SECOND: u64 = 1_000_000_000;
    const IN_TURN: &str = ", for different images in turn. The work moves about, or images share cores.";

    /// Each character is a bucket: `.` for work, a letter for a wait at the line of that name, and its capital for a
    /// wait of half the bucket.
    fn record(timeline: &str, elapsed: u64, statement: &str, calls: u64) -> Record {
        let bucket_width = elapsed / timeline.len() as u64;
        let wait = |letter: char| match letter {
            '.' => 0,
            'a'..='z' => bucket_width,
            _ => bucket_width / 2,
        };
        let (mut lines, mut waits) = (Vec::new(), Vec::new());
        for name in ('a'..='z').filter(|&name| timeline.to_lowercase().contains(name)) {
            let at_line = |letter: char| if letter.eq_ignore_ascii_case(&name) { wait(letter) } else { 0 };
            let buckets: Vec<_> = timeline.chars().map(at_line).collect();
            let (place, statement, time) = (name.into(), statement.into(), buckets.iter().sum());
            waits.push(Waits { line: lines.len(), bucket_width, buckets });
            lines.push(Line { place, procedure: String::new(), statement, is_wait: true, calls, bytes: 0, time });
        }
        let buckets = timeline.chars().map(|letter| (0, wait(letter))).collect();
        Record { elapsed, lines, flows: Vec::new(), bucket_width, buckets, waits, trace: Vec::new() }
    }

    fn hints_of(timelines: &[&str], elapsed: u64, statement: &str, calls: u64) -> Vec<String> {
        let records = timelines.iter().map(|timeline| Some(record(timeline, elapsed, statement, calls)));
        let start = format!("load imbalance before {statement} at ");
        let shorten = |hint: &String| hint.replace(&start, "").replace("images wait up to ", "");
        Profile::new(records.collect()).hints().iter().map(shorten).collect()
    }

    fn hints(timelines: &[&str]) -> Vec<String> {
        hints_of(timelines, 4 * SECOND, "SYNC ALL", 1_000_000)
    }

    #[test]
    fn the_busy_image_is_named_though_it_never_runs_the_line() {
        assert_eq!(hints(&["....", "aaa.", "aaa."]), ["a: 3.00 s while image 1 is busy."]);
    }

    #[test]
    fn an_image_that_waited_elsewhere_is_not_blamed() {
        let expected = ["a: 4.00 s while images 1, 2 are busy.", "b: 3.00 s while images 1, 2 are busy."];
        assert_eq!(hints(&["....", "....", "aaaa", "bbba"]), expected);
    }

    #[test]
    fn each_phase_has_its_own_busy_image() {
        assert_eq!(hints(&["..bb", "aa.."]), ["a: 2.00 s while image 1 is busy.", "b: 2.00 s while image 2 is busy."]);
    }

    #[test]
    fn a_steady_imbalance_shows_in_steps_shorter_than_a_bucket() {
        assert_eq!(hints(&["AAAA", "....", "AAAA"]), ["a: 2.00 s while image 2 is busy."]);
    }

    #[test]
    fn work_that_moves_about_blames_no_image() {
        assert_eq!(hints(&[".aaa", "a.aa", "aa.a", "aaa."]), [format!("a: 3.00 s{IN_TURN}")]);
        assert_eq!(hints(&[".a.a", "a.a."]), [format!("a: 2.00 s{IN_TURN}")]);
        assert_eq!(hints_of(&["AAAA", "AAAA"], 4 * SECOND, "SYNC ALL", 1000), [format!("a: 2.00 s{IN_TURN}")]);
    }

    #[test]
    fn a_long_list_of_images_is_cut() {
        let timelines = ["a", ".", ".", ".", ".", ".", "."];
        assert_eq!(hints(&timelines), ["a: 4.00 s while images 2, 3, 4, 5 and 2 more are busy."]);
    }

    #[test]
    fn the_cost_of_a_statement_is_no_imbalance() {
        assert_eq!(hints(&["AAAA", "AAAA"]), [""; 0]);
        assert_eq!(hints(&["aa..", "aaaa...."]), [""; 0]);
        assert_eq!(hints_of(&["aa..", "aa.."], 4 * SECOND, "ALLOCATE", 1), [""; 0]);
        assert_eq!(hints_of(&[".a.a", "a.a."], 4 * SECOND, "LOCK", 2), [""; 0]);
    }

    #[test]
    fn a_small_loss_is_not_worth_a_hint() {
        assert_eq!(hints(&["A.......", "........"]), [""; 0]);
        assert_eq!(hints_of(&["aaaa", "...."], SECOND / 1000, "SYNC ALL", 1), [""; 0]);
    }
}
