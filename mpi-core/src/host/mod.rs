//! The memory that the processes of one host share: one nameless file, which vanishes with its last user.
//!
//! The file starts with a fixed part, mapped at any address, that holds what the protocols need. The rest is the
//! [`Region`]. Zeroed memory is the valid initial state of every structure in it.

pub mod bell;
pub mod board;
pub mod mailbox;
mod region;

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::atomic::{AtomicI32, AtomicU32, AtomicU64, AtomicUsize};

use rustix::mm::{Advice, MapFlags, ProtFlags};

use bell::Bell;
use board::Board;
use mailbox::{Cell, Mailbox};
pub use region::Region;

use crate::network::card::{Cards, Slot};

/// The size of each process's staging area for collectives on private memory. It stays within a level-2 cache.
pub const STAGE_BYTES: usize = 256 << 10;

/// What concerns all processes. Every waiter polls it, and only endings write to it.
#[repr(C, align(128))]
pub struct Common {
    /// Raised whenever a process stops or fails.
    pub departures: AtomicU32,
    /// Raised whenever a process is found to have gone.
    pub losses: AtomicU32,
    /// One more than the rank that has taken it upon itself to say why the job ends, or 0.
    pub blamed: AtomicU32,
    /// The job's status plus one, once error termination has begun.
    pub aborted: AtomicU32,
    /// The job's random number, once a process has asked for it.
    pub seed: AtomicU64,
}

/// What the host knows of a process of the job.
#[repr(C)]
pub struct Standing {
    pub state: AtomicU32,
    /// Whether the process no longer exists, or cannot be reached.
    pub is_gone: AtomicU32,
    /// When the host learnt that it had stopped, in nanoseconds of the monotonic clock.
    pub stopped_at: AtomicU64,
}

/// What one process publishes about itself.
#[repr(C, align(128))]
pub struct Record {
    pub pid: AtomicI32,
    /// The name of the socket that wakes its service thread.
    pub doorbell: AtomicU64,
    /// An address in its private memory that holds `doorbell`, to prove that `pid` means the same to the reader.
    pub witness: AtomicUsize,
}

/// How often each of two processes has synchronised with the other. Nobody else uses the cache line.
#[repr(C, align(64))]
struct Pair([AtomicU32; 2]);

/// Where the parts lie in the fixed mapping.
#[derive(Default)]
struct Layout {
    standings: usize,
    cards: usize,
    records: usize,
    bells: usize,
    mailboxes: usize,
    pairs: usize,
    board: usize,
    cells: usize,
    stages: usize,
    end: usize,
}

impl Layout {
    /// For `size` processes on this host, out of `job_size`.
    fn new(size: usize, job_size: usize) -> Self {
        let mut end = size_of::<Common>();
        let mut place = |bytes: usize| {
            let start = end.next_multiple_of(128);
            end = start + bytes;
            start
        };
        let mut layout = Self {
            standings: place(job_size * size_of::<Standing>()),
            cards: place(if job_size > size { job_size * size_of::<Slot>() } else { 0 }),
            records: place(size * size_of::<Record>()),
            bells: place(size.div_ceil(Bell::LISTENERS) * size_of::<Bell>()),
            mailboxes: place(size * size_of::<Mailbox>()),
            pairs: place(size * (size - 1) / 2 * size_of::<Pair>()),
            board: place(Board::bytes(size)),
            ..Self::default()
        };
        // A process that is alone on its host neither posts nor stages anything.
        let senders = if size > 1 { size } else { 0 };
        layout.cells = place(senders * mailbox::CELLS_PER_SENDER * size_of::<Cell>());
        layout.stages = place(senders * STAGE_BYTES);
        layout.end = end;
        layout
    }
}

/// One process's view of the fixed part. The processes of a host are numbered from 0 by *slot*.
pub struct Host {
    file: Option<OwnedFd>,
    base: usize,
    layout: Layout,
    slot: usize,
    size: usize,
    job_size: usize,
}

impl Host {
    pub fn alone() -> io::Result<Self> {
        let layout = Layout::new(1, 1);
        let block = std::alloc::Layout::from_size_align(layout.end, 128).map_err(io::Error::other)?;
        // SAFETY: the size is not zero.
        let base = unsafe { std::alloc::alloc_zeroed(block) } as usize;
        if base == 0 {
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        Ok(Self { file: None, base, layout, slot: 0, size: 1, job_size: 1 })
    }

    pub fn create_file(size: usize, job_size: usize) -> io::Result<OwnedFd> {
        let file = rustix::fs::memfd_create("caf", rustix::fs::MemfdFlags::CLOEXEC)?;
        rustix::fs::ftruncate(&file, Region::file_bytes(Layout::new(size, job_size).end, size)? as u64)?;
        Ok(file)
    }

    pub fn attach(file: OwnedFd, slot: usize, size: usize, job_size: usize) -> io::Result<Self> {
        let layout = Layout::new(size, job_size);
        let (access, flags) = (ProtFlags::READ | ProtFlags::WRITE, MapFlags::SHARED | MapFlags::NORESERVE);
        // SAFETY: the kernel picks a free address, and the advice concerns only the new mapping.
        let base = unsafe {
            let base = rustix::mm::mmap(std::ptr::null_mut(), layout.end, access, flags, &file, 0)?;
            rustix::mm::madvise(base, layout.end, Advice::LinuxDontDump)?;
            base as usize
        };
        Ok(Self { file: Some(file), base, layout, slot, size, job_size })
    }

    #[inline]
    pub fn slot(&self) -> usize {
        self.slot
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.size
    }

    fn file(&self) -> Option<BorrowedFd<'_>> {
        self.file.as_ref().map(AsFd::as_fd)
    }

    #[inline]
    fn part<T>(&self, offset: usize, count: usize) -> &'static [T] {
        // SAFETY: callers pass a part of `layout` with its own type, all of which are valid when zeroed and change
        // only through atomics or cells. The mapping is never removed.
        unsafe { std::slice::from_raw_parts((self.base + offset) as *const T, count) }
    }

    #[inline]
    pub fn common(&self) -> &Common {
        &self.part(0, 1)[0]
    }

    /// By rank.
    #[inline]
    pub fn standings(&self) -> &[Standing] {
        self.part(self.layout.standings, self.job_size)
    }

    /// Empty in a job of one host.
    pub fn cards(&self) -> Cards {
        Cards(self.part(self.layout.cards, (self.layout.records - self.layout.cards) / size_of::<Slot>()))
    }

    #[inline]
    pub fn records(&self) -> &[Record] {
        self.part(self.layout.records, self.size)
    }

    #[inline]
    pub fn bells(&self) -> &'static [Bell] {
        self.part(self.layout.bells, self.size.div_ceil(Bell::LISTENERS))
    }

    #[inline]
    pub fn mailboxes(&self) -> &[Mailbox] {
        self.part(self.layout.mailboxes, self.size)
    }

    pub fn cells(&self) -> &[Cell] {
        self.part(self.layout.cells, (self.layout.stages - self.layout.cells) / size_of::<Cell>())
    }

    /// How often slot `from` has synchronised with slot `to`, which is another.
    #[inline]
    pub fn pair_count(&self, from: usize, to: usize) -> &AtomicU32 {
        let (low, high) = (from.min(to), from.max(to));
        let pairs = self.part::<Pair>(self.layout.pairs, self.size * (self.size - 1) / 2);
        &pairs[high * (high - 1) / 2 + low].0[usize::from(from < to)]
    }

    /// The address of the board of all the host's processes.
    pub fn board(&self) -> usize {
        self.base + self.layout.board
    }

    pub fn stage(&self, slot: usize) -> usize {
        self.base + self.layout.stages + slot * STAGE_BYTES
    }

    /// Wakes the process in `slot` if it sleeps. The caller has already stored what that process waits for.
    #[inline]
    pub fn wake(&self, slot: usize) {
        Bell::order_after_stores();
        self.bells()[slot / Bell::LISTENERS].ring(Bell::bit(slot));
    }

    /// As [`Self::wake`], where the caller's last store was a read-modify-write.
    #[inline]
    pub fn wake_after_update(&self, slot: usize) {
        self.wake_some(slot / Bell::LISTENERS, Bell::bit(slot));
    }

    /// As [`Self::wake_after_update`], for some of the processes that share a bell.
    #[inline]
    pub fn wake_some(&self, bell: usize, bits: u32) {
        Bell::order_after_update();
        self.bells()[bell].ring(bits);
    }

    /// As [`Self::wake_after_update`], for a set of processes given as one mask per bell.
    #[inline]
    pub fn wake_set(&self, masks: impl IntoIterator<Item = u32>) {
        Bell::order_after_update();
        for (bell, mask) in self.bells().iter().zip(masks) {
            bell.ring(mask);
        }
    }

    pub fn wake_all(&self) {
        Bell::order_after_stores();
        self.wake_set(std::iter::repeat(u32::MAX));
    }
}

pub fn random() -> u64 {
    let mut bytes = [0; 8];
    rustix::io::retry_on_intr(|| rustix::rand::getrandom(&mut bytes, rustix::rand::GetRandomFlags::empty()))
        .expect("the kernel gives random bytes");
    u64::from_ne_bytes(bytes)
}
