//! Forwards one call to the runtime, and times it.

use std::cell::Cell;
use std::ffi::CStr;
use std::mem::{MaybeUninit, transmute};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::passes::Request;
use crate::recorder::Call;
use crate::session;
use crate::sizes::Size;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Start,
    /// It needs nothing of other images' programs.
    Transfer,
    Wait,
    /// It waits, and changes the meaning of image indices.
    SwitchTeam,
}

/// The places of the arguments that say which way data moves.
#[derive(Clone, Copy)]
pub enum Route {
    Nowhere,
    From(usize),
    To(usize),
    Between(usize, usize),
}

#[repr(C)]
pub struct Entry {
    /// The runtime's function, once it has been looked up. It comes first for the trampoline.
    pub next: AtomicUsize,
    /// It ends with a NUL.
    pub symbol: &'static str,
    pub statement: &'static str,
    pub kind: Kind,
    pub route: Route,
    pub has_passes: bool,
    pub size: unsafe fn(&Arguments) -> Size,
}

/// As many words as any entry point takes on the stack. Most are the caller's own, and go unread.
#[repr(C)]
#[derive(Clone, Copy)]
struct StackWords([MaybeUninit<usize>; 16]);

/// The stack as a trampoline leaves it.
#[repr(C)]
pub struct Arguments {
    registers: [usize; 6],
    /// Set if the entry point has passes.
    request: MaybeUninit<Request>,
    caller: usize,
    stack: StackWords,
}

impl Arguments {
    /// The argument in a place that the entry point has.
    pub fn at(&self, place: usize) -> usize {
        // SAFETY: the caller has passed this argument.
        self.registers.get(place).copied().unwrap_or_else(|| unsafe { self.stack.0[place - 6].assume_init() })
    }
}

pub fn ticks() -> u64 {
    // SAFETY: every x86-64 processor has the counter.
    unsafe { std::arch::x86_64::_rdtsc() }
}

/// A function of the runtime, which a program may also have loaded privately.
pub fn look_up(symbol: &CStr) -> usize {
    // SAFETY: the names are C strings, and nothing is loaded.
    unsafe {
        let mut function = libc::dlsym(libc::RTLD_NEXT, symbol.as_ptr());
        if function.is_null() {
            let runtime = libc::dlopen(c"libcaf_runtime.so.1".as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
            assert!(!runtime.is_null(), "only programs that use libcaf_runtime.so can be profiled");
            function = libc::dlsym(runtime, symbol.as_ptr());
        }
        assert!(!function.is_null(), "the runtime is too old to be profiled: it lacks {symbol:?}");
        function as usize
    }
}

unsafe fn forward(arguments: &Arguments, entry: &Entry) -> usize {
    type Function = unsafe extern "C" fn(usize, usize, usize, usize, usize, usize, StackWords) -> usize;
    if entry.next.load(Relaxed) == 0 {
        entry.next.store(look_up(CStr::from_bytes_with_nul(entry.symbol.as_bytes()).unwrap_or_default()), Relaxed);
    }
    let [a, b, c, d, e, f] = arguments.registers;
    // SAFETY: all arguments and results are words, and the C ABI lets a function ignore those that it does not take.
    unsafe { transmute::<usize, Function>(entry.next.load(Relaxed))(a, b, c, d, e, f, arguments.stack) }
}

/// # Safety
/// The arguments are those of a call of `entry`.
pub unsafe extern "C" fn measure(arguments: &Arguments, entry: &'static Entry) -> usize {
    thread_local!(static IS_INSIDE: Cell<bool> = const { Cell::new(false) });
    // The accessors of gfortran 15 and 16 call back, as part of the outer call.
    let Some(session) = session::current().filter(|_| !IS_INSIDE.replace(true)) else {
        // SAFETY: the caller vouches for the arguments.
        let result = unsafe { forward(arguments, entry) };
        if entry.kind == Kind::Start {
            session::begin();
        }
        return result;
    };
    let (caller, start) = (arguments.caller, ticks());
    if entry.kind != Kind::Transfer {
        session.note_waiting(entry, caller, start);
    }
    // SAFETY: the caller vouches for the arguments.
    let result = unsafe { forward(arguments, entry) };
    let end = ticks();
    // SAFETY: likewise. The size is read now, since a result may have been allocated.
    let size = unsafe { (entry.size)(arguments) };
    let image = |place| session.initial_image(arguments.at(place) as i32);
    let flow = match entry.route {
        Route::Nowhere => None,
        Route::From(place) => Some((image(place), session.image)),
        Route::To(place) => Some((session.image, image(place))),
        Route::Between(from, to) => Some((image(from), image(to))),
    };
    // SAFETY: such a trampoline has set it.
    let request = entry.has_passes.then(|| unsafe { arguments.request.assume_init() });
    session.record(&Call { entry, caller, start, end, size, flow, request });
    IS_INSIDE.set(false);
    result
}
