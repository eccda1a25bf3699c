//! The heap, on a slice in the middle of a memfd. A process has one heap, so the tests take turns.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{Read, Write};
use std::ops::Range;
use std::os::fd::{AsFd, FromRawFd};
use std::ptr::NonNull;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use mpi_core::heap;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const MIB: usize = 1 << 20;
const SLICE: usize = 9 << 30;
const NEIGHBOUR: usize = 2 * MIB;

struct Region {
    slice: Range<usize>,
}

impl Region {
    fn lock() -> MutexGuard<'static, Self> {
        static REGION: OnceLock<Mutex<Region>> = OnceLock::new();
        REGION.get_or_init(|| Mutex::new(Self::map())).lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn map() -> Self {
        assert!(heap::allocate(1, 1).is_none() && !heap::owns(0));
        let bytes = SLICE + 2 * NEIGHBOUR;
        // SAFETY: maps a new file over an aligned part of a new reservation, and never unmaps it.
        unsafe {
            let file: &File = Box::leak(Box::new(File::from_raw_fd(libc::memfd_create(c"heap".as_ptr(), 0))));
            file.set_len(bytes as u64).unwrap();
            let reserved = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
            let room = libc::mmap(std::ptr::null_mut(), bytes + 2 * MIB, libc::PROT_NONE, reserved, -1, 0);
            let start = (room as usize).next_multiple_of(2 * MIB);
            let (access, shared) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_FIXED);
            let descriptor = std::os::fd::AsRawFd::as_raw_fd(file);
            assert_eq!(libc::mmap(start as _, bytes, access, shared, descriptor, 0) as usize, start);
            libc::madvise(start as _, bytes, libc::MADV_DONTDUMP);
            let slice = start + NEIGHBOUR..start + NEIGHBOUR + SLICE;
            heap::adopt(slice.clone(), file.as_fd(), NEIGHBOUR as u64);
            heap::on_fork_detach(start..start + bytes);
            Self { slice }
        }
    }
}

/// A block that frees itself.
struct Block(NonNull<u8>, usize);
// SAFETY: any thread may use and release a block.
unsafe impl Send for Block {}

impl Block {
    fn new(bytes: usize) -> Self {
        Self(heap::allocate(bytes, 16).unwrap(), bytes)
    }

    fn filled(bytes: usize, value: u8) -> Self {
        let mut block = Self::new(bytes);
        block.bytes().fill(value);
        block
    }

    fn address(&self) -> usize {
        self.0.as_ptr() as usize
    }

    fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the block is ours.
        unsafe { std::slice::from_raw_parts_mut(self.0.as_ptr(), self.1) }
    }

    fn holds(&mut self, value: u8) -> bool {
        self.bytes().chunks(4096).all(|part| *part == [value; 4096][..part.len()])
    }

    fn resize(&mut self, bytes: usize) {
        // SAFETY: the block is ours, and only the result is kept.
        (self.0, self.1) = (unsafe { heap::reallocate(self.0, bytes) }.unwrap(), bytes);
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: the block is ours.
        unsafe { heap::release(self.0) };
    }
}

fn resident_in(range: &Range<usize>) -> usize {
    // SAFETY: a plain query.
    let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
    let mut pages = vec![0u8; range.len() / page];
    // SAFETY: the vector has a byte for each page.
    assert_eq!(unsafe { libc::mincore((range.start / page * page) as _, pages.len() * page, pages.as_mut_ptr()) }, 0);
    pages.iter().filter(|&&flags| flags & 1 != 0).count() * page
}

fn eventually(mut condition: impl FnMut() -> bool) -> bool {
    let deadline = Instant::now() + Duration::from_secs(30);
    while !condition() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(10));
    }
    condition()
}

#[derive(Clone, Debug)]
enum Step {
    Allocate { bytes: usize, align: usize, zeroed: bool },
    Resize { which: usize, bytes: usize },
    Release { which: usize, elsewhere: bool },
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let size = || {
        let near_power = (0..24usize, 0..130usize).prop_map(|(power, near)| ((1 << power) + near).saturating_sub(65));
        prop_oneof![3 => 0..300usize, 2 => 0..10_000usize, 3 => near_power, 1 => 0..9 * MIB]
    };
    let step = prop_oneof![
        3 => (size(), 0..=12usize, any::<bool>())
            .prop_map(|(bytes, power, zeroed)| Step::Allocate { bytes, align: 1 << power, zeroed }),
        2 => (0..64usize, size()).prop_map(|(which, bytes)| Step::Resize { which, bytes }),
        2 => (0..64usize, prop::bool::weighted(0.1)).prop_map(|(which, elsewhere)| Step::Release { which, elsewhere }),
    ];
    prop::collection::vec(step, 1..120)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn blocks_are_aligned_disjoint_and_keep_their_contents(steps in steps()) {
        let region = Region::lock();
        let mut live: Vec<(Block, u8)> = Vec::new();
        for (value, step) in (1..).zip(steps) {
            let count = live.len();
            match step {
                Step::Allocate { bytes, align, zeroed } => {
                    let allocate = if zeroed { heap::allocate_zeroed } else { heap::allocate };
                    let mut block = Block(allocate(bytes, align).unwrap(), bytes);
                    prop_assert!(block.address().is_multiple_of(align) && heap::owns(block.address()));
                    prop_assert!(!zeroed || block.holds(0));
                    // SAFETY: the block is in use.
                    block.1 = unsafe { heap::usable_size(block.0) };
                    prop_assert!(block.1 >= bytes && block.address() + block.1 <= region.slice.end);
                    block.bytes().fill(value);
                    live.push((block, value));
                }
                Step::Resize { which, bytes } if count > 0 => {
                    let (block, old_value) = &mut live[which % count];
                    let kept = bytes.min(block.1);
                    block.resize(bytes);
                    block.bytes()[kept..].fill(*old_value);
                    prop_assert!(block.holds(*old_value));
                }
                Step::Release { which, elsewhere } if count > 0 => {
                    let (mut block, value) = live.swap_remove(which % count);
                    prop_assert!(block.holds(value));
                    if elsewhere {
                        std::thread::spawn(move || drop(block)).join().unwrap();
                    }
                }
                _ => {}
            }
        }
        prop_assert!(live.iter_mut().all(|(block, value)| block.holds(*value)));
    }
}

#[test]
fn threads_pass_blocks_to_each_other() {
    let _region = Region::lock();
    let pool: [Mutex<Option<(Block, u8)>>; 16] = Default::default();
    std::thread::scope(|scope| {
        for thread in 1..=5 {
            let pool = &pool;
            scope.spawn(move || {
                for round in 0..4000usize {
                    let bytes = if round % 500 == 0 { 5 * MIB } else { (round * 7919) % (64 << (round % 11)) };
                    let old = pool[round % 16].lock().unwrap().replace((Block::filled(bytes, thread), thread));
                    assert!(old.is_none_or(|(mut block, value)| block.holds(value)));
                }
            });
        }
    });
}

#[test]
fn a_full_slice_refuses_and_recovers() {
    let region = Region::lock();
    assert!(!heap::owns(region.slice.start - 1) && !heap::owns(region.slice.end));
    for bytes in [SLICE, usize::MAX, usize::MAX - 70_000, isize::MAX as usize] {
        assert!(heap::allocate(bytes, 4096).is_none() && heap::allocate_zeroed(bytes, 16).is_none());
    }
    let mut blocks = Vec::new();
    for bytes in [1 << 30, 64 * MIB, MIB, 1000] {
        blocks.extend(std::iter::from_fn(|| Some(Block(heap::allocate(bytes, 16)?, bytes))));
    }
    assert!(blocks.iter().map(|block| block.1).sum::<usize>() > SLICE - 64 * MIB);
    assert_eq!(heap::room(), 0);
    blocks.clear();
    assert!(heap::room() > 8 << 30);
    Block::new(8 << 30);
}

#[test]
fn untouched_memory_costs_nothing() {
    let _region = Region::lock();
    let mut block = Block(heap::allocate_zeroed(8 << 30, 64).unwrap(), 8 << 30);
    block.bytes()[5 << 30] = 1;
    std::thread::sleep(Duration::from_millis(50));
    // Up to 32 MiB of warm pages are cleared instead of being given up.
    assert!(resident_in(&(block.address()..block.address() + block.1)) <= 40 * MIB);
}

#[test]
fn freed_memory_returns_to_the_system() {
    let _region = Region::lock();
    let mut blocks: Vec<_> = (0..2000).map(|_| Block::filled(100_000, 1)).collect();
    blocks.push(Block::filled(600 * MIB, 1));
    let ranges: Vec<_> = blocks.iter().map(|block| block.address()..block.address() + block.1).collect();
    let resident = || ranges.iter().map(resident_in).sum::<usize>();
    assert!(resident() > 750 * MIB);
    drop(blocks);
    // The heap may keep a sixteenth of the slice for a moment, and an arena its newest segments.
    assert!(resident() < SLICE / 16 + 70 * MIB);
    assert!(eventually(|| resident() < 70 * MIB));
}

#[test]
fn cycles_and_short_lived_threads_do_not_grow() {
    let _region = Region::lock();
    let megabytes_visited = |count: usize| {
        let mut visited: Vec<_> = (0..count).map(|round| Block::new(round * 137 % 35_000).address() / MIB).collect();
        visited.dedup();
        BTreeSet::from_iter(visited)
    };
    assert!(megabytes_visited(1_000_000).len() < 16);
    let threads = (0..1000).flat_map(|_| std::thread::spawn(move || megabytes_visited(250)).join().unwrap());
    // A few for each of the 64 arenas. A thread that kept its cache would take most of one.
    assert!(BTreeSet::from_iter(threads).len() < 256);
}

#[test]
fn temporaries_reuse_their_memory() {
    let _region = Region::lock();
    for bytes in [4096, 100_000, 3 * MIB, 70 * MIB] {
        drop(Block::filled(bytes, 1));
        Block::new(bytes).bytes()[bytes / 2] = 42;
        // Memory that had gone back to the system would read as zero.
        assert_eq!(Block::new(bytes).bytes()[bytes / 2], 42);
    }
}

#[test]
fn a_large_block_grows_in_place() {
    let _region = Region::lock();
    let mut block = Block::new(2 << 30);
    let address = block.address();
    block.resize(5 * MIB);
    block.resize(1 << 30);
    assert_eq!(block.address(), address);
}

#[test]
fn core_dumps_include_what_is_used_and_not_the_rest() {
    let _region = Region::lock();
    let is_dumped = |address: usize| {
        let maps = std::fs::read_to_string("/proc/self/smaps").unwrap();
        let hex = |text| usize::from_str_radix(text, 16).ok();
        let range = |line| -> Option<_> {
            let (start, end) = str::split_once(line, ' ')?.0.split_once('-')?;
            Some(hex(start)?..hex(end)?)
        };
        let mut lines = maps.lines().skip_while(|line| !range(line).is_some_and(|range| range.contains(&address)));
        !lines.find(|line| line.starts_with("VmFlags")).unwrap().contains(" dd")
    };
    let (small, mut large) = (Block::new(10), Block::new(6 << 30));
    large.bytes()[3 << 30..][..4 * MIB].fill(1);
    assert!(is_dumped(small.address()));
    assert!(eventually(|| is_dumped(large.address() + (3 << 30) + 2 * MIB)));
    assert!(!is_dumped(large.address() + (5 << 30)));
}

/// Runs `child` in a forked process once `parent` has run here, and returns the wait status.
fn after_fork(parent: impl FnOnce(), child: impl FnOnce() -> bool) -> i32 {
    let (mut reader, mut writer) = std::io::pipe().unwrap();
    // SAFETY: the children use only the heap and glibc's allocator, which both survive a fork.
    let process = unsafe { libc::fork() };
    if process == 0 {
        drop(writer);
        let passed = reader.read_exact(&mut [0]).is_ok()
            && std::panic::catch_unwind(std::panic::AssertUnwindSafe(child)).unwrap_or(false);
        // SAFETY: ends the child without running the test harness on.
        unsafe { libc::_exit((!passed).into()) };
    }
    parent();
    writer.write_all(&[0]).unwrap();
    let mut status = -1;
    // SAFETY: `status` is writable.
    assert_eq!(unsafe { libc::waitpid(process, &mut status, 0) }, process);
    status
}

#[test]
fn a_forked_child_and_its_parent_cannot_harm_each_other() {
    let region = Region::lock();
    let blocks = std::cell::RefCell::new(Vec::from([40, 50_000, 9 * MIB].map(|bytes| Block::filled(bytes, 1))));
    let _untouched = Block::new(8 << 30);
    let neighbours = [region.slice.start - 1, region.slice.end].map(|address| address as *mut u8);
    let overwrite = |value| blocks.borrow_mut().iter_mut().for_each(|block| block.bytes().fill(value));
    let hold = |value| blocks.borrow_mut().iter_mut().all(|block| block.holds(value));
    let child = || {
        let had_snapshot = hold(1);
        overwrite(3);
        // SAFETY: both lie in the region.
        neighbours.iter().for_each(|neighbour| unsafe { neighbour.write_volatile(3) });
        let grandchild = after_fork(|| overwrite(4), || hold(3));
        blocks.borrow_mut().clear();
        drop(Block::filled(200 * MIB, 5));
        had_snapshot && grandchild == 0 && Block(heap::allocate_zeroed(200 * MIB, 16).unwrap(), 200 * MIB).holds(0)
    };
    assert_eq!(after_fork(|| overwrite(2), child), 0);
    assert!(hold(2));
    // SAFETY: both lie in the region.
    assert_eq!(neighbours.map(|neighbour| unsafe { neighbour.read_volatile() }), [0, 0]);
}

#[test]
fn forking_is_safe_while_other_threads_allocate() {
    let _region = Region::lock();
    let churn = || [24, 20_000, 5 * MIB].map(Block::new).len() == 3;
    std::thread::scope(|scope| {
        let forker = scope.spawn(|| (0..10).for_each(|_| assert_eq!(after_fork(|| {}, churn), 0)));
        while !forker.is_finished() {
            churn();
        }
    });
}

#[test]
fn a_second_release_aborts() {
    let _region = Region::lock();
    for bytes in [24, 20_000, 5 * MIB] {
        let child = || {
            let block = Block::new(bytes);
            // SAFETY: only stops the abort from leaving a core file.
            unsafe { libc::prctl(libc::PR_SET_DUMPABLE, 0) };
            drop((Block(block.0, bytes), block));
            true
        };
        assert_eq!(libc::WTERMSIG(after_fork(|| {}, child)), libc::SIGABRT);
    }
}
