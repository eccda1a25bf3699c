//! heap/mod
