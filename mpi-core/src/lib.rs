//! Communicators, windows, messages and collectives for the processes of a job. It knows no Fortran.
//!
//! A process joins its job once, and gets the [`World`]. Started by no launcher, it is a job of one:
//!
//! ```
//! use mpi_core::{Launch, Window, World};
//!
//! let world = World::join(Launch::detect()?)?;
//! let everyone = world.communicator();
//!
//! let mut cell = 0u64;
//! let window = Window::new(world, &raw mut cell as usize, size_of::<u64>());
//! window.publish(everyone)?;
//!
//! let neighbour = everyone.members()[(everyone.position() + 1) % everyone.size()];
//! // SAFETY: the window covers eight bytes on every rank, and nobody reads them before the barrier.
//! unsafe { world.write(neighbour, window.base(neighbour).unwrap(), &42u64.to_ne_bytes())? };
//! everyone.barrier()?;
//! assert_eq!(cell, 42);
//! world.stop(0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A [`Rank`] names a process within the job. A *position* is its index within a [`Communicator`].

mod bootstrap;
mod collective;
mod communicator;
pub mod control;
mod counter;
mod deadlock;
mod dynamic;
mod ending;
mod error;
pub mod heap;
mod host;
mod lock;
mod message;
pub mod mpi;
mod network;
mod pairwise;
mod placement;
pub mod pmi_line;
pub mod reduce;
mod rma;
pub mod section;
mod service;
pub mod settings;
pub mod simd;
mod wait;
mod window;
pub mod wire;
mod word;
mod world;

pub use bootstrap::{Launch, host_name};
pub use collective::{Operation, Reduction, Signature};
pub use communicator::Communicator;
pub use deadlock::{Awaited, Observer, threads::all as threads};
pub use ending::{SECONDS_TO_REPORT, State};
pub use error::{Error, Result};
pub use lock::{Locked, Unlocked};
pub use network::Traffic;
pub use rma::mappings;
pub use window::Window;
pub use word::Update;
pub use world::{Rank, World};

/// The atomics of the shared-memory protocols, which loom replaces in its models.
mod atomic {
    #[cfg(all(loom, test))]
    pub use loom::sync::atomic::{AtomicU32, AtomicU64, fence};
    #[cfg(not(all(loom, test)))]
    pub use std::sync::atomic::{AtomicU32, AtomicU64, fence};
}
