//! How the processes of a job find each other. They inherit nothing but a connection to their launcher.

mod census;
mod handover;
mod launch;
mod launcher;
mod pmi;
mod pmix;

use std::net::{IpAddr, Ipv4Addr, TcpStream, ToSocketAddrs};
use std::os::fd::AsFd;
use std::sync::atomic::Ordering::Relaxed;
use std::{env, io};

pub use census::{host_name, machine_and_stack};
pub use launch::Launch;
pub use launcher::Launcher;

use crate::host::Host;
use crate::network::card::Card;
use crate::network::fabric::Endpoint;
use crate::network::lifeline;
use crate::placement::Placement;
use crate::{Rank, settings};
use census::Census;

/// This process's means of reaching other hosts. The host's table of cards is complete after a barrier of its processes.
pub struct Connection {
    pub endpoint: Endpoint,
    pub secret: u64,
    pub lifeline: Option<TcpStream>,
}

/// Gives the processes of each host one shared file, which the first creates, and maps its fixed part.
pub(crate) fn meet(launch: &Launch) -> io::Result<(Placement, Host, Option<Connection>)> {
    let (rank, size) = (launch.rank, launch.size);
    let Some(launcher) = launch.launcher.as_deref().filter(|_| size > 1) else {
        return Ok((Placement::on_one_host(1), Host::alone()?, None));
    };
    let Census { placement, secret, seed, shares_loopback } =
        if launch.is_on_one_host && settings::TRANSPORT.get()? != "fabric" {
            Census { placement: Placement::on_one_host(size), secret: 0, seed: 0, shares_loopback: true }
        } else {
            census::take(launcher, launch.prefix, rank, size)?
        };
    let (neighbours, leader) = (placement.neighbours.len(), placement.neighbours[0]);
    let endpoint =
        (placement.host_count() > 1).then(|| open_endpoint(launcher, launch, rank == leader, shares_loopback));
    let endpoint = endpoint.transpose()?;

    let key = format!("{}-handover-{}", launch.prefix, leader.0);
    let giver = (rank == leader && neighbours > 1).then(handover::Giver::listen).transpose()?;
    giver.iter().try_for_each(|giver| launcher.put(&key, giver.name()))?;
    launcher.barrier()?;
    let slot = placement.slot_of(rank).expect("a process is on its own host");
    let file = if rank == leader {
        Host::create_file(neighbours, size)?
    } else {
        handover::take(&launcher.get(leader, &key)?)?
    };
    if let Some(giver) = giver {
        giver.give(file.as_fd(), neighbours - 1, launch.control.as_ref().map(AsFd::as_fd))?;
    }
    let host = Host::attach(file, slot, neighbours, size)?;

    let Some(endpoint) = endpoint else { return Ok((placement, host, None)) };
    host.common().seed.store(seed, Relaxed);
    for other in (slot as u32..size as u32).step_by(neighbours).map(Rank) {
        // SAFETY: the host's processes share out the slots.
        unsafe { host.cards().set(other, &fetch_card(launcher, launch.prefix, other, &endpoint)?) };
    }
    let next = placement.leader((placement.host_of(rank) + 1) % placement.host_count());
    let lifeline = (rank == leader)
        .then(|| attach_lifeline(&fetch_card(launcher, launch.prefix, next, &endpoint)?))
        .transpose()?
        .flatten();
    Ok((placement, host, Some(Connection { endpoint, secret, lifeline })))
}

/// The addresses by which others know this host, best first.
pub fn own_addresses() -> Vec<IpAddr> {
    let reached_by_ssh = env::var("SSH_CONNECTION").ok().and_then(|ends| ends.split(' ').nth(2)?.parse().ok());
    let named = (census::host_name(), 0).to_socket_addrs().into_iter().flatten().map(|address| address.ip());
    named.chain(reached_by_ssh).filter(|ip| !ip.is_loopback()).collect()
}

fn open_endpoint(
    launcher: &dyn Launcher,
    launch: &Launch,
    is_leader: bool,
    shares_loopback: bool,
) -> io::Result<Endpoint> {
    let preferred = if shares_loopback { vec![Ipv4Addr::LOCALHOST.into()] } else { own_addresses() };
    let endpoint = Endpoint::open(&preferred, launch.size)?;
    let ip = endpoint.ip_address.or(preferred.first().copied()).filter(|_| is_leader);
    let card = Card {
        endpoint: endpoint.name.clone(),
        provider: endpoint.provider.clone(),
        lifeline: ip.map(lifeline::offer).transpose()?,
        host: census::host_name(),
    };
    launcher.put(&format!("{}-card-{}", launch.prefix, launch.rank.0), &card.to_text())?;
    Ok(endpoint)
}

fn fetch_card(launcher: &dyn Launcher, prefix: &str, rank: Rank, ours: &Endpoint) -> io::Result<Card> {
    let card = Card::parse(&launcher.get(rank, &format!("{prefix}-card-{}", rank.0))?);
    let card = card.ok_or_else(|| io::Error::other("the launcher has garbled a network address"))?;
    if card.provider != Card::plain(&ours.provider) || card.endpoint.len() != ours.name.len() {
        let (host, theirs, ours) = (card.host, card.provider, &ours.provider);
        return Err(io::Error::other(format!(
            "host {host} uses the libfabric provider {theirs} and this one {ours}, or they differ in their kind of \
             address: choose with FI_PROVIDER and FI_TCP_IFACE"
        )));
    }
    Ok(card)
}

fn attach_lifeline(card: &Card) -> io::Result<Option<TcpStream>> {
    let explain = |address, error| {
        let advice = "FI_TCP_IFACE and FI_NET_IFACE choose the interface";
        io::Error::other(format!("cannot reach host {} at {address}: {error} ({advice})", card.host))
    };
    card.lifeline.map(|address| lifeline::attach(address).map_err(|error| explain(address, error))).transpose()
}
