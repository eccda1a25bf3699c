//! Every option, with its effect and its help.

use super::{MPI_LIBRARY_OPTION, Parser, Topic, USAGE};
use crate::job::{self, Binding, Method};
use crate::manual::{self, Described, Form, Manual};
use crate::placement::{self, Block, FileKind};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

/// An error completes a sentence that starts with the option.
pub enum Action {
    Flag(fn(&mut Parser)),
    /// The value's name in the help, and what takes it.
    Value(&'static str, fn(&mut Parser, &OsStr) -> Result<(), String>),
    /// Takes `NAME VALUE` or `NAME=VALUE`, and says which list the pair joins.
    Variable(fn(&mut Parser) -> &mut Vec<(OsString, OsString)>),
}

pub struct Entry {
    pub names: &'static [&'static str],
    pub action: Action,
    help: &'static str,
}

/// Intel's other ways to reach a host. The clusters that use them also admit ssh between a job's nodes.
const SERVED_BY_SSH: [&str; 6] = ["rsh", "pbs", "pbsdsh", "lsf", "sge", "ll"];
const TWICE_IN_SET: &str = "is given twice for one program";

pub const OPTIONS: &[Entry] = &[
    Entry {
        names: &["-n", "-np"],
        action: Action::Value("N", |parser, value| {
            set_once(&mut parser.set.images, job::parse_count(value)?, TWICE_IN_SET)
        }),
        help: "Start N images. The default is one per slot of the hosts, or else one per available core.",
    },
    Entry {
        names: &["-hosts"],
        action: Action::Value("HOST[:N],...", |parser, value| name_hosts(parser, placement::parse_list(value)?)),
        help: "Run on these hosts, with N consecutive images on each.",
    },
    Entry {
        names: &["-host"],
        action: Action::Value("HOST[:N],...", |parser, value| {
            set_once(&mut parser.set.hosts, placement::parse_list(value)?, TWICE_IN_SET)
        }),
        help: "The same, for one program only.",
    },
    Entry {
        names: &["-f", "-hostfile"],
        action: Action::Value("FILE", |parser, path| {
            name_hosts(parser, placement::read_file(path.as_ref(), FileKind::Hosts)?)
        }),
        help: "Run on the hosts in FILE, one on each line.",
    },
    Entry {
        names: &["-machinefile", "-machine"],
        action: Action::Value("FILE", |parser, path| {
            name_hosts(parser, placement::read_file(path.as_ref(), FileKind::Machines)?)
        }),
        help: "Run on the slots in FILE, with HOST, HOST:N or HOST slots=N on each line.",
    },
    Entry {
        names: &["-ppn", "-perhost", "-grr"],
        action: Action::Value("N", |parser, value| {
            set_once(&mut parser.per_host, job::parse_count(value)?, "is given twice")
        }),
        help: "Put N consecutive images on each host that has no count. The default is this machine's cores.",
    },
    Entry {
        names: &["-rr"],
        action: Action::Flag(|parser| parser.round_robin = true),
        help: "Put one image on each host in turn, as -ppn 1 does.",
    },
    Entry {
        names: &["--launcher", "-bootstrap"],
        action: Action::Value("ssh|slurm|fork", |parser, value| {
            let method = Method::ALL.into_iter().find(|method| value == method.name());
            let method = method.or(SERVED_BY_SSH.iter().any(|name| value == *name).then_some(Method::Ssh));
            parser.method = Some(method.ok_or_else(|| format!("takes ssh, slurm or fork, not {value:?}"))?);
            Ok(())
        }),
        help: "Reach hosts with ssh, with srun (the default in a Slurm allocation), or run them all on this machine.",
    },
    Entry {
        names: &["--launcher-exec", "-bootstrap-exec"],
        action: Action::Value("COMMAND", |parser, value| {
            parser.job.launch.starter = Some(value.into());
            Ok(())
        }),
        help: "Use COMMAND in place of ssh or srun. CAF_SSH gives the default for ssh.",
    },
    Entry {
        names: &["-configfile"],
        action: Action::Value("FILE", |parser, value| {
            if parser.config_file.is_some() {
                return Err("is given twice, or within a config file".into());
            }
            parser.config_file = Some(value.into());
            Ok(())
        }),
        help: "Read the options and programs from FILE, where each line acts as if it followed a colon.",
    },
    Entry {
        names: &["-genv"],
        action: Action::Variable(|parser| &mut parser.global.environment),
        help: "Set a variable for all images. NAME=VALUE also works.",
    },
    Entry {
        names: &["-env"],
        action: Action::Variable(|parser| &mut parser.set.context.environment),
        help: "The same, for one program only. It overrides -genv.",
    },
    Entry {
        names: &["-gwdir"],
        action: Action::Value("DIRECTORY", |parser, value| {
            parser.global.directory = Some(parser.note_directory(value));
            Ok(())
        }),
        help: "Start all images in DIRECTORY. A relative path to the program starts from there.",
    },
    Entry {
        names: &["-wdir"],
        action: Action::Value("DIRECTORY", |parser, value| {
            parser.set.context.directory = Some(parser.note_directory(value));
            Ok(())
        }),
        help: "The same, for one program only. It overrides -gwdir.",
    },
    Entry {
        names: &["-gpath"],
        action: Action::Value("DIRECTORY", |parser, value| {
            parser.global.search_path.extend(std::env::split_paths(value).map(OsString::from));
            Ok(())
        }),
        help: "Look for the programs in DIRECTORY before PATH.",
    },
    Entry {
        names: &["-path"],
        action: Action::Value("DIRECTORY", |parser, value| {
            parser.set.context.search_path.extend(std::env::split_paths(value).map(OsString::from));
            Ok(())
        }),
        help: "The same, for one program only. It comes before -gpath.",
    },
    Entry {
        names: &["-genvall", "-envall", "-genvnone", "-envnone"],
        action: Action::Flag(|_| {}),
        help: "No effect: images always get the whole environment.",
    },
    Entry {
        names: &["-genvlist", "-envlist", "-genvexcl", "-envexcl"],
        action: Action::Value("NAME,...", |_, _| Ok(())),
        help: "No effect, for the same reason.",
    },
    Entry {
        names: &[MPI_LIBRARY_OPTION],
        action: Action::Flag(|parser| parser.uses_mpi_library = true),
        help: "Run a program that was built for MPICH or Intel MPI on this package's MPI library.",
    },
    Entry {
        names: &["--stdin"],
        action: Action::Value("all|0", |parser, value| {
            parser.job.input_to_all = match value.as_bytes() {
                b"all" => true,
                b"0" => false,
                _ => return Err(format!("takes all or 0, not {value:?}")),
            };
            Ok(())
        }),
        help: "Give the standard input to all images, or to rank 0 (the default). -s all and -s 0 mean the same.",
    },
    Entry { names: &["-ordered-output"], action: Action::Flag(|_| {}), help: "No effect: lines never mix." },
    Entry {
        names: &["--verbose", "-print-rank-map"],
        action: Action::Flag(|parser| parser.verbose = true),
        help: "Say how the job is started, as CAF_VERBOSE=1 does.",
    },
    Entry {
        names: &["-l", "--label", "-prepend-rank"],
        action: Action::Flag(|parser| parser.job.label = true),
        help: "Start each line of output with its image's number.",
    },
    Entry {
        names: &["--bind-to"],
        action: Action::Value("core|none", |parser, value| {
            parser.job.binding = match value.as_bytes() {
                b"core" => Binding::Share,
                b"none" => Binding::None,
                _ => return Err(format!("takes core or none, not {value:?}")),
            };
            Ok(())
        }),
        help: "Give each image an equal share of the cores (the default), or leave the images unbound.",
    },
    Entry {
        names: &["--survive-failures", "-disable-auto-cleanup"],
        action: Action::Flag(|parser| parser.job.survive_failures = true),
        help: "Make a killed image a failed image, and go on.",
    },
    Entry {
        names: &["--reenable-auto-cleanup"],
        action: Action::Flag(|parser| parser.job.survive_failures = false),
        help: "End the job when an image is killed (the default).",
    },
    Entry {
        names: &["--profile"],
        action: Action::Flag(|parser| _ = parser.job.profile.get_or_insert_default()),
        help: "Say where the time went, and write the page caf-profile.html.",
    },
    Entry {
        names: &["--profile-page"],
        action: Action::Value("FILE", |parser, path| {
            parser.job.profile.get_or_insert_default().page = path.into();
            Ok(())
        }),
        help: "Profile, and write the page to FILE.",
    },
    Entry {
        names: &["--profile-trace"],
        action: Action::Value("FILE", |parser, path| {
            parser.job.profile.get_or_insert_default().trace = Some(path.into());
            Ok(())
        }),
        help: "Profile, and also write a trace for Perfetto to FILE.",
    },
    Entry {
        names: &["--under"],
        action: Action::Value("IMAGES:COMMAND", Parser::run_under),
        help: "Run some images under a command, as in --under '2,4-5:valgrind -q'.",
    },
    Entry {
        names: &["--gdb"],
        action: Action::Value("IMAGE", Parser::run_under_gdb),
        help: "Run one image under gdb, and give it the standard input.",
    },
    Entry {
        names: &["--oversubscribe", "--allow-run-as-root"],
        action: Action::Flag(|_| {}),
        help: "No effect: both are always allowed.",
    },
    Entry {
        names: &["--dry-run"],
        action: Action::Flag(|parser| parser.dry_run = true),
        help: "Start nothing. Print each image's number, host and command.",
    },
    Entry {
        names: &["-s", "--show"],
        action: Action::Flag(|parser| parser.show = true),
        help: "Start nothing. Print the command line with its image counts.",
    },
    Entry {
        names: &["-w", "--wraps"],
        action: Action::Flag(|parser| parser.topic = Some(Topic::Wraps)),
        help: "Say which MPI launcher is used: none.",
    },
    Entry {
        names: &[manual::OPTION],
        action: Action::Value(manual::FORMS, |parser, name| {
            parser.topic = Some(Topic::Manual(Form::named(name)?));
            Ok(())
        }),
        help: manual::OPTION_HELP,
    },
    Entry {
        names: &["-v", "-V", "--version"],
        action: Action::Flag(|parser| parser.topic = Some(Topic::Version)),
        help: "Print the version.",
    },
    Entry {
        names: &["-h", "--help"],
        action: Action::Flag(|parser| parser.topic = Some(Topic::Manual(Form::Help))),
        help: "Print this help.",
    },
];

pub fn manual() -> Manual {
    let describe = |&Entry { names, ref action, help }| {
        let value = match action {
            Action::Flag(_) => None,
            Action::Value(name, _) => Some(*name),
            Action::Variable(_) => Some("NAME VALUE"),
        };
        Described { names, value, help }
    };
    Manual {
        command: "cafrun",
        summary: "Runs a Coarray Fortran program.",
        usage: USAGE,
        options: OPTIONS.iter().map(describe).collect(),
        notes: &[
            "An option takes one dash or two. A colon starts another set of images, with its own options and program.",
            "The exit status is the largest stop code, the code of ERROR STOP, or 128 plus the signal that ended the job.",
        ],
        runs_a_program: true,
    }
}

pub fn find(name: &str) -> Option<&'static Entry> {
    OPTIONS.iter().find(|entry| entry.names.iter().any(|known| undashed(known) == undashed(name)))
}

fn undashed(name: &str) -> &str {
    name.strip_prefix("--").unwrap_or(&name[1..])
}

fn set_once<T>(setting: &mut Option<T>, value: T, complaint: &str) -> Result<(), String> {
    setting.replace(value).map_or(Ok(()), |_| Err(complaint.into()))
}

fn name_hosts(parser: &mut Parser, blocks: Vec<Block>) -> Result<(), String> {
    set_once(&mut parser.hosts, blocks, "names the hosts again: give only one of -hosts, -f and -machinefile")
}
