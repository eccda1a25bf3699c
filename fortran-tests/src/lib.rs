//! Builds Fortran programs with an installed `caf`, and runs them under its launcher.
//!
//! | Variable | Meaning | Default |
//! |---|---|---|
//! | `CAF_TEST_PREFIX` | The installed tree | This checkout, installed in its target directory |
//! | `CAF_TEST_COMPILERS` | Compilers, separated by colons | `gfortran` |
//! | `CAF_TEST_LIBFABRIC` | A folder with another `libfabric.so.1`, which then runs most network tests | The system's |
//! | `CAF_TEST_SECONDS` | How long a command may take before it counts as hung | 180 |

mod job;
mod layout;

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

pub use job::{Job, Outcome, eventually, is_alive, run};
pub use layout::{Layout, layouts, use_other_libfabric};
use tempfile::TempDir;

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("the crate is in a workspace")
}

pub fn prefix() -> &'static Path {
    static PREFIX: LazyLock<PathBuf> = LazyLock::new(|| {
        env::var_os("CAF_TEST_PREFIX").map(|prefix| root().join(prefix)).unwrap_or_else(|| {
            let made = Command::new("make").arg("stage").current_dir(root()).output().expect("make is installed");
            assert!(made.status.success(), "{}", String::from_utf8_lossy(&made.stderr));
            root().join(env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into())).join("stage")
        })
    });
    &PREFIX
}

/// The launcher, asked for that many images.
pub fn cafrun(images: usize) -> Command {
    let mut command = Command::new(prefix().join("bin/cafrun"));
    command.args(["-n", &images.to_string()]);
    command
}

/// Says that a test cannot run on this machine. Where `CI` is set, that is a failure.
pub fn skip(reason: &str) {
    use std::io::Write;
    assert!(env::var_os("CI").is_none(), "cannot skip in CI: {reason}");
    // Written directly, since the test runner hides what `eprintln` prints.
    let _ = writeln!(std::io::stderr(), "skipped: {reason}");
}

pub struct Compiler {
    pub command: String,
    pub version: u32,
}

/// Oldest first.
pub fn compilers() -> &'static [Compiler] {
    static ALL: LazyLock<Vec<Compiler>> = LazyLock::new(|| {
        let listed = env::var("CAF_TEST_COMPILERS").unwrap_or_else(|_| "gfortran".into());
        let mut all: Vec<_> = listed.split(':').map(Compiler::named).collect();
        all.sort_by_key(|compiler| compiler.version);
        all
    });
    &ALL
}

/// The compiler that is simply called `gfortran`.
pub fn system_compiler() -> Compiler {
    Compiler::named("gfortran")
}

/// An executable in a folder of its own, which is removed with it.
pub struct Program {
    pub folder: TempDir,
    pub path: PathBuf,
}

impl Program {
    /// Completes `compiler` with an output file, and runs it in a new folder.
    pub fn build(compiler: &mut Command) -> Self {
        let folder = tempfile::tempdir().expect("a temporary folder can be made");
        let path = folder.path().join("program");
        run(compiler.arg("-o").arg(&path).current_dir(&folder)).expect_status(0);
        Self { folder, path }
    }

    /// Builds `source`, a C file within the checkout, against the installed tree.
    pub fn from_c(source: &str, flags: &[&str]) -> Self {
        let mut command = Command::new("cc");
        command.args(["-O2", "-Wall", "-Wextra", "-Werror"]).arg(root().join(source));
        command.arg("-I").arg(prefix().join("include")).arg("-L").arg(prefix().join("lib"));
        Self::build(command.args(["-Xlinker", "-rpath", "-Xlinker"]).arg(prefix().join("lib")).args(flags))
    }

    pub fn on(&self, images: usize) -> Command {
        let mut command = cafrun(images);
        command.arg(&self.path).current_dir(&self.folder);
        command
    }
}

impl Compiler {
    fn named(command: &str) -> Self {
        let printed = run(Command::new(command).arg("-dumpversion")).output;
        let version = printed.trim().split('.').next().and_then(|major| major.parse().ok());
        Self { command: command.into(), version: version.expect("the compiler prints its version") }
    }

    pub fn caf(&self) -> Command {
        let mut command = Command::new(prefix().join("bin/caf"));
        command.env("CAF_FC", &self.command);
        command
    }

    /// Builds `source`, a path within the checkout, with the module `checks`.
    pub fn build(&self, source: impl AsRef<Path>, flags: &[&str]) -> Program {
        // The compiler's own code for coarrays draws warnings about uninitialised values.
        let warnings = ["-Wall", "-Werror", "-Wno-uninitialized", "-Wno-maybe-uninitialized"];
        let sources = [root().join("fortran-tests/support/checks.f90"), root().join(source)];
        Program::build(self.caf().args(["-O2", "-cpp"]).args(warnings).args(sources).args(flags))
    }
}
