//! Character assignment: truncation, padding with blanks, and kinds 1 and 4.

use mpi_core::section::copy_strided;

use crate::element::{Class, Element};

/// Bytes of blanks that are written at a time.
const BLANKS: usize = 1024;
/// Fewer strings are done sooner one by one.
const MANY: usize = 4;

pub struct Conversion {
    to: Element,
    from: Element,
}

impl Conversion {
    #[inline]
    pub fn new(to: Element, from: Element) -> Option<Self> {
        let is_text = |element: Element| element.class == Class::Character && matches!(element.kind, 1 | 4);
        (is_text(to) && is_text(from)).then_some(Self { to, from })
    }

    /// `to` and `from` are disjoint arrays of `count` strings.
    pub unsafe fn apply(&self, to: *mut u8, from: *const u8, count: usize) {
        // SAFETY: the caller's promise; each character type has the size of its kind.
        unsafe {
            match (self.to.kind, self.from.kind) {
                (1, 1) if count < MANY => self.assign::<u8, u8>(to, from, count, |code| code),
                (1, 1) => self.pad(to as usize, from as usize, count, &[b' '; BLANKS]),
                // gfortran's own assignment keeps the low byte of a character that kind 1 lacks.
                (1, _) => self.assign::<u8, u32>(to, from, count, |code| code as u8),
                (_, 1) => self.assign::<u32, u8>(to, from, count, u32::from),
                _ => self.pad(to as usize, from as usize, count, &[b' ' as u32; BLANKS / 4]),
            }
        }
    }

    /// For strings of one kind. The kept characters of all strings are one strided copy, and their blanks another.
    unsafe fn pad<T>(&self, to: usize, from: usize, count: usize, blanks: &[T]) {
        let (kept, step) = (self.to.bytes.min(self.from.bytes), self.to.bytes.cast_signed());
        // SAFETY: each copy stays within the strings, or within the blanks.
        unsafe {
            copy_strided(kept, count, (to, step), (from, self.from.bytes.cast_signed()));
            for start in (kept..self.to.bytes).step_by(BLANKS) {
                copy_strided(
                    BLANKS.min(self.to.bytes - start),
                    count,
                    (to + start, step),
                    (blanks.as_ptr() as usize, 0),
                );
            }
        }
    }

    unsafe fn assign<To: From<u8>, Source>(
        &self,
        to: *mut u8,
        from: *const u8,
        count: usize,
        recode: impl Fn(Source) -> To,
    ) {
        let length = self.to.bytes / size_of::<To>();
        let kept = length.min(self.from.bytes / size_of::<Source>());
        for string in 0..count {
            // SAFETY: the string is within both arrays, and each position within its string.
            unsafe {
                let to = to.add(string * self.to.bytes).cast::<To>();
                let from = from.add(string * self.from.bytes).cast::<Source>();
                (0..kept).for_each(|i| to.add(i).write_unaligned(recode(from.add(i).read_unaligned())));
                (kept..length).for_each(|i| to.add(i).write_unaligned(b' '.into()));
            }
        }
    }
}
