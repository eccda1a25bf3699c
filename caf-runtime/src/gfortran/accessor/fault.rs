//! The handler of SIGSEGV that abandons an accessor which has followed a pointer into another image's private memory.
//!
//! Any other fault goes to the handler that was there before, so the program still gets its backtrace.

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use super::stack;

unsafe extern "C" {
    fn caf_abandon_guarded_call();
}

static PREVIOUS: OnceLock<libc::sigaction> = OnceLock::new();
static LOADED: OnceLock<Instant> = OnceLock::new();

pub fn note_loaded() {
    LOADED.get_or_init(Instant::now);
}

fn exchange_action(new: Option<&libc::sigaction>) -> libc::sigaction {
    // SAFETY: zeroes are a valid action, and both pointers are valid or null.
    unsafe {
        let mut old = std::mem::zeroed();
        libc::sigaction(libc::SIGSEGV, new.map_or(std::ptr::null(), std::ptr::from_ref), &mut old);
        old
    }
}

#[inline]
pub fn is_installed() -> bool {
    PREVIOUS.get().is_some()
}

/// Installs the handler. The program's own statements run after libgfortran has installed its own.
pub fn handle() {
    PREVIOUS.get_or_init(|| {
        let mut action = exchange_action(None);
        action.sa_sigaction = on_fault as *const () as usize;
        // The jump out of the handler does not restore the signal mask, so the signal must not be blocked.
        action.sa_flags = libc::SA_SIGINFO | libc::SA_NODEFER | libc::SA_ONSTACK;
        // SAFETY: the set is part of `action`.
        unsafe { libc::sigemptyset(&mut action.sa_mask) };
        exchange_action(Some(&action))
    });
}

/// As [`handle`], for a request, which may come while libgfortran has yet to install its handler over ours.
pub fn is_handled() -> bool {
    let has_started = || LOADED.get().is_some_and(|loaded| loaded.elapsed() > Duration::from_secs(1));
    if !is_installed() && (exchange_action(None).sa_sigaction != libc::SIG_DFL || has_started()) {
        handle();
    }
    is_installed()
}

extern "C" fn on_fault(signal: c_int, info: &mut libc::siginfo_t, context: *mut c_void) {
    let is_fault = info.si_code > 0;
    if is_fault {
        // SAFETY: a fault has an address.
        let address = unsafe { info.si_addr() } as usize;
        if stack::grow_to(address, context) {
            return;
        }
        // SAFETY: between here and the guarded call are only frames of Fortran, and of ours that own nothing.
        unsafe { caf_abandon_guarded_call() };
    }
    let Some(previous) = PREVIOUS.get() else { return };
    if matches!(previous.sa_sigaction, libc::SIG_DFL | libc::SIG_IGN) {
        // A fault happens again on return.
        exchange_action(Some(previous));
        if !is_fault {
            // SAFETY: it only passes on the signal.
            unsafe { libc::raise(signal) };
        }
    } else {
        type Handler = unsafe extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);
        // SAFETY: it was installed as a handler, and one that takes only the signal ignores the rest.
        unsafe { std::mem::transmute::<usize, Handler>(previous.sa_sigaction)(signal, info, context) };
    }
}
