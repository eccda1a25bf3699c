//! Intel's `-coarray` options, which `caf` builds into a program and the program reads when it starts itself.
//!
//! Each option is kept word for word in an ELF note. Linkers and `strip` keep notes, and the loader maps them.

use crate::compiler::Stage;
use crate::{job, sys};
use std::ffi::{OsStr, OsString, c_int, c_void};
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;

/// The notes' owner. It fills the header up to the next four-byte boundary.
const OWNER: &[u8; 4] = b"CAF\0";
/// Other tools read the small numbers as their own types, whatever the owner.
const NOTE_TYPE: u32 = 0xcaf;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    Single,
    #[default]
    Shared,
    Distributed,
}

#[derive(Default)]
pub struct BuiltIn {
    pub mode: Mode,
    pub images: Option<usize>,
    pub config_file: Option<OsString>,
    words: Vec<Vec<u8>>,
}

impl BuiltIn {
    /// Separates these options from those for the compiler.
    pub fn from_arguments(arguments: &[OsString]) -> Result<(Self, Vec<OsString>), String> {
        let (mut built_in, mut others) = (Self::default(), Vec::new());
        for word in arguments {
            match word.as_bytes().starts_with(b"-coarray") {
                true => built_in.apply(word.as_bytes())?,
                false => others.push(word.clone()),
            }
        }
        Ok((built_in, others))
    }

    /// The options in the running executable, in the order in which they were linked.
    pub(crate) fn of_this_program() -> Result<Self, String> {
        let mut words = Vec::<Vec<u8>>::new();
        // SAFETY: `collect` gets the list that it expects, which outlives the call.
        unsafe { libc::dl_iterate_phdr(Some(collect), (&raw mut words).cast()) };
        let mut built_in = Self::default();
        words.iter().try_for_each(|word| built_in.apply(word))?;
        Ok(built_in)
    }

    fn apply(&mut self, word: &[u8]) -> Result<(), String> {
        let mut parts = word.splitn(2, |&byte| byte == b'=');
        let name = String::from_utf8_lossy(parts.next().unwrap_or_default());
        match (&*name, parts.next().map(OsStr::from_bytes)) {
            ("-coarray", keyword) => {
                let mode = match keyword.map_or(&b"shared"[..], OsStr::as_bytes) {
                    b"single" => Mode::Single,
                    b"shared" => Mode::Shared,
                    b"distributed" => Mode::Distributed,
                    _ => {
                        return Err(format!(
                            "-coarray takes single, shared or distributed, not {:?}",
                            keyword.unwrap_or_default()
                        ));
                    }
                };
                // As in ifx, `single` wins from any position.
                if self.mode != Mode::Single {
                    self.mode = mode;
                }
            }
            ("-coarray-num-images", count) => {
                let count = job::parse_count(count.unwrap_or_default());
                self.images = Some(count.map_err(|problem| format!("{name} {problem}"))?);
            }
            ("-coarray-config-file", path) => {
                let path = path.filter(|path| !path.is_empty());
                self.config_file = Some(path.ok_or_else(|| format!("{name} needs a file's name after ="))?.into());
            }
            _ => return Err(format!("unknown option {name:?} (see caf --help)")),
        }
        self.words.push(word.into());
        Ok(())
    }

    /// The note to assemble at this stage, if one is needed.
    pub fn note(&self, stage: Stage) -> io::Result<Option<Note>> {
        let is_default = self.mode == Mode::default() && self.images.is_none() && self.config_file.is_none();
        if self.words.is_empty() || stage == Stage::Query || (stage == Stage::Compile && is_default) {
            return Ok(None);
        }
        let mut source = String::from(".pushsection .note.caf,\"a\",%note\n.balign 4\n");
        for word in &self.words {
            let bytes: Vec<_> = OWNER.iter().chain(word).map(u8::to_string).collect();
            source +=
                &format!(".long {},{},{NOTE_TYPE}\n.byte {}\n.balign 4\n", OWNER.len(), word.len(), bytes.join(","));
        }
        source += ".popsection\n";
        if stage == Stage::Link {
            // An object without this section would make the stack executable.
            source += ".section .note.GNU-stack,\"\",%progbits\n";
        }
        // SAFETY: the name ends in NUL, and the new descriptor has no other owner.
        let mut file = File::from(unsafe { sys::owned(libc::memfd_create(c"caf-note".as_ptr(), 0)) }?);
        file.write_all(source.as_bytes())?;
        Ok(Some(Note { file, source }))
    }
}

/// Assembly source in a file without a name, which the compiler inherits and nobody has to remove.
pub struct Note {
    file: File,
    source: String,
}

impl Note {
    pub fn path(&self) -> String {
        format!("/proc/self/fd/{}", self.file.as_raw_fd())
    }

    /// The end of a shell command that supplies the same file.
    pub fn here_document(&self) -> String {
        format!(" {}<<'END'\n{}END", self.file.as_raw_fd(), self.source)
    }
}

/// Adds the words of the first loaded object, which is the executable, and ends the iteration.
///
/// # Safety
/// `info` comes from the loader, and `words` points to a `Vec<Vec<u8>>`.
unsafe extern "C" fn collect(info: *mut libc::dl_phdr_info, _: usize, words: *mut c_void) -> c_int {
    // SAFETY: the caller vouches for both pointers, and the loader for the number of headers.
    let (base, headers, words) = unsafe {
        let headers = std::slice::from_raw_parts((*info).dlpi_phdr, (*info).dlpi_phnum.into());
        ((*info).dlpi_addr, headers, &mut *words.cast::<Vec<Vec<u8>>>())
    };
    // Notes with another alignment are laid out differently, and have segments of their own.
    for header in headers.iter().filter(|header| header.p_type == libc::PT_NOTE && header.p_align == 4) {
        let start = base.wrapping_add(header.p_vaddr) as *const u8;
        // SAFETY: a note segment lies within a loaded one for `p_memsz` bytes, and nothing writes to it.
        let mut notes = unsafe { std::slice::from_raw_parts(start, header.p_memsz as usize) };
        while let Some((owner, content)) = take_note(&mut notes) {
            words.extend((owner == OWNER).then(|| content.to_vec()));
        }
    }
    1
}

/// Takes the first note's owner and content.
fn take_note<'a>(notes: &mut &'a [u8]) -> Option<(&'a [u8], &'a [u8])> {
    let mut field = |length: usize| notes.split_off(..length.next_multiple_of(4)).map(|padded| &padded[..length]);
    let mut number = || Some(u32::from_ne_bytes(field(4)?.try_into().ok()?) as usize);
    let (owner_length, content_length, _type) = (number()?, number()?, number()?);
    Some((field(owner_length)?, field(content_length)?))
}
