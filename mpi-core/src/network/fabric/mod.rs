//! One libfabric endpoint, for reliable messages with and without tags. One thread at a time may use it.
//!
//! No memory is ever registered for remote access, so a stranger can reach only the buffers that we post. For the same
//! reason `FI_MR_VIRT_ADDR` asks nothing of us. Every operation has room for an `fi_context2`.

mod ffi;
mod library;

use std::io;
use std::net::IpAddr;
use std::ops::Range;
use std::os::fd::RawFd;
use std::ptr::{NonNull, null_mut};

use crate::settings;
use ffi::{Av, Cq, Domain, Ep, Fabric, Fid, Mr, Wait};
use library::Libfabric;

/// The way to a peer.
#[derive(Clone, Copy)]
pub struct Address {
    /// Where it stands in the address vector.
    index: u64,
    /// Whether the peer may be opening a connection to this process right now. See [`Endpoint::side_door`].
    pub may_cross: bool,
}

/// Memory that the provider may use until this is dropped.
pub struct Registration(NonNull<Mr>);

impl Registration {
    pub fn descriptor(&self) -> ffi::Pointer {
        // SAFETY: it is open.
        unsafe { self.0.as_ref() }.mem_desc
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        // SAFETY: it is open, and no operation uses it any more.
        unsafe { (self.0.as_ref().fid.ops.close)(self.0.as_ptr().cast()) };
    }
}

pub enum Action {
    Send(Address),
    Receive,
}

/// An operation, with its owner's `purpose`. It stays in its box until it has completed.
#[repr(C)]
pub struct Operation<T> {
    context: [usize; 8],
    pub action: Action,
    pub memory: Range<usize>,
    pub tag: Option<u64>,
    descriptor: ffi::Pointer,
    pub purpose: T,
}

impl<T> Operation<T> {
    pub fn new(action: Action, memory: Range<usize>, descriptor: Option<ffi::Pointer>, purpose: T) -> Box<Self> {
        let descriptor = descriptor.unwrap_or(null_mut());
        Box::new(Self { context: [0; 8], action, memory, tag: None, descriptor, purpose })
    }
}

/// What became of an attempt to start an operation.
pub enum Attempt {
    Started,
    /// The provider has no room, or is still connecting.
    Later,
    Refused,
}

impl Attempt {
    fn of(code: isize) -> Self {
        match -code {
            0 => Self::Started,
            ffi::FI_EAGAIN => Self::Later,
            _ => Self::Refused,
        }
    }
}

pub struct Endpoint {
    library: Libfabric,
    fabric: *mut Fabric,
    domain: *mut Domain,
    addresses: *mut Av,
    completions: *mut Cq,
    /// Null for most providers.
    wait_set: *mut Wait,
    endpoint: *mut Ep,
    /// Sends to a peer whose own connection might cross ours. When two connections cross, the TCP provider can take the
    /// loser for a new one and close the winner, with the messages in it. Nobody connects to this endpoint, so nothing
    /// crosses here. For other providers it is `endpoint`.
    side_door: *mut Ep,
    mr_mode: i32,
    last_key: u32,
    shuffles: bool,
    pub provider: String,
    pub ip_address: Option<IpAddr>,
    pub name: Vec<u8>,
    pub largest_injection: usize,
    pub largest_message: usize,
    /// Readable when there may be completions, if the provider can say so.
    pub wait_fd: Option<RawFd>,
}

// SAFETY: the provider was asked for `FI_THREAD_DOMAIN`, and all use goes through `&mut self`.
unsafe impl Send for Endpoint {}

impl Endpoint {
    pub fn open(preferred: &[IpAddr], peers: usize) -> io::Result<Self> {
        // SAFETY: each object is used only after the call that opens it has succeeded.
        library::with_process_preserved(|| unsafe { Self::open_objects(preferred, peers) })
    }

    unsafe fn open_objects(preferred: &[IpAddr], peers: usize) -> io::Result<Self> {
        let (mut library, forced) = (Libfabric::load()?, settings::FABRIC_TEST.get()?);
        let is_forced = |need: &str| forced == need || forced == "all";
        let info = library.choose(preferred)?;
        let (mut fabric, mut domain, mut av, mut cq) = (null_mut(), null_mut(), null_mut(), null_mut());
        let provider = library::provider(info);
        // SAFETY: as the caller says, and zeroes are the defaults of both kinds of attributes.
        unsafe {
            library.check("fi_fabric", (library.fabric)(info.fabric_attr, &mut fabric, null_mut()))?;
            library.check("fi_domain", ((*fabric).ops.domain)(fabric, info, &mut domain, null_mut()))?;
            let mut attributes = ffi::AvAttr { count: peers, ..std::mem::zeroed() };
            library.check("fi_av_open", ((*domain).ops.av_open)(domain, &mut attributes, &mut av, null_mut()))?;
            // This provider's `fi_trywait` does nothing, so that its descriptor would stay readable for ever.
            let (mut wait_set, mut wait_obj) = (null_mut(), ffi::FI_WAIT_FD);
            if provider == "net" {
                let mut attributes = ffi::WaitAttr { wait_obj, flags: 0 };
                library.check("fi_wait_open", ((*fabric).ops.wait_open)(fabric, &mut attributes, &mut wait_set))?;
                wait_obj = ffi::FI_WAIT_SET;
            }
            let mut open_queue = |wait_obj| {
                let (format, wait_set) = (ffi::FI_CQ_FORMAT_MSG, wait_set as usize);
                let mut attributes = ffi::CqAttr { format, wait_obj, wait_set, ..std::mem::zeroed() };
                library.check("fi_cq_open", ((*domain).ops.cq_open)(domain, &mut attributes, &mut cq, null_mut()))
            };
            let can_wait = !is_forced("no-wait") && open_queue(wait_obj).is_ok();
            if !can_wait {
                open_queue(ffi::FI_WAIT_NONE)?;
            }
            let mut open_endpoint = || {
                let mut ep: *mut Ep = null_mut();
                library.check("fi_endpoint", ((*domain).ops.endpoint)(domain, info, &mut ep, null_mut()))?;
                let (own, ops) = (ep.cast::<Fid>(), (*ep).fid.ops);
                library.check("fi_ep_bind", (ops.bind)(own, av.cast(), 0))?;
                library.check("fi_ep_bind", (ops.bind)(own, cq.cast(), ffi::FI_SEND | ffi::FI_RECV))?;
                library.check("fi_enable", (ops.control)(own, ffi::FI_ENABLE, null_mut())).map(|()| ep)
            };
            let ep = open_endpoint()?;
            let side_door = if matches!(&*provider, "tcp" | "net") { open_endpoint()? } else { ep };
            let (mut name, mut length, mut fd) = ([0; 96], 96, -1);
            library.check("fi_getname", ((*ep).cm.getname)(ep.cast(), name.as_mut_ptr(), &mut length))?;
            let waited: *mut Fid = if wait_set.is_null() { cq.cast() } else { wait_set.cast() };
            let has_fd = can_wait && ((*waited).ops.control)(waited, ffi::FI_GETWAIT, (&raw mut fd).cast()) == 0;

            let forced_modes = [
                ("registration", ffi::FI_MR_LOCAL | ffi::FI_MR_ALLOCATED | ffi::FI_MR_VIRT_ADDR),
                ("provider-keys", ffi::FI_MR_LOCAL | ffi::FI_MR_PROV_KEY),
                ("endpoint", ffi::FI_MR_LOCAL | ffi::FI_MR_ENDPOINT),
            ];
            let forced_modes = forced_modes.into_iter().filter(|(need, _)| is_forced(need));
            Ok(Self {
                library,
                fabric,
                domain,
                addresses: av,
                completions: cq,
                wait_set,
                endpoint: ep,
                side_door,
                mr_mode: forced_modes.fold((*info.domain_attr).mr_mode, |all, (_, bits)| all | bits),
                last_key: crate::host::random() as u32,
                shuffles: is_forced("disorder"),
                provider,
                ip_address: library::ip_address(info),
                name: name[..length].to_vec(),
                largest_injection: (*info.tx_attr).inject_size,
                largest_message: (*info.ep_attr).max_msg_size.min(if is_forced("short") { 8 << 10 } else { 1 << 30 }),
                wait_fd: has_fd.then_some(fd),
            })
        }
    }

    /// Makes a peer known by its [`Self::name`]. The provider connects on first use.
    pub fn insert(&mut self, name: &[u8], may_cross: bool) -> Option<Address> {
        let mut index = 0;
        // SAFETY: the name has the size of this provider's addresses, since ours has.
        let insert =
            || unsafe { ((*self.addresses).ops.insert)(self.addresses, name.as_ptr(), 1, &mut index, 0, null_mut()) };
        ((name.len() == self.name.len()).then(insert)? == 1).then_some(Address { index, may_cross })
    }

    fn door_to(&self, peer: &Address) -> *mut Ep {
        if peer.may_cross { self.side_door } else { self.endpoint }
    }

    /// Prepares mapped memory for sending and receiving, if the provider needs that.
    pub fn register(&mut self, memory: Range<usize>, access: Access) -> io::Result<Option<Registration>> {
        if self.mr_mode & ffi::FI_MR_LOCAL == 0 {
            return Ok(None);
        }
        // Keys must differ, and some providers take only 32 bits. One that picks its own ignores ours.
        self.last_key = self.last_key.wrapping_add(1);
        let (mut region, key) = (null_mut(), self.last_key.into());
        let access = if let Access::Send = access { ffi::FI_SEND } else { ffi::FI_RECV };
        // SAFETY: the objects are open, and the provider checks the range.
        unsafe {
            let register = (*self.domain).mr.reg;
            let code =
                register(self.domain.cast(), memory.start, memory.len(), access, 0, key, 0, &mut region, null_mut());
            self.library.check("fi_mr_reg (is `ulimit -l` too low?)", code)?;
            let registration = Registration(NonNull::new_unchecked(region));
            if self.mr_mode & ffi::FI_MR_ENDPOINT != 0 {
                // A provider on which this mode is only forced lacks these calls.
                let allow_absent = |code: i32| if -code as isize == ffi::FI_ENOSYS { 0 } else { code };
                let ops = (*region).fid.ops;
                self.library.check("fi_mr_bind", allow_absent((ops.bind)(region.cast(), self.endpoint.cast(), 0)))?;
                self.library
                    .check("fi_mr_enable", allow_absent((ops.control)(region.cast(), ffi::FI_ENABLE, null_mut())))?;
            }
            Ok(Some(registration))
        }
    }

    /// Sends at most [`Self::largest_injection`] bytes, with no completion.
    pub fn inject(&mut self, to: Address, data: &[u8]) -> Attempt {
        let ep = self.door_to(&to);
        // SAFETY: the provider has copied the data when it returns.
        Attempt::of(unsafe { ((*ep).msg.inject)(ep, data.as_ptr(), data.len(), to.index) })
    }

    /// Gives the operation back, unless it has started.
    ///
    /// # Safety
    /// Its memory stays valid until it completes, and all operations of this endpoint have the same `T`.
    pub unsafe fn start<T>(&mut self, operation: Box<Operation<T>>) -> Result<usize, (Box<Operation<T>>, Attempt)> {
        let ep = if let Action::Send(to) = &operation.action { self.door_to(to) } else { self.endpoint };
        let (pointer, anyone) = (Box::into_raw(operation), ffi::FI_ADDR_UNSPEC);
        // SAFETY: the caller vouches for the memory, and the box lives until `poll` returns it.
        unsafe {
            let Operation { ref action, memory: Range { start, end }, tag, descriptor, .. } = *pointer;
            let (bytes, context) = (end - start, pointer as usize);
            match Attempt::of(match (action, tag) {
                (Action::Send(to), None) => ((*ep).msg.send)(ep, start, bytes, descriptor, to.index, context),
                (Action::Send(to), Some(tag)) => {
                    ((*ep).tagged.send)(ep, start, bytes, descriptor, to.index, tag, context)
                }
                (Action::Receive, None) => ((*ep).msg.recv)(ep, start, bytes, descriptor, anyone, context),
                (Action::Receive, Some(tag)) => {
                    ((*ep).tagged.recv)(ep, start, bytes, descriptor, anyone, tag, 0, context)
                }
            }) {
                Attempt::Started => Ok(context),
                attempt => Err((Box::from_raw(pointer), attempt)),
            }
        }
    }

    /// Makes the operation that `start` gave this number complete with an error, if it has not begun.
    pub fn cancel(&mut self, operation: usize) {
        // SAFETY: the provider only compares the number with those that it has.
        unsafe { ((*self.endpoint).ops.cancel)(self.endpoint.cast(), operation) };
    }

    /// Makes progress, and appends completed operations, each with the bytes received or `None` if it failed.
    ///
    /// # Safety
    /// `T` is that of [`Self::start`].
    pub unsafe fn poll<T>(&mut self, completed: &mut Vec<(Box<Operation<T>>, Option<usize>)>) {
        const BATCH: usize = 16;
        let queue = self.completions;
        // SAFETY: entries are plain numbers, and a context is a box that `start` gave up. An injection has none.
        unsafe {
            let mut add = |context: usize, bytes| {
                completed
                    .extend(NonNull::new(context as *mut _).map(|pointer| (Box::from_raw(pointer.as_ptr()), bytes)));
            };
            loop {
                let mut entries: [ffi::CqEntry; BATCH] = std::mem::zeroed();
                let count = ((*queue).ops.read)(queue, entries.as_mut_ptr(), BATCH);
                if count == -ffi::FI_EAVAIL {
                    // Newer versions have a longer entry.
                    let mut errors: [ffi::CqError; 2] = std::mem::zeroed();
                    if ((*queue).ops.readerr)(queue, errors.as_mut_ptr(), 0) > 0 {
                        add(errors[0].op_context, None);
                        continue;
                    }
                }
                entries[..count.max(0) as usize].iter().for_each(|entry| add(entry.op_context, Some(entry.len)));
                if count < BATCH as isize {
                    break;
                }
            }
        }
        if self.shuffles {
            completed.reverse();
        }
    }

    /// Whether it is safe to sleep until [`Self::wait_fd`] is readable.
    pub fn prepare_to_sleep(&mut self) -> bool {
        // SAFETY: the objects are open.
        unsafe {
            match self.wait_set.as_ref() {
                Some(set) => (set.ops.wait)(self.wait_set, 0) != 0,
                None => ((*self.fabric).ops.trywait)(self.fabric, &mut self.completions.cast(), 1) == 0,
            }
        }
    }
}

#[derive(Clone, Copy)]
pub enum Access {
    Send,
    Receive,
}
