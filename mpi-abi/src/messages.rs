//! Sends, receives and probes (MPI 4.0, chapter 3).

use std::ffi::c_int;
use std::sync::Arc;

use mpi_core::mpi::matching::{self, Message, Pattern, Request};
use mpi_core::mpi::{Class, Comm, Data, Error, Result, Status};

use crate::comm::COMMS;
use crate::datatype::data;
use crate::export::{Out, RawStatus, functions};
use crate::group::PROC_NULL;
use crate::handle::{Handle, Table};
use crate::request::{self, REQUEST_NULL};

pub const ANY_SOURCE: c_int = -2;
pub const ANY_TAG: c_int = -1;
const NO_PROC: Handle = 0x6c00_0000;
const FROM_NOBODY: Status = Status { source: PROC_NULL as usize, tag: ANY_TAG, bytes: 0 };

static MESSAGES: Table<Message> = Table::new(REQUEST_NULL, Class::Request);

#[inline]
pub fn checked_tag(tag: c_int) -> Result<c_int> {
    if tag >= 0 { Ok(tag) } else { Err(Error::new(Class::Tag, format_args!("tag {tag} is negative"))) }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Standard,
    Synchronous,
    Receive,
}

/// A send or a receive that can be started any number of times.
pub struct Plan {
    comm: Arc<Comm>,
    data: Data,
    peer: c_int,
    tag: c_int,
    mode: Mode,
}

#[inline]
fn pattern(comm: &Comm, source: c_int, tag: c_int) -> Result<Pattern> {
    comm.pattern(
        (source != ANY_SOURCE).then_some(source as usize),
        (tag != ANY_TAG).then(|| checked_tag(tag)).transpose()?,
    )
}

impl Plan {
    #[inline]
    fn new(data: Result<Data>, peer: c_int, tag: c_int, comm: Handle, mode: Mode) -> Result<Self> {
        Ok(Self { comm: COMMS.get(comm)?, data: data?, peer, tag, mode })
    }

    /// # Safety
    /// The standard, for the buffer.
    #[inline]
    pub unsafe fn start(&self) -> Result<Request> {
        // SAFETY: the caller vouches for it.
        unsafe {
            match self.mode {
                _ if self.peer == PROC_NULL => Ok(Request::Complete(Ok(FROM_NOBODY))),
                Mode::Receive => Ok(matching::receive(pattern(&self.comm, self.peer, self.tag)?, self.data.clone())),
                mode => {
                    self.comm.send(self.peer as usize, checked_tag(self.tag)?, &self.data, mode == Mode::Synchronous)
                }
            }
        }
    }
}

/// The blocking, immediate and persistent forms of a send.
macro_rules! sends {
    ($blocking:ident, $immediate:ident, $persistent:ident, $mode:expr) => {
        functions! {
            fn $blocking(buffer: usize, count: c_int, datatype: Handle, to: c_int, tag: c_int, comm: Handle) on comm {
                Plan::new(data(buffer, count, datatype), to, tag, comm, $mode)?.start()?.wait().map(drop)
            }
        }
        deferred!($immediate, $persistent, $mode);
    };
}

macro_rules! deferred {
    ($immediate:ident, $persistent:ident, $mode:expr) => {
        functions! {
            fn $immediate(buffer: usize, count: c_int, datatype: Handle, peer: c_int, tag: c_int, comm: Handle, result: Out<Handle>) on comm {
                result.set(REQUEST_NULL)?;
                result.set(request::add(comm, Some(Plan::new(data(buffer, count, datatype), peer, tag, comm, $mode)?.start()?), None))
            }
            fn $persistent(buffer: usize, count: c_int, datatype: Handle, peer: c_int, tag: c_int, comm: Handle, result: Out<Handle>) on comm {
                result.set(request::add(comm, None, Some(Plan::new(data(buffer, count, datatype), peer, tag, comm, $mode)?)))
            }
        }
    };
}

sends!(Send, Isend, Send_init, Mode::Standard);
sends!(Rsend, Irsend, Rsend_init, Mode::Standard);
sends!(Ssend, Issend, Ssend_init, Mode::Synchronous);
deferred!(Irecv, Recv_init, Mode::Receive);

unsafe fn send_and_receive(send: Plan, receive: Plan, status: *mut RawStatus) -> Result<()> {
    // SAFETY: the standard, and the receive is withdrawn or waited for.
    unsafe {
        let mut received = receive.start()?;
        let sent = send.start().inspect_err(|_| _ = received.cancel());
        let (received, sent) = (received.wait(), sent.and_then(Request::wait));
        sent.and(received).map(|outcome| RawStatus::set(status, outcome))
    }
}

/// Without a `flag` it waits. `look` gives the status of what it finds.
unsafe fn probe(
    (source, tag, comm): (c_int, c_int, Handle),
    flag: Option<Out<c_int>>,
    status: *mut RawStatus,
    look: impl Fn(&Pattern) -> Option<Status>,
) -> Result<()> {
    let comm = COMMS.get(comm)?;
    let found = match (source != PROC_NULL).then(|| pattern(&comm, source, tag)).transpose()? {
        None => Some(FROM_NOBODY),
        Some(pattern) if flag.is_none() => Some(pattern.wait_for(look)?),
        Some(pattern) => look(&pattern).or_else(|| {
            matching::poll();
            look(&pattern)
        }),
    };
    // SAFETY: the standard.
    found.inspect(|&found| unsafe { RawStatus::set(status, found) });
    flag.map_or(Ok(()), |flag| flag.set(found.is_some().into()))
}

unsafe fn claim(
    wanted: (c_int, c_int, Handle),
    flag: Option<Out<c_int>>,
    message: Out<Handle>,
    status: *mut RawStatus,
) -> Result<()> {
    message.set(if wanted.0 == PROC_NULL { NO_PROC } else { REQUEST_NULL })?;
    let look = |pattern: &Pattern| {
        let claimed = pattern.claim()?;
        let status = claimed.status();
        message.set(MESSAGES.insert(claimed)).ok().map(|()| status)
    };
    // SAFETY: the standard.
    unsafe { probe(wanted, flag, status, look) }
}

unsafe fn receive_claimed(data: Data, message: Out<Handle>) -> Result<Status> {
    let claimed = (message.get()? != NO_PROC).then(|| MESSAGES.remove(message.get()?)).transpose()?;
    message.set(REQUEST_NULL)?;
    // SAFETY: the standard.
    claimed.map_or(Ok(FROM_NOBODY), |claimed| unsafe { claimed.receive(&data) })
}

functions! {
    fn Recv(buffer: usize, count: c_int, datatype: Handle, source: c_int, tag: c_int, comm: Handle, status: *mut RawStatus) on comm {
        // The plan is dropped before the wait, where that delays nothing.
        let request = Plan::new(data(buffer, count, datatype), source, tag, comm, Mode::Receive)?.start()?;
        request.wait().map(|outcome| RawStatus::set(status, outcome))
    }
    fn Sendrecv(
        from: usize, from_count: c_int, from_type: Handle, destination: c_int, from_tag: c_int,
        to: usize, to_count: c_int, to_type: Handle, source: c_int, to_tag: c_int, comm: Handle, status: *mut RawStatus,
    ) on comm {
        let send = Plan::new(data(from, from_count, from_type), destination, from_tag, comm, Mode::Standard)?;
        send_and_receive(send, Plan::new(data(to, to_count, to_type), source, to_tag, comm, Mode::Receive)?, status)
    }
    fn Sendrecv_replace(
        buffer: usize, count: c_int, datatype: Handle, destination: c_int, from_tag: c_int, source: c_int, to_tag: c_int,
        comm: Handle, status: *mut RawStatus,
    ) on comm {
        let receive = Plan::new(data(buffer, count, datatype), source, to_tag, comm, Mode::Receive)?;
        let copy = receive.data.packed()?;
        let copy_data = Ok(Data::of_bytes(copy.as_ptr() as usize, copy.len()));
        send_and_receive(Plan::new(copy_data, destination, from_tag, comm, Mode::Standard)?, receive, status)
    }
    fn Probe(source: c_int, tag: c_int, comm: Handle, status: *mut RawStatus) on comm {
        probe((source, tag, comm), None, status, Pattern::peek)
    }
    fn Iprobe(source: c_int, tag: c_int, comm: Handle, flag: Out<c_int>, status: *mut RawStatus) on comm {
        probe((source, tag, comm), Some(flag), status, Pattern::peek)
    }
    fn Mprobe(source: c_int, tag: c_int, comm: Handle, message: Out<Handle>, status: *mut RawStatus) on comm {
        claim((source, tag, comm), None, message, status)
    }
    fn Improbe(source: c_int, tag: c_int, comm: Handle, flag: Out<c_int>, message: Out<Handle>, status: *mut RawStatus) on comm {
        claim((source, tag, comm), Some(flag), message, status)
    }
    fn Mrecv(buffer: usize, count: c_int, datatype: Handle, message: Out<Handle>, status: *mut RawStatus) {
        receive_claimed(data(buffer, count, datatype)?, message).map(|outcome| RawStatus::set(status, outcome))
    }
    fn Imrecv(buffer: usize, count: c_int, datatype: Handle, message: Out<Handle>, result: Out<Handle>) {
        let outcome = receive_claimed(data(buffer, count, datatype)?, message)?;
        result.set(request::add(crate::handle::COMM_WORLD, Some(Request::Complete(Ok(outcome))), None))
    }
}
