//! Measures a program's calls of the runtime, for `cafrun --profile`.
//!
//! The launcher preloads this library, so a job that is not profiled pays nothing. `entries` stands in for the
//! runtime's entry points, `call` forwards and times one call, and `recorder` keeps the totals, whose size does not
//! depend on how long the job runs. `session` sends them to the launcher when the image exits.

#![cfg(target_arch = "x86_64")]

mod call;
mod entries;
mod passes;
mod recorder;
mod session;
mod sizes;
mod timeline;
