//! Describes, starts and supervises jobs.
//!
//! [`options`] turns words into a [`Job`], and [`run`] sees it through. The `host` module owns the processes and
//! descriptors of one machine and judges nothing. `coordinator`, `pmi` and `output` decide for the whole job, from
//! ranks and bytes alone. `supervisor` is the event loop between the two sides. When [`placement`] spreads a job over
//! hosts, `cluster` stands in for `host`, and an [`agent`] runs a `host` on each.

pub mod built_in;
mod cluster;
pub mod compiler;
mod coordinator;
mod gdb;
mod host;
pub mod installation;
pub mod job;
pub mod listing;
pub mod manual;
pub mod options;
mod output;
pub mod placement;
mod pmi;
pub mod profile;
mod self_start;
pub mod shell;
mod site;
pub mod source;
mod supervisor;
mod sys;

pub use cluster::agent;
pub use host::disregard_early_status_requests;
pub use job::Job;
pub use self_start::{serve_if_agent, start_self};
pub use supervisor::run;

/// Names the number of CPUs that the job may use on an image's host.
pub const HOST_CPUS_VARIABLE: &str = "CAF_HOST_CPUS";

/// Names an image's host as the user did, in a job that names hosts.
pub const HOST_VARIABLE: &str = "CAF_HOST";

/// Names the config file of a program that starts itself.
const CONFIG_VARIABLE: &str = "FOR_COARRAY_CONFIG_FILE";

/// The argument that makes `cafrun` an [`agent`].
pub const AGENT_OPTION: &str = "--agent";

/// A process's place in the job, from 0. Users see the image number, which is one more.
pub type Rank = usize;
