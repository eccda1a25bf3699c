//! Which process says why the job ends, when many meet the same fault.
//!
//! Each host has a word that names a claimant. The first host's word stands for the whole job, so the claimant of any
//! other host asks for that one too. A claimant that has since failed, in a job that goes on, no longer counts.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use crate::message::Kind;
use crate::{Rank, State, World};

/// Without an answer by then, two reports are better than none.
const ANSWER_TIME: Duration = Duration::from_millis(500);
/// How long a claimant may take to find source lines and end the job.
pub const SECONDS_TO_REPORT: u32 = 5;

impl World {
    /// Whether this process is the first to find a reason to end, and so the one that should print it.
    pub(crate) fn claim_blame(&'static self) -> bool {
        self.claim_on_host(self.rank()) && self.claim_in_job()
    }

    /// Waits until this process should print its reason, and says so, or until another's reason ends the job. A forked
    /// child speaks only for itself.
    pub fn await_blame(&'static self) -> bool {
        let mut has_host = false;
        for _ in (0..SECONDS_TO_REPORT).filter(|_| std::process::id() == self.pid) {
            has_host = has_host || self.claim_on_host(self.rank());
            if has_host && self.claim_in_job() {
                break;
            }
            if (0..1000).inspect(|_| thread::sleep(Duration::from_millis(1))).any(|_| self.abort_status().is_some()) {
                return false;
            }
        }
        true
    }

    /// Error termination, after `report` unless another process has a reason too.
    pub fn abort_with(&'static self, code: i32, report: impl FnOnce()) -> ! {
        if !self.await_blame() {
            self.exit_if_aborted();
        }
        report();
        self.abort(code)
    }

    fn claim_on_host(&self, claimant: Rank) -> bool {
        let is_void = |word: u32| word.checked_sub(1).is_none_or(|rank| self.state(Rank(rank)) == State::Failed);
        self.host.common().blamed.fetch_update(Relaxed, Relaxed, |word| is_void(word).then_some(claimant.0 + 1)).is_ok()
    }

    fn claim_in_job(&'static self) -> bool {
        let judge = self.ranks().find(|&rank| !self.is_gone(rank)).filter(|&rank| !self.is_local(rank));
        let Some(judge) = judge else { return true };
        // Another thread asks, because this one may have crashed while it held the network's lock.
        let (answer, answered) = mpsc::channel();
        let ask = move || self.request(judge, Kind::Blame, &[]).map(|reply| answer.send(!reply.is_empty()));
        let _ = thread::Builder::new().spawn(ask);
        answered.recv_timeout(ANSWER_TIME).unwrap_or(true)
    }

    pub(crate) fn serve_blame(&self, claimant: Rank) -> Option<Vec<u8>> {
        self.claim_on_host(claimant).then(|| vec![1])
    }
}
