//! Character assignment: truncation, padding with blanks, and kinds 1 and 4.

use crate::element::{Class, Element};

pub struct Conversion {
    to: Element,
    from: Element,
}

impl Conversion {
    pub fn new(to: Element, from: Element) -> Option<Self> {
        let is_text = |element: Element| element.class == Class::Character && matches!(element.kind, 1 | 4);
        (is_text(to) && is_text(from)).then_some(Self { to, from })
    }

    /// `to` and `from` are disjoint arrays of `count` strings.
    pub unsafe fn apply(&self, to: *mut u8, from: *const u8, count: usize) {
        // SAFETY: the caller's promise; each character type has the size of its kind.
        unsafe {
            match (self.to.kind, self.from.kind) {
                (1, 1) => self.assign::<u8, u8>(to, from, count, |code| code),
                // gfortran's own assignment keeps the low byte of a character that kind 1 lacks.
                (1, _) => self.assign::<u8, u32>(to, from, count, |code| code as u8),
                (_, 1) => self.assign::<u32, u8>(to, from, count, u32::from),
                _ => self.assign::<u32, u32>(to, from, count, |code| code),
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
