//! What the handlers of faults have in common.

use std::ffi::c_void;
use std::mem::MaybeUninit;

/// A function may use a little room below the stack pointer.
const RED_ZONE: usize = 64 << 10;

/// Gives the main thread, if that is the caller, a second stack for when its own is full. Returns whether it has one.
pub fn ensure_stack() -> bool {
    /// Enough to find source lines.
    const BYTES: usize = 1 << 20;
    static mut ROOM: MaybeUninit<[u8; BYTES]> = MaybeUninit::uninit();
    let memory = libc::stack_t { ss_sp: (&raw mut ROOM).cast(), ss_flags: 0, ss_size: BYTES };
    // SAFETY: only the main thread gets the memory, and zeroes are a valid `stack_t`.
    is_main_thread()
        && unsafe {
            let mut old: libc::stack_t = std::mem::zeroed();
            libc::sigaltstack(std::ptr::null(), &mut old);
            old.ss_flags & libc::SS_DISABLE == 0 || libc::sigaltstack(&memory, std::ptr::null_mut()) == 0
        }
}

pub fn is_main_thread() -> bool {
    rustix::thread::gettid() == rustix::process::getpid()
}

/// The lowest address that the interrupted code may use of its stack.
///
/// # Safety
/// `context` is the third argument of a handler.
pub unsafe fn lowest_in_stack(context: *mut c_void) -> usize {
    // SAFETY: the kernel passes a handler the interrupted thread's registers.
    let registers = unsafe { &(*context.cast::<libc::ucontext_t>()).uc_mcontext };
    #[cfg(target_arch = "x86_64")]
    let pointer = registers.gregs[libc::REG_RSP as usize] as usize;
    #[cfg(target_arch = "aarch64")]
    let pointer = registers.sp as usize;
    pointer.saturating_sub(RED_ZONE)
}
