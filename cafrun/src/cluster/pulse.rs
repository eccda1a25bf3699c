//! The root's heartbeats. They come from a process of their own, which goes on while the launcher is stopped, and dies
//! with it.

use super::channel::{BEAT_INTERVAL, HEARTBEAT};
use crate::sys;
use std::io;
use std::os::fd::RawFd;

pub struct Pulse(libc::pid_t);

impl Pulse {
    /// The pipes must not block.
    pub fn start(pipes: &[RawFd]) -> io::Result<Self> {
        let parent = std::process::id().cast_signed();
        // SAFETY: the child only makes system calls, whose one pointer is to a constant, and never returns.
        unsafe {
            let pid = sys::check(libc::fork())?;
            if pid > 0 {
                return Ok(Self(pid));
            }
            libc::setsid();
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong);
            while libc::getppid() == parent {
                sys::poll([], Some(BEAT_INTERVAL));
                for &pipe in pipes {
                    libc::write(pipe, HEARTBEAT.as_ptr().cast(), HEARTBEAT.len());
                }
            }
            libc::_exit(0)
        }
    }
}

impl Drop for Pulse {
    fn drop(&mut self) {
        // SAFETY: the child has not been reaped, so its number is still its own, and the status may be null.
        unsafe {
            libc::kill(self.0, libc::SIGKILL);
            libc::waitpid(self.0, std::ptr::null_mut(), 0);
        }
    }
}
