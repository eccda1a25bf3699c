//! Runs the programs of `mpi/`, built against MPICH's own header, on our MPI library.

use std::fs;

use fortran_tests::{Layout, Program, prefix, root, run};

#[test]
fn every_mpi_program_passes_in_every_layout() {
    let sources = fs::read_dir(root().join("fortran-tests/mpi")).unwrap().map(|entry| entry.unwrap().path());
    let sources: Vec<_> = sources.filter(|path| path.extension().is_some_and(|extension| extension == "c")).collect();
    assert!(sources.len() >= 3);
    let library = prefix().join("lib/caf-mpi");
    for source in sources {
        // MPICH's header makes this compiler warn of its own MPI_STATUSES_IGNORE.
        let mut compiler = std::process::Command::new("mpicc.mpich");
        compiler
            .args(["-O1", "-Wall", "-Wextra", "-Werror", "-Wno-stringop-overflow", "-Wno-stringop-overread"])
            .arg(source);
        // This kind of run path comes before LD_LIBRARY_PATH, which a layout may set.
        let program =
            Program::build(compiler.args(["-Wl,--disable-new-dtags", "-Xlinker", "-rpath", "-Xlinker"]).arg(&library));
        run(std::process::Command::new("ldd").arg(&program.path)).expect_text("caf-mpi");
        for layout in [Layout::OneHost, Layout::Fabric, Layout::Mixed] {
            for ranks in layout.pick(&[1, 3, 6]) {
                run(&mut layout.command(&program, ranks)).expect_ok();
            }
        }
    }
}
