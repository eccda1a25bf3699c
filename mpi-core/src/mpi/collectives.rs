//! The blocking collectives (MPI 4.0, chapter 6).
//!
//! Barriers, broadcasts and reductions within a job are those of a [`Communicator`]. All with the same members share one,
//! which is sound because a correct program calls their blocking collectives in the same order everywhere.

use std::collections::HashMap;
use std::sync::LazyLock;

use parking_lot::Mutex;

use super::matching;
use super::{Class, Combiner, Comm, Data, Error, Op, Result, world};
use crate::section::move_bytes;
use crate::{Communicator, Operation, Rank, Reduction, Signature};

/// Up to this much in all, an allgather goes through trees rather than directly.
const SMALL_GATHER_BYTES: usize = 16 << 10;

/// A process's part in a collective that has a root.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Root {
    /// The root has this rank among the peers.
    Peer(usize),
    /// In an intercommunicator: this process is the root, or another of its group is.
    Here,
    Elsewhere,
}

/// Data to or from a peer, with a tag that tells apart several for the same one.
pub type Transfer = (usize, i32, Data);

/// # Safety
/// `from` is readable, and `to` writable.
unsafe fn copy(to: &Data, from: &Data) -> Result<()> {
    if from.bytes() > to.bytes() {
        return Err(Error::new(Class::Truncate, format_args!("{} bytes do not fit in {}", from.bytes(), to.bytes())));
    }
    // SAFETY: the caller vouches for both, and the size is checked.
    unsafe {
        match (to.contiguous(), from.contiguous()) {
            (Some(to), Some(address)) if to != address => move_bytes(to, address, from.bytes()),
            (Some(_), Some(_)) => {}
            _ => to.unpack(&from.packed()?),
        }
    }
    Ok(())
}

/// Runs `work` on the bytes of `data`, side by side, and puts them back if it `writes`.
#[inline]
unsafe fn on_packed(data: &Data, writes: bool, work: impl FnOnce(*mut u8) -> crate::Result<()>) -> Result<()> {
    if let Some(address) = data.contiguous() {
        return Ok(work(address as *mut u8)?);
    }
    // SAFETY: the caller vouches for the data.
    unsafe {
        let mut bytes = data.packed()?;
        work(bytes.as_mut_ptr())?;
        if writes {
            data.unpack(&bytes);
        }
    }
    Ok(())
}

fn merger(combiner: &Combiner) -> impl Fn(&[u8], &[u8]) -> Vec<u8> {
    move |left, right| {
        let mut out = left.to_vec();
        let count = left.len().min(right.len()).checked_div(combiner.item).unwrap_or(0);
        // SAFETY: all three hold that many items.
        unsafe { combiner.combine(out.as_mut_ptr(), left.as_ptr(), right.as_ptr(), count) };
        out
    }
}

impl Comm {
    /// `None` between groups or jobs.
    #[inline]
    fn native(&self) -> Result<Option<&'static Communicator>> {
        self.native.get().copied().map_or_else(|| self.find_native(), Ok)
    }

    #[cold]
    fn find_native(&self) -> Result<Option<&'static Communicator>> {
        static SHARED: LazyLock<Mutex<HashMap<Vec<Rank>, &Communicator>>> =
            LazyLock::new(|| Mutex::new(HashMap::from([(world().ranks().collect(), world().communicator())])));
        let ranks = self.group().iter().map(|process| process.in_this_job()).collect::<Option<Vec<_>>>();
        let Some(ranks) = ranks.filter(|_| self.remote_group().is_none()) else {
            return Ok(*self.native.get_or_init(|| None));
        };
        let known = SHARED.lock().get(&ranks).copied();
        let native = match known {
            Some(native) => native,
            None => Box::leak(Box::new(Communicator::among(world(), &ranks, |offer| self.allgather_words(offer))?)),
        };
        SHARED.lock().insert(ranks, native);
        Ok(*self.native.get_or_init(|| Some(native)))
    }

    pub fn root(&self, root: Root) -> Result<Root> {
        match root {
            Root::Peer(rank) if rank < self.peers().len() => Ok(root),
            Root::Here | Root::Elsewhere if self.remote_group().is_some() => Ok(root),
            _ => Err(Error::new(Class::Root, format_args!("the root is not among {} ranks", self.peers().len()))),
        }
    }

    pub fn is_root(&self, root: Root) -> bool {
        root == if self.remote_group().is_some() { Root::Here } else { Root::Peer(self.rank()) }
    }

    #[inline]
    pub fn barrier(&self) -> Result<()> {
        match self.native()? {
            Some(native) => Ok(native.barrier()?),
            None => self.merge_everywhere(Vec::new(), |_, _| Vec::new()).map(drop),
        }
    }

    /// Does all the transfers at once.
    ///
    /// # Safety
    /// As for all below: what is sent is readable, and what is received writable.
    pub unsafe fn exchange(&self, mut sends: Vec<Transfer>, receives: Vec<Transfer>) -> Result<()> {
        let hidden = self.hidden();
        // Starting with the next rank keeps all from sending to the same one at once.
        sends.sort_by_key(|&(peer, ..)| peer.wrapping_sub(self.rank() + 1));
        // SAFETY: every request is waited for.
        let requests: Vec<_> = unsafe {
            let receives = receives.into_iter().map(|(peer, tag, data)| hidden.receive(Some(peer), Some(tag), data));
            receives.chain(sends.iter().map(|(peer, tag, data)| hidden.send(*peer, *tag, data, false))).collect()
        };
        let outcomes: Vec<_> = requests.into_iter().map(|request| request.and_then(matching::Request::wait)).collect();
        outcomes.into_iter().try_for_each(|outcome| outcome.map(drop))
    }

    /// # Safety
    /// See [`Self::exchange`].
    #[inline]
    pub unsafe fn broadcast(&self, data: &Data, root: Root) -> Result<()> {
        // SAFETY: the caller vouches for the data.
        unsafe {
            match (self.root(root)?, self.native()?) {
                (Root::Peer(root), Some(native)) => {
                    let signature = Signature {
                        bytes: data.bytes(),
                        root: Some(root as u32),
                        ..Signature::of(Operation::Broadcast)
                    };
                    on_packed(data, root != self.rank(), |bytes| native.broadcast(signature, bytes))
                }
                (Root::Elsewhere, _) => Ok(()),
                (Root::Here, _) => self.hidden().send_bytes(0, 0, &data.packed()?),
                (Root::Peer(root), None) => {
                    let first = if self.remote_group().is_some() { 0 } else { root };
                    let mut bytes = match self.remote_group() {
                        _ if self.rank() != first => Vec::new(),
                        Some(_) => self.hidden().receive_bytes(root, 0)?,
                        None => data.packed()?,
                    };
                    self.broadcast_vec(&mut bytes, first)?;
                    copy(data, &Data::of_bytes(bytes.as_ptr() as usize, bytes.len()))
                }
            }
        }
    }

    /// Combines every `input`. Without a root, all get the result. Only those that do need an `output`.
    ///
    /// # Safety
    /// See [`Self::exchange`].
    #[inline]
    pub unsafe fn reduce(&self, input: &Data, output: Option<&Data>, op: &Op, root: Option<Root>) -> Result<()> {
        let (combiner, root) = (op.combiner(&input.datatype)?, root.map(|root| self.root(root)).transpose()?);
        // SAFETY: the caller vouches for the data, and the communicator passes whole items. It writes only to takers.
        unsafe {
            let Some(native) = self.native()? else { return self.reduce_by_messages(input, output, &combiner, root) };
            let root = if let Some(Root::Peer(rank)) = root { Some(rank as u32) } else { None };
            let signature = Signature { bytes: input.bytes(), root, ..Signature::of(Operation::Reduce) };
            let combine = |out, left, right, count| combiner.combine(out, left, right, count);
            output.map_or(Ok(()), |output| copy(output, input))?;
            let how = Reduction { item: combiner.item, combine: &combine };
            on_packed(output.unwrap_or(input), output.is_some(), |bytes| native.reduce(signature, bytes, how))
        }
    }

    unsafe fn reduce_by_messages(
        &self,
        input: &Data,
        output: Option<&Data>,
        combiner: &Combiner,
        root: Option<Root>,
    ) -> Result<()> {
        // SAFETY: the caller vouches for the data.
        unsafe {
            let result = match root {
                Some(Root::Elsewhere) => return Ok(()),
                Some(Root::Here) => self.hidden().receive_bytes(0, 0)?,
                Some(Root::Peer(root)) if self.remote_group().is_some() => {
                    let merged = self.merge_at_first(input.packed()?, merger(combiner))?;
                    return if self.rank() == 0 { self.hidden().send_bytes(root, 0, &merged) } else { Ok(()) };
                }
                _ => self.merge_of_peers(input.packed()?, merger(combiner))?,
            };
            output.map_or(Ok(()), |output| copy(output, &Data::of_bytes(result.as_ptr() as usize, result.len())))
        }
    }

    /// Combines every `input`, and keeps the part that starts at byte `offset`.
    ///
    /// # Safety
    /// See [`Self::exchange`].
    pub unsafe fn reduce_and_scatter(&self, input: &Data, output: &Data, offset: usize, op: &Op) -> Result<()> {
        // SAFETY: the caller vouches for the data, and the communicator passes whole items.
        unsafe {
            let (combiner, mut all) = (op.combiner(&input.datatype)?, input.packed()?);
            let whole = Data::of_bytes(all.as_mut_ptr() as usize, all.len());
            match self.native()? {
                Some(native) => {
                    let combine = |out, left, right, count| combiner.combine(out, left, right, count);
                    let signature = Signature { bytes: all.len(), ..Signature::of(Operation::Reduce) };
                    native.reduce(signature, all.as_mut_ptr(), Reduction { item: combiner.item, combine: &combine })?;
                }
                None => self.reduce_by_messages(&whole, Some(&whole), &combiner, None)?,
            }
            output.unpack(&all[offset..][..output.bytes()]);
        }
        Ok(())
    }

    /// Combines the inputs of all lower ranks, and this one's too if it `is_inclusive` (Hillis and Steele, 1986).
    ///
    /// # Safety
    /// See [`Self::exchange`].
    pub unsafe fn scan(&self, input: &Data, output: &Data, op: &Op, is_inclusive: bool) -> Result<()> {
        let combiner = self.check_intra().and(op.combiner(&input.datatype))?;
        // SAFETY: the caller vouches for the data, and both vectors have its size.
        unsafe {
            let (mut inclusive, mut exclusive, merge) = (input.packed()?, None::<Vec<u8>>, merger(&combiner));
            for distance in (0..self.size().next_power_of_two().ilog2()).map(|level| 1 << level) {
                let mut lower = inclusive.clone();
                let transfer =
                    |peer, bytes: &mut [u8]| (peer, 0, Data::of_bytes(bytes.as_mut_ptr() as usize, bytes.len()));
                let (to, from) =
                    (Some(self.rank() + distance).filter(|&to| to < self.size()), self.rank().checked_sub(distance));
                self.exchange(
                    to.map(|to| transfer(to, &mut inclusive)).into_iter().collect(),
                    from.map(|from| transfer(from, &mut lower)).into_iter().collect(),
                )?;
                if from.is_some() {
                    inclusive = merge(&lower, &inclusive);
                    exclusive = Some(exclusive.map_or_else(|| lower.clone(), |so_far| merge(&lower, &so_far)));
                }
            }
            if is_inclusive { Some(inclusive) } else { exclusive }.inspect(|result| output.unpack(result));
        }
        Ok(())
    }

    /// `parts` has the place for each peer's `own`, which may be one of them.
    ///
    /// # Safety
    /// See [`Self::exchange`].
    pub unsafe fn allgather(&self, own: &Data, parts: Vec<Data>) -> Result<()> {
        // SAFETY: the caller vouches for the data.
        unsafe {
            if self.remote_group().is_none()
                && self.size() > 4
                && parts.iter().map(Data::bytes).sum::<usize>() <= SMALL_GATHER_BYTES
            {
                let all = self.allgather_vec(&own.packed()?)?;
                return parts
                    .iter()
                    .zip(all)
                    .try_for_each(|(part, bytes)| copy(part, &Data::of_bytes(bytes.as_ptr() as usize, bytes.len())));
            }
            self.exchange(to_each(vec![own.clone(); parts.len()]), to_each(parts))
        }
    }
}

/// One part for each rank, in order.
pub fn to_each(parts: Vec<Data>) -> Vec<Transfer> {
    parts.into_iter().enumerate().map(|(peer, data)| (peer, 0, data)).collect()
}
