//! Communicators (MPI 4.0, 7.4 and 7.6).

use std::ffi::c_int;
use std::ops::Deref;
use std::sync::Arc;

use mpi_core::mpi::{Class, Comm, Error, Group, Result};

use crate::export::{self, Out, functions};
use crate::group::{self, CONGRUENT, GROUPS, IDENT, UNEQUAL};
use crate::handle::{COMM_NULL, COMM_SELF, COMM_WORLD, Handle, Table, UNDEFINED};
use crate::messages::checked_tag;
use crate::{attributes, errors, names};

const TYPE_SHARED: c_int = 1;

pub static COMMS: Table<Comm> = Table::new(COMM_NULL, Class::Comm);

/// A communicator for a request or a message, which keeps its handle and error handler even after `MPI_Comm_free`.
#[derive(Clone)]
pub struct Held {
    handle: Handle,
    comm: Arc<Comm>,
}

impl Held {
    #[inline]
    pub fn new(handle: Handle) -> Result<Self> {
        Ok(Self { handle, comm: COMMS.get(handle)? })
    }

    /// Sends `error`, which this call is about to return, to the handler of `comm` if there is one.
    pub fn blame(comm: Option<&Self>, error: Error) -> Error {
        comm.inspect(|comm| export::blame(comm.handle));
        error
    }
}

impl Deref for Held {
    type Target = Comm;

    #[inline]
    fn deref(&self) -> &Comm {
        &self.comm
    }
}

pub fn define_predefined() {
    COMMS.define(COMM_WORLD, Comm::of_world().into());
    COMMS.define(COMM_SELF, Comm::of_self().into());
}

/// A handle for a communicator that was made from `parent`.
pub fn adopt(parent: Handle, comm: Comm) -> Handle {
    let handle = COMMS.insert(comm);
    errors::inherit(parent, handle);
    handle
}

pub fn derive(parent: Handle, result: Out<Handle>, make: impl FnOnce(&Comm) -> Result<Option<Comm>>) -> Result<()> {
    result.set(COMM_NULL)?;
    make(&*COMMS.get(parent)?)?.map_or(Ok(()), |comm| result.set(adopt(parent, comm)))
}

fn dup(comm: Handle, result: Out<Handle>) -> Result<()> {
    derive(comm, result, |comm| comm.dup().map(Some))?;
    attributes::copy(comm, result.get()?)
}

fn remote_group(comm: Handle) -> Result<Group> {
    COMMS.get(comm)?.remote_group().cloned().ok_or_else(|| Error::new(Class::Comm, "it is not an intercommunicator"))
}

/// Messages under way are not disturbed. The error handler stays for them, until [`adopt`] uses the handle again.
fn free(comm: Out<Handle>) -> Result<()> {
    let handle = comm.get()?;
    if handle != COMM_WORLD && handle != COMM_SELF {
        COMMS.get(handle).and_then(|_| attributes::delete_all(handle))?;
        names::forget(handle);
    }
    COMMS.retire(handle).and_then(|_| comm.set(COMM_NULL))
}

functions! {
    fn Comm_rank(comm: Handle, rank: Out<c_int>) on comm {
        rank.set(COMMS.get(comm)?.rank() as c_int)
    }
    fn Comm_size(comm: Handle, size: Out<c_int>) on comm {
        size.set(COMMS.get(comm)?.size() as c_int)
    }
    fn Comm_group(comm: Handle, group: Out<Handle>) on comm {
        group.set(group::to_handle(COMMS.get(comm)?.group().clone()))
    }
    fn Comm_test_inter(comm: Handle, flag: Out<c_int>) on comm {
        flag.set(COMMS.get(comm)?.remote_group().is_some().into())
    }
    fn Comm_remote_size(comm: Handle, size: Out<c_int>) on comm {
        size.set(remote_group(comm)?.len() as c_int)
    }
    fn Comm_remote_group(comm: Handle, group: Out<Handle>) on comm {
        group.set(group::to_handle(remote_group(comm)?))
    }
    fn Comm_compare(comm: Handle, other: Handle, result: Out<c_int>) on comm {
        let (first, second) = (COMMS.get(comm)?, COMMS.get(other)?);
        let groups = group::compare(first.group(), second.group()).max(group::compare(first.peers(), second.peers()));
        let same_kind = first.remote_group().is_some() == second.remote_group().is_some();
        result.set(if comm == other { IDENT } else if same_kind { groups.max(CONGRUENT) } else { UNEQUAL })
    }
    fn Comm_dup(comm: Handle, result: Out<Handle>) on comm {
        dup(comm, result)
    }
    fn Comm_dup_with_info(comm: Handle, _info: Handle, result: Out<Handle>) on comm {
        dup(comm, result)
    }
    fn Comm_split(comm: Handle, color: c_int, key: c_int, result: Out<Handle>) on comm {
        if color < 0 && color != UNDEFINED {
            return Err(Error::new(Class::Arg, format_args!("color {color} is negative")));
        }
        derive(comm, result, |comm| comm.split(usize::try_from(color).ok(), key))
    }
    fn Comm_split_type(comm: Handle, kind: c_int, key: c_int, _info: Handle, result: Out<Handle>) on comm {
        derive(comm, result, |comm| comm.split_by_host(kind == TYPE_SHARED, key))
    }
    fn Comm_create(comm: Handle, group: Handle, result: Out<Handle>) on comm {
        derive(comm, result, |comm| comm.create(&*GROUPS.get(group)?))
    }
    fn Comm_create_group(comm: Handle, group: Handle, tag: c_int, result: Out<Handle>) on comm {
        derive(comm, result, |comm| comm.create_among(&*GROUPS.get(group)?, checked_tag(tag)?))
    }
    fn Intercomm_create(comm: Handle, leader: c_int, bridge: Handle, other: c_int, tag: c_int, result: Out<Handle>) on comm {
        derive(comm, result, |comm| {
            let bridge = (comm.rank() == leader as usize).then(|| COMMS.get(bridge)).transpose()?;
            comm.connect(leader as usize, bridge.as_deref().zip(Some(other as usize)), checked_tag(tag)?).map(Some)
        })
    }
    fn Intercomm_merge(comm: Handle, high: c_int, result: Out<Handle>) on comm {
        derive(comm, result, |comm| comm.merge(high != 0).map(Some))
    }
    fn Comm_free(comm: Out<Handle>) on comm {
        free(comm)
    }
    fn Comm_disconnect(comm: Out<Handle>) on comm {
        COMMS.get(comm.get()?)?.barrier()?;
        free(comm)
    }
}
