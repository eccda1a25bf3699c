//! Where a job's processes run, as the supervisor sees it: this machine, or a cluster of hosts.

use crate::Rank;
use crate::host::{Exit, Host, LINGER_TIME};
use crate::output::Output;
use mpi_core::control::Notice;
use std::time::Instant;

pub enum Event {
    Pmi(Rank, Vec<u8>),
    Notice(Rank, Notice),
    /// It follows every notice of the process.
    Exit(Rank, Exit),
    /// The launcher is asked to end. It precedes the exits that the same signal causes.
    Signal {
        number: i32,
        from_terminal: bool,
    },
    /// Some host's images could not be started.
    CannotStart {
        status: u8,
        reason: String,
    },
    /// Nothing more will be heard of the host with this index among the job's.
    HostLost {
        host: usize,
        reason: String,
    },
}

pub enum Order {
    Pmi(Rank, String),
    Notify(Rank, Notice),
    /// Send SIGTERM to a process that would not act on a notice.
    Interrupt(Rank),
    /// Kill the images of the host with this index, if it can still be reached, and wait for them no longer.
    Abandon(usize),
}

pub trait Site {
    fn is_running(&self) -> bool;
    /// Sleeps until there are events, output can move, or the deadline has come. Then forwards output.
    fn step(&mut self, deadline: Option<Instant>, output: &mut Output) -> Vec<Event>;
    fn carry_out(&mut self, order: Order);
    /// Ends the job, and with `kill` every process of it. Returns how long to await output, if that needs a limit.
    fn wind_down(&mut self, kill: bool) -> Option<Instant>;
    /// Whether more output may come.
    fn may_write(&self) -> bool;
    /// Forwards all the output that is left, whether or not there is room.
    fn drain(&mut self, output: &mut Output);
}

/// A host that has the whole job, so that its indices are ranks.
impl Site for Host {
    fn is_running(&self) -> bool {
        self.is_running()
    }

    fn step(&mut self, deadline: Option<Instant>, output: &mut Output) -> Vec<Event> {
        self.step(deadline, output)
    }

    fn carry_out(&mut self, order: Order) {
        match order {
            Order::Pmi(rank, text) => self.reply(rank, text.as_bytes()),
            Order::Notify(rank, notice) => self.notify(rank, notice),
            Order::Interrupt(rank) => self.interrupt(rank),
            Order::Abandon(_) => self.kill_all(),
        }
    }

    fn wind_down(&mut self, kill: bool) -> Option<Instant> {
        if kill {
            self.kill_all();
        }
        Some(Instant::now() + LINGER_TIME)
    }

    fn may_write(&self) -> bool {
        self.pipes.any_open()
    }

    fn drain(&mut self, output: &mut Output) {
        self.pipes.drain(output);
    }
}
