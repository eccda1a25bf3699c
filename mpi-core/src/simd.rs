//! Compiles one loop for several vector widths, and runs the widest that the CPU has.

/// Runs `work`, which must be an `#[inline(always)] move` closure: only inlined code gets the wider instructions.
#[inline(always)]
pub fn widest<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    match x86::level() {
        // SAFETY: `level` found the features that this function enables.
        x86::AVX512 => return unsafe { x86::avx512(work) },
        // SAFETY: likewise.
        x86::AVX2 => return unsafe { x86::avx2(work) },
        _ => {}
    }
    work()
}

/// A loop that vectors cannot do, and whose steps are so short that a branch after each would set the pace.
#[inline(always)]
pub fn unrolled(count: usize, mut step: impl FnMut(usize)) {
    let mut done = 0;
    while done + 4 <= count {
        step(done);
        step(done + 1);
        step(done + 2);
        step(done + 3);
        done += 4;
    }
    (done..count).for_each(step);
}

/// Asks to own the cache line at `address`, which need not be valid.
#[inline(always)]
pub(crate) fn prefetch_to_write<T>(address: *const T) {
    // SAFETY: a prefetch has no effect on the program, and CPUs that lack this one skip it.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) address, options(nostack, preserves_flags));
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// Copies 8 bytes from each of two addresses to 16 at `to`, with one store.
///
/// # Safety
/// The addresses are valid for those sizes.
#[inline(always)]
pub(crate) unsafe fn join_words(to: usize, first: usize, second: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        let words = [first, second].map(|from| (from as *const i64).read_unaligned());
        #[cfg(target_arch = "x86_64")]
        std::arch::x86_64::_mm_storeu_si128(to as _, std::arch::x86_64::_mm_set_epi64x(words[1], words[0]));
        #[cfg(not(target_arch = "x86_64"))]
        (to as *mut [i64; 2]).write_unaligned(words);
    }
}

#[inline(always)]
pub(crate) fn has_avx512() -> bool {
    #[cfg(target_arch = "x86_64")]
    return x86::level() == x86::AVX512;
    #[cfg(not(target_arch = "x86_64"))]
    false
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub(crate) fn has_only_avx2() -> bool {
    x86::level() == x86::AVX2
}

/// Runs `check` once for each width that this CPU has.
#[cfg(test)]
pub(crate) fn at_every_width(mut check: impl FnMut()) {
    #[cfg(target_arch = "x86_64")]
    {
        use std::sync::atomic::Ordering::Relaxed;
        static TURN: parking_lot::Mutex<()> = parking_lot::Mutex::new(());
        let _turn = TURN.lock();
        for level in x86::BASELINE..=x86::detect() {
            x86::LEVEL.store(level, Relaxed);
            check();
        }
    }
    #[cfg(not(target_arch = "x86_64"))]
    check();
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::is_x86_feature_detected as has;
    use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

    const UNKNOWN: u8 = 0;
    pub const BASELINE: u8 = 1;
    pub const AVX2: u8 = 2;
    pub const AVX512: u8 = 3;

    pub static LEVEL: AtomicU8 = AtomicU8::new(UNKNOWN);

    #[inline]
    pub fn level() -> u8 {
        match LEVEL.load(Relaxed) {
            UNKNOWN => detect(),
            level => level,
        }
    }

    #[cold]
    pub fn detect() -> u8 {
        // VBMI2 leaves out the first AVX-512 servers, whose clocks drop for the whole program after 512-bit work.
        let avx512 = has!("avx512f") && has!("avx512bw") && has!("avx512dq") && has!("avx512vl") && has!("avx512vbmi2");
        let level = match (has!("avx2"), avx512) {
            (true, true) => AVX512,
            (true, false) => AVX2,
            (false, _) => BASELINE,
        };
        LEVEL.store(level, Relaxed);
        level
    }

    #[target_feature(enable = "avx2")]
    pub fn avx2<R>(work: impl FnOnce() -> R) -> R {
        work()
    }

    #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl")]
    pub fn avx512<R>(work: impl FnOnce() -> R) -> R {
        work()
    }
}
