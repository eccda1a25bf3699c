//! Messages between jobs, over TCP connections that are opened on first use and lead one way.
//!
//! A process that listens has a secret, which only the launchers' channels and these connections carry. It reads nothing
//! else from a connection that does not start with it.

use std::collections::HashMap;
use std::io::{self, Read, Write};
use std::net::{IpAddr, SocketAddr, TcpListener, TcpStream, UdpSocket};
use std::str::FromStr;
use std::sync::LazyLock;
use std::time::Duration;
use std::{fmt, thread};

use parking_lot::Mutex;
use rustix::io::Errno;
use rustix::net::RecvFlags;

use crate::host::random;
use crate::mpi::{Class, Error, Process, Result, deliver, world};
use crate::service::without_signals;

const GREETING_TIME: Duration = Duration::from_secs(20);
/// A failed job's connections close before its launcher exits. This lets its status end our job, and not the symptom.
const NEWS_TIME: Duration = Duration::from_secs(3);
/// The pause after a failed `accept`, which would fail again at once if descriptors have run out.
const ACCEPT_PAUSE: Duration = Duration::from_millis(10);
/// The ticket of a connection that carries messages. Any other is that of a new job.
const MESSAGES: u64 = 0;

/// How to reach a process.
#[derive(Clone, Copy)]
pub struct Card {
    pub process: Process,
    pub address: SocketAddr,
    secret: u128,
}

#[derive(Default)]
struct Links {
    own: Mutex<HashMap<IpAddr, Card>>,
    others: Mutex<HashMap<Process, Card>>,
    outgoing: Mutex<HashMap<Process, TcpStream>>,
    arrivals: Mutex<HashMap<u64, TcpStream>>,
}

static LINKS: LazyLock<Links> = LazyLock::new(Links::default);

impl fmt::Display for Card {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{},{},{}", self.process.to_word(), self.address, self.secret)
    }
}

impl FromStr for Card {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut fields = text.split(',');
        let process = Process::from_word(parse(fields.next())?);
        Ok(Self { process, address: parse(fields.next())?, secret: parse(fields.next())? })
    }
}

pub fn parse<T: FromStr>(field: Option<&str>) -> Result<T> {
    field.and_then(|field| field.parse().ok()).ok_or_else(|| failure("another job's address is garbled"))
}

pub fn failure(cause: impl fmt::Display) -> Error {
    Error::new(Class::Spawn, cause)
}

pub fn in_background(work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    without_signals(|| thread::Builder::new().name("caf-link".into()).spawn(work)).map(drop)
}

impl Card {
    /// This process's, at an address on which it listens from now on.
    pub fn own(ip: IpAddr) -> io::Result<Self> {
        let mut own = LINKS.own.lock();
        if let Some(card) = own.get(&ip) {
            return Ok(*card);
        }
        let listener = TcpListener::bind((ip, 0))?;
        let secret = u128::from(random()) << 64 | u128::from(random());
        let card = Self { process: Process::own(), address: listener.local_addr()?, secret };
        in_background(move || {
            for stream in listener.incoming() {
                if stream.and_then(|stream| in_background(move || _ = serve(stream, secret))).is_err() {
                    thread::sleep(ACCEPT_PAUSE);
                }
            }
        })?;
        Ok(*own.entry(ip).or_insert(card))
    }

    /// This host's address on the way to that process.
    pub fn facing_address(&self) -> io::Result<IpAddr> {
        let any: IpAddr = if self.address.is_ipv4() { [0u8; 4].into() } else { [0u8; 16].into() };
        // This only looks up the route, and sends nothing.
        let probe = UdpSocket::bind((any, 0))?;
        probe.connect(self.address)?;
        Ok(probe.local_addr()?.ip())
    }

    pub fn remember(self) -> Process {
        LINKS.others.lock().insert(self.process, self);
        self.process
    }

    pub fn connect(&self, ticket: u64) -> io::Result<TcpStream> {
        let mut stream = TcpStream::connect_timeout(&self.address, GREETING_TIME)?;
        stream.set_nodelay(true)?;
        stream.write_all(&[&self.secret.to_le_bytes()[..], &ticket.to_le_bytes()].concat())?;
        Ok(stream)
    }
}

fn read_array<const N: usize>(mut stream: &TcpStream) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    stream.read_exact(&mut bytes).map(|()| bytes)
}

pub fn read_frame(mut stream: &TcpStream) -> io::Result<Vec<u8>> {
    let mut frame = vec![0; usize::from_le_bytes(read_array(stream)?)];
    stream.read_exact(&mut frame).map(|()| frame)
}

pub fn write_frame(stream: &TcpStream, parts: &[&[u8]]) -> io::Result<()> {
    let mut writer = io::BufWriter::new(stream);
    writer.write_all(&parts.iter().map(|part| part.len()).sum::<usize>().to_le_bytes())?;
    parts.iter().try_for_each(|part| writer.write_all(part))?;
    writer.flush()
}

fn serve(stream: TcpStream, secret: u128) -> io::Result<()> {
    stream.set_read_timeout(Some(GREETING_TIME))?;
    if u128::from_le_bytes(read_array(&stream)?) != secret {
        return Ok(());
    }
    let ticket = u64::from_le_bytes(read_array(&stream)?);
    stream.set_read_timeout(None)?;
    if ticket == MESSAGES {
        loop {
            deliver(read_frame(&stream)?);
        }
    }
    LINKS.arrivals.lock().insert(ticket, stream);
    world().wake_own_threads();
    Ok(())
}

/// The connection from the job that was given this ticket, if it has come.
pub fn take_arrival(ticket: u64) -> Option<TcpStream> {
    LINKS.arrivals.lock().remove(&ticket)
}

/// Nothing ever comes back on an outgoing connection, except its end.
fn is_open(stream: &TcpStream) -> bool {
    rustix::net::recv(stream, &mut [0u8], RecvFlags::DONTWAIT) == Err(Errno::AGAIN)
}

/// Sends a message to a process of another job. The receiver has a thread that takes it, whatever the program does.
pub fn send(to: Process, parts: &[&[u8]]) -> Result<()> {
    let mut outgoing = LINKS.outgoing.lock();
    let mut attempt = || {
        if !outgoing.contains_key(&to) {
            // A program may spawn more jobs in its life than it can have descriptors.
            outgoing.retain(|_, stream| is_open(stream));
            let card = LINKS.others.lock().get(&to).copied();
            let card = card.ok_or_else(|| io::Error::other("neither process took part in spawning the other"))?;
            outgoing.insert(to, card.connect(MESSAGES)?);
        }
        write_frame(&outgoing[&to], parts)
    };
    let Err(error) = attempt() else { return Ok(()) };
    drop(outgoing);
    if error.raw_os_error().is_some() {
        thread::sleep(NEWS_TIME);
    }
    Err(Error::new(Class::Other, format_args!("cannot reach {} of another job: {error}", to.rank)))
}
