//! This test executable plays the program, and starts itself from a constructor.

use crate::support::*;
use std::process::Command;

#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: extern "C" fn() = play_program;

extern "C" fn play_program() {
    if std::env::var_os("PLAY_PROGRAM").is_some() {
        if std::env::var_os("PMI_FD").is_none() {
            cafrun::start_self();
        }
        let arguments: Vec<_> = std::env::args().skip(1).collect();
        println!("{} {arguments:?}", std::env::var("PMI_SIZE").as_deref().unwrap_or("alone"));
        std::process::exit(if arguments == ["fail"] && std::env::var("PMI_RANK").unwrap() == "1" { 4 } else { 0 });
    }
}

fn program(variables: &[(&str, &str)], arguments: &[&str]) -> (i32, String, String) {
    let mut command = Command::new(std::env::current_exe().unwrap());
    run(command.env_clear().env("PLAY_PROGRAM", "1").envs(variables.iter().copied()).args(arguments))
}

#[test]
fn the_first_variable_gives_the_count() {
    let all = [("CAF_NUM_IMAGES", "3"), ("FOR_COARRAY_NUM_IMAGES", "2"), ("GFORTRAN_NUM_IMAGES", "1")];
    assert_eq!(program(&all, &["a b", ":", ""]), outcome(0, &"3 [\"a b\", \":\", \"\"]\n".repeat(3), ""));
    assert_eq!(program(&all[1..], &[]), outcome(0, "2 []\n2 []\n", ""));
    assert_eq!(program(&all[2..], &[]), outcome(0, "alone []\n", ""));
    assert_eq!(program(&[("CAF_NUM_IMAGES", "")], &[]).1.lines().count(), cafrun::job::available_cpus());
}

#[test]
fn the_program_ends_with_the_jobs_status() {
    let (status, _, error) = program(&[("CAF_NUM_IMAGES", "2")], &["fail"]);
    assert_eq!((status, &*error), (4, "cafrun: image 2 exited with status 4\n"));
}

#[test]
fn a_bad_count_is_named() {
    let error = "cafrun: GFORTRAN_NUM_IMAGES needs a positive whole number, not \"-1\"\n";
    assert_eq!(program(&[("GFORTRAN_NUM_IMAGES", "-1")], &[]), outcome(2, "", error));
}
