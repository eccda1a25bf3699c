//! Has the kernel copy another process's private memory, where it is allowed to. The owner is not disturbed.

use std::ffi::c_ulong;
use std::io;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

use libc::iovec;

use crate::host::{Host, random};
use crate::section::Section;
use crate::{Error, Rank, Result, World, settings};

/// The kernel pins pages for each run anew, so beyond this many short runs it is quicker to wake the owner.
const FEW_RUNS: usize = 32;
const LONG_RUN_BYTES: usize = 2048;
/// One call moves less than 2 GiB, in at most `UIO_MAXIOV` runs.
const CALL_BYTES: usize = 1 << 30;

type Syscall = unsafe extern "C" fn(libc::pid_t, *const iovec, c_ulong, *const iovec, c_ulong, c_ulong) -> isize;

pub struct KernelCopier {
    /// By slot, whether the kernel reaches that process. Empty if it must not be asked.
    reaches: Box<[OnceLock<bool>]>,
}

impl KernelCopier {
    /// Also fills in this process's record. `supervised` says that its parent started the whole job.
    pub fn new(host: &Host, supervised: bool) -> io::Result<Self> {
        let allowed = settings::PRIVATE_ACCESS.get()? == "kernel" && host.size() > 1;
        static NAME: OnceLock<u64> = OnceLock::new();
        let (record, name) = (&host.records()[host.slot()], NAME.get_or_init(random));
        record.pid.store(std::process::id().cast_signed(), Relaxed);
        record.doorbell.store(*name, Relaxed);
        record.witness.store(std::ptr::from_ref(name) as usize, Relaxed);
        if allowed && supervised {
            // SAFETY: under Yama, this lets the supervisor's descendants at our memory. Elsewhere it fails harmlessly.
            unsafe { libc::prctl(libc::PR_SET_PTRACER, libc::getppid() as c_ulong) };
        }
        Ok(Self { reaches: (0..if allowed { host.size() } else { 0 }).map(|_| OnceLock::new()).collect() })
    }

    /// `None` means that the owner must do it.
    pub unsafe fn read(&self, world: &World, rank: Rank, from: &Section, to: *mut u8) -> Option<Result<()>> {
        // SAFETY: the caller vouches for the local buffer.
        unsafe { self.copy(libc::process_vm_readv, world, rank, from, to) }
    }

    pub unsafe fn write(&self, world: &World, rank: Rank, to: &Section, from: *const u8) -> Option<Result<()>> {
        // SAFETY: the caller vouches for the local buffer, which this call only reads.
        unsafe { self.copy(libc::process_vm_writev, world, rank, to, from.cast_mut()) }
    }

    unsafe fn copy(
        &self,
        syscall: Syscall,
        world: &World,
        rank: Rank,
        remote: &Section,
        mut local: *mut u8,
    ) -> Option<Result<()>> {
        let slot = world.placement.slot_of(rank)?;
        let record = &world.host.records()[slot];
        let pid = record.pid.load(Relaxed);
        let reaches = self.reaches.get(slot)?.get_or_init(|| {
            let (mut name, witness) = (0u64, run(record.witness.load(Relaxed), 8));
            // SAFETY: `name` has room for the eight bytes.
            let copied = unsafe { libc::process_vm_readv(pid, &run(&raw mut name as usize, 8), 1, &witness, 1, 0) };
            copied == 8 && name == record.doorbell.load(Relaxed)
        });
        if !reaches {
            return None;
        }
        let most_runs = FEW_RUNS.max(remote.bytes() / LONG_RUN_BYTES);
        let mut runs = Vec::new();
        remote.for_each_run(|address, bytes| {
            if runs.len() <= most_runs {
                runs.extend((0..bytes).step_by(CALL_BYTES).map(|at| run(address + at, CALL_BYTES.min(bytes - at))));
            }
        });
        if runs.len() > most_runs {
            return None;
        }
        let longest = runs.iter().map(|run| run.iov_len).max().unwrap_or(1);
        for batch in runs.chunks((CALL_BYTES / longest).min(libc::UIO_MAXIOV as usize)) {
            let bytes = batch.iter().map(|run| run.iov_len).sum();
            // SAFETY: the local buffer has room for all runs, and the kernel checks the remote addresses.
            let copied = unsafe { syscall(pid, &run(local as usize, bytes), 1, batch.as_ptr(), batch.len() as _, 0) };
            if copied != bytes as isize {
                let is_bad_address = copied >= 0 || io::Error::last_os_error().raw_os_error() == Some(libc::EFAULT);
                return is_bad_address.then_some(Err(Error::BadAddress { rank, address: batch[0].iov_base as usize }));
            }
            local = local.wrapping_add(bytes);
        }
        Some(Ok(()))
    }
}

fn run(address: usize, bytes: usize) -> iovec {
    iovec { iov_base: address as *mut _, iov_len: bytes }
}
