//! Decides how the job ends, from what its processes say and how they exit.
//!
//! The first cause of error termination wins. Whatever happens after it is a consequence, and is not reported.

use crate::host::{Event, Exit};
use crate::pmi::{self, Outcome};
use crate::{Job, Rank};
use mpi_core::control::{Notice, exit_status};
use std::ffi::CStr;

/// What the coordinator wants done.
pub enum Order {
    Pmi(Rank, String),
    Notify(Rank, Notice),
    /// Send SIGTERM to a process that would not act on a notice.
    Interrupt(Rank),
    /// Tell the user now.
    Report(String),
}

#[derive(Clone, Default)]
pub struct Ending {
    pub status: u8,
    /// For the user, after all other output.
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Default)]
struct Image {
    spoke_pmi: bool,
    last_notice: Option<Notice>,
    has_left: bool,
    exited: bool,
}

pub struct Coordinator {
    images: Vec<Image>,
    pmi: pmi::Server,
    survive_failures: bool,
    /// The first process to exit. No PMI barrier can complete without it.
    first_gone: Option<Rank>,
    largest_stop_code: Option<i32>,
    any_stopped: bool,
    /// How many have neither stopped, failed nor exited.
    running: usize,
    survived_signal: Option<i32>,
    error: Option<Ending>,
    pub orders: Vec<Order>,
}

impl Coordinator {
    pub fn new(job: &Job) -> Self {
        Self {
            images: vec![Image::default(); job.images()],
            pmi: pmi::Server::new(job),
            survive_failures: job.survive_failures,
            first_gone: None,
            largest_stop_code: None,
            any_stopped: false,
            running: job.images(),
            survived_signal: None,
            error: None,
            orders: Vec::new(),
        }
    }

    pub fn is_terminating(&self) -> bool {
        self.error.is_some()
    }

    /// The job's result, once every process has exited.
    pub fn ending(&self) -> Ending {
        match (&self.error, self.survived_signal) {
            (Some(error), _) => error.clone(),
            (None, Some(signal)) if !self.any_stopped => {
                Ending { status: signal_status(signal), reason: Some("every image has failed".into()) }
            }
            (None, _) => Ending { status: self.largest_stop_code.map_or(0, exit_status), reason: None },
        }
    }

    pub fn handle(&mut self, event: Event) {
        match event {
            Event::Pmi(rank, bytes) => self.serve_pmi(rank, &bytes),
            Event::Notice(rank, notice) => self.note(rank, notice),
            Event::Exit(rank, exit) => {
                self.judge(rank, exit);
                self.count_departure(rank);
            }
            Event::Signal { number, .. } => self.terminate(signal_status(number), None),
        }
        if let Some(gone) = self.first_gone.filter(|_| self.pmi.barrier_is_awaited()) {
            let reason = format!("image {} ended before it had joined the others, who wait for it", gone + 1);
            self.terminate(1, Some(reason));
        }
    }

    /// Starts error termination, unless it has begun.
    pub fn terminate(&mut self, status: u8, reason: Option<String>) {
        if self.is_terminating() {
            return;
        }
        self.error = Some(Ending { status, reason });
        for (rank, image) in self.images.iter().enumerate() {
            // Even after an exit, since a wrapper script may have left the real image behind.
            self.orders.push(Order::Notify(rank, Notice::Terminate));
            let listens = image.spoke_pmi && !self.pmi.is_in_barrier(rank);
            if !listens && image.last_notice.is_none() {
                self.orders.push(Order::Interrupt(rank));
            }
        }
    }

    fn serve_pmi(&mut self, rank: Rank, bytes: &[u8]) {
        self.images[rank].spoke_pmi = true;
        for outcome in self.pmi.receive(rank, bytes) {
            match outcome {
                Outcome::Reply(rank, text) => self.orders.push(Order::Pmi(rank, text)),
                Outcome::Abort(rank, code) => {
                    let reason = format!("image {} aborted the job with code {code}", rank + 1);
                    self.terminate(exit_status(code), Some(reason));
                }
                Outcome::Unsupported(rank, line) => {
                    self.terminate(1, Some(format!("image {} sent an unsupported PMI request: {line:?}", rank + 1)));
                }
            }
        }
        if self.is_terminating() && self.pmi.is_in_barrier(rank) {
            self.orders.push(Order::Interrupt(rank));
        }
    }

    fn note(&mut self, rank: Rank, notice: Notice) {
        self.images[rank].last_notice = Some(notice);
        match notice {
            Notice::Stopping(code) => {
                self.any_stopped = true;
                self.largest_stop_code = self.largest_stop_code.max((code != 0).then_some(code));
            }
            Notice::Aborting(code) => self.terminate(exit_status(code), None),
            _ => {}
        }
        if let Notice::Stopping(_) | Notice::Failing = notice {
            self.count_departure(rank);
        }
    }

    fn count_departure(&mut self, rank: Rank) {
        if !std::mem::replace(&mut self.images[rank].has_left, true) {
            self.running -= 1;
            if self.running == 0 && !self.is_terminating() {
                self.announce(Notice::Finished);
            }
        }
    }

    fn judge(&mut self, rank: Rank, exit: Exit) {
        self.images[rank].exited = true;
        self.first_gone.get_or_insert(rank);
        if self.is_terminating() {
            return;
        }
        let (stopped, failed) = (Notice::RankStopped(rank as u32), Notice::RankFailed(rank as u32));
        match (exit, self.images[rank].last_notice) {
            (Exit::Status(_), Some(Notice::Stopping(_) | Notice::Failing)) => {}
            (Exit::Status(0), _) => {
                self.any_stopped = true;
                self.announce(stopped);
            }
            (Exit::Status(status), _) => {
                self.terminate(status, Some(format!("image {} exited with status {status}", rank + 1)));
            }
            // It may have died before it marked itself.
            (Exit::Signal(_), Some(Notice::Failing)) => self.announce(failed),
            (Exit::Signal(signal), notice) => {
                let death = format!("image {} was killed by signal {signal} ({})", rank + 1, signal_name(signal));
                if self.survive_failures {
                    self.survived_signal.get_or_insert(signal);
                    self.orders.push(Order::Report(death + "; the job goes on without it"));
                    self.announce(if matches!(notice, Some(Notice::Stopping(_))) { stopped } else { failed });
                } else {
                    self.terminate(signal_status(signal), Some(death));
                }
            }
        }
    }

    /// Processes that have not spoken PMI are left out: they are not images yet, and can no longer become any.
    fn announce(&mut self, notice: Notice) {
        let listeners = self.images.iter().enumerate().filter(|(_, image)| image.spoke_pmi && !image.exited);
        self.orders.extend(listeners.map(|(rank, _)| Order::Notify(rank, notice)));
    }
}

pub fn signal_status(signal: i32) -> u8 {
    128 + signal as u8
}

fn signal_name(signal: i32) -> String {
    // SAFETY: glibc and musl return a string for every number, and it is copied before the next call.
    unsafe { CStr::from_ptr(libc::strsignal(signal)) }.to_string_lossy().into_owned()
}
