//! Describes, starts and supervises jobs.
