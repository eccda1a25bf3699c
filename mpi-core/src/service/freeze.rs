//! Holds the program's main thread still, so that another thread can run the exit handlers that flush its files.
//!
//! A thread caught inside the C or Fortran library may hold a lock or a half-written buffer, so it is let go and
//! tried again. One that is blocked in a system call is frozen there.

use std::ffi::{CStr, c_int, c_void};
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use rustix::thread::Pid;

const PATIENCE: Duration = Duration::from_millis(200);
/// Should the frozen thread hold a lock that `exit` needs, it thaws before the supervisor's deadline.
const FROZEN_FOR: Duration = Duration::from_millis(600);

static LIBRARY_CODE: OnceLock<Vec<Range<usize>>> = OnceLock::new();
static ANYWHERE: AtomicBool = AtomicBool::new(false);
static FROZEN: AtomicBool = AtomicBool::new(false);

pub fn thread(thread: Pid) {
    LIBRARY_CODE.get_or_init(library_code);
    let (signal, thread) = (libc::SIGRTMAX() - 1, thread.as_raw_nonzero().get());
    // SAFETY: the action is fully initialised, and its handler only reads statics and sleeps.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = on_signal as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
        libc::sigaction(signal, &action, std::ptr::null_mut());
    }
    let start = Instant::now();
    while !FROZEN.load(SeqCst) && start.elapsed() < PATIENCE + PATIENCE / 4 {
        if is_blocked(thread) || start.elapsed() > PATIENCE {
            ANYWHERE.store(true, SeqCst);
        }
        // SAFETY: it signals a thread of this process.
        unsafe { libc::syscall(libc::SYS_tgkill, libc::getpid(), thread, signal) };
        std::thread::sleep(Duration::from_micros(50));
    }
}

fn is_blocked(thread: i32) -> bool {
    let status = std::fs::read_to_string(format!("/proc/self/task/{thread}/stat")).unwrap_or_default();
    status.rsplit_once(") ").is_some_and(|(_, fields)| fields.starts_with('S'))
}

extern "C" fn on_signal(_: c_int, _: *mut libc::siginfo_t, context: &libc::ucontext_t) {
    #[cfg(target_arch = "x86_64")]
    let address = context.uc_mcontext.gregs[libc::REG_RIP as usize] as usize;
    #[cfg(target_arch = "aarch64")]
    let address = context.uc_mcontext.pc as usize;
    let in_library = LIBRARY_CODE.get().is_some_and(|ranges| ranges.iter().any(|range| range.contains(&address)));
    if (ANYWHERE.load(SeqCst) || !in_library) && !FROZEN.swap(true, SeqCst) {
        std::thread::sleep(FROZEN_FOR);
    }
}

fn library_code() -> Vec<Range<usize>> {
    unsafe extern "C" fn visit(object: *mut libc::dl_phdr_info, _: usize, ranges: *mut c_void) -> c_int {
        // SAFETY: the loader describes a loaded object, and `ranges` is the vector below.
        let (object, ranges) = unsafe { (&*object, &mut *ranges.cast::<Vec<Range<usize>>>()) };
        // SAFETY: the name is a C string, and the headers are an array of that length.
        let (name, segments) = unsafe {
            (CStr::from_ptr(object.dlpi_name), std::slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into()))
        };
        if ["/libc.so", "/libgfortran"].iter().any(|library| name.to_string_lossy().contains(library)) {
            ranges.extend(segments.iter().filter(|segment| segment.p_flags & libc::PF_X != 0).map(|segment| {
                let start = (object.dlpi_addr + segment.p_vaddr) as usize;
                start..start + segment.p_memsz as usize
            }));
        }
        0
    }
    let mut ranges = Vec::new();
    // SAFETY: `visit` expects this vector.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut ranges).cast()) };
    ranges
}
