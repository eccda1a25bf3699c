//! Makes sure that a process or a host which vanishes does not leave the job waiting.
//!
//! Our own supervisor sees processes die, and is told only of those that the network cannot reach. Under other
//! launchers, each process also watches the next one of its host, and ends the job itself.

use std::net::TcpStream;
use std::time::{Duration, Instant};

use crate::control::Notice;
use crate::{Rank, World};

const INTERVAL: Duration = Duration::from_secs(1);
/// Time for the launcher to explain a loss: the process may have been killed, or the job may have finished.
const GRACE: Duration = Duration::from_secs(2);

pub struct Watch {
    pub lifeline: Option<TcpStream>,
    suspects: Vec<(Rank, Instant)>,
    next_look: Instant,
}

impl Watch {
    pub fn new(lifeline: Option<TcpStream>) -> Self {
        Self { lifeline, suspects: Vec::new(), next_look: Instant::now() + INTERVAL }
    }

    /// How long the service thread may sleep.
    pub fn patience(&self, world: &World) -> Option<Duration> {
        (world.control.is_none() || world.placement.host_count() > 1).then_some(INTERVAL)
    }

    fn suspect(&mut self, rank: Rank) {
        if self.suspects.iter().all(|&(known, _)| known != rank) {
            self.suspects.push((rank, Instant::now()));
        }
    }

    pub fn lose_lifeline(&mut self, world: &World) {
        let placement = &world.placement;
        self.lifeline = None;
        self.suspect(placement.leader((placement.host_of(world.rank()) + 1) % placement.host_count()));
    }

    pub fn look(&mut self, world: &'static World) {
        if Instant::now() < self.next_look {
            return;
        }
        self.next_look = Instant::now() + INTERVAL;
        let next = world.neighbours()[(world.host.slot() + 1) % world.host.size()];
        if world.control.is_none() && next != world.rank() && !world.ring_doorbell(next) {
            self.suspect(next);
        }
        world.network.get().iter().flat_map(|network| network.take_suspects(world)).for_each(|rank| self.suspect(rank));
        for (rank, _) in self.suspects.extract_if(.., |(_, since)| since.elapsed() >= GRACE) {
            if world.is_finished() || (world.control.is_some() && world.is_gone(rank)) {
                continue;
            }
            if world.control.is_some() {
                world.tell_supervisor(Notice::Unreachable(rank.0));
            } else {
                if world.claim_blame() {
                    let host = world.network.get().map(|network| format!(" on host {}", network.cards.of(rank).host));
                    let name = world.detector.observer().map_or(rank.to_string(), |observer| (observer.name)(rank));
                    eprintln!("caf: {name}{} has died or cannot be reached", host.unwrap_or_default());
                }
                world.begin_abort(1);
            }
        }
    }
}
