//! The launcher's grammar: `options program arguments`, repeated after a `:`. One table drives parsing and help.
//!
//! As in Intel's and MPICH's `mpiexec`, an option takes one dash or two, and its value follows a space or `=`.

use crate::job::{self, ArgumentSet, Binding, Job, MAX_IMAGES, Method};
use crate::placement::{self, Block, FileKind, slurm};
use crate::{AGENT_OPTION, sys};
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
    /// The hosts of the set being read.
    set_hosts: Option<Vec<Block>>,
    hosts: Option<Vec<Block>>,
    per_host: Option<usize>,
    method: Option<Method>,
    dry_run: bool,
    show: bool,
    topic: Option<Topic>,
}

/// An argument set as it was written.
struct Set<'a> {
    images: Option<usize>,
    hosts: Option<Vec<Block>>,
    command: &'a [OsString],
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

const TWICE_IN_SET: &str = "is given twice for one program";

const OPTIONS: &[Entry] = &[
    Entry {
        names: &["-n", "-np"],
        action: Action::Value("N", |parser, value| {
            set_once(&mut parser.images, job::parse_count(value)?, TWICE_IN_SET)
        }),
        help: "Start N images. The default is one per slot of the hosts, or else one per available core.",
    },
    Entry {
        names: &["-hosts"],
        action: Action::Value("HOST[:N],...", |parser, value| parser.name_hosts(placement::parse_list(value)?)),
        help: "Run on these hosts, with N consecutive images on each.",
    },
    Entry {
        names: &["-host"],
        action: Action::Value("HOST[:N],...", |parser, value| {
            set_once(&mut parser.set_hosts, placement::parse_list(value)?, TWICE_IN_SET)
        }),
        help: "The same, for one program only.",
    },
    Entry {
        names: &["-f", "-hostfile"],
        action: Action::Value("FILE", |parser, path| {
            parser.name_hosts(placement::read_file(path.as_ref(), FileKind::Hosts)?)
        }),
        help: "Run on the hosts in FILE, one on each line.",
    },
    Entry {
        names: &["-machinefile", "-machine"],
        action: Action::Value("FILE", |parser, path| {
            parser.name_hosts(placement::read_file(path.as_ref(), FileKind::Machines)?)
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
        names: &["--launcher", "-bootstrap"],
        action: Action::Value("ssh|slurm|fork", |parser, value| {
            let method = Method::ALL.into_iter().find(|method| value == method.name());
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
    let mut sets = Vec::new();
    let several = words.iter().any(|word| word == ":");
    for set in words.split(|word| word == ":") {
        let command = parser.take_options(set)?;
        if let Some(topic) = parser.topic {
            return Ok(Request::Print(topic));
        }
        if command.is_empty() {
            return match several {
                true => Err("':' needs a program on each side".into()),
                false if parser.show => Ok(Request::Show(None)),
                false => Err("no program to run (see cafrun --help)".into()),
            };
        }
        sets.push(Set { images: parser.images.take(), hosts: parser.set_hosts.take(), command });
    }
    parser.choose_method()?;
    parser.place(&sets)?;
    Ok(match parser {
        Parser { dry_run: true, job, .. } => Request::DryRun(job),
        Parser { show: true, job, .. } => Request::Show(Some(job)),
        Parser { job, .. } => Request::Run(job),
    })
}

fn set_once<T>(setting: &mut Option<T>, value: T, complaint: &str) -> Result<(), String> {
    setting.replace(value).map_or(Ok(()), |_| Err(complaint.into()))
}

impl Parser {
    fn name_hosts(&mut self, blocks: Vec<Block>) -> Result<(), String> {
        set_once(&mut self.hosts, blocks, "names the hosts again: give only one of -hosts, -f and -machinefile")
    }

    /// Inside a Slurm allocation, srun and the allocation's nodes are the defaults.
    fn choose_method(&mut self) -> Result<(), String> {
        let allocated = slurm::is_in_allocation();
        let default = if allocated && self.job.launch.starter.is_none() { Method::Slurm } else { Method::Ssh };
        self.job.launch.method = self.method.unwrap_or(default);
        if allocated && self.hosts.is_none() && self.job.launch.method != Method::Fork {
            self.hosts = Some(slurm::allocation(self.per_host.is_none())?);
        }
        Ok(())
    }

    /// Gives each set its count, and each rank its host.
    fn place(&mut self, sets: &[Set]) -> Result<(), String> {
        let has_hosts = self.hosts.is_some() || sets.iter().any(|set| set.hosts.is_some());
        // Counting the cores reads several files, which the commonest command line can do without.
        let needs_cores = has_hosts || sets[0].images.is_none();
        let per_host = self.per_host.unwrap_or_else(|| if needs_cores { job::available_cpus() } else { 1 });
        let this_machine = [Block { host: job::UNNAMED_HOST.into(), slots: None }];
        let common = self.hosts.as_deref().unwrap_or(&this_machine);
        for set in sets {
            let slots = placement::slot_count(set.hosts.as_deref().unwrap_or(common), per_host);
            let images = set.images.unwrap_or(if sets.len() > 1 { 1 } else { slots });
            self.job.sets.push(ArgumentSet {
                images,
                program: set.command[0].clone(),
                arguments: set.command.to_vec(),
            });
        }
        let total = self.job.images();
        if total > MAX_IMAGES {
            return Err(format!("the job has {total} images, and the limit is {MAX_IMAGES}"));
        }
        if !has_hosts {
            return Ok(());
        }
        let mut common_slots = placement::slots(common, per_host).cycle();
        let mut names = Vec::new();
        for (set, &ArgumentSet { images, .. }) in sets.iter().zip(&self.job.sets) {
            match &set.hosts {
                Some(own) => names.extend(placement::slots(own, per_host).cycle().take(images)),
                None => names.extend(common_slots.by_ref().take(images)),
            }
        }
        self.job.hosts = placement::gather(names);
        let own_path = std::env::current_exe();
        let own_path = own_path.map_err(|error| format!("cannot find my own location: {}", sys::reason(&error)))?;
        self.job.launch.agent = vec![own_path.into(), AGENT_OPTION.into()];
        Ok(())
    }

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
