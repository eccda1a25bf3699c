use std::fs;
use std::process::Command;

use fortran_tests::{Job, cafrun, eventually, is_alive};

use crate::build;

/// Kills one process of a waiting job of four: image `victim`, or the launcher.
fn kill(command: &mut Command, victim: Option<usize>) -> fortran_tests::Outcome {
    let (input, _typist) = std::io::pipe().unwrap();
    let job = Job::with_input(command, input);
    let pids = job.image_pids(4);
    // Memory without a name cannot be left behind.
    let maps = fs::read_to_string(format!("/proc/{}/maps", pids[0])).unwrap();
    assert!(maps.lines().filter(|line| line.contains(" rw-s ")).all(|line| line.contains("/memfd:")), "{maps}");
    job.signal(victim.map_or(job.pid(), |image| pids[image - 1]), libc::SIGKILL);
    let outcome = job.finish();
    eventually("all images have gone", || !pids.iter().any(|&pid| is_alive(pid)));
    outcome
}

#[test]
fn killing_an_image_or_the_launcher_leaves_nothing() {
    let program = build("waiting");
    let mut by_itself = Command::new(&program.path);
    by_itself.env("CAF_NUM_IMAGES", "4").current_dir(&program.folder);
    for command in [&mut program.on(4), &mut by_itself] {
        kill(command.env("TMPDIR", program.folder.path()), Some(3)).expect_status(137).expect_text("image 3");
        kill(command, None).expect_status(137);
    }
    let names = fs::read_dir(&program.folder).unwrap().map(|entry| entry.unwrap().file_name());
    assert_eq!(names.filter(|name| name != "program" && name != "checks.mod").count(), 0);
}

#[test]
fn a_killed_image_can_count_as_failed() {
    let (program, (input, typist)) = (build("waiting"), std::io::pipe().unwrap());
    let job = Job::with_input(cafrun(4).arg("--survive-failures").arg(&program.path), input);
    job.signal(job.image_pids(4)[2], libc::SIGKILL);
    drop(typist);
    job.finish().expect_status(0).expect_text("failed: 3\n");
}
