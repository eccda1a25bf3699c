//! Carries messages from one process to another of its host, in the sender's shared heap.
//!
//! A message is one cache line, which holds short data too. Longer data lies in a ring of bytes beside the lines. Each
//! side works out the same positions there, so they are never sent.

use std::cell::UnsafeCell;
use std::sync::atomic::Ordering::{Acquire, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

use super::Envelope;
use crate::heap;
use crate::section::move_bytes;

const LINES: u32 = 64;
const INLINE_BYTES: usize = 32;
const DATA_BYTES: u32 = 64 << 10;
pub const LARGEST_PAYLOAD: usize = 16 << 10;

#[repr(C, align(64))]
struct Line {
    inline: UnsafeCell<[u8; INLINE_BYTES]>,
    envelope: UnsafeCell<Envelope>,
    payload_bytes: UnsafeCell<u32>,
    /// The message's number, from 1.
    stamp: AtomicU32,
}

#[repr(C, align(128))]
pub struct Ring {
    lines: [Line; LINES as usize],
    data: UnsafeCell<[u8; DATA_BYTES as usize]>,
    /// The receiver's [`Cursor`].
    consumed: AtomicU64,
    sender_waits: AtomicBool,
}

// SAFETY: a line and its data are written only before its stamp, and read only until `consumed` passes them.
unsafe impl Sync for Ring {}

#[derive(Clone, Copy, Default)]
struct Cursor {
    messages: u32,
    bytes: u32,
}

impl Cursor {
    /// Moves past a message, and returns its line and the place of its payload, which never wraps round.
    #[inline]
    fn advance(&mut self, ring: &'static Ring, payload_bytes: usize) -> (&'static Line, usize) {
        let line = &ring.lines[(self.messages % LINES) as usize];
        self.messages = self.messages.wrapping_add(1);
        if payload_bytes <= INLINE_BYTES {
            return (line, line.inline.get() as usize);
        }
        let (bytes, offset) = (payload_bytes.next_multiple_of(64) as u32, self.bytes % DATA_BYTES);
        let start = if offset + bytes > DATA_BYTES { self.bytes.wrapping_add(DATA_BYTES - offset) } else { self.bytes };
        self.bytes = start.wrapping_add(bytes);
        (line, ring.data.get() as usize + (start % DATA_BYTES) as usize)
    }
}

pub struct Writer {
    ring: &'static Ring,
    next: Cursor,
    /// As last seen.
    consumed: Cursor,
}

impl Writer {
    pub fn new() -> Option<Self> {
        // SAFETY: zeroes are an empty ring, and it is never freed.
        let ring = unsafe { heap::allocate_zeroed(size_of::<Ring>(), align_of::<Ring>())?.cast().as_ref() };
        Some(Self { ring, next: Cursor::default(), consumed: Cursor::default() })
    }

    pub fn address(&self) -> usize {
        std::ptr::from_ref(self.ring) as usize
    }

    #[inline]
    fn has_room(&mut self, next: Cursor) -> bool {
        let fits = |consumed: Cursor| {
            next.messages.wrapping_sub(consumed.messages) <= LINES
                && next.bytes.wrapping_sub(consumed.bytes) <= DATA_BYTES
        };
        let Self { ring, consumed, .. } = self;
        let look = |consumed: &mut Cursor| {
            // ORDERING(ring-consumed): the receiver has finished reading, and either we see that or it sees us wait.
            let word = ring.consumed.load(SeqCst);
            *consumed = Cursor { messages: word as u32, bytes: (word >> 32) as u32 };
            fits(*consumed)
        };
        fits(*consumed) || look(consumed) || {
            ring.sender_waits.store(true, SeqCst);
            look(consumed)
        }
    }

    /// Returns false if there is no room. The receiver then wakes this process when it has made some.
    #[inline]
    pub fn write(&mut self, envelope: Envelope, payload: &[u8]) -> bool {
        let mut next = self.next;
        let (line, place) = next.advance(self.ring, payload.len());
        if !self.has_room(next) {
            return false;
        }
        // SAFETY: the receiver has finished with the line and the place.
        unsafe {
            move_bytes(place, payload.as_ptr() as usize, payload.len());
            (*line.envelope.get(), *line.payload_bytes.get()) = (envelope, payload.len() as u32);
        }
        // ORDERING(ring-stamp): publishes the message. A swap saves the fence before waking the receiver.
        line.stamp.swap(next.messages, Release);
        self.next = next;
        true
    }
}

#[derive(Clone, Copy)]
pub struct Reader {
    ring: &'static Ring,
    next: Cursor,
}

impl Reader {
    /// # Safety
    /// It is the address of a [`Writer`] of this host, and nobody else reads that.
    pub unsafe fn at(address: usize) -> Self {
        // SAFETY: the caller vouches for it.
        Self { ring: unsafe { &*(address as *const Ring) }, next: Cursor::default() }
    }

    /// The next message, whose payload lasts until [`Self::release`].
    #[inline]
    pub fn read(&mut self) -> Option<(Envelope, &'static [u8])> {
        let line = &self.ring.lines[(self.next.messages % LINES) as usize];
        // ORDERING(ring-stamp)
        if line.stamp.load(Acquire) != self.next.messages.wrapping_add(1) {
            return None;
        }
        // SAFETY: the sender leaves a stamped line and its data alone until they are released.
        unsafe {
            let bytes = *line.payload_bytes.get() as usize;
            let (_, place) = self.next.advance(self.ring, bytes);
            Some((*line.envelope.get(), std::slice::from_raw_parts(place as *const u8, bytes)))
        }
    }

    /// Gives back the room of all that was read. Returns whether the sender must be woken.
    #[inline]
    pub fn release(&self) -> bool {
        // ORDERING(ring-consumed)
        self.ring.consumed.store(u64::from(self.next.bytes) << 32 | u64::from(self.next.messages), SeqCst);
        self.ring.sender_waits.load(SeqCst) && self.ring.sender_waits.swap(false, SeqCst)
    }
}
