//! Sleeping and waking: an event count on a futex, shared by 32 processes so that one system call wakes them all.
//!
//! A sleeper calls [`Bell::listen`], checks its condition once more, and then sleeps. A waker makes the condition
//! true and then rings. The fences on both sides ensure that one of them sees the other, so no wake-up is lost.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use crate::atomic::{AtomicU32, fence};

#[repr(C, align(128))]
#[derive(Default)]
pub struct Bell {
    rings: AtomicU32,
    listeners: AtomicU32,
}

/// The number of rings when a process began to listen.
#[derive(Clone, Copy)]
pub struct Ticket(u32);

impl Bell {
    pub const LISTENERS: usize = 32;

    #[inline]
    pub fn bit(slot: usize) -> u32 {
        1 << (slot % Self::LISTENERS)
    }

    pub fn listen(&self, bit: u32) -> Ticket {
        // ORDERING(bell-rings): if this sees a ring, our bit is set after that ring cleared it.
        let ticket = Ticket(self.rings.load(Acquire));
        self.listeners.fetch_or(bit, Release);
        // ORDERING(bell-fence): the caller's next check sees the stores of any waker that misses our bit.
        fence(SeqCst);
        ticket
    }

    /// Returns after a ring for `bit` that follows the ticket, at the `deadline` on the monotonic clock, or earlier.
    pub fn sleep(&self, ticket: Ticket, bit: u32, deadline: Option<u64>) {
        let time =
            |nanos| libc::timespec { tv_sec: (nanos / 1_000_000_000) as _, tv_nsec: (nanos % 1_000_000_000) as _ };
        self.futex(libc::FUTEX_WAIT_BITSET, ticket.0, deadline.map(time).as_ref(), bit);
    }

    /// Must come between the stores that a sleeper waits for and [`Self::ring`].
    #[inline]
    pub fn order_after_stores() {
        // ORDERING(bell-fence)
        fence(SeqCst);
    }

    /// As [`Self::order_after_stores`], where the last of them was a read-modify-write. On x86 that is a fence already.
    #[inline]
    pub fn order_after_update() {
        if cfg!(all(target_arch = "x86_64", not(loom))) {
            std::sync::atomic::compiler_fence(SeqCst);
        } else {
            Self::order_after_stores();
        }
    }

    #[inline]
    pub fn ring(&self, bits: u32) {
        if self.listeners.load(Relaxed) & bits != 0 {
            self.ring_listeners(bits);
        }
    }

    #[cold]
    fn ring_listeners(&self, bits: u32) {
        // Acquire puts the ring after the ticket of each listener whose bit this clears.
        if self.listeners.fetch_and(!bits, Acquire) & bits != 0 {
            // ORDERING(bell-rings)
            self.rings.fetch_add(1, Release);
            self.futex(libc::FUTEX_WAKE_BITSET, i32::MAX as u32, None, bits);
        }
    }

    fn futex(&self, operation: i32, value: u32, deadline: Option<&libc::timespec>, bits: u32) {
        let deadline = deadline.map_or(std::ptr::null(), std::ptr::from_ref);
        // SAFETY: the word and the time are valid, and no other memory is read. Every failure means "check again".
        unsafe { libc::syscall(libc::SYS_futex, &raw const self.rings, operation, value, deadline, 0usize, bits) };
    }
}

#[cfg(all(loom, test))]
mod loom_model {
    use loom::sync::Arc;

    use super::*;

    /// The futex sleeps only while `rings` equals the ticket, so a sleeper is safe if it saw the flag or a ring follows.
    #[test]
    fn no_wake_up_is_lost_even_beside_a_stale_ring() {
        loom::model(|| {
            let shared = Arc::new((Bell::default(), AtomicU32::new(0)));
            shared.0.listen(1);
            let wakers = [0, 1].map(|flag| {
                let shared = shared.clone();
                loom::thread::spawn(move || {
                    shared.1.fetch_or(flag, Relaxed);
                    Bell::order_after_stores();
                    shared.0.ring(1);
                })
            });
            let ticket = shared.0.listen(1);
            let saw_flag = shared.1.load(Relaxed) == 1;
            wakers.into_iter().for_each(|waker| waker.join().unwrap());
            assert!(saw_flag || shared.0.rings.load(Relaxed) != ticket.0);
        });
    }
}
