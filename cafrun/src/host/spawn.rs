//! Starts a process without copying the launcher's memory.
//!
//! `posix_spawn` cannot set a parent-death signal, an affinity or a limit, and `Command::pre_exec` forks. So this calls
//! `clone` as `posix_spawn` does: the child borrows the launcher's memory, and the launcher waits for its `exec`.

use super::signals::Signals;
use crate::sys;
use std::convert::Infallible;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::io;
use std::os::fd::RawFd;

/// For the child's few calls. `execvpe` also copies a path and the argument pointers to the stack.
const STACK_BYTES: usize = 64 << 10;

pub struct Plan<'a> {
    pub program: &'a CStr,
    pub arguments: &'a [CString],
    pub directory: Option<&'a CStr>,
    pub environment: [&'a [CString]; 2],
    /// Each descriptor and the number that it gets in the process.
    pub descriptors: &'a [(RawFd, RawFd)],
    pub cpus: Option<&'a libc::cpu_set_t>,
    pub file_limit: libc::rlimit,
    pub signals: &'a Signals,
}

struct Handover<'a> {
    plan: &'a Plan<'a>,
    arguments: Vec<*const c_char>,
    environment: Vec<*const c_char>,
    parent: libc::pid_t,
    error: Option<io::Error>,
}

pub fn spawn(plan: &Plan) -> io::Result<libc::pid_t> {
    let pointers = |lists: &[&[CString]]| {
        lists.iter().copied().flatten().map(|text| text.as_ptr()).chain([std::ptr::null()]).collect::<Vec<_>>()
    };
    let mut handover = Handover {
        plan,
        arguments: pointers(&[plan.arguments]),
        environment: pointers(&plan.environment),
        parent: std::process::id().cast_signed(),
        error: None,
    };
    let mut stack = Vec::<u128>::with_capacity(STACK_BYTES / size_of::<u128>() + plan.arguments.len());
    let top = stack.spare_capacity_mut().as_mut_ptr_range().end;
    let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
    // SAFETY: the stack is aligned and unused. This thread sleeps until the child has left it and `handover` alone.
    let pid = sys::check(unsafe { libc::clone(child, top.cast(), flags, (&raw mut handover).cast()) })?;
    handover.error.map_or(Ok(pid), Err)
}

extern "C" fn child(handover: *mut c_void) -> c_int {
    // SAFETY: `spawn` passes its `Handover`, and sleeps.
    let handover = unsafe { &mut *handover.cast::<Handover>() };
    handover.error = execute(handover).err();
    127
}

/// Runs on borrowed memory, so it must not allocate, lock or panic.
fn execute(handover: &Handover) -> io::Result<Infallible> {
    let plan = handover.plan;
    // SAFETY: these calls change only the new process, and read only the plan and two lists that end in null.
    unsafe {
        sys::check(libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong))?;
        if libc::getppid() != handover.parent {
            libc::_exit(1);
        }
        for &(from, to) in plan.descriptors {
            sys::check(libc::dup2(from, to))?;
        }
        if let Some(directory) = plan.directory {
            sys::check(libc::chdir(directory.as_ptr()))?;
        }
        if let Some(cpus) = plan.cpus {
            // An image that cannot be bound still runs correctly.
            libc::sched_setaffinity(0, size_of_val(cpus), cpus);
        }
        sys::check(libc::setrlimit(libc::RLIMIT_NOFILE, &plan.file_limit))?;
        plan.signals.inherited.restore();
        libc::execvpe(plan.program.as_ptr(), handover.arguments.as_ptr(), handover.environment.as_ptr());
    }
    Err(io::Error::last_os_error())
}
