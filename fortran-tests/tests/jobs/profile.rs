//! `cafrun --profile`, and images under debuggers.

use std::fs;
use std::io::Write;
use std::process::Command;

use fortran_tests::{Compiler, Job, Layout, Outcome, Program, cafrun, compilers, root, run, skip, system_compiler};

const SOURCE: &str = "fortran-tests/jobs/profiled.f90";
const LIKE_CALLS: &str = "fortran-tests/jobs/like_calls.f90";

fn build(compiler: &Compiler) -> Program {
    compiler.build(SOURCE, &["-g"])
}

pub fn launch(program: &Program, layout: Layout, options: &[&str]) -> Command {
    let plain = layout.command(program, 4);
    let mut command = Command::new(plain.get_program());
    command.envs(plain.get_envs().filter_map(|(name, value)| Some((name, value?))));
    command.args(options).args(plain.get_args()).current_dir(&program.folder);
    command
}

/// The `file:line` that has this comment, in either program.
fn place(comment: &str) -> String {
    let find = |path: &str| {
        let source = fs::read_to_string(root().join(path)).unwrap();
        let index = source.lines().position(|line| line.ends_with(&format!("! {comment}")))?;
        Some(format!("{}:{}", path.rsplit('/').next()?, index + 1))
    };
    [SOURCE, LIKE_CALLS].into_iter().find_map(find).unwrap()
}

fn expect_row(outcome: &Outcome, calls_bytes_statement: &str, comment: &str) {
    let row = format!(" {calls_bytes_statement} {}", place(comment));
    let is_row = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ").ends_with(&row);
    outcome.expect(outcome.errors.lines().any(is_row), &row);
}

fn is_installed(program: &str) -> bool {
    let is_found = Command::new(program).arg("--version").output().is_ok();
    if !is_found {
        skip(&format!("{program} is not installed"));
    }
    is_found
}

#[test]
fn planted_faults_are_named_with_exact_counts() {
    for program in compilers().iter().map(build) {
        for layout in [Layout::OneHost, Layout::Mixed] {
            let outcome = run(&mut launch(&program, layout, &["--profile-trace", "trace.json"]));
            outcome.expect_status(0).expect_text("preloaded: []");
            outcome.expect_text(&format!("small transfers at {}: 20000 calls of 4 bytes", place("element-wise")));
            outcome.expect_text(&format!("load imbalance before SYNC ALL at {}", place("imbalance")));
            expect_row(&outcome, "4 0 SYNC ALL", "imbalance");

            let read = |name| fs::read_to_string(program.folder.path().join(name)).unwrap();
            let page = read("caf-profile.html");
            // The last is a put to image 1 of a team, which is image 3 of the job.
            for data in [r#""get","20000","80000""#, r#""get","4","1600""#, "[1,4,5001,20400]", "[4,3,1,28]"] {
                outcome.expect(page.contains(data), data);
            }
            assert!(read("trace.json").contains(&format!("\"SYNC ALL {}\"", place("imbalance"))));
        }
    }
}

#[test]
fn every_statement_keeps_its_own_place_and_a_wait_is_traced_to_the_busy_image() {
    for compiler in compilers() {
        let outcome = run(&mut launch(&compiler.build(LIKE_CALLS, &["-O2"]), Layout::OneHost, &["--profile"]));
        expect_row(outcome.expect_status(0), "10 0 SYNC ALL", "first branch");
        expect_row(&outcome, "30 0 SYNC ALL", "second branch");
        outcome.expect_text(" 3              0    SYNC MEMORY  ");
        outcome.expect_text("END PROGRAM  the main program\n");
        let start = format!("load imbalance before SYNC IMAGES at {}:", place("workers"));
        let is_hint = |line: &str| line.contains(&start) && line.ends_with("while image 1 is busy.");
        outcome.expect(outcome.errors.lines().any(is_hint), "a hint that names image 1");
    }
}

#[test]
fn the_calls_of_threads_are_all_counted_for_their_images() {
    for compiler in compilers() {
        let program = compiler.build("fortran-tests/jobs/profiled_threads.f90", &["-g", "-O0", "-fopenmp"]);
        let outcome = run(&mut launch(&program, Layout::OneHost, &["--profile"]));
        let page = fs::read_to_string(program.folder.path().join("caf-profile.html")).unwrap();
        outcome.expect_status(0).expect(page.matches(r#""600000","2400000""#).count() == 4, "four exact lines");
        for flow in ["[2,1,800000,3200000]", "[3,1,200000,800000]", "[4,1,200000,800000]", "[1,2,1200000,4800000]"] {
            outcome.expect(page.contains(flow), flow);
        }
    }
}

#[test]
fn a_profile_survives_error_termination() {
    let program = build(&system_compiler());
    for layout in [Layout::OneHost, Layout::Mixed] {
        let outcome = run(launch(&program, layout, &["--profile"]).arg("error"));
        expect_row(outcome.expect_status(3), "4 0 SYNC ALL", "imbalance");
    }
}

#[test]
fn a_browser_draws_the_page_and_keeps_names_as_text() {
    if !is_installed("chromium") {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let source = folder.path().join("<!--<script><img src=x>&.f90");
    fs::copy(root().join(SOURCE), &source).unwrap();
    let program = system_compiler().build(source, &["-g"]);
    for images in [4, 256] {
        run(cafrun(images).arg("--profile").arg(&program.path).current_dir(&folder)).expect_status(0);
        let mut browser = Command::new("chromium");
        browser.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]);
        browser.args(["--disable-background-networking", "--disable-component-update", "--dump-dom"]);
        // SAFETY: it has no arguments.
        browser.args((unsafe { libc::geteuid() } == 0).then_some("--no-sandbox"));
        browser.arg(format!("--user-data-dir={}", folder.path().join(format!("browser{images}")).display()));
        let outcome = run(browser.arg(folder.path().join("caf-profile.html")));
        outcome.expect_text("data-drawn=\"yes\"").expect_text("<td>&lt;!--&lt;script&gt;&lt;img src=x&gt;&amp;.f90:");
        outcome.expect(!outcome.output.contains("<img"), "no element made from a name");
    }
}

#[test]
fn only_the_chosen_images_run_under_valgrind() {
    if is_installed("valgrind") {
        let options = ["--label", "--under", "1,3-3:valgrind --tool=none"];
        let outcome = run(&mut launch(&build(&system_compiler()), Layout::OneHost, &options));
        let banners = outcome.expect_status(0).errors.lines().filter(|line| line.contains("Command:"));
        let mut labels: Vec<_> = banners.map(|line| &line[..3]).collect();
        labels.sort();
        assert_eq!(labels, ["[1]", "[3]"]);
    }
}

#[test]
fn gdb_stops_at_a_crash_and_reads_the_input() {
    if !is_installed("gdb") {
        return;
    }
    let program = build(&system_compiler());
    let outcome = run(&mut launch(&program, Layout::OneHost, &["--gdb", "2"]));
    outcome.expect_status(0).expect(!outcome.output.contains("(gdb) "), "no prompt after a normal exit");
    for layout in [Layout::OneHost, Layout::Mixed] {
        let (input, mut keyboard) = std::io::pipe().unwrap();
        let job = Job::with_input(launch(&program, layout, &["--gdb", "4"]).arg("crash"), input);
        fortran_tests::eventually("gdb's prompt", || job.output().contains("(gdb) "));
        keyboard.write_all(b"print 6 * 7\nquit\n").unwrap();
        let outcome = job.finish();
        outcome
            .expect_status(128 + libc::SIGABRT)
            .expect_text("SIGABRT")
            .expect_text("in profiled")
            .expect_text("= 42");
        outcome.expect(
            !outcome.errors.contains("Undefined command") && !outcome.output.contains("Warning"),
            "no complaint",
        );
    }
    run(launch(&program, Layout::OneHost, &["--gdb", "4"]).arg("crash")).expect_status(128 + libc::SIGABRT);
}

#[test]
fn gdb_lets_the_signals_of_the_runtime_pass() {
    if !is_installed("gdb") {
        return;
    }
    let (program, (input, keyboard)) = (crate::build("waiting"), std::io::pipe().unwrap());
    let job = Job::with_input(&mut launch(&program, Layout::OneHost, &["--gdb", "1"]), input);
    job.image_pids(4);
    job.signal(job.pid(), libc::SIGUSR1);
    fortran_tests::eventually("image 1 has answered", || job.errors().contains("image 1: running"));
    drop(keyboard);
    let asked = job.finish();
    let ended = run(launch(&build(&system_compiler()), Layout::OneHost, &["--gdb", "3"]).arg("error"));
    for (outcome, status) in [(asked, 0), (ended, 3)] {
        outcome.expect_status(status).expect(!outcome.output.contains("received signal"), "no stop");
    }
}

#[test]
fn a_bad_choice_of_images_gets_one_line() {
    for (value, complaint) in [("2", "a command"), ("3-2:env", "rising"), ("1,1:env", "second"), ("5:env", "has 4")] {
        let outcome = run(cafrun(4).args(["--under", value, "true"]));
        outcome.expect_status(2).expect_text(complaint).expect(outcome.errors.lines().count() == 1, "one line");
    }
}
