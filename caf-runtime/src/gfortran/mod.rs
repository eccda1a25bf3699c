//! The `_gfortran_caf_*` entry points, for gfortran 11 to 16. Differences between those versions end here.
//!
//! # Safety
//! Every entry point has one condition, which the `SAFETY` notes call *the ABI*: its arguments are those that gfortran
//! generates for a statement. Tokens then come from `register`, descriptors describe the program's memory, and absent
//! optional arguments are null.

mod accessor;
mod allocation;
mod broadcast;
mod collectives;
mod component;
mod descriptor;
mod lifecycle;
mod memory;
mod random;
mod reference;
mod result;
mod sections;
mod span;
mod synchronization;
mod teams;
mod tiers;
mod token;
mod variables;
mod version;
