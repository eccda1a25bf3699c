//! One-sided communication (MPI 4.0, 12), in the unified memory model.
//!
//! Every operation is complete at its origin when it returns, and no target needs to call MPI for it to complete there.

mod accumulate;
mod epoch;
mod lock;
mod memory;
mod owner;
mod settling;
mod transfer;

use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32};

use parking_lot::Mutex;

use super::{Class, Comm, Error, Group, Result, world};
use crate::Rank;
pub use epoch::Access;
pub use memory::Memory;
pub use settling::settle;
pub use transfer::Target;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flavor {
    Create = 1,
    Allocate = 2,
    Dynamic = 3,
    Shared = 4,
}

/// What each member keeps for others to change. Its address is that of `lock`.
#[repr(C)]
struct Control {
    lock: AtomicU32,
    /// Held during each accumulate.
    guard: AtomicU32,
    /// See [`settling`].
    is_new: AtomicBool,
}

/// One member's memory.
#[derive(Clone, Copy, Debug)]
pub struct Part {
    pub address: usize,
    pub bytes: usize,
    /// Bytes in a unit of displacement.
    pub unit: usize,
}

struct Member {
    rank: Rank,
    part: Part,
    control: usize,
    is_control_mapped: bool,
    /// This process's right to access it; see [`epoch`].
    right: AtomicU8,
    /// Whether a write may still be on its way there.
    is_owed: AtomicBool,
}

pub struct Window {
    comm: Comm,
    flavor: Flavor,
    members: Box<[Member]>,
    epochs: epoch::Epochs,
    attached: Mutex<Vec<usize>>,
    control: Memory,
    _memory: Option<Memory>,
}

impl Window {
    /// # Safety
    /// `part` is memory of this process until the window is freed.
    pub unsafe fn create(comm: &Comm, part: Part) -> Result<Self> {
        Self::publish(comm, Flavor::Create, Ok((part, None)))
    }

    pub fn allocate(comm: &Comm, bytes: usize, unit: usize) -> Result<Self> {
        let own = Memory::zeroed(bytes).map(|memory| (Part { address: memory.address(), bytes, unit }, Some(memory)));
        let window = Self::publish(comm, Flavor::Allocate, own)?;
        // SAFETY: the memory is a zeroed `Control`, and dropping the window settles it.
        unsafe { (*(window.control.address() as *const Control)).mark_new() };
        // Nobody may lock a part before it is marked.
        window.comm.barrier()?;
        Ok(window)
    }

    /// The parts are consecutive, in one block of the first member's.
    pub fn allocate_shared(comm: &Comm, bytes: usize, unit: usize) -> Result<Self> {
        if !ranks(comm)?.into_iter().all(|rank| world().is_local(rank)) {
            return Err(Error::new(Class::RmaShared, "the processes are on several hosts"));
        }
        let sizes = comm.allgather_words([bytes])?;
        let sum = |sizes: &[[usize; 1]]| sizes.iter().fold(0usize, |sum, [bytes]| sum.saturating_add(*bytes));
        let memory = (comm.rank() == 0).then(|| Memory::zeroed(sum(&sizes)).ok()).flatten();
        let [start] = comm.allgather_words([memory.as_ref().map_or(0, Memory::address)])?[0];
        if start == 0 || (comm.size() > 1 && !world().is_shared(start, sum(&sizes))) {
            return Err(crate::Error::OutOfMemory.into());
        }
        let part = Part { address: start + sum(&sizes[..comm.rank()]), bytes, unit };
        Self::publish(comm, Flavor::Shared, Ok((part, memory)))
    }

    /// Displacements are addresses. Any memory of the target is accepted, as OpenCoarrays reaches some that it has not
    /// attached.
    pub fn dynamic(comm: &Comm) -> Result<Self> {
        Self::publish(comm, Flavor::Dynamic, Ok((Part { address: 0, bytes: 0, unit: 1 }, None)))
    }

    /// A member without memory still takes part, so that all fail together.
    fn publish(comm: &Comm, flavor: Flavor, own: Result<(Part, Option<Memory>)>) -> Result<Self> {
        let ranks = ranks(comm)?;
        world().answer_calls_with(owner::answer);
        let own = own.and_then(|own| Ok((own, Memory::zeroed(memory::LINE)?)));
        let words = own
            .as_ref()
            .map_or([0; 4], |((part, _), control)| [control.address(), part.address, part.bytes, part.unit]);
        let (comm, all) = (comm.dup()?, comm.allgather_words(words)?);
        let ((_, memory), control) = own?;
        let member = |(rank, [control, address, bytes, unit]): (Rank, [usize; 4])| {
            if control == 0 {
                return Err(Error::new(Class::NoMem, format_args!("{rank} has no memory for the window")));
            }
            let is_control_mapped = world().is_mapped(rank, control, size_of::<Control>());
            Ok(Member {
                rank,
                part: Part { address, bytes, unit },
                control,
                is_control_mapped,
                right: AtomicU8::new(0),
                is_owed: AtomicBool::new(false),
            })
        };
        Ok(Self {
            members: ranks.into_iter().zip(all).map(member).collect::<Result<_>>()?,
            comm,
            flavor,
            epochs: Default::default(),
            attached: Mutex::default(),
            control,
            _memory: memory,
        })
    }

    /// Collective. Afterwards nobody uses this process's part, and the window may be dropped.
    pub fn close(&self) -> Result<()> {
        self.check_no_epoch()?;
        self.complete_and_meet()
    }

    fn complete_and_meet(&self) -> Result<()> {
        let outcome = complete();
        self.comm.barrier().and(outcome)
    }

    pub fn group(&self) -> &Group {
        self.comm.group()
    }

    pub fn flavor(&self) -> Flavor {
        self.flavor
    }

    pub fn own_part(&self) -> Part {
        self.members[self.comm.rank()].part
    }

    /// The part of `rank`, or else the first that is not empty.
    pub fn shared_part(&self, rank: Option<usize>) -> Result<Part> {
        self.check_flavor(Flavor::Shared)?;
        let first = || self.members.iter().position(|member| member.part.bytes > 0).unwrap_or(0);
        Ok(self.member(rank.unwrap_or_else(first))?.part)
    }

    pub fn attach(&self, address: usize) -> Result<()> {
        self.check_flavor(Flavor::Dynamic)?;
        self.attached.lock().push(address);
        Ok(())
    }

    pub fn detach(&self, address: usize) -> Result<()> {
        self.check_flavor(Flavor::Dynamic)?;
        let mut attached = self.attached.lock();
        let missing = || Error::new(Class::Base, format_args!("no memory is attached at {address:#x}"));
        let place = attached.iter().rposition(|&known| known == address).ok_or_else(missing)?;
        attached.swap_remove(place);
        Ok(())
    }

    fn check_flavor(&self, wanted: Flavor) -> Result<()> {
        let wrong =
            || Error::new(Class::RmaFlavor, format_args!("the window's flavor is {:?}, not {wanted:?}", self.flavor));
        (self.flavor == wanted).then_some(()).ok_or_else(wrong)
    }

    #[inline]
    fn member(&self, rank: usize) -> Result<&Member> {
        self.members.get(rank).ok_or_else(|| self.group().member(rank).expect_err("the group is as large"))
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        settle();
    }
}

fn ranks(comm: &Comm) -> Result<Vec<Rank>> {
    comm.check_intra()?;
    let ranks = comm.group().iter().map(|process| process.in_this_job()).collect::<Option<_>>();
    ranks.ok_or_else(|| Error::new(Class::UnsupportedOperation, "a window cannot join a spawned job to another"))
}

/// Completes all of this process's operations at their targets.
#[inline]
fn complete() -> Result<()> {
    world().order_memory().map_err(from_target)
}

#[cold]
fn from_target(error: crate::Error) -> Error {
    match error {
        crate::Error::BadAddress { .. } => Error::new(Class::RmaRange, error),
        _ => error.into(),
    }
}
