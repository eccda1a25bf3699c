//! Notices a host that has gone, or a link that is cut.
//!
//! Each host keeps an idle TCP connection to the next. The kernels answer each other's keep-alive probes, so a process
//! that is busy or suspended is not taken for lost. Nothing is ever accepted or read.

use std::io;
use std::net::{IpAddr, SocketAddr, TcpListener, TcpStream};
use std::time::{Duration, Instant};

use rustix::net::sockopt;

use super::Network;
use crate::{Rank, World};

const CONNECT_TIME: Duration = Duration::from_secs(8);
/// With these, a silent host is given up after 13 seconds.
const PROBE_IDLE: Duration = Duration::from_secs(3);
const PROBE_INTERVAL: Duration = Duration::from_secs(2);
const PROBES: u32 = 5;
/// How long a peer may take nothing before its host is checked.
const STALL_TIME: Duration = Duration::from_secs(10);

/// Listens for the rest of the process's life.
pub fn offer(ip: IpAddr) -> io::Result<SocketAddr> {
    Box::leak(Box::new(TcpListener::bind((ip, 0))?)).local_addr()
}

/// It becomes readable when the other end is lost.
pub fn attach(address: SocketAddr) -> io::Result<TcpStream> {
    let line = TcpStream::connect_timeout(&address, CONNECT_TIME)?;
    sockopt::set_socket_keepalive(&line, true)?;
    sockopt::set_tcp_keepidle(&line, PROBE_IDLE)?;
    sockopt::set_tcp_keepintvl(&line, PROBE_INTERVAL)?;
    sockopt::set_tcp_keepcnt(&line, PROBES)?;
    Ok(line)
}

impl Network {
    /// The peers that seem out of reach: those to which something was lost, and those on hosts that do not answer.
    pub fn take_suspects(&self, world: &World) -> Vec<Rank> {
        let mut stalled = Vec::new();
        let mut suspects = {
            let engine = &mut self.exchange.lock().engine;
            for rank in engine.backlog.clone() {
                let since = &mut engine.peer(rank).stalled_since;
                if world.is_gone(rank) {
                    engine.drop_peer(rank);
                } else if since.is_some_and(|since| since.elapsed() > STALL_TIME) {
                    *since = Some(Instant::now());
                    stalled.push(rank);
                }
            }
            std::mem::take(&mut engine.broken)
        };
        let is_silent = |&rank: &Rank| {
            let address = self.cards.of(world.placement.leader(world.placement.host_of(rank))).lifeline;
            address.is_some_and(|address| {
                attach(address).is_err_and(|error| error.kind() != io::ErrorKind::ConnectionRefused)
            })
        };
        suspects.extend(stalled.into_iter().find(is_silent));
        suspects
    }
}
