//! section/mod
