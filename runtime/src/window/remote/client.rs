//! The origin's end: it batches commands for each target, and waits for answers.

use std::cell::{Cell, RefCell};
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

use super::batch::{Batch, Route};
use super::command::{Command, UNANSWERED, Verb};
use super::office::Office;
use crate::Result;
use crate::check::Call;
use crate::transport::{OneSidedPort, lock};
use crate::window::origin::{Origin, not_attached};

/// The most that an origin sends to one target before it waits for the target to have acted on it. It
/// bounds what a target must keep while a lock or a guard holds the commands up.
const UNANSWERED_BYTES: usize = 4 << 20;

/// The answers that have come for one window of one rank.
#[derive(Default)]
pub struct Inbox {
    pub answers: FxHashMap<u64, Vec<u8>>,
    /// A rank that has refused a command, until a call reports that.
    pub refused_by: Option<usize>,
}

#[derive(Default)]
struct Outbox {
    batch: Batch,
    /// The ticket of the last command. Its answer confirms all the others too.
    last_ticket: u64,
}

pub struct Client {
    pub(super) port: Arc<OneSidedPort>,
    office: Arc<Office>,
    inbox: Arc<Mutex<Inbox>>,
    /// For the targets that have had commands since their last flush.
    outboxes: RefCell<FxHashMap<usize, Outbox>>,
    spare_batches: RefCell<Vec<Batch>>,
    last_ticket: Cell<u64>,
    /// Whether a target has an op, by its rank and the op's fingerprint.
    pub(super) known: RefCell<FxHashMap<(usize, u64), bool>>,
}

impl Client {
    pub fn new(port: Arc<OneSidedPort>, office: Arc<Office>, inbox: Arc<Mutex<Inbox>>) -> Self {
        let (outboxes, spare_batches, last_ticket, known) = Default::default();
        Self { port, office, inbox, outboxes, spare_batches, last_ticket, known }
    }
}

/// A window that spans hosts.
#[derive(Clone, Copy)]
pub struct Far<'a> {
    pub(super) origin: &'a Origin,
    pub(super) client: &'a Client,
}

impl Origin {
    #[inline]
    pub fn far(&self) -> Far<'_> {
        Far { origin: self, client: self.client.as_ref().expect("the window spans hosts") }
    }
}

impl Far<'_> {
    /// The first of `count` new tickets.
    pub(super) fn tickets(self, count: usize) -> u64 {
        self.client.last_ticket.replace(self.client.last_ticket.get() + count as u64) + 1
    }

    #[inline]
    fn route(&self, rank: usize) -> Route<'_> {
        let (Origin { peers, shared, rank: sender, .. }, port) = (self.origin, &*self.client.port);
        Route { port, peer: peers[rank] as usize, key: shared.members[rank].key, sender: *sender }
    }

    #[inline]
    fn with_outbox<R>(self, rank: usize, work: impl FnOnce(&mut Outbox) -> R) -> R {
        let new = || Outbox {
            batch: self.client.spare_batches.borrow_mut().pop().unwrap_or_default(),
            last_ticket: UNANSWERED,
        };
        work(self.client.outboxes.borrow_mut().entry(rank).or_insert_with(new))
    }

    /// Adds a command to the batch for `rank`. Returns the bytes that a flush would be waiting for.
    #[inline]
    fn add(self, rank: usize, command: Command<'_>) -> Result<usize> {
        self.with_outbox(rank, |Outbox { batch, last_ticket }| {
            *last_ticket = command.ticket;
            batch.add(self.route(rank), &command).map(|()| batch.sent)
        })
    }

    /// As [`Batch::try_join`].
    #[inline(always)]
    pub(super) fn try_join(self, rank: usize, command: &Command<'_>) -> bool {
        let mut outboxes = self.client.outboxes.borrow_mut();
        outboxes.get_mut(&rank).is_some_and(|outbox| outbox.batch.try_join(command))
    }

    /// Queues a command for `rank`. One with data waits if the target is far behind.
    #[inline]
    pub fn push(self, call: &Call, rank: usize, command: Command<'_>) -> Result<()> {
        if self.add(rank, command)? > UNANSWERED_BYTES && command.count > 0 {
            return self.flush(call, Some(rank));
        }
        Ok(())
    }

    pub fn send_now(self, call: &Call, rank: usize, command: Command<'_>) -> Result<()> {
        self.push(call, rank, command)?;
        self.send(rank)
    }

    /// Sends the batch for `rank`, if there is one.
    pub fn send(self, rank: usize) -> Result<()> {
        let mut outboxes = self.client.outboxes.borrow_mut();
        outboxes.get_mut(&rank).map_or(Ok(()), |outbox| outbox.batch.send(self.route(rank)))
    }

    pub fn send_all(self) -> Result<()> {
        let mut outboxes = self.client.outboxes.borrow_mut();
        outboxes.iter_mut().try_for_each(|(&rank, outbox)| outbox.batch.send(self.route(rank)))
    }

    /// Gives up the lock on `rank`. If every call has been flushed, nothing need wait for that.
    pub fn unlock(self, call: &Call, rank: usize) -> Result<()> {
        let (command, is_flushed) =
            (Command::of(Verb::Unlock, 0), !self.client.outboxes.borrow().contains_key(&rank));
        if !is_flushed || !self.client.port.has_progress_thread() {
            return self.push(call, rank, command);
        }
        self.send_now(call, rank, command)?;
        self.remove_outbox(rank);
        Ok(())
    }

    /// Waits until one rank, or all, have acted on every command so far.
    pub fn flush(self, call: &Call, only: Option<usize>) -> Result<()> {
        if let Some(rank) = only {
            self.ask_for_flush(rank)?;
            self.await_flush(call, rank)?;
        } else {
            let ranks: Vec<usize> = self.client.outboxes.borrow().keys().copied().collect();
            ranks.iter().try_for_each(|&rank| self.ask_for_flush(rank))?;
            ranks.iter().try_for_each(|&rank| self.await_flush(call, rank))?;
        }
        self.check_refusals(call)
    }

    fn ask_for_flush(self, rank: usize) -> Result<()> {
        let mut outboxes = self.client.outboxes.borrow_mut();
        let Some(Outbox { batch, last_ticket }) = outboxes.get_mut(&rank) else { return Ok(()) };
        *last_ticket = self.tickets(1);
        batch.add(
            self.route(rank),
            &Command { ticket: *last_ticket, ..Command::of(Verb::Flush, 0) },
        )?;
        batch.send(self.route(rank))
    }

    fn await_flush(self, call: &Call, rank: usize) -> Result<()> {
        self.remove_outbox(rank).map_or(Ok(()), |ticket| self.answer(call, ticket).map(drop))
    }

    /// Notes that `rank` has answered a ticket. If no command came after it, a flush has nothing to do.
    pub(super) fn note_answered(self, rank: usize, ticket: u64) {
        if self
            .client
            .outboxes
            .borrow()
            .get(&rank)
            .is_some_and(|outbox| outbox.last_ticket == ticket)
        {
            self.remove_outbox(rank);
        }
    }

    /// Forgets an outbox whose batch has left. Gives its last ticket.
    fn remove_outbox(self, rank: usize) -> Option<u64> {
        let Outbox { mut batch, last_ticket } = self.client.outboxes.borrow_mut().remove(&rank)?;
        batch.sent = 0;
        self.client.spare_batches.borrow_mut().push(batch);
        Some(last_ticket)
    }

    pub(super) fn is_answered(self, ticket: u64) -> bool {
        lock(&self.client.inbox).answers.contains_key(&ticket)
    }

    /// Waits for the answer to a command that has been sent.
    pub(super) fn answer(self, call: &Call, ticket: u64) -> Result<Vec<u8>> {
        let mut answer = None;
        self.origin.wait(call, &mut || {
            answer = answer.take().or_else(|| lock(&self.client.inbox).answers.remove(&ticket));
            answer.is_some()
        })?;
        Ok(answer.unwrap_or_default())
    }

    /// Sends a command, and waits for its answer.
    pub(super) fn ask(self, call: &Call, rank: usize, command: Command<'_>) -> Result<Vec<u8>> {
        let ticket = self.tickets(1);
        self.send_now(call, rank, Command { ticket, ..command })?;
        self.answer(call, ticket)
    }

    pub(super) fn check_refusals(self, call: &Call) -> Result<()> {
        lock(&self.client.inbox)
            .refused_by
            .take()
            .map_or(Ok(()), |rank| Err(not_attached(call, rank)))
    }

    /// Drops the answers of requests that nobody waited for.
    pub fn forget_answers(self) {
        lock(&self.client.inbox).answers.clear();
    }

    /// This rank has dropped the window. The last of a host tells the other hosts.
    pub fn leave(self, was_last: bool) {
        let shared = &self.origin.shared;
        if was_last && !shared.has_failed() {
            let mut far = (0..shared.members.len()).filter(|&rank| shared.pane(rank).is_none());
            // An error is the job's failure, which the next call reports.
            let _ = far.try_for_each(|rank| self.add(rank, Command::of(Verb::Gone, 0)).map(drop));
            let _ = self.send_all();
        }
        self.client.office.close_unused();
    }
}
