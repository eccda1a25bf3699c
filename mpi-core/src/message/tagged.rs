//! Messages that a member of a communicator receives by sender and tag.

use super::Kind;
use crate::{Communicator, Result};

#[derive(Debug, PartialEq, Eq)]
pub struct Message {
    /// The sender's position in the communicator.
    pub from: usize,
    pub tag: u32,
    pub data: Vec<u8>,
}

/// The communicator's identity, the sender's position and the tag. It follows the data, which then need not move.
type Envelope = [u8; 16];

impl Communicator {
    /// Sends `data` to the member at position `to`. It does not wait for the matching receive.
    pub fn send(&self, to: usize, tag: u32, data: &[u8]) -> Result<()> {
        let position = self.position() as u32;
        let body = [data, &self.identity.to_ne_bytes(), &position.to_ne_bytes(), &tag.to_ne_bytes()].concat();
        self.world().post(self.members()[to], Kind::Tagged, 0, &body)
    }

    /// The oldest message from position `from` with `tag`, where `None` matches any. Waiting for a given sender
    /// fails once that one has stopped or failed.
    pub fn receive(&self, from: Option<usize>, tag: Option<u32>) -> Result<Message> {
        self.world().wait(|| {
            let sender = from.map_or(Ok(()), |from| self.world().check_running(self.members()[from]));
            self.try_receive(from, tag).map(Ok).or(sender.err().map(Err))
        })
    }

    pub fn try_receive(&self, from: Option<usize>, tag: Option<u32>) -> Option<Message> {
        self.world().collect_mail();
        let letters = &mut self.world().post.trays.lock().tagged;
        let (index, sender, its_tag) = letters.iter().enumerate().find_map(|(index, letter)| {
            let (identity, rest) = letter.body.last_chunk::<{ size_of::<Envelope>() }>()?.split_first_chunk()?;
            let sender = u32::from_ne_bytes(*rest.first_chunk()?) as usize;
            let its_tag = u32::from_ne_bytes(*rest.last_chunk()?);
            let matches = from.is_none_or(|from| from == sender) && tag.is_none_or(|tag| tag == its_tag);
            (matches && u64::from_ne_bytes(*identity) == self.identity).then_some((index, sender, its_tag))
        })?;
        let mut data = letters.remove(index)?.body;
        data.truncate(data.len() - size_of::<Envelope>());
        Some(Message { from: sender, tag: its_tag, data })
    }
}
