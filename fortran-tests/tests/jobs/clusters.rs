//! Jobs under real ssh servers, Slurm and MPI launchers, in network namespaces of their own.

use std::env;
use std::process::Command;

use fortran_tests::{Outcome, Program, prefix, root, run, skip, system_compiler, use_other_libfabric};

use crate::build;

const NO_RIG: i32 = 77;
const OPEN_MPI: &str = "mpiexec.openmpi --allow-run-as-root --oversubscribe --bind-to none";

/// Starts `./program` in the background under `$1`, and waits until `$2` images have printed their numbers.
const START: &str = r#"start() { $1 ./program >out 2>&1 & job=$!
    until [ "$(grep -c '^pid' out)" = "$2" ]; do sleep 0.1; done; }
    pid_of() { awk -v image="$1" '$1 == "pid" && $2 == image { print $3 }' out; }
    finish() { wait $job; echo "status $?"; cat out
        while pgrep -f '^(\S*/)?program$' >/dev/null; do sleep 0.1; done; }
"#;

/// Runs a script in the program's folder, within a rig. `None` if this machine cannot make that.
fn in_rig(rig: &str, program: &Program, script: &str) -> Option<Outcome> {
    let (name, arguments) = rig.split_once(' ').unwrap_or((rig, ""));
    let mut command = Command::new(root().join("fortran-tests/rigs").join(name));
    command.args(arguments.split_whitespace()).args(["bash", "-c", &[START, script].concat()]);
    let path = format!("{}:{}", prefix().join("bin").display(), env::var("PATH").unwrap());
    let outcome = run(use_other_libfabric(command.env("PATH", path).current_dir(&program.folder)));
    if outcome.status == NO_RIG {
        skip(&format!("this machine cannot make the rig `{rig}`: {}", outcome.errors.trim()));
    }
    (outcome.status != NO_RIG).then_some(outcome)
}

pub fn expect_in_rig(rig: &str, program: &Program, script: &str, texts: &[&str]) {
    if let Some(outcome) = in_rig(rig, program, script) {
        texts.iter().for_each(|text| _ = outcome.expect_status(0).expect_text(text));
    }
}

fn suite_program(name: &str) -> Program {
    system_compiler().build(format!("fortran-tests/programs/{name}.f90"), &[])
}

#[test]
fn a_job_runs_through_ssh_with_either_libfabric() {
    let script = "cafrun -hosts h1:3,h2:2 ./program && unset LD_LIBRARY_PATH FI_PROVIDER && cafrun -ppn 1 -n 4 -hosts h1,h2 ./program";
    expect_in_rig("hosts 2", &suite_program("sync/model"), script, &["ok\nok\n"]);
}

#[test]
fn sixteen_hosts_run_64_images() {
    let script = "cafrun -ppn 4 -n 64 -hosts $(seq -s, -f h%g 16) ./program";
    expect_in_rig("hosts 16", &build("ring"), script, &["64 images\nok\n"]);
}

#[test]
fn a_cut_link_ends_the_job_or_fails_the_images_behind_it() {
    let busy = build("busy");
    let cut = |options| format!("start 'cafrun {options} -hosts h1:2,h2:2' 4; on h2 ip link set eth0 down; finish");
    std::thread::scope(|scope| {
        scope.spawn(|| expect_in_rig("hosts 2", &build("busy"), &cut(""), &["status 1", "h2"]));
        expect_in_rig("hosts 2", &busy, &cut("--survive-failures"), &["status 0", "failed: 3 4\n"]);
    });
}

#[test]
fn a_link_that_only_the_images_use_is_missed_too() {
    let script = "start 'cafrun -hosts h1:1,h2:1,h3:1' 3; on h2 ip route add blackhole 10.77.0.3; finish";
    expect_in_rig("hosts 3", &build("busy"), script, &["status 1", "host h"]);
}

#[test]
fn killing_the_processes_of_a_host_or_the_launcher_leaves_none() {
    let (busy, start) = (build("busy"), "start 'cafrun -hosts h1:2,h2:2' 4");
    expect_in_rig("hosts 2", &busy, &format!("{start}; kill -9 $job; finish"), &["status 137"]);
    let script = format!("{start}; kill -9 $(ps -o ppid= $(pid_of 3)) $(pid_of 3) $(pid_of 4); finish");
    expect_in_rig("hosts 2", &busy, &script, &["status 1", "h2"]);
}

#[test]
fn slurm_starts_jobs_in_every_way() {
    let script = "set -e; salloc -Q -N2 -n5 cafrun ./program
        srun -N2 -n5 --mpi=pmi2 ./program; srun -N2 -n3 --mpi=pmix ./program; srun -N1 -n2 --mpi=pmi2 ./program
        ! srun -N2 -n2 --mpi=none ./program";
    let texts = ["5 images\nok\n5 images\nok\n3 images\nok\n2 images\nok\n", "--mpi=pmi2 or --mpi=pmix"];
    expect_in_rig("slurm", &build("ring"), script, &texts);
}

/// srun itself lets the other tasks run on.
#[test]
fn errors_and_deaths_end_a_job_under_srun() {
    let script = "for mpi in pmi2 pmix; do srun -N2 -n4 --mpi=$mpi ./program error_stop_flushes; echo status $?; done
        srun -N2 -n4 --mpi=pmi2 ./program largest_stop_code; echo status $?";
    let texts = ["error\nstatus 3\nwritten before the error\nstatus 3\nstatus 7\n"];
    expect_in_rig("slurm", &suite_program("ending/codes"), script, &texts);
    for victim in [2, 3] {
        let script = format!("start 'srun -N2 -n3 --mpi=pmi2' 3; kill -9 $(pid_of {victim}); finish");
        expect_in_rig("slurm", &build("busy"), &script, &["has died or cannot be reached"]);
    }
}

#[test]
fn both_mpiexecs_start_jobs() {
    let failure = suite_program("ending/failed_image");
    let script = format!(
        "set -e; mpiexec.mpich -n 3 ./program; {OPEN_MPI} -n 3 ./program
         mpiexec.mpich -launcher ssh -launcher-exec $CAF_SSH -iface eth0 -hosts h1:2,h2:2 -n 4 ./program
         {OPEN_MPI} --mca plm_rsh_agent $CAF_SSH -x LD_LIBRARY_PATH -x FI_PROVIDER --host h1:2,h2:2 -n 4 ./program"
    );
    expect_in_rig("hosts 2", &failure, &script, &["ok\nok\nok\nok\n"]);
}

#[test]
fn a_program_can_use_its_system_mpi_too() {
    let build_with = |wrapper: &str| {
        let compiler = fortran_tests::Compiler { command: wrapper.into(), version: 0 };
        compiler.build("fortran-tests/jobs/hybrid.f90", &[])
    };
    let script = "set -e; export UCX_TLS=self,sm; mpiexec.mpich -n 3 ./program; cafrun -n 2 ./program
        CAF_TRANSPORT=fabric srun -N1 -n3 --mpi=pmi2 ./program";
    expect_in_rig("slurm", &build_with("mpifort.mpich"), script, &["ok\nok\nok\n"]);
    let script = format!("set -e; {OPEN_MPI} -n 3 ./program; CAF_TRANSPORT=fabric {OPEN_MPI} -n 2 ./program");
    expect_in_rig("hosts 1", &build_with("mpifort.openmpi"), &script, &["ok\nok\n"]);
}
