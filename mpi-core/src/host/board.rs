//! Where the members of a communicator on one host meet: each round is a barrier that also carries a small payload.
//!
//! Every member has a *seat*, which it stamps when it arrives. Up to [`FAN_IN`] members watch each other's seats. More
//! form a combining tree (Yew, Tzeng and Lawrie, 1987) in which the last to arrive at a node folds its children and
//! climbs on, so nobody waits before the end, which matters when processes outnumber cores.
//! The tree only saves time: the members' own seats always tell who has arrived, even if a climber was killed.
//!
//! Seats alternate between two sets. A member can be one round ahead of another but never two, so what it posted
//! stays readable until the reader arrives at the next round. For the same reason one bit tells a seat's rounds apart,
//! as long as those who pass over a failed member [vacate](Board::vacate) its seat.

use std::cell::UnsafeCell;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use crate::atomic::{AtomicU32, AtomicU64};
use crate::simd::prefetch_to_write;
use crate::wait::{spin_for, spin_owning};

const FAN_IN: usize = if cfg!(all(loom, test)) { 2 } else { 8 };
/// The largest payload of a round.
pub const PAYLOAD_BYTES: usize = 512;
/// The low bits of a stamp, which say which round it is for. They are zero in a vacant seat.
const TURN_BITS: u32 = 2;

/// A payload of one word follows the stamp. One of two takes the next `Seat`, if the board leaves that free.
#[repr(C, align(16))]
#[derive(Default)]
struct Seat {
    stamp: AtomicU64,
    inline: UnsafeCell<[u8; 8]>,
}

impl Seat {
    #[inline(always)]
    fn stamp(&self) -> u64 {
        // ORDERING(seat): acquires the payload, and all that the members below this seat did before they arrived.
        self.stamp.load(Acquire)
    }
}

#[cfg(not(all(loom, test)))]
const _: () = assert!(size_of::<Seat>() == 16);

#[repr(C, align(64))]
#[derive(Default)]
struct Arrivals(AtomicU32);

#[repr(C, align(64))]
struct Payload(UnsafeCell<MaybeUninit<[u8; PAYLOAD_BYTES]>>);

/// What a member came for. A round's result counts only if all came for the same.
pub type Purpose = u64;
/// It has all the bits that a purpose may have.
pub const MIXED: Purpose = u64::MAX >> TURN_BITS;

/// `fold(out, left, right)` combines two payloads. `out` may be `left`.
pub type Fold<'a> = &'a dyn Fn(*mut u8, *const u8, *const u8);

#[derive(Clone, Copy)]
pub struct Round<'a> {
    /// Counts from 1.
    pub number: u32,
    pub purpose: Purpose,
    pub bytes: usize,
    pub fold: Option<Fold<'a>>,
}

impl Round<'_> {
    #[inline(always)]
    fn stamp(&self, purpose: Purpose) -> u64 {
        purpose << TURN_BITS | u64::from(1 + self.number / 2 % 2)
    }
}

pub struct Board {
    members: usize,
    /// Every `spread`-th seat is used.
    spread: usize,
    /// For each parity, the members' seats and then the tree's nodes, level by level.
    seats: [&'static [Seat]; 2],
    payloads: [&'static [Payload]; 2],
    arrivals: &'static [Arrivals],
}

// SAFETY: payloads are written only by the one member that the protocol above allows, before a releasing stamp.
unsafe impl Sync for Board {}
// SAFETY: as for `Sync`; the board owns nothing.
unsafe impl Send for Board {}

fn seat_count(members: usize) -> usize {
    if members <= FAN_IN {
        return members;
    }
    std::iter::successors(Some(members), |&width| (width > 1).then(|| width.div_ceil(FAN_IN))).sum()
}

/// The four seats of a pair fill one cache line, so that the later member can arrive at the next round while it has it.
/// Larger boards have room for larger payloads instead.
fn spread(members: usize) -> usize {
    if members == 2 { 1 } else { 2 }
}

/// How many `Seat`s a set takes. Except for a pair, the sets lie 128 bytes apart or more.
fn seat_room(members: usize) -> usize {
    if members == 2 { members } else { (seat_count(members) * spread(members)).next_multiple_of(8) }
}

impl Board {
    pub fn bytes(members: usize) -> usize {
        2 * seat_room(members) * size_of::<Seat>()
            + seat_count(members) * (size_of::<Arrivals>() + 2 * size_of::<Payload>())
    }

    /// # Safety
    /// `address` is aligned to 128, was zeroed for [`Self::bytes`], and serves as this board for ever.
    pub unsafe fn at(mut address: usize, members: usize) -> Self {
        unsafe fn next<T>(address: &mut usize, count: usize) -> &'static [T] {
            let start = std::mem::replace(address, *address + count * size_of::<T>());
            // SAFETY: the caller of `at` vouches for the memory, and zeroes are valid for all three types.
            unsafe { std::slice::from_raw_parts(start as *const T, count) }
        }
        let (cursor, count, spread) = (&mut address, seat_count(members), spread(members));
        // SAFETY: these parts add up to `bytes(members)`, and the seats to whole cache lines.
        unsafe {
            Self {
                members,
                spread,
                seats: [(); 2].map(|()| next(cursor, seat_room(members))),
                arrivals: next(cursor, count),
                payloads: [next(cursor, count), next(cursor, count)],
            }
        }
    }

    #[inline]
    pub fn has_tree(&self) -> bool {
        self.members > FAN_IN
    }

    #[inline]
    fn seat(&self, index: usize, round: &Round) -> &Seat {
        &self.seats[round.number as usize % 2][index * self.spread]
    }

    #[inline(always)]
    fn is_inline(&self, round: &Round) -> bool {
        round.bytes <= 8 * self.spread
    }

    /// Once all have arrived, nobody reads the other set of payloads, so `member` takes its own back.
    #[inline(always)]
    pub fn reclaim_payload(&self, member: usize, round: &Round) {
        if !self.is_inline(round) {
            let next = self.payloads[1 - round.number as usize % 2][member].0.get().cast::<u8>();
            (0..round.bytes).step_by(64).for_each(|at| prefetch_to_write(next.wrapping_add(at)));
        }
    }

    /// The payload in a seat, aligned for any type of its size. It may be read once the seat is stamped.
    #[inline]
    pub fn payload(&self, index: usize, round: &Round) -> *mut u8 {
        let set = round.number as usize % 2;
        match round.bytes {
            ..=8 => self.seat(index, round).inline.get().cast(),
            _ if self.is_inline(round) => {
                std::ptr::from_ref(&self.seats[set][index * self.spread + 1]).cast_mut().cast()
            }
            _ => self.payloads[set][index].0.get().cast(),
        }
    }

    /// What the seat's member came for, or `None` if it has not arrived.
    #[inline]
    pub fn purpose(&self, index: usize, round: &Round) -> Option<Purpose> {
        let stamp = self.seat(index, round).stamp();
        Some(stamp >> TURN_BITS).filter(|&purpose| stamp == round.stamp(purpose))
    }

    /// Clears the seat of a member that has failed without arriving, whose old stamp would seem new two rounds later.
    pub fn vacate(&self, member: usize, round: &Round) {
        // Every survivor does this for itself, so it needs no ordering.
        self.seat(member, round).stamp.store(0, Relaxed);
    }

    #[inline]
    fn stamp(&self, index: usize, round: &Round, purpose: Purpose) {
        // ORDERING(seat). A swap gets the line sooner than a store, and saves the fence before waking others.
        self.seat(index, round).stamp.swap(round.stamp(purpose), Release);
    }

    /// Takes `member`'s seat, with `round.bytes` from `data` if there is any. Returns whether it completed the tree.
    ///
    /// # Safety
    /// `member` is the caller, and has seen all others that can still arrive do so in the previous round.
    #[inline]
    pub unsafe fn arrive(&self, member: usize, round: &Round, data: Option<*const u8>) -> bool {
        // SAFETY: the caller's promise.
        unsafe { self.take_seat(member, round, data) };
        self.has_tree() && self.climb(member, round)
    }

    /// All of [`Self::arrive`] on a board without a tree.
    #[inline(always)]
    pub unsafe fn take_seat(&self, member: usize, round: &Round, data: Option<*const u8>) {
        debug_assert!(round.bytes <= PAYLOAD_BYTES);
        if let Some(data) = data {
            // SAFETY: nobody still reads this seat's payload from two rounds ago.
            unsafe { copy_payload(self.payload(member, round), data, round.bytes) };
        }
        self.stamp(member, round, round.purpose);
    }

    /// Whether all come for this purpose within `spins` pauses, on a board without a tree.
    #[inline(always)]
    pub fn fills_within(&self, member: usize, round: &Round, mut spins: u32) -> bool {
        let wanted = round.stamp(round.purpose);
        if self.members == 2 {
            let other = self.seat(1 - member, round);
            return spin_owning(&mut spins, other, || other.stamp() == wanted);
        }
        (0..self.members)
            .map(|index| self.seat(index, round))
            .all(|seat| spin_for(&mut spins, || (seat.stamp() == wanted).then_some(())).is_some())
    }

    fn top(&self) -> usize {
        self.arrivals.len() - 1
    }

    fn climb(&self, mut index: usize, round: &Round) -> bool {
        let mut level = 0..self.members;
        while level.len() > 1 {
            let group = (index - level.start) / FAN_IN;
            let children = level.start + group * FAN_IN..level.end.min(level.start + (group + 1) * FAN_IN);
            index = level.end + group;
            // The last to arrive acquires the stamps of the others through this counter.
            if self.arrivals[index].0.fetch_add(1, AcqRel) as usize + 1 != children.len() {
                return false;
            }
            self.arrivals[index].0.store(0, Relaxed);
            // Once a member has failed, the counters mix up rounds, and only the stamps are true.
            let agreed = children
                .clone()
                .try_fold(true, |all, child| Some(all & (self.purpose(child, round)? == round.purpose)));
            let Some(agreed) = agreed else { return false };
            if agreed && round.fold.is_some() {
                self.fold_seats(children, round, self.payload(index, round));
            }
            self.stamp(index, round, if agreed { round.purpose } else { MIXED });
            level = level.end..level.end + level.len().div_ceil(FAN_IN);
        }
        true
    }

    /// What the tree's top says that all came for, or `None` if it is not complete.
    #[inline]
    pub fn common_purpose(&self, round: &Round) -> Option<Purpose> {
        self.purpose(self.top(), round)
    }

    /// Writes the fold of all payloads to `out`. Its bits do not depend on whether the tree was complete.
    /// `is_intact` is asked once the top has been seen, and tells whether no process has left. After that, rounds can
    /// overlap in the tree, and two climbers may fold into one node.
    ///
    /// # Safety
    /// All members have arrived with payloads for this purpose, and `out` has room for one.
    #[inline(always)]
    pub unsafe fn result(&self, round: &Round, out: *mut u8, is_intact: impl FnOnce() -> bool) {
        if !self.has_tree() {
            self.fold_seats(0..self.members, round, out);
        } else if self.common_purpose(round).is_some() && is_intact() {
            self.fold_seats(self.top()..self.top() + 1, round, out);
        } else {
            self.fold_subtree(0..self.members, round, out);
        }
    }

    #[inline(always)]
    fn fold_seats(&self, seats: Range<usize>, round: &Round, out: *mut u8) {
        let mut left = self.payload(seats.start, round);
        match round.fold {
            Some(fold) if seats.len() > 1 => {
                for right in seats.skip(1) {
                    fold(out, left, self.payload(right, round));
                    left = out;
                }
            }
            // SAFETY: the seat is stamped, and `out` has room for a payload.
            _ => unsafe { copy_payload(out, left, round.bytes) },
        }
    }

    /// Folds the members' own seats in the order in which the tree would.
    #[cold]
    fn fold_subtree(&self, members: Range<usize>, round: &Round, out: *mut u8) {
        let Some(fold) = round.fold.filter(|_| members.len() > FAN_IN) else {
            return self.fold_seats(members, round, out);
        };
        let span = FAN_IN.pow((members.len() - 1).ilog(FAN_IN));
        self.fold_subtree(members.start..members.start + span, round, out);
        let partial = Payload(UnsafeCell::new(MaybeUninit::uninit()));
        for start in members.clone().step_by(span).skip(1) {
            self.fold_subtree(start..members.end.min(start + span), round, partial.0.get().cast());
            fold(out, out, partial.0.get().cast());
        }
    }
}

/// Single words, the usual payload, are stored at once: a call here would let a polling peer take the line away.
#[inline]
pub unsafe fn copy_payload(to: *mut u8, from: *const u8, bytes: usize) {
    // SAFETY: the caller passes disjoint memory of that size.
    unsafe {
        match bytes {
            4 => to.copy_from_nonoverlapping(from, 4),
            8 => to.copy_from_nonoverlapping(from, 8),
            _ => to.copy_from_nonoverlapping(from, bytes),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn board(members: usize) -> &'static Board {
        fn leak<T>(count: usize, make: fn() -> T) -> &'static [T] {
            std::iter::repeat_with(make).take(count).collect::<Vec<_>>().leak()
        }
        let count = seat_count(members);
        let payloads = || leak(count, || Payload(UnsafeCell::new(MaybeUninit::uninit())));
        Box::leak(Box::new(Board {
            members,
            spread: spread(members),
            seats: [(); 2].map(|()| leak(count * spread(members), Seat::default)),
            payloads: [payloads(), payloads()],
            arrivals: leak(count, Arrivals::default),
        }))
    }

    #[cfg(not(loom))]
    #[test]
    fn the_result_is_the_same_with_and_without_the_tree() {
        // Neither commutative nor associative, so any other order shows.
        // SAFETY: payloads are aligned words.
        let fold: Fold = &|out, left, right| unsafe {
            *out.cast::<u64>() = (*left.cast::<u64>()).wrapping_mul(31).rotate_left(7) ^ *right.cast::<u64>();
        };
        for members in 1..=600 {
            let (board, round) = (board(members), Round { number: 1, purpose: 12, bytes: 8, fold: Some(fold) });
            let arrive = |member: &usize| {
                // SAFETY: each member arrives once, with a word.
                unsafe { board.arrive(*member, &round, Some(std::ptr::from_ref(member).cast())) }
            };
            assert_eq!((0..members).rev().filter(arrive).count(), usize::from(board.has_tree()));
            let (mut by_tree, mut by_seats) = (0u64, 0u64);
            // SAFETY: all have arrived.
            unsafe { board.result(&round, (&raw mut by_tree).cast(), || true) };
            board.fold_subtree(0..members, &round, (&raw mut by_seats).cast());
            assert_eq!(by_tree, by_seats, "{members} members");
        }
    }

    #[cfg(not(loom))]
    #[test]
    fn a_failed_member_never_seems_to_arrive_again() {
        let (board, round) = (board(3), |number| Round { number, purpose: 0, bytes: 0, fold: None });
        for number in 1..10 {
            if number <= 2 {
                // SAFETY: there is no payload.
                unsafe { board.arrive(1, &round(number), None) };
            }
            assert_eq!(board.purpose(1, &round(number)).is_some(), number <= 2, "round {number}");
            if number > 2 {
                board.vacate(1, &round(number));
            }
        }
    }

    #[cfg(loom)]
    #[test]
    fn loom_one_member_completes_the_tree_and_sees_all_earlier_stores() {
        loom::model(|| {
            let board = board(3);
            let stores: &[AtomicU32; 3] = Box::leak(Box::default());
            let take_part = move |member: usize| {
                let round = Round { number: 1, purpose: 7, bytes: 0, fold: None };
                stores[member].store(1, Relaxed);
                // SAFETY: each member arrives once.
                let completed = unsafe { board.arrive(member, &round, None) };
                if let Some(purpose) = board.common_purpose(&round) {
                    assert_eq!(purpose, round.purpose);
                    assert!(stores.iter().all(|store| store.load(Relaxed) == 1));
                }
                usize::from(completed)
            };
            let others = [1, 2].map(|member| loom::thread::spawn(move || take_part(member)));
            assert_eq!(take_part(0) + others.into_iter().map(|other| other.join().unwrap()).sum::<usize>(), 1);
        });
    }
}
