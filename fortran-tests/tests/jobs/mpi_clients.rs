//! Other people's bindings on the MPI library, jobs that spawn jobs, and what the library declares and exports.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use fortran_tests::{Compiler, Layout, Program, cafrun, prefix, root, run};

use crate::c_interface::names;
use crate::clusters::expect_in_rig;

const MPICH_HEADERS: &str = "-I/usr/include/x86_64-linux-gnu/mpich";

/// What Intel's `libicaf.so` imports.
const NEEDED_BY_INTEL: &str = "Init Finalize Finalized Abort Alloc_mem Free_mem Comm_rank Comm_size Comm_dup Comm_split
    Comm_free Comm_group Comm_create_group Group_incl Send Recv Iprobe Barrier Bcast Reduce Allreduce Allgather Op_create
    Type_contiguous Type_create_struct Type_commit Type_free Type_size Type_get_extent Win_create Win_allocate
    Win_create_dynamic Win_attach Win_detach Win_free Win_set_errhandler Win_fence Win_lock Win_unlock Get Put
    Fetch_and_op Compare_and_swap";

fn library() -> PathBuf {
    prefix().join("lib/caf-mpi")
}

/// Puts our library before any folder that the command has already.
fn on_our_library(command: &mut Command) -> &mut Command {
    let given = command.get_envs().find(|(name, _)| *name == "LD_LIBRARY_PATH").and_then(|(_, value)| value);
    let folders = [library()].into_iter().chain(given.map(PathBuf::from));
    command.env("LD_LIBRARY_PATH", std::env::join_paths(folders).unwrap())
}

/// It is built against our own header.
fn family() -> Program {
    let [headers, library] = [prefix().join("include/caf-mpi"), library()].map(|path| path.display().to_string());
    let flags = ["-I", &headers, "-L", &library, "-Xlinker", "-rpath", "-Xlinker", &library, "-lmpi"];
    Program::from_c("fortran-tests/jobs/mpi/family.c", &flags)
}

fn python_with_mpi4py() -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("mpi4py");
    if !folder.join("bin/pip").exists() {
        run(Command::new("python3").args(["-m", "venv"]).arg(&folder)).expect_status(0);
    }
    run(Command::new(folder.join("bin/pip")).args(["install", "--only-binary=:all:", "mpi4py==4.1.2"]))
        .expect_status(0);
    folder.join("bin/python")
}

#[test]
fn mpi4py_spawns_fortran_children_and_builds_a_graph_with_them() {
    let source = root().join("fortran-tests/jobs/mpi");
    let child = Program::build(Command::new("mpifort.mpich").args(["-Wall", "-Werror"]).arg(source.join("child.f90")));
    let (python, script) = (python_with_mpi4py(), source.join("parent.py"));
    let arguments = [script.as_os_str(), child.folder.path().as_os_str()];
    run(on_our_library(Command::new(&python).args(arguments))).expect_ok();
    run(cafrun(1).arg("--mpi-library").arg(&python).args(arguments)).expect_ok();
    run(Command::new(library().join("bin/mpiexec")).args(["-n", "2"]).arg(&python).args(arguments)).expect_ok();
}

#[test]
fn a_job_spawns_another_and_waits_for_it() {
    let program = family();
    let mut under_mpich = Command::new("mpiexec.mpich");
    under_mpich.args(["-n", "2"]).arg(&program.path);
    let layouts = [Layout::OneHost, Layout::Fabric, Layout::Mixed].map(|layout| layout.command(&program, 3));
    for mut command in layouts.into_iter().chain([Command::new(&program.path), under_mpich]) {
        run(command.arg("finish")).expect_ok().expect_text("the children have ended");
    }
}

#[test]
fn a_child_without_the_secret_is_turned_away() {
    run(family().on(2).arg("wrong_secret")).expect_ok().expect_text("the other job did not answer");
}

#[test]
fn children_start_on_the_host_that_is_named() {
    let script = r#"cafrun -hosts h1:2 "$PWD/program" finish h2"#;
    expect_in_rig("hosts 2", &family(), script, &["ok\n", "the children have ended"]);
}

#[test]
fn errors_end_every_job_with_their_status() {
    let program = family();
    run(program.on(2).arg("fatal")).expect_status(6).expect_text("MPI_Send: invalid rank");
    run(program.on(2).arg("late_status")).expect_status(7);
    run(program.on(2).arg("child_aborts")).expect_status(5).expect_text("the spawned job");
    // The pipe stays open until the children have ended too.
    let script = r#"set -o pipefail; "$0" parent_aborts | cat"#;
    run(Command::new("bash").args(["-c", script]).arg(&program.path)).expect_status(5);
}

#[test]
fn a_program_can_use_coarrays_and_the_library_together() {
    let program = Compiler { command: "mpifort.mpich".into(), version: 0 }.build("fortran-tests/jobs/hybrid.f90", &[]);
    for layout in [Layout::OneHost, Layout::Fabric, Layout::Mixed] {
        run(on_our_library(&mut layout.command(&program, 3))).expect_ok();
    }
    run(on_our_library(Command::new("mpiexec.mpich").args(["-n", "3"]).arg(&program.path))).expect_ok();
}

/// The names of functions have a small letter, unlike those of data.
fn functions(text: &str) -> BTreeSet<String> {
    names(text, "MPI_").into_iter().filter(|name| name.contains(char::is_lowercase)).collect()
}

fn symbols(option: &str, file: impl AsRef<OsStr>) -> String {
    run(Command::new("nm").args(["-D", option]).arg(file)).expect_status(0).output.clone()
}

/// The words between two markers in a file of the checkout, as names of functions.
fn listed(file: &str, start: &str, end: &str) -> BTreeSet<String> {
    let text = fs::read_to_string(root().join(file)).unwrap();
    let list = text.rsplit_once(start).unwrap().1.split_once(end).unwrap().0;
    list.split_whitespace().map(|name| format!("MPI_{name}")).collect()
}

fn unsupported() -> BTreeSet<String> {
    listed("mpi-abi/src/unsupported.rs", "unsupported! {", "}")
}

fn working() -> BTreeSet<String> {
    &functions(&symbols("--defined-only", library().join("libmpi.so.12"))) - &unsupported()
}

#[test]
fn all_that_intels_coarray_library_imports_works() {
    let needed: BTreeSet<_> = NEEDED_BY_INTEL.split_whitespace().map(|name| format!("MPI_{name}")).collect();
    assert_eq!((needed.len(), &needed - &working()), (43, BTreeSet::new()));
}

#[test]
fn the_manual_lists_just_what_is_unsupported() {
    assert_eq!(listed("docs/mpi.md", "```text", "```"), unsupported());
}

#[test]
fn the_header_declares_just_what_works_and_agrees_with_mpich() {
    let header = fs::read_to_string(prefix().join("include/caf-mpi/mpi.h")).unwrap();
    let prototypes: Vec<_> = header.lines().filter(|line| line.starts_with("CAF_MPI(")).collect();
    let name = |line: &&str| format!("MPI_{}", line.split(", ").nth(1).unwrap());
    assert_eq!(prototypes.iter().map(name).collect::<BTreeSet<_>>(), working());

    let constants = header.lines().filter_map(|line| line.strip_prefix("#define MPI_")?.split(' ').next());
    let differs = |name: &&str| ["VERSION", "SUBVERSION"].contains(name) || name.ends_with("DUP_FN");
    let values = constants.filter(|name| !differs(name)).map(|name| format!("(long)MPI_{name}"));
    let sizes = ["Status", "Aint", "Offset", "Count", "File"].map(|name| format!("sizeof(MPI_{name})"));
    let prints: String = values.chain(sizes).map(|value| format!("printf(\"{value} %lx\\n\", {value});\n")).collect();
    // Declaring our prototypes again after MPICH's is an error if they differ.
    let again = "#undef CAF_MPI\n#define CAF_MPI(result, name, ...) result MPI_##name(__VA_ARGS__);";
    let folder = tempfile::tempdir().unwrap();
    let source = folder.path().join("constants.c");
    let includes = "#include <mpi.h>\n#include <stdio.h>";
    fs::write(&source, format!("{includes}\n{again}\n{}\nint main(void) {{\n{prints}}}\n", prototypes.join("\n")))
        .unwrap();
    let [ours, theirs] = [format!("-I{}/include/caf-mpi", prefix().display()), MPICH_HEADERS.into()].map(|headers| {
        let program = Program::build(Command::new("cc").arg(headers).arg(&source).arg(library().join("libmpi.so")));
        run(on_our_library(&mut Command::new(&program.path))).expect_status(0).output.clone()
    });
    ours.lines().zip(theirs.lines()).for_each(|(ours, theirs)| assert_eq!(ours, theirs));
    assert!(ours.lines().count() > 200);
}
