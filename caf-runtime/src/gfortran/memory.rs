//! Looks at addresses that the program may have freed since we were given them, or that may lie beyond its data.

use mpi_core::heap;

/// The smallest page of any supported CPU.
pub const PAGE: usize = 4096;

pub fn is_readable(address: usize) -> bool {
    heap::owns(address) || {
        let (word, elsewhere) = (address & !3, 0u32);
        let operation = libc::FUTEX_CMP_REQUEUE | libc::FUTEX_PRIVATE_FLAG;
        // SAFETY: told to move no waiters, the kernel only reads the word, and fails with EFAULT if it cannot.
        let outcome = unsafe { libc::syscall(libc::SYS_futex, word, operation, 0, 0usize, &raw const elsewhere, 0) };
        outcome >= 0 || std::io::Error::last_os_error().raw_os_error() != Some(libc::EFAULT)
    }
}

/// Whether `address` lies in the frames that led to this call, unless they are larger than a stack usually is.
#[inline]
pub fn is_on_stack(address: usize) -> bool {
    const REACH: usize = 64 << 20;
    let here = 0u8;
    address.wrapping_sub(&raw const here as usize) < REACH
}

/// Whether an allocator could have returned `value`.
#[inline]
pub fn could_be_block(value: usize) -> bool {
    value.is_multiple_of(size_of::<usize>()) && (1 << 22..1 << 48).contains(&value)
}

/// The word at `address`, whatever it now belongs to.
pub fn peek(address: usize) -> Option<usize> {
    // SAFETY: it is readable, and the value is only compared.
    is_readable(address).then(|| unsafe { (address as *const usize).read_volatile() })
}

/// How many of the `wanted` bytes at `address`, which is readable, can be read.
pub fn readable_bytes(address: usize, wanted: usize) -> usize {
    let mut pages = ((address + 1).next_multiple_of(PAGE)..address + wanted).step_by(PAGE);
    pages.find(|&page| !is_readable(page)).map_or(wanted, |end| end - address)
}
