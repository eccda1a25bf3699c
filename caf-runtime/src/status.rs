//! STAT= and ERRMSG=: the one place where an error becomes a value for the program, or error termination.

use std::ffi::{c_char, c_int};

use crate::error::{Error, Result};
use crate::termination;

#[derive(Clone, Copy)]
pub struct Status {
    stat: *mut c_int,
    message: *mut c_char,
    length: usize,
}

impl Status {
    pub const NONE: Self = Self { stat: std::ptr::null_mut(), message: std::ptr::null_mut(), length: 0 };

    /// # Safety
    /// While the value lives, `stat` is null or writable, and `message` is null or has room for `length` characters.
    #[inline]
    pub unsafe fn new(stat: *mut c_int, message: *mut c_char, length: usize) -> Self {
        Self { stat, message, length }
    }

    /// # Safety
    /// As for [`Self::new`].
    #[inline]
    pub unsafe fn without_message(stat: *mut c_int) -> Self {
        Self { stat, ..Self::NONE }
    }

    #[inline]
    pub fn is_present(self) -> bool {
        !self.stat.is_null()
    }

    /// Gives the outcome of `statement` to the program. Without STAT=, an error ends the job.
    #[inline]
    pub fn report<T>(self, statement: &'static str, outcome: Result<T>) -> Option<T> {
        match outcome {
            Ok(value) => {
                if self.is_present() {
                    // SAFETY: the creator vouches for it.
                    unsafe { self.stat.write(0) };
                }
                Some(value)
            }
            Err(error) => {
                self.report_error(statement, error);
                None
            }
        }
    }

    #[cold]
    fn report_error(self, statement: &str, error: Error) {
        if !self.is_present() {
            termination::fatal(statement, error.message());
        }
        // SAFETY: the creator vouches for both.
        let message = unsafe {
            self.stat.write(error.stat());
            if self.message.is_null() {
                return;
            }
            std::slice::from_raw_parts_mut(self.message.cast::<u8>(), self.length)
        };
        let text = statement.bytes().chain(*b": ").chain(error.message().bytes()).chain(std::iter::repeat(b' '));
        message.iter_mut().zip(text).for_each(|(to, from)| *to = from);
    }
}

/// The value of something that has no STAT=.
#[inline]
pub fn required<T>(statement: &'static str, outcome: Result<T>) -> T {
    outcome.unwrap_or_else(|error| termination::fatal(statement, error.message()))
}
