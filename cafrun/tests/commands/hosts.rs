//! Jobs on several hosts whose agents all run on this machine.

use crate::support::*;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::process::Command;

fn spread(options: &str, script: &str) -> Command {
    job(&format!("--launcher fork {options}"), script)
}

/// A job on the hosts `a` and `b`, where `ssh` is a script that gets the remote command in `$remote`.
fn through(ssh: &str, script: &str) -> (i32, String, String) {
    let directory = tempfile::tempdir().unwrap();
    let prelude = r#"while [ "$1" != -- ]; do shift; done; host=$2; shift 2; remote=$*; cd /;"#;
    std::fs::write(directory.path().join("ssh"), [prelude, ssh].concat()).unwrap();
    let mut command = job("-hosts a:1,b:1", script);
    run(command.env("CAF_SSH", "sh ssh").env("DISPLAY", "root").env("KEPT", "root").current_dir(&directory))
}

#[test]
fn images_learn_their_host() {
    let script = "barrier
        echo $PMI_RANK $PMI_SIZE $CAF_HOST $MPI_LOCALRANKID $MPI_LOCALNRANKS";
    let (_, output, _) = run(&mut spread("-hosts a:2,b:1 -n 4", script));
    assert_eq!(sorted(&output), ["0 4 a 0 3", "1 4 a 1 3", "2 4 b 0 1", "3 4 a 2 3"]);
    let mapping = "pmi 'cmd=get key=PMI_process_mapping'; if image 5; then echo ${reply##*=}; fi";
    assert_eq!(run(&mut spread("-hosts a:3,b:2", mapping)), outcome(0, "(vector,(0,1,3),(1,1,2))\n", ""));
}

#[test]
fn names_of_this_machine_need_no_ssh() {
    let names = |options| run(job(options, "echo ${CAF_HOST-none}").env("CAF_SSH", "false").env("CAF_HOST", "old")).1;
    assert_eq!(sorted(&names("-hosts localhost,127.0.0.1 -ppn 1")), ["127.0.0.1", "localhost"]);
    assert_eq!(names("-hosts localhost:1"), "localhost\n");
    assert_eq!(names("-n 1"), "none\n");
}

#[test]
fn arguments_and_variables_reach_hosts_as_any_bytes() {
    let odd = [&b"a \xff\n'$(x)"[..], &[b'y'; 9000]].concat();
    let mut command = spread("-hosts a:1", r#"printf '<%s>' "$0" "$1" "$ODD""#);
    let output = command.arg("").arg(OsStr::from_bytes(&odd)).env("ODD", OsStr::from_bytes(&odd)).output().unwrap();
    assert_eq!(output.stdout, [&b"<><"[..], &odd, b"><", &odd, b">"].concat());
}

#[test]
fn a_login_changes_only_what_belongs_to_its_host() {
    let ssh = r#"yes Welcome | head -n 20000; printf 'no newline'; echo warning >&2
        DISPLAY=$host KEPT=login EXTRA=login exec sh -c "$remote""#;
    let (status, output, error) = through(ssh, "echo $DISPLAY $KEPT ${EXTRA-none} *");
    assert_eq!((status, sorted(&output), &*error), (0, vec!["a root none ssh", "b root none ssh"], ""));
}

#[test]
fn no_image_starts_unless_every_host_answers() {
    let ssh =
        r#"if [ $host = b ]; then sleep 0.2; printf 'banner\nno route\r\n' >&2; exit 255; fi; exec sh -c "$remote""#;
    assert_eq!(through(ssh, "echo started"), outcome(1, "", "cafrun: cannot start on host b: no route\n"));
    let missing = run(&mut job("-launcher-exec ./absent -hosts a", "true"));
    assert_eq!(missing, outcome(1, "", "cafrun: cannot run \"./absent\" to reach host a: No such file or directory\n"));
}

#[test]
fn a_missing_program_names_its_host() {
    let result = run(&mut shell(r#""$0" --launcher fork -host a sleep 100 : -host b ./absent"#));
    assert_eq!(result, outcome(127, "", "cafrun: on host b: cannot run \"./absent\": No such file or directory\n"));
}

#[test]
fn input_reaches_the_first_image_alone() {
    let counted = run(&mut shell(r#"seq 300000 | "$0" --launcher fork -hosts a:1,b:1 wc -l"#));
    assert_eq!(sorted(&counted.1), ["0", "300000"]);
    let endless = run(&mut shell(r#"yes | "$0" --launcher fork -hosts a:1,b:1 head -n 1"#));
    assert_eq!(endless, outcome(0, "y\n", ""));
}

#[test]
fn lines_of_different_hosts_never_mix() {
    let script = "for i in 1 2 3; do head -c 700000 /dev/zero | tr '\\0' $PMI_RANK; echo; done; echo $PMI_RANK >&2";
    let (status, output, error) = run(&mut spread("-hosts a:2,b:2", script));
    let expected: Vec<_> = (0..12).map(|line| (line / 3).to_string().repeat(700_000)).collect();
    assert!(sorted(&output) == expected);
    assert_eq!((status, sorted(&error)), (0, vec!["0", "1", "2", "3"]));
}

#[test]
fn a_slow_reader_holds_remote_images_back() {
    let script =
        r#""$0" --launcher fork -hosts a:1,b:1 sh -c 'yes | head -n 5000000; touch done' | (sleep 1; ls; wc -l)"#;
    let directory = tempfile::tempdir().unwrap();
    assert_eq!(run(shell(script).current_dir(&directory)), outcome(0, "10000000\n", ""));
}

#[test]
fn endings_cross_hosts() {
    let stopped = run(&mut spread("-hosts a:1,b:1", "barrier; stopping $((PMI_RANK + 3)); await_notice"));
    assert_eq!(stopped, outcome(4, "finished\nfinished\n", ""));
    let aborted = run(&mut spread("-hosts a:1,b:1", "barrier; if image 2; then aborting 5; else await_notice; fi"));
    assert_eq!(aborted, outcome(5, "terminate\n", ""));
}

#[test]
fn an_image_that_leaves_before_the_finish_is_announced() {
    for (leave, heard) in [("stopping 0", "stopped 1\n"), ("failing", "failed 1\n")] {
        let script = format!("barrier; if image 2; then {leave}; else await_notice; fi");
        assert_eq!(run(&mut spread("-hosts a:1,b:1", &script)), outcome(0, heard, ""));
    }
}

#[test]
fn an_error_or_a_lost_host_leaves_no_process() {
    for (end, status, error) in [
        ("exit 3", 3, "image 3 exited with status 3"),
        ("kill -9 $PPID", 1, "lost host b: its agent has ended"),
        ("kill $PPID", 1, "lost host b: the agent received signal 15"),
        ("unreachable 0", 1, "lost host a: image 3 cannot reach image 1 over the network"),
    ] {
        // The pause lets the numbers leave the host before it is lost.
        let script =
            format!("trap '' TERM; sleep 100 & echo $! $$; barrier; if image 3; then sleep 0.3; {end}; fi; wait");
        let result = run(&mut spread("-hosts a:2,b:1", &script));
        assert_eq!((result.0, result.2), (status, format!("cafrun: {error}\n")));
        let pids: Vec<u32> = result.1.split_whitespace().map(|pid| pid.parse().unwrap()).collect();
        assert_eq!(pids.len(), 6);
        eventually("all were gone", || pids.iter().all(|&pid| state(pid).is_none()));
    }
}

#[test]
fn a_host_that_is_lost_after_its_images_is_still_named() {
    let script = "if image 2; then (sleep 0.5; kill -9 $PPID) & else sleep 100; fi";
    let error = "cafrun: lost host b: its agent has ended\n";
    assert_eq!(run(&mut spread("-hosts a:1,b:1", script)), outcome(1, "", error));
}

#[test]
fn a_lost_host_can_be_survived() {
    for (cause, reason) in [
        ("if image 3; then kill -9 $PPID; fi", "its agent has ended"),
        ("if image 1; then unreachable 2; fi", "image 1 cannot reach image 3 over the network"),
    ] {
        let script = format!(
            "barrier; {cause}; image 1 || exec sleep 100
            await_notice; await_notice; stopping 0; unreachable 1; await_notice"
        );
        let error = format!("cafrun: lost host b: {reason}; the job goes on without it\n");
        let result = run(&mut spread("--survive-failures -hosts a:1,b:2", &script));
        assert_eq!(result, outcome(0, "failed 1\nfailed 2\nfinished\n", &error));
    }
}

#[test]
fn no_host_outlives_the_launcher() {
    for (number, status) in [(libc::SIGTERM, Some(143)), (libc::SIGKILL, None)] {
        let script = "sleep 100 & printf '%s\\n' $! $$ $PPID; wait";
        let mut launcher = spread("-hosts a:1,b:1", script).spawn().unwrap();
        let pids = read_pids(launcher.stdout.as_mut().unwrap(), 6);
        signal(launcher.id(), number);
        assert_eq!(wait(&mut launcher).code(), status);
        eventually("all were gone", || pids.iter().all(|&pid| state(pid).is_none()));
    }
}
