//! What the runtime says about a job that is stuck, slow or crashing.

use std::thread::sleep;
use std::time::Duration;

use fortran_tests::{Job, Layout, Program, cafrun, compilers, eventually, run, system_compiler, use_other_libfabric};

use crate::build;

#[test]
fn a_job_that_reads_input_or_is_suspended_is_no_deadlock_and_says_where_it_is() {
    let program = build("waiting");
    for layout in [Layout::OneHost, Layout::Fabric] {
        let (input, typist) = std::io::pipe().unwrap();
        let job = Job::with_input(&mut layout.command(&program, 4), input);
        let pids = job.image_pids(4);
        sleep(Duration::from_millis(1500));
        job.signal(job.pid(), libc::SIGUSR1);
        eventually("all images have answered", || job.errors().lines().count() == 4);
        for line in ["image 1: running at waiting.f90:15", "image 2: waiting in EVENT WAIT for a post at waiting.f90"] {
            assert!(job.errors().contains(line), "{}", job.errors());
        }
        // Image 2 gets its post, but cannot act on it.
        job.signal(pids[1], libc::SIGSTOP);
        drop(typist);
        sleep(Duration::from_millis(2500));
        job.signal(pids[1], libc::SIGCONT);
        job.finish().expect_status(0);
    }
}

#[test]
fn without_debug_information_a_report_names_the_procedure_and_a_fault_is_told_once() {
    let program = system_compiler().build("fortran-tests/programs/error/mismatches.f90", &["-g0", "-O0"]);
    run(program.on(2).arg("index")).expect_text("\n  in the main program\n");
    for layout in [Layout::OneHost, Layout::Fabric, Layout::Mixed] {
        for (fault, status) in [("crash", 139), ("index", 1)] {
            let ended = run(layout.command(&program, 6).arg(fault));
            ended.expect_status(status).expect(ended.errors.matches("in the main program").count() == 1, "one report");
            ended.expect(!ended.errors.contains("in main"), "no frame of the compiler's");
        }
    }
}

#[test]
fn a_crash_that_the_job_survives_does_not_silence_a_later_error() {
    let program = build("crash_then_error");
    for transport in ["auto", "fabric"] {
        let mut command = cafrun(3);
        use_other_libfabric(&mut command).env("CAF_TRANSPORT", transport).arg("--survive-failures").arg(&program.path);
        run(&mut command).expect_status(1).expect_text("image 2: Segmentation fault").expect_text("4 is out of range");
    }
}

#[test]
fn one_image_and_a_job_under_another_launcher_can_deadlock_too() {
    let program = system_compiler().build("fortran-tests/programs/error/no_deadlock.f90", &["-fopenmp", "-DFORGET"]);
    run(&mut program.on(1)).expect_status(1).expect_text("deadlock");
    run(std::process::Command::new("mpiexec.mpich").args(["-n", "3"]).arg(&program.path)).expect_text("deadlock");
}

#[test]
fn a_thread_that_is_older_than_the_runtime_can_still_act() {
    run(&mut Program::from_c("fortran-tests/jobs/early_thread.c", &["-lcaf_runtime", "-pthread"]).on(2)).expect_ok();
}

#[test]
fn a_sum_whose_kind_is_in_doubt_is_right_or_names_the_setting_that_settles_it() {
    for compiler in compilers() {
        let program = compiler.build("fortran-tests/jobs/wide_complex.f90", &["-O0"]);
        let outcome = run(&mut program.on(2));
        outcome.expect(outcome.output == "ok\n" || outcome.errors.contains("CAF_WIDE_REAL"), "the sum or a refusal");
        run(program.on(2).env("CAF_WIDE_REAL", "10")).expect_ok();
    }
}

#[test]
fn a_crash_of_a_forked_child_does_not_silence_that_of_an_image() {
    run(&mut build("crashing_child").on(3)).expect_status(134).expect_text("image 2: Aborted\n  at crashing_child.f90");
}
