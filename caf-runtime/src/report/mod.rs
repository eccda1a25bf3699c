//! Tells the user where the program is: in an error, a crash or a deadlock, or on request.

pub mod crash;
mod deadlock;
pub mod place;
mod status;

use mpi_core::{Observer, World};

pub fn observe(world: &'static World, programs_threads: &[i32]) {
    let observer = Observer {
        trace: place::trace,
        describe: deadlock::describe,
        report: deadlock::report,
        name: |rank| format!("image {}", crate::error::image_number(rank)),
        show_status: status::show,
    };
    world.observe_waits(observer, programs_threads);
}
