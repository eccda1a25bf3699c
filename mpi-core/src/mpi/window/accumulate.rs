//! Atomic updates (MPI 4.0, 12.3.4). Whoever applies one, the origin or the owner, holds the owner's guard meanwhile.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::transfer::{Target, mismatch, read_packed, write_packed};
use super::{from_target, owner};
use crate::mpi::op::Predefined;
use crate::mpi::{Class, Combiner, Data, Error, Op, Result, world};
use crate::rma::{Use, checked};
use crate::section::{self, Section, move_bytes};
use crate::wire::{pack, unpack};

/// The holder of a guard never waits, so one that keeps it for longer than this has a lot to do, or has lost its core.
const GUARD_SPINS: usize = 256;

enum Change {
    Keep,
    Replace,
    /// The operand is the new value and then the expected one.
    CompareSwap,
    Combine(Combiner),
}

impl Change {
    fn new(op: &Op, origin: Option<&Data>, target: &Data) -> Result<Self> {
        let Some(origin) = origin else { return Ok(Self::Keep) };
        if origin.bytes() > target.bytes() {
            return Err(mismatch(origin, target));
        }
        let basic = target
            .datatype
            .basic()
            .filter(|&basic| origin.datatype.basic().is_some_and(|ours| Arc::ptr_eq(ours, basic)));
        match (op, basic) {
            _ if origin.bytes() == 0 => Ok(Self::Keep),
            (Op::Predefined(Predefined::Replace), _) => Ok(Self::Replace),
            (_, Some(basic)) => Ok(Self::Combine(op.combiner(basic)?)),
            _ => Err(Error::new(Class::Type, "the origin and the target must be made of the same predefined type")),
        }
    }

    fn code(&self) -> Option<usize> {
        match self {
            Self::Keep => Some(0),
            Self::Replace => Some(1),
            Self::CompareSwap => Some(2),
            Self::Combine(combiner) => combiner.code().map(|code| code + 3),
        }
    }

    fn from_code(code: usize) -> Option<Self> {
        match code {
            0 => Some(Self::Keep),
            1 => Some(Self::Replace),
            2 => Some(Self::CompareSwap),
            _ => Combiner::from_code(code - 3).map(Self::Combine),
        }
    }

    fn operand_bytes(&self, bytes: usize) -> usize {
        match self {
            Self::Keep => 0,
            Self::CompareSwap => 2 * bytes,
            _ => bytes,
        }
    }

    /// Changes the `bytes` of packed data at `address`, after copying them to `previous`.
    unsafe fn apply_packed(&self, address: usize, bytes: usize, operand: usize, previous: Option<usize>) {
        // SAFETY: the caller vouches for all three.
        unsafe {
            let view = |address: usize| std::slice::from_raw_parts(address as *const u8, bytes);
            previous.inspect(|&previous| move_bytes(previous, address, bytes));
            match self {
                Self::Keep => {}
                Self::CompareSwap if view(address) != view(operand + bytes) => {}
                Self::Replace | Self::CompareSwap => move_bytes(address, operand, bytes),
                Self::Combine(combiner) => {
                    combiner.combine(address as _, operand as _, address as _, bytes / combiner.item)
                }
            }
        }
    }

    /// The sections hold `bytes` in all, and may split items. `operand` and `previous` are packed.
    unsafe fn apply(&self, guard: &AtomicU32, to: &[Section], bytes: usize, operand: usize, previous: Option<usize>) {
        let mut spins = 0..GUARD_SPINS;
        // ORDERING(window-guard): acquires the earlier updates.
        while guard.load(Relaxed) != 0 || guard.swap(1, Acquire) != 0 {
            spins.next().map_or_else(std::thread::yield_now, |_| std::hint::spin_loop());
        }
        // SAFETY: the caller vouches for the memory, and the buffer is as large as the sections.
        unsafe {
            match to {
                [only] if only.is_contiguous() => self.apply_packed(only.address(), bytes, operand, previous),
                _ => {
                    let mut buffer = vec![0u8; bytes];
                    let start = buffer.as_mut_ptr() as usize;
                    with_packed(to, start, |section, packed| section::copy(packed, section));
                    self.apply_packed(start, bytes, operand, previous);
                    if !matches!(self, Self::Keep) {
                        with_packed(to, start, |section, packed| section::copy(section, packed));
                    }
                }
            }
        }
        // ORDERING(window-guard)
        guard.store(0, Release);
    }
}

/// Visits each section and its place in the packed data at `address`.
fn with_packed(sections: &[Section], mut address: usize, visit: impl Fn(&Section, &Section)) {
    for section in sections {
        visit(section, &Section::contiguous(address, section.item(), section.count()));
        address += section.bytes();
    }
}

impl Target<'_> {
    /// Combines `origin` into the start of the target. All of the target's earlier contents go to `result`.
    ///
    /// # Safety
    /// `origin` may be read, and `result` written.
    pub unsafe fn accumulate(&self, op: &Op, origin: Option<&Data>, result: Option<&Data>) -> Result<()> {
        let change = Change::new(op, origin, &self.data)?;
        let (changed, all) = (origin.map_or(0, Data::bytes), self.data.bytes());
        // SAFETY: the sizes are checked, and the caller vouches for the rest.
        unsafe {
            let run = |operand| match result {
                Some(result) if result.bytes() < all => Err(mismatch(result, &self.data)),
                // Only each element need be atomic, so the rest can be read in a second step.
                Some(result) => write_packed(result, all, |to| {
                    self.change(&change, 0..changed, operand, Some(to))?;
                    self.change(&Change::Keep, changed..all, 0, Some(to + changed))
                }),
                None => self.change(&change, 0..changed, operand, None),
            };
            origin.map_or_else(|| run(0), |origin| read_packed(origin, run))
        }
    }

    /// # Safety
    /// Each address has an item of the target's type.
    pub unsafe fn compare_and_swap(&self, new: usize, expected: usize, result: usize) -> Result<()> {
        let (mut operand, bytes) = ([0u8; 32], self.data.bytes());
        if 2 * bytes > operand.len() || self.data.contiguous() != Some(self.data.address) {
            return Err(Error::new(Class::Type, "the type must be an integer, a logical or a byte"));
        }
        let operand = operand.as_mut_ptr() as usize;
        // SAFETY: both fit, and the caller vouches for the addresses.
        unsafe {
            move_bytes(operand, new, bytes);
            move_bytes(operand + bytes, expected, bytes);
            self.change(&Change::CompareSwap, 0..bytes, operand, Some(result))
        }
    }

    /// Changes `part` of the target's packed bytes.
    unsafe fn change(
        &self,
        change: &Change,
        part: Range<usize>,
        operand: usize,
        previous: Option<usize>,
    ) -> Result<()> {
        let (member, bytes) = (self.member, part.len());
        let code = change.code().ok_or_else(|| Error::new(Class::Op, "a window takes only predefined operations"))?;
        if bytes == 0 {
            return Ok(());
        }
        let control = member.control().filter(|_| self.is_mapped);
        if let Some((control, address)) = control.zip(self.data.contiguous().map(|first| first + part.start)) {
            // SAFETY: the target is checked, and the caller vouches for the rest.
            unsafe { change.apply(&control.guard, &[Section::scalar(address, bytes)], bytes, operand, previous) };
            return Ok(());
        }
        let mut sections = Vec::new();
        self.data.for_each_section(part, |section| section.encode(&mut sections));
        if let Some(control) = control {
            // SAFETY: as above.
            unsafe {
                change.apply(&control.guard, &decode(&sections).expect("it is our own"), bytes, operand, previous)
            };
            return Ok(());
        }
        let head = pack([owner::ACCUMULATE, member.control, code, previous.is_some().into(), sections.len()]);
        let operand = match change.operand_bytes(bytes) {
            0 => &[],
            // SAFETY: the caller vouches for the operand.
            length => unsafe { std::slice::from_raw_parts(operand as *const u8, length) },
        };
        let request = [head.as_flattened(), &sections, operand];
        let Some(previous) = previous else {
            member.is_owed.store(true, Relaxed);
            return world().call_to_write(member.rank, &request, true).map_err(from_target);
        };
        let answer = member.ask(&request.concat())?;
        // SAFETY: the caller vouches for the result's room.
        unsafe { move_bytes(previous, answer[..bytes].as_ptr() as usize, bytes) };
        Ok(())
    }
}

/// # Safety
/// As for [`Section::decode`].
unsafe fn decode(mut bytes: &[u8]) -> Option<Vec<Section>> {
    let mut sections = Vec::new();
    while !bytes.is_empty() {
        let section;
        // SAFETY: the caller keeps the bytes.
        (section, bytes) = unsafe { Section::decode(bytes)? };
        sections.push(section);
    }
    Some(sections)
}

pub fn serve(guard: &AtomicU32, request: &[u8]) -> Option<Vec<u8>> {
    let ([code, fetches, length], rest) = unpack(request)?;
    let (change, (sections, operand)) = (Change::from_code(code)?, rest.split_at_checked(length)?);
    // SAFETY: the request outlives the sections.
    let sections = unsafe { decode(sections)? };
    let bytes =
        sections.iter().map(|section| checked(section, Use::Write).map(|_| section.bytes())).sum::<Option<_>>()?;
    if operand.len() != change.operand_bytes(bytes) {
        return None;
    }
    // An empty answer would be a refusal.
    let mut answer = vec![0u8; if fetches == 0 { 1 } else { bytes }];
    let previous = (fetches != 0).then_some(answer.as_mut_ptr() as usize);
    // SAFETY: the memory and the sizes are checked, and a member of the window vouches for the use.
    unsafe { change.apply(guard, &sections, bytes, operand.as_ptr() as usize, previous) };
    Some(answer)
}
