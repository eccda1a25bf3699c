//! The calls that depend on the x86-64 System V ABI (section 3.2.3, "Parameter Passing"): derived types, 16-byte reals
//! and long strings with VALUE.

use std::arch::asm;
use std::mem::transmute;
use std::ptr;

use mpi_core::reduce::Scalar;
use parking_lot::Mutex;

use super::Unsupported;
use super::call::{Loop, Operation, Pair, through_buffer, widen};
use super::debug_info::{self, Field};
use crate::element::{Class, Element};

pub fn choose(function: usize, element: Element) -> Result<Loop, Unsupported> {
    Ok(match (element.class, element.scalar()) {
        (Class::Real, Some(Scalar::F80 | Scalar::F128)) => wide_real,
        (Class::Complex, Some(Scalar::F80 | Scalar::F128)) => wide_complex,
        (Class::Character, _) => strings_on_stack,
        (Class::Opaque, _) => match element.bytes {
            // Too small to hold a real.
            0..4 => in_registers::<u64>,
            4..=16 => small_derived(function, element.bytes).ok_or(Unsupported::NoDebugInfo(element))?,
            _ => in_memory,
        },
        _ => return Err(Unsupported::Operation(element)),
    })
}

/// The members' types decide which registers hold a small derived type. Trial calls cannot reveal them: a function
/// leaves its scratch values in the others, and nothing shows whether `rax` comes before or after `xmm0`.
fn small_derived(function: usize, bytes: usize) -> Option<Loop> {
    static KNOWN: Mutex<Vec<(usize, Loop)>> = Mutex::new(Vec::new());
    // SAFETY: gfortran passed this address as a function.
    let function = unsafe { behind_trampoline(function) };
    let mut known = KNOWN.lock();
    if let Some(&(_, apply)) = known.iter().find(|(address, _)| *address == function) {
        return Some(apply);
    }
    let apply = classify(&debug_info::result_fields(function, bytes)?);
    known.push((function, apply));
    Some(apply)
}

fn classify(fields: &[Field]) -> Loop {
    let has_integer = |word: usize| fields.iter().any(|field| !field.is_real && field.offset / 8 == word);
    if fields.iter().any(|field| field.offset % field.bytes != 0) {
        // Only -fpack-derived misaligns members.
        return in_memory;
    }
    if fields.iter().any(|field| field.is_real && field.bytes == 16) {
        return wide_real;
    }
    // An INTEGER(16) fills both words. A word that does not exist must not shift the second argument.
    let end = fields.iter().map(|field| field.offset + field.bytes).max().unwrap_or(0);
    match (has_integer(0), (end > 8).then(|| has_integer(1) || fields.len() == 1)) {
        (true, None) => in_registers::<u64>,
        (false, None) => in_registers::<f64>,
        (true, Some(true)) => in_registers::<Pair<u64, u64>>,
        (true, Some(false)) => in_registers::<Pair<u64, f64>>,
        (false, Some(true)) => in_registers::<Pair<f64, u64>>,
        (false, Some(false)) => in_registers::<Pair<f64, f64>>,
    }
}

/// An internal procedure is passed as code on the stack, which loads its address into `r11` and its host's frame into
/// `r10`, then jumps. Returns that address, or `function` if it is no such code.
unsafe fn behind_trampoline(function: usize) -> usize {
    // SAFETY: code is readable, and each byte is read only after those before it show that the instruction goes on.
    unsafe {
        let starts = |at: usize, code: &[u8]| (0..code.len()).all(|i| *((at + i) as *const u8) == code[i]);
        let at = if starts(function, &[0xf3, 0x0f, 0x1e, 0xfa]) { function + 4 } else { function }; // endbr64
        let loads_r10 = |at: usize| starts(at, &[0x49, 0xba]) || starts(at, &[0x41, 0xba]);
        if starts(at, &[0x49, 0xbb]) && loads_r10(at + 10) {
            ((at + 2) as *const usize).read_unaligned()
        } else if starts(at, &[0x41, 0xbb]) && loads_r10(at + 6) {
            ((at + 2) as *const u32).read_unaligned() as usize
        } else {
            function
        }
    }
}

/// For a derived type that travels like the first bytes of a `T`.
unsafe fn in_registers<T>(operation: &Operation, out: *mut u8, left: *const u8, right: *const u8, count: usize) {
    let bytes = operation.element.bytes;
    for offset in (0..count).map(|i| i * bytes) {
        // SAFETY: `T` has the type's registers and at least its size, and the element is within the arrays.
        unsafe {
            let (a, b) = (left.add(offset), right.add(offset));
            let result = if operation.by_value {
                transmute::<usize, unsafe extern "C" fn(T, T) -> T>(operation.function)(
                    widen(a, bytes),
                    widen(b, bytes),
                )
            } else {
                transmute::<usize, unsafe extern "C" fn(*const u8, *const u8) -> T>(operation.function)(a, b)
            };
            out.add(offset).copy_from_nonoverlapping(ptr::from_ref(&result).cast(), bytes);
        }
    }
}

/// For a derived type that is returned through a hidden first argument.
unsafe fn in_memory(operation: &Operation, out: *mut u8, left: *const u8, right: *const u8, count: usize) {
    let mut call = Call::new(operation);
    // SAFETY: these are the function's arguments, and the arrays have `count` elements.
    unsafe {
        let function = transmute::<usize, unsafe extern "C" fn(*mut u8, *const u8, *const u8)>(operation.function);
        through_buffer(operation.element.bytes, (out, left, right), count, |result, a, b| {
            if operation.by_value {
                call.run([result as usize, 0, 0, 0], a, b);
            } else {
                function(result, a, b);
            }
        });
    }
}

unsafe fn strings_on_stack(operation: &Operation, out: *mut u8, left: *const u8, right: *const u8, count: usize) {
    let (mut call, length) = (Call::new(operation), operation.string_length());
    // SAFETY: these are the function's arguments, and the arrays have `count` elements.
    unsafe {
        through_buffer(operation.element.bytes, (out, left, right), count, |result, a, b| {
            call.run([result as usize, length, length, length], a, b);
        });
    }
}

/// Kind 10 takes values on the stack and returns on the x87 stack; kind 16 uses vector registers. We fill both.
unsafe fn wide_real(operation: &Operation, out: *mut u8, left: *const u8, right: *const u8, count: usize) {
    let mut call = Call::new(operation);
    // SAFETY: the arguments suit both kinds, and the arrays have `count` elements of 16 bytes.
    unsafe {
        through_buffer(16, (out, left, right), count, |result, a, b| {
            call.vectors = [widen(a, 16), widen(b, 16)];
            let is_x87 = call.run([a as usize, b as usize, 0, 0], a, b) > 0;
            result.cast::<u128>().write(if is_x87 { call.x87[0] } else { call.vectors[0] });
        });
    }
}

/// Kind 10 returns on the x87 stack. Kind 16 returns through a hidden first argument, which shifts the others.
unsafe fn wide_complex(operation: &Operation, out: *mut u8, left: *const u8, right: *const u8, count: usize) {
    let mut call = Call::new(operation);
    let mut may_be_x87 = true;
    // SAFETY: the first call suits both kinds, and the arrays have `count` elements of 32 bytes.
    unsafe {
        through_buffer(32, (out, left, right), count, |result, a, b| {
            if may_be_x87 {
                // To kind 10 this is `f(a, b)`. To kind 16 it is `result = f(b, a)`, which is harmless as `f` is pure.
                result.copy_from_nonoverlapping(a, 32);
                may_be_x87 = call.run([result as usize, b as usize, a as usize, 0], a, b) > 0;
            }
            if may_be_x87 {
                result.cast::<[u128; 2]>().write(call.x87);
            } else {
                call.run([result as usize, a as usize, b as usize, 0], a, b);
            }
        });
    }
}

/// A call whose signature Rust cannot spell.
#[repr(C)]
struct Call {
    /// `xmm0` and `xmm1` before the call; the first also after it.
    vectors: [u128; 2],
    /// What the function left on the x87 stack, with the padding cleared.
    x87: [u128; 2],
    function: usize,
    /// The size of each operand that goes on the stack.
    value_bytes: usize,
    /// The stack arguments, in 16-byte units.
    stack: Vec<u128>,
}

impl Call {
    fn new(operation: &Operation) -> Self {
        let value_bytes = if operation.by_value { operation.element.bytes } else { 0 };
        let stack = vec![0; value_bytes.div_ceil(8)];
        Self { vectors: [0; 2], x87: [0; 2], function: operation.function, value_bytes, stack }
    }

    /// Passes `integers` in registers, and with VALUE the operands on the stack. Returns the number of x87 results.
    unsafe fn run(&mut self, integers: [usize; 4], a: *const u8, b: *const u8) -> u32 {
        let stack = self.stack.as_mut_ptr().cast::<u8>();
        let depth: u32;
        // SAFETY: the vector holds both operands in whole words. The assembly keeps the stack aligned and restores it,
        // leaves the x87 stack empty, and declares all that a C function may change.
        unsafe {
            stack.copy_from_nonoverlapping(a, self.value_bytes);
            stack.add(self.value_bytes.next_multiple_of(8)).copy_from_nonoverlapping(b, self.value_bytes);
            asm!(
                "mov r13, rsp",
                // Pushing touches the pages in order, so a large operand cannot jump the stack's guard.
                "jmp 3f",
                "2: push qword ptr [r8 + r9]",
                "3: sub r9, 8",
                "jae 2b",
                "movups xmm0, [r12]",
                "movups xmm1, [r12 + 16]",
                "fnstsw ax",
                "mov r14d, eax",
                "call r11",
                "mov rsp, r13",
                "movups [r12], xmm0",
                // Bits 11 to 13 of the status word are the top of the x87 stack, which falls with each push.
                "fnstsw ax",
                "shr eax, 11",
                "shr r14d, 11",
                "sub r14d, eax",
                "and r14d, 7",
                "jz 4f",
                "fstp tbyte ptr [r12 + 32]",
                "cmp r14d, 1",
                "je 4f",
                "fstp tbyte ptr [r12 + 48]",
                "4:",
                in("rdi") integers[0],
                in("rsi") integers[1],
                in("rdx") integers[2],
                in("rcx") integers[3],
                in("r8") stack,
                in("r9") size_of_val(self.stack.as_slice()),
                in("r11") self.function,
                in("r12") ptr::from_mut(self),
                out("r13") _,
                out("r14") depth,
                clobber_abi("C"),
            );
        }
        depth
    }
}

const _: () = assert!(std::mem::offset_of!(Call, x87) == 32);
