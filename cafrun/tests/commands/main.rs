//! Runs the real commands. Shell scripts stand in for images, and speak both protocols.

mod compiler;
mod endings;
mod launch;
mod output;
mod pmi;
mod self_start;
mod support;
