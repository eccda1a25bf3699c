use std::fs;
use std::process::Command;
use std::time::Duration;

use fortran_tests::{Job, Program, eventually, root, run};

use crate::build;

#[test]
fn a_job_of_256_images_runs() {
    run(&mut build("ring").on(256)).expect_ok().expect_text("256 images");
}

#[test]
fn repeated_allocations_and_teams_do_not_grow_memory() {
    run(&mut build("growth").on(2)).expect_ok();
}

#[test]
fn an_image_costs_under_2_mib_of_private_memory() {
    let kib = |command: &mut Command| run(command).expect_status(0).output.trim().parse::<u32>().unwrap();
    let sources = ["support/checks.f90", "jobs/footprint.f90"].map(|name| root().join("fortran-tests").join(name));
    let serial = Program::build(Command::new("gfortran").arg("-fcoarray=single").args(sources));
    let (own, with_runtime) = (kib(&mut Command::new(&serial.path)), kib(&mut build("footprint").on(64)));
    assert!(with_runtime < own + 2048, "{with_runtime} KiB against {own}");
}

/// The nanoseconds for which all threads of these processes have run.
fn cpu_time(pids: &[i32]) -> u64 {
    let threads = pids.iter().flat_map(|pid| fs::read_dir(format!("/proc/{pid}/task")).unwrap());
    let read = |thread: fs::DirEntry| fs::read_to_string(thread.path().join("schedstat")).unwrap();
    threads.map(|thread| read(thread.unwrap()).split(' ').next().unwrap().parse::<u64>().unwrap()).sum()
}

#[test]
fn waiting_images_use_no_cpu() {
    let (program, (input, typist)) = (build("waiting"), std::io::pipe().unwrap());
    let job = Job::with_input(&mut program.on(4), input);
    let pids = [job.image_pids(4), vec![job.pid()]].concat();
    eventually("half a second passes with under a millisecond of work", || {
        let before = cpu_time(&pids);
        std::thread::sleep(Duration::from_millis(500));
        cpu_time(&pids) - before < 1_000_000
    });
    drop(typist);
    job.finish().expect_status(0);
}
