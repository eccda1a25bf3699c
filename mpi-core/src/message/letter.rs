//! A message, and what it may be for.

use crate::Rank;

macro_rules! kinds {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Kind {
            $($(#[$doc])* $name,)*
        }
        const KINDS: &[Kind] = &[$(Kind::$name),*];
    };
}

kinds! {
    Reply,
    Tagged,
    /// A letter that expected no reply could not be acted on.
    Refusal,
    Read,
    Write,
    /// Send this memory straight to my buffer.
    Pour,
    /// Get ready to take my data straight into this memory.
    Expect,
    Update,
    Client,
    /// Reply once you have acted on all before this.
    Confirm,
    Signal,
    Pair,
    Lock,
    /// A step of a collective.
    Note,
    Roll,
    CallOff,
    /// A departure or an abort, to pass on.
    News,
    /// May I be the one to say why the job ends?
    Blame,
    /// Can anything in you still act?
    Probe,
    /// The reply to that, or to a roll call. Both are asked again and again, so it must not count as a change.
    Verdict,
}

impl Kind {
    pub fn of(label: u64) -> Option<Self> {
        KINDS.get(usize::from(label as u8)).copied()
    }

    pub fn can_end_wait(self) -> bool {
        matches!(self, Self::Reply | Self::Signal | Self::Pair | Self::Lock | Self::Note | Self::CallOff | Self::News)
    }

    /// With the number of the call that a letter makes or answers. A letter of call 0 expects no reply.
    pub fn label(self, call: u64) -> u64 {
        call << 8 | self as u64
    }
}

pub struct Letter {
    pub from: Rank,
    pub kind: Kind,
    pub call: u64,
    pub body: Vec<u8>,
}

impl Letter {
    pub fn new(from: Rank, label: u64, body: Vec<u8>) -> Option<Self> {
        Some(Self { from, kind: Kind::of(label)?, call: label >> 8, body })
    }
}
