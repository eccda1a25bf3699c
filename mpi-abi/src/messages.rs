//! Sends, receives and probes (MPI 4.0, chapter 3).

use std::ffi::c_int;

use mpi_core::mpi::matching::{self, Message, Pattern, Request};
use mpi_core::mpi::{Class, Comm, Data, Error, Result, Status};

use crate::comm::Held;
use crate::datatype::data;
use crate::export::{Out, RawStatus, functions};
use crate::group::PROC_NULL;
use crate::handle::{Handle, Table};
use crate::request::{self, REQUEST_NULL};

pub const ANY_SOURCE: c_int = -2;
pub const ANY_TAG: c_int = -1;
const NO_PROC: Handle = 0x6c00_0000;
const FROM_NOBODY: Status = Status { source: PROC_NULL as usize, tag: ANY_TAG, bytes: 0 };

static MESSAGES: Table<(Held, Message)> = Table::new(REQUEST_NULL, Class::Request);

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
    comm: Held,
    data: Data,
    action: Action,
}

/// A peer and a tag that have been checked.
enum Action {
    Nothing,
    Receive(Pattern),
    Send { to: usize, tag: c_int, is_synchronous: bool },
}

/// `None` for `MPI_PROC_NULL`.
#[inline]
fn pattern(comm: &Comm, source: c_int, tag: c_int) -> Result<Option<Pattern>> {
    let tag = (tag != ANY_TAG).then(|| checked_tag(tag)).transpose()?;
    let source = (source != PROC_NULL).then(|| (source != ANY_SOURCE).then_some(source as usize));
    source.map(|source| comm.pattern(source, tag)).transpose()
}

impl Plan {
    #[inline]
    fn new(data: Result<Data>, peer: c_int, tag: c_int, comm: Handle, mode: Mode) -> Result<Self> {
        let (comm, data) = (Held::new(comm)?, data?);
        let action = match mode {
            Mode::Receive => pattern(&comm, peer, tag)?.map_or(Action::Nothing, Action::Receive),
            _ if peer == PROC_NULL => checked_tag(tag).map(|_| Action::Nothing)?,
            _ => {
                comm.peers().member(peer as usize)?;
                Action::Send { to: peer as usize, tag: checked_tag(tag)?, is_synchronous: mode == Mode::Synchronous }
            }
        };
        Ok(Self { comm, data, action })
    }

    /// # Safety
    /// The standard, for the buffer.
    #[inline]
    pub unsafe fn start(&self) -> Result<Request> {
        // SAFETY: the caller vouches for it.
        unsafe {
            match self.action {
                Action::Nothing => Ok(Request::Complete(Ok(FROM_NOBODY))),
                Action::Receive(pattern) => Ok(matching::receive(pattern, self.data.clone())),
                Action::Send { to, tag, is_synchronous } => self.comm.send(to, tag, &self.data, is_synchronous),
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
                let plan = Plan::new(data(buffer, count, datatype), peer, tag, comm, $mode)?;
                let request = plan.start()?;
                result.set(request::add(Some(plan.comm), Some(request), None))
            }
            fn $persistent(buffer: usize, count: c_int, datatype: Handle, peer: c_int, tag: c_int, comm: Handle, result: Out<Handle>) on comm {
                let plan = Plan::new(data(buffer, count, datatype), peer, tag, comm, $mode)?;
                result.set(request::add(Some(plan.comm.clone()), None, Some(plan)))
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
        RawStatus::set_outcome(status, sent.and(received))
    }
}

/// Without a `flag` it waits. `look` gives the status of what it finds.
unsafe fn probe(
    (source, tag, comm): (c_int, c_int, Handle),
    flag: Option<Out<c_int>>,
    status: *mut RawStatus,
    look: impl Fn(&Held, &Pattern) -> Option<Status>,
) -> Result<()> {
    let comm = Held::new(comm)?;
    let look = |pattern: &Pattern| look(&comm, pattern);
    let found = match pattern(&comm, source, tag)? {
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
    let look = |comm: &Held, pattern: &Pattern| {
        let claimed = pattern.claim()?;
        let status = claimed.status();
        message.set(MESSAGES.insert((comm.clone(), claimed))).ok().map(|()| status)
    };
    // SAFETY: the standard.
    unsafe { probe(wanted, flag, status, look) }
}

/// Gives the message's communicator and the outcome. If `data` is wrong, the message stays to be received.
unsafe fn receive_claimed(data: Result<Data>, message: Out<Handle>) -> Result<(Option<Held>, Result<Status>)> {
    if message.get()? == NO_PROC {
        return data.and_then(|_| message.set(REQUEST_NULL)).map(|()| (None, Ok(FROM_NOBODY)));
    }
    let (comm, claimed) = &*MESSAGES.get(message.get()?)?;
    let data = data.map_err(|error| Held::blame(Some(comm), error))?;
    MESSAGES.remove(message.get()?)?;
    message.set(REQUEST_NULL)?;
    // SAFETY: the standard.
    Ok((Some(comm.clone()), unsafe { claimed.receive(&data) }))
}

functions! {
    fn Recv(buffer: usize, count: c_int, datatype: Handle, source: c_int, tag: c_int, comm: Handle, status: *mut RawStatus) on comm {
        // The plan is dropped before the wait, where that delays nothing.
        let request = Plan::new(data(buffer, count, datatype), source, tag, comm, Mode::Receive)?.start()?;
        RawStatus::set_outcome(status, request.wait())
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
        probe((source, tag, comm), None, status, |_, pattern| pattern.peek())
    }
    fn Iprobe(source: c_int, tag: c_int, comm: Handle, flag: Out<c_int>, status: *mut RawStatus) on comm {
        probe((source, tag, comm), Some(flag), status, |_, pattern| pattern.peek())
    }
    fn Mprobe(source: c_int, tag: c_int, comm: Handle, message: Out<Handle>, status: *mut RawStatus) on comm {
        claim((source, tag, comm), None, message, status)
    }
    fn Improbe(source: c_int, tag: c_int, comm: Handle, flag: Out<c_int>, message: Out<Handle>, status: *mut RawStatus) on comm {
        claim((source, tag, comm), Some(flag), message, status)
    }
    fn Mrecv(buffer: usize, count: c_int, datatype: Handle, message: Out<Handle>, status: *mut RawStatus) {
        let (comm, outcome) = receive_claimed(data(buffer, count, datatype), message)?;
        RawStatus::set_outcome(status, outcome).map_err(|error| Held::blame(comm.as_ref(), error))
    }
    fn Imrecv(buffer: usize, count: c_int, datatype: Handle, message: Out<Handle>, result: Out<Handle>) {
        result.set(REQUEST_NULL)?;
        let (comm, outcome) = receive_claimed(data(buffer, count, datatype), message)?;
        result.set(request::add(comm, Some(Request::Complete(outcome)), None))
    }
}
