//! Tells REAL(10) from REAL(16) in CO_SUM, CO_MIN and CO_MAX, whose descriptors are the same.
//!
//! Kind 10 fills the low 10 of its 16 bytes and leaves the rest as it found them. So the evidence is:
//!
//! - Bits that are no x87 number mean kind 16.
//! - So does a thread that has never run an x87 instruction, unless the next rule says otherwise.
//! - Zeros where kind 16 keeps its exponent, or a value that lingers in an x87 register, mean kind 10.
//! - Values that read as zero in kind 10, such as small integers of kind 16, can be reduced as kind 16 whichever they
//!   are, if their sum keeps the low 10 bytes clear.
//!
//! Anything else is refused. Two rare kinds of data still mislead: subnormal kind 16 with nothing beside it that shows
//! its kind, and kind 10 with dirty padding that no image has computed with on the calling thread.

#[cfg(target_arch = "x86_64")]
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use mpi_core::reduce::Op;
use mpi_core::section::Section;

use super::Unsupported;

/// What one image's data shows. Images pool theirs by the maximum of each word, so that all reach one verdict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct WideEvidence(pub [i32; 6]);

// The words. The first four are 0 or 1.
const IS_16: usize = 0;
const IS_10: usize = 1;
const MAY_BE_10: usize = 2;
const HAS_LOW_BITS: usize = 3;
/// The place of the highest bit of any value read as kind 16, counted from that of the least subnormal.
const HIGHEST_BIT: usize = 4;
/// The place of the lowest bit, counted down from `PLACES`.
const LOWEST_BIT: usize = 5;

const PLACES: i32 = 1 << 16;
const X87_BITS: u128 = (1 << 80) - 1;
const FRACTION_BITS: u32 = 112;
const EXPONENT_MASK: i32 = 0x7fff;
const BIAS: i32 = 0x3fff;

impl WideEvidence {
    /// Looks at the argument of a reduction. Call it before anything that may use `long double`.
    ///
    /// # Safety
    /// `data` is readable, and holds reals or complex numbers of kind 10 or 16.
    pub unsafe fn gather(data: &Section) -> Self {
        let registers = x87_registers();
        let mut evidence = Self::default();
        data.for_each_run(|address, bytes| {
            for i in 0..bytes / size_of::<u128>() {
                // SAFETY: the value lies within the run.
                evidence.add(unsafe { (address as *const u128).add(i).read_unaligned() }, registers.as_ref());
            }
        });
        evidence
    }

    /// `registers` is `None` if the thread has not used them.
    pub(super) fn add(&mut self, bits: u128, registers: Option<&[u128; 8]>) {
        let mut note = |word: usize, value: i32| self.0[word] = self.0[word].max(value);
        let (low, low_exponent) = (bits & X87_BITS, (bits >> 64) as i32 & EXPONENT_MASK);
        // An x87 number spells out its leading bit.
        if cfg!(not(target_arch = "x86_64")) || (bits >> 63 & 1 == 1) != (low_exponent != 0) {
            return note(IS_16, 1);
        }
        let (exponent, fraction) = ((bits >> FRACTION_BITS) as i32 & EXPONENT_MASK, bits & ((1 << FRACTION_BITS) - 1));
        let is_subnormal = exponent == 0 && fraction != 0;
        let is_10 = match registers {
            Some(registers) => is_subnormal || (low != 0 && registers.contains(&low)),
            // A constant is copied without x87 instructions, and is most likely within the range of REAL(8).
            None => is_subnormal && (low_exponent - BIAS).abs() <= f64::MAX_EXP,
        };
        note(IS_10, is_10.into());
        note(MAY_BE_10, (registers.is_some() || (is_subnormal && low != 0)).into());
        note(HAS_LOW_BITS, (low != 0).into());
        let significand = fraction | u128::from(exponent != 0) << FRACTION_BITS;
        if significand != 0 && exponent != EXPONENT_MASK {
            note(HIGHEST_BIT, exponent.max(1) + significand.ilog2() as i32);
            note(LOWEST_BIT, PLACES - exponent.max(1) - significand.trailing_zeros() as i32);
        }
    }

    /// The kind to reduce with, from the pooled evidence of `images` images.
    pub fn kind(self, op: Op, images: usize) -> Result<u8, Unsupported> {
        let has = |word: usize| self.0[word] != 0;
        let carries = images.next_power_of_two().ilog2() as i32;
        let sum_span = self.0[HIGHEST_BIT] + carries - (PLACES - self.0[LOWEST_BIT]);
        let suits_both = !has(HAS_LOW_BITS) && (op != Op::Sum || sum_span <= FRACTION_BITS as i32 - 80);
        match (has(IS_10), has(IS_16)) {
            (true, false) => Ok(10),
            (false, is_16) if is_16 || !has(MAY_BE_10) || suits_both => Ok(16),
            _ => Err(Unsupported::WideKind),
        }
    }
}

/// The contents of the x87 registers, which outlast a pop, or `None` if this thread has never used them.
#[cfg(target_arch = "x86_64")]
fn x87_registers() -> Option<[u128; 8]> {
    let mut state = [0u128; 32];
    // SAFETY: the area has the 512 bytes and the alignment that FXSAVE needs, and every x86-64 CPU has the instruction.
    unsafe { std::arch::x86_64::_fxsave64(state.as_mut_ptr().cast()) };
    let last_instruction = state[0] >> 64;
    let registers = std::array::from_fn(|i| state[2 + i] & X87_BITS);
    let is_initial = !IS_MARKED.load(Relaxed) && last_instruction == 0 && registers == [0; 8];
    (!is_initial && registers != [MARK; 8]).then_some(registers)
}

/// log2(10), which `fldl2t` loads.
#[cfg(target_arch = "x86_64")]
const MARK: u128 = 0x4000_d49a_784b_cd1b_8afe;
#[cfg(target_arch = "x86_64")]
static IS_MARKED: AtomicBool = AtomicBool::new(false);

/// Fills the x87 registers with a mark, which new threads inherit. They start as zeros, and AMD's processors record no
/// last instruction, so a program whose last value was zero would seem not to have used them.
pub fn mark_x87_registers() {
    #[cfg(target_arch = "x86_64")]
    if x87_registers().is_none() {
        // SAFETY: the stack of registers is empty between functions, and is left so.
        unsafe { std::arch::asm!(".rept 8", "fldl2t", ".endr", ".rept 8", "fstp st(0)", ".endr", clobber_abi("C")) };
        IS_MARKED.store(true, Relaxed);
    }
}

#[cfg(not(target_arch = "x86_64"))]
fn x87_registers() -> Option<[u128; 8]> {
    None
}
