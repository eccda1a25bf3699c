//! Decides how the job ends, from what its processes say and how they exit.
//!
//! The first cause of error termination wins. Whatever happens after it is a consequence, and is not reported.

use crate::host::Exit;
use crate::job::NamedHost;
use crate::pmi::{self, Outcome};
use crate::site::{Event, Order};
use crate::{Job, Rank};
use mpi_core::control::{Notice, exit_status};
use std::ffi::CStr;

const LOST_HOST_STATUS: u8 = 1;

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

pub struct Coordinator<'a> {
    hosts: &'a [NamedHost],
    is_lost: Vec<bool>,
    images: Vec<Image>,
    pmi: pmi::Server,
    survive_failures: bool,
    /// The first process to exit. No PMI barrier can complete without it.
    first_gone: Option<Rank>,
    largest_stop_code: Option<i32>,
    any_stopped: bool,
    /// How many have neither stopped, failed nor exited.
    running: usize,
    /// The status with which the first survived failure would have ended the job.
    survived_status: Option<u8>,
    error: Option<Ending>,
    pub orders: Vec<Order>,
    /// What to tell the user now.
    pub reports: Vec<String>,
}

impl<'a> Coordinator<'a> {
    pub fn new(job: &'a Job) -> Self {
        Self {
            hosts: &job.hosts,
            is_lost: vec![false; job.hosts.len()],
            images: vec![Image::default(); job.images()],
            pmi: pmi::Server::new(job),
            survive_failures: job.survive_failures,
            first_gone: None,
            largest_stop_code: None,
            any_stopped: false,
            running: job.images(),
            survived_status: None,
            error: None,
            orders: Vec::new(),
            reports: Vec::new(),
        }
    }

    pub fn is_terminating(&self) -> bool {
        self.error.is_some()
    }

    /// The job's result, once every process has exited.
    pub fn ending(&self) -> Ending {
        match (&self.error, self.survived_status) {
            (Some(error), _) => error.clone(),
            (None, Some(status)) if !self.any_stopped => {
                Ending { status, reason: Some("every image has failed".into()) }
            }
            (None, _) => Ending { status: self.largest_stop_code.map_or(0, exit_status), reason: None },
        }
    }

    pub fn handle(&mut self, event: Event) {
        match event {
            Event::Pmi(rank, bytes) => self.serve_pmi(rank, &bytes),
            Event::Notice(rank, Notice::Unreachable(peer)) => self.note_unreachable(rank, peer as Rank),
            Event::Notice(rank, notice) => self.note(rank, notice),
            Event::Exit(rank, exit) => {
                self.judge(rank, exit);
                self.count_departure(rank);
            }
            Event::Signal { number: libc::SIGUSR1, .. } => self.show_status(),
            Event::Signal { number, .. } => self.terminate(signal_status(number), None),
            Event::CannotStart { status, reason } => self.terminate(status, Some(reason)),
            Event::HostLost { host, reason } => self.lose(host, &reason),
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

    /// An image that is still starting cannot answer, and may be why the job is stuck.
    fn show_status(&mut self) {
        for (rank, image) in self.images.iter().enumerate().filter(|(_, image)| !image.exited) {
            let state = if !image.spoke_pmi {
                "has not joined the job"
            } else if self.pmi.is_in_barrier(rank) {
                "waiting for the others to join"
            } else if self.images.len() == 1 {
                // It has no thread to read notices, and dies of any.
                "running; a job of one image cannot say where"
            } else {
                self.orders.push(Order::Notify(rank, Notice::ShowStatus));
                continue;
            };
            self.reports.push(format!("image {}: {state}", rank + 1));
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

    /// The word of an image that is itself gone does not count: of two hosts that accuse each other, one stays.
    fn note_unreachable(&mut self, witness: Rank, peer: Rank) {
        let Some(host) = self.hosts.iter().position(|host| host.ranks.binary_search(&peer).is_ok()) else { return };
        if !self.images[witness].exited && !self.images[peer].exited {
            self.lose(host, &format!("image {} cannot reach image {} over the network", witness + 1, peer + 1));
        }
    }

    /// A host matters even after its images have exited, since their last output may be lost with it.
    fn lose(&mut self, host: usize, reason: &str) {
        if std::mem::replace(&mut self.is_lost[host], true) || self.is_terminating() {
            return;
        }
        let NamedHost { name, ranks } = &self.hosts[host];
        let victims: Vec<_> = ranks.iter().copied().filter(|&rank| !self.images[rank].exited).collect();
        victims.iter().for_each(|&rank| self.mark_exited(rank));
        if self.survives(LOST_HOST_STATUS, format!("lost host {name}: {reason}")) {
            self.orders.push(Order::Abandon(host));
            victims.iter().for_each(|&rank| self.announce_death(rank));
            victims.iter().for_each(|&rank| self.count_departure(rank));
        }
    }

    /// Reports a failure if the job may go on, and otherwise ends the job with it.
    fn survives(&mut self, status: u8, failure: String) -> bool {
        if self.survive_failures {
            self.survived_status.get_or_insert(status);
            self.reports.push(failure + "; the job goes on without it");
        } else {
            self.terminate(status, Some(failure));
        }
        self.survive_failures
    }

    fn mark_exited(&mut self, rank: Rank) {
        self.images[rank].exited = true;
        self.first_gone.get_or_insert(rank);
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
        // An image on a lost host has been judged with it.
        if self.images[rank].exited {
            return;
        }
        self.mark_exited(rank);
        if self.is_terminating() {
            return;
        }
        match (exit, self.images[rank].last_notice) {
            // An MPI program goes on after `MPI_Finalize`, and may still fail.
            (Exit::Status(status @ 1..), Some(Notice::Stopping(0))) => {
                self.largest_stop_code = self.largest_stop_code.max(Some(status.into()));
                self.announce_death(rank);
            }
            (Exit::Status(_), Some(Notice::Stopping(_))) | (_, Some(Notice::Failing)) => self.announce_death(rank),
            (Exit::Status(0), _) => {
                self.any_stopped = true;
                self.announce(Notice::RankStopped(rank as u32));
            }
            (Exit::Status(status), _) => {
                self.terminate(status, Some(format!("image {} exited with status {status}", rank + 1)));
            }
            (Exit::Signal(signal), _) => {
                let death = format!("image {} was killed by signal {signal} ({})", rank + 1, signal_name(signal));
                if self.survives(signal_status(signal), death) {
                    self.announce_death(rank);
                }
            }
        }
    }

    /// Says that a process is gone, unless all have been told that the job is finished.
    fn announce_death(&mut self, rank: Rank) {
        match self.images[rank].last_notice {
            _ if self.running == 0 => {}
            Some(Notice::Stopping(_)) => self.announce(Notice::RankStopped(rank as u32)),
            _ => self.announce(Notice::RankFailed(rank as u32)),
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
