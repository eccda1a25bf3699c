//! The memory of allocatable and pointer components.
//!
//! The program also allocates, moves and frees it without telling us, so it is ordinary `malloc` memory, and a token
//! may be stale or garbage. Yet to deallocate a component the compiler passes only its token's address. The one thing
//! certain is that it then clears the component's pointer, which lies somewhere before the token. So unless the token
//! and a descriptor agree, the block is freed at the next call, when that pointer can be seen to have changed.

use std::cell::RefCell;
use std::ptr::NonNull;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::descriptor::{Descriptor, Dimension, Header};
use super::memory::{PAGE, could_be_block, is_readable};
use super::token::{self, Token};
use super::version;
use crate::error::Result;
use crate::{coarray, malloc};

const WORD: usize = size_of::<usize>();
/// How far before its token a scalar component is looked for, when the object is not directly in a coarray.
const NESTED_REACH: usize = 2048;

/// Words before a token, with the pointers that they held when it was deregistered.
struct Release {
    slot: usize,
    suspects: Vec<(usize, usize)>,
    /// How many of the first suspects have other evidence for them.
    likely: usize,
    /// The array descriptor that ends at the token, if there is one.
    descriptor: Option<usize>,
}

/// Lets the other entry points skip the thread-local state.
static UNFINISHED_RELEASES: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static RELEASE: RefCell<Option<Release>> = const { RefCell::new(None) };
}

/// The token is the block's address.
pub fn allocate(bytes: usize, mut descriptor: Descriptor) -> Result<Token> {
    crate::runtime::world();
    let block = malloc::allocate_for_program(bytes.max(1));
    descriptor.header_mut().data = block as usize;
    NonNull::new(block).map(|block| Token(Some(block.cast()))).ok_or_else(|| coarray::no_memory(bytes))
}

pub fn release(slot: &mut Token) {
    let token = std::mem::replace(slot, Token(None)).value();
    let slot = std::ptr::from_mut(slot) as usize;
    let element_start = token::with_coarray_at(slot, |registered| {
        slot - (slot - registered.address()) % registered.element_bytes.max(1)
    });
    let start = element_start.unwrap_or_else(|| {
        let start = slot - NESTED_REACH;
        if start / PAGE == slot / PAGE || is_readable(start) { start } else { slot / PAGE * PAGE }
    });
    // SAFETY: all from `start` to the token is readable.
    let word = |address: usize| unsafe { (address as *const usize).read_volatile() };
    let described = descriptor_before(slot, start).map(|descriptor| (descriptor, word(descriptor)));
    if described.is_some_and(|(_, data)| data == token) {
        // SAFETY: the component holds the very block that it was given.
        return unsafe { malloc::free_for_program(token as *mut u8) };
    }
    let words = (start..slot).step_by(WORD).rev().map(|address| (address, word(address)));
    let mut suspects: Vec<_> = described.into_iter().chain(words.clone().find(|&(_, value)| value == token)).collect();
    suspects.retain(|&(_, value)| could_be_block(value));
    let likely = suspects.len();
    suspects.extend(words.filter(|&(_, value)| could_be_block(value)));
    UNFINISHED_RELEASES.fetch_add(1, Relaxed);
    RELEASE.set(Some(Release { slot, suspects, likely, descriptor: described.map(|(descriptor, _)| descriptor) }));
}

/// The address of an array descriptor that would end at the token in `slot`.
fn descriptor_before(slot: usize, start: usize) -> Option<usize> {
    // Up to gfortran 14, most types have room for a codimension in each descriptor.
    let spare = 0..=usize::from(version::is_at_least(15) != Some(true));
    (1..=15).flat_map(|rank| spare.clone().map(move |spare| (rank, spare))).find_map(|(rank, spare)| {
        let address = slot - size_of::<Header>() - (rank + spare) * size_of::<Dimension>();
        // SAFETY: all from `start` to the token is readable.
        let header = (address >= start).then(|| unsafe { (address as *const Header).read_volatile() })?;
        (header.rank as usize == rank && header.version == 0 && (1..=14).contains(&header.type_code)).then_some(address)
    })
}

/// Whether the last [`release`] was of `slot` and has not freed its block, which is then left to the caller.
pub fn take_release(slot: usize) -> bool {
    let taken = RELEASE.with_borrow_mut(|release| release.take_if(|release| release.slot == slot)).is_some();
    UNFINISHED_RELEASES.fetch_sub(taken.into(), Relaxed);
    taken
}

/// Frees the block of this thread's last [`release`], if that is still to do.
#[inline]
pub fn finish_release() {
    if UNFINISHED_RELEASES.load(Relaxed) != 0 {
        free_changed_pointer();
    }
}

#[cold]
fn free_changed_pointer() {
    let Some(Release { suspects, likely, descriptor, .. }) = RELEASE.take() else { return };
    UNFINISHED_RELEASES.fetch_sub(1, Relaxed);
    let mut readable = (0, false);
    let mut now = |address: usize| {
        if readable.0 != address / PAGE {
            readable = (address / PAGE, is_readable(address));
        }
        // SAFETY: it is readable, and the value is only compared.
        readable.1.then(|| unsafe { (address as *const usize).read_volatile() })
    };
    let first = suspects[..likely].iter().find(|&&(address, old)| now(address) != Some(old)).copied();
    // A stale token may match a sibling pointer, which the program has nullified since. Then either may be meant.
    let mut has_rival =
        |block| suspects[likely..].iter().any(|&(address, old)| old != block && now(address) == Some(0));
    if first.is_some_and(|(address, block)| Some(address) != descriptor && has_rival(block)) {
        return;
    }
    let block = first.or_else(|| {
        // The pointer sought has surely changed, so if only one has, that is the one.
        let mut changed = suspects[likely..].iter().filter(|&&(address, old)| now(address) != Some(old));
        changed.next().copied().filter(|_| changed.next().is_none())
    });
    if let Some((_, block)) = block {
        // SAFETY: the component owned this block, and the program has dropped it.
        unsafe { malloc::free_for_program(block as *mut u8) };
    }
}
