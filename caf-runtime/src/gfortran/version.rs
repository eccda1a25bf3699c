//! Which gfortran compiled the program, for the few calls whose arguments do not show it.

use std::sync::OnceLock;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use crate::settings;
use object::{Object, ObjectSection};

unsafe extern "C" {
    safe fn caf_linked_gfortran_major() -> usize;
}

/// The range that the program's own calls have proved.
static OLDEST: AtomicU8 = AtomicU8::new(11);
static NEWEST: AtomicU8 = AtomicU8::new(u8::MAX);

pub fn note_at_least(major: u8) {
    OLDEST.fetch_max(major, Relaxed);
}

#[inline]
pub fn note_at_most(major: u8) {
    if NEWEST.load(Relaxed) > major {
        NEWEST.store(major, Relaxed);
    }
}

/// Whether the compiler is `major` or newer, or `None` if nothing tells.
#[inline]
pub fn is_at_least(major: u8) -> Option<bool> {
    static STATED: OnceLock<Option<u8>> = OnceLock::new();
    static GUESSED: OnceLock<Option<u8>> = OnceLock::new();
    let stated = STATED.get_or_init(|| {
        let linked = u8::try_from(caf_linked_gfortran_major()).ok().filter(|&major| major != 0);
        settings::GFORTRAN.get().ok().and_then(|choice| choice.parse().ok()).or(linked)
    });
    let proved = OLDEST.load(Relaxed)..=NEWEST.load(Relaxed);
    match stated {
        Some(version) => Some(*version >= major),
        None if *proved.start() >= major => Some(true),
        None if *proved.end() < major => Some(false),
        None => {
            GUESSED.get_or_init(newest_in_executable).filter(|guess| proved.contains(guess)).map(|guess| guess >= major)
        }
    }
}

/// The `.comment` section names the compiler of every object that was linked, C ones too.
fn newest_in_executable() -> Option<u8> {
    let file = object::ReadCache::new(std::fs::File::open("/proc/self/exe").ok()?);
    let executable = object::read::elf::ElfFile64::<object::Endianness, _>::parse(&file).ok()?;
    newest_in_comment(&String::from_utf8_lossy(executable.section_by_name(".comment")?.data().ok()?))
}

fn newest_in_comment(comment: &str) -> Option<u8> {
    let major = |entry: &str| entry.strip_prefix("GCC: (")?.split_once(") ")?.1.split('.').next()?.parse().ok();
    comment.split('\0').filter_map(major).max()
}

#[test]
fn the_newest_compiler_in_a_comment_is_found() {
    let comment =
        "GCC: (Debian 12.2.0-14) 12.2.0\0GCC: (GNU) 16.1.1 20260501 (Red Hat 16.1.1-1)\0rustc version 1.95.0\0";
    assert_eq!(newest_in_comment(comment), Some(16));
    assert_eq!(newest_in_comment("clang version 22.1.0\0"), None);
}
