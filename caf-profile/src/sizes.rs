//! How many bytes a call moves. Each function needs the arguments of an entry point that names it in `entries`.
//!
//! Arithmetic wraps, since a call that has failed with STAT= may leave any bounds.

use crate::call::Arguments;

#[derive(Clone, Copy)]
pub enum Size {
    /// The same in every call from this place in the program.
    Fixed(usize),
    Varying(usize),
}

impl Size {
    pub fn bytes(self) -> u64 {
        let (Self::Fixed(bytes) | Self::Varying(bytes)) = self;
        bytes as u64
    }
}

/// The types whose elements may have another length in the next call.
const CLASS: u8 = 7;
const CHARACTER: u8 = 6;

#[repr(C)]
struct Descriptor {
    data: usize,
    offset: isize,
    element_bytes: usize,
    version: i32,
    rank: u8,
    type_code: u8,
    span: isize,
}

fn triplet(first: isize, last: isize, step: isize) -> usize {
    last.wrapping_sub(first).wrapping_add(step).checked_div(step).unwrap_or(0).max(0) as usize
}

unsafe fn read<T>(address: usize) -> T {
    // SAFETY: callers pass only addresses within what the compiler has passed.
    unsafe { (address as *const T).read() }
}

/// `subscripts` is null, or has a vector or a triplet for each dimension.
unsafe fn described(descriptor: usize, subscripts: usize) -> Size {
    // SAFETY: the dimensions follow the header, and both lists have `rank` entries.
    unsafe {
        let Descriptor { element_bytes, rank, type_code, .. } = read(descriptor);
        let extent = |dimension: usize| {
            if subscripts == 0 {
                let [_, lower, upper] = read(descriptor + size_of::<Descriptor>() + 24 * dimension);
                return triplet(lower, upper, 1);
            }
            match read::<[isize; 4]>(subscripts + 32 * dimension) {
                [0, first, last, step] => triplet(first, last, step),
                [count, ..] => count as usize,
            }
        };
        match (rank, type_code) {
            (1.., _) | (_, CHARACTER | CLASS) => {
                Size::Varying((0..rank.into()).map(extent).fold(element_bytes, usize::wrapping_mul))
            }
            _ => Size::Fixed(element_bytes),
        }
    }
}

pub unsafe fn section(arguments: &Arguments) -> Size {
    // SAFETY: these are the remote side's descriptor and subscripts.
    unsafe { described(arguments.at(3), arguments.at(4)) }
}

pub unsafe fn local<const PLACE: usize>(arguments: &Arguments) -> Size {
    let descriptor = arguments.at(PLACE);
    // SAFETY: it is a descriptor, whose bounds are set if it has data.
    unsafe { if read::<usize>(descriptor) == 0 { Size::Varying(0) } else { described(descriptor, 0) } }
}

/// The size of an item of a reference chain, and the number of items unless it is a scalar. A bound that only the other
/// image knows counts as one item.
unsafe fn chain(mut link: usize) -> (usize, Option<usize>) {
    const COMPONENT: i32 = 0;
    const FIXED_ARRAY: i32 = 2;
    const VECTOR: u8 = 1;
    const FULL: u8 = 2;
    const RANGE: u8 = 3;
    const SINGLE: u8 = 4;
    let (mut item_bytes, mut items) = (0, None);
    while link != 0 {
        // SAFETY: the offsets are those of `caf_reference`, and only what a mode sets is read.
        unsafe {
            let kind: i32 = read(link + 8);
            for dimension in 0..if kind == COMPONENT { 0 } else { 15 } {
                let value = |index: usize| read::<isize>(link + 48 + 24 * dimension + 8 * index);
                let extent = match (read::<u8>(link + 24 + dimension), kind) {
                    (0, _) => break,
                    (SINGLE, _) => continue,
                    (VECTOR, _) => value(1) as usize,
                    (RANGE, _) | (FULL, FIXED_ARRAY) => triplet(value(0), value(1), value(2)),
                    _ => 1,
                };
                items = Some(extent.wrapping_mul(items.unwrap_or(1)));
            }
            (item_bytes, link) = (read(link + 16), read(link));
        }
    }
    (item_bytes, items)
}

pub unsafe fn put_by_reference(arguments: &Arguments) -> Size {
    // SAFETY: the value's descriptor comes before the chain.
    unsafe {
        match (local::<2>(arguments), chain(arguments.at(3))) {
            (Size::Fixed(_), (item_bytes, Some(items))) => Size::Varying(item_bytes.wrapping_mul(items)),
            (size, _) => size,
        }
    }
}

pub unsafe fn copy_by_reference(arguments: &Arguments) -> Size {
    // SAFETY: these are the two chains.
    let [to, from] = [2, 5].map(|place| unsafe { chain(arguments.at(place)) });
    Size::Varying(from.0.wrapping_mul(to.1.max(from.1).unwrap_or(1)))
}

/// The result or value of gfortran 15 and 16. For a string, the size that they pass is that of one character.
pub unsafe fn accessed(arguments: &Arguments) -> Size {
    // SAFETY: a length and a descriptor are valid if they are given.
    unsafe {
        match (arguments.at(4), arguments.at(6), arguments.at(7)) {
            (bytes, 0, 0) => Size::Fixed(bytes),
            (bytes, length, 0) => Size::Varying(bytes.wrapping_mul(read(length))),
            _ => local::<7>(arguments),
        }
    }
}

pub unsafe fn c_array(arguments: &Arguments) -> Size {
    // SAFETY: there are `rank` of `icaf_dimension`, each of which starts with its count.
    let counts = (0..arguments.at(6) as i32).map(|index| unsafe { read(arguments.at(5) + 24 * index as usize) });
    Size::Varying(counts.fold(arguments.at(4), usize::wrapping_mul))
}

pub fn c_reduction(arguments: &Arguments) -> Size {
    const BYTES_OF_TYPE: [usize; 6] = [1, 2, 4, 8, 4, 8];
    Size::Varying(arguments.at(1).wrapping_mul(*BYTES_OF_TYPE.get(arguments.at(2) as u32 as usize).unwrap_or(&0)))
}
