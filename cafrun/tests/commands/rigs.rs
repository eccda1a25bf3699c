//! Jobs through a real sshd and a real Slurm.

use crate::support::*;
use std::io::{self, Write};
use std::process::{Command, Stdio};

const CANNOT_MAKE_RIG: i32 = 77;

/// Longer than a host may be silent, with output waiting all the while.
const STOP_AND_RESUME: &str = r#"
    "$0" $HOSTS sh -c 'touch up$PMI_RANK; until [ -e go ]; do sleep 0.1; done; yes | head -n 1000000' > out &
    until [ -e up0 ] && [ -e up3 ]; do sleep 0.1; done
    kill -STOP $!; touch go; sleep 14; kill -CONT $!
    wait $!; echo $? $(wc -l < out)"#;

/// Runs a script, in which `$0` is the launcher, in an empty directory of the rig.
fn check(rig: &str, script: &str, expected: (i32, String, String)) {
    let (name, arguments) = rig.split_once(' ').unwrap_or((rig, ""));
    let directory = tempfile::tempdir().unwrap();
    let mut command = Command::new(format!("{}/../fortran-tests/rigs/{name}", env!("CARGO_MANIFEST_DIR")));
    command.args(arguments.split_whitespace()).args(["timeout", "-k5", "80", "bash", "-c", script, CAFRUN]);
    let result = run(command.current_dir(&directory).stdin(Stdio::null()));
    if result.0 == CANNOT_MAKE_RIG {
        // The test harness would swallow `eprintln!`.
        io::stderr().write_all(format!("skipped: {}", result.2).as_bytes()).unwrap();
        assert!(std::env::var_os("CI").is_none(), "CI must be able to make every rig");
    } else {
        assert_eq!(result, expected);
    }
}

#[test]
fn a_job_runs_through_ssh() {
    let script = r#"mkdir "it's here"; cd "it's here"; cp "$0" .
        echo input | KEPT='a $b' ./cafrun -hosts h2,h1,h3 -ppn 1 sh -c \
            'echo $(uname -n) $CAF_HOST "${PWD##*/}" "$KEPT" "$0" ${SSH_CONNECTION:+ssh} $(cat)' '"; x' | sort"#;
    let expected = "h1 h1 it's here a $b \"; x\nh2 h2 it's here a $b \"; x ssh input\nh3 h3 it's here a $b \"; x ssh\n";
    check("hosts 3", script, outcome(0, expected, ""));
}

#[test]
fn an_unreachable_host_is_named_at_once() {
    let script = r#"kill $(ip netns pids h3); sleep 0.2; timeout 8 "$0" -hosts h1,h2,h3 echo started"#;
    let error = "cafrun: cannot start on host h3: ssh: connect to host h3 port 22: Connection refused\n";
    check("hosts 3", script, outcome(1, "", error));
}

#[test]
fn a_cut_link_ends_the_job_on_both_sides() {
    let script = r#""$0" -hosts h1,h2 -ppn 1 sh -c 'echo $$ > $CAF_HOST; exec sleep 100' &
        until [ -s h1 ] && [ -s h2 ]; do sleep 0.1; done; sleep 0.5
        on h2 ip link set eth0 down; SECONDS=0
        wait $!; status=$?
        while [ -e /proc/$(<h1) ] || [ -e /proc/$(<h2) ]; do sleep 0.1; done
        ((SECONDS < 20)) && exit $status"#;
    check("hosts 2", script, outcome(1, "", "cafrun: lost host h2: no answer for 10 seconds\n"));
}

#[test]
fn a_killed_launcher_leaves_nothing_behind_ssh_or_srun() {
    let script = r#""$0" $HOSTS sh -c 'sleep 100 & echo $! > up$PMI_RANK; wait' & disown
        until [ -s up0 ] && [ -s up1 ]; do sleep 0.1; done
        kill -9 $!
        while [ -e /proc/$(<up0) ] || [ -e /proc/$(<up1) ]; do sleep 0.1; done"#;
    check("hosts 2", &format!("HOSTS='-hosts h1:1,h2:1'; {script}"), outcome(0, "", ""));
    check("slurm salloc -Q -N2 -n2", script, outcome(0, "", ""));
}

#[test]
fn a_stopped_launcher_loses_no_ssh_host() {
    check("hosts 2", &format!("HOSTS='-hosts h1:1,h2:3'; {STOP_AND_RESUME}"), outcome(0, "0 4000000\n", ""));
}

#[test]
fn a_stopped_launcher_loses_no_slurm_node() {
    check("slurm salloc -Q -N2 --ntasks-per-node=2", STOP_AND_RESUME, outcome(0, "0 4000000\n", ""));
}

#[test]
fn an_allocation_supplies_hosts_and_counts() {
    let script = r#""$0" sh -c 'echo $PMI_RANK $CAF_HOST $SLURMD_NODENAME $MPI_LOCALNRANKS' | sort
        head -c 500000 /dev/urandom > bytes; "$0" cat < bytes | cmp - bytes
        "$0" -ppn 1 sh -c 'exit $((PMI_RANK * 3))'"#;
    let expected = "0 n1 n1 2\n1 n1 n1 2\n2 n2 n2 2\n3 n2 n2 2\n";
    let error = "cafrun: image 2 exited with status 3\n";
    check("slurm salloc -Q -N2 --ntasks-per-node=2", script, outcome(3, expected, error));
}
