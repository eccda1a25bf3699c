//! The event loop, which joins the host's processes to the coordinator and the output.

use crate::coordinator::{Coordinator, Order, signal_status};
use crate::host::{Event, Host, StartError};
use crate::output::Output;
use crate::{Job, sys};
use std::io::{self, Write};
use std::time::{Duration, Instant};

/// How long images have to flush their files in error termination. Each image adds a little, as they may share cores.
const FLUSH_TIME: Duration = Duration::from_secs(1);
const FLUSH_TIME_PER_IMAGE: Duration = Duration::from_millis(2);
/// How long output is awaited from processes that outlive the images, such as a wrapper's `> >(tee log)`.
const LINGER_TIME: Duration = Duration::from_millis(200);

/// Runs the job to its end and returns its status. It takes over the process's signals and children for good.
pub fn run(job: &Job) -> u8 {
    supervise(job).unwrap_or_else(|error| {
        let _ = writeln!(io::stderr(), "cafrun: {error}");
        error.status()
    })
}

fn supervise(job: &Job) -> Result<u8, StartError> {
    crate::host::open_standard_descriptors()?;
    let output = Output::new(job.images(), job.label);
    let host = Host::start(job, output.streams())?;
    let flush_time = FLUSH_TIME + FLUSH_TIME_PER_IMAGE * job.images() as u32;
    let coordinator = Coordinator::new(job);
    Ok(Supervisor { host, output, coordinator, flush_time, kill_at: None, give_up_at: None, keyboard: false }.finish())
}

struct Supervisor {
    host: Host,
    output: Output,
    coordinator: Coordinator,
    flush_time: Duration,
    /// When error termination stops asking.
    kill_at: Option<Instant>,
    /// When a signalled launcher stops waiting for its output to be read.
    give_up_at: Option<Instant>,
    /// Whether the user pressed Ctrl-C.
    keyboard: bool,
}

impl Supervisor {
    fn finish(mut self) -> u8 {
        while self.host.is_running() && !has_passed(self.kill_at) {
            self.step(self.kill_at);
        }
        if self.coordinator.is_terminating() {
            self.host.kill_all();
        }

        let linger = Some(Instant::now() + LINGER_TIME);
        while self.host.pipes.any_open() && !has_passed(linger) {
            self.step(linger);
        }
        self.host.pipes.drain(&mut self.output);
        self.flush();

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
        while self.output.blocked_on().is_some() && !has_passed(self.give_up_at) {
            self.step(self.give_up_at);
        }
    }

    /// Waits for something to happen, at most until `deadline`, and deals with it.
    fn step(&mut self, deadline: Option<Instant>) {
        let deadline = deadline.into_iter().chain(self.output.deadline()).min();
        let events = self.host.wait(deadline, &self.output);
        self.host.pipes.forward(&mut self.output);
        for event in events {
            if let Event::Signal { number, from_terminal } = event {
                self.keyboard |= from_terminal && number == libc::SIGINT;
                self.give_up_at.get_or_insert(Instant::now() + self.flush_time);
            }
            self.coordinator.handle(event);
        }
        self.write_output();
        for order in self.coordinator.orders.drain(..) {
            match order {
                Order::Pmi(rank, text) => self.host.reply(rank, text.as_bytes()),
                Order::Notify(rank, notice) => self.host.notify(rank, notice),
                Order::Interrupt(rank) => self.host.signal(rank, libc::SIGTERM),
                Order::Report(text) => self.output.report(&text),
            }
        }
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
