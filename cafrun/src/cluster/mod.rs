//! Runs a job on several hosts. The launcher, or *root*, starts an *agent* on each, which runs that host's images.
//!
//! No image starts until every agent has answered. An agent kills its images when it loses the root.

mod agent;
mod channel;
mod command;
mod connection;
mod environment;
mod messages;
mod pulse;
mod root;
mod streams;
mod uplink;
pub mod wire;

pub use agent::agent;
pub use root::Cluster;

use crate::job::{Job, Method};

/// Whether the job needs agents, or can run as children of this process.
pub fn is_needed(job: &Job) -> bool {
    match &job.hosts[..] {
        [] => false,
        [host] => job.launch.method == Method::Fork || !command::is_this_machine(&host.name),
        _ => true,
    }
}
