//! Whether the program's other threads could still act.

use std::fs;

pub fn own() -> i32 {
    rustix::thread::gettid().as_raw_nonzero().get()
}

/// The numbers of this process's threads.
pub fn all() -> impl Iterator<Item = i32> {
    fs::read_dir("/proc/self/task")
        .into_iter()
        .flatten()
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
}

/// How often a thread has run, if only another thread can make it run again: it sleeps on a futex with no time
/// limit, as an idle OpenMP thread or one that joins another does. The runtime's own threads count as 0.
pub fn wake_ups_if_inert(thread: i32) -> Option<usize> {
    let read = |name| fs::read_to_string(format!("/proc/self/task/{thread}/{name}")).ok();
    if read("comm")?.starts_with("caf-") {
        return Some(0);
    }
    let call = read("syscall")?;
    let words: Vec<_> = call.split(' ').collect();
    let is_inert = words[0] == libc::SYS_futex.to_string() && words.get(4) == Some(&"0x0");
    read("schedstat").filter(|_| is_inert)?.split_whitespace().nth(2)?.parse().ok()
}
