//! The command that `caf` runs. The files in `packaging` give other build systems the same flags, as a test checks.

use crate::built_in::Note;
use crate::{installation, shell, sys};
use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::Path;
use std::process::Command;

pub const STATIC_OPTION: &str = "-static-libcaf";
const VARIABLE: &str = "CAF_FC";
const DEFAULT: &str = "gfortran";
const MODULES: &str = "include/caf-fortran";
const OLDEST_GFORTRAN: u32 = 11;
const STOP_BEFORE_LINKING: &[&str] = &["-c", "-E", "-S", "-fsyntax-only", "-M", "-MM"];
/// Options whose value may be the next word, which is then neither an input nor an option of the driver.
const TAKE_A_VALUE: &[&str] = &[
    "-o",
    "-x",
    "-I",
    "-J",
    "-L",
    "-D",
    "-U",
    "-B",
    "-T",
    "-u",
    "-z",
    "-e",
    "-MF",
    "-MT",
    "-MQ",
    "-include",
    "-imacros",
    "-isystem",
    "-iquote",
    "-idirafter",
    "-isysroot",
    "-Xlinker",
    "-Xassembler",
    "-Xpreprocessor",
    "--param",
    "--sysroot",
    "-fintrinsic-modules-path",
    "-dumpbase",
    "-dumpdir",
    "-wrapper",
];

/// How far the compiler goes with some arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// There is no input, as in `-dumpversion`. A library would count as one, and start the linker.
    Query,
    Compile,
    Link,
}

impl Stage {
    pub fn of(arguments: &[OsString]) -> Self {
        let has_input = without_values(arguments).any(|word| is_input(&word));
        let links = !without_values(arguments).any(|word| STOP_BEFORE_LINKING.contains(&&*word));
        match (has_input, links) {
            (false, _) => Self::Query,
            (true, false) => Self::Compile,
            (true, true) => Self::Link,
        }
    }
}

/// The options and inputs.
fn without_values(arguments: &[OsString]) -> impl Iterator<Item = Cow<'_, str>> {
    let mut words = arguments.iter().map(|word| word.to_string_lossy());
    std::iter::from_fn(move || words.next().inspect(|word| _ = TAKE_A_VALUE.contains(&&**word).then(|| words.next())))
}

fn is_input(word: &str) -> bool {
    word == "-" || word.starts_with("-l") || !word.starts_with('-')
}

fn is_only_c(arguments: &[OsString]) -> bool {
    without_values(arguments).all(|word| if is_input(&word) { word.ends_with(".c") } else { !word.starts_with("-x") })
}

fn with_path(option: &str, path: &Path) -> OsString {
    OsString::from_iter([option.as_ref(), path.as_os_str()])
}

pub struct Compiler {
    /// The program, and any arguments that are part of it, as in `ccache gfortran`.
    pub words: Vec<OsString>,
}

impl Compiler {
    pub fn from_environment() -> Result<Self, String> {
        let words = shell::split_command(std::env::var_os(VARIABLE).unwrap_or_default(), DEFAULT);
        // A link with that name serves builds that insist on it, and would run itself for ever.
        if words[0] == DEFAULT && std::env::args_os().next().is_some_and(|own_name| own_name == DEFAULT) {
            return Err(format!("{DEFAULT:?} leads back to caf: set {VARIABLE} to the real compiler's path"));
        }
        Ok(Self { words })
    }

    /// The compiler with no arguments.
    pub fn bare(&self) -> Command {
        let mut command = Command::new(&self.words[0]);
        // Without the variable, a compiler that leads back to `caf` gets gfortran instead of looping.
        command.args(&self.words[1..]).env_remove(VARIABLE);
        command
    }

    /// The compiler with the user's arguments and those that coarrays need at this stage.
    pub fn command(&self, arguments: &[OsString], stage: Stage, note: Option<&Note>) -> Result<Command, String> {
        let mut command = self.bare();
        // These would draw warnings from the C compiler, which CMake runs through us.
        if stage != Stage::Compile || !is_only_c(arguments) {
            // CO_REDUCE reads a derived type's members from the debug information. A later -g0 still wins.
            // The runtime reports a crash once, where libgfortran would do so for every image.
            command.args(["-fcoarray=lib", "-g", "-fno-backtrace"]);
            // Merged calls of the runtime would share one line in reports and profiles. Sibling calls lose lines too,
            // but deep tail recursion needs them.
            command.args(["-fno-crossjumping", "-fno-tree-tail-merge"]);
        }
        let has = |option| without_values(arguments).any(|word| word == option);
        let is_static = has(STATIC_OPTION);
        // Given a file, the assembler would not read a pipe.
        let assembles_note = note.is_some() && stage == Stage::Compile;
        let passed = arguments.iter().filter(|word| *word != STATIC_OPTION && !(assembles_note && *word == "-pipe"));
        if stage == Stage::Query {
            command.args(passed);
            return Ok(command);
        }
        let (major, prefix) = (self.major_version()?, installation::prefix()?);
        if stage == Stage::Link && has("-static") {
            return Err(format!("-static would define malloc twice: use {STATIC_OPTION} instead"));
        }
        if stage == Stage::Link && !is_static {
            let folder = installation::loadable(prefix.join("lib"), &[':'])?;
            // The directory goes first, so that no other copy is found. Unlike -Wl, -Xlinker does not split at commas.
            command.args([with_path("-L", &folder), "-Xlinker".into(), with_path("-rpath=", &folder)]);
        }
        // The user's own modules come before ours. A folder that is missing would draw a warning.
        let modules = prefix.join(MODULES);
        command.args(passed).args(modules.is_dir().then(|| with_path("-I", &modules)));
        if stage == Stage::Compile {
            // Link-time optimisation would drop the assembler's output.
            command.args(note.iter().flat_map(|note| ["-fno-lto".into(), "-Xassembler".into(), note.path()]));
            return Ok(command);
        }
        if let Some(note) = note {
            // It comes last, and so overrides the notes of the objects.
            command.args(["-x", "assembler", &note.path(), "-x", "none"]);
        }
        if is_static {
            // An earlier -x would make the archive a source. Before glibc 2.34, the last three are not part of libc.
            command.arg("-Xlinker").arg(prefix.join("lib/libcaf_runtime.a")).args(["-lpthread", "-ldl", "-lrt"]);
        } else {
            command.arg("-lcaf_runtime");
        }
        command.arg(format!("-Wl,--defsym=caf_gfortran_major={major}"));
        // These move coindexed arrays with `memcpy`, and ours is faster. A sanitizer must still see every call.
        if major >= 15 && !arguments.iter().any(|argument| argument.as_encoded_bytes().starts_with(b"-fsanitize=")) {
            command.arg("-Wl,--wrap=memcpy");
        }
        Ok(command)
    }

    fn major_version(&self) -> Result<u32, String> {
        let output = self.bare().arg("-dumpversion").output().map_err(|error| self.cannot_run(&error))?;
        let version = String::from_utf8_lossy(&output.stdout);
        let name = self.words.join(OsStr::new(" "));
        let advice = format!("set {VARIABLE} to gfortran {OLDEST_GFORTRAN} or later");
        match version.split(|letter: char| !letter.is_ascii_digit()).next().and_then(|major| major.parse().ok()) {
            Some(major @ OLDEST_GFORTRAN..) => Ok(major),
            Some(major) => Err(format!("{name:?} is version {major}, which is too old: {advice}")),
            // A wrapper such as `mpifort` says why it cannot run its own compiler.
            None => Err(match String::from_utf8_lossy(&output.stderr).trim().lines().last() {
                Some(reason) => format!("{name:?} gives no version for -dumpversion ({reason}): {advice}"),
                None => format!("{name:?} gives no version for -dumpversion: {advice}"),
            }),
        }
    }

    pub fn cannot_run(&self, error: &io::Error) -> String {
        format!("cannot run {:?}: {} (install gfortran, or set {VARIABLE})", self.words[0], sys::reason(error))
    }
}
