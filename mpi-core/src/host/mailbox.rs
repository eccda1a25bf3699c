//! Carries bytes between the processes of a host, in cells that belong to the sender.
//!
//! A mailbox is a stack of cells that senders push onto with one compare-and-swap, so a sender that is killed leaves
//! nothing half done. Its owner takes the whole stack and reverses it, which keeps each sender's order.

use std::cell::UnsafeCell;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::atomic::{AtomicU32, AtomicU64};

pub const CELLS_PER_SENDER: usize = 16;
pub const CELL_BYTES: usize = if cfg!(all(loom, test)) { 8 } else { (16 << 10) - 64 };

/// Cells are linked by their index plus one, and 0 ends the list.
#[repr(C, align(128))]
#[derive(Default)]
pub struct Mailbox(AtomicU32);

#[repr(C, align(64))]
pub struct Cell {
    /// The receiver's slot plus one, or 0 while the cell is free.
    receiver: AtomicU32,
    next: AtomicU32,
    label: AtomicU64,
    message_bytes: AtomicU64,
    bytes: AtomicU64,
    data: UnsafeCell<[u8; CELL_BYTES]>,
}

// SAFETY: `data` is written only while the cell is free, and read only between `post` and its release.
unsafe impl Sync for Cell {}

/// A piece of a message.
pub struct Fragment<'a> {
    pub sender: usize,
    pub label: u64,
    pub message_bytes: usize,
    pub data: &'a [u8],
}

impl Cell {
    /// The slot that has yet to read this cell.
    pub fn receiver(&self) -> Option<usize> {
        // ORDERING(cell-free): the receiver has finished reading before the sender writes again.
        (self.receiver.load(Acquire) as usize).checked_sub(1)
    }
}

impl Mailbox {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.load(Relaxed) == 0
    }

    /// Sends a fragment in `cells[index]` to this mailbox, whose owner is in slot `receiver`.
    ///
    /// # Safety
    /// The cell is the caller's own, and is free or addressed to a process that has gone.
    pub unsafe fn post(&self, cells: &[Cell], index: usize, receiver: usize, fragment: &Fragment) {
        let cell = &cells[index];
        // SAFETY: nobody else reads or writes a free cell.
        let data = unsafe { &mut *cell.data.get() };
        data[..fragment.data.len()].copy_from_slice(fragment.data);
        cell.receiver.store(receiver as u32 + 1, Relaxed);
        cell.label.store(fragment.label, Relaxed);
        cell.message_bytes.store(fragment.message_bytes as u64, Relaxed);
        cell.bytes.store(fragment.data.len() as u64, Relaxed);
        // ORDERING(mailbox): publishes the cell.
        let _ = self.0.fetch_update(Release, Relaxed, |top| {
            cell.next.store(top, Relaxed);
            Some(index as u32 + 1)
        });
    }

    /// Passes on every fragment, oldest first, and frees its cell. One thread at a time may call this.
    pub fn drain(&self, cells: &[Cell], mut deliver: impl FnMut(Fragment)) {
        // ORDERING(mailbox): all pushes are read-modify-writes, so this acquires every cell in the stack.
        let (mut link, mut oldest) = (self.0.swap(0, Acquire), 0);
        while link != 0 {
            let next = &cells[link as usize - 1].next;
            let older = next.load(Relaxed);
            next.store(oldest, Relaxed);
            (oldest, link) = (link, older);
        }
        while let Some(index) = (oldest as usize).checked_sub(1) {
            let cell = &cells[index];
            // SAFETY: the sender leaves the cell alone until it is freed below.
            let data = unsafe { &*cell.data.get() };
            deliver(Fragment {
                sender: index / CELLS_PER_SENDER,
                label: cell.label.load(Relaxed),
                message_bytes: cell.message_bytes.load(Relaxed) as usize,
                data: &data[..cell.bytes.load(Relaxed) as usize],
            });
            oldest = cell.next.load(Relaxed);
            // ORDERING(cell-free)
            cell.receiver.store(0, Release);
        }
    }
}

#[cfg(all(loom, test))]
mod loom_model {
    use super::*;

    #[test]
    fn every_fragment_arrives_once_and_in_its_senders_order() {
        loom::model(|| {
            let cell = || Cell {
                receiver: AtomicU32::new(0),
                next: AtomicU32::new(0),
                label: AtomicU64::new(0),
                message_bytes: AtomicU64::new(0),
                bytes: AtomicU64::new(0),
                data: UnsafeCell::new([0; CELL_BYTES]),
            };
            let cells: &[Cell] = vec![cell(), cell(), cell()].leak();
            let mailbox: &Mailbox = Box::leak(Box::default());
            let senders = [0..2, 2..3].map(|indices| {
                loom::thread::spawn(move || {
                    for index in indices {
                        let fragment = Fragment { sender: 0, label: index as u64 + 1, message_bytes: 0, data: &[] };
                        // SAFETY: each cell is used once.
                        unsafe { mailbox.post(cells, index, 0, &fragment) };
                    }
                })
            });
            let mut labels = Vec::new();
            mailbox.drain(cells, |fragment| labels.push(fragment.label));
            senders.into_iter().for_each(|sender| sender.join().unwrap());
            mailbox.drain(cells, |fragment| labels.push(fragment.label));
            assert!([[1, 2, 3], [1, 3, 2], [3, 1, 2]].iter().any(|order| labels == order), "{labels:?}");
        });
    }
}
