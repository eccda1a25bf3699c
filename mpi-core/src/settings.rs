//! The environment variables that change how processes reach each other.

use std::io;

/// A variable that takes one of a few words. The first is the default.
pub struct Setting {
    pub name: &'static str,
    pub choices: &'static [&'static str],
}

/// Who copies another process's private memory: the kernel where it is willing, or always the owner.
pub const PRIVATE_ACCESS: Setting = Setting { name: "CAF_PRIVATE_ACCESS", choices: &["kernel", "owner"] };
/// Whether each process counts as a host of its own.
pub const TRANSPORT: Setting = Setting { name: "CAF_TRANSPORT", choices: &["auto", "fabric"] };
/// A need of other libfabric providers to meet, although this one lacks it.
pub const FABRIC_TEST: Setting = Setting {
    name: "CAF_FABRIC_TEST",
    choices: &["none", "registration", "provider-keys", "endpoint", "short", "no-wait", "disorder", "all"],
};

pub const ALL: [Setting; 3] = [PRIVATE_ACCESS, TRANSPORT, FABRIC_TEST];

impl Setting {
    pub fn get(&self) -> io::Result<&'static str> {
        let Some(value) = std::env::var_os(self.name).filter(|value| !value.is_empty()) else {
            return Ok(self.choices[0]);
        };
        self.choices.iter().copied().find(|choice| value == *choice).ok_or_else(|| {
            io::Error::other(format!("{} is {value:?}, but must be one of: {}", self.name, self.choices.join(", ")))
        })
    }
}
