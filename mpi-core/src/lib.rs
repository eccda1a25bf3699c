//! Communicators, windows, messages and collectives.

pub mod control;
pub mod heap;
pub mod pmi_line;
pub mod reduce;
pub mod section;
pub mod simd;
