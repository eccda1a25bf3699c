//! Every way to install the runtime and to build with it, tried from outside the checkout.

mod build_systems;
mod cargo_install;
mod libraries;
mod manuals;
mod mistakes;
mod packages;

use std::env;
use std::path::Path;
use std::process::Command;

use fortran_tests::{Compiler, Outcome, compilers, prefix, root, run, skip};
use tempfile::TempDir;

/// A home folder that holds the files of `project/`, and `heat.f90`.
struct User {
    home: TempDir,
}

/// `works PROGRAM` runs the project's program, with the launcher that is first in `PATH`.
/// `refuses TEXT COMMAND...` expects the command to fail with that text.
const FUNCTIONS: &str = r#"
works() { cafrun -n 3 "$@" | grep -x '3 images agree'; }
heats() { caf -O2 heat.f90 -o heat && cafrun -n 2 ./heat 40 10 | grep '10 steps, 2 images'; }
links_to() { ldd "$1" | grep 'libcaf_runtime.so.1 => ' | grep -F "$2"; }
refuses() { ! "${@:2}" 2>refusal && grep -F -e "$1" refusal; }
stands_alone() { ! ldd "$1" | grep libcaf; }
"#;

impl User {
    fn new() -> Self {
        let user = Self { home: tempfile::tempdir().unwrap() };
        user.run(r#"cp -R "$CHECKOUT/fortran-tests/project/." "$CHECKOUT/examples/heat.f90" ."#);
        user
    }

    /// A script that stops at its first failure. `TREE` is an installed tree, whose commands are in `PATH`.
    fn shell(&self, script: &str) -> Command {
        let path = env::var_os("PATH").unwrap();
        let path = env::join_paths([prefix().join("bin")].into_iter().chain(env::split_paths(&path))).unwrap();
        let mut command = Command::new("bash");
        command.args(["-euxo", "pipefail", "-c", &[FUNCTIONS, script].concat()]).current_dir(&self.home);
        command.env("PATH", path).env("TREE", prefix()).env("CHECKOUT", root());
        for name in ["LD_LIBRARY_PATH", "CAF_FC", "FC", "XDG_DATA_HOME", "MAKEFLAGS"] {
            command.env_remove(name);
        }
        command
    }

    #[track_caller]
    fn run(&self, script: &str) -> Outcome {
        succeed(&mut self.shell(script))
    }

    /// The same, with `GFORTRAN` and `MAJOR` set.
    #[track_caller]
    fn run_with(&self, compiler: &Compiler, script: &str) -> Outcome {
        succeed(self.shell(script).env("GFORTRAN", &compiler.command).env("MAJOR", compiler.version.to_string()))
    }

    fn path(&self) -> &Path {
        self.home.path()
    }
}

#[track_caller]
fn succeed(command: &mut Command) -> Outcome {
    let outcome = run(command);
    outcome.expect_status(0);
    outcome
}

/// Whether the tools are installed. If not, the test is skipped.
fn has(tools: &[&str]) -> bool {
    let is_installed =
        |tool: &str| env::split_paths(&env::var_os("PATH").unwrap()).any(|folder| folder.join(tool).is_file());
    tools.iter().find(|tool| !is_installed(tool)).inspect(|tool| skip(&format!("{tool} is not installed"))).is_none()
}

/// One compiler on each side of the change of interface in gfortran 15, if there are such.
fn oldest_and_newest() -> impl Iterator<Item = &'static Compiler> {
    compilers().iter().take(1).chain(compilers()[1..].last())
}
