//! Processes of other jobs.

use super::{Class, Error, Process, Result};

pub fn send(to: Process, _parts: &[&[u8]]) -> Result<()> {
    Err(Error::new(Class::Rank, format_args!("job {} is not connected", to.job)))
}
