//! Starts the runtime, on whichever call comes first.

use std::io;
use std::sync::OnceLock;

use mpi_core::{Launch, World, settings};

use crate::{malloc, termination};

static WORLD: OnceLock<&'static World> = OnceLock::new();

#[inline]
pub fn world() -> &'static World {
    WORLD.get_or_init(|| start().unwrap_or_else(|error| termination::fail_to_start(&error)))
}

fn start() -> io::Result<&'static World> {
    let launch = Launch::detect()?;
    for setting in settings::ALL {
        setting.get()?;
    }
    if launch.is_none() {
        cafrun::start_self();
    }
    let world = World::join(launch)?;
    if world.size() > 1 && settings::HEAP.get()? == "shared" {
        malloc::redirect();
    }
    world.stop_at_exit();
    Ok(world)
}
