//! The environment variables that concern Fortran. The others are in [`mpi_core::settings`].

use mpi_core::settings::Setting;

/// Whether the memory that the program allocates is placed where other processes can load and store it.
pub const HEAP: Setting = Setting { name: "CAF_HEAP", choices: &["shared", "private"] };
/// The kind of 16-byte reals in reductions.
pub const WIDE_REAL: Setting = Setting { name: "CAF_WIDE_REAL", choices: &["auto", "10", "16"] };
/// The major version of the gfortran that compiled the program.
pub const GFORTRAN: Setting =
    Setting { name: "CAF_GFORTRAN_VERSION", choices: &["auto", "11", "12", "13", "14", "15", "16"] };

pub const ALL: [Setting; 3] = [HEAP, WIDE_REAL, GFORTRAN];
