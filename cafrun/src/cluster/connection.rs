//! The root's end of one agent: the process that leads to it, such as ssh, and that process's three streams.

use super::channel::Channel;
use super::messages::ToAgent;
use super::wire::Wire;
use crate::host::Inherited;
use crate::sys::{self, Interest};
use std::io::{self, ErrorKind, PipeReader, Read};
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

const COMPLAINT_BYTES: usize = 1024;

pub struct Connection {
    pub channel: Channel,
    process: Child,
    errors: Option<PipeReader>,
    /// The end of what the process has written to its standard error.
    complaint: Vec<u8>,
}

impl Connection {
    pub fn open(mut command: Command, signals: Inherited, file_limit: libc::rlimit) -> io::Result<Self> {
        let ((its_input, output), (input, its_output), (errors, its_errors)) = (io::pipe()?, io::pipe()?, io::pipe()?);
        sys::configure(errors.as_raw_fd(), libc::F_SETFL, libc::O_NONBLOCK)?;
        let channel = Channel::to_agent(input.into(), output.into())?;
        // SAFETY: the closure only makes system calls, and reads only its own copies.
        unsafe {
            command.pre_exec(move || {
                // Ctrl-C and Ctrl-Z must reach only the root, which still needs the connection.
                sys::check(libc::setsid())?;
                signals.restore();
                sys::check(libc::setrlimit(libc::RLIMIT_NOFILE, &file_limit)).map(drop)
            })
        };
        let process = command.stdin(its_input).stdout(its_output).stderr(its_errors).spawn()?;
        Ok(Self { channel, process, errors: Some(errors), complaint: Vec::new() })
    }

    pub fn send(&mut self, message: &ToAgent) {
        self.channel.queue(&message.encode());
    }

    pub fn interests(&self) -> [Interest; 3] {
        let [input, room] = self.channel.interests();
        [input, room, (self.errors.as_ref().map_or(-1, AsRawFd::as_raw_fd), libc::POLLIN)]
    }

    pub fn read_errors(&mut self) {
        let Some(errors) = &mut self.errors else { return };
        if !errors.read_to_end(&mut self.complaint).is_err_and(|error| error.kind() == ErrorKind::WouldBlock) {
            self.errors = None;
        }
        self.complaint.drain(..self.complaint.len().saturating_sub(COMPLAINT_BYTES));
    }

    /// Drops banners and warnings, which would not explain a later loss.
    pub fn forget_errors(&mut self) {
        self.read_errors();
        self.complaint.clear();
    }

    pub fn last_error_line(&mut self) -> Option<String> {
        self.read_errors();
        let text = String::from_utf8_lossy(&self.complaint);
        text.lines().map(str::trim).rfind(|line| !line.is_empty()).map(|line| line.replace(char::is_control, " "))
    }

    /// Leaves the process unreaped, so that its group can still be killed.
    pub fn has_exited(&self) -> bool {
        // SAFETY: all zeroes are a valid record, and the call only fills it in.
        unsafe {
            let mut info: libc::siginfo_t = std::mem::zeroed();
            libc::waitid(libc::P_PID, self.process.id(), &mut info, libc::WEXITED | libc::WNOHANG | libc::WNOWAIT);
            info.si_pid() != 0
        }
    }

    /// Ends the process with its group, which holds the images of an agent on this machine.
    pub fn kill(&self) {
        // SAFETY: no pointer is passed. The process leads the group, and is reaped only when this is dropped.
        unsafe { libc::killpg(self.process.id().cast_signed(), libc::SIGKILL) };
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        if !self.has_exited() {
            self.kill();
        }
        let _ = self.process.wait();
    }
}
