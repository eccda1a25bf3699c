//! How to reach each process. The processes of a host share one table of these cards.

use std::cell::UnsafeCell;
use std::net::SocketAddr;

use crate::Rank;

#[derive(Debug, PartialEq, Eq)]
pub struct Card {
    /// libfabric's name for the process.
    pub endpoint: Vec<u8>,
    pub provider: String,
    /// A socket that shows whether the host is there. Only a host's first process has one.
    pub lifeline: Option<SocketAddr>,
    pub host: String,
}

/// A card's text, padded with spaces.
#[repr(transparent)]
pub struct Slot(UnsafeCell<[u8; 384]>);

// SAFETY: one process writes each slot, before the barrier after which others read it.
unsafe impl Sync for Slot {}

impl Card {
    pub fn plain(name: &str) -> String {
        name.replace(|each: char| !each.is_ascii_alphanumeric() && !".-_".contains(each), "_")
    }

    /// One word that every launcher's key-value store takes.
    pub fn to_text(&self) -> String {
        let endpoint: String = self.endpoint.iter().map(|byte| format!("{byte:02x}")).collect();
        let lifeline = self.lifeline.map(|address| address.to_string()).unwrap_or_default();
        format!("{endpoint},{:.32},{lifeline},{:.64}", Self::plain(&self.provider), Self::plain(&self.host))
    }

    pub fn parse(text: &str) -> Option<Self> {
        let [endpoint, provider, lifeline, host] = text.trim_end().split(',').collect::<Vec<_>>().try_into().ok()?;
        let byte = |at| u8::from_str_radix(endpoint.get(at..at + 2)?, 16).ok();
        let endpoint = (0..endpoint.len()).step_by(2).map(byte).collect::<Option<_>>()?;
        Some(Self { endpoint, provider: provider.into(), lifeline: lifeline.parse().ok(), host: host.into() })
    }
}

/// By rank.
#[derive(Clone, Copy)]
pub struct Cards(pub &'static [Slot]);

impl Cards {
    pub fn count(self) -> usize {
        self.0.len()
    }

    /// # Safety
    /// Nobody else uses this rank's slot meanwhile.
    pub unsafe fn set(self, rank: Rank, card: &Card) {
        // SAFETY: the caller vouches for it.
        let slot = unsafe { &mut *self.0[rank.index()].0.get() };
        slot.iter_mut().zip(card.to_text().bytes().chain(std::iter::repeat(b' '))).for_each(|(to, from)| *to = from);
    }

    pub fn of(self, rank: Rank) -> Card {
        // SAFETY: the table no longer changes.
        let slot = unsafe { &*self.0[rank.index()].0.get() };
        Card::parse(&String::from_utf8_lossy(slot)).expect("`set` wrote a card")
    }
}
