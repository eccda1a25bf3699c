//! Moves packets and bulk data through the endpoint. Nothing here waits: what the provider cannot take yet is queued.

use std::collections::VecDeque;
use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::Instant;

use super::card::Cards;
use super::fabric::{Access, Action, Address, Attempt, Endpoint, Operation, Registration};
use super::outbox::Outbox;
use super::packet::{self, Assembler, HEADER_BYTES};
use crate::Rank;
use crate::message::{Kind, Letter};

const PACKET_BYTES: usize = 64 << 10;
const POSTED_RECEIVES: usize = 16;
const SPARE_BUFFERS: usize = 32;
/// Some providers match only this many bits of a tag.
const TAG_MASK: u64 = (1 << 46) - 1;

/// Room for a packet. It never grows, and so never moves.
pub struct Buffer {
    registration: Option<Registration>,
    pub bytes: Vec<u8>,
}

/// Data that goes straight between the memory of two processes.
pub struct Transfer {
    pieces_left: AtomicUsize,
    /// A call to answer once all has arrived.
    receipt: Option<(Rank, u64)>,
}

impl Transfer {
    pub fn is_complete(&self) -> bool {
        self.pieces_left.load(Acquire) == 0
    }
}

enum Purpose {
    Incoming(Buffer),
    Outgoing(Rank, Buffer),
    Piece { peer: Rank, transfer: Arc<Transfer>, _registration: Option<Registration> },
}

type Work = Box<Operation<Purpose>>;

#[derive(Default)]
pub struct Peer {
    address: Option<Address>,
    /// Whether a packet has come from it, so that its connection stands.
    has_spoken: bool,
    packets_sent: u32,
    assembler: Assembler,
    queue: VecDeque<Work>,
    /// Since when the provider has taken nothing from `queue`.
    pub stalled_since: Option<Instant>,
    /// Packets that are queued or under way.
    pub unfinished: usize,
    pub outbox: Outbox,
}

/// What this process has sent.
#[derive(Clone, Copy, Debug, Default)]
pub struct Traffic {
    pub messages: usize,
    pub bytes: usize,
    pub peers: usize,
}

pub struct Engine {
    pub endpoint: Endpoint,
    cards: Cards,
    rank: Rank,
    secret: u64,
    /// By rank, from first use.
    peers: Vec<Option<Box<Peer>>>,
    /// Peers with something in their queue.
    pub backlog: Vec<Rank>,
    unposted: VecDeque<Work>,
    /// Receives of bulk data that have started, with their senders.
    expected: Vec<(Rank, usize)>,
    spare: Vec<Buffer>,
    completed: Vec<(Work, Option<usize>)>,
    /// Peers to which something was lost.
    pub broken: Vec<Rank>,
    pub traffic: Traffic,
}

// SAFETY: the pointers within belong to the endpoint, and are only used through `&mut self`.
unsafe impl Send for Engine {}

impl Engine {
    pub fn new(endpoint: Endpoint, cards: Cards, rank: Rank, secret: u64) -> io::Result<Self> {
        let mut engine = Self {
            peers: std::iter::repeat_with(|| None).take(cards.count()).collect(),
            endpoint,
            cards,
            rank,
            secret,
            backlog: Vec::new(),
            unposted: VecDeque::new(),
            expected: Vec::new(),
            spare: Vec::new(),
            completed: Vec::new(),
            broken: Vec::new(),
            traffic: Traffic::default(),
        };
        for _ in 0..POSTED_RECEIVES {
            let buffer = engine.new_buffer(Access::Receive)?;
            engine.receive_into(buffer);
        }
        engine.start_receives();
        Ok(engine)
    }

    #[inline]
    pub fn peer(&mut self, rank: Rank) -> &mut Peer {
        self.peers[rank.index()].get_or_insert_default()
    }

    fn new_buffer(&mut self, access: Access) -> io::Result<Buffer> {
        let bytes = Vec::with_capacity(PACKET_BYTES.min(self.endpoint.largest_message));
        let start = bytes.as_ptr() as usize;
        Ok(Buffer { registration: self.endpoint.register(start..start + bytes.capacity(), access)?, bytes })
    }

    /// An empty packet, to be given to [`Self::send`].
    pub fn new_packet(&mut self) -> Buffer {
        let mut buffer =
            self.spare.pop().unwrap_or_else(|| self.new_buffer(Access::Send).unwrap_or_else(|error| panic!("{error}")));
        buffer.bytes.resize(HEADER_BYTES, 0);
        buffer
    }

    fn recycle(&mut self, buffer: Buffer) {
        if self.spare.len() < SPARE_BUFFERS {
            self.spare.push(buffer);
        }
    }

    fn address_of(&mut self, rank: Rank) -> Option<Address> {
        if self.peer(rank).address.is_none() {
            // Of two processes, only the lower connects to the other from its main endpoint.
            let may_cross = rank < self.rank && !self.peer(rank).has_spoken;
            self.peer(rank).address = self.endpoint.insert(&self.cards.of(rank).endpoint, may_cross);
            self.traffic.peers += 1;
        }
        self.peer(rank).address.or_else(|| {
            self.note_loss(rank);
            None
        })
    }

    fn note_loss(&mut self, rank: Rank) {
        if !self.broken.contains(&rank) {
            self.broken.push(rank);
        }
    }

    pub fn send(&mut self, to: Rank, mut packet: Buffer) {
        let Some(address) = self.address_of(to) else { return };
        let (secret, rank, peer) = (self.secret, self.rank, self.peer(to));
        let (number, is_first_in_line) = (peer.packets_sent, peer.queue.is_empty());
        peer.packets_sent = number.wrapping_add(1);
        packet.bytes[..HEADER_BYTES].copy_from_slice(packet::header(secret, rank, number).as_flattened());
        self.count(packet.bytes.len());
        let is_tiny = is_first_in_line && packet.bytes.len() <= self.endpoint.largest_injection;
        if is_tiny && matches!(self.endpoint.inject(address, &packet.bytes), Attempt::Started) {
            return self.recycle(packet);
        }
        let Range { start, end } = packet.bytes.as_ptr_range();
        let descriptor = packet.registration.as_ref().map(Registration::descriptor);
        self.peer(to).unfinished += 1;
        let purpose = Purpose::Outgoing(to, packet);
        self.enqueue(to, Operation::new(Action::Send(address), start as usize..end as usize, descriptor, purpose));
    }

    fn count(&mut self, bytes: usize) {
        self.traffic.messages += 1;
        self.traffic.bytes += bytes;
    }

    fn enqueue(&mut self, to: Rank, work: Work) {
        let queue = &mut self.peer(to).queue;
        queue.push_back(work);
        if queue.len() == 1 && !self.start_sends(to) {
            self.backlog.push(to);
        }
    }

    /// Returns whether the peer's queue is now empty.
    fn start_sends(&mut self, to: Rank) -> bool {
        while let Some(work) = self.peer(to).queue.pop_front() {
            // SAFETY: a packet belongs to its operation, and the caller of `pour` vouches for other memory.
            match unsafe { self.endpoint.start(work) } {
                Ok(_) => self.peer(to).stalled_since = None,
                Err((work, Attempt::Later)) => {
                    let peer = self.peer(to);
                    peer.queue.push_front(work);
                    peer.stalled_since.get_or_insert_with(Instant::now);
                    return false;
                }
                Err((work, _)) => self.completed.push((work, None)),
            }
        }
        true
    }

    fn receive_into(&mut self, buffer: Buffer) {
        let start = buffer.bytes.as_ptr() as usize;
        let (memory, descriptor) =
            (start..start + buffer.bytes.capacity(), buffer.registration.as_ref().map(Registration::descriptor));
        // Packets come first, since bulk receives may be many.
        self.unposted.push_front(Operation::new(Action::Receive, memory, descriptor, Purpose::Incoming(buffer)));
    }

    fn start_receives(&mut self) {
        while let Some(work) = self.unposted.pop_front() {
            let sender = if let Purpose::Piece { peer, .. } = work.purpose { Some(peer) } else { None };
            // SAFETY: a packet belongs to its operation, and the caller of `expect` vouches for other memory.
            match unsafe { self.endpoint.start(work) } {
                Ok(number) => self.expected.extend(sender.map(|sender| (sender, number))),
                Err((work, _)) => return self.unposted.push_front(work),
            }
        }
    }

    /// Cuts `memory` into messages of a size that the provider takes, with consecutive tags.
    fn pieces(
        &mut self,
        peer: Rank,
        to: Option<Address>,
        (memory, tag): (Range<usize>, u64),
        receipt: Option<(Rank, u64)>,
    ) -> (Arc<Transfer>, Vec<Work>) {
        let size = self.endpoint.largest_message;
        let transfer = Arc::new(Transfer { pieces_left: memory.len().div_ceil(size).into(), receipt });
        let piece = |(start, tag): (usize, u64)| {
            let memory = start..memory.end.min(start + size);
            let (action, access) = to.map_or((Action::Receive, Access::Receive), |to| (Action::Send(to), Access::Send));
            let registration = self.endpoint.register(memory.clone(), access).unwrap_or_else(|error| panic!("{error}"));
            let descriptor = registration.as_ref().map(Registration::descriptor);
            let purpose = Purpose::Piece { peer, transfer: transfer.clone(), _registration: registration };
            let mut work = Operation::new(action, memory, descriptor, purpose);
            work.tag = Some(tag & TAG_MASK);
            work
        };
        let pieces = memory.clone().step_by(size).zip(tag..).map(piece).collect();
        (transfer, pieces)
    }

    /// Lets `from` fill `memory`, and returns the random tag that it needs. A `receipt` is a call of `from` to answer then.
    ///
    /// # Safety
    /// `memory` is not empty, and stays writable and unused until the transfer is complete or `from` is dropped.
    pub unsafe fn expect(&mut self, from: Rank, memory: Range<usize>, receipt: Option<u64>) -> (u64, Arc<Transfer>) {
        let tag = crate::host::random() & TAG_MASK;
        let (transfer, pieces) = self.pieces(from, None, (memory, tag), receipt.map(|call| (from, call)));
        self.unposted.extend(pieces);
        self.start_receives();
        (tag, transfer)
    }

    /// Sends `memory` to a process that expects it.
    ///
    /// # Safety
    /// `memory` stays readable until the transfer is complete or `to` is dropped.
    pub unsafe fn pour(&mut self, to: Rank, memory: Range<usize>, tag: u64) -> Option<Arc<Transfer>> {
        let address = self.address_of(to)?;
        let (transfer, pieces) = self.pieces(to, Some(address), (memory, tag & TAG_MASK), None);
        for piece in pieces {
            self.count(piece.memory.len());
            self.enqueue(to, piece);
        }
        Some(transfer)
    }

    /// Gives up what was to come from `rank`.
    pub fn expect_nothing_from(&mut self, rank: Rank) {
        self.unposted.retain(|work| !matches!(work.purpose, Purpose::Piece { peer, .. } if peer == rank));
        for (_, operation) in self.expected.extract_if(.., |(from, _)| *from == rank) {
            self.endpoint.cancel(operation);
        }
    }

    /// Gives up all traffic with a process that has gone.
    pub fn drop_peer(&mut self, rank: Rank) {
        self.expect_nothing_from(rank);
        self.peer(rank).queue.clear();
        self.backlog.retain(|&each| each != rank);
    }

    pub fn has_queued_work(&self) -> bool {
        !(self.backlog.is_empty() && self.unposted.is_empty() && self.completed.is_empty())
    }

    pub fn has_unfinished_packets(&self) -> bool {
        self.peers.iter().flatten().any(|peer| peer.unfinished > 0)
    }

    /// Passes on the letters that have come, in each sender's order. Returns whether anything has completed.
    pub fn progress(&mut self, mut deliver: impl FnMut(Letter)) -> bool {
        let mut completed = std::mem::take(&mut self.completed);
        // SAFETY: all operations are `Work`.
        unsafe { self.endpoint.poll(&mut completed) };
        let any = !completed.is_empty();
        for (work, bytes) in completed.drain(..) {
            self.finish(std::ptr::from_ref(&*work) as usize, *work, bytes, &mut deliver);
        }
        self.completed = completed;
        self.start_receives();
        let mut backlog = std::mem::take(&mut self.backlog);
        backlog.retain(|&rank| !self.start_sends(rank));
        self.backlog = backlog;
        any
    }

    fn finish(
        &mut self,
        number: usize,
        work: Operation<Purpose>,
        bytes: Option<usize>,
        deliver: &mut impl FnMut(Letter),
    ) {
        match work.purpose {
            // A failure here may be a stranger's doing. If it is a peer's, the peer's send fails too.
            Purpose::Incoming(buffer) => {
                let bytes = bytes.unwrap_or(0).min(buffer.bytes.capacity());
                // SAFETY: the provider has written that many bytes.
                let packet = unsafe { std::slice::from_raw_parts(buffer.bytes.as_ptr(), bytes) };
                if let Some((from, number, contents)) = packet::open(packet, self.secret)
                    && from.index() < self.peers.len()
                {
                    let peer = self.peer(from);
                    peer.has_spoken = true;
                    peer.address.iter_mut().for_each(|address| address.may_cross = false);
                    peer.assembler.accept(from, number, contents, deliver);
                }
                self.receive_into(buffer);
            }
            Purpose::Outgoing(to, buffer) => {
                self.peer(to).unfinished -= 1;
                self.recycle(buffer);
                if bytes.is_none() {
                    self.note_loss(to);
                }
            }
            Purpose::Piece { peer, transfer, .. } => {
                let index = self.expected.iter().position(|&(_, each)| each == number);
                let is_cancelled = index.map(|index| self.expected.swap_remove(index)).is_none()
                    && matches!(work.action, Action::Receive);
                match bytes {
                    None if is_cancelled => {}
                    None => self.note_loss(peer),
                    Some(_) if transfer.pieces_left.fetch_sub(1, Release) > 1 => {}
                    Some(_) => {
                        if let Some((from, call)) = transfer.receipt {
                            deliver(Letter { from, kind: Kind::Confirm, call, body: Vec::new() });
                        }
                    }
                }
            }
        }
    }
}
