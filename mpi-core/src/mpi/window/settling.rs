//! Gives the owner of newly allocated memory time to set it.
//!
//! OpenCoarrays stores a static coarray's initial value after `MPI_Win_allocate`, with no barrier. So a lock on such
//! memory waits for the owner's next MPI call, as the standard allows. The wait is short, as the owner may make none.

use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::{Duration, Instant};

use super::Control;

const PATIENCE: Duration = Duration::from_millis(100);

/// Of the window that this process's last call has allocated.
static NEWEST: AtomicPtr<Control> = AtomicPtr::new(null_mut());

/// Each MPI call starts with this.
#[inline]
pub fn settle() {
    // SAFETY: a window calls this before it is dropped.
    if let Some(control) = unsafe { NEWEST.load(Relaxed).as_ref() } {
        NEWEST.store(null_mut(), Relaxed);
        // ORDERING(window-settled): releases the initial values.
        control.is_new.store(false, Release);
    }
}

impl Control {
    /// # Safety
    /// `self` lasts until the next [`settle`].
    pub(super) unsafe fn mark_new(&self) {
        self.is_new.store(true, Relaxed);
        NEWEST.store(std::ptr::from_ref(self).cast_mut(), Relaxed);
    }

    #[inline]
    pub(super) fn await_settled(&self) {
        // ORDERING(window-settled)
        if self.is_new.load(Acquire) {
            self.wait_for_owner();
        }
    }

    #[cold]
    fn wait_for_owner(&self) {
        let start = Instant::now();
        // ORDERING(window-settled)
        while self.is_new.load(Acquire) {
            if start.elapsed() > PATIENCE {
                return self.is_new.store(false, Relaxed);
            }
            std::thread::yield_now();
        }
    }
}
