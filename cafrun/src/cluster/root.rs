//! The root's view of the agents: it turns their messages into events, and orders into messages.

use super::channel::SILENT_BEATS;
use super::command::agent_command;
use super::connection::Connection;
use super::environment;
use super::messages::{Assignment, ToAgent, ToRoot, VERSION};
use super::pulse::Pulse;
use super::streams::{Backlog, Input};
use super::wire::Wire;
use crate::host::{Signals, StartError};
use crate::output::{Outlet, Output, Source};
use crate::site::{Event, Order, Site};
use crate::{Job, Rank, sys};
use std::ffi::OsString;
use std::os::fd::AsRawFd;
use std::time::Instant;

/// A login, or the loading of a program from a busy file server, may take far longer than a heartbeat.
const STARTING_BEATS: u32 = 60;

pub struct Cluster<'a> {
    job: &'a Job,
    streams: usize,
    directory: OsString,
    signals: Signals,
    /// In the order of the job's hosts.
    agents: Vec<Agent>,
    /// Each rank's host, and its index there.
    places: Vec<(usize, usize)>,
    has_launched: bool,
    backlog: Backlog,
    input: Input,
    _pulse: Pulse,
}

struct Agent {
    connection: Option<Connection>,
    stage: Stage,
    /// How many of its images have not exited.
    running: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Connecting,
    /// It has answered, and its images have yet to start.
    Ready,
    Running,
    /// It has been told to exit. Only its output still counts.
    Ending,
    /// Its last output has arrived, so the end of its connection is no loss.
    Done,
}

impl<'a> Cluster<'a> {
    /// Begins to connect to every host.
    pub fn start(job: &'a Job, streams: usize) -> Result<Self, StartError> {
        let directory = std::env::current_dir().map_err(StartError::OwnDirectory)?.into();
        let signals = Signals::take_over()?;
        let file_limit = sys::raise_file_limit()?;
        let (mut agents, mut pipes, mut places) = (Vec::new(), Vec::new(), vec![(0, 0); job.images()]);
        for (index, host) in job.hosts.iter().enumerate() {
            let command = agent_command(&job.launch, &host.name);
            let program = command.get_program().to_owned();
            let connection = Connection::open(command, signals.inherited, file_limit)
                .map_err(|error| StartError::Starter { host: host.name.clone(), program, error })?;
            pipes.push(connection.channel.output_fd());
            agents.push(Agent { connection: Some(connection), stage: Stage::Connecting, running: host.ranks.len() });
            host.ranks.iter().enumerate().for_each(|(local, &rank)| places[rank] = (index, local));
        }
        let (backlog, input, _pulse) = (Backlog::default(), Input::default(), Pulse::start(&pipes)?);
        Ok(Self { job, streams, directory, signals, agents, places, has_launched: false, backlog, input, _pulse })
    }

    fn launch(&mut self) {
        self.has_launched = true;
        for (host, agent) in self.job.hosts.iter().zip(&mut self.agents) {
            let (share, directory) = (self.job.share(Some(host)), self.directory.clone());
            let environment = environment::exported();
            agent.send(&ToAgent::Start(Assignment { share, streams: self.streams, directory, environment }));
        }
        self.input.is_wanted = true;
    }

    fn tell(&mut self, rank: Rank, message: impl FnOnce(usize) -> ToAgent) {
        let (host, index) = self.places[rank];
        self.agents[host].send(&message(index));
    }

    /// Deals with one read from the host. Returns whether there may be more.
    fn listen(&mut self, host: usize, output: &mut Output, events: &mut Vec<Event>) -> bool {
        let Some(connection) = &mut self.agents[host].connection else { return false };
        let Some(messages) = connection.channel.receive() else { return false };
        for bytes in messages {
            if ToRoot::decode(&bytes).and_then(|message| self.accept(host, message, output, events)).is_none() {
                self.disconnect(host, "other output is mixed with its agent's".into(), output, events);
                return false;
            }
        }
        true
    }

    /// Returns `None` if the message names an image or a stream that the host does not have.
    fn accept(&mut self, host: usize, message: ToRoot, output: &mut Output, events: &mut Vec<Event>) -> Option<()> {
        let (named, streams, agent) = (&self.job.hosts[host], self.streams, &mut self.agents[host]);
        let rank = |index: usize| named.ranks.get(index).copied();
        let source =
            |local: Source| Some(Source { rank: rank(local.rank)?, ..local }).filter(|_| local.stream < streams);
        match message {
            ToRoot::Output(local, bytes) => self.backlog.push(source(local)?, &bytes, output),
            ToRoot::OutputClosed(local) => self.backlog.close(source(local)?, output),
            ToRoot::Done => (agent.stage, agent.running) = (Stage::Done, 0),
            _ if agent.stage == Stage::Ending => {}
            ToRoot::Hello(version) if version == VERSION => agent.stage = Stage::Ready,
            ToRoot::Hello(version) => {
                self.disconnect(host, format!("it has version {version} of cafrun, not {VERSION}"), output, events);
            }
            ToRoot::Started => {
                agent.stage = Stage::Running;
                agent.connection.iter_mut().for_each(Connection::forget_errors);
            }
            ToRoot::CannotStart(status, reason) => {
                events.push(Event::CannotStart { status, reason: format!("on host {}: {reason}", named.name) });
                agent.dismiss();
            }
            ToRoot::Pmi(index, bytes) => events.push(Event::Pmi(rank(index)?, bytes)),
            ToRoot::Notice(index, notice) => events.push(Event::Notice(rank(index)?, notice)),
            ToRoot::Exit(index, exit) => {
                events.push(Event::Exit(rank(index)?, exit));
                agent.running = agent.running.checked_sub(1)?;
            }
            ToRoot::InputTaken => self.input.note_taken(),
        }
        Some(())
    }

    /// Notices a connection that has ended or fallen silent.
    fn check(&mut self, host: usize, child_has_exited: bool, output: &mut Output, events: &mut Vec<Event>) {
        let Agent { connection: Some(connection), stage, .. } = &mut self.agents[host] else { return };
        let limit = if matches!(stage, Stage::Connecting | Stage::Ready) { STARTING_BEATS } else { SILENT_BEATS };
        if child_has_exited && connection.has_exited() {
            while self.listen(host, output, events) {}
            let complaint = self.agents[host].connection.as_mut().and_then(Connection::last_error_line);
            self.disconnect(host, complaint.unwrap_or_else(|| "its agent has ended".into()), output, events);
        } else if connection.channel.beat().is_some_and(|silent| silent > limit) {
            self.disconnect(host, format!("no answer for {limit} seconds"), output, events);
        }
    }

    fn disconnect(&mut self, host: usize, reason: String, output: &mut Output, events: &mut Vec<Event>) {
        let (named, agent) = (&self.job.hosts[host], &mut self.agents[host]);
        match agent.stage {
            Stage::Connecting | Stage::Ready => {
                let reason = format!("cannot start on host {}: {reason}", named.name);
                events.push(Event::CannotStart { status: 1, reason });
            }
            Stage::Running | Stage::Ending => events.push(Event::HostLost { host, reason }),
            Stage::Done => {}
        }
        if let Some(connection) = agent.connection.take().filter(|_| agent.running > 0) {
            connection.kill();
        }
        (agent.stage, agent.running) = (Stage::Done, 0);
        for &rank in &named.ranks {
            (0..self.streams).for_each(|stream| self.backlog.close(Source { rank, stream }, output));
        }
    }

    /// Sleeps, and returns whether each is ready: the input, then each agent's three streams, then the rest.
    fn wait(&mut self, deadline: Option<Instant>, output: &Output) -> Vec<bool> {
        let mut interests = vec![self.input.interest()];
        let mut wake_at = if self.backlog.can_forward(output) { Some(Instant::now()) } else { deadline };
        for agent in &mut self.agents {
            interests.extend(agent.connection.as_mut().map_or([(-1, 0); 3], |connection| {
                connection.channel.flush();
                wake_at = wake_at.into_iter().chain([connection.channel.next_beat()]).min();
                connection.interests()
            }));
        }
        interests.push((self.signals.fd.as_raw_fd(), libc::POLLIN));
        interests.extend(output.interests().into_iter().flatten());
        sys::poll_each(&interests, sys::time_until(wake_at))
    }
}

impl Agent {
    fn send(&mut self, message: &ToAgent) {
        if let Some(connection) = &mut self.connection {
            connection.send(message);
        }
    }

    /// Ends the agent, and any of its images that still run.
    fn dismiss(&mut self) {
        match self.stage {
            Stage::Connecting => self.connection = None,
            Stage::Ready | Stage::Running => {
                if self.running > 0 {
                    self.send(&ToAgent::Kill);
                }
                self.send(&ToAgent::End);
            }
            Stage::Ending | Stage::Done => return,
        }
        (self.stage, self.running) = (Stage::Ending, 0);
    }
}

impl Site for Cluster<'_> {
    fn is_running(&self) -> bool {
        self.agents.iter().any(|agent| agent.running > 0)
    }

    fn step(&mut self, deadline: Option<Instant>, output: &mut Output) -> Vec<Event> {
        // Not sooner, so that an ending which came with the last answer has been carried out.
        if !self.has_launched && self.agents.iter().all(|agent| agent.stage == Stage::Ready) {
            self.launch();
        }
        let ready = self.wait(deadline, output);
        let mut events = Vec::new();
        let child_has_exited = self.signals.collect(&mut events);
        self.backlog.forward(output);
        for (host, streams) in ready[1..].chunks(3).take(self.agents.len()).enumerate() {
            if streams[2] {
                self.agents[host].connection.iter_mut().for_each(Connection::read_errors);
            }
            if streams[0] {
                self.listen(host, output, &mut events);
            }
            self.check(host, child_has_exited, output, &mut events);
        }
        for (source, length) in std::mem::take(&mut self.backlog.receipts) {
            self.tell(source.rank, |rank| ToAgent::OutputTaken(Source { rank, ..source }, length));
        }
        if let Some(chunk) = ready[0].then(|| self.input.read()).flatten() {
            let host = self.places[self.job.input_rank].0;
            let readers = if self.job.input_to_all { &mut self.agents[..] } else { &mut self.agents[host..=host] };
            self.input.awaited = readers.len();
            let message = ToAgent::Input(chunk);
            readers.iter_mut().for_each(|agent| agent.send(&message));
        }
        events
    }

    fn carry_out(&mut self, order: Order) {
        match order {
            // With no image yet, an order can only be part of an ending.
            _ if !self.has_launched => self.agents.iter_mut().for_each(Agent::dismiss),
            Order::Pmi(rank, text) => self.tell(rank, |index| ToAgent::Pmi(index, text.into())),
            Order::Notify(rank, notice) => self.tell(rank, |index| ToAgent::Notify(index, notice)),
            Order::Interrupt(rank) => self.tell(rank, ToAgent::Interrupt),
            Order::Abandon(host) => self.agents[host].dismiss(),
        }
    }

    fn wind_down(&mut self, kill: bool) -> Option<Instant> {
        self.input.is_wanted = false;
        for agent in &mut self.agents {
            if kill {
                agent.send(&ToAgent::Kill);
            }
            agent.dismiss();
        }
        None
    }

    fn may_write(&self) -> bool {
        self.agents.iter().any(|agent| agent.connection.is_some())
    }

    fn drain(&mut self, output: &mut Output) {
        self.backlog.drain(output);
    }
}
