//! What a member does for those who cannot reach its memory themselves. A request starts with a wish and the address of
//! the owner's [`Control`], and an empty answer refuses it.

use super::{Control, accumulate, lock};
use crate::Rank;
use crate::rma::{Use, checked};
use crate::section::Section;
use crate::wire::unpack;

pub const LOCK: usize = 0;
pub const UNLOCK: usize = 1;
pub const ACCUMULATE: usize = 2;

pub fn answer(from: Rank, request: &[u8]) -> Vec<u8> {
    let serve = || {
        let ([wish, address], request) = unpack(request)?;
        checked(&Section::scalar(address, size_of::<Control>()), Use::Write)?;
        // SAFETY: the memory is checked, and a member of the window vouches for its use.
        let control = unsafe { (address as *const Control).as_ref()? };
        match wish {
            LOCK => lock::serve_lock(from, &control.lock, request),
            UNLOCK => lock::serve_unlock(&control.lock, request),
            _ => accumulate::serve(&control.guard, request),
        }
    };
    serve().unwrap_or_default()
}
