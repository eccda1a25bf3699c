//! Reports a crash once, however many images meet it.

use std::ffi::{CStr, c_int};
use std::time::Duration;

use super::place;
use crate::error::image_number;
use crate::runtime::world;
use crate::termination;

const SIGNALS: [c_int; 5] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGABRT];
/// Finding lines allocates, and so may hang in a process whose heap is damaged.
const SECONDS_TO_REPORT: u32 = 5;

/// Leaves alone the signals that something else handles, such as a sanitizer. libgfortran takes them all over later,
/// unless the program has `-fno-backtrace`.
pub fn handle() {
    for signal in SIGNALS {
        // SAFETY: zeroes are a valid action, and the handler lasts as long as the process.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut action);
            if action.sa_sigaction == libc::SIG_DFL {
                (action.sa_sigaction, action.sa_flags) = (on_crash as *const () as usize, libc::SA_NODEFER);
                libc::sigaction(signal, &action, std::ptr::null_mut());
            }
        }
    }
}

extern "C" fn on_crash(signal: c_int) {
    // SAFETY: these only set what signals do to this process, which is about to end by one.
    let name = unsafe {
        SIGNALS.into_iter().chain([libc::SIGALRM]).for_each(|signal| _ = libc::signal(signal, libc::SIG_DFL));
        libc::alarm(SECONDS_TO_REPORT);
        CStr::from_ptr(libc::strsignal(signal)).to_string_lossy()
    };
    if world().claim_blame() {
        let frames: String = place::frames(&place::trace()).map(|frame| format!("\n  {frame}")).collect();
        termination::print_line(&[format!("caf: image {}: {name}{frames}", image_number(world().rank())).as_bytes()]);
    } else {
        // Dying first would end the job before the other image has reported.
        std::thread::sleep(Duration::from_secs(1));
    }
    // SAFETY: as above.
    unsafe { libc::raise(signal) };
}
