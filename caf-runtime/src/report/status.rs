//! Says where this image is, without ending it.

use std::ffi::c_int;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use super::deadlock::Wait;
use super::place::{self, Recording};
use crate::error::image_number;
use crate::runtime::world;
use crate::termination;

static STACK: Recording = Recording::new();
static IS_RECORDED: AtomicBool = AtomicBool::new(false);

extern "C" fn record(_: c_int) {
    STACK.record();
    IS_RECORDED.store(true, SeqCst);
}

/// Interrupts the main thread to see its stack.
fn main_thread_place() -> String {
    IS_RECORDED.store(false, SeqCst);
    let (signal, pid) = (libc::SIGRTMAX() - 2, std::process::id());
    // SAFETY: the handler only unwinds, and stores to atomics. The main thread's number is the process's.
    unsafe {
        libc::signal(signal, record as *const () as usize);
        libc::syscall(libc::SYS_tgkill, pid, pid, signal);
    }
    (0..1000).take_while(|_| !IS_RECORDED.load(SeqCst)).for_each(|_| std::thread::sleep(Duration::from_millis(1)));
    if IS_RECORDED.load(SeqCst) { place::of(&STACK.addresses()) } else { String::new() }
}

pub fn show() {
    let wait = world().describe_waits().first().map(|wait| Wait::decode(wait).sentence(|_| false));
    let doing = wait.unwrap_or_else(|| format!("running{}", main_thread_place()));
    termination::print_line(&[format!("caf: image {}: {doing}", image_number(world().rank())).as_bytes()]);
}
