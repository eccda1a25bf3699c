//! The start and the end of an image.

use std::ffi::{c_char, c_int};

use crate::runtime::world;
use crate::status::required;
use crate::{sync, termination};

/// Static coarrays have been given their initial values by now, and no image may use them before all have.
#[unsafe(no_mangle)]
extern "C" fn _gfortran_caf_init(_argc: *mut c_int, _argv: *mut *mut *mut c_char) {
    required("start-up", sync::all());
    crate::report::crash::handle();
}

#[unsafe(no_mangle)]
extern "C" fn _gfortran_caf_finalize() {
    world().stop(0);
}

#[unsafe(no_mangle)]
extern "C" fn _gfortran_caf_fail_image() -> ! {
    world().fail()
}

fn announce(statement: &str, code: Option<&[u8]>, quiet: bool) {
    if !quiet {
        let code = code.map_or([&b""[..]; 2], |code| [b" ", code]);
        termination::print_line(&[statement.as_bytes(), code[0], code[1]]);
    }
}

/// # Safety
/// `text` is null or holds `length` characters.
unsafe fn stop_code<'a>(text: *const u8, length: usize) -> Option<&'a [u8]> {
    // SAFETY: the caller vouches for it.
    (!text.is_null()).then(|| unsafe { std::slice::from_raw_parts(text, length) })
}

#[unsafe(no_mangle)]
extern "C" fn _gfortran_caf_stop_numeric(code: c_int, quiet: bool) -> ! {
    announce("STOP", Some(code.to_string().as_bytes()), quiet);
    termination::stop(code)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn _gfortran_caf_stop_str(text: *const u8, length: usize, quiet: bool) -> ! {
    // SAFETY: the ABI.
    announce("STOP", unsafe { stop_code(text, length) }, quiet || text.is_null());
    termination::stop(0)
}

#[unsafe(no_mangle)]
extern "C" fn _gfortran_caf_error_stop(code: c_int, quiet: bool) -> ! {
    announce("ERROR STOP", Some(code.to_string().as_bytes()), quiet);
    termination::error_stop(code)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn _gfortran_caf_error_stop_str(text: *const u8, length: usize, quiet: bool) -> ! {
    // SAFETY: the ABI.
    announce("ERROR STOP", unsafe { stop_code(text, length) }, quiet);
    termination::error_stop(1)
}
