//! The programs that users read and run: the examples, and the wide benchmark.

use std::process::Command;

use fortran_tests::{Compiler, Outcome, Program, compilers, layouts, prefix, root, run, system_compiler};

/// Runs an example with every compiler and layout, and gives `check` each outcome with its number of images.
fn run_example(name: &str, arguments: &[&str], check: impl Fn(&Outcome, usize)) {
    let cores = std::thread::available_parallelism().unwrap().get();
    for compiler in compilers() {
        let program = compiler.build(format!("examples/{name}.f90"), &[]);
        for layout in layouts(compiler) {
            for images in layout.pick(&[1, 3, (cores + 1).max(8)]) {
                check(run(layout.command(&program, images).args(arguments)).expect_status(0), images);
            }
        }
    }
}

#[test]
fn heat_cools_alike_on_any_number_of_images() {
    run_example("heat", &["500", "20"], |outcome, images| {
        outcome.expect_text(&format!("20 steps, {images} images")).expect_text("peak temperature  0.99967");
    });
}

#[test]
fn the_task_farm_does_each_task_once() {
    run_example("task_farm", &[], |outcome, images| {
        outcome.expect_text(&format!("9592 primes up to 100000, found by {} workers", images - 1));
    });
}

#[test]
fn each_team_finds_pi() {
    run_example("teams", &[], |outcome, images| {
        outcome.expect_text(&format!("arctangent: pi = 3.14159265 from a team of {}\n", images.div_ceil(2)));
        if images > 1 {
            outcome.expect_text(&format!("arcsine: pi = 3.14159265 from a team of {}\n", images / 2));
        }
    });
}

#[test]
fn survivors_redo_the_work_of_a_failed_image() {
    run_example("recovery", &[], |outcome, images| {
        let failed = usize::from(images > 1);
        let sum: u64 = (1..=120_000).map(|i: u64| i * i).sum();
        outcome.expect_text(&format!("sum {sum}, passes {}, failed images {failed}\n", 1 + failed));
    });
}

/// The wide benchmark's rows for two images, up to a size that takes no time.
fn small_rows() -> Vec<String> {
    let elements = |row: &str| -> usize {
        row.rsplit('-').next().unwrap().split('x').filter_map(|extent| extent.parse::<usize>().ok()).product()
    };
    let listed = run(&mut Command::new(root().join("benchmarks/wide/rows.sh")));
    let rows = listed.expect_status(0).output.lines();
    rows.filter(|row| !row.contains('@') && elements(row) <= 20_000).map(String::from).collect()
}

/// Runs the small rows, and returns those that the program has. Each of them must pass its check.
fn passing_rows(compiler: &Compiler, sources: &[&str], flags: &[&str]) -> Vec<String> {
    let sources = sources.iter().map(|name| root().join("benchmarks/wide").join(name));
    let program = Program::build(compiler.caf().args(sources).args(flags));
    let mut rows = small_rows();
    let outcome = run(program.on(2).args(&rows).env("WIDE_SECONDS", "0"));
    outcome.expect_status(0).expect(outcome.output.lines().count() == rows.len(), "a line for each row");
    outcome.expect(!outcome.output.contains("wrong"), "no wrong value");
    rows.retain(|row| !outcome.output.lines().any(|line| line == format!("{row} absent")));
    rows
}

#[test]
fn the_wide_benchmark_passes_its_checks_in_fortran() {
    let sources =
        ["harness.f90", "elements.f90", "transfers.F90", "collectives.F90", "synchronization.f90", "wide.F90"];
    assert_eq!(passing_rows(compilers().last().unwrap(), &sources, &[]), small_rows());
}

#[test]
fn the_wide_benchmark_passes_its_checks_in_c() {
    let include = format!("-I{}", prefix().join("include").display());
    let rows = passing_rows(&system_compiler(), &["harness.f90", "c_rows.c", "wide.F90"], &["-DC_ROWS", &include]);
    for kind in ["put-", "get-", "co_", "sync-", "lock-", "event-", "atomic-"] {
        assert!(rows.iter().any(|row| row.starts_with(kind)), "C has no row that starts with {kind}");
    }
}
