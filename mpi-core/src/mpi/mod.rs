//! MPI's own semantics, on the same routes, collectives and waiting as the rest of this crate. One thread at a time may
//! call it. A program that uses none of it links none of it.

pub mod datatype;
mod error;
pub mod file;
mod group;
pub mod op;
pub mod window;

use std::sync::OnceLock;

pub use datatype::{Data, Datatype};
mod collectives;
mod comm;
pub mod matching;
pub mod spawn;
pub mod topology;
mod trees;

pub use collectives::{Root, Transfer, to_each};
pub use comm::Comm;
pub use error::{Class, Error, Result};
pub use group::{Group, Process};
pub use op::{Combiner, Op};
pub use topology::Topology;

use crate::World;

static WORLD: OnceLock<&'static World> = OnceLock::new();

/// The outcome of a receive, a probe or a file access.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Status {
    pub source: usize,
    pub tag: i32,
    pub bytes: usize,
}

pub fn init(world: &'static World) {
    WORLD.get_or_init(|| world);
    world.progress.get_or_init(|| matching::progress);
}

#[inline]
pub fn world() -> &'static World {
    WORLD.get().expect("`init` comes first")
}

/// Hands over a message from a process of another job. Any thread may call it.
pub fn deliver(message: Vec<u8>) {
    world().post(world().rank(), crate::message::Kind::Tagged, 0, &message).expect("a process can reach itself");
}
