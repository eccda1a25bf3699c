//! Runs a command with a deadline, so that a hang is a failure.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

/// By default, far longer than any test needs on a loaded machine.
static DEADLINE: LazyLock<Duration> = LazyLock::new(|| {
    Duration::from_secs(std::env::var("CAF_TEST_SECONDS").map_or(180, |seconds| seconds.parse().unwrap()))
});

pub struct Outcome {
    command: String,
    /// As a shell reports it.
    pub status: i32,
    pub output: String,
    pub errors: String,
}

impl Outcome {
    #[track_caller]
    pub fn expect(&self, holds: bool, what: &str) -> &Self {
        let Self { command, status, output, errors } = self;
        assert!(holds, "expected {what}\n{command}\nended with status {status}\n{output}{errors}");
        self
    }

    #[track_caller]
    pub fn expect_status(&self, status: i32) -> &Self {
        self.expect(self.status == status, &format!("status {status}"))
    }

    #[track_caller]
    pub fn expect_text(&self, text: &str) -> &Self {
        self.expect(self.output.contains(text) || self.errors.contains(text), &format!("{text:?}"))
    }

    /// The ending of a program that has passed its own checks.
    #[track_caller]
    pub fn expect_ok(&self) -> &Self {
        self.expect_status(0).expect(self.output.lines().any(|line| line.trim() == "ok"), "a line \"ok\"")
    }
}

/// A running command, in a process group of its own that is killed when this is dropped.
pub struct Job {
    command: String,
    child: Child,
    output: File,
    errors: File,
}

fn contents(file: &File) -> String {
    let mut bytes = vec![0; file.metadata().unwrap().len() as usize];
    file.read_exact_at(&mut bytes, 0).unwrap();
    String::from_utf8_lossy(&bytes).into_owned()
}

impl Job {
    pub fn start(command: &mut Command) -> Self {
        Self::with_input(command, Stdio::null())
    }

    pub fn with_input(command: &mut Command, input: impl Into<Stdio>) -> Self {
        let [output, errors] = [(); 2].map(|()| tempfile::tempfile().unwrap());
        command.stdin(input).stdout(output.try_clone().unwrap()).stderr(errors.try_clone().unwrap()).process_group(0);
        let child = command.spawn().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
        Self { command: format!("{command:?}"), child, output, errors }
    }

    pub fn pid(&self) -> i32 {
        self.child.id().cast_signed()
    }

    pub fn output(&self) -> String {
        contents(&self.output)
    }

    pub fn errors(&self) -> String {
        contents(&self.errors)
    }

    /// Waits until that many images have printed `pid IMAGE PROCESS`, and returns the processes in image order.
    pub fn image_pids(&self, images: usize) -> Vec<i32> {
        let mut found = Vec::new();
        eventually("all images have started", || {
            let numbers = |line: &str| line.strip_prefix("pid ")?.split(' ').map(|word| word.parse().ok()).collect();
            found = self.output().split_inclusive('\n').filter_map(|line| numbers(line.strip_suffix('\n')?)).collect();
            found.len() == images
        });
        found.sort();
        found.iter().map(|numbers: &Vec<i32>| numbers[1]).collect()
    }

    /// Signals the command, or one of the processes that it started.
    pub fn signal(&self, pid: i32, signal: i32) {
        // SAFETY: no pointer is passed.
        assert_eq!(unsafe { libc::kill(pid, signal) }, 0);
    }

    pub fn finish(mut self) -> Outcome {
        let start = Instant::now();
        let status = loop {
            if let Some(status) = self.child.try_wait().unwrap() {
                break status.code().or(status.signal().map(|signal| 128 + signal)).unwrap();
            }
            assert!(start.elapsed() < *DEADLINE, "{} hangs\n{}{}", self.command, self.output(), self.errors());
            std::thread::sleep((start.elapsed() / 8).clamp(Duration::from_millis(1), Duration::from_millis(20)));
        };
        Outcome { command: self.command.clone(), status, output: self.output(), errors: self.errors() }
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        if self.child.try_wait().is_ok_and(|status| status.is_none()) {
            // SAFETY: no pointer is passed. The group is the child's, which has not been reaped.
            unsafe { libc::kill(-self.pid(), libc::SIGKILL) };
            let _ = self.child.wait();
        }
    }
}

pub fn run(command: &mut Command) -> Outcome {
    Job::start(command).finish()
}

#[track_caller]
pub fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < *DEADLINE, "timed out before {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

pub fn is_alive(pid: i32) -> bool {
    let status = std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    status.rsplit_once(") ").is_some_and(|(_, fields)| !fields.starts_with(['Z', 'X']))
}
