//! Finds the tree of libraries and headers that belongs to the running command.
//!
//! The command usually lies in the tree's `bin`. `cargo install` keeps nothing but executables, so those carry the tree
//! as a [`Bundle`] and unpack it when it is first needed. A bundle's folder is named for its contents and never changes,
//! so a program keeps the runtime that it was linked to, whatever is installed later.

use crate::sys;
use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

const PACKAGE: &str = "caf-runtime";

pub struct Bundle {
    /// Differs whenever the contents do.
    pub name: &'static str,
    /// Each has a path within the tree, and follows its folder.
    pub entries: &'static [(&'static str, Content)],
}

pub enum Content {
    Folder,
    File(&'static [u8]),
    Link(&'static str),
}

static BUNDLE: OnceLock<Bundle> = OnceLock::new();

/// Only executables hold a bundle, so that the libraries within it can depend on this one.
pub fn carry(bundle: Option<Bundle>) {
    if let Some(bundle) = bundle {
        BUNDLE.get_or_init(|| bundle);
    }
}

pub(crate) fn own_path() -> Result<PathBuf, String> {
    std::env::current_exe().map_err(|error| format!("cannot find my own location: {}", sys::reason(&error)))
}

/// The folder that holds `lib` and `include`.
pub fn prefix() -> Result<PathBuf, String> {
    let executable = own_path()?;
    let commands = executable.parent().unwrap_or(Path::new("/"));
    let root = commands.parent().unwrap_or(commands);
    let Some(bundle) = BUNDLE.get() else { return Ok(root.into()) };
    // Beside the commands comes first, since whoever can reach them, on any host, can then reach the libraries.
    let homes = [Some(root.join("lib")), user_data()].into_iter().flatten();
    let trees: Vec<_> = homes.map(|home| home.join(PACKAGE).join(bundle.name)).collect();
    if let Some(tree) = trees.iter().find(|tree| tree.is_dir()) {
        return Ok(tree.clone());
    }
    let mut problems = Vec::new();
    for tree in trees {
        match bundle.unpack(&tree, commands) {
            Ok(()) => return Ok(tree),
            Err(error) => problems.push(format!("{tree:?}: {}", sys::reason(&error))),
        }
    }
    Err(format!("cannot unpack the runtime to {}; set XDG_DATA_HOME to a writable folder", problems.join(", or to ")))
}

/// Checks that a path stays whole in one of the dynamic loader's lists, which have no way to quote their `separators`.
pub(crate) fn loadable(path: PathBuf, separators: &[char]) -> Result<PathBuf, String> {
    match path.to_string_lossy().chars().find(|letter| separators.contains(letter)) {
        Some(separator) => Err(format!("the loader would split {path:?} at {separator:?}: move the installation")),
        None => Ok(path),
    }
}

fn user_data() -> Option<PathBuf> {
    let absolute = |name| sys::setting(name).map(PathBuf::from).filter(|path| path.is_absolute());
    absolute("XDG_DATA_HOME").or_else(|| Some(absolute("HOME")?.join(".local/share")))
}

impl Bundle {
    /// The tree appears whole or not at all, however many commands on however many hosts try at once.
    fn unpack(&self, tree: &Path, commands: &Path) -> io::Result<()> {
        let home = tree.parent().expect("a tree is within a folder");
        fs::create_dir_all(home)?;
        let draft =
            tempfile::Builder::new().prefix(".draft").permissions(Permissions::from_mode(0o755)).tempdir_in(home)?;
        for (path, content) in self.entries {
            let path = draft.path().join(path);
            match content {
                Content::Folder => fs::create_dir(path)?,
                Content::File(bytes) => {
                    let mut file = File::create(path)?;
                    file.write_all(bytes)?;
                    // Otherwise a crash could leave a short file in a tree that is never written again.
                    file.sync_all()?;
                }
                Content::Link(target) => symlink(target, path)?,
            }
        }
        // The MPI library and its `mpiexec` look for the launcher here.
        fs::create_dir(draft.path().join("bin"))?;
        for name in ["caf", "cafrun"] {
            symlink(commands.join(name), draft.path().join("bin").join(name))?;
        }
        fs::rename(&draft, tree).or_else(|error| if tree.is_dir() { Ok(()) } else { Err(error) })
    }
}
