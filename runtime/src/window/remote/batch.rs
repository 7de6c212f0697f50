//! The commands that will share one message.

use super::command::{ALIGN, Command, HEAD_BYTES, Opcode, UNANSWERED, address, put_part};
use crate::Result;
use crate::transport::OneSidedPort;
use crate::window::thresholds::{BATCH_BYTES, JOINED_BYTES};

/// Where a batch goes.
#[derive(Clone, Copy)]
pub struct Route<'a> {
    pub port: &'a OneSidedPort,
    /// A world rank.
    pub peer: usize,
    /// The key of the window.
    pub key: u64,
    /// This rank's number in the window.
    pub sender: usize,
}

#[derive(Default)]
pub struct Batch {
    bytes: Vec<u8>,
    /// The last command, if others may join it, and where its head will go. It ends the bytes.
    open: Option<(Command<'static>, usize)>,
    /// The bytes that have left, since its owner last reset this.
    pub sent: usize,
}

impl Command<'_> {
    /// Whether it is a short put or accumulate on one run, which wants no answer.
    #[inline(always)]
    fn can_join(&self) -> bool {
        matches!(self.opcode, Opcode::Put | Opcode::Reduce)
            && (self.ticket, self.selection.len()) == (UNANSWERED, 0)
            && (1..=JOINED_BYTES).contains(&self.data.len())
    }
}

impl Batch {
    /// Makes the last command do this one's work too, if this one carries on where that ends.
    #[inline(always)]
    pub fn try_join(&mut self, command: &Command<'_>) -> bool {
        let Some((open, _)) = &mut self.open else { return false };
        let joins = (open.opcode, open.detail, open.region, open.first + open.count)
            == (command.opcode, command.detail, command.region, command.first)
            && command.can_join()
            && self.bytes.len() < BATCH_BYTES;
        if joins {
            open.count += command.count;
            self.bytes.extend_from_slice(command.data);
        }
        joins
    }

    /// Adds a command, and sends the batch if it is then long enough.
    pub fn add(&mut self, route: Route<'_>, command: &Command<'_>) -> Result<()> {
        if self.try_join(command) {
            return Ok(());
        }
        let (data, len) = (command.data, HEAD_BYTES + command.selection.len() + command.data.len());
        self.close();
        if self.bytes.len() + len + 2 * ALIGN > route.port.request_bytes() {
            self.send(route)?;
        }
        if self.bytes.is_empty() {
            address(&mut self.bytes, route.key, route.sender);
        }
        let at = self.bytes.len();
        command.encode_without_data(&mut self.bytes);
        if at + len >= BATCH_BYTES {
            return self.send_with(route, data);
        }
        if command.can_join() {
            self.open = Some((Command { selection: &[], data: &[], ..*command }, at));
            self.bytes.extend_from_slice(data);
        } else {
            put_part(&mut self.bytes, data);
        }
        Ok(())
    }

    #[inline]
    fn close(&mut self) {
        if let Some((command, at)) = self.open.take() {
            let head = command.head(self.bytes.len() - at - HEAD_BYTES);
            self.bytes[at..at + HEAD_BYTES].copy_from_slice(head.as_flattened());
            self.bytes.resize(self.bytes.len().next_multiple_of(ALIGN), 0);
        }
    }

    /// Sends the batch, if it holds anything.
    #[inline]
    pub fn send(&mut self, route: Route<'_>) -> Result<()> {
        self.close();
        if self.bytes.is_empty() { Ok(()) } else { self.send_with(route, &[]) }
    }

    /// Sends the batch, and then the data of its last command from where that lies.
    fn send_with(&mut self, route: Route<'_>, data: &[u8]) -> Result<()> {
        let padding = &[0; ALIGN][..data.len().next_multiple_of(ALIGN) - data.len()];
        let outcome = route.port.request(route.peer, &[&self.bytes, data, padding]);
        self.sent += self.bytes.len() + data.len();
        self.bytes.clear();
        outcome
    }
}
