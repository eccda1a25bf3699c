//! Runs every program in `programs/` with every compiler, in every [`Layout`]. Comments at the start of a program say how:
//!
//! | Comment | Meaning | Default |
//! |---|---|---|
//! | `! images: 2 5` | The numbers of images | 1, 3, and more than there are cores |
//! | `! gfortran: 12+` or `11-14` | The compilers that can build it | All |
//! | `! flags: -fopenmp` | More compiler flags | |
//! | `! also: NAME=value ...` | Runs it again on one host with these variables. It may be repeated. | |
//! | `! case: WORD -> 1: text` | With the argument `WORD`, it ends with that status and prints that text. It may be repeated, and ` ... ` in the text matches anything. `<mark>` stands for the place of the line that ends with `! <mark>`. | With no argument, it ends with status 0 and prints `ok` |
//!
//! A file `NAME.stdin` beside `NAME.f90` is its input.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use fortran_tests::{Compiler, Job, Layout, Outcome, compilers, layouts, root};
use libtest_mimic::{Arguments, Trial};

#[derive(Clone)]
struct Source {
    path: PathBuf,
    text: String,
}

impl Source {
    fn values<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a str> {
        self.text.lines().filter_map(move |line| line.strip_prefix("! ")?.strip_prefix(key)?.strip_prefix(": "))
    }

    fn words<'a>(&'a self, key: &'a str) -> Vec<&'a str> {
        self.values(key).flat_map(str::split_whitespace).collect()
    }

    fn suits(&self, compiler: &Compiler) -> bool {
        self.values("gfortran").all(|range| {
            let (oldest, newest) = range.split_once(['+', '-']).expect("a range of versions");
            (oldest.parse().unwrap()..=newest.parse().unwrap_or(u32::MAX)).contains(&compiler.version)
        })
    }

    fn image_counts(&self) -> Vec<usize> {
        let stated: Vec<_> = self.words("images").iter().map(|count| count.parse().unwrap()).collect();
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        if stated.is_empty() { vec![1, 3, (cores + 1).max(6)] } else { stated }
    }

    fn with_places(&self, expected: &str) -> String {
        let name = self.path.file_name().unwrap().display();
        let marks = self.text.lines().zip(1..).filter_map(|(line, number)| Some((line.split_once(" ! <")?.1, number)));
        marks.fold(expected.into(), |text, (mark, number)| {
            text.replace(&format!("<{mark}"), &format!("at {name}:{number}\n"))
        })
    }

    fn test(&self, compiler: &Compiler) {
        let program = compiler.build(&self.path, &self.words("flags"));
        let input = Some(self.path.with_extension("stdin")).filter(|path| path.exists()).unwrap_or("/dev/null".into());
        let on_one_host = self.values("also").map(|variables| (Layout::OneHost, variables));
        for (layout, variables) in layouts(compiler).map(|layout| (layout, "")).chain(on_one_host) {
            for images in layout.pick(&self.image_counts()) {
                let run = |argument: Option<&str>| {
                    let mut command = layout.command(&program, images);
                    command.args(argument).envs(variables.split_whitespace().filter_map(|word| word.split_once('=')));
                    Job::with_input(&mut command, File::open(&input).unwrap()).finish()
                };
                if self.values("case").next().is_none() {
                    run(None).expect_ok();
                }
                for case in self.values("case") {
                    let (argument, expected) = case.split_once(" -> ").expect("a case has an arrow");
                    check_case(&run(Some(argument)), &self.with_places(expected));
                }
            }
        }
    }
}

fn check_case(outcome: &Outcome, expected: &str) {
    let (status, text) = expected.split_once(": ").unwrap_or((expected, ""));
    outcome.expect_status(status.parse().unwrap());
    let printed = [&outcome.output[..], &outcome.errors].concat();
    let rest = text.split(" ... ").try_fold(&printed[..], |rest, part| Some(rest.split_once(part)?.1));
    outcome.expect(rest.is_some(), &format!("{text:?}"));
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

fn main() {
    let folder = root().join("fortran-tests/programs");
    let mut trials = Vec::new();
    for path in entries(&folder).iter().flat_map(|area| entries(area)) {
        if path.extension().is_some_and(|extension| extension == "f90") {
            let name = path.strip_prefix(&folder).unwrap().with_extension("").display().to_string();
            let source = Source { text: fs::read_to_string(&path).unwrap(), path };
            for compiler in compilers().iter().filter(|compiler| source.suits(compiler)) {
                let source = source.clone();
                trials.push(Trial::test(format!("{name}/gfortran-{}", compiler.version), move || {
                    source.test(compiler);
                    Ok(())
                }));
            }
        }
    }
    let mut arguments = Arguments::from_args();
    // Jobs on a network spend much of their short lives asleep.
    arguments.test_threads.get_or_insert(std::thread::available_parallelism().map_or(1, usize::from) + 2);
    libtest_mimic::run(&arguments, trials).exit();
}
