//! The compiler wrapper.

use cafrun::built_in::{BuiltIn, Note};
use cafrun::compiler::{Compiler, Stage};
use cafrun::shell;
use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

const HELP: &str = "\
Compiles and links Coarray Fortran programs.

Usage: caf [--show] GFORTRAN-ARGUMENTS

Options:
  --show, -show           Print the compiler's command instead of running it.
  --wraps, --wrapping     Print the compiler's name.
  --version, -V           Print the versions of caf and of the compiler.
  --help, -h              Print this help.

Built into the program, for when it starts without a launcher:
  -coarray[=MODE]         single runs one image, shared (the default) uses this machine, distributed a Slurm allocation.
  -coarray-num-images=N   Start N images, unless a variable or a config file gives a count.
  -coarray-config-file=F  Start the job that the file F describes.

Alone, -s means --show and -w means --wraps. Every other argument goes to the compiler.
CAF_FC names the compiler: gfortran 11 or later, or a wrapper such as mpifort. The default is gfortran.
";

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    match run(&arguments) {
        Ok(()) => ExitCode::SUCCESS,
        Err(problem) => {
            let _ = writeln!(io::stderr(), "caf: {problem}");
            ExitCode::FAILURE
        }
    }
}

fn run(arguments: &[OsString]) -> Result<(), String> {
    let compiler = Compiler::from_environment();
    let Some((first, rest)) = arguments.split_first() else { return Err("no input files (see caf --help)".into()) };
    // The note must stay open until the compiler runs.
    let (mut command, _note) = match (first.to_str().unwrap_or_default(), rest) {
        ("--help" | "-h", _) => return print_line(HELP.trim_end().as_bytes()),
        ("--wraps" | "--wrapping", _) | ("-w", []) => return print_line(&shell::join(&compiler.words)),
        ("--show" | "-show", _) | ("-s", []) => {
            let (command, note) = prepare(&compiler, rest)?;
            let words = shell::join([command.get_program()].into_iter().chain(command.get_args()));
            return print_line(&[words, note.map(|note| note.here_document()).unwrap_or_default().into()].concat());
        }
        ("--version" | "-V", _) => {
            print_line(format!("caf (caf-runtime) {}", env!("CARGO_PKG_VERSION")).as_bytes())?;
            // Build systems recognise the compiler by this text.
            let mut command = compiler.bare();
            command.arg("--version");
            (command, None)
        }
        _ => prepare(&compiler, arguments)?,
    };
    Err(compiler.cannot_run(&command.exec()))
}

fn prepare(compiler: &Compiler, arguments: &[OsString]) -> Result<(Command, Option<Note>), String> {
    let (built_in, others) = BuiltIn::from_arguments(arguments)?;
    let stage = if arguments.is_empty() { Stage::Link } else { Stage::of(&others) };
    let note = built_in.note(stage).map_err(|error| format!("cannot store the -coarray options: {error}"))?;
    Ok((compiler.command(&others, stage, note.as_ref())?, note))
}

fn print_line(text: &[u8]) -> Result<(), String> {
    io::stdout().write_all(&[text, b"\n"].concat()).map_err(|error| format!("cannot write the output: {error}"))
}
