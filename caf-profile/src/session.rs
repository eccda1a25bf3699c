//! Measuring lasts from the barrier that starts the program, which aligns the images' clocks, until the process exits.

use std::env;
use std::ffi::{OsStr, c_int};
use std::fs::File;
use std::io::Write;
use std::mem::transmute;
use std::os::fd::FromRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize};
use std::time::{Duration, Instant};

use cafrun::profile::{FD_VARIABLE, LIBRARY, PRELOAD_VARIABLE, TRACE_VARIABLE};
use parking_lot::Mutex;

use crate::call::{Entry, Kind, look_up, ticks};
use crate::recorder::{Call, Recorder};
use crate::sizes::Size;

/// Error termination may hold the main thread still for 600 ms while it has the recorder's lock. There must be a limit,
/// since a signal handler may exit while its own thread has the lock.
const LOCK_PATIENCE: Duration = Duration::from_millis(800);

static SESSION: OnceLock<Session> = OnceLock::new();

pub struct Session {
    /// In the initial team.
    pub image: u32,
    initial_image: extern "C" fn(c_int) -> c_int,
    pid: u32,
    launcher: File,
    began: Instant,
    recorder: Mutex<Recorder>,
    /// The statement that is waiting now. STOP never returns, and nor does a wait that error termination ends.
    waiting_in: AtomicPtr<Entry>,
    waiting_at: AtomicUsize,
    waiting_since: AtomicU64,
}

pub fn current() -> Option<&'static Session> {
    SESSION.get()
}

pub fn begin() {
    let Some(fd) = env::var(FD_VARIABLE).ok().and_then(|number| number.parse().ok()) else { return };
    let recorder = Mutex::new(Recorder::new(env::var_os(TRACE_VARIABLE).is_some()));
    // SAFETY: the launcher has passed the descriptor for this use alone, and the runtime's function has this type.
    // The environment only shrinks, in place, and the program's own code has not begun.
    unsafe {
        if libc::fcntl(fd, libc::F_SETFD, libc::FD_CLOEXEC) != 0 {
            return;
        }
        let initial_image = transmute::<usize, extern "C" fn(c_int) -> c_int>(look_up(c"caf_initial_image"));
        SESSION.get_or_init(|| Session {
            image: initial_image(0) as u32,
            initial_image,
            pid: std::process::id(),
            launcher: File::from_raw_fd(fd),
            began: Instant::now(),
            recorder,
            waiting_in: AtomicPtr::default(),
            waiting_at: AtomicUsize::new(0),
            waiting_since: AtomicU64::new(0),
        });
        hide_from_children();
        libc::atexit(report);
    }
}

/// Not done at loading, since a script or a debugger that starts the image must pass the library on.
unsafe fn hide_from_children() {
    let preloads = env::var_os(PRELOAD_VARIABLE).unwrap_or_default();
    let is_other = |path: &&[u8]| !Path::new(OsStr::from_bytes(path)).ends_with(LIBRARY);
    let others = preloads.as_bytes().split(|&byte| byte == b':').filter(is_other).collect::<Vec<_>>().join(&b':');
    // SAFETY: the caller vouches for the other threads.
    unsafe {
        [FD_VARIABLE, TRACE_VARIABLE].into_iter().for_each(|name| env::remove_var(name));
        match others.is_empty() {
            true => env::remove_var(PRELOAD_VARIABLE),
            false => env::set_var(PRELOAD_VARIABLE, OsStr::from_bytes(&others)),
        }
    }
}

impl Session {
    /// An index that is out of range gives 0.
    pub fn initial_image(&self, image: i32) -> u32 {
        (self.initial_image)(image) as u32
    }

    pub fn note_waiting(&self, entry: &'static Entry, caller: usize, start: u64) {
        self.waiting_at.store(caller, Relaxed);
        self.waiting_since.store(start, Relaxed);
        self.waiting_in.store(std::ptr::from_ref(entry).cast_mut(), Relaxed);
    }

    pub fn record(&self, call: &Call) {
        if call.entry.kind != Kind::Transfer {
            self.waiting_in.store(std::ptr::null_mut(), Relaxed);
        }
        self.recorder.lock().record(call);
    }
}

extern "C" fn report() {
    let Some(session) = current().filter(|session| session.pid == std::process::id()) else { return };
    let Some(mut recorder) = session.recorder.try_lock_for(LOCK_PATIENCE) else { return };
    // SAFETY: it is null or one of the static entries.
    if let Some(entry) = unsafe { session.waiting_in.load(Relaxed).as_ref() } {
        let (caller, start) = (session.waiting_at.load(Relaxed), session.waiting_since.load(Relaxed));
        recorder.record(&Call { entry, caller, start, end: ticks(), size: Size::Fixed(0), flow: None, request: None });
    }
    let record = recorder.finish(session.began.elapsed().as_nanos() as u64);
    // The launcher says which records it lacks.
    let _ = (&session.launcher).write_all(&record.to_bytes());
}
