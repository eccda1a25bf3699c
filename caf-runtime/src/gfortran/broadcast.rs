//! CO_BROADCAST.
//!
//! A derived type with allocatable components comes as one call for each component, and those calls have faults. A
//! string is wrapped in a second descriptor. A component that has allocatable components itself is then passed once
//! more, whole, which would overwrite their addresses with the source's.

use std::cell::LazyCell;
use std::ffi::c_int;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use mpi_core::heap;
use mpi_core::section::Section;

use super::collectives::element_of;
use super::descriptor::{Descriptor, Header};
use super::{memory, span};
use crate::element::{Class, Element};
use crate::error::{Error, Result};
use crate::status::Status;
use crate::team::Image;
use crate::{collective, malloc};

const WORD: usize = size_of::<usize>();
/// The most allocatable components that a nested component may have, at any depth.
const REMEMBERED: usize = 4096;

/// The blocks that were last broadcast, in a ring. Collectives are for one thread at a time.
static BLOCKS: [AtomicUsize; REMEMBERED] = [const { AtomicUsize::new(0) }; REMEMBERED];
static BLOCK_COUNT: AtomicUsize = AtomicUsize::new(0);

/// Numbers can look like addresses, so the C library's blocks count only where they are the rule.
#[inline]
fn may_be_block(address: usize) -> bool {
    memory::could_be_block(address) && (heap::owns(address) || !malloc::is_redirected())
}

#[inline]
fn remember(address: usize) {
    if may_be_block(address) && !memory::is_on_stack(address) {
        let count = BLOCK_COUNT.load(Relaxed);
        BLOCKS[count % REMEMBERED].store(address, Relaxed);
        BLOCK_COUNT.store(count + 1, Relaxed);
    }
}

fn sorted_blocks() -> Vec<usize> {
    let mut blocks: Vec<_> = BLOCKS.iter().take(BLOCK_COUNT.load(Relaxed)).map(|block| block.load(Relaxed)).collect();
    blocks.sort_unstable();
    blocks
}

/// The descriptor of a string component, if `data` only wraps one.
#[inline]
fn wrapped_string(data: Descriptor) -> Option<Descriptor> {
    let outer = data.header();
    let is_single = matches!(data.dimensions(), [line] if (line.stride, line.lower, line.upper) == (1, 1, 1));
    // Above a thread's stack lie other mappings, and an array of one element may end one of them.
    let has_room = || memory::readable_bytes(outer.data, size_of::<Header>()) == size_of::<Header>();
    if !(is_single && outer.data.is_multiple_of(WORD) && memory::is_on_stack(outer.data) && has_room()) {
        return None;
    }
    // SAFETY: it is readable, and any bits are a header.
    let Header { data: text, element_bytes, version, rank, type_code, .. } =
        unsafe { (outer.data as *const Header).read_volatile() };
    let is_string = (element_bytes, version, rank, type_code) == (outer.element_bytes, 0, 0, 6);
    // SAFETY: it has just been recognised, and the caller's frame holds it.
    (is_string && (text == 0 || memory::is_readable(text))).then(|| unsafe { Descriptor::at(outer.data) })
}

/// Broadcasts objects of a derived type, except for the addresses of components that have just been broadcast.
#[inline(never)]
unsafe fn broadcast_objects(objects: &Section, element: Element, source: Image) -> Result<()> {
    let (mut kept, blocks) = (Vec::new(), LazyCell::new(sorted_blocks));
    if BLOCK_COUNT.load(Relaxed) != 0 && (objects.address() | objects.item()).is_multiple_of(WORD) {
        objects.for_each_run(|start, bytes| {
            // SAFETY: the words are the program's objects.
            let words = (start..start + bytes).step_by(WORD).map(|at| (at, unsafe { (at as *const usize).read() }));
            kept.extend(words.filter(|&(_, word)| may_be_block(word) && blocks.binary_search(&word).is_ok()));
        });
    }
    // SAFETY: the caller passes on the program's objects, and the kept words lie within them.
    unsafe {
        let outcome = collective::broadcast(objects, element, source);
        kept.into_iter().for_each(|(at, word)| (at as *mut usize).write(word));
        outcome
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn _gfortran_caf_co_broadcast(argument: Descriptor, source_image: c_int, stat: *mut c_int) {
    let string = wrapped_string(argument);
    let data = string.unwrap_or(argument);
    let (header, element, source) = (data.header(), element_of(data, &[]), Image(source_image));
    // A component that is not allocated comes as null.
    let mut section = Section::scalar(header.data, if header.data == 0 { 0 } else { header.element_bytes });
    data.push_dimensions(&mut section, span::in_broadcast(data));
    // SAFETY: the ABI.
    unsafe {
        let outcome = match element.class {
            _ if string.is_some() && header.data != 0 && element.bytes == 0 => Err(Error::invalid(
                "gfortran does not pass the length of a deferred-length component: give it a fixed length, or \
                 broadcast the components one by one",
            )),
            Class::Opaque => broadcast_objects(&section, element, source),
            _ => collective::broadcast(&section, element, source),
        };
        remember(header.data);
        Status::without_message(stat).report("CO_BROADCAST", outcome);
    }
}
