//! gfortran 15 and 16 move an array to or from another image with two calls of `memcpy`, one in the accessor and one in
//! the program. `caf` links with `--wrap=memcpy`, so that these use the runtime's copy as well.

use mpi_core::section::{move_bytes, move_few};

/// Up to this size, the C library's is as fast. Beyond it, that turns to `rep movsb`, which is slow to start.
const WORTHWHILE: usize = 2048;

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_memcpy(to: *mut u8, from: *const u8, bytes: usize) -> *mut u8 {
    #[inline(never)]
    unsafe extern "C" fn long(to: *mut u8, from: *const u8, bytes: usize) -> *mut u8 {
        // SAFETY: the conditions of `memcpy`.
        unsafe { move_bytes(to as usize, from as usize, bytes) };
        to
    }
    // SAFETY: the conditions of `memcpy`. In a static link, that name would lead back here, but `memmove` does not.
    unsafe {
        match bytes {
            _ if move_few(to as usize, from as usize, bytes) => to,
            ..=WORTHWHILE => libc::memmove(to.cast(), from.cast(), bytes).cast(),
            _ => long(to, from, bytes),
        }
    }
}
