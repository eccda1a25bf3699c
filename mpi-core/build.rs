//! Compiles the reductions of the floating-point types that Rust lacks.

fn main() {
    println!("cargo::rerun-if-changed=c");
    cc::Build::new().file("c/wide_reduce.c").flag("-fvisibility=hidden").compile("mpi_core_wide");
}
