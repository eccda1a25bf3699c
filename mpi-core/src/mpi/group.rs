//! Processes, which may belong to several jobs, and ordered sets of them (MPI 4.0, 7.3).

use std::collections::{HashMap, HashSet};
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use super::{Class, Error, Result, world};
use crate::Rank;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Process {
    /// A random number.
    pub job: u32,
    pub rank: Rank,
}

impl Process {
    #[inline]
    pub fn own() -> Self {
        static OWN: OnceLock<Process> = OnceLock::new();
        *OWN.get_or_init(|| Self { job: (world().seed() >> 32) as u32, rank: world().rank() })
    }

    #[inline]
    pub fn in_this_job(self) -> Option<Rank> {
        (self.job == Self::own().job).then_some(self.rank)
    }

    pub fn to_word(self) -> usize {
        (self.job as usize) << 32 | self.rank.index()
    }

    pub fn from_word(word: usize) -> Self {
        Self { job: (word >> 32) as u32, rank: Rank(word as u32) }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Group(Arc<[Process]>);

impl Deref for Group {
    type Target = [Process];

    #[inline]
    fn deref(&self) -> &[Process] {
        &self.0
    }
}

impl FromIterator<Process> for Group {
    fn from_iter<T: IntoIterator<Item = Process>>(processes: T) -> Self {
        Self(processes.into_iter().collect())
    }
}

impl Group {
    pub fn own_rank(&self) -> Option<usize> {
        self.iter().position(|&process| process == Process::own())
    }

    #[inline]
    pub fn member(&self, rank: usize) -> Result<Process> {
        let missing =
            || Error::new(Class::Rank, format_args!("rank {} is not among {}", rank.cast_signed(), self.len()));
        self.get(rank).copied().ok_or_else(missing)
    }

    pub fn ranks_by_process(&self) -> HashMap<Process, usize> {
        self.iter().copied().zip(0..).collect()
    }

    /// Those with these ranks, which must be distinct, in that order.
    pub fn include(&self, ranks: impl IntoIterator<Item = usize>) -> Result<Self> {
        let mut seen = HashSet::new();
        let distinct = |rank| match seen.insert(rank) {
            true => self.member(rank),
            false => Err(Error::new(Class::Rank, format_args!("rank {rank} is named twice"))),
        };
        ranks.into_iter().map(distinct).collect()
    }

    /// The intersection with `other` if `are_in_other`, and else the difference.
    pub fn those(&self, are_in_other: bool, other: &Self) -> Self {
        let other = other.ranks_by_process();
        self.iter().copied().filter(|process| other.contains_key(process) == are_in_other).collect()
    }

    pub fn union(&self, other: &Self) -> Self {
        self.iter().chain(other.those(false, self).iter()).copied().collect()
    }

    /// Whether it has the same processes, in any order.
    pub fn is_similar(&self, other: &Self) -> bool {
        self.len() == other.len() && self.those(false, other).is_empty()
    }
}
