//! Starts a job from within another, and joins the two by an intercommunicator (MPI 4.0, 11.8).
//!
//! The root runs `cafrun`, with an [`Invitation`] in its environment. The first process of the new job connects to the
//! root, and the two swap their sides' rosters. The root outlives the new job unless it dies, so that job ends if the
//! connection closes.

mod child;
mod link;

use std::env;
use std::io::Write;
use std::net::{IpAddr, Ipv4Addr, TcpStream};

pub use child::{Program, await_children};
pub use link::send;

use super::{Class, Comm, Error, Group, Result, world};
use crate::bootstrap::{machine_and_stack, own_addresses};
use crate::wire::{pack, unpack};
use link::{Card, failure, parse};

const INVITATION_VARIABLE: &str = "CAF_PARENT";

fn end_job(status: i32, reason: &str) -> ! {
    let _ = std::io::stderr().write_all(format!("MPI {}: {reason}\n", world().rank()).as_bytes());
    world().abort(status)
}

/// A context that one side has not used, and then its members' cards, separated by spaces. It is collective.
fn roster(side: &Comm, own: Result<Card>) -> Result<Vec<u8>> {
    let context = side.fresh_context()?.to_string().into_bytes();
    let cards = side.allgather_vec(own.as_ref().map(Card::to_string).unwrap_or_default().as_bytes())?;
    if cards.iter().any(Vec::is_empty) {
        return Err(own.err().unwrap_or_else(|| failure("another process cannot listen for connections")));
    }
    Ok([vec![context], cards].concat().join(&b' '))
}

fn join(side: &Comm, ours: &[u8], theirs: &[u8]) -> Result<Comm> {
    let [ours, theirs] = [ours, theirs].map(String::from_utf8_lossy);
    let mut fields = theirs.split(' ');
    let context = parse::<u32>(fields.next())?.max(parse(ours.split(' ').next())?);
    let remote: Result<Group> = fields.map(|card| card.parse().map(Card::remember)).collect();
    Ok(Comm::inter(context, side.group().clone(), remote?))
}

fn swap(stream: &TcpStream, ours: &[u8], writes_first: bool) -> Result<Vec<u8>> {
    let write_if = |is_time: bool| if is_time { link::write_frame(stream, &[ours]) } else { Ok(()) };
    let theirs = write_if(writes_first).and_then(|()| link::read_frame(stream));
    let theirs = theirs.and_then(|theirs| write_if(!writes_first).map(|()| theirs));
    theirs.map_err(|error| failure(format_args!("the other job did not answer: {error}")))
}

/// Loopback, unless the parents or the children are on several network stacks. It is collective.
fn own_card(parents: &Comm, leaves_host: bool) -> Result<Card> {
    let stack = machine_and_stack().map_or(0, |(_, stack)| stack as usize);
    let places = parents.allgather_words([stack, leaves_host.into()])?;
    let ip = match places.iter().all(|&place| place == [stack, 0]) {
        true => IpAddr::from(Ipv4Addr::LOCALHOST),
        false => *own_addresses().first().ok_or_else(|| failure("this host's name leads only to loopback"))?,
    };
    Card::own(ip).map_err(failure)
}

/// It is collective, and only the root calls `programs`. Returns how many processes were asked for, and the
/// intercommunicator to them or the reason why they did not start.
pub fn start(
    parents: &Comm,
    root: usize,
    programs: impl FnOnce() -> Result<Vec<Program>>,
) -> Result<(usize, Result<Comm>)> {
    parents.check_intra()?;
    parents.group().member(root).map_err(|error| Error::new(Class::Root, error))?;
    let programs = if parents.rank() == root { programs() } else { Ok(Vec::new()) };
    let card = own_card(parents, programs.iter().flatten().any(Program::is_elsewhere));
    let ours = roster(parents, card.clone())?;

    let (mut news, mut own_error) = (Vec::new(), None);
    if parents.rank() == root {
        let processes = programs.iter().flatten().map(|program| program.processes).sum();
        let theirs = programs.and_then(|programs| swap(&*child::start(&programs, card?)?, &ours, false));
        let header = pack([processes, theirs.is_ok().into()]);
        let body = theirs.unwrap_or_else(|error| own_error.insert(error).message.as_bytes().to_vec());
        news = [header.as_flattened(), &body].concat();
    }
    parents.broadcast_vec(&mut news, root)?;
    let ([processes, has_started], body) = unpack(&news).expect("the root wrote a header");
    let refusal = || own_error.unwrap_or_else(|| failure(String::from_utf8_lossy(body)));
    Ok((processes, if has_started != 0 { join(parents, &ours, body) } else { Err(refusal()) }))
}

/// What tells a job that it was spawned.
pub struct Invitation {
    ticket: u64,
    root: Card,
}

impl Invitation {
    /// Takes it from the environment, so that programs which this one runs do not find it. Call it before starting threads.
    pub fn take() -> Result<Option<Self>> {
        let Ok(text) = env::var(INVITATION_VARIABLE) else { return Ok(None) };
        // SAFETY: the program has no threads that could read the environment.
        unsafe { env::remove_var(INVITATION_VARIABLE) };
        let mut fields = text.split(' ');
        Ok(Some(Self { ticket: parse(fields.next())?, root: parse(fields.next())? }))
    }

    /// Returns the intercommunicator to the parents. It is collective over the whole job.
    pub fn accept(self, everyone: &Comm) -> Result<Comm> {
        let unreachable = |error| failure(format_args!("cannot reach the parent at {}: {error}", self.root.address));
        let ours = roster(everyone, self.root.facing_address().and_then(Card::own).map_err(unreachable))?;
        let mut theirs = Vec::new();
        if everyone.rank() == 0 {
            let stream = self.root.connect(self.ticket).map_err(unreachable)?;
            theirs = swap(&stream, &ours, true)?;
            let watch = move || {
                let _ = link::read_frame(&stream);
                end_job(1, "the process that spawned this job has gone")
            };
            link::in_background(watch).map_err(failure)?;
        }
        everyone.broadcast_vec(&mut theirs, 0)?;
        join(everyone, &ours, &theirs)
    }
}
