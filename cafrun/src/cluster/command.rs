//! The command that starts a host's agent. It holds nothing of the job.

use crate::job::{Launch, Method};
use crate::shell;
use std::ffi::{CStr, OsString};
use std::net::{IpAddr, ToSocketAddrs, UdpSocket};
use std::os::unix::ffi::OsStringExt;
use std::process::Command;

const SSH_VARIABLE: &str = "CAF_SSH";
/// The keep-alive ends an ssh whose launcher was killed while the link was down.
const SSH_OPTIONS: [&str; 7] = ["-T", "-o", "BatchMode=yes", "-o", "ConnectTimeout=10", "-o", "ServerAliveInterval=10"];
/// One task with all of the node's share, beside any other step. Slurm would otherwise hold output until a newline.
const SRUN_OPTIONS: [&str; 9] = [
    "--mpi=none",
    "--nodes=1",
    "--ntasks=1",
    "--ntasks-per-node=1",
    "--overlap",
    "--whole",
    "--cpu-bind=none",
    "--unbuffered",
    "--quiet",
];
/// Defaults of srun that would divert or alter the agent's streams.
const SRUN_STREAM_VARIABLES: [&str; 4] = ["SLURM_LABELIO", "SLURM_STDINMODE", "SLURM_STDOUTMODE", "SLURM_STDERRMODE"];

pub fn agent_command(launch: &Launch, host: &str) -> Command {
    let starter = |setting: Option<OsString>, default| {
        let words = shell::split_command(setting.unwrap_or_default(), default);
        command_of(&words)
    };
    match launch.method {
        Method::Ssh if !is_this_machine(host) => {
            let mut ssh = starter(launch.starter.clone().or_else(|| std::env::var_os(SSH_VARIABLE)), "ssh");
            ssh.args(SSH_OPTIONS).args(["--", host, "exec"]).arg(OsString::from_vec(shell::join(&launch.agent)));
            ssh
        }
        Method::Slurm if !is_this_machine(host) => {
            let mut srun = starter(launch.starter.clone(), "srun");
            srun.args(SRUN_OPTIONS).arg(format!("--nodelist={host}")).args(&launch.agent);
            for name in SRUN_STREAM_VARIABLES {
                srun.env_remove(name);
            }
            srun
        }
        _ => command_of(&launch.agent),
    }
}

fn command_of(words: &[OsString]) -> Command {
    let mut command = Command::new(words.first().cloned().unwrap_or_default());
    command.args(words.iter().skip(1));
    command
}

/// Only a name that resembles the machine's own is looked up, so that a long list of hosts waits for no name server.
pub fn is_this_machine(name: &str) -> bool {
    let is_own = |address: IpAddr| address.is_loopback() || UdpSocket::bind((address, 0)).is_ok();
    if let Ok(address) = name.parse() {
        return is_own(address);
    }
    let own = own_name();
    let first_label = |name: &str| name.split('.').next().unwrap_or_default().to_ascii_lowercase();
    let resolves_here = || (name, 0).to_socket_addrs().is_ok_and(|mut all| all.any(|address| is_own(address.ip())));
    ["localhost", &own, &first_label(&own)].iter().any(|known| name.eq_ignore_ascii_case(known))
        || std::env::var_os("SLURMD_NODENAME").is_some_and(|node| node == name)
        || (first_label(name) == first_label(&own) && resolves_here())
}

fn own_name() -> String {
    let mut name = [0u8; 256];
    // SAFETY: the length is within `name`. On failure it stays empty.
    unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len() - 1) };
    CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned()
}
