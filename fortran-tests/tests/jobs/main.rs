//! Tests of whole jobs that need more than a program's own checks.

mod c_interface;
mod clusters;
mod endings;
mod examples;
mod intel;
mod mpi;
mod mpi_clients;
mod network;
mod ordinary;
mod profile;
mod reports;
mod resources;
mod starting;

use fortran_tests::{Program, system_compiler};

/// A program of `jobs/`.
fn build(name: &str) -> Program {
    system_compiler().build(format!("fortran-tests/jobs/{name}.f90"), &[])
}
