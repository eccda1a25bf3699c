//! An image stays an ordinary process, whatever it is built with or run under.

use std::process::Command;

use fortran_tests::{Compiler, Layout, Program, cafrun, compilers, run};

/// It reaches heap, static and stack memory of other images.
const POINTERS: &str = "fortran-tests/programs/component/pointer.f90";

/// The oldest and the newest, which describe coindexed access in different ways.
fn extremes() -> impl Iterator<Item = &'static Compiler> {
    compilers().iter().step_by((compilers().len() - 1).max(1))
}

#[test]
fn a_job_runs_under_valgrind() {
    for compiler in extremes() {
        let program = compiler.build(POINTERS, &[]);
        run(cafrun(2).args(["valgrind", "-q", "--undef-value-errors=no", "--error-exitcode=9"]).arg(&program.path))
            .expect_ok();
    }
}

#[test]
fn a_job_runs_with_the_address_sanitizer() {
    for compiler in extremes() {
        run(compiler.build(POINTERS, &["-fsanitize=address"]).on(3).env("ASAN_OPTIONS", "detect_leaks=0")).expect_ok();
    }
}

#[test]
fn a_leak_checker_finds_nothing_of_the_runtime() {
    for compiler in extremes() {
        let program = compiler.build("fortran-tests/jobs/ring.f90", &["-fsanitize=address"]);
        for layout in [Layout::OneHost, Layout::Mixed] {
            run(&mut layout.command(&program, 3)).expect_status(0);
        }
    }
}

/// Static data then has the same address in all images, so following another's pointer would give one's own value.
#[test]
fn a_program_at_a_fixed_address_runs() {
    for compiler in extremes() {
        let program = compiler.build(POINTERS, &["-fno-pie", "-no-pie"]);
        run(&mut program.on(3)).expect_ok();
        run(cafrun(3).args(["setarch", "-R"]).arg(&program.path)).expect_ok();
    }
}

#[test]
fn a_job_runs_within_limits_on_its_address_space_and_stack() {
    for compiler in extremes() {
        let program = compiler.build(POINTERS, &[]);
        for limit in ["-v 4194304", "-s unlimited"] {
            let mut shell = Command::new("sh");
            shell.args(["-c", &format!("ulimit {limit} && exec \"$0\"")]).arg(&program.path);
            run(shell.env("CAF_NUM_IMAGES", "3")).expect_ok();
        }
    }
}

#[test]
fn the_library_can_be_loaded_by_dlopen() {
    let host = Program::from_c("fortran-tests/jobs/host.c", &[]);
    for compiler in extremes() {
        let plugin = compiler.build("fortran-tests/jobs/plugin.f90", &["-shared", "-fPIC"]);
        run(host.on(3).arg(&plugin.path)).expect_ok();
    }
}

#[test]
fn a_forked_child_cannot_write_to_other_images() {
    run(&mut crate::build("forked_put").on(3)).expect_ok();
}
