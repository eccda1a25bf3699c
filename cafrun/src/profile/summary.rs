//! The profile in a screenful of text.

use super::analysis::{Profile, duration};

const LISTED_IMAGES: usize = 8;
const LISTED_LINES: usize = 10;

pub fn lines(profile: &Profile) -> Vec<String> {
    let mut lines = vec![format!("profile of {} images over {}", profile.records.len(), duration(profile.elapsed()))];
    let row = |name: &str, [a, b, c]: [String; 3]| format!("{name:>12} {a:>14} {b:>14} {c:>14}");
    lines.push(row("image", ["computing", "communicating", "waiting"].map(String::from)));
    lines.extend(image_rows(profile).into_iter().map(|(name, times)| row(&name, times.map(duration))));
    lines.push(row("time", ["calls", "bytes", "statement"].map(String::from)) + "  line");
    for line in profile.totals.iter().take(LISTED_LINES).map(|total| &total.line) {
        let columns = [line.calls.to_string(), line.bytes.to_string(), line.statement.clone()];
        lines.push(format!("{}  {}", row(&duration(line.time), columns), line.place));
    }
    lines.extend(profile.hints());
    // Names come from files, and must not steer the terminal.
    lines.iter().map(|line| line.replace(char::is_control, "?")).collect()
}

/// Every image, or for many the mean and those that compute least and most.
fn image_rows(profile: &Profile) -> Vec<(String, [u64; 3])> {
    let mut rows: Vec<_> = profile.images().map(|(image, record)| (image.to_string(), record.times())).collect();
    if rows.len() <= LISTED_IMAGES {
        return rows;
    }
    rows.sort_by_key(|(_, [computing, ..])| *computing);
    let mean = [0, 1, 2].map(|kind| rows.iter().map(|(_, times)| times[kind]).sum::<u64>() / rows.len() as u64);
    let (idlest, busiest) = (&rows[0], &rows[rows.len() - 1]);
    vec![
        (format!("idlest {}", idlest.0), idlest.1),
        ("mean".into(), mean),
        (format!("busiest {}", busiest.0), busiest.1),
    ]
}
