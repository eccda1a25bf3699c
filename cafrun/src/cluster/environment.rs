//! The images' environment is the root's, except for the variables that describe a host or a login on it.

use crate::placement::slurm;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

/// A final `*` stands for any ending.
const HOST_SPECIFIC: &[&str] = &[
    "DBUS_SESSION_BUS_ADDRESS",
    "DISPLAY",
    "HOST",
    "HOSTNAME",
    "KRB5CCNAME",
    "OMPI_COMM_WORLD_*",
    "PMIX_*",
    "SLINGSHOT_*",
    "SLURMD_*",
    "SLURM_CPUS_ON_NODE",
    "SLURM_CPU_BIND*",
    "SLURM_GPUS_ON_NODE",
    "SLURM_GTIDS",
    "SLURM_LAUNCH_NODE_IPADDR",
    "SLURM_LOCALID",
    "SLURM_NODEID",
    "SLURM_PROCID",
    "SLURM_SRUN_COMM_*",
    "SLURM_STEP*",
    "SLURM_TASK_PID",
    "SLURM_TOPOLOGY_*",
    "SSH_*",
    "WAYLAND_DISPLAY",
    "XAUTHORITY",
    "XDG_RUNTIME_DIR",
    "XDG_SESSION_*",
];
/// Slurm sets these for each node. Elsewhere they are the user's choice.
const ALLOCATED_GPUS: &[&str] =
    &["CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "ROCR_VISIBLE_DEVICES", "ZE_AFFINITY_MASK"];

fn travels(name: &OsStr) -> bool {
    let name = name.as_bytes();
    let matches = |pattern: &&str| {
        pattern.strip_suffix('*').map_or(name == pattern.as_bytes(), |s| name.starts_with(s.as_bytes()))
    };
    let is_allocated = ALLOCATED_GPUS.iter().any(matches) && slurm::is_in_allocation();
    // A name that starts with `=` can be inherited, but not set.
    !name.contains(&b'=') && !HOST_SPECIFIC.iter().any(matches) && !is_allocated
}

pub fn exported() -> Vec<(OsString, OsString)> {
    std::env::vars_os().filter(|(name, _)| travels(name)).collect()
}

/// Puts the root's variables in place of this process's own, so that its `PATH` also finds the program.
///
/// # Safety
/// No other thread uses the environment.
pub unsafe fn adopt(variables: &[(OsString, OsString)]) {
    // SAFETY: the caller vouches for the other threads.
    unsafe {
        exported().iter().for_each(|(name, _)| std::env::remove_var(name));
        variables.iter().for_each(|(name, value)| std::env::set_var(name, value));
    }
}
