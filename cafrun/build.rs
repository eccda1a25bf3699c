//! Writes `bundle.rs`, the expression for the tree that the commands carry. See `src/installation.rs`.
//!
//! The libraries depend on this package, so they cannot be its dependencies. A second cargo builds them instead, without
//! the feature that leads here.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

/// What the tree is made from.
const SOURCES: &str = "Cargo.lock Cargo.toml caf-profile caf-runtime cafrun include mpi-abi mpi-core packaging";

fn main() -> io::Result<()> {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    println!("cargo::rerun-if-changed=build.rs");
    // Tests and linters use the debug profile, and must not pay for a second build.
    let is_wanted =
        env::var_os("CARGO_FEATURE_BUNDLE").is_some() && env::var("PROFILE").is_ok_and(|it| it == "release");
    fs::write(out.join("bundle.rs"), if is_wanted { bundle(&out)? } else { "None".into() })
}

fn bundle(out: &Path) -> io::Result<String> {
    SOURCES.split(' ').for_each(|source| println!("cargo::rerun-if-changed=../{source}"));
    let (target, tree) = (env::var("TARGET").expect("cargo sets it"), out.join("tree"));
    let mut cargo = Command::new(env::var_os("CARGO").expect("cargo sets it"));
    cargo.args("build --release --locked -p caf-runtime -p caf-profile -p mpi-abi --target".split(' ')).arg(&target);
    // The first cargo has locked its own directories.
    cargo.env("CARGO_TARGET_DIR", out.join("target")).env("CARGO_BUILD_BUILD_DIR", out.join("target"));
    run(cargo.env_remove("CARGO_FEATURE_BUNDLE"))?;
    if tree.exists() {
        fs::remove_dir_all(&tree)?;
    }
    run(Command::new("../packaging/install-libraries")
        .arg(out.join("target").join(target).join("release"))
        .arg(&tree))?;

    let (mut entries, mut hasher) = (String::new(), DefaultHasher::new());
    for entry in walkdir::WalkDir::new(&tree).min_depth(1).sort_by_file_name() {
        let entry = entry?;
        let path = entry.path().strip_prefix(&tree).expect("the walk stays in the tree");
        let content = if entry.path_is_symlink() {
            format!("Link({:?})", fs::read_link(entry.path())?)
        } else if entry.file_type().is_dir() {
            "Folder".into()
        } else {
            fs::read(entry.path())?.hash(&mut hasher);
            format!("File(include_bytes!({:?}))", Path::new("tree").join(path))
        };
        entries += &format!("({path:?}, cafrun::installation::Content::{content}),\n");
    }
    entries.hash(&mut hasher);
    let name = format!("{}-{:016x}", env!("CARGO_PKG_VERSION"), hasher.finish());
    Ok(format!("Some(cafrun::installation::Bundle {{ name: {name:?}, entries: &[\n{entries}] }})"))
}

fn run(command: &mut Command) -> io::Result<()> {
    // Cargo reads this script's standard output as instructions.
    let status = command.stdout(io::stderr()).status()?;
    if status.success() { Ok(()) } else { Err(io::Error::other(format!("{command:?} failed: {status}"))) }
}
