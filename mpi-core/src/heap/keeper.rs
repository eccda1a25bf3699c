//! The thread that gives huge pages to busy chunks and expires warm pages.
//!
//! By default Linux faults shared memory in by small pages, but `MADV_COLLAPSE` joins them whatever the setting. The
//! keeper polls for chunks that are filling up. Where a block is being filled in order it also works ahead, as
//! read-ahead does, which spares the program most of the small faults. It polls less often the longer nothing happens.

use std::ffi::{CStr, c_void};
use std::mem::MaybeUninit;
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Condvar, PoisonError};
use std::time::{Duration, Instant};

use super::chunks::{CHUNK, Chunks, DUMPED, FIRST, SETTLED, TAKEN};
use super::{Slice, advise, pages};

const MADV_COLLAPSE: libc::c_int = 25;
const SMALL_PAGE: usize = 4096;
/// A chunk with fewer small pages in use is left alone, so that sparse arrays stay small.
const BUSY_PAGES: usize = 16;
/// The keeper works ahead by as much as the block has used, within these numbers of chunks.
const LEAST_AHEAD: usize = 2;
const MOST_AHEAD: usize = 64;
const SHORTEST_PAUSE: Duration = Duration::from_micros(100);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

static WAKE: Condvar = Condvar::new();
/// Whether the keeper's last look found work, so that there may be more.
static IS_BEHIND: AtomicBool = AtomicBool::new(false);

#[inline]
pub fn is_behind() -> bool {
    IS_BEHIND.load(Relaxed)
}

/// Leaves the core to the keeper until it has caught up with the memory that is in use.
#[cold]
pub fn let_catch_up() {
    while is_behind() {
        std::thread::sleep(SHORTEST_PAUSE);
    }
}

/// The thread's state, under the lock of the pages.
#[derive(Default)]
pub struct Keeper {
    state: State,
    /// Cold pages have been taken since the thread last looked.
    has_news: bool,
}

#[derive(Default, PartialEq)]
enum State {
    #[default]
    Unstarted,
    /// At work, or about to be.
    Alert,
    Pausing,
    /// Waiting with no time limit.
    Asleep,
    Absent,
}

impl Keeper {
    pub const ABSENT: Self = Self { state: State::Absent, has_news: false };

    pub fn expect_use(&mut self) {
        self.has_news = true;
        match self.state {
            State::Unstarted => self.state = if spawn() { State::Alert } else { State::Absent },
            State::Pausing | State::Asleep => self.wake(),
            State::Alert | State::Absent => {}
        }
    }

    pub fn expect_expiry(&mut self) {
        if self.state == State::Asleep {
            self.wake();
        }
    }

    fn wake(&mut self) {
        self.state = State::Alert;
        WAKE.notify_one();
    }
}

/// Starts the thread with all signals blocked. `std::thread` would allocate.
fn spawn() -> bool {
    extern "C" fn start(_: *mut c_void) -> *mut c_void {
        run();
        IS_BEHIND.store(false, Relaxed);
        null_mut()
    }
    let (mut all, mut old) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    let (mut attributes, mut thread) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: each value is initialised by the first call that receives it.
    unsafe {
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), old.as_mut_ptr());
        libc::pthread_attr_init(attributes.as_mut_ptr());
        libc::pthread_attr_setdetachstate(attributes.as_mut_ptr(), libc::PTHREAD_CREATE_DETACHED);
        // The stack also holds the program's THREADPRIVATE variables, and is refused if they do not fit.
        let started = [1 << 20, 16 << 20, 256 << 20].into_iter().any(|stack| {
            libc::pthread_attr_setstacksize(attributes.as_mut_ptr(), stack);
            libc::pthread_create(thread.as_mut_ptr(), attributes.as_ptr(), start, null_mut()) == 0
        });
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, old.as_ptr(), null_mut());
        started
    }
}

fn run() -> Option<()> {
    // SAFETY: the name is a C string of under 16 bytes.
    unsafe { libc::prctl(libc::PR_SET_NAME, c"caf-heap".as_ptr()) };
    let (slice, chunks) = pages::lock().as_ref().map(|pages| (pages.slice, pages.chunks))?;
    let scanner = Scanner::new(slice, chunks);
    let mut last_event = Instant::now();
    let mut guard = pages::lock();
    loop {
        let pages = guard.as_mut()?;
        pages.keeper.state = State::Alert;
        let had_news = std::mem::take(&mut pages.keeper.has_news);
        let end = chunks.index(pages.high_water - 1) + 1;
        drop(guard);

        let began = Instant::now();
        let progressed = scanner.scan(end);
        IS_BEHIND.store(progressed, Relaxed);
        if had_news || progressed {
            last_event = Instant::now();
        }
        let mut pause = (last_event.elapsed() / 8).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        if !progressed {
            // Many sparse chunks make a scan long. Fruitless ones must stay a small part of the time.
            pause = pause.max((began.elapsed().min(LONGEST_PAUSE) * 200).min(last_event.elapsed() / 2));
        }

        guard = pages::lock();
        let pages = guard.as_mut()?;
        let expiry = pages.expire();
        // Only a look that finds nothing clears `IS_BEHIND`, so one must follow any progress.
        let polling = progressed || pages.keeper.has_news || (0..end).any(|chunk| chunks.is_watched(chunk));
        let pause = if pages.keeper.has_news { SHORTEST_PAUSE } else { pause };
        guard = match polling.then_some(pause).into_iter().chain(expiry).min() {
            Some(pause) => {
                pages.keeper.state = if pause <= SHORTEST_PAUSE { State::Alert } else { State::Pausing };
                WAKE.wait_timeout(guard, pause).unwrap_or_else(PoisonError::into_inner).0
            }
            None => {
                pages.keeper.state = State::Asleep;
                WAKE.wait(guard).unwrap_or_else(PoisonError::into_inner)
            }
        };
    }
}

struct Scanner {
    slice: &'static Slice,
    chunks: Chunks,
    collapses: bool,
    works_ahead: bool,
    /// The user has set no NUMA policy, so pages belong near the thread that uses them.
    follows_nodes: bool,
}

impl Scanner {
    fn new(slice: &'static Slice, chunks: Chunks) -> Self {
        let mut policy = -1;
        // SAFETY: plain queries; `policy` is writable.
        let page = unsafe {
            libc::syscall(libc::SYS_get_mempolicy, &raw mut policy, null::<u64>(), 0usize, null::<u8>(), 0usize);
            libc::sysconf(libc::_SC_PAGESIZE)
        };
        // An empty range shows whether the kernel knows the advice, as it does from Linux 6.1 on.
        let collapses = page as usize == SMALL_PAGE
            && advise(slice.range.start..slice.range.start, MADV_COLLAPSE)
            && is_set_to(c"/sys/kernel/mm/transparent_hugepage/enabled", &["[always]", "[madvise]"]);
        let huge_faults = is_set_to(
            c"/sys/kernel/mm/transparent_hugepage/shmem_enabled",
            &["[always]", "[within_size]", "[advise]", "[force]"],
        );
        if huge_faults {
            advise(slice.range.clone(), libc::MADV_HUGEPAGE);
        }
        Self {
            slice,
            chunks,
            collapses,
            works_ahead: collapses && !huge_faults,
            follows_nodes: policy == libc::MPOL_DEFAULT,
        }
    }

    /// Settles some of each run of busy chunks before `end`, and says whether any was settled.
    fn scan(&self, end: usize) -> bool {
        let is_due = |chunk| chunk < end && self.chunks.is_watched(chunk) && self.is_busy(chunk);
        let mut progressed = false;
        let mut next = 0;
        while let Some(watched) = (next..end).find(|&chunk| self.chunks.is_watched(chunk))
            && let Some(data) = self.slice.seek(self.chunks.addresses(watched..end).start, libc::SEEK_DATA)
        {
            let first = self.chunks.index(data);
            let busy = first..(first..end).find(|&chunk| !is_due(chunk)).unwrap_or(end.max(first));
            next = busy.end.max(first + 1);
            // Copying a full chunk takes as long as faulting it in, so keeping ahead of the program comes first.
            progressed |= !busy.is_empty() && self.works_ahead && self.work_ahead(busy.end - 1, end)
                || busy.clone().filter(|&chunk| self.settle(chunk)).take(2 + busy.len() / 8).count() > 0;
        }
        progressed
    }

    fn is_busy(&self, chunk: usize) -> bool {
        let mut resident = [0u8; CHUNK / SMALL_PAGE];
        let start = self.chunks.addresses(chunk..chunk + 1).start;
        // SAFETY: `resident` has a byte for each page of the chunk, since no page is smaller than `SMALL_PAGE`.
        unsafe { libc::mincore(start as *mut _, CHUNK, resident.as_mut_ptr()) };
        resident.iter().filter(|&&page| page & 1 != 0).count() >= BUSY_PAGES
    }

    /// Settles the chunks that follow a busy one in its block.
    fn work_ahead(&self, busy: usize, end: usize) -> bool {
        let chunks = &self.chunks;
        let in_use = |chunk| chunks.has(chunk, SETTLED) || self.is_busy(chunk);
        let behind = (0..busy).rev().take_while(|&chunk| !chunks.has(chunk + 1, FIRST) && in_use(chunk));
        let end = end.min(busy + 1 + behind.take(MOST_AHEAD).count().max(LEAST_AHEAD));
        let end = (busy + 1..end).find(|&chunk| !chunks.is_watched(chunk) || chunks.has(chunk, FIRST)).unwrap_or(end);
        if self.follows_nodes {
            prefer_node_of(chunks.addresses(busy..end).start);
        }
        // From the far end, since a chunk cannot be collapsed while the program is faulting it in.
        (busy + 1..end).rev().take_while(|&chunk| self.settle(chunk)).count() > 0
    }

    /// Includes a chunk in core dumps and tries to make it a huge page. Says whether the chunk is settled.
    fn settle(&self, chunk: usize) -> bool {
        let (chunks, only) = (&self.chunks, chunk..chunk + 1);
        let range = chunks.addresses(only.clone());
        IS_BEHIND.store(true, Relaxed);
        // The kernel does not collapse a chunk that has no page at all.
        let refused = self.collapses
            && !(advise(range.start..range.start + SMALL_PAGE, libc::MADV_POPULATE_READ)
                && advise(range.clone(), MADV_COLLAPSE));
        let guard = pages::lock();
        let Some(pages) = guard.as_ref() else { return false };
        if !chunks.has(chunk, TAKEN) {
            // It was freed meanwhile.
            pages.discard(range);
            return false;
        }
        // From the start of the block or its dumped part, so that the mapping is not cut into many pieces.
        let known = (0..=chunk).rfind(|&earlier| chunks.has(earlier, DUMPED | FIRST));
        chunks.dump(known.unwrap_or(chunk)..only.end);
        let is_final = !refused || chunks.count_refusal(chunk);
        if is_final {
            chunks.change(only, SETTLED, 0);
        }
        is_final
    }
}

/// Makes this thread take its next pages from the NUMA node that holds `address`.
fn prefer_node_of(address: usize) {
    const NODE_OF_ADDRESS: usize = 3; // MPOL_F_NODE | MPOL_F_ADDR
    let mut node: libc::c_int = -1;
    // SAFETY: `node` is writable, and the kernel reads one bit fewer of the mask than it is told.
    unsafe {
        libc::syscall(libc::SYS_get_mempolicy, &raw mut node, null::<u64>(), 0usize, address, NODE_OF_ADDRESS);
        if let Some(mask) = 1u64.checked_shl(node as u32) {
            libc::syscall(libc::SYS_set_mempolicy, libc::MPOL_PREFERRED, &raw const mask, 65usize);
        }
    }
}

/// Whether a short file of the kernel's contains one of `choices`.
fn is_set_to(path: &CStr, choices: &[&str]) -> bool {
    use std::{io::Read, os::unix::ffi::OsStrExt};
    let mut text = [0; 128];
    let length =
        std::fs::File::open(std::ffi::OsStr::from_bytes(path.to_bytes())).and_then(|mut file| file.read(&mut text));
    str::from_utf8(&text[..length.unwrap_or(0)]).is_ok_and(|text| choices.iter().any(|choice| text.contains(choice)))
}
