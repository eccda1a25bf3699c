//! This process's membership of its job.

use std::os::fd::OwnedFd;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::{fmt, io};

use crate::bootstrap::{self, Launch};
use crate::host::{Host, Region};
use crate::message::PostOffice;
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
    pub(crate) host: Host,
    pub(crate) region: Region,
    pub(crate) pace: Pace,
    pub(crate) post: PostOffice,
    /// By rank, how often this process has synchronised with that one alone.
    pub(crate) meetings: Box<[AtomicU32]>,
    pub(crate) copier: KernelCopier,
    /// The socket to our own supervisor, if it started this process.
    pub(crate) control: Option<OwnedFd>,
}

impl World {
    /// Meets the job's other processes. A process does this once.
    pub fn join(launch: Option<Launch>) -> io::Result<&'static Self> {
        let mut launch = launch.unwrap_or_else(Launch::alone);
        let host = bootstrap::meet(&mut launch)?;
        let world: &Self = Box::leak(Box::new(Self {
            rank: launch.rank,
            size: launch.size,
            everyone: OnceLock::new(),
            pid: std::process::id(),
            region: Region::default(),
            pace: Pace::new(host.size()),
            post: PostOffice::default(),
            meetings: (0..launch.size).map(|_| AtomicU32::new(0)).collect(),
            copier: KernelCopier::new(&host, launch.control.is_some())?,
            control: launch.control,
            host,
        }));
        world.everyone.get_or_init(|| Communicator::of_job(world));
        if world.size > 1 {
            service::start(world)?;
            world.region.map(&world.host, world.communicator())?;
        } else {
            world.die_with_supervisor(true);
        }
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
