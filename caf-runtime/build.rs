//! Compiles the few lines that Rust cannot express.

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=c");
    let mut sources = std::fs::read_dir("c")?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    sources.retain(|path| path.extension().is_some_and(|extension| extension == "c"));
    sources.sort();
    // The number rises when programs that were linked before would no longer work.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libcaf_runtime.so.1");
    // Exit handlers and threads outlive a `dlclose`.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    cc::Build::new().files(sources).flag("-fvisibility=hidden").compile("caf_shims");
    Ok(())
}
