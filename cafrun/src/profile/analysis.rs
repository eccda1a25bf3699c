//! Joins the images' records, and finds what is worth pointing out.

use super::imbalance::Search;
use super::record::{Line, Record};
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// Transfers are many and small if each image that makes them averages this many, of at most this size.
const MANY_CALLS: u64 = 1000;
pub const SMALL_BYTES: u64 = 64;
const HINTS_OF_A_KIND: usize = 3;

pub struct Profile {
    /// By rank. An image that was killed has none.
    pub records: Vec<Option<Record>>,
    /// The costliest first.
    pub totals: Vec<Total>,
}

/// One statement, summed over the images.
pub struct Total {
    pub line: Line,
    pub time_of_image: BTreeMap<usize, u64>,
}

impl Profile {
    pub fn new(records: Vec<Option<Record>>) -> Self {
        let mut profile = Self { records, totals: Vec::new() };
        let mut totals = BTreeMap::new();
        for (image, line) in profile.images().flat_map(|(image, record)| record.lines.iter().map(move |l| (image, l))) {
            let total = totals.entry(line.key()).or_insert_with(|| Total {
                line: Line { calls: 0, bytes: 0, time: 0, ..line.clone() },
                time_of_image: BTreeMap::new(),
            });
            total.line.calls += line.calls;
            total.line.bytes = total.line.bytes.saturating_add(line.bytes);
            total.line.time += line.time;
            *total.time_of_image.entry(image).or_default() += line.time;
        }
        profile.totals = totals.into_values().collect();
        profile.totals.sort_by_key(|total| Reverse(total.line.time));
        profile
    }

    /// The records, with their images' numbers.
    pub fn images(&self) -> impl Iterator<Item = (usize, &Record)> {
        (1..).zip(&self.records).filter_map(|(image, record)| Some((image, record.as_ref()?)))
    }

    pub fn elapsed(&self) -> u64 {
        self.images().map(|(_, record)| record.elapsed).max().unwrap_or(0)
    }

    pub fn hints(&self) -> Vec<String> {
        let search = Search::new(self);
        let imbalances = self.totals.iter().filter_map(|total| search.hint(total)).take(HINTS_OF_A_KIND);
        let small = self.totals.iter().filter_map(Total::small_transfers).take(HINTS_OF_A_KIND);
        let missing = self.records.iter().filter(|record| record.is_none()).count();
        let gap = (missing > 0).then(|| format!("{missing} of the images sent no profile, and are left out"));
        imbalances.chain(small).chain(gap).collect()
    }
}

impl Total {
    fn small_transfers(&self) -> Option<String> {
        let Line { place, statement, calls, bytes, .. } = &self.line;
        let is_many = *calls >= MANY_CALLS * self.time_of_image.len() as u64;
        (["get", "put", "copy"].contains(&&**statement) && is_many && (1..=SMALL_BYTES).contains(&(bytes / calls)))
            .then(|| {
                let each = bytes / calls;
                format!("many small transfers at {place}: {calls} calls of {each} bytes. Move whole sections instead.")
            })
    }
}

pub fn duration(nanoseconds: u64) -> String {
    let (unit, name) =
        [(1e9, "s"), (1e6, "ms")].into_iter().find(|unit| nanoseconds as f64 >= unit.0).unwrap_or((1e3, "us"));
    format!("{:.2} {name}", nanoseconds as f64 / unit)
}
