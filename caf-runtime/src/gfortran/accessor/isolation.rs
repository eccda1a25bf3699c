//! Proves that another image's private addresses are all invalid in this process.
//!
//! An accessor of a derived type follows pointers with plain loads. Run here on another image's data, it is right as
//! long as they lead to shared memory. If one leads to that image's private memory, it must fault, and not find our
//! own data at the same address. Linux places each process's mappings at random, so two sets rarely overlap. Images
//! compare theirs once, after steering all their later mappings to a zone of their own.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use mpi_core::wire::{Reader, Writer};
use mpi_core::{Rank, World, heap};

use super::{fault, owner, stack};
use crate::malloc;
use crate::runtime::world;

/// Ranges in which Linux puts nothing until the space above them is full: with 48-bit addresses, with 47-bit ones,
/// and with an unlimited stack.
const WINDOWS: [Range<usize>; 3] = [0xb0 << 40..0xe0 << 40, 0x66 << 40..0x6f << 40, 0x01 << 40..0x05 << 40];
/// A smaller gap between two mappings counts as taken, since the kernel may fill it.
const SMALL_GAP: usize = 1 << 30;
/// How far `brk` may grow. Beyond that, `malloc` maps memory instead.
const BREAK_ROOM: usize = 32 << 20;
const ALIGNMENT: usize = 2 << 20;

/// All addresses that a process uses, or may come to use, outside shared memory.
struct Claim {
    ranges: Vec<Range<usize>>,
    stack_top: usize,
    /// In shared memory, since it moves down as the stack grows.
    stack_floor: &'static AtomicUsize,
}

impl Claim {
    #[inline]
    fn stack(&self) -> Range<usize> {
        self.stack_floor.load(Relaxed)..self.stack_top
    }
}

#[inline]
fn overlap(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start < b.end && b.start < a.end
}

/// Maps `range` as inaccessible, if it is free.
pub fn reserve(range: Range<usize>) -> bool {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_FIXED_NOREPLACE;
    // SAFETY: it replaces no mapping.
    unsafe { libc::mmap(range.start as *mut _, range.len(), libc::PROT_NONE, flags, -1, 0) as usize == range.start }
}

/// Where the kernel would put a mapping that is too large for the gaps that count as taken.
fn next_large_mapping() -> Option<usize> {
    // SAFETY: it maps and removes a range that nothing else knows of.
    unsafe {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        let address = libc::mmap(std::ptr::null_mut(), SMALL_GAP, libc::PROT_NONE, flags, -1, 0);
        (address != libc::MAP_FAILED && libc::munmap(address, SMALL_GAP) == 0).then_some(address as usize)
    }
}

/// The private mappings, with small gaps closed, and apart from them the main stack.
fn mappings(world: &World) -> Option<(Vec<Range<usize>>, Range<usize>)> {
    let (mut ranges, mut stack) = (Vec::<Range<usize>>::new(), None);
    for (range, line) in mpi_core::mappings() {
        match ranges.last_mut() {
            _ if line.ends_with("[stack]") => stack = Some(range),
            _ if line.ends_with("[vsyscall]") || world.is_shared(range.start, 1) => {}
            Some(last) if range.start - last.end < SMALL_GAP => last.end = range.end,
            _ => ranges.push(range),
        }
    }
    Some((ranges, stack?))
}

fn stake_claim(world: &World) -> Option<Claim> {
    let (mut ranges, stack) = mappings(world)?;
    // SAFETY: with 0 it only asks.
    let program_break = unsafe { libc::sbrk(0) } as usize;
    let break_limit = (program_break + BREAK_ROOM).next_multiple_of(ALIGNMENT);
    reserve(break_limit..break_limit + ALIGNMENT).then(|| ranges.push(program_break..break_limit))?;

    // The kernel maps downwards. With all below taken but our zone, that is where it goes next.
    let next = next_large_mapping()?;
    let window = WINDOWS.into_iter().find(|window| window.end < next)?;
    let slot = world.neighbours().binary_search(&world.rank()).ok()?;
    let share = window.len() / world.neighbours().len() / ALIGNMENT * ALIGNMENT;
    let zone = window.start + slot * share..window.start + (slot + 1) * share;
    let above: Vec<_> = ranges.iter().filter(|range| range.start > zone.end).cloned().collect();
    let mut gap_start = zone.end;
    for range in above {
        if gap_start <= next && !reserve(gap_start..range.start) {
            return None;
        }
        gap_start = range.end;
    }
    let sealed = zone.start == window.start || reserve(window.start..zone.start);
    (sealed && zone.contains(&next_large_mapping()?)).then(|| ranges.push(zone))?;

    // SAFETY: the block is zeroed, aligned, and never freed.
    let stack_floor = unsafe { heap::allocate_zeroed(size_of::<usize>(), 64)?.cast::<AtomicUsize>().as_ref() };
    stack::publish_floor(stack.clone(), stack_floor);
    Some(Claim { ranges, stack_top: stack.end, stack_floor })
}

/// `None` if there can be no proof. The fault handler must be in place.
fn own_claim() -> Option<&'static Claim> {
    static CLAIM: OnceLock<Option<Claim>> = OnceLock::new();
    // Without the redirection, most pointers lead to private memory anyway.
    CLAIM.get_or_init(|| malloc::is_redirected().then(|| stake_claim(world())).flatten()).as_ref()
}

/// This image's claim for another to compare. It is empty if that one should ask again later.
pub fn describe_self() -> Vec<u8> {
    let mut reply = Writer::default();
    if fault::is_handled() {
        let claim = own_claim();
        reply.words([claim.map_or(0, |claim| claim.ranges.len())]);
        if let Some(claim) = claim {
            claim.ranges.iter().for_each(|range| reply.words([range.start, range.end]));
            reply.words([claim.stack_top, std::ptr::from_ref(claim.stack_floor) as usize]);
        }
    }
    reply.into_bytes()
}

/// Our claim and another image's, if nothing but their stacks can ever overlap.
type Pair = Option<(&'static Claim, Claim)>;

static PAIRS: OnceLock<Box<[OnceLock<Pair>]>> = OnceLock::new();

/// Whether every private address of `rank` faults here, into the handler that abandons a guarded call.
pub fn holds_for(rank: Rank) -> bool {
    known_pair(rank).or_else(|| compare_with(rank)).is_some() && is_known_for(rank)
}

#[inline]
fn known_pair(rank: Rank) -> Option<&'static Pair> {
    PAIRS.get()?.get(rank.index())?.get()
}

/// As [`holds_for`], without asking `rank` if the two have yet to compare.
#[inline]
pub fn is_known_for(rank: Rank) -> bool {
    let pair = known_pair(rank);
    matches!(pair, Some(Some((ours, theirs))) if !overlap(&ours.stack(), &theirs.stack()))
}

#[cold]
fn compare_with(rank: Rank) -> Option<&'static Pair> {
    let pair = &PAIRS.get_or_init(|| world().ranks().map(|_| OnceLock::new()).collect())[rank.index()];
    fault::handle();
    let Some(ours) = own_claim() else { return Some(pair.get_or_init(|| None)) };
    let reply = owner::ask_for_isolation(rank).ok().filter(|reply| !reply.is_empty())?;
    let mut reply = Reader::new(&reply);
    let [count] = reply.words();
    let theirs = (count > 0).then(|| {
        let ranges = (0..count).map(|_| reply.words()).map(|[start, end]| start..end).collect();
        let [stack_top, floor] = reply.words();
        // SAFETY: that image keeps its floor in shared memory for ever.
        Claim { ranges, stack_top, stack_floor: unsafe { AtomicUsize::from_ptr(floor as *mut usize) } }
    });
    let meets =
        |a: &Claim, b: &Claim| a.ranges.iter().any(|x| b.ranges.iter().chain([&b.stack()]).any(|y| overlap(x, y)));
    Some(pair.get_or_init(|| {
        theirs.filter(|theirs| !meets(ours, theirs) && !meets(theirs, ours)).map(|theirs| (ours, theirs))
    }))
}
