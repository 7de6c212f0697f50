//! The origin's end: it batches commands for each target, and waits for answers.

use std::cell::{Cell, RefCell};
use std::sync::{Arc, Mutex};

use rustc_hash::{FxHashMap, FxHashSet};

use super::batch::{Batch, Route};
use super::command::{Command, Opcode, UNANSWERED};
use super::handler::Served;
use crate::check::Call;
use crate::transport::{OneSidedPort, lock};
use crate::window::origin::{ACCESS_TO, Origin, not_attached};
use crate::window::target::Signal;
use crate::window::thresholds::UNANSWERED_BYTES;
use crate::{Error, Result};

/// What other hosts have told one rank about one window.
#[derive(Default)]
pub struct Inbox {
    /// By ticket, each with its sender.
    pub answers: FxHashMap<u64, (usize, Vec<u8>)>,
    /// A rank that has refused a command, until a call reports that.
    pub refused_by: Option<usize>,
    /// The ranks whose signal of each kind has not been taken yet.
    pub signals: [FxHashSet<usize>; 2],
}

#[derive(Default)]
struct Outbox {
    batch: Batch,
    /// The ticket of the last command. Its answer confirms all the others too.
    last_ticket: u64,
}

pub struct Client {
    pub(super) port: Arc<OneSidedPort>,
    served: Arc<Served>,
    pub(super) inbox: Arc<Mutex<Inbox>>,
    /// For the targets that have had commands since their last flush.
    outboxes: RefCell<FxHashMap<usize, Outbox>>,
    spare_batches: RefCell<Vec<Batch>>,
    last_ticket: Cell<u64>,
    /// Whether a target has an op, by its rank and the op's fingerprint.
    pub(super) known: RefCell<FxHashMap<(usize, u64), bool>>,
    pub all_have_progress_threads: bool,
    /// The parameters that each target has last been sent.
    pub(super) parameters: RefCell<FxHashMap<usize, Vec<u8>>>,
    /// The length of every rank's main region, if they are equal.
    common_len: Option<usize>,
    /// Otherwise, the lengths that are known.
    lens: RefCell<FxHashMap<usize, usize>>,
    /// The first error of a request that was dropped, until a call reports it.
    unreported: Cell<Option<Error>>,
}

impl Client {
    pub fn new(port: Arc<OneSidedPort>, served: Arc<Served>, inbox: Arc<Mutex<Inbox>>) -> Self {
        let (outboxes, spare_batches, last_ticket, known, parameters, common_len, lens, unreported) =
            Default::default();
        Self {
            port,
            served,
            inbox,
            outboxes,
            spare_batches,
            last_ticket,
            known,
            all_have_progress_threads: false,
            parameters,
            common_len,
            lens,
            unreported,
        }
    }

    pub fn learn_common_len(&mut self, len: usize) {
        self.common_len = Some(len);
    }

    /// `lens` go by rank.
    pub fn learn_lens(&mut self, lens: Vec<usize>) {
        self.lens.get_mut().extend(lens.into_iter().enumerate());
    }

    #[inline]
    pub fn known_len(&self, rank: usize) -> Option<usize> {
        self.common_len.or_else(|| self.lens.borrow().get(&rank).copied())
    }
}

/// An origin whose window spans hosts.
#[derive(Clone, Copy)]
pub struct Remote<'a> {
    pub(super) origin: &'a Origin,
    pub(super) client: &'a Client,
}

impl Origin {
    #[inline]
    pub fn remote(&self) -> Remote<'_> {
        Remote { origin: self, client: self.client.as_ref().expect("the window spans hosts") }
    }
}

impl Remote<'_> {
    /// The first of `count` new tickets.
    pub(super) fn tickets(self, count: usize) -> u64 {
        self.client.last_ticket.replace(self.client.last_ticket.get() + count as u64) + 1
    }

    #[inline]
    fn route(&self, rank: usize) -> Route<'_> {
        let (origin, port) = (self.origin, &*self.client.port);
        Route {
            port,
            peer: origin.world_rank(rank),
            key: origin.identity.key,
            sender: origin.rank(),
        }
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
            (Command::of(Opcode::Unlock, 0), !self.client.outboxes.borrow().contains_key(&rank));
        if !is_flushed || !self.client.port.allows_threads() {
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
            &Command { ticket: *last_ticket, ..Command::of(Opcode::Flush, 0) },
        )?;
        batch.send(self.route(rank))
    }

    fn await_flush(self, call: &Call, rank: usize) -> Result<()> {
        self.remove_outbox(rank).map_or(Ok(()), |ticket| self.answer(call, rank, ticket).map(drop))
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

    /// Waits for the answer to a command that has been sent to `rank`.
    pub(super) fn answer(self, call: &Call, rank: usize, ticket: u64) -> Result<Vec<u8>> {
        let mut answer = None;
        self.origin.wait_for(call, (ACCESS_TO, rank), &mut || {
            answer = answer.take().or_else(|| lock(&self.client.inbox).answers.remove(&ticket));
            answer.is_some()
        })?;
        Ok(answer.unwrap_or_default().1)
    }

    /// Sends a command, and waits for its answer.
    pub(super) fn ask(self, call: &Call, rank: usize, command: Command<'_>) -> Result<Vec<u8>> {
        let ticket = self.tickets(1);
        self.send_now(call, rank, Command { ticket, ..command })?;
        self.answer(call, rank, ticket).inspect(|_| self.note_answered(rank, ticket))
    }

    #[cold]
    pub(super) fn bad_answer(self, rank: usize) -> Error {
        self.origin.comm.engine.garbled(self.origin.world_rank(rank), "a bad one-sided answer")
    }

    /// The length of the main region of `rank`, which is asked for it at most once.
    pub fn len_of(self, call: &Call, rank: usize) -> Result<usize> {
        if let Some(len) = self.client.known_len(rank) {
            return Ok(len);
        }
        let answer = self.ask(call, rank, Command::of(Opcode::Len, 0))?;
        let len =
            u64::from_le_bytes(answer.try_into().map_err(|_| self.bad_answer(rank))?) as usize;
        self.client.lens.borrow_mut().insert(rank, len);
        Ok(len)
    }

    /// Takes the signal of `rank`, if it has come.
    pub fn take_signal(self, rank: usize, signal: Signal) -> bool {
        lock(&self.client.inbox).signals[signal as usize].remove(&rank)
    }

    /// Leaves an error for the next flush, or the end of the epoch.
    #[cold]
    pub fn report_later(self, error: Error) {
        self.client.unreported.set(self.client.unreported.take().or(Some(error)));
    }

    fn check_refusals(self, call: &Call) -> Result<()> {
        let refused_by = lock(&self.client.inbox).refused_by.take();
        let refusal = || refused_by.map(|rank| not_attached(call, rank));
        self.client.unreported.take().or_else(refusal).map_or(Ok(()), Err)
    }

    /// Drops the answers of requests that were forgotten, and reports a refusal among them.
    pub fn discard_answers(self, call: &Call) -> Result<()> {
        let answers = &mut lock(&self.client.inbox).answers;
        let refusal = answers.drain().find(|(_, (_, data))| data.is_empty());
        refusal.map_or(Ok(()), |(_, (rank, _))| Err(not_attached(call, rank)))
    }

    /// This rank has dropped the window.
    pub fn leave(self) {
        if !self.origin.state().has_failed() {
            // An error is the job's failure, which the next call reports.
            let _ = self.client.served.note_dropped(&self.client.port, self.origin.identity.key);
        }
    }
}
