//! Starting and ending, and what a process can ask about its surroundings (MPI 4.0, 9.1, 9.6 and 11.2).

use std::ffi::{c_char, c_int};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicU8, AtomicUsize};
use std::thread::{self, ThreadId};

use mpi_core::mpi::spawn::{self, Invitation};
use mpi_core::mpi::{self, Class, Error, Result};
use mpi_core::{Launch, World, host_name, settings};

use crate::export::{Out, functions, plain_functions, set_text};
use crate::handle::{COMM_SELF, COMM_WORLD, Handle};
use crate::{attributes, errors};

const VERSION: [c_int; 2] = [3, 1];
const THREAD_SINGLE: c_int = 0;
const THREAD_SERIALIZED: c_int = 2;
const MAX_PROCESSOR_NAME: usize = 128;
const MAX_LIBRARY_VERSION_STRING: usize = 8192;

const UNSTARTED: u8 = 0;
const ACTIVE: u8 = 1;
const FINALIZED: u8 = 2;

static PHASE: AtomicU8 = AtomicU8::new(UNSTARTED);
/// The thread that started MPI, and the level that it was given.
static MAIN_THREAD: OnceLock<(ThreadId, c_int)> = OnceLock::new();

// MPICH's Fortran bindings keep addresses of their own here.
#[unsafe(no_mangle)]
static MPI_F_STATUS_IGNORE: AtomicUsize = AtomicUsize::new(0);
#[unsafe(no_mangle)]
static MPI_F_STATUSES_IGNORE: AtomicUsize = AtomicUsize::new(0);
#[unsafe(no_mangle)]
static MPI_F08_STATUS_IGNORE: AtomicUsize = AtomicUsize::new(0);
#[unsafe(no_mangle)]
static MPI_F08_STATUSES_IGNORE: AtomicUsize = AtomicUsize::new(0);

#[inline]
fn phase() -> u8 {
    // ORDERING(phase): any thread may ask, and then sees all that `start` has set up.
    PHASE.load(Acquire)
}

#[inline]
pub fn is_active() -> bool {
    phase() == ACTIVE
}

/// Ends the job, and prints the reason unless another process has one too.
pub fn abort(code: c_int, reason: &str) -> ! {
    if phase() == UNSTARTED {
        errors::print_line(&format!("MPI: {reason}"));
        std::process::exit(mpi_core::control::exit_status(code).into());
    }
    let world = mpi::world();
    world.abort_with(code, || errors::print_line(&format!("MPI {}: {reason}", world.rank())))
}

fn start(level: c_int) -> Result<()> {
    if MAIN_THREAD.set((thread::current().id(), level)).is_err() {
        return Err(Error::new(Class::Other, "MPI can be started only once"));
    }
    let invitation = Invitation::take()?;
    let join = || {
        settings::ALL.iter().try_for_each(|setting| setting.get().map(drop))?;
        World::join(Launch::detect_for_mpi()?)
    };
    let world = join().map_err(|error| Error::new(Class::Other, error))?;
    world.stop_at_exit();
    mpi::init(world);
    crate::group::define_empty();
    crate::comm::define_predefined();
    // ORDERING(phase)
    PHASE.store(ACTIVE, Release);
    invitation.map_or(Ok(()), crate::spawn::meet_parents)
}

fn seconds(ask: unsafe extern "C" fn(libc::clockid_t, *mut libc::timespec) -> c_int) -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call only fills `time`.
    unsafe { ask(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as f64 + time.tv_nsec as f64 * 1e-9
}

plain_functions! {
    fn Wtime() -> f64 {
        seconds(libc::clock_gettime)
    }
    fn Wtick() -> f64 {
        seconds(libc::clock_getres)
    }
}

functions! {
    fn Init(_argc: *mut c_int, _argv: usize) anytime {
        start(THREAD_SINGLE)
    }
    fn Init_thread(_argc: *mut c_int, _argv: usize, required: c_int, provided: Out<c_int>) anytime {
        let level = required.clamp(THREAD_SINGLE, THREAD_SERIALIZED);
        provided.set(level)?;
        start(level)
    }
    fn Finalize() {
        [COMM_SELF, COMM_WORLD].into_iter().try_for_each(attributes::delete_all)?;
        mpi::matching::flush();
        spawn::await_children();
        // ORDERING(phase)
        PHASE.store(FINALIZED, Release);
        mpi::world().stop(0);
        Ok(())
    }
    fn Initialized(flag: Out<c_int>) anytime {
        flag.set((phase() != UNSTARTED).into())
    }
    fn Finalized(flag: Out<c_int>) anytime {
        flag.set((phase() == FINALIZED).into())
    }
    fn Abort(_comm: Handle, code: c_int) anytime {
        abort(code, &format!("MPI_Abort is called with code {code}"))
    }
    fn Query_thread(provided: Out<c_int>) {
        provided.set(MAIN_THREAD.wait().1)
    }
    fn Is_thread_main(flag: Out<c_int>) {
        flag.set((MAIN_THREAD.wait().0 == thread::current().id()).into())
    }
    /// It is there for profiling libraries to replace. In C's calling convention, further arguments can be ignored.
    fn Pcontrol(_level: c_int) anytime {
        Ok(())
    }
    fn Get_version(version: Out<c_int>, subversion: Out<c_int>) anytime {
        version.set(VERSION[0])?;
        subversion.set(VERSION[1])
    }
    fn Get_library_version(version: *mut c_char, length: Out<c_int>) anytime {
        let text = concat!("caf-runtime ", env!("CARGO_PKG_VERSION"), ", a subset of MPI with the MPICH ABI");
        length.set(set_text(version, MAX_LIBRARY_VERSION_STRING, text.as_bytes())?)
    }
    fn Get_processor_name(name: *mut c_char, length: Out<c_int>) {
        length.set(set_text(name, MAX_PROCESSOR_NAME, host_name().as_bytes())?)
    }
}
