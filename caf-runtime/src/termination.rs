//! STOP, ERROR STOP and runtime errors (Fortran 2018, 5.3.7 and 11.4).

use std::fmt::Display;
use std::io::{self, Write};

use crate::error::image_number;
use crate::report::place;
use crate::runtime::world;

/// One write, so that lines from several images do not mix.
pub fn print_line(parts: &[&[u8]]) {
    let _ = io::stderr().write_all(&[&parts.concat()[..], b"\n"].concat());
}

pub fn stop(code: i32) -> ! {
    world().stop(code);
    world().exit(code)
}

pub fn error_stop(code: i32) -> ! {
    world().abort(code)
}

/// Ends the job for a runtime error. When many images meet the same one, only the first says so.
#[cold]
pub fn fatal(statement: &str, cause: impl Display) -> ! {
    let world = world();
    world.abort_with(1, || {
        let place = place::frames(&place::trace()).next().map(|place| format!("\n  {place}")).unwrap_or_default();
        print_line(&[format!("caf: image {}: {statement}: {cause}{place}", image_number(world.rank())).as_bytes()]);
    })
}

pub fn fail_to_start(error: &io::Error) -> ! {
    print_line(&[format!("caf: cannot start: {error}").as_bytes()]);
    // SAFETY: the program has not begun, so it has nothing to flush.
    unsafe { libc::_exit(1) }
}
