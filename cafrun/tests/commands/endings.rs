use crate::support::*;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::FromRawFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Stdio;
use std::ptr::{null, null_mut};

#[test]
fn the_status_is_the_largest_stop_code() {
    for (codes, status) in [("0 0 0", 0), ("3 7 0", 7), ("0 256 0", 1), ("0 -2 0", 254)] {
        let script = format!("codes=({codes}); stopping ${{codes[PMI_RANK]}}; exit $((codes[PMI_RANK] ? 99 : 0))");
        assert_eq!(run(&mut job("-n 3", &script)), outcome(status, "", ""), "{codes}");
    }
}

#[test]
fn an_exit_status_counts_after_a_stop_without_a_code() {
    assert_eq!(run(&mut job("-n 3", "stopping 0; exit $PMI_RANK")), outcome(2, "", ""));
}

#[test]
fn a_failing_image_is_no_error() {
    let script = "if image 1; then failing; exit 3; elif image 2; then failing; kill -9 $$; fi; stopping 0";
    assert_eq!(run(&mut job("-n 3", script)), outcome(0, "", ""));
}

#[test]
fn the_first_error_wins_and_the_others_may_flush() {
    let script = "barrier; if image 2; then aborting 5; exit 6; fi; await_notice; aborting 7; kill -9 $$";
    assert_eq!(run(&mut job("-n 3", script)), outcome(5, "terminate\nterminate\n", ""));
}

#[test]
fn an_error_names_the_image_and_leaves_no_process() {
    for (end, status, error) in [
        ("exit 3", 3, "cafrun: image 2 exited with status 3\n"),
        ("kill -9 $$", 137, "cafrun: image 2 was killed by signal 9 (Killed)\n"),
        ("stopping 0; kill -9 $$", 137, "cafrun: image 2 was killed by signal 9 (Killed)\n"),
    ] {
        let script = format!("trap '' TERM; sleep 100 & echo $! $$; barrier; if image 2; then {end}; fi; wait");
        let result = run(&mut job("-n 3", &script));
        assert_eq!((result.0, &*result.2), (status, error));
        let states: Vec<_> = result.1.split_whitespace().map(|pid| state(pid.parse().unwrap())).collect();
        assert_eq!(states, [None; 6]);
    }
}

#[test]
fn an_error_spares_children_from_before_the_job() {
    let script = r#"exec > >(cat; echo spared); exec "$0" -n 1 false 2>/dev/null"#;
    assert_eq!(run(&mut shell(script)), outcome(1, "spared\n", ""));
}

#[test]
fn an_exit_without_notice_counts_as_stopped() {
    assert_eq!(run(&mut job("-n 2", "barrier; image 2 || await_notice")), outcome(0, "stopped 1\n", ""));
}

#[test]
fn a_killed_image_can_be_survived() {
    let script = "barrier; if image 2; then kill -9 $$; fi; await_notice; stopping 0";
    let error = "cafrun: image 2 was killed by signal 9 (Killed); the job goes on without it\n";
    assert_eq!(run(&mut job("-n 3 --survive-failures", script)), outcome(0, "failed 1\nfailed 1\n", error));
    let (status, _, error) = run(&mut job("-n 2 --survive-failures", "kill -9 $$"));
    assert_eq!((status, error.lines().last()), (137, Some("cafrun: every image has failed")));
}

#[test]
fn notices_wait_for_an_image_that_reads_late() {
    let script = "barrier; if image 1; then sleep 1; head -c $((399 * 8)) <&$CAF_CONTROL_FD | wc -c; fi";
    assert_eq!(run(&mut job("-n 400", script)), outcome(0, "3192\n", ""));
}

#[test]
fn no_image_survives_a_signal_to_the_launcher() {
    for number in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGKILL] {
        // The subshell is an image behind a wrapper script.
        let mut command = job("-n 2", "echo $$; (echo $BASHPID; await_notice >/dev/null); exec sleep 100");
        // SAFETY: `signal` is safe after a fork. The tests may have been started with it ignored.
        unsafe {
            command.pre_exec(move || {
                libc::signal(number, libc::SIG_DFL);
                Ok(())
            })
        };
        let mut launcher = command.spawn().unwrap();
        let pids = read_pids(launcher.stdout.as_mut().unwrap(), 4);
        signal(launcher.id(), number);
        assert_eq!(wait(&mut launcher).code(), (number != libc::SIGKILL).then_some(128 + number));
        eventually("the images ended", || pids.iter().all(|&pid| state(pid).is_none()));
        assert_eq!(io::read_to_string(launcher.stderr.unwrap()).unwrap(), "");
    }
}

#[test]
fn an_ignored_signal_stays_ignored() {
    let script = r#"trap '' HUP; "$0" -n 1 sh -c 'kill -HUP $PPID; sleep 0.2; echo alive'"#;
    assert_eq!(run(&mut shell(script)), outcome(0, "alive\n", ""));
}

#[test]
fn a_terminal_feeds_image_one_and_interrupts_quietly() {
    let (mut master, mut slave) = (0, 0);
    // SAFETY: both descriptors are new, and the optional arguments are null.
    let (mut keyboard, terminal) = unsafe {
        assert_eq!(libc::openpty(&mut master, &mut slave, null_mut(), null(), null()), 0);
        (File::from_raw_fd(master), File::from_raw_fd(slave))
    };
    let mut command = job("-n 2", "if image 1; then read -r; fi; echo $$; exec sleep 100");
    // SAFETY: the calls are safe after a fork.
    unsafe {
        command.stdin(terminal).pre_exec(|| {
            libc::signal(libc::SIGINT, libc::SIG_DFL);
            libc::setsid();
            libc::ioctl(0, libc::TIOCSCTTY, 0);
            Ok(())
        })
    };
    let mut launcher = command.spawn().unwrap();
    keyboard.write_all(b"input\n").unwrap();
    let pids = read_pids(launcher.stdout.as_mut().unwrap(), 2);
    keyboard.write_all(b"\x03").unwrap();
    assert_eq!(wait(&mut launcher).signal(), Some(libc::SIGINT));
    assert!(pids.iter().all(|&pid| state(pid).is_none()));
    assert_eq!(io::read_to_string(launcher.stderr.unwrap()).unwrap(), "");
}

#[test]
fn a_job_stops_and_continues_as_one() {
    let mut launcher = job("-n 2", "echo $$; read -r; barrier").stdin(Stdio::piped()).process_group(0).spawn().unwrap();
    let mut pids = read_pids(launcher.stdout.as_mut().unwrap(), 2);
    pids.push(launcher.id());
    let group = launcher.id().wrapping_neg();
    signal(group, libc::SIGTSTP);
    eventually("all stopped", || pids.iter().all(|&pid| state(pid) == Some('T')));
    signal(group, libc::SIGCONT);
    assert!(launcher.wait().unwrap().success());
}

#[test]
fn a_stalled_reader_does_not_delay_a_signal() {
    let mut launcher = job("-n 2", "echo $$ >&2; exec yes").spawn().unwrap();
    let pids = read_pids(launcher.stderr.as_mut().unwrap(), 2);
    eventually("the pipes filled", || pids.iter().chain([&launcher.id()]).all(|&pid| state(pid) == Some('S')));
    signal(launcher.id(), libc::SIGTERM);
    assert_eq!(wait(&mut launcher).code(), Some(143));
}

#[test]
fn lost_output_ends_the_job() {
    assert_eq!(run(&mut shell(r#"set -o pipefail; "$0" -n 3 yes | head -n 1"#)), outcome(141, "y\n", ""));
    let error = "cafrun: cannot write the output: No space left on device\n";
    assert_eq!(run(&mut shell(r#""$0" -n 2 echo x >/dev/full"#)), outcome(1, "", error));
}

#[test]
fn a_background_process_outlives_a_normal_ending_without_delaying_it() {
    let (status, output, _) = run(&mut job("-n 1", "sleep 100 & printf %s $!"));
    assert_eq!(status, 0);
    let pid = output.parse().unwrap();
    assert!(state(pid).is_some());
    signal(pid, libc::SIGKILL);
}
