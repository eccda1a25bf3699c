//! Takes the news of a departure or an abort to the other hosts, along a binomial tree, and ends a job of several hosts.
//!
//! A process that has left must go on serving until all have. Its launcher tells it when that is, so a job whose
//! processes all stop at about the same time sends no news at all.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::State;
use crate::message::{Kind, Letter};
use crate::network::Debt;
use crate::wire::{pack, unpack};
use crate::{Awaited, Rank, World, service};

/// How many times a process that has stopped looks whether the job has finished, before it tells the others.
const QUIET_LOOKS: u32 = 20;
const LOOK_INTERVAL: Duration = Duration::from_millis(1);

const ABORTED: usize = 0;

impl World {
    /// Tells one process on each of `hosts`, which count on beyond the last to the first.
    fn pass_on(&self, news: [usize; 2], mut hosts: Range<usize>) {
        let placement = &self.placement;
        while !hosts.is_empty() {
            let mut half = hosts.start + hosts.len() / 2..hosts.end;
            hosts.end = half.start;
            let relay = half
                .find_map(|host| placement.ranks_on(host % placement.host_count()).find(|&rank| !self.is_gone(rank)));
            if let Some(relay) = relay {
                let body = pack([news[0], news[1], half.start, half.end]);
                let _: crate::Result<()> = self.notify(relay, Kind::News, &[body.as_flattened()], Debt::None);
            }
        }
    }

    fn announce(&self, news: [usize; 2]) {
        let own = self.placement.host_of(self.rank());
        self.pass_on(news, own + 1..own + self.placement.host_count());
    }

    pub(super) fn announce_abort(&self, status: u8) {
        if let Some(network) = self.network.get() {
            self.announce([ABORTED, status.into()]);
            network.linger();
        }
    }

    pub(crate) fn serve_news(&self, letter: &Letter) -> Option<Vec<u8>> {
        let ([event, subject, first, end], _) = unpack(&letter.body)?;
        self.pass_on([event, subject], first..end.min(first.saturating_add(self.placement.host_count())));
        match event {
            ABORTED => {
                self.network.get()?.linger();
                self.abort_host(subject as u8);
            }
            _ => self.mark(
                Rank(subject as u32),
                if event == State::Stopped as usize { State::Stopped } else { State::Failed },
            ),
        }
        Some(Vec::new())
    }

    /// Serves the other processes until all have left.
    pub(super) fn await_finish(&'static self, state: State) {
        if let Some(launcher) = self.launcher.as_ref().filter(|_| self.control.is_none()) {
            service::without_signals(|| {
                std::thread::spawn(
                    || if launcher.barrier().is_ok() { self.note_finished() } else { self.abort_host(1) },
                )
            });
        }
        let is_finished = || self.is_finished.load(Relaxed);
        if state == State::Stopped {
            (0..QUIET_LOOKS).take_while(|_| !is_finished()).for_each(|_| std::thread::sleep(LOOK_INTERVAL));
        }
        // A process that has gone may have taken the news with it.
        let losses = || self.host.common().losses.load(Relaxed);
        while !is_finished() {
            let known = losses();
            self.announce([state as usize, self.rank().index()]);
            self.wait_for(Some(Awaited::End), || (is_finished() || losses() != known).then_some(()));
        }
    }

    pub(crate) fn note_finished(&self) {
        self.is_finished.store(true, Relaxed);
        self.wake_own_threads();
    }
}
