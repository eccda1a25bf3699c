use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use fortran_tests::{Layout, Program, prefix, root, run};

const SOURCE: &str = "fortran-tests/jobs/icaf.c";

#[test]
fn a_c_program_runs_on_both_transports() {
    let program = Program::from_c(SOURCE, &["-lcaf_runtime"]);
    for layout in [Layout::OneHost, Layout::Fabric, Layout::Mixed] {
        for images in layout.pick(&[1, 3, 6]) {
            run(&mut layout.command(&program, images)).expect_ok();
        }
        run(layout.command(&program, 2).arg("abort")).expect_status(5);
    }
    run(Command::new(&program.path).arg("foreign")).expect_status(1).expect_text("MPI library");
}

pub fn names(text: &str, start: &str) -> BTreeSet<String> {
    let words = text.split(|each: char| !each.is_ascii_alphanumeric() && each != '_');
    words.filter(|word| word.starts_with(start)).map(str::to_owned).collect()
}

#[test]
fn the_headers_declare_just_what_is_exported() {
    let exports =
        run(Command::new("nm").args(["-D", "--defined-only"]).arg(prefix().join("lib/libcaf_runtime.so"))).output;
    for (header, start) in [("icaf.h", "for_rtl_"), ("caf_gfortran.h", "_gfortran_caf_")] {
        let header = prefix().join("include").join(header);
        run(Command::new("cc").args(["-fsyntax-only", "-Wall", "-Wpedantic", "-Werror"]).arg(&header)).expect_status(0);
        assert_eq!(names(&fs::read_to_string(header).unwrap(), start), names(&exports, start));
    }
    assert!(names(&exports, "for_rtl_").len() >= 30);
    assert_eq!(names(&fs::read_to_string(root().join(SOURCE)).unwrap(), "for_rtl_"), names(&exports, "for_rtl_"));
}
