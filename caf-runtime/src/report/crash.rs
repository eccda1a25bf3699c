//! Reports a crash once, however many images meet it.

use std::ffi::{CStr, c_int, c_void};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use mpi_core::SECONDS_TO_REPORT;

use super::place;
use crate::error::image_number;
use crate::runtime::world;
use crate::{signal, termination};

const SIGNALS: [c_int; 5] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGABRT];

/// An address in the main thread's stack, above the program's frames.
static STACK_TOP: AtomicUsize = AtomicUsize::new(0);

/// Leaves alone the signals that something else handles, such as a sanitizer. libgfortran takes them all over later,
/// unless the program has `-fno-backtrace`.
pub fn handle() {
    let here = 0u8;
    if signal::ensure_stack() {
        STACK_TOP.store(&raw const here as usize, Relaxed);
    }
    for signal in SIGNALS {
        // SAFETY: zeroes are a valid action, and the handler lasts as long as the process.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut action);
            if action.sa_sigaction == libc::SIG_DFL {
                action.sa_sigaction = on_crash as *const () as usize;
                action.sa_flags = libc::SA_NODEFER | libc::SA_SIGINFO | libc::SA_ONSTACK;
                libc::sigaction(signal, &action, std::ptr::null_mut());
            }
        }
    }
}

/// A fault within the part of the stack that is in use means that it could not grow so far.
fn is_overflow(signal: c_int, info: &libc::siginfo_t, context: *mut c_void) -> bool {
    // SAFETY: a fault has an address, and the context is the handler's.
    let is_in_stack =
        || unsafe { (signal::lowest_in_stack(context)..STACK_TOP.load(Relaxed)).contains(&(info.si_addr() as usize)) };
    signal == libc::SIGSEGV && info.si_code > 0 && signal::is_main_thread() && is_in_stack()
}

extern "C" fn on_crash(signal: c_int, info: &libc::siginfo_t, context: *mut c_void) {
    // SAFETY: these only set what signals do to this process, which is about to end by one.
    let name = unsafe {
        SIGNALS.into_iter().chain([libc::SIGALRM]).for_each(|signal| _ = libc::signal(signal, libc::SIG_DFL));
        // Waiting for a turn and finding lines both allocate, and so may hang in a process whose heap is damaged.
        libc::alarm(2 * SECONDS_TO_REPORT);
        CStr::from_ptr(libc::strsignal(signal)).to_string_lossy()
    };
    if world().await_blame() {
        let cause = if is_overflow(signal, info, context) { ": the stack is full; raise `ulimit -s`" } else { "" };
        let mut frames: Vec<_> = place::frames(&place::trace()).map(|frame| format!("\n  {frame}")).collect();
        frames.dedup();
        let image = image_number(world().rank());
        termination::print_line(&[format!("caf: image {image}: {name}{cause}{}", frames.concat()).as_bytes()]);
    }
    // SAFETY: as above.
    unsafe { libc::raise(signal) };
}
