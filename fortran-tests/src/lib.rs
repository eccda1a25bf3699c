//! Builds and runs Fortran programs with the installed `caf` and `cafrun`.
