//! Runs the real commands. Shell scripts stand in for images, and speak both protocols.

mod compiler;
mod endings;
mod hosts;
mod launch;
mod output;
mod placement;
mod pmi;
mod rigs;
mod self_start;
mod support;
