//! Lets quick calls of a fixed size go untimed, since reading the clock takes longer than they do.
//!
//! A pass admits a number of calls from one place in the program, in one stack frame, to one image. The trampoline only
//! counts them, and that later gives the exact number. No other thread has that frame, so the count needs no lock.
//!
//! A pass is a word. Its high half is a *key*, hashed from the return address and an address in the frame. Its low half
//! counts up and in the end carries into the key, so one comparison finds a pass and shows that it is still good.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A job has fewer images, so one key's passes for different images never meet.
pub const PLACES: usize = 1 << u16::BITS;

/// A pass has one possible place in each half.
pub static PASSES: [AtomicU64; 2 * PLACES] = [const { AtomicU64::new(0) }; 2 * PLACES];

/// What the trampoline looked for, in a call that had no pass.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Request {
    places: [u16; 2],
    pub key: u32,
}

impl Request {
    /// The first is quicker to use.
    pub fn places(self) -> [usize; 2] {
        [self.places[0].into(), PLACES + usize::from(self.places[1])]
    }
}

fn fresh(key: u32, calls: u32) -> u64 {
    u64::from(key) << 32 | u64::from(calls.wrapping_neg())
}

/// `calls` is not 0. Only the thread that uses a pass may replace it.
pub fn issue(place: usize, key: u32, calls: u32) {
    PASSES[place].store(fresh(key, calls), Relaxed);
}

/// Ends the pass that was issued with these values, and returns how many calls it admitted.
pub fn revoke(place: usize, key: u32, calls: u32) -> u64 {
    PASSES[place].swap(0, Relaxed).wrapping_sub(fresh(key, calls)).min(calls.into())
}
