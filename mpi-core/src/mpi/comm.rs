//! Communicators within one group or between two (MPI 4.0, 7.4 and 7.6), and their messages.

use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use super::matching::{self, Pattern, Request};
use super::{Class, Data, Error, Group, Process, Result, Status, Topology, world};
use crate::Communicator;
use crate::wire::{pack, unpack};

/// Each takes this many contexts: for the program's messages and for collectives, and both again for its local group.
const CONTEXTS: u32 = 4;
/// The bits that choose among them. Being bits, they keep a view of a view within its communicator's contexts.
const HIDDEN: u32 = 1;
const LOCAL: u32 = 2;
/// The world's and each process's own come first. A context is never used again.
static NEXT_CONTEXT: AtomicU32 = AtomicU32::new(2 * CONTEXTS);

pub struct Comm {
    context: u32,
    group: Group,
    rank: usize,
    remote: Option<Group>,
    pub topology: Option<Topology>,
    pub(super) native: OnceLock<Option<&'static Communicator>>,
}

impl Comm {
    fn new(context: u32, group: Group, remote: Option<Group>) -> Self {
        NEXT_CONTEXT.fetch_max((context / CONTEXTS + 1) * CONTEXTS, Relaxed);
        let rank = group.own_rank().expect("a process is in its own group");
        Self { context, group, rank, remote, topology: None, native: OnceLock::new() }
    }

    pub fn of_world() -> Self {
        Self::new(0, world().ranks().map(|rank| Process { rank, ..Process::own() }).collect(), None)
    }

    pub fn of_self() -> Self {
        Self::new(CONTEXTS, Group::from_iter([Process::own()]), None)
    }

    pub fn inter(context: u32, local: Group, remote: Group) -> Self {
        Self::new(context, local, Some(remote))
    }

    /// The same processes in a context that the program cannot use. Without `remote`, only the local group.
    fn view(&self, bit: u32, remote: Option<Group>) -> Self {
        Self {
            context: self.context | bit,
            group: self.group.clone(),
            rank: self.rank,
            remote,
            topology: None,
            native: OnceLock::new(),
        }
    }

    pub(super) fn hidden(&self) -> Self {
        self.view(HIDDEN, self.remote.clone())
    }

    pub(super) fn local(&self) -> Self {
        self.view(LOCAL, None)
    }

    #[inline]
    pub fn rank(&self) -> usize {
        self.rank
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.group.len()
    }

    pub fn group(&self) -> &Group {
        &self.group
    }

    pub fn remote_group(&self) -> Option<&Group> {
        self.remote.as_ref()
    }

    /// The processes that ranks in messages name.
    #[inline]
    pub fn peers(&self) -> &Group {
        self.remote.as_ref().unwrap_or(&self.group)
    }

    pub fn check_intra(&self) -> Result<()> {
        self.remote
            .as_ref()
            .map_or(Ok(()), |_| Err(Error::new(Class::Comm, "an intercommunicator is not allowed here")))
    }

    #[inline]
    pub fn pattern(&self, source: Option<usize>, tag: Option<i32>) -> Result<Pattern> {
        let source = source.map(|rank| self.peers().member(rank).map(|process| (rank, process))).transpose()?;
        Ok(Pattern { context: self.context, source, tag })
    }

    /// # Safety
    /// `data` is readable until the request is complete.
    #[inline]
    pub unsafe fn send(&self, to: usize, tag: i32, data: &Data, is_synchronous: bool) -> Result<Request> {
        // SAFETY: the caller vouches for it.
        unsafe { matching::send(self.peers().member(to)?, (self.context, self.rank, tag), data, is_synchronous) }
    }

    /// # Safety
    /// `data` is writable until the request is complete.
    #[inline]
    pub unsafe fn receive(&self, source: Option<usize>, tag: Option<i32>, data: Data) -> Result<Request> {
        // SAFETY: the caller vouches for it.
        Ok(unsafe { matching::receive(self.pattern(source, tag)?, data) })
    }

    pub fn send_bytes(&self, to: usize, tag: i32, bytes: &[u8]) -> Result<()> {
        // SAFETY: the request is waited for.
        unsafe { self.send(to, tag, &Data::of_bytes(bytes.as_ptr() as usize, bytes.len()), false) }?.wait().map(drop)
    }

    pub fn receive_bytes(&self, from: usize, tag: i32) -> Result<Vec<u8>> {
        Ok(self.receive_any_bytes(Some(from), tag)?.1)
    }

    pub(super) fn receive_any_bytes(&self, from: Option<usize>, tag: i32) -> Result<(usize, Vec<u8>)> {
        let message = self.pattern(from, Some(tag))?.wait_for(Pattern::claim)?;
        let mut bytes = vec![0; message.status().bytes];
        // SAFETY: the vector has that size.
        let status = unsafe { message.receive(&Data::of_bytes(bytes.as_mut_ptr() as usize, bytes.len())) }?;
        Ok((status.source, bytes))
    }

    pub(super) fn swap_bytes(&self, peer: usize, tag: i32, bytes: &[u8]) -> Result<Vec<u8>> {
        // SAFETY: the request is waited for.
        let sent = unsafe { self.send(peer, tag, &Data::of_bytes(bytes.as_ptr() as usize, bytes.len()), false) }?;
        let received = self.receive_bytes(peer, tag);
        sent.wait().and(received)
    }

    pub fn probe_now(&self, source: Option<usize>, tag: Option<i32>) -> Option<Status> {
        matching::poll();
        self.pattern(source, tag).ok()?.peek()
    }

    /// A context that no member has used. It is collective.
    pub fn fresh_context(&self) -> Result<u32> {
        let greater = |left: &[u8], right: &[u8]| left.max(right).to_vec();
        let greatest = self.merge_everywhere(NEXT_CONTEXT.load(Relaxed).to_be_bytes().into(), greater)?;
        let context = greatest
            .first_chunk()
            .map(|bytes| u32::from_be_bytes(*bytes))
            .filter(|context| context.checked_add(CONTEXTS).is_some());
        context.ok_or_else(|| Error::new(Class::Other, "a billion communicators have been created"))
    }

    pub fn dup(&self) -> Result<Self> {
        Ok(Self {
            topology: self.topology.clone(),
            ..Self::new(self.fresh_context()?, self.group.clone(), self.remote.clone())
        })
    }

    /// Those of the same `color` go together, by `key` and then by rank. `None` joins nobody.
    pub fn split(&self, color: Option<usize>, key: i32) -> Result<Option<Self>> {
        let (context, own) = (self.fresh_context()?, [color.unwrap_or(usize::MAX), key as usize]);
        let pick = |group: &Group, wishes: Vec<[usize; 2]>| {
            let mut mates: Vec<_> =
                wishes.into_iter().zip(group.iter()).filter(|([theirs, _], _)| Some(*theirs) == color).collect();
            mates.sort_by_key(|([_, key], _)| *key as i32);
            mates.into_iter().map(|(_, &process)| process).collect::<Group>()
        };
        let remote = self
            .remote
            .as_ref()
            .map(|remote| self.allgather_words(own).map(|wishes| pick(remote, wishes)))
            .transpose()?;
        let group = pick(&self.group, self.local().allgather_words(own)?);
        Ok((!group.is_empty() && remote.as_ref().is_none_or(|remote| !remote.is_empty()))
            .then(|| Self::new(context, group, remote)))
    }

    /// Those of each process's host.
    pub fn split_by_host(&self, joins: bool, key: i32) -> Result<Option<Self>> {
        let is_neighbour = |process: &Process| process.in_this_job().is_some_and(|rank| world().is_local(rank));
        self.split(self.group.iter().position(is_neighbour).filter(|_| joins), key)
    }

    fn check_subset(&self, group: &Group) -> Result<()> {
        let has_strangers = !group.those(false, &self.group).is_empty();
        if has_strangers {
            Err(Error::new(Class::Group, "the group is not part of the communicator's"))
        } else {
            Ok(())
        }
    }

    /// All members call it.
    pub fn create(&self, group: &Group) -> Result<Option<Self>> {
        self.check_subset(group)?;
        let color = group.own_rank().map(|_| if self.remote.is_some() { 0 } else { group[0].to_word() });
        self.split(color, group.own_rank().unwrap_or(0) as i32)
    }

    /// Only the members of `group` call it. The first asks the others for their contexts.
    pub fn create_among(&self, group: &Group, tag: i32) -> Result<Option<Self>> {
        self.check_intra().and(self.check_subset(group))?;
        let (Some(own), ranks, hidden) = (group.own_rank(), self.group.ranks_by_process(), self.local()) else {
            return Ok(None);
        };
        let read = |bytes: Vec<u8>| bytes.first_chunk().map_or(0, |bytes| u32::from_ne_bytes(*bytes));
        let (mut context, others) = (NEXT_CONTEXT.load(Relaxed), || group[1..].iter().map(|process| ranks[process]));
        if own == 0 {
            context = others()
                .try_fold(context, |most, rank| hidden.receive_bytes(rank, tag).map(|bytes| most.max(read(bytes))))?;
            others().try_for_each(|rank| hidden.send_bytes(rank, tag, &context.to_ne_bytes()))?;
        } else {
            context = read(hidden.swap_bytes(ranks[&group[0]], tag, &context.to_ne_bytes())?);
        }
        Ok(Some(Self::new(context, group.clone(), None)))
    }

    /// Joins this group to another. Only `leader` needs `bridge`: a communicator and the other leader's rank in it.
    pub fn connect(&self, leader: usize, bridge: Option<(&Self, usize)>, tag: i32) -> Result<Self> {
        self.check_intra().and(self.group.member(leader))?;
        let (context, mut theirs) = (self.fresh_context()?, Vec::new());
        if let Some((bridge, other)) = bridge {
            let words = [context as usize].into_iter().chain(self.group.iter().map(|process| process.to_word()));
            theirs = bridge.hidden().swap_bytes(other, tag, &words.flat_map(usize::to_ne_bytes).collect::<Vec<_>>())?;
        }
        self.broadcast_vec(&mut theirs, leader)?;
        let ([other_context], members) =
            unpack(&theirs).ok_or_else(|| Error::new(Class::Tag, "another message has this tag"))?;
        let remote = members.as_chunks().0.iter().map(|word| Process::from_word(usize::from_ne_bytes(*word))).collect();
        Ok(Self::inter(context.max(other_context as u32), self.group.clone(), remote))
    }

    /// Both groups of an intercommunicator. The one that is `high` comes second.
    pub fn merge(&self, high: bool) -> Result<Self> {
        let remote = self.remote.as_ref().ok_or_else(|| Error::new(Class::Comm, "it is not an intercommunicator"))?;
        let theirs = self.allgather_vec(pack([high.into()]).as_flattened())?[0].iter().any(|&byte| byte != 0);
        let is_first = (high, self.group[0].to_word()) < (theirs, remote[0].to_word());
        Ok(Self::new(
            self.fresh_context()?,
            if is_first { self.group.union(remote) } else { remote.union(&self.group) },
            None,
        ))
    }
}
