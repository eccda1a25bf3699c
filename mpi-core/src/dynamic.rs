//! Libraries that are loaded only by the jobs that need them.

use std::ffi::{CStr, c_void};
use std::io;
use std::ptr::NonNull;

pub struct Library {
    handle: *mut c_void,
    advice: &'static str,
}

fn failure(advice: &str) -> io::Error {
    // SAFETY: a call has just failed on this thread, so there is a message.
    io::Error::other(format!("{advice}: {}", unsafe { CStr::from_ptr(libc::dlerror()) }.to_string_lossy()))
}

impl Library {
    /// It stays loaded. `advice` starts every error.
    pub fn open(name: &CStr, advice: &'static str) -> io::Result<Self> {
        // SAFETY: the name is a C string. Global symbols let the library's own plugins find it.
        let handle = unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_NOW | libc::RTLD_GLOBAL) };
        if handle.is_null() { Err(failure(advice)) } else { Ok(Self { handle, advice }) }
    }

    /// # Safety
    /// `F` is a pointer to a function of the right type.
    pub unsafe fn function<F: Copy>(&self, name: &CStr, version: Option<&CStr>) -> io::Result<F> {
        // SAFETY: the handle is open, and the caller vouches for the type.
        unsafe {
            let address = match version {
                Some(version) => libc::dlvsym(self.handle, name.as_ptr(), version.as_ptr()),
                None => libc::dlsym(self.handle, name.as_ptr()),
            };
            if address.is_null() { Err(failure(self.advice)) } else { Ok(std::mem::transmute_copy(&address)) }
        }
    }
}

/// A symbol of anything that is loaded.
pub fn find(symbol: &CStr) -> Option<NonNull<c_void>> {
    // SAFETY: it only looks up a name.
    NonNull::new(unsafe { libc::dlsym(libc::RTLD_DEFAULT, symbol.as_ptr()) })
}
