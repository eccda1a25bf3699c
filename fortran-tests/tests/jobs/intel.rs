//! Intel's coarray flags, variables and config files.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use fortran_tests::{Outcome, Program, prefix, root, run, skip, system_compiler};

const COUNTER: &str = "if (this_image() == 1) print '(i0,a)', num_images(), ' images'\nend\n";
/// Run by `./app`, which is a shell. It prints the image's number, its arguments and some variables.
const REPORT: &str = r#"printf %s $((PMI_RANK + 1)); for word; do printf '<%s>' "$word"; done; echo " $A,$B""#;

fn launcher() -> Command {
    Command::new(prefix().join("bin/cafrun"))
}

/// Runs the config file `job` in a folder that also holds `hosts`.
fn launch(options: &[&str], job: &str, hosts: &str) -> Outcome {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("sub")).unwrap();
    for (name, text) in [("job", job), ("hosts", hosts), ("report", REPORT), ("sub/report", "echo inside")] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    for name in ["app", "sub/inner"] {
        symlink("/bin/sh", folder.path().join(name)).unwrap();
    }
    run(launcher().args(options).args(["-configfile", "job"]).env("A", "a").env("B", "b").current_dir(&folder))
}

fn sorted_lines(outcome: &Outcome) -> String {
    let mut lines: Vec<_> = outcome.expect_status(0).output.lines().collect();
    lines.sort_unstable();
    lines.join("|")
}

fn caf_in(folder: &Path, arguments: &[&str]) {
    let outcome = run(system_compiler().caf().args(arguments).current_dir(folder));
    outcome.expect_status(0).expect(outcome.errors.is_empty(), "no warnings");
}

fn folder_with(source: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("main.f90"), source).unwrap();
    folder
}

fn start(folder: &Path, variables: &[(&str, &str)]) -> Outcome {
    run(Command::new(folder.join("a.out")).envs(variables.iter().copied()).current_dir(folder))
}

#[test]
fn config_files_give_counts_arguments_and_variables() {
    for (job, hosts, lines) in [
        ("-n 4 ./app report", "", "1 a,b|2 a,b|3 a,b|4 a,b"),
        (
            "-genvall -genv I_MPI_FABRICS=shm:dapl -genv A=x=y -genv B 2 -machinefile ./hosts -n 3 ./app report in\n",
            "localhost\nlocalhost\n",
            "1<in> x=y,2|2<in> x=y,2|3<in> x=y,2",
        ),
        (
            "\u{feff}# note\r\n\r\n\t-genv \"A=p q\"\t-np 1\t./app report \"r s\" $HOME c:d # end\r\n  \r\n",
            "",
            "1<r s><$HOME><c:d> p q,b",
        ),
        (
            "-genv A all -n 1 -env A own ./app report x : -n 2 ./app report y\n-genv B=late -env A=last ./app report z",
            "",
            "1<x> own,late|2<y> all,late|3<y> all,late|4<z> last,late",
        ),
        ("-machinefile=hosts ./app report", "# note\n\n  localhost:2 # two\nlocalhost:1", "1 a,b|2 a,b|3 a,b"),
        ("-machinefile hosts ./app report", "localhost slots=3", "1 a,b|2 a,b|3 a,b"),
        ("-genv A 1\n-n 2 \\\r\n    ./app report in\n", "", "1<in> 1,b|2<in> 1,b"),
        (r##"-n 1 -genv A= -env B="p q" app report "" ":" "#" 'x c: -n"##, "", "1<><:><#><'x><c:><-n> ,p q"),
        ("-wdir sub ./inner report\n./app report\n-path sub inner report", "", "2 a,b|3 a,b|inside"),
        ("-gwdir sub -gpath .. -bootstrap fork -hosts x,y -rr -env A 1 app ../report", "", "1 1,b|2 1,b"),
        ("-genvnone -envlist A -s all -ordered-output -l -n 1 ./app report", "", "[1] 1 a,b"),
    ] {
        assert_eq!(sorted_lines(&launch(&[], job, hosts)), lines, "{job}");
    }
}

#[test]
fn config_files_place_images() {
    let many: String = (0..100_000).map(|index| format!("n{index}\n")).collect();
    for (job, hosts, places) in [
        ("-bootstrap ssh -hosts a,b -ppn 2 -n 6 ./app", "", "a a b b a a"),
        ("-envall -machinefile hosts -n 6 ./app", "a:2\nb\na\n", "a a b a a a"),
        ("-f hosts -ppn 1 -n 4 ./app", "a:8\nb:8\na\nc\n", "a b c a"),
        ("-host b -n 1 ./app x\n-host a -n 3 ./app y\n", "", "b x a y a y a y"),
        ("-machinefile hosts -n 3 ./app", &many, "n0 n1 n2"),
    ] {
        let listing = launch(&["--dry-run"], job, hosts).output;
        let words = listing.lines().flat_map(|line| line.split(' ').skip(1)).filter(|word| *word != "./app");
        assert_eq!(words.collect::<Vec<_>>().join(" "), places, "{job}");
    }
    launch(&[], "-machinefile hosts ./app", &many).expect_status(2).expect_text("has 100000 images");
}

#[test]
fn a_bad_config_file_gets_one_line_and_starts_nothing() {
    let refuses = |options: &[&str], job: &str, line: usize, cause: &str| {
        let outcome = launch(options, job, "localhost 3");
        outcome.expect_status(2).expect_text(&format!("cafrun: \"job\" line {line}: ")).expect_text(cause);
        outcome.expect(outcome.output.is_empty() && outcome.errors.lines().count() == 1, "one line");
    };
    refuses(&[], "", 1, "no program");
    refuses(&[], "# nothing\n", 1, "no program");
    refuses(&["-n", "2"], "-n 2 ./app", 1, "given twice");
    for (line, cause) in [
        ("-n 2", "no program"),
        ("-n 0 ./app", "positive whole number"),
        ("-n -1 ./app", "positive whole number"),
        ("-n x ./app", "positive whole number"),
        ("-ppn 0 ./app", "positive whole number"),
        ("-n 4000000000 ./app", "the limit is"),
        ("-n 1 -n 3 ./app", "given twice"),
        ("-n2 ./app", "unknown option"),
        ("-frob -n 1 ./app", "unknown option"),
        ("-n 1 ./app :", "a program on each side"),
        ("-machinefile missing ./app", "cannot read \"missing\""),
        ("-machinefile hosts ./app", "\"hosts\" line 1 has an extra field"),
        ("-configfile job", "within a config file"),
        ("-wdir missing ./app", "cannot enter"),
        ("./app \"open", "not closed"),
        ("./app \0", "UTF-8"),
        ("--help", "command line"),
    ] {
        refuses(&[], &format!("./app report\n{line}\n"), 2, cause);
    }
}

#[test]
fn all_images_can_get_the_input() {
    for hosts in ["", "-bootstrap fork -hosts a:2,b:1"] {
        let script = format!(r#"seq 100000 | "$0" -s all {hosts} -n 3 wc -l"#);
        let outcome = run(Command::new("sh").args(["-c", &script]).arg(launcher().get_program()));
        assert_eq!(sorted_lines(&outcome), "100000|100000|100000");
    }
}

#[test]
fn intel_variables_give_defaults_for_hosts_and_placement() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("hosts"), "a\nb\n").unwrap();
    let variables = [
        ("I_MPI_HYDRA_HOST_FILE", "hosts"),
        ("I_MPI_PERHOST", "3"),
        ("I_MPI_HYDRA_BOOTSTRAP", "fork"),
        ("I_MPI_PIN", "off"),
    ];
    let cafrun = |words: &str| run(launcher().args(words.split(' ')).envs(variables).current_dir(&folder));
    cafrun("-s app").expect_text("--bind-to none -hosts a:3,b:3 --launcher fork -n 6 app");
    cafrun("-s -hosts c -ppn 1 -bootstrap ssh --bind-to core app").expect_text("cafrun -hosts c:1 -n 1 app");
    let told = cafrun("--verbose printenv CAF_VERBOSE");
    told.expect_text("hosts: 2, from I_MPI_HYDRA_HOST_FILE").expect_text("images 4 5 6 on b").expect_text("1\n1\n");
}

#[test]
fn an_empty_program_runs_from_a_config_file_in_every_mode() {
    let folder = folder_with("end\n");
    let folder = folder.path();
    fs::write(folder.join("job"), "-n 1 ./a.out").unwrap();
    for mode in ["single", "shared", "distributed"] {
        let flag = format!("-coarray={mode}");
        for (built_in, variable) in [("-coarray-config-file=job", ""), ("-O1", "job")] {
            caf_in(folder, &[&flag, built_in, "main.f90"]);
            let outcome =
                start(folder, &[("FOR_COARRAY_CONFIG_FILE", variable), ("FOR_COARRAY_DEBUG_STARTUP", "TRUE")]);
            outcome.expect_status(0).expect_text(&format!("mode: {mode}"));
            outcome
                .expect(outcome.errors.contains("from -n on \"job\" line 1") == (mode != "single"), "the file's use");
        }
    }
}

#[test]
fn counts_follow_intels_precedence() {
    let folder = folder_with(COUNTER);
    let folder = folder.path();
    fs::write(folder.join("six"), "-n 6 ./a.out").unwrap();
    fs::write(folder.join("seven"), "-n 7 ./a.out").unwrap();
    let variables = [("FOR_COARRAY_CONFIG_FILE", "six"), ("CAF_NUM_IMAGES", "5"), ("FOR_COARRAY_NUM_IMAGES", "4")];
    caf_in(folder, &["-c", "-pipe", "-flto", "-coarray", "-coarray-num-images=3", "main.f90"]);
    caf_in(folder, &["-flto", "-s", "-Wl,--gc-sections", "main.o"]);
    for first in 0..=variables.len() {
        start(folder, &variables[first..]).expect_text(&format!("{} images", 6 - first));
    }
    for (flags, variables, images) in [
        (&["-coarray-num-images=8"][..], &[][..], 8),
        (&["-coarray-config-file=seven"], &variables[1..], 7),
        (&["-coarray-config-file=seven"], &variables, 6),
        (&["-coarray=single", "-coarray=shared"], &variables, 1),
    ] {
        caf_in(folder, &[flags, &["main.o"]].concat());
        start(folder, variables).expect_text(&format!("{images} images"));
    }
    for (flag, cause) in [("-coarray=wide", "takes single"), ("-coarray-num-images=99999999999", "the limit is")] {
        run(system_compiler().caf().args([flag, "main.f90"])).expect_status(1).expect_text(cause);
    }
}

#[test]
fn paths_come_through_exactly() {
    let folder = folder_with(COUNTER);
    let deep = folder.path().join("déjà vu, twice/".repeat(100));
    fs::create_dir_all(&deep).unwrap();
    let config = deep.join(OsStr::from_bytes(b"a=\"b\"\\\n\xff"));
    let program = deep.join("mön programme");
    fs::write(&config, format!("-n 3 \"{}\"", program.display())).unwrap();
    let flag = ["-coarray-config-file=".as_ref(), config.as_os_str()].join(OsStr::new(""));
    run(system_compiler().caf().arg(flag).args(["main.f90", "-o"]).arg(&program).current_dir(&folder)).expect_status(0);
    run(&mut Command::new(&program)).expect_status(0).expect_text("3 images");
}

#[test]
fn a_program_starts_itself_across_hosts() {
    const NO_RIG: i32 = 77;
    let Program { folder, path } =
        system_compiler().build("fortran-tests/jobs/ring.f90", &["-coarray=distributed", "-coarray-config-file=job"]);
    fs::write(folder.path().join("job"), "-hosts h1,h2 -ppn 2 -n 4 ./program\n").unwrap();
    let mut rig = Command::new(root().join("fortran-tests/rigs/hosts"));
    let outcome = run(rig.arg("2").arg(path).env("CAF_VERBOSE", "1").current_dir(&folder));
    if outcome.status == NO_RIG {
        return skip(&format!("this machine cannot make two hosts: {}", outcome.errors.trim()));
    }
    outcome.expect_ok().expect_text("4 images").expect_text("images 3 4 on h2");
}
