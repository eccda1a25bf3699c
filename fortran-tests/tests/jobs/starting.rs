use std::process::Command;

use fortran_tests::{Job, Layout, Program, compilers, eventually, prefix, root, run};

use crate::build;
use crate::profile::launch;

const RING: [&str; 2] = ["fortran-tests/support/checks.f90", "fortran-tests/jobs/ring.f90"];

#[test]
fn a_program_starts_its_own_images() {
    let ring = build("ring");
    let names = ["CAF_NUM_IMAGES", "FOR_COARRAY_NUM_IMAGES", "GFORTRAN_NUM_IMAGES"];
    for first in 0..names.len() {
        let variables = names.iter().zip(["3", "4", "5"]).skip(first);
        run(Command::new(&ring.path).envs(variables)).expect_ok().expect_text(&format!("{} images", first + 3));
    }
    let cores = std::thread::available_parallelism().unwrap();
    run(&mut Command::new(&ring.path)).expect_ok().expect_text(&format!("{cores} images"));
    let refused = run(Command::new(&ring.path).env("CAF_NUM_IMAGES", "many"));
    refused.expect(refused.status != 0, "a failure").expect_text("CAF_NUM_IMAGES");
}

#[test]
fn plain_gfortran_links_the_shared_and_the_static_library() {
    let lib = prefix().join("lib");
    for compiler in compilers() {
        for library in ["-lcaf_runtime", "-l:libcaf_runtime.a"] {
            let mut command = Command::new(&compiler.command);
            command.arg("-fcoarray=lib").args(RING.map(|source| root().join(source))).arg("-L").arg(&lib).arg(library);
            let ring = Program::build(&mut command);
            run(ring.on(3).env("LD_LIBRARY_PATH", &lib)).expect_ok();
        }
    }
}

#[test]
fn an_installed_tree_can_be_moved() {
    let home = tempfile::tempdir().unwrap();
    let moved = home.path().join("a tree, moved");
    run(Command::new("cp").arg("-a").arg(prefix()).arg(&moved)).expect_status(0);
    let ring = Program::build(Command::new(moved.join("bin/caf")).args(RING.map(|source| root().join(source))));
    run(Command::new("ldd").arg(&ring.path)).expect_text("a tree, moved");
    run(Command::new(moved.join("bin/cafrun")).args(["-np", "2"]).arg(&ring.path)).expect_ok();
}

#[test]
fn a_wrong_setting_is_named() {
    run(build("ring").on(2).env("CAF_HEAP", "big")).expect_status(1).expect_text("CAF_HEAP is \"big\"");
}

#[test]
fn a_job_that_is_asked_for_its_status_while_it_starts_says_who_is_missing_and_goes_on() {
    let ring = build("ring");
    let folder = ring.folder.path();
    std::fs::write(folder.join("late"), r#"echo held; until [ -e "$GATE" ]; do sleep 0.01; done; exec "$@""#).unwrap();
    for (index, layout) in [Layout::OneHost, Layout::Mixed, Layout::Fabric].into_iter().enumerate() {
        let gate = folder.join(format!("gate{index}"));
        let job = Job::start(launch(&ring, layout, &["--under", "4:sh late"]).env("GATE", &gate));
        eventually("image 4 is held", || job.output().contains("held"));
        eventually("the others wait for it", || {
            job.signal(job.pid(), libc::SIGUSR1);
            (1..=3).all(|image| job.errors().contains(&format!("image {image}: waiting for the others to join")))
        });
        std::fs::write(gate, "").unwrap();
        job.finish().expect_ok().expect_text("image 4: has not joined the job");
    }
}

#[test]
fn a_job_of_one_image_outlives_a_request_for_its_status() {
    let (program, (input, typist)) = (build("waiting"), std::io::pipe().unwrap());
    let job = Job::with_input(&mut program.on(1), input);
    job.image_pids(1);
    job.signal(job.pid(), libc::SIGUSR1);
    eventually("the answer", || job.errors().contains("image 1: running"));
    drop(typist);
    job.finish().expect_status(0);
}
