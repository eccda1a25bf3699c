//! Checks an address that another process has sent, so that a wrong one is refused instead of crashing its owner.

use std::ops::Range;

use parking_lot::Mutex;

use crate::heap;
use crate::section::Section;

#[derive(Clone, Copy)]
pub enum Use {
    Read,
    Write,
}

/// The readable and the writable memory, in order, as last seen.
static MAPPED: Mutex<[Vec<Range<usize>>; 2]> = Mutex::new([Vec::new(), Vec::new()]);

/// The extent of `section`, if it is all memory of this process that allows that use.
#[inline]
pub fn checked(section: &Section, wanted: Use) -> Option<Range<usize>> {
    let extent = section.extent()?;
    (extent.is_empty() || (heap::owns(extent.start) && heap::owns(extent.end - 1)) || is_mapped(&extent, wanted))
        .then_some(extent)
}

fn is_mapped(extent: &Range<usize>, wanted: Use) -> bool {
    let covers = |ranges: &[Range<usize>]| {
        let first = ranges.get(ranges.partition_point(|range| range.end <= extent.start));
        first.is_some_and(|range| range.start <= extent.start && extent.end <= range.end)
    };
    let mut mapped = MAPPED.lock();
    covers(&mapped[wanted as usize]) || {
        *mapped = Default::default();
        for (range, line) in mappings() {
            for (ranges, _) in mapped.iter_mut().zip([" r", " rw"]).filter(|(_, access)| line.starts_with(access)) {
                match ranges.last_mut() {
                    Some(last) if last.end == range.start => last.end = range.end,
                    _ => ranges.push(range.clone()),
                }
            }
        }
        covers(&mapped[wanted as usize])
    }
}

/// This process's mappings in order, each with the rest of its line in `/proc/self/maps`.
pub fn mappings() -> Vec<(Range<usize>, String)> {
    let parse = |line: &str| {
        let (range, rest) = line.split_at(line.find(' ')?);
        let (start, end) = range.split_once('-')?;
        Some((usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?, rest.to_owned()))
    };
    String::from_utf8_lossy(&std::fs::read("/proc/self/maps").unwrap_or_default()).lines().filter_map(parse).collect()
}

#[test]
fn only_mapped_memory_passes() {
    let (heap, constant) = (vec![0u8; 1 << 20], "constant".as_ptr() as usize);
    let passes = |address, bytes, wanted| checked(&Section::scalar(address, bytes), wanted).is_some();
    assert!(passes(heap.as_ptr() as usize, heap.len(), Use::Write) && passes(constant, 8, Use::Read));
    assert!(!passes(constant, 8, Use::Write) && !passes(16, 8, Use::Read));
    assert!(!passes(heap.as_ptr() as usize, 1 << 46, Use::Read) && !passes(usize::MAX - 3, 8, Use::Read));
}
