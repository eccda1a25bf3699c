//! The profile as one HTML page, which draws itself from the data within it.

use super::analysis::{Profile, duration};
use serde_json::{Value, json};
use std::io::{self, Write};

pub fn write(file: &mut dyn Write, profile: &Profile, program: &str) -> io::Result<()> {
    let lines = profile.totals.iter().map(|total| &total.line).map(|line| {
        let (calls, bytes) = (line.calls.to_string(), line.bytes.to_string());
        json!([line.place, line.procedure, line.statement, calls, bytes, duration(line.time)])
    });
    let images = profile.images().map(|(image, record)| {
        json!({"image": image, "elapsed": record.elapsed, "times": record.times(), "width": record.bucket_width, "buckets": record.buckets})
    });
    let flows = profile.images().flat_map(|(_, record)| &record.flows);
    let data = json!({
        "title": format!("{program}: {} images over {}", profile.records.len(), duration(profile.elapsed())),
        "count": profile.records.len(),
        "elapsed": profile.elapsed(),
        "hints": profile.hints(),
        "lines": lines.collect::<Value>(),
        "images": images.collect::<Value>(),
        "flows": flows.map(|flow| json!([flow.from, flow.to, flow.calls, flow.bytes])).collect::<Value>(),
    });
    // Without this character, no name can end the script.
    let data = data.to_string().replace('<', "\\u003c");
    file.write_all(include_str!("page.html").replacen("PROFILE_DATA", &data, 1).as_bytes())
}
