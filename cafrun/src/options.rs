//! The launcher's grammar: `options program arguments`, repeated after a `:`. One table drives parsing and help.
//!
//! As in Intel's and MPICH's `mpiexec`, an option takes one dash or two, and its value follows a space or `=`.

use crate::job::{self, ArgumentSet, Binding, Job, MAX_IMAGES};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

#[derive(Debug, PartialEq, Eq)]
pub enum Request {
    Run(Job),
    DryRun(Job),
    /// Print the command as it was understood, or its form if there is no program.
    Show(Option<Job>),
    Print(Topic),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    Help,
    Version,
    Wraps,
}

pub const USAGE: &str = "cafrun [OPTIONS] PROGRAM [ARGUMENTS] [: [OPTIONS] PROGRAM [ARGUMENTS]]...";

#[derive(Default)]
struct Parser {
    job: Job,
    /// The count of the set being read.
    images: Option<usize>,
    dry_run: bool,
    show: bool,
    topic: Option<Topic>,
}

enum Action {
    Flag(fn(&mut Parser)),
    /// The value's name in the help, and what takes it. An error completes a sentence that starts with the option.
    Value(&'static str, fn(&mut Parser, &OsStr) -> Result<(), String>),
}

struct Entry {
    names: &'static [&'static str],
    action: Action,
    help: &'static str,
}

const OPTIONS: &[Entry] = &[
    Entry {
        names: &["-n", "-np"],
        action: Action::Value("N", |parser, value| match parser.images.replace(job::parse_count(value)?) {
            Some(_) => Err("is given twice for one program".into()),
            None => Ok(()),
        }),
        help: "Start N images. The default is one per available core.",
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
        names: &["-v", "-V", "--version"],
        action: Action::Flag(|parser| parser.topic = Some(Topic::Version)),
        help: "Print the version.",
    },
    Entry {
        names: &["-h", "--help"],
        action: Action::Flag(|parser| parser.topic = Some(Topic::Help)),
        help: "Print this help.",
    },
];

pub fn help() -> String {
    let mut text = format!("Runs a Coarray Fortran program.\n\nUsage: {USAGE}\n\nOptions:\n");
    for entry in OPTIONS {
        let value = match entry.action {
            Action::Flag(_) => String::new(),
            Action::Value(name, _) => format!(" {name}"),
        };
        text += &format!("  {}{value}\n        {}\n", entry.names.join(", "), entry.help);
    }
    text
}

/// Reads the words after the launcher's own name.
pub fn parse(words: &[OsString]) -> Result<Request, String> {
    let mut parser = Parser::default();
    let several = words.iter().any(|word| word == ":");
    for set in words.split(|word| word == ":") {
        let command = parser.take_options(set)?;
        if let Some(topic) = parser.topic {
            return Ok(Request::Print(topic));
        }
        let Some(program) = command.first() else {
            return match several {
                true => Err("':' needs a program on each side".into()),
                false if parser.show => Ok(Request::Show(None)),
                false => Err("no program to run (see cafrun --help)".into()),
            };
        };
        let images = parser.images.take().unwrap_or_else(|| if several { 1 } else { job::available_cpus() });
        parser.job.sets.push(ArgumentSet { images, program: program.clone(), arguments: command.to_vec() });
    }
    match parser.job.images() {
        total if total > MAX_IMAGES => Err(format!("the job has {total} images, and the limit is {MAX_IMAGES}")),
        _ if parser.dry_run => Ok(Request::DryRun(parser.job)),
        _ if parser.show => Ok(Request::Show(Some(parser.job))),
        _ => Ok(Request::Run(parser.job)),
    }
}

impl Parser {
    /// Applies the leading options, and returns the words after them.
    fn take_options<'a>(&mut self, mut words: &'a [OsString]) -> Result<&'a [OsString], String> {
        while let Some(word) = words.first().filter(|word| word.as_bytes().starts_with(b"-")) {
            words = &words[1..];
            if word == "--" {
                break;
            }
            let mut parts = word.as_bytes().splitn(2, |&byte| byte == b'=').map(OsStr::from_bytes);
            let name = parts.next().unwrap_or_default().to_string_lossy();
            let entry = OPTIONS
                .iter()
                .find(|entry| entry.names.iter().any(|known| undashed(known) == undashed(&name)))
                .ok_or_else(|| format!("unknown option {name:?} (see cafrun --help)"))?;
            match (&entry.action, parts.next()) {
                (Action::Flag(apply), None) => apply(self),
                (Action::Flag(_), Some(_)) => return Err(format!("{name} takes no value")),
                (Action::Value(_, apply), attached) => {
                    let value = attached.or_else(|| words.split_off_first().map(OsString::as_os_str));
                    let value = value.ok_or_else(|| format!("{name} needs a value"))?;
                    apply(self, value).map_err(|problem| format!("{name} {problem}"))?;
                }
            }
        }
        Ok(words)
    }
}

fn undashed(name: &str) -> &str {
    name.strip_prefix("--").unwrap_or(&name[1..])
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use std::os::unix::ffi::OsStringExt;

    fn any_word() -> impl Strategy<Value = OsString> {
        let names: Vec<_> = OPTIONS.iter().flat_map(|entry| entry.names).chain(&[":", "-", "--", "3"]).collect();
        let known = (prop::sample::select(names), "(=.?)?").prop_map(|(name, tail)| format!("{name}{tail}").into());
        prop_oneof![known, prop::collection::vec(any::<u8>(), 0..4).prop_map(OsString::from_vec)]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::with_cases(2000) })]

        #[test]
        fn any_words_give_a_sound_job_or_one_line(words in prop::collection::vec(any_word(), 0..6)) {
            match parse(&words) {
                Ok(Request::Run(job)) => prop_assert!((1..=MAX_IMAGES).contains(&job.images())),
                Err(problem) => prop_assert_eq!(problem.lines().count(), 1),
                Ok(_) => {}
            }
        }

        #[test]
        fn every_spelling_gives_the_same_sets(
            sets in prop::collection::vec((1..99usize, "--?np?[ =]", prop::collection::vec(any_word(), 0..4)), 1..4),
        ) {
            let (mut words, mut job) = (Vec::new(), Job::default());
            for (images, option, mut arguments) in sets {
                arguments.retain(|word| word != ":");
                arguments.insert(0, "program".into());
                words.extend(format!(": {option}{images}").split(' ').map(OsString::from).chain(arguments.clone()));
                job.sets.push(ArgumentSet { images, program: "program".into(), arguments });
            }
            prop_assert_eq!(parse(&words[1..]), Ok(Request::Run(job)));
        }
    }
}
