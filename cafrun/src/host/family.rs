//! The launcher's descendants, which include whatever a wrapper script starts.
//!
//! Images stay in the launcher's process group, so that the terminal treats the job as one command. They cannot then be
//! killed as a group. Instead the launcher adopts their orphans, and kills its children until it has none.

use super::Exit;
use libc::pid_t;

pub struct Family {
    /// Children from before the job, such as a shell's `> >(tee log)`.
    strangers: Vec<pid_t>,
}

impl Family {
    pub fn adopt_orphans() -> Self {
        // SAFETY: the first call takes no pointer, and the second fills in a record for which zeroes are valid.
        let childless = unsafe {
            libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1 as libc::c_ulong);
            libc::waitid(libc::P_ALL, 0, &mut std::mem::zeroed(), libc::WEXITED | libc::WNOHANG | libc::WNOWAIT) < 0
        };
        Self { strangers: if childless { Vec::new() } else { children() } }
    }

    /// A child that has ended, if there is one.
    pub fn reap(&self) -> Option<(pid_t, Exit)> {
        wait(-1, libc::WNOHANG)
    }

    /// Kills and reaps the images, and then each generation that they leave behind.
    pub fn kill_all(&self, mut generation: Vec<pid_t>) {
        loop {
            generation.extend(children().into_iter().filter(|pid| !self.strangers.contains(pid)));
            // A child that has changed its user cannot be killed, and must not be waited for.
            generation.retain(|&pid| signal(pid, libc::SIGKILL));
            if generation.drain(..).filter_map(|pid| wait(pid, 0)).count() == 0 {
                return;
            }
        }
    }
}

/// Signals a child that has not been reaped, so that its number is still its own.
pub fn signal(pid: pid_t, signal: libc::c_int) -> bool {
    // SAFETY: no pointer is passed.
    unsafe { libc::kill(pid, signal) == 0 }
}

fn wait(pid: pid_t, flags: libc::c_int) -> Option<(pid_t, Exit)> {
    let mut status = 0;
    // SAFETY: `status` is writable.
    let pid = unsafe { libc::waitpid(pid, &mut status, flags) };
    let exit = match libc::WIFSIGNALED(status) {
        true => Exit::Signal(libc::WTERMSIG(status)),
        false => Exit::Status(libc::WEXITSTATUS(status) as u8),
    };
    (pid > 0).then_some((pid, exit))
}

fn children() -> Vec<pid_t> {
    let list = std::fs::read_to_string("/proc/thread-self/children").unwrap_or_default();
    list.split_ascii_whitespace().filter_map(|pid| pid.parse().ok()).collect()
}
