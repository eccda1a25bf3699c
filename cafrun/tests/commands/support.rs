use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

pub const CAFRUN: &str = env!("CARGO_BIN_EXE_cafrun");

/// A job whose images run `script`, with the functions of `image.sh`.
pub fn job(options: &str, script: &str) -> Command {
    let mut command = Command::new(CAFRUN);
    command.args(options.split_whitespace()).args(["bash", "-c", &[include_str!("image.sh"), script].concat()]);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// A shell script in which `$0` is the launcher.
pub fn shell(script: &str) -> Command {
    let mut command = Command::new("bash");
    command.args(["-c", script, CAFRUN]);
    command
}

/// The status, standard output and standard error.
pub fn run(command: &mut Command) -> (i32, String, String) {
    let output = command.output().unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    (output.status.code().expect("the command exits"), text(&output.stdout), text(&output.stderr))
}

pub fn outcome(status: i32, output: &str, error: &str) -> (i32, String, String) {
    (status, output.into(), error.into())
}

pub fn sorted(text: &str) -> Vec<&str> {
    let mut lines: Vec<_> = text.lines().collect();
    lines.sort_unstable();
    lines
}

/// The process numbers on the first lines of a job's output.
pub fn read_pids(output: impl Read, count: usize) -> Vec<u32> {
    BufReader::new(output).lines().take(count).map(|line| line.unwrap().trim().parse().unwrap()).collect()
}

pub fn signal(pid: u32, signal: i32) {
    // SAFETY: no pointer is passed.
    assert_eq!(unsafe { libc::kill(pid.cast_signed(), signal) }, 0);
}

/// The state letter from `/proc`, while the process is alive.
pub fn state(pid: u32) -> Option<char> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    status.rsplit_once(") ")?.1.chars().next().filter(|state| !"ZX".contains(*state))
}

pub fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(30), "timed out before {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// Waits for the command without reading its output.
pub fn wait(child: &mut Child) -> std::process::ExitStatus {
    eventually("the launcher ended", || child.try_wait().unwrap().is_some());
    child.wait().unwrap()
}
