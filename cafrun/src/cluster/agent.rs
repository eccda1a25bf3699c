//! Runs one host's images for a root that is at the other end of standard input and output.

use super::environment;
use super::messages::{Assignment, ToAgent, ToRoot, VERSION};
use super::uplink::{RootLost, Uplink};
use crate::coordinator::signal_status;
use crate::host::{Host, LINGER_TIME, StartError};
use crate::site::Event;
use crate::sys;
use std::fs::File;
use std::io::{self, Write};
use std::time::Instant;

/// Why an agent ends before the root has told it to.
enum Interruption {
    RootLost,
    Signal(i32),
}

impl From<RootLost> for Interruption {
    fn from(_: RootLost) -> Self {
        Self::RootLost
    }
}

/// Serves a root until its job ends, and returns the status to exit with. It takes over the process's standard streams,
/// signals and children for good, and may be called before `main`.
///
/// # Safety
/// No other thread uses the environment, which this replaces.
pub unsafe fn agent() -> u8 {
    crate::disregard_early_status_requests();
    let (status, problem) = match Uplink::open() {
        // SAFETY: the caller vouches for the environment.
        Ok(mut uplink) => match unsafe { serve(&mut uplink) } {
            Ok(()) => return 0,
            Err(Interruption::RootLost) => (1, "has lost the launcher".into()),
            Err(Interruption::Signal(number)) => (signal_status(number), format!("received signal {number}")),
        },
        Err(error) => (1, format!("cannot use its streams: {}", sys::reason(&error))),
    };
    // The root quotes this line.
    let _ = writeln!(io::stderr(), "the agent {problem}");
    status
}

/// # Safety
/// As for [`agent`].
unsafe fn serve(uplink: &mut Uplink) -> Result<(), Interruption> {
    uplink.send(&ToRoot::Hello(VERSION.into()));
    let assignment = loop {
        uplink.idle()?;
        match uplink.next_message() {
            Some(ToAgent::Start(assignment)) => break assignment,
            Some(_) => return Ok(()),
            None => {}
        }
    };
    // SAFETY: the caller vouches for the environment.
    unsafe { environment::adopt(&assignment.environment) };
    match start(&assignment) {
        Ok(mut host) => {
            uplink.send(&ToRoot::Started);
            relay(&mut host, uplink).inspect_err(|_| host.kill_all())?;
        }
        Err(error) => uplink.send(&ToRoot::CannotStart(error.status(), error.to_string())),
    }
    uplink.send(&ToRoot::Done);
    Ok(uplink.finish()?)
}

fn start(Assignment { share, streams, directory, .. }: &Assignment) -> Result<Host, StartError> {
    std::env::set_current_dir(directory).map_err(|error| StartError::Directory(directory.clone(), error))?;
    let null = File::open("/dev/null")?;
    let host = Host::start(share, *streams)?;
    // The image then holds the only reader of its input, whose closing ends the forwarding.
    sys::replace_standard_input(&null)?;
    Ok(host)
}

fn relay(host: &mut Host, uplink: &mut Uplink) -> Result<(), Interruption> {
    let mut linger_until = None;
    while linger_until.is_none_or(|time| host.pipes.any_open() && Instant::now() < time) {
        for event in host.step(linger_until.into_iter().chain([uplink.deadline()]).min(), uplink) {
            uplink.send(&match event {
                Event::Pmi(index, bytes) => ToRoot::Pmi(index, bytes),
                Event::Notice(index, notice) => ToRoot::Notice(index, notice),
                Event::Exit(index, exit) => ToRoot::Exit(index, exit),
                Event::Signal { number: libc::SIGUSR1, .. } => continue,
                Event::Signal { number, .. } => return Err(Interruption::Signal(number)),
                Event::CannotStart { .. } | Event::HostLost { .. } => unreachable!("only a cluster has other hosts"),
            });
        }
        uplink.exchange()?;
        while let Some(message) = uplink.next_message() {
            match message {
                ToAgent::Pmi(index, bytes) => host.reply(index, &bytes),
                ToAgent::Notify(index, notice) => host.notify(index, notice),
                ToAgent::Interrupt(index) => host.interrupt(index),
                ToAgent::Kill => host.kill_all(),
                ToAgent::End => linger_until = Some(Instant::now() + LINGER_TIME),
                ToAgent::Start(_) | ToAgent::Input(_) | ToAgent::OutputTaken(..) => {}
            }
        }
    }
    host.pipes.drain(uplink);
    Ok(())
}
