use crate::support::*;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::process::Command;

fn cafrun(words: &str) -> (i32, String, String) {
    run(Command::new(CAFRUN).args(words.split_whitespace()))
}

#[test]
fn images_learn_their_place() {
    let script = "echo $PMI_RANK $PMI_SIZE $MPI_LOCALRANKID $MPI_LOCALNRANKS $CAF_HOST_CPUS $KEPT";
    let (_, output, _) = run(job("-n 2", script).env("PMI_RANK", "7").env("PMI_SIZE", "9").env("KEPT", "yes"));
    let cpus = cafrun::job::available_cpus();
    assert_eq!(sorted(&output), [format!("0 2 0 2 {cpus} yes"), format!("1 2 1 2 {cpus} yes")]);
}

#[test]
fn the_default_is_an_image_per_core() {
    assert_eq!(cafrun("echo x").1, "x\n".repeat(cafrun::job::available_cpus()));
}

#[test]
fn a_thousand_images_run_with_the_callers_file_limit() {
    let result = run(&mut shell(r#"ulimit -Sn 100; "$0" -n 1024 sh -c 'ulimit -Sn'"#));
    assert_eq!(result, outcome(0, &"100\n".repeat(1024), ""));
}

#[test]
fn a_low_hard_file_limit_is_named() {
    let error = "cafrun: 50 images need 316 open files, and the limit is 100 (ulimit -Hn)\n";
    assert_eq!(run(&mut shell(r#"ulimit -n 100; "$0" -n 50 echo x"#)), outcome(1, "", error));
}

#[test]
fn images_inherit_the_callers_signal_state() {
    for traps in ["", "trap '' HUP PIPE CHLD;"] {
        let probe = "grep -E '^Sig(Blk|Ign)' /proc/self/status";
        let direct = run(&mut shell(&format!("{traps} exec {probe}")));
        assert_eq!(run(&mut shell(&format!(r#"{traps} exec "$0" -n 1 {probe}"#))), direct);
    }
}

#[test]
fn images_get_the_callers_descriptors_and_only_two_more() {
    let count = |launcher| run(&mut shell(&format!("{launcher} ls /proc/self/fd 3</dev/null"))).1.lines().count();
    assert_eq!(count(r#""$0" -n 3"#), 3 * (count("") + 2));
    assert_eq!(run(&mut shell(r#""$0" -n 1 sh -c 'echo x >&3' 3>&1"#)), outcome(0, "x\n", ""));
}

#[test]
fn closed_standard_descriptors_do_no_harm() {
    assert_eq!(run(&mut shell(r#""$0" -n 2 sh -c 'cat && echo x && echo y >&2' <&- >&-"#)), outcome(0, "", "y\ny\n"));
}

#[test]
fn arguments_are_any_bytes() {
    let arguments = ["-n".as_ref(), "".as_ref(), OsStr::from_bytes(b"a \xff\n'")];
    let output = Command::new(CAFRUN).args(["-n", "1", "printf", "<%s>"]).args(arguments).output().unwrap();
    assert_eq!(output.stdout, b"<-n><><a \xff\n'>");
}

#[test]
fn a_bare_name_is_found_in_the_working_directory() {
    let directory = tempfile::tempdir().unwrap();
    let script = r#"echo 'echo found' > my-image; chmod +x my-image; "$0" -n 1 my-image"#;
    assert_eq!(run(shell(script).current_dir(&directory)), outcome(0, "found\n", ""));
}

#[test]
fn images_are_bound_apart_unless_too_many_or_told_otherwise() {
    let probe = "grep Cpus_allowed_list /proc/self/status";
    let unbound = run(&mut shell(probe)).1;
    let cpus: usize = run(&mut shell("env -u OMP_NUM_THREADS nproc")).1.trim().parse().unwrap();
    let bound = cafrun(&format!("-n {cpus} {probe}")).1;
    let mut lists = sorted(&bound);
    lists.dedup();
    assert_eq!(lists.len(), cpus);
    assert!(!bound.contains([',', '-']), "{bound}");
    assert_eq!(cafrun(&format!("-n {cpus} --bind-to none {probe}")).1, unbound.repeat(cpus));
    assert_eq!(cafrun(&format!("-n {} {probe}", cpus + 1)).1, unbound.repeat(cpus + 1));
}

#[test]
fn mistakes_get_one_line() {
    for (words, status, error) in [
        ("-n 3 ./absent", 127, r#"cannot run "./absent": No such file or directory"#),
        ("sleep 100 : /dev/null", 126, r#"cannot run "/dev/null": Permission denied"#),
        ("-n 2", 2, "no program to run (see cafrun --help)"),
        ("-n", 2, "-n needs a value"),
        ("-n2 true", 2, r#"unknown option "-n2" (see cafrun --help)"#),
        ("-n 0 true", 2, r#"-n needs a positive whole number, not "0""#),
        ("-np 2x true", 2, r#"-np needs a positive whole number, not "2x""#),
        ("-n 1 -np 1 true", 2, "-np is given twice for one program"),
        ("-n 99999999999999999999 true", 2, "-n asks for 99999999999999999999 images, and the limit is 16384"),
        ("-n 16384 true : true", 2, "the job has 16385 images, and the limit is 16384"),
        ("--bind-to moon true", 2, r#"--bind-to takes core or none, not "moon""#),
        ("--label=no true", 2, "--label takes no value"),
        ("true :", 2, "':' needs a program on each side"),
    ] {
        assert_eq!(cafrun(words), outcome(status, "", &format!("cafrun: {error}\n")), "{words}");
    }
}

#[test]
fn inquiries_start_nothing() {
    assert_eq!(
        cafrun("--dry-run -n 2 a it's : b").1,
        "1 localhost a 'it'\\''s'\n2 localhost a 'it'\\''s'\n3 localhost b\n"
    );
    let shown = cafrun("-s --oversubscribe --allow-run-as-root -np=4 --reenable-auto-cleanup -l a b : c");
    assert_eq!(shown, outcome(0, "cafrun --label -n 4 a b : -n 1 c\n", ""));
    assert!(cafrun("--help").1.contains("-n, -np N"));
    assert!(cafrun("-V").1.contains(env!("CARGO_PKG_VERSION")));
}

#[test]
fn inquiries_show_wrappers_and_the_profiler() {
    let directory = tempfile::tempdir().unwrap();
    let script = r#"set -e; mkdir bin lib; cp "$0" bin; touch lib/libcaf_profile.so app; unset LD_PRELOAD
        bin/cafrun --dry-run -n 2 --under '2:valgrind -q' app x
        bin/cafrun --show -n 4 --under '2-3:valgrind -q' --gdb 4 app
        [[ $(uname -m) == x86_64 ]] || exit 0
        for inquiry in --dry-run --show; do bin/cafrun $inquiry -n 1 --profile app | sed "s|$(pwd -P)|HERE|"; done"#;
    let mut expected = vec![
        "1 localhost app x",
        "2 localhost valgrind -q ./app x",
        "cafrun --under '2-3:valgrind -q' --gdb 4 -n 4 app",
    ];
    if cfg!(target_arch = "x86_64") {
        expected.push("1 localhost env LD_PRELOAD=HERE/lib/libcaf_profile.so app");
        expected.push("cafrun --profile-page caf-profile.html -n 1 -env LD_PRELOAD HERE/lib/libcaf_profile.so app");
    }
    assert_eq!(run(shell(script).current_dir(&directory)), outcome(0, &(expected.join("\n") + "\n"), ""));
}
