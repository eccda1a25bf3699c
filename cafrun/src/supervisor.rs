//! The event loop, which joins the job's processes to the coordinator and the output.

use crate::cluster::{self, Cluster};
use crate::coordinator::{Coordinator, signal_status};
use crate::host::{Host, StartError};
use crate::output::Output;
use crate::site::{Event, Site};
use crate::{Job, sys};
use std::io::{self, Write};
use std::time::{Duration, Instant};

/// How long images have to flush their files in error termination. Each image adds a little, as they may share cores.
const FLUSH_TIME: Duration = Duration::from_secs(1);
const FLUSH_TIME_PER_IMAGE: Duration = Duration::from_millis(2);

/// Runs the job to its end and returns its status. It takes over the process's signals and children for good.
pub fn run(job: &Job) -> u8 {
    job.explain();
    supervise(job).unwrap_or_else(|error| {
        let _ = writeln!(io::stderr(), "cafrun: {error}");
        error.status()
    })
}

fn supervise(job: &Job) -> Result<u8, StartError> {
    crate::host::open_standard_descriptors()?;
    let output = Output::new(job);
    Ok(match cluster::is_needed(job) {
        true => Supervisor::new(job, Cluster::start(job, output.streams())?, output).finish(),
        false => Supervisor::new(job, Host::start(&job.share(job.hosts.first()), output.streams())?, output).finish(),
    })
}

struct Supervisor<'a, S> {
    job: &'a Job,
    site: S,
    output: Output,
    coordinator: Coordinator<'a>,
    flush_time: Duration,
    /// When error termination stops asking.
    kill_at: Option<Instant>,
    /// When a signalled launcher stops waiting for its output to be read.
    give_up_at: Option<Instant>,
    /// Whether the user pressed Ctrl-C.
    keyboard: bool,
}

impl<'a, S: Site> Supervisor<'a, S> {
    fn new(job: &'a Job, site: S, output: Output) -> Self {
        let flush_time = FLUSH_TIME + FLUSH_TIME_PER_IMAGE * job.images() as u32;
        let coordinator = Coordinator::new(job);
        Self { job, site, output, coordinator, flush_time, kill_at: None, give_up_at: None, keyboard: false }
    }

    fn finish(mut self) -> u8 {
        while self.site.is_running() && !has_passed(self.kill_at) {
            self.step(self.kill_at);
        }

        let linger = self.site.wind_down(self.coordinator.is_terminating());
        while self.site.may_write() && !has_passed(linger) {
            self.step(linger);
        }
        self.site.drain(&mut self.output);
        self.flush();

        if let Some(request) = &self.job.profile {
            let received = self.output.profiles.iter_mut().map(std::mem::take).collect();
            crate::profile::report(self.job, request, received).iter().for_each(|line| self.output.report(line));
            self.flush();
        }

        let ending = self.coordinator.ending();
        if let Some(reason) = &ending.reason {
            self.output.report(reason);
            self.flush();
        }
        if self.keyboard {
            // A shell abandons its script or loop only if the command itself dies of the signal.
            crate::host::die_of(libc::SIGINT);
        }
        ending.status
    }

    fn flush(&mut self) {
        self.write_output();
        while self.output.is_blocked() && !has_passed(self.give_up_at) {
            self.step(self.give_up_at);
        }
    }

    /// Waits for something to happen, at most until `deadline`, and deals with it.
    fn step(&mut self, deadline: Option<Instant>) {
        let deadline = deadline.into_iter().chain(self.output.deadline()).min();
        for event in self.site.step(deadline, &mut self.output) {
            if let Event::Signal { number, from_terminal } = event
                && number != libc::SIGUSR1
            {
                self.keyboard |= from_terminal && number == libc::SIGINT;
                self.give_up_at.get_or_insert(Instant::now() + self.flush_time);
            }
            self.coordinator.handle(event);
        }
        self.coordinator.reports.drain(..).for_each(|text| self.output.report(&text));
        self.write_output();
        self.coordinator.orders.drain(..).for_each(|order| self.site.carry_out(order));
        if self.coordinator.is_terminating() {
            self.kill_at.get_or_insert(Instant::now() + self.flush_time);
        }
    }

    fn write_output(&mut self) {
        match self.output.write() {
            Ok(()) => {}
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
                self.coordinator.terminate(signal_status(libc::SIGPIPE), None);
            }
            Err(error) => {
                self.coordinator.terminate(1, Some(format!("cannot write the output: {}", sys::reason(&error))));
            }
        }
    }
}

fn has_passed(deadline: Option<Instant>) -> bool {
    deadline.is_some_and(|deadline| deadline <= Instant::now())
}
