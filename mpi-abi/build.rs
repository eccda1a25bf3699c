//! Gives the library the name that MPICH's has.

fn main() {
    // Threads outlive a `dlclose`.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libmpi.so.12,-z,nodelete");
}
