//! This process's membership of its job.

use std::os::fd::OwnedFd;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, OnceLock};
use std::{fmt, io};

use crate::bootstrap::{self, Launch, Launcher};
use crate::collective::Registers;
use crate::deadlock::Detector;
use crate::host::{Host, Region};
use crate::lock::DistantLocks;
use crate::message::PostOffice;
use crate::network::Network;
use crate::placement::Placement;
use crate::rma::KernelCopier;
use crate::wait::Pace;
use crate::{Communicator, service};

/// A process within the job, counted from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Rank(pub u32);

impl Rank {
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl fmt::Display for Rank {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "rank {}", self.0)
    }
}

/// The job, as one of its processes sees it. Every method may be called from any thread.
pub struct World {
    rank: Rank,
    size: usize,
    everyone: OnceLock<Communicator>,
    pub(crate) pid: u32,
    pub(crate) placement: Placement,
    pub(crate) host: Host,
    pub(crate) region: Region,
    /// Only in a job of several hosts.
    pub(crate) network: OnceLock<Box<Network>>,
    pub(crate) pace: Pace,
    /// More work for every wait. It returns whether it did any.
    pub(crate) progress: OnceLock<fn() -> bool>,
    pub(crate) post: PostOffice,
    /// By rank, how often this process has synchronised with that one alone.
    pub(crate) meetings: Box<[AtomicU32]>,
    pub(crate) registers: Registers,
    pub(crate) detector: Detector,
    pub(crate) locks: DistantLocks,
    pub(crate) copier: KernelCopier,
    /// The socket to our own supervisor, if it started this process.
    pub(crate) control: Option<OwnedFd>,
    pub(crate) launcher: Option<Arc<dyn Launcher>>,
    /// Whether the launcher has said that every process has left.
    pub(crate) is_finished: AtomicBool,
}

impl World {
    /// Meets the job's other processes. A process does this once.
    pub fn join(launch: Option<Launch>) -> io::Result<&'static Self> {
        let launch = launch.unwrap_or_else(Launch::alone);
        let (placement, host, mut connection) = bootstrap::meet(&launch)?;
        let world: &Self = Box::leak(Box::new(Self {
            rank: launch.rank,
            size: launch.size,
            everyone: OnceLock::new(),
            pid: std::process::id(),
            region: Region::default(),
            network: OnceLock::new(),
            pace: Pace::new(&placement),
            progress: OnceLock::new(),
            post: PostOffice::default(),
            meetings: (0..launch.size).map(|_| AtomicU32::new(0)).collect(),
            registers: Registers::default(),
            detector: Detector::default(),
            locks: DistantLocks::default(),
            copier: KernelCopier::new(&host, launch.control.is_some())?,
            control: launch.control,
            launcher: launch.launcher,
            is_finished: AtomicBool::new(false),
            placement,
            host,
        }));
        if world.size > 1 {
            service::start(world, connection.as_mut().and_then(|connection| connection.lifeline.take()))?;
        } else {
            world.die_with_supervisor(true);
        }
        let mut everyone = Communicator::of_host(world);
        world.region.map(&world.host, &everyone)?;
        if let Some(connection) = connection {
            everyone = Communicator::of_job(&everyone).map_err(io::Error::other)?;
            let network = Network::new(connection.endpoint, world.host.cards(), world.rank, connection.secret)?;
            world.network.get_or_init(|| Box::new(network));
            world.ring_doorbell(world.rank);
        }
        world.everyone.get_or_init(|| everyone);
        Ok(world)
    }

    #[inline]
    pub fn rank(&self) -> Rank {
        self.rank
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.size
    }

    pub fn ranks(&self) -> impl Iterator<Item = Rank> + use<> {
        (0..self.size as u32).map(Rank)
    }

    /// Whether `rank` shares this process's host.
    #[inline]
    pub fn is_local(&self, rank: Rank) -> bool {
        self.placement.slot_of(rank).is_some()
    }

    /// The processes of this host, in rank order.
    pub fn neighbours(&self) -> &[Rank] {
        &self.placement.neighbours
    }

    /// Which of the job's commands this process runs, counted from 0, if the launcher tells.
    pub fn argument_set(&self) -> Option<i32> {
        self.launcher.as_ref()?.argument_set()
    }

    /// A random number that is the same in all processes of the job.
    pub fn seed(&self) -> u64 {
        let drawn = crate::host::random() | 1;
        self.host.common().seed.compare_exchange(0, drawn, Relaxed, Relaxed).map_or_else(|seed| seed, |_| drawn)
    }

    /// The communicator of all the job's processes, in rank order.
    pub fn communicator(&self) -> &Communicator {
        self.everyone.get().expect("`join` sets it")
    }
}
