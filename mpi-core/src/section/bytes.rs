//! `memmove`, with the method that suits the size. The figures are from a Zen 5, or without AVX-512 a Zen 3.

use std::ptr;

use super::line::{AtLeast, Mover};

/// Moves `bytes` from `from` to `to`, which may overlap.
///
/// # Safety
/// Both addresses are valid for `bytes`.
#[inline(always)]
pub unsafe fn move_bytes(to: usize, from: usize, bytes: usize) {
    // SAFETY: the caller vouches for both.
    unsafe {
        match bytes {
            8 => ptr::copy(from as *const u8, to as *mut u8, 8),
            4 => ptr::copy(from as *const u8, to as *mut u8, 4),
            _ => move_many(to, from, bytes),
        }
    }
}

/// As [`move_bytes`] if there are 4 to 64, which take less time than a call. Returns whether there were.
///
/// # Safety
/// As for `move_bytes`.
#[inline(always)]
pub unsafe fn move_few(to: usize, from: usize, bytes: usize) -> bool {
    // SAFETY: the caller vouches for both, and each mover suits its sizes.
    unsafe {
        match bytes {
            16..=32 => AtLeast::<16>(bytes).move_one(to, from),
            8..16 => AtLeast::<8>(bytes).move_one(to, from),
            33..=64 => AtLeast::<32>(bytes).move_one(to, from),
            4..8 => AtLeast::<4>(bytes).move_one(to, from),
            _ => return false,
        }
    }
    true
}

/// As [`move_bytes`], for a size that is seldom a scalar's.
#[inline(never)]
pub(super) unsafe extern "C" fn move_many(to: usize, from: usize, bytes: usize) {
    // SAFETY: the caller vouches for both, and the special methods get disjoint memory.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        if bytes >= x86::BLOCK && to.abs_diff(from) >= bytes && x86::copy(to, from, bytes) {
            return;
        }
        ptr::copy(from as *const u8, to as *mut u8, bytes);
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;
    use std::ptr;

    use crate::simd;

    const LINE: usize = 64;
    pub const BLOCK: usize = 4 * LINE;
    /// Beyond the first-level cache, `rep movsb` saves reading the target: 14 against 17 microseconds for 1 MiB.
    /// Below it, a loop of vectors starts sooner: 16 against 27 nanoseconds for 4 KiB.
    const STRING: usize = 32 << 10;
    /// Without AVX-512 the loop wins up to the size of the second-level cache: 6 against 10 microseconds for 256 KiB.
    const NARROW_STRING: usize = 512 << 10;
    /// A copy this large leaves little in the cache, so it is faster to bypass it. glibc waits for a size that it
    /// derives from the whole socket's cache, 288 MiB, but streaming wins by 12% at 16 MiB and loses at 8.
    const STREAMING: usize = 16 << 20;

    /// Copies between disjoint memory of at least [`BLOCK`] bytes, unless `memmove` is as good.
    #[inline(always)]
    pub unsafe fn copy(to: usize, from: usize, bytes: usize) -> bool {
        let ahead = to.wrapping_sub(from) % 4096;
        // SAFETY: the caller vouches for the memory, and each function runs only on a CPU with its features.
        unsafe {
            match bytes {
                STREAMING.. => stream(to, from, bytes),
                ..STRING if simd::has_avx512() => by_wide_vectors(to, from, bytes),
                // Loads would wait for stores to the same offset of another page. `memmove` then goes backwards.
                ..NARROW_STRING if simd::has_only_avx2() && !(1..BLOCK).contains(&ahead) => {
                    by_narrow_vectors(to, from, bytes)
                }
                _ if !simd::has_avx512() => return false,
                // Some CPUs take a slow path when the target is just ahead of the source within a page.
                _ if (1..LINE).contains(&ahead) => return false,
                _ => by_string(to, from, bytes),
            }
        }
        true
    }

    #[target_feature(enable = "avx512f")]
    unsafe extern "C" fn by_wide_vectors(to: usize, from: usize, bytes: usize) {
        // SAFETY: the caller vouches for the memory.
        unsafe { by_vectors::<__m512i>(to, from, bytes) }
    }

    #[target_feature(enable = "avx2")]
    unsafe extern "C" fn by_narrow_vectors(to: usize, from: usize, bytes: usize) {
        // SAFETY: the caller vouches for the memory.
        unsafe { by_vectors::<__m256i>(to, from, bytes) }
    }

    #[inline(always)]
    unsafe fn by_vectors<Vector>(to: usize, from: usize, bytes: usize) {
        let width = size_of::<Vector>();
        // SAFETY: every vector lies within the caller's bytes, of which there is at least a block.
        let vector = |at: usize| unsafe {
            ((to + at) as *mut Vector).write_unaligned(((from + at) as *const Vector).read_unaligned())
        };
        let block = |at: usize| (0..BLOCK / width).for_each(|index| vector(at + index * width));
        vector(0);
        let mut at = to.wrapping_neg() % width;
        while at + BLOCK < bytes {
            // Otherwise the compiler turns the loop back into a call of `memcpy`.
            // SAFETY: it is empty.
            unsafe { std::arch::asm!("/* {} */", inout(reg) at, options(nomem, nostack, preserves_flags)) };
            block(at);
            at += BLOCK;
        }
        block(bytes - BLOCK);
    }

    unsafe fn by_string(to: usize, from: usize, bytes: usize) {
        let head = to.wrapping_neg() % LINE;
        // SAFETY: the first line and the aligned rest make up the caller's bytes.
        unsafe {
            ptr::copy_nonoverlapping(from as *const u8, to as *mut u8, LINE);
            std::arch::asm!(
                "rep movsb",
                inout("rdi") to + head => _, inout("rsi") from + head => _, inout("rcx") bytes - head => _,
                options(nostack, preserves_flags),
            );
        }
    }

    #[cold]
    unsafe fn stream(to: usize, from: usize, bytes: usize) {
        macro_rules! streamer {
            ($name:ident, $feature:literal, $width:literal, $store:ident, $load:ident) => {
                #[target_feature(enable = $feature)]
                unsafe fn $name(to: usize, from: usize, part: std::ops::Range<usize>) {
                    for at in part.step_by($width) {
                        // SAFETY: it is an aligned vector of the caller's.
                        unsafe { $store((to + at) as _, $load((from + at) as _)) };
                    }
                }
            };
        }
        streamer!(wide, "avx512f", 64, _mm512_stream_si512, _mm512_loadu_si512);
        streamer!(narrow, "avx2", 32, _mm256_stream_si256, _mm256_loadu_si256);
        streamer!(plain, "sse2", 16, _mm_stream_si128, _mm_loadu_si128);
        let head = to.wrapping_neg() % LINE;
        let tail = bytes - (bytes - head) % LINE;
        // SAFETY: head, whole cache lines and tail make up the caller's bytes, and the streamed stores are aligned.
        unsafe {
            ptr::copy_nonoverlapping(from as *const u8, to as *mut u8, head);
            if simd::has_avx512() {
                wide(to, from, head..tail);
            } else if simd::has_only_avx2() {
                narrow(to, from, head..tail);
            } else {
                plain(to, from, head..tail);
            }
            // Without this, a later release would not publish the streamed stores.
            _mm_sfence();
            ptr::copy_nonoverlapping((from + tail) as *const u8, (to + tail) as *mut u8, bytes - tail);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_method_moves_exactly_its_bytes() {
        let pattern: Vec<u8> = (0..251).collect::<Vec<_>>().repeat(70_000);
        crate::simd::at_every_width(|| {
            for bytes in (0..700).chain([4096, 32_767, 32_768, 100_003, (16 << 20) + 77]) {
                for (to, from) in
                    [(0, 0), (1, 0), (17, 40), (63, 5)].into_iter().take(if bytes > 1 << 20 { 2 } else { 4 })
                {
                    let mut target = vec![255; bytes + 128];
                    // SAFETY: both vectors have room.
                    unsafe { move_bytes(target.as_mut_ptr() as usize + to, pattern.as_ptr() as usize + from, bytes) };
                    let mut again = vec![255; bytes.min(128) + 128];
                    // SAFETY: it moves at most 64 bytes.
                    if unsafe { move_few(again.as_mut_ptr() as usize + to, pattern.as_ptr() as usize + from, bytes) } {
                        assert_eq!(again, target);
                    }
                    assert!(target[to..][..bytes] == pattern[from..][..bytes], "{bytes} bytes");
                    assert!(target[..to].iter().chain(&target[to + bytes..]).all(|&byte| byte == 255), "{bytes} bytes");
                }
            }
        });
    }
}
