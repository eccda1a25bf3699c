//! Synchronisation (MPI 4.0, 12.5): when a process may access another's part, and when its accesses are complete.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicUsize, fence};

use parking_lot::Mutex;

use super::lock::{READER, WRITER};
use super::{Flavor, Member, Window, complete};
use crate::mpi::{Class, Error, Group, Result, world};

/// How a lock is held.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Shared = 1,
    Exclusive = 2,
    /// The caller promises that nobody else wants a conflicting lock.
    Unchecked = 3,
}

// A right is an `Access` or one of these.
const NONE: u8 = 0;
const STARTED: u8 = 4;
const SHARED: u8 = Access::Shared as u8;
const EXCLUSIVE: u8 = Access::Exclusive as u8;
const UNCHECKED: u8 = Access::Unchecked as u8;

const POST_TAG: i32 = 1;
const COMPLETE_TAG: i32 = 2;

/// One thread at a time uses this, so its atomics order nothing.
#[derive(Default)]
pub struct Epochs {
    follows_fence: AtomicBool,
    /// The right that `lock_all` gives. A shared lock is then taken at each member's first access.
    all: AtomicU8,
    /// How many members are locked singly.
    locks: AtomicUsize,
    /// The ranks named by `start`.
    targets: Mutex<Option<Vec<usize>>>,
    /// The ranks named by `post` that have yet to complete.
    origins: Mutex<Option<Vec<usize>>>,
}

#[cold]
fn out_of_turn(problem: &str) -> Error {
    Error::new(Class::RmaSync, problem)
}

#[inline]
fn require(condition: bool, problem: &str) -> Result<()> {
    if condition { Ok(()) } else { Err(out_of_turn(problem)) }
}

impl Member {
    #[inline]
    fn take(&self, access: Access) -> Result<()> {
        match access {
            Access::Shared => self.lock(READER)?,
            Access::Exclusive => self.lock(WRITER)?,
            Access::Unchecked => {}
        }
        self.right.store(access as u8, Relaxed);
        Ok(())
    }

    #[inline]
    fn give_up(&self) -> Result<()> {
        let right = self.right.load(Relaxed);
        self.right.store(NONE, Relaxed);
        match right {
            SHARED => self.unlock(READER),
            EXCLUSIVE => self.unlock(WRITER),
            UNCHECKED => flush(),
            _ => Ok(()),
        }
    }
}

#[inline]
fn flush() -> Result<()> {
    let outcome = complete();
    // Later loads must not pass the stores of a put.
    fence(SeqCst);
    outcome
}

impl Window {
    #[inline]
    pub(super) fn check_right(&self, member: &Member) -> Result<()> {
        if member.right.load(Relaxed) != NONE {
            return Ok(());
        }
        match self.epochs.all.load(Relaxed) {
            SHARED => member.take(Access::Shared),
            NONE => require(self.epochs.follows_fence.load(Relaxed), "no epoch gives access to the target"),
            _ => Ok(()),
        }
    }

    #[inline]
    fn has_locks(&self) -> bool {
        self.epochs.locks.load(Relaxed) > 0 || self.epochs.all.load(Relaxed) != NONE
    }

    fn check_no_access(&self) -> Result<()> {
        require(!self.has_locks(), "the window is still locked")?;
        require(self.epochs.targets.lock().is_none(), "MPI_Win_start has not been completed")
    }

    pub(super) fn check_no_epoch(&self) -> Result<()> {
        self.check_no_access()?;
        require(self.epochs.origins.lock().is_none(), "MPI_Win_post has not been waited for")
    }

    pub fn fence(&self, opens_epoch: bool) -> Result<()> {
        self.check_no_epoch()?;
        self.epochs.follows_fence.store(opens_epoch, Relaxed);
        self.complete_and_meet()
    }

    #[inline]
    pub fn lock(&self, rank: usize, access: Access) -> Result<()> {
        let (member, epochs) = (self.member(rank)?, &self.epochs);
        let is_free = member.right.load(Relaxed) == NONE && epochs.all.load(Relaxed) == NONE;
        require(is_free, "this process already has an epoch at the target")?;
        member.take(access)?;
        epochs.follows_fence.store(false, Relaxed);
        epochs.locks.store(epochs.locks.load(Relaxed) + 1, Relaxed);
        Ok(())
    }

    #[inline]
    pub fn unlock(&self, rank: usize) -> Result<()> {
        let (member, epochs) = (self.member(rank)?, &self.epochs);
        let is_locked = !matches!(member.right.load(Relaxed), NONE | STARTED) && epochs.all.load(Relaxed) == NONE;
        require(is_locked, "MPI_Win_lock has not locked the target")?;
        epochs.locks.store(epochs.locks.load(Relaxed) - 1, Relaxed);
        member.give_up()
    }

    pub fn lock_all(&self, is_checked: bool) -> Result<()> {
        self.check_no_access()?;
        self.epochs.follows_fence.store(false, Relaxed);
        self.epochs.all.store(if is_checked { SHARED } else { UNCHECKED }, Relaxed);
        // Loads and stores give no later chance to take a lock.
        match self.flavor {
            Flavor::Shared => self.members.iter().try_for_each(|member| self.check_right(member)),
            _ => self.check_right(&self.members[self.comm.rank()]),
        }
    }

    pub fn unlock_all(&self) -> Result<()> {
        require(self.epochs.all.load(Relaxed) != NONE, "MPI_Win_lock_all has not locked the window")?;
        self.epochs.all.store(NONE, Relaxed);
        self.members.iter().map(Member::give_up).fold(flush(), Result::and)
    }

    /// Fails unless `rank`, or any if there is none, is locked. That is all there is to a local flush.
    #[inline]
    pub fn check_locked(&self, rank: Option<usize>) -> Result<()> {
        let has_right = match rank {
            Some(rank) => self.member(rank)?.right.load(Relaxed) != NONE || self.epochs.all.load(Relaxed) != NONE,
            None => true,
        };
        require(has_right && self.has_locks(), "the target is not locked")
    }

    #[inline]
    pub fn flush(&self, rank: Option<usize>) -> Result<()> {
        self.check_locked(rank)?;
        flush()
    }

    /// Programs call this between looks at their own part.
    pub fn sync(&self) {
        world().relax();
        fence(SeqCst);
    }

    fn ranks_of(&self, group: &Group) -> Result<Vec<usize>> {
        let ranks = self.group().ranks_by_process();
        let ranks = group.iter().map(|process| ranks.get(process).copied()).collect::<Option<_>>();
        ranks.ok_or_else(|| Error::new(Class::Group, "the group has a process that the window lacks"))
    }

    pub fn post(&self, origins: &Group, is_checked: bool) -> Result<()> {
        require(self.epochs.origins.lock().is_none(), "MPI_Win_post has not been waited for")?;
        let origins = self.ranks_of(origins)?;
        origins.iter().filter(|_| is_checked).try_for_each(|&rank| self.comm.send_bytes(rank, POST_TAG, &[]))?;
        *self.epochs.origins.lock() = Some(origins);
        Ok(())
    }

    pub fn start(&self, targets: &Group, is_checked: bool) -> Result<()> {
        self.check_no_access()?;
        let targets = self.ranks_of(targets)?;
        for &rank in &targets {
            if is_checked {
                self.comm.receive_bytes(rank, POST_TAG)?;
            }
            self.members[rank].right.store(STARTED, Relaxed);
        }
        self.epochs.follows_fence.store(false, Relaxed);
        *self.epochs.targets.lock() = Some(targets);
        Ok(())
    }

    pub fn complete(&self) -> Result<()> {
        let targets = self.epochs.targets.lock().take().ok_or_else(|| out_of_turn("MPI_Win_start must come first"))?;
        let outcome = complete();
        for rank in targets {
            self.members[rank].right.store(NONE, Relaxed);
            self.comm.send_bytes(rank, COMPLETE_TAG, &[])?;
        }
        outcome
    }

    /// Ends the epoch that `post` began, if all origins have completed or it `may_wait` for them, and tells whether it has.
    pub fn end_exposure(&self, may_wait: bool) -> Result<bool> {
        let mut posted = self.epochs.origins.lock();
        let origins = posted.as_mut().ok_or_else(|| out_of_turn("MPI_Win_post must come first"))?;
        while let Some(&rank) = origins.last() {
            if !may_wait && self.comm.probe_now(Some(rank), Some(COMPLETE_TAG)).is_none() {
                return Ok(false);
            }
            self.comm.receive_bytes(rank, COMPLETE_TAG)?;
            origins.pop();
        }
        *posted = None;
        Ok(true)
    }
}
