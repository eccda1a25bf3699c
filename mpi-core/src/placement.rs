//! Which processes share a host.

use crate::Rank;

const ELSEWHERE: u32 = u32::MAX;

/// Hosts are numbered in the order of their first ranks, and slots in the order of a host's ranks.
pub struct Placement {
    hosts: Box<[u32]>,
    slots: Box<[u32]>,
    leaders: Box<[Rank]>,
    /// By slot.
    pub neighbours: Box<[Rank]>,
    /// The processes that compete for this machine's cores. Several hosts may be on one machine.
    pub on_this_machine: usize,
}

impl Placement {
    pub fn on_one_host(size: usize) -> Self {
        Self::new(Rank(0), vec![0; size].into(), size)
    }

    pub fn new(rank: Rank, hosts: Box<[u32]>, on_this_machine: usize) -> Self {
        let (mut slots, mut leaders, mut neighbours) = (vec![ELSEWHERE; hosts.len()], Vec::new(), Vec::new());
        for (index, &host) in hosts.iter().enumerate() {
            if host as usize == leaders.len() {
                leaders.push(Rank(index as u32));
            }
            if host == hosts[rank.index()] {
                slots[index] = neighbours.len() as u32;
                neighbours.push(Rank(index as u32));
            }
        }
        Self { hosts, slots: slots.into(), leaders: leaders.into(), neighbours: neighbours.into(), on_this_machine }
    }

    /// `None` for a process on another host.
    #[inline]
    pub fn slot_of(&self, rank: Rank) -> Option<usize> {
        self.slots.get(rank.index()).filter(|&&slot| slot != ELSEWHERE).map(|&slot| slot as usize)
    }

    pub fn host_of(&self, rank: Rank) -> usize {
        self.hosts[rank.index()] as usize
    }

    pub fn host_count(&self) -> usize {
        self.leaders.len()
    }

    /// A host's first process.
    pub fn leader(&self, host: usize) -> Rank {
        self.leaders[host]
    }

    pub fn ranks_on(&self, host: usize) -> impl Iterator<Item = Rank> {
        (self.leader(host).0..self.hosts.len() as u32).map(Rank).filter(move |&rank| self.host_of(rank) == host)
    }
}
