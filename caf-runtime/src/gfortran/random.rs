//! RANDOM_INIT (Fortran 2018, 16.9.155), which seeds libgfortran's generator. It is not collective.

use std::ffi::c_int;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::descriptor::{Descriptor, Header, OwnedDescriptor};
use crate::runtime::world;

unsafe extern "C" {
    fn caf_random_seed(size: Option<&mut c_int>, put: Option<Descriptor>);
}

/// The finaliser of SplitMix64 (Steele, Lea and Flood, 2014). It is one-to-one, so different inputs stay different.
fn mix(mut bits: u64) -> u64 {
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

#[unsafe(no_mangle)]
extern "C" fn _gfortran_caf_random_init(repeatable: bool, image_distinct: bool) {
    /// Counted apart, so that calls with IMAGE_DISTINCT on some images do not put the others out of step.
    static CALLS: [AtomicU64; 2] = [AtomicU64::new(0), AtomicU64::new(0)];
    let world = world();
    let call = || mix(world.seed() ^ mix(CALLS[usize::from(image_distinct)].fetch_add(1, Relaxed)));
    let image = if image_distinct { u64::from(world.rank().0) + 1 } else { 0 };
    let key = mix(if repeatable { 1 } else { call() } ^ (image << 32));

    let mut size = 0;
    // SAFETY: it only stores the size of a seed.
    unsafe { caf_random_seed(Some(&mut size), None) };
    let word = |index: u64| {
        (mix(key.wrapping_add((index / 2).wrapping_mul(0x9e37_79b9_7f4a_7c15))) >> (index % 2 * 32)) as u32
    };
    let seed: Vec<u32> = (0..size as u64).map(word).collect();
    let mut storage = OwnedDescriptor::zeroed();
    let mut put = storage.get();
    *put.header_mut() = Header { element_bytes: 4, rank: 1, type_code: 1, ..Header::default() };
    put.describe_packed(seed.as_ptr() as usize, 1, [seed.len()]);
    // SAFETY: `put` describes `seed`, which has that size.
    unsafe { caf_random_seed(None, Some(put)) };
}
