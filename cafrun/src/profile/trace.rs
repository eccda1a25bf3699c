//! The profile in Chrome's trace format, which Perfetto opens. Each image is a process, and times are microseconds.

use super::analysis::Profile;
use serde_json::json;
use std::io::{self, Write};

pub fn write(file: &mut dyn Write, profile: &Profile) -> io::Result<()> {
    let microseconds = |nanoseconds: u64| nanoseconds as f64 / 1e3;
    let mut separator = "{\"traceEvents\":[";
    for (image, record) in profile.images() {
        let name = json!({"ph": "M", "pid": image, "name": "process_name", "args": {"name": format!("image {image}")}});
        let calls = record.trace.iter().filter_map(|span| {
            let line = record.lines.get(span.line)?;
            Some(json!({
                "ph": "X", "pid": image, "tid": image, "name": format!("{} {}", line.statement, line.place),
                "ts": microseconds(span.start), "dur": microseconds(span.length),
            }))
        });
        let shares = (0..).zip(&record.buckets).map(|(index, &(communicating, waiting))| {
            let percent = |time| 100 * time / record.bucket_width.max(1);
            json!({
                "ph": "C", "pid": image, "name": "percent", "ts": microseconds(index * record.bucket_width),
                "args": {"communicating": percent(communicating), "waiting": percent(waiting)},
            })
        });
        for event in [name].into_iter().chain(calls).chain(shares) {
            write!(file, "{}\n{event}", std::mem::replace(&mut separator, ","))?;
        }
    }
    writeln!(file, "\n]}}")
}
