//! Starts the runtime, on whichever call comes first.

use std::io;
use std::sync::OnceLock;

use mpi_core::{Launch, Traffic, World};

use crate::{malloc, settings, termination};

static WORLD: OnceLock<&'static World> = OnceLock::new();

#[inline]
pub fn world() -> &'static World {
    WORLD.get_or_init(|| start().unwrap_or_else(|error| termination::fail_to_start(&error)))
}

fn start() -> io::Result<&'static World> {
    cafrun::serve_if_agent();
    let launch = Launch::detect()?;
    for setting in mpi_core::settings::ALL.iter().chain(&settings::ALL) {
        setting.get()?;
    }
    if launch.is_none() {
        cafrun::start_self();
    }
    let programs_threads: Vec<_> = mpi_core::threads().collect();
    let world = World::join(launch)?;
    if world.size() > 1 && settings::HEAP.get()? == "shared" {
        malloc::redirect();
    }
    if std::env::var_os("CAF_VERBOSE").is_some_and(|value| value == "1") {
        // SAFETY: the function lasts as long as the process. It runs after the handler below.
        unsafe { libc::atexit(report_traffic) };
    }
    crate::operator::mark_x87_registers();
    crate::report::observe(world, &programs_threads);
    world.stop_at_exit();
    Ok(world)
}

extern "C" fn report_traffic() {
    let world = world();
    if let Some((Traffic { messages, bytes, peers }, provider)) = world.traffic() {
        let image = crate::error::image_number(world.rank());
        let line = format!(
            "caf: image {image} sent {messages} messages, {bytes} bytes, to {peers} images through provider {provider}"
        );
        termination::print_line(&[line.as_bytes()]);
    }
}
