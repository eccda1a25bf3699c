//! The compiler wrapper.

use cafrun::built_in::{BuiltIn, Note};
use cafrun::compiler::{Compiler, STATIC_OPTION, Stage};
use cafrun::manual::{self, Described, Form, Manual};
use cafrun::{installation, shell};
use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

const OPTIONS: &[Described] = &[
    Described {
        names: &[STATIC_OPTION],
        value: None,
        help: "Put the runtime into the program, which then runs where it is not installed.",
    },
    Described { names: &["-coarray"], value: None, help: "The same as -coarray=shared." },
    Described {
        names: &["-coarray="],
        value: Some("single|shared|distributed"),
        help: "Without a launcher, run one image, use this machine (the default), or use a Slurm allocation.",
    },
    Described {
        names: &["-coarray-num-images="],
        value: Some("N"),
        help: "Without a launcher, start N images, unless a variable or a config file gives a count.",
    },
    Described {
        names: &["-coarray-config-file="],
        value: Some("FILE"),
        help: "Without a launcher, start the job that FILE describes.",
    },
    Described { names: &["--show", "-show"], value: None, help: "Print the compiler's command instead of running it." },
    Described { names: &["--wraps", "--wrapping"], value: None, help: "Print the compiler's name." },
    Described { names: &["--prefix"], value: None, help: "Print the folder that holds the libraries and headers." },
    Described { names: &[manual::OPTION], value: Some(manual::FORMS), help: manual::OPTION_HELP },
    Described { names: &["--version", "-V"], value: None, help: "Print the versions of caf and of the compiler." },
    Described { names: &["--help", "-h"], value: None, help: "Print this help." },
];

fn print_manual(form: Form) -> Result<(), String> {
    let manual = Manual {
        command: "caf",
        summary: "Compiles and links Coarray Fortran programs.",
        usage: "caf [--show] GFORTRAN-ARGUMENTS",
        options: OPTIONS.into(),
        notes: &[
            "Options that print must come first. Alone, -s means --show and -w means --wraps. The rest go to the compiler.",
            "CAF_FC names the compiler: gfortran 11 or later, or a wrapper such as mpifort. The default is gfortran.",
        ],
        runs_a_program: false,
    };
    print_line(manual.write(form).trim_end().as_bytes())
}

fn main() -> ExitCode {
    installation::carry(include!(concat!(env!("OUT_DIR"), "/bundle.rs")));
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
    let compiler = Compiler::from_environment()?;
    let Some((first, rest)) = arguments.split_first() else { return Err("no input files (see caf --help)".into()) };
    // The note must stay open until the compiler runs.
    let (mut command, _note) = match (first.to_str().unwrap_or_default(), rest) {
        ("--help" | "-h", _) => return print_manual(Form::Help),
        (manual::OPTION, _) => {
            let form = Form::named(&rest.join(OsStr::new(" ")));
            return print_manual(form.map_err(|problem| format!("{} {problem}", manual::OPTION))?);
        }
        ("--prefix", []) => return print_line(installation::prefix()?.as_os_str().as_bytes()),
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
