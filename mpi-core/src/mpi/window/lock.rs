//! A lock for one writer or many readers, in a word of its owner's memory.
//!
//! Processes that map the word take it themselves. The others, and any that has waited long enough to sleep, join a
//! queue at the owner, which takes the lock for them. Readers never wait for a writer that is only queued, since
//! programs hold shared locks across collectives.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use parking_lot::Mutex;

use super::{Control, Member, from_target, owner};
use crate::Rank;
use crate::message::Kind;
use crate::mpi::{Result, world};
use crate::network::Debt;
use crate::wire::{pack, unpack};

/// What a holder adds to the word.
pub const READER: u32 = 1;
pub const WRITER: u32 = 1 << 30;
const QUEUED: u32 = 1 << 31;
/// Leaves the cache line with the holder meanwhile.
const PAUSES: u32 = 64;

const GRANTED: u8 = 1;
const PENDING: u8 = 2;

struct Claim {
    rank: Rank,
    share: u32,
    /// The address of the claimant's [`GRANTS`].
    grants: usize,
}

/// By the address of the word.
static QUEUES: Mutex<BTreeMap<usize, VecDeque<Claim>>> = Mutex::new(BTreeMap::new());
/// Counts the locks that owners have taken for this process after making it wait.
static GRANTS: AtomicU32 = AtomicU32::new(0);

/// A writer also gives way to the bits of `deference`.
#[inline]
fn try_take(word: &AtomicU32, share: u32, deference: u32) -> bool {
    let obstacles = if share == WRITER { !QUEUED | deference } else { WRITER };
    // ORDERING(window-lock): acquires what earlier holders did.
    word.fetch_update(SeqCst, Relaxed, |word| (word & obstacles == 0).then(|| word + share)).is_ok()
}

impl Member {
    #[inline]
    pub(super) fn control(&self) -> Option<&Control> {
        // SAFETY: the owner keeps it until every member has closed the window.
        self.is_control_mapped.then(|| unsafe { &*(self.control as *const Control) })
    }

    #[inline]
    pub(super) fn lock(&self, share: u32) -> Result<()> {
        if let Some(control) = self.control() {
            control.await_settled();
            if try_take(&control.lock, share, QUEUED) {
                return Ok(());
            }
        }
        self.contend(share)
    }

    #[cold]
    fn contend(&self, share: u32) -> Result<()> {
        if let Some(control) = self.control() {
            let mut waiter = world().waiter();
            while !waiter.is_drowsy() {
                waiter.back_off(PAUSES);
                if try_take(&control.lock, share, QUEUED) {
                    return Ok(());
                }
            }
        }
        let request = pack([owner::LOCK, self.control, share as usize, GRANTS.as_ptr() as usize]);
        if self.ask(request.as_flattened())? == [PENDING] {
            world().take_signals(&GRANTS, 1)?;
        }
        Ok(())
    }

    /// It also completes this process's operations at the member.
    #[inline]
    pub(super) fn unlock(&self, share: u32) -> Result<()> {
        match self.control() {
            // ORDERING(window-lock)
            Some(control) if control.lock.fetch_sub(share, SeqCst) != QUEUED + share => Ok(()),
            Some(_) => self.ask_to_unlock(0),
            None => self.ask_to_unlock(share),
        }
    }

    #[cold]
    fn ask_to_unlock(&self, share: u32) -> Result<()> {
        let request = pack([owner::UNLOCK, self.control, share as usize]);
        if !self.is_owed.swap(false, Relaxed) && !world().is_local(self.rank) {
            // The debt makes it arrive before the window is closed.
            return Ok(world().notify(self.rank, Kind::Client, &[request.as_flattened()], Debt::Data)?);
        }
        // The request follows the operations, so its answer confirms them, and any refusal has come by then.
        self.ask(request.as_flattened())?;
        world().release(Some(self.rank)).map_err(from_target)
    }

    pub(super) fn ask(&self, request: &[u8]) -> Result<Vec<u8>> {
        let answer = world().call(self.rank, request)?;
        let refusal = crate::Error::BadAddress { rank: self.rank, address: 0 };
        if answer.is_empty() { Err(from_target(refusal)) } else { Ok(answer) }
    }
}

pub fn serve_lock(rank: Rank, word: &AtomicU32, request: &[u8]) -> Option<Vec<u8>> {
    let ([share, grants], _) = unpack(request)?;
    if try_take(word, share as u32, QUEUED) {
        return Some(vec![GRANTED]);
    }
    review(word, Some(Claim { rank, share: share as u32, grants }));
    Some(vec![PENDING])
}

pub fn serve_unlock(word: &AtomicU32, request: &[u8]) -> Option<Vec<u8>> {
    let ([share], _) = unpack(request)?;
    // ORDERING(window-lock)
    if word.fetch_sub(share as u32, SeqCst) & QUEUED != 0 {
        review(word, None);
    }
    Some(vec![GRANTED])
}

/// Grants every claim that can be, oldest first. The word is marked beforehand, so whoever is in the way asks again.
fn review(word: &AtomicU32, newcomer: Option<Claim>) {
    let (mut queues, address) = (QUEUES.lock(), word.as_ptr() as usize);
    word.fetch_or(QUEUED, SeqCst);
    let claims = queues.remove(&address).into_iter().flatten().chain(newcomer);
    let (granted, waiting): (VecDeque<_>, _) = claims.partition(|claim| try_take(word, claim.share, 0));
    if waiting.is_empty() {
        word.fetch_and(!QUEUED, SeqCst);
    } else {
        queues.insert(address, waiting);
    }
    drop(queues);
    for Claim { rank, grants, .. } in granted {
        // The only error is that the claimant has gone.
        let _: crate::Result<()> = world().notify(rank, Kind::Signal, &[&grants.to_ne_bytes()], Debt::None);
    }
}
