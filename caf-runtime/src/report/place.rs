//! Finds the program's own statement in a thread's stack. Only reports unwind, so entry points pay nothing for this.

use std::ffi::c_void;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use cafrun::source::{self, Frame};

const DEPTH: usize = 64;
/// The symbols of the runtime, where it is linked into the program, and of the compiler's accessors.
const NOT_THE_PROGRAM: [&str; 8] =
    ["_start", "_ZN", "_R", "_gfortran_", "for_rtl_ICAF_", "caf_call_", "_caf_accessor", "__wrap_"];
const SYSTEM_LIBRARIES: [&str; 7] =
    ["libc.so", "libm.so", "libgfortran.", "libgomp.", "libgcc_s.", "libcaf_", "linux-vdso"];

pub fn trace() -> Vec<usize> {
    let recorded = Recording::new();
    recorded.record();
    recorded.addresses()
}

/// Room for a stack's return addresses, which a signal handler can fill.
pub struct Recording([AtomicUsize; DEPTH]);

impl Recording {
    pub const fn new() -> Self {
        Self([const { AtomicUsize::new(0) }; DEPTH])
    }

    pub fn record(&self) {
        let mut slots = self.0.iter();
        // SAFETY: unwinding with libgcc is thread-safe. The lock that this skips is for other platforms.
        unsafe {
            backtrace::trace_unsynchronized(|frame| {
                slots.next().inspect(|slot| slot.store(frame.ip() as usize, SeqCst)).is_some()
            })
        };
        slots.for_each(|slot| slot.store(0, SeqCst));
    }

    pub fn addresses(&self) -> Vec<usize> {
        self.0.iter().map(|slot| slot.load(SeqCst)).take_while(|&address| address != 0).collect()
    }
}

fn is_in_system_library(address: usize) -> bool {
    // SAFETY: zeroes are a valid record, and on success its name is a C string.
    unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(address as *const c_void, &mut found) == 0 || {
            let path = std::ffi::CStr::from_ptr(found.dli_fname).to_string_lossy();
            SYSTEM_LIBRARIES.iter().any(|name| path.rsplit('/').next().is_some_and(|file| file.starts_with(name)))
        }
    }
}

/// The program's frames, innermost first: `at FILE:LINE`, or `in PROCEDURE` without debug information.
pub fn frames(trace: &[usize]) -> impl Iterator<Item = String> {
    let found =
        trace.iter().filter(|&&address| !is_in_system_library(address)).map(|&address| source::resolve(address));
    let is_ours = |frame: &Frame| NOT_THE_PROGRAM.iter().any(|start| frame.symbol.starts_with(start));
    // The compiler's `main` has a meaningless line, so it is named only if the program was inlined into it unnamed.
    found
        .filter(move |frames| !frames.iter().any(is_ours))
        .flatten()
        .enumerate()
        .filter_map(|(depth, frame)| (depth == 0 || frame.symbol != "main").then_some(frame))
        .map(|frame| {
            frame.line.as_ref().map_or_else(|| format!("in {}", frame.procedure()), |line| format!("at {line}"))
        })
}

/// The innermost of [`frames`] after a space, or nothing.
pub fn of(trace: &[usize]) -> String {
    frames(trace).next().map(|place| format!(" {place}")).unwrap_or_default()
}
