//! The grammar of the command line and of config files: `options program arguments`, repeated after a `:`.
//!
//! As in Intel's and MPICH's `mpiexec`, an option takes one dash or two, and its value follows a space or `=`.

mod config;
mod inspection;
mod resolve;
mod table;

pub(crate) use resolve::Defaults;
pub use table::manual;

use crate::job::{Context, Job, Method};
use crate::manual::Form;
use crate::placement::Block;
use crate::sys;
use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use table::Action;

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
    Manual(Form),
    Version,
    Wraps,
}

pub const USAGE: &str = "cafrun [OPTIONS] PROGRAM [ARGUMENTS] [: [OPTIONS] PROGRAM [ARGUMENTS]]...";

/// The launcher implies it when it is called by the name of an MPI launcher.
pub const MPI_LIBRARY_OPTION: &str = "--mpi-library";

const LONE_COLON: &str = "':' needs a program on each side";

#[derive(Default)]
struct Parser {
    job: Job,
    /// The options of the set being read.
    set: SetOptions,
    /// The finished sets, each with its command.
    sets: Vec<(SetOptions, Vec<OsString>)>,
    global: Context,
    hosts: Option<Vec<Block>>,
    per_host: Option<usize>,
    round_robin: bool,
    method: Option<Method>,
    config_file: Option<PathBuf>,
    /// The file and line being read, if the words come from a file.
    line: Option<String>,
    /// Where each option was last given, by its first name in the table.
    sources: HashMap<&'static str, String>,
    /// Each working directory, and the line that names it.
    directories: Vec<(OsString, String)>,
    uses_mpi_library: bool,
    verbose: bool,
    dry_run: bool,
    show: bool,
    topic: Option<Topic>,
}

#[derive(Clone, Default, PartialEq)]
struct SetOptions {
    images: Option<usize>,
    hosts: Option<Vec<Block>>,
    context: Context,
}

/// Reads the words after the launcher's own name.
pub fn parse(words: &[OsString]) -> Result<Request, String> {
    let mut parser = Parser::default();
    let several = words.iter().any(|word| word == ":");
    for set in words.split(|word| word == ":") {
        let has_program = parser.take_set(set)?;
        if let Some(topic) = parser.topic {
            return Ok(Request::Print(topic));
        }
        if several && !has_program {
            return Err(LONE_COLON.into());
        }
    }
    match (parser.config_file.clone(), parser.sets.is_empty()) {
        (Some(path), true) => parser.read_config(&path)?,
        (Some(_), false) => return Err("-configfile names the programs, so the command line must name none".into()),
        (None, true) if parser.show => return Ok(Request::Show(None)),
        (None, true) => return Err("no program to run (see cafrun --help)".into()),
        (None, false) => {}
    }
    let Parser { dry_run, show, .. } = parser;
    let job = parser.finish(&Defaults::LAUNCHER)?;
    Ok(match (dry_run, show) {
        (true, _) => Request::DryRun(job),
        (false, true) => Request::Show(Some(job)),
        (false, false) => Request::Run(job),
    })
}

/// The job that a config file describes.
pub(crate) fn job_of_config(path: &Path, defaults: &Defaults) -> Result<Job, String> {
    let mut parser = Parser { config_file: Some(path.into()), ..Parser::default() };
    parser.read_config(path)?;
    parser.finish(defaults)
}

/// The job that runs a command, none of whose words is an option.
pub(crate) fn job_of_command(command: Vec<OsString>, defaults: &Defaults) -> Result<Job, String> {
    Parser { sets: vec![(SetOptions::default(), command)], ..Parser::default() }.finish(defaults)
}

impl Parser {
    fn read_config(&mut self, path: &Path) -> Result<(), String> {
        self.take_config(path, &sys::read_text_file(path).map_err(|problem| format!("config file: {problem}"))?)
    }

    fn take_config(&mut self, path: &Path, text: &[u8]) -> Result<(), String> {
        let at = |number| format!("{path:?} line {number}");
        let mut last = 1;
        for (number, sets) in config::statements(text) {
            (last, self.line) = (number, Some(at(number)));
            sets.and_then(|sets| self.take_statement(&sets)).map_err(|problem| format!("{}: {problem}", at(number)))?;
        }
        if self.sets.is_empty() { Err(format!("{}: the file ends with no program to run", at(last))) } else { Ok(()) }
    }

    fn take_statement(&mut self, sets: &[Vec<OsString>]) -> Result<(), String> {
        // The command line may have left options for the first program.
        let pending = self.set.clone();
        let inquiries = (self.dry_run, self.show, self.topic);
        for set in sets {
            let has_program = self.take_set(set)?;
            if inquiries != (self.dry_run, self.show, self.topic) {
                return Err("an option that only prints belongs on the command line".into());
            } else if !has_program && sets.len() > 1 {
                return Err(LONE_COLON.into());
            } else if !has_program && self.set != pending {
                return Err("no program follows the options".into());
            }
        }
        Ok(())
    }

    /// Returns whether the words name a program.
    fn take_set(&mut self, words: &[OsString]) -> Result<bool, String> {
        let command = self.take_options(words)?;
        if !command.is_empty() {
            self.sets.push((std::mem::take(&mut self.set), command.to_vec()));
        }
        Ok(!command.is_empty())
    }

    /// Applies the leading options, and returns the words after them.
    fn take_options<'a>(&mut self, mut words: &'a [OsString]) -> Result<&'a [OsString], String> {
        while let Some(word) = words.first().filter(|word| word.as_bytes().starts_with(b"-")) {
            words = &words[1..];
            if word == "--" {
                break;
            }
            let (name, attached) = split_at_equals(word);
            let name = name.to_string_lossy();
            // OpenCoarrays' -s shows the command, and Intel's says which ranks get the input.
            let is_stdin = name == "-s" && attached.or(words.first().map(|word| &**word)).is_some_and(names_ranks);
            let entry = table::find(if is_stdin { "--stdin" } else { &name })
                .ok_or_else(|| format!("unknown option {name:?} (see cafrun --help)"))?;
            let mut next =
                || words.split_off_first().map(|word| &**word).ok_or_else(|| format!("{name} needs a value"));
            match (&entry.action, attached) {
                (Action::Flag(apply), None) => apply(self),
                (Action::Flag(_), Some(_)) => return Err(format!("{name} takes no value")),
                (Action::Value(_, apply), _) => {
                    apply(self, attached.map_or_else(next, Ok)?).map_err(|problem| format!("{name} {problem}"))?;
                }
                (Action::Variable(list), _) => {
                    let (variable, value) = split_at_equals(attached.map_or_else(&mut next, Ok)?);
                    if variable.is_empty() {
                        return Err(format!("{name} needs a variable's name"));
                    }
                    list(self).push((variable.into(), value.map_or_else(next, Ok)?.into()));
                }
            }
            let source = format!("{name} on {}", self.line.as_deref().unwrap_or("the command line"));
            self.sources.insert(entry.names[0], source);
        }
        Ok(words)
    }

    /// Keeps the directory for a check, which has to wait until the hosts are known.
    fn note_directory(&mut self, directory: &OsStr) -> OsString {
        self.directories.extend(self.line.clone().map(|line| (directory.into(), line)));
        directory.into()
    }
}

fn split_at_equals(word: &OsStr) -> (&OsStr, Option<&OsStr>) {
    let mut parts = word.as_bytes().splitn(2, |&byte| byte == b'=').map(OsStr::from_bytes);
    (parts.next().unwrap_or_default(), parts.next())
}

/// Whether the word is one of Intel's values for `-s`, such as `all` or `1,3-5`.
fn names_ranks(word: &OsStr) -> bool {
    let is_number = |part: &[u8]| !part.is_empty() && part.iter().all(u8::is_ascii_digit);
    word == "all" || word == "none" || word.as_bytes().split(|byte| b",-".contains(byte)).all(is_number)
}

#[cfg(test)]
mod tests {
    use super::table::OPTIONS;
    use super::*;
    use crate::job::{ArgumentSet, MAX_IMAGES};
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
        fn any_config_file_gives_a_sound_job_or_one_line(
            pieces in prop::collection::vec((any_word(), r#"[ \n]|[ \t\r\n"\\#:]{0,3}"#), 0..10),
        ) {
            let text: Vec<_> = pieces.iter().flat_map(|(word, gap)| [word.as_bytes(), gap.as_bytes()].concat()).collect();
            let mut parser = Parser::default();
            match parser.take_config("file".as_ref(), &text).and_then(|()| parser.finish(&Defaults::LAUNCHER)) {
                Ok(job) => prop_assert!((1..=MAX_IMAGES).contains(&job.images())),
                Err(problem) => prop_assert_eq!(problem.lines().count(), 1),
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
                job.sets.push(ArgumentSet { images, program: "program".into(), arguments, context: Context::default() });
            }
            prop_assert_eq!(parse(&words[1..]), Ok(Request::Run(job)));
        }
    }
}
