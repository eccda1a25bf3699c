//! Error codes and handlers (MPI 4.0, 9.3 to 9.5).
//!
//! A code is a class in its low byte, and above that a serial number, by which the latest errors keep their messages.

use std::collections::{BTreeMap, VecDeque};
use std::ffi::{c_char, c_int};
use std::io::Write;

use mpi_core::mpi::{Class, Error, Result};
use parking_lot::Mutex;

use crate::environment;
use crate::export::{Out, functions, set_text};
use crate::handle::{COMM_WORLD, Handle};
use crate::object::{FILE_NULL, Kind};

const NULL: Handle = 0x1400_0000;
const ARE_FATAL: Handle = 0x5400_0000;
const RETURN: Handle = 0x5400_0001;
const ABORT: Handle = 0x5400_0003;
const FIRST_CREATED: Handle = i32::MIN | NULL;

pub const LAST_CODE: c_int = 0x3fff_ffff;
const CLASSES: c_int = 256;
const KEPT_MESSAGES: usize = 64;
const MAX_ERROR_STRING: usize = 512;

/// By class.
#[rustfmt::skip]
const MEANINGS: [&str; 59] = [
    "no error", "invalid buffer", "invalid count", "invalid datatype", "invalid tag", "invalid communicator",
    "invalid rank", "invalid root", "invalid group", "invalid operation", "invalid topology", "invalid dimensions",
    "invalid argument", "unknown error", "message truncated", "other error", "internal error", "error in a status",
    "request pending", "invalid request", "permission denied", "invalid access mode", "invalid file name",
    "conversion failed", "data representation exists", "file exists", "file in use", "invalid file", "invalid info",
    "invalid info key", "invalid info value", "no such info key", "input or output failed", "no such service name",
    "out of memory", "arguments differ between processes", "no space left", "no such file", "invalid port",
    "quota exceeded", "file is read-only", "invalid service", "spawn failed", "unsupported data representation",
    "unsupported operation", "invalid window", "invalid base address", "invalid lock type", "invalid attribute key",
    "conflicting accesses", "wrong window synchronisation", "invalid size", "invalid displacement",
    "invalid assertion", "unknown error", "access outside the window", "memory cannot be attached",
    "memory cannot be shared", "wrong kind of window",
];

pub type Function = unsafe extern "C" fn(*mut isize, *mut c_int, ...);

/// Each distinct one is kept for good, so handles need no reference counts.
static CREATED: Mutex<Vec<(Kind, Function)>> = Mutex::new(Vec::new());
/// The objects that do not have their kind's default.
static HANDLERS: Mutex<BTreeMap<Handle, Handle>> = Mutex::new(BTreeMap::new());
static MESSAGES: Mutex<VecDeque<(c_int, String)>> = Mutex::new(VecDeque::new());

/// In one write, so that the lines of several processes do not mix.
pub fn print_line(line: &str) {
    let _ = std::io::stderr().write_all(format!("{line}\n").as_bytes());
}

fn meaning(code: c_int) -> Result<&'static str> {
    let known = MEANINGS.get((code % CLASSES) as usize).filter(|_| (0..=LAST_CODE).contains(&code));
    known.copied().ok_or_else(|| Error::new(Class::Arg, format_args!("{code} is not an error code")))
}

fn describe(code: c_int) -> Result<String> {
    let kept = MESSAGES.lock().iter().find(|(known, _)| *known == code).map(|(_, message)| message.clone());
    kept.map_or_else(|| meaning(code).map(str::to_owned), Ok)
}

/// Gives an error of `function` to the object's handler, and returns its code if that returns.
#[cold]
pub fn raise(object: Handle, function: &str, error: Error) -> c_int {
    let class = error.class as c_int;
    let mut messages = MESSAGES.lock();
    let serial = messages.back().map_or(0, |(code, _)| code / CLASSES) % (LAST_CODE / CLASSES) + 1;
    let code = serial * CLASSES + class;
    if messages.len() == KEPT_MESSAGES {
        messages.pop_front();
    }
    messages.push_back((code, format!("{function}: {}: {error}", MEANINGS[class as usize])));
    drop(messages);
    let is_valid = environment::is_active() && Kind::of(object).is_some_and(|kind| kind.check(object).is_ok());
    let owner = match Kind::of(object) {
        Some(Kind::Type) => COMM_WORLD,
        _ if is_valid => object,
        Some(Kind::File) => FILE_NULL,
        _ => COMM_WORLD,
    };
    call_handler(owner, code);
    code
}

fn handler_of(object: Handle) -> Handle {
    let default = if Kind::of(object) == Some(Kind::File) { RETURN } else { ARE_FATAL };
    HANDLERS.lock().get(&object).copied().unwrap_or(default)
}

fn created(handler: Handle) -> Option<(Kind, Function)> {
    CREATED.lock().get(handler.wrapping_sub(FIRST_CREATED) as usize).copied()
}

fn call_handler(object: Handle, mut code: c_int) {
    let handler = handler_of(object);
    if let Some((_, function)) = created(handler) {
        // A file's handle is as wide as a pointer, and the others are its low half.
        let mut object = if object == FILE_NULL { 0 } else { object as isize };
        // SAFETY: the standard.
        unsafe { function(&mut object, &mut code) };
    } else if handler != RETURN {
        environment::abort((code % CLASSES).max(1), &describe(code).unwrap_or_else(|_| format!("error code {code}")));
    }
}

pub fn inherit(parent: Handle, child: Handle) {
    let handler = handler_of(parent);
    HANDLERS.lock().insert(child, handler);
}

pub fn forget(object: Handle) {
    HANDLERS.lock().remove(&object);
}

/// `kind` is that of the object which is to have it, if any.
fn check_handler(handler: Handle, kind: Option<Kind>) -> Result<()> {
    let suits = |(own, _)| kind.is_none_or(|kind| kind == own);
    if [ARE_FATAL, RETURN, ABORT].contains(&handler) || created(handler).is_some_and(suits) {
        return Ok(());
    }
    Err(Error::new(Class::Arg, format_args!("the error handler {handler:#x} is not valid here")))
}

pub fn create(kind: Kind, function: Option<Function>, handler: Out<Handle>) -> Result<()> {
    let function = function.ok_or_else(|| Error::new(Class::Arg, "the function is null"))?;
    let mut all = CREATED.lock();
    let known = all.iter().position(|&(own, known)| own == kind && std::ptr::fn_addr_eq(known, function));
    let index = known.unwrap_or_else(|| {
        all.push((kind, function));
        all.len() - 1
    });
    handler.set(FIRST_CREATED + index as Handle)
}

pub fn set(kind: Kind, object: Handle, handler: Handle) -> Result<()> {
    kind.check(object)?;
    check_handler(handler, Some(kind))?;
    HANDLERS.lock().insert(object, handler);
    Ok(())
}

pub fn get(kind: Kind, object: Handle, handler: Out<Handle>) -> Result<()> {
    kind.check(object)?;
    handler.set(handler_of(object))
}

pub fn call(kind: Kind, object: Handle, code: c_int) -> Result<()> {
    kind.check(object).map(|()| call_handler(object, code))
}

functions! {
    fn Error_class(code: c_int, class: Out<c_int>) anytime {
        meaning(code)?;
        class.set(code % CLASSES)
    }
    fn Error_string(code: c_int, text: *mut c_char, length: Out<c_int>) anytime {
        length.set(set_text(text, MAX_ERROR_STRING, describe(code)?.as_bytes())?)
    }
    fn Errhandler_free(handler: Out<Handle>) anytime {
        check_handler(handler.get()?, None)?;
        handler.set(NULL)
    }
    fn Comm_create_errhandler(function: Option<Function>, handler: Out<Handle>) {
        create(Kind::Comm, function, handler)
    }
    fn Comm_set_errhandler(comm: Handle, handler: Handle) on comm {
        set(Kind::Comm, comm, handler)
    }
    fn Comm_get_errhandler(comm: Handle, handler: Out<Handle>) on comm {
        get(Kind::Comm, comm, handler)
    }
    fn Comm_call_errhandler(comm: Handle, code: c_int) on comm {
        call(Kind::Comm, comm, code)
    }
    fn Win_create_errhandler(function: Option<Function>, handler: Out<Handle>) {
        create(Kind::Win, function, handler)
    }
    fn Win_set_errhandler(win: Handle, handler: Handle) on win {
        set(Kind::Win, win, handler)
    }
    fn Win_get_errhandler(win: Handle, handler: Out<Handle>) on win {
        get(Kind::Win, win, handler)
    }
    fn Win_call_errhandler(win: Handle, code: c_int) on win {
        call(Kind::Win, win, code)
    }
}
