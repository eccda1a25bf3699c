use crate::support::*;
use std::process::Command;

/// The host of each image, or the error. `FILE` in the options holds `file`.
fn place_with(options: &str, file: &[u8], variables: &[(&str, &str)]) -> Result<String, String> {
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("FILE"), file).unwrap();
    let mut command = Command::new(CAFRUN);
    command.arg("--dry-run").args(options.split(' ')).arg("app").envs(variables.iter().copied());
    match run(command.current_dir(&directory)) {
        (0, output, _) => Ok(output.lines().map(|line| line.split(' ').nth(1).unwrap()).collect::<Vec<_>>().join(" ")),
        (2, _, error) => Err(error.strip_prefix("cafrun: ").unwrap().strip_suffix('\n').unwrap().into()),
        other => panic!("{other:?}"),
    }
}

fn place(options: &str, file: &str) -> Result<String, String> {
    place_with(options, file.as_bytes(), &[])
}

#[test]
fn ranks_fill_blocks_in_order_and_start_over() {
    for (options, file, hosts) in [
        ("-hosts a,b -ppn 2 -n 6", "", "a a b b a a"),
        ("-hosts a,b,a -perhost 1", "", "a b a"),
        ("-hosts a:3,me@b -ppn 2", "", "a a a me@b me@b"),
        ("-host a:1,b:2", "", "a b b"),
        ("-n 1 -host b app : -n 3 -host a", "", "b a a a"),
        ("-hosts a,b -ppn 1 app : -host c app : -n 2", "", "a c b a"),
        ("-host a app : -n 1", "", "a localhost"),
        ("-ppn 3", "", "localhost localhost localhost"),
        ("-machinefile FILE -n 6", "a:2\nb\na\n", "a a b a a a"),
        ("-machine=FILE -ppn 1", "a slots=2\nb\n", "a a b"),
        ("-f FILE -ppn 1 -n 4", "a:4\nb\na\nc\n", "a b c a"),
        ("-hostfile FILE -ppn 1", "a slots=3\nb\n", "a a a b"),
    ] {
        assert_eq!(place(options, file).as_deref(), Ok(hosts), "{options}");
    }
    let cores = cafrun::job::available_cpus();
    assert_eq!(place("-hosts a,b", "").unwrap(), ["a ".repeat(cores), "b ".repeat(cores)].concat().trim());
}

#[test]
fn files_may_come_from_any_editor() {
    let file = b"\xef\xbb\xbfa:2\r\n\r\n# caf\xe9\r\n \t\r\n\tb\tslots=1 # rack 2\r  c#last";
    assert_eq!(place_with("-machinefile FILE", file, &[]).unwrap(), "a a b c");
    let many: String = (0..100_000).map(|index| format!("n{index}\n")).collect();
    assert_eq!(place("-f FILE -ppn 1 -n 2", &many).unwrap(), "n0 n1");
    assert_eq!(place("-machinefile FILE", &many).unwrap_err(), "the job has 100000 images, and the limit is 16384");
}

#[test]
fn mistakes_in_hosts_get_one_line() {
    for (options, file, error) in [
        ("-f absent", "", r#"-f cannot read "absent": No such file or directory"#),
        ("-f /dev/zero", "", r#"-f "/dev/zero" is larger than 64 MiB"#),
        ("-f FILE", "# none\n", r#"-f "FILE" names no host"#),
        ("-f FILE", "a\n\nb 3\n", r#"-f "FILE" line 3 has an extra field "3": write name:N or name slots=N"#),
        ("-f FILE", "a:0", r#"-f "FILE" line 1 has "a:0", which needs a positive whole number, not "0""#),
        ("-f FILE", "a;b", r#"-f "FILE" line 1 has "a;b", which is not a host name"#),
        ("-hosts a,-v", "", r#"-hosts has "-v", which is not a host name"#),
        ("-hosts a,", "", r#"-hosts has "", which is not a host name"#),
        ("-hosts a -f FILE", "b", "-f names the hosts again: give only one of -hosts, -f and -machinefile"),
        ("-ppn 1 -perhost 1", "", "-perhost is given twice"),
        ("-bootstrap post", "", r#"-bootstrap takes ssh, slurm or fork, not "post""#),
    ] {
        assert_eq!(place(options, file), Err(error.into()));
    }
}

#[test]
fn an_allocation_gives_the_defaults() {
    let within = |nodes, tasks, options| {
        place_with(
            options,
            b"",
            &[("SLURM_JOB_ID", "1"), ("SLURM_JOB_NODELIST", nodes), ("SLURM_TASKS_PER_NODE", tasks)],
        )
    };
    assert_eq!(within("n[09-10,12],x", "1(x3),2", "-l").unwrap(), "n09 n10 n12 x x");
    assert_eq!(within("r[1-2]n[1,3]a", "8(x4)", "-ppn 1").unwrap(), "r1n1a r1n3a r2n1a r2n3a");
    assert_eq!(within("a,b", "2(x2)", "-n 3").unwrap(), "a a b");
    assert_eq!(within("a,b", "2(x2)", "-hosts b:1").unwrap(), "b");
    for nodes in ["n[2-1]", "n[1", "n[0-99999999999]"] {
        assert_eq!(within(nodes, "1", "-l"), Err(format!("SLURM_JOB_NODELIST is not a list of nodes: {nodes:?}")));
    }
}

#[test]
fn the_shown_command_keeps_the_placement() {
    let shown = run(&mut shell(r#""$0" --show -bootstrap fork -hosts a,b -ppn 2 -n 5 app"#));
    assert_eq!(shown, outcome(0, "cafrun -hosts a:2,b:2,a:1 --launcher fork -n 5 app\n", ""));
}
