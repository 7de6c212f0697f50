//! Records. Each transfer has one, and so has each call that waits for transfers.

use std::task::Poll;

use super::inbound::Inbound;
use super::outbound::Outbound;
use super::{Device, Envelope, State};
use crate::Result;
use crate::buffer::Ticket;

pub(super) struct Record {
    /// Tells it from other records that have had its number.
    pub(super) serial: u64,
    pub(super) waiter: Waiter,
    pub(super) phase: Phase,
}

pub(super) enum Phase {
    Free,
    Sending(Outbound),
    Receiving(Inbound),
    Running(Running),
    Done(Result<Envelope>),
}

/// A future that starts transfers: a thread's blocking call, or a *task*, which stands for a request.
#[derive(Default)]
pub(super) struct Running {
    is_task: bool,
    /// It should be polled.
    is_woken: bool,
    /// Nobody will wait for it, or give it more to do.
    is_released: bool,
    /// How many of its transfers have not finished. It can't end before them.
    unfinished: usize,
    /// The transfer that cancelling it cancels.
    cancellable: Option<Ticket>,
}

/// Who learns that a record is done.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Waiter {
    /// The future that has this record.
    Future(usize),
    /// Whoever asks: a request, or nobody for the copy of a buffered send.
    Holder,
    /// The caller of [`Device::next_watched`].
    Watcher,
}

/// Which transfers to cancel.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cancel {
    Receive,
    Either,
}

impl State {
    #[inline(always)]
    fn running(&mut self, number: usize) -> Option<&mut Running> {
        match &mut self.records.get_mut(number)?.phase {
            Phase::Running(running) => Some(running),
            _ => None,
        }
    }

    #[inline(always)]
    fn take_outcome(&mut self, number: usize) -> Option<Result<Envelope>> {
        let Phase::Done(outcome) = &mut self.records[number].phase else { return None };
        let outcome = std::mem::replace(outcome, Ok(Envelope::default()));
        self.records.remove(number);
        Some(outcome)
    }

    #[inline(always)]
    fn count(&mut self, waiter: Waiter, change: isize) {
        if let Waiter::Future(number) = waiter
            && let Some(running) = self.running(number)
        {
            running.unfinished = running.unfinished.wrapping_add_signed(change);
        }
    }

    #[inline(always)]
    fn set_waiter(&mut self, number: usize, waiter: Waiter) {
        let record = &mut self.records[number];
        if record.waiter != waiter && !matches!(record.phase, Phase::Done(_)) {
            let former = std::mem::replace(&mut record.waiter, waiter);
            self.count(former, -1);
            self.count(waiter, 1);
        }
    }
}

impl Device {
    /// Adds the record of a transfer that has not finished.
    #[inline(always)]
    pub(super) fn open(
        &self,
        state: &mut State,
        waiter: Waiter,
        phase: impl FnOnce() -> Phase,
    ) -> usize {
        self.outstanding.update(|count| count + 1);
        state.count(waiter, 1);
        state.records.insert(waiter, phase)
    }

    /// Adds the record of a task.
    #[inline]
    pub(crate) fn open_task(&self) -> Ticket {
        let running = Running { is_task: true, ..Running::default() };
        let number =
            self.open(&mut self.state.borrow_mut(), Waiter::Holder, || Phase::Running(running));
        self.ticket(number)
    }

    /// Adds the record that serves all blocking calls of one thread.
    pub(crate) fn open_caller(&self) -> usize {
        self.state
            .borrow_mut()
            .records
            .insert(Waiter::Holder, || Phase::Running(Running::default()))
    }

    pub(crate) fn close_caller(&self, number: usize) {
        self.state.borrow_mut().records.remove(number);
    }

    #[inline(always)]
    pub(crate) fn ticket(&self, number: usize) -> Ticket {
        Ticket { number, serial: self.state.borrow().records[number].serial }
    }

    #[inline(always)]
    pub(super) fn finish(&self, state: &mut State, number: usize, outcome: Result<Envelope>) {
        let record = &mut state.records[number];
        let waiter = record.waiter;
        if let Phase::Sending(Outbound { copy: Some(copy), .. }) = &record.phase {
            state.buffered_bytes -= copy.charge;
            state.records.remove(number);
        } else {
            record.phase = Phase::Done(outcome);
        }
        self.outstanding.update(|count| count - 1);
        self.tell(state, waiter, number);
    }

    /// As [`finish`](Self::finish), for a receive that has had no fragments, and so owns nothing.
    #[inline(always)]
    pub(super) fn finish_eager(&self, state: &mut State, number: usize, envelope: Envelope) {
        let record = &mut state.records[number];
        let waiter = record.waiter;
        std::mem::forget(std::mem::replace(&mut record.phase, Phase::Done(Ok(envelope))));
        self.outstanding.update(|count| count - 1);
        self.tell(state, waiter, number);
    }

    #[inline(always)]
    pub(super) fn tell(&self, state: &mut State, waiter: Waiter, number: usize) {
        match waiter {
            Waiter::Future(future) => {
                state.count(waiter, -1);
                self.wake_in(state, future);
            }
            Waiter::Holder => {}
            Waiter::Watcher => {
                state.watched.push(Ticket { number, serial: state.records[number].serial });
                self.has_woken.set(true);
            }
        }
    }

    pub(crate) fn finish_task(&self, number: usize, outcome: Result<Envelope>) {
        self.finish(&mut self.state.borrow_mut(), number, outcome);
    }

    #[inline(always)]
    pub(super) fn wake_in(&self, state: &mut State, number: usize) {
        let Some(running) = state.running(number) else { return };
        self.has_woken.set(true);
        if !std::mem::replace(&mut running.is_woken, true) && running.is_task {
            state.woken_tasks.push_back(number);
        }
    }

    /// Has a task polled again. A spurious wake does no harm.
    pub(crate) fn wake(&self, number: usize) {
        self.wake_in(&mut self.state.borrow_mut(), number);
    }

    /// Whether a future has been woken since the last call of this.
    #[inline(always)]
    pub(crate) fn take_wake(&self, number: usize) -> bool {
        self.state.borrow_mut().running(number).is_some_and(|it| std::mem::take(&mut it.is_woken))
    }

    #[inline]
    pub(crate) fn next_woken_task(&self) -> Option<usize> {
        self.state.borrow_mut().woken_tasks.pop_front()
    }

    /// Whether every transfer that a future has started has finished. That includes the copies that a
    /// collective sends, so a rank that only sends can't run ahead.
    #[inline(always)]
    pub(crate) fn has_no_transfers(&self, number: usize) -> bool {
        self.state.borrow_mut().running(number).is_none_or(|running| running.unfinished == 0)
    }

    /// Ready once the running task [`has_no_transfers`](Self::has_no_transfers).
    pub(crate) fn transfers_finished(&self) -> impl Future<Output = ()> {
        std::future::poll_fn(|_| match self.current() {
            Waiter::Future(task) if !self.has_no_transfers(task) => Poll::Pending,
            _ => Poll::Ready(()),
        })
    }

    /// Whether the running task has been cancelled, or its request has been given up.
    pub(crate) fn is_released(&self) -> bool {
        let Waiter::Future(task) = self.current() else { return false };
        self.state.borrow_mut().running(task).is_some_and(|running| running.is_released)
    }

    /// Whether no frame waits for room, and no send or crossing is under way.
    pub(crate) fn has_sent_all(&self) -> bool {
        let state = self.state.borrow();
        state.backlogged.is_empty() && state.crossings.is_empty() && state.buffered_bytes == 0
    }

    /// The outcome of a record, which is then freed. If it has none yet, the running future waits for it.
    #[inline(always)]
    pub(super) fn collect(&self, number: usize) -> Poll<Result<Envelope>> {
        let state = &mut *self.state.borrow_mut();
        if let Some(outcome) = state.take_outcome(number) {
            return Poll::Ready(outcome);
        }
        self.await_record(state, number);
        Poll::Pending
    }

    /// Ready once a request's record is done, or has been freed.
    #[inline(always)]
    pub(crate) fn done(&self, ticket: Ticket) -> impl Future<Output = Result<()>> {
        std::future::poll_fn(move |_| {
            if self.standing(ticket) != Some(Standing::Unfinished) {
                return Poll::Ready(Ok(()));
            }
            self.await_record(&mut self.state.borrow_mut(), ticket.number);
            Poll::Pending
        })
    }

    #[inline(never)]
    fn await_record(&self, state: &mut State, number: usize) {
        match &state.records[number].phase {
            Phase::Receiving(inbound) => self.expect(inbound),
            Phase::Sending(_) => self.expected.set(None),
            Phase::Free | Phase::Running(_) | Phase::Done(_) => {}
        }
        state.set_waiter(number, self.current());
    }

    /// Leaves a record to whoever holds its ticket.
    #[inline(always)]
    pub(super) fn hand_over(&self, number: usize) -> Ticket {
        self.state.borrow_mut().set_waiter(number, Waiter::Holder);
        self.ticket(number)
    }

    /// Has [`next_watched`](Self::next_watched) give an unfinished record once it is done.
    pub(crate) fn watch(&self, ticket: Ticket) {
        self.state.borrow_mut().set_waiter(ticket.number, Waiter::Watcher);
    }

    #[inline]
    pub(crate) fn next_watched(&self) -> Option<Ticket> {
        self.state.borrow_mut().watched.pop()
    }

    /// How far a record is, unless it has been freed.
    #[inline]
    pub(crate) fn standing(&self, ticket: Ticket) -> Option<Standing> {
        self.state.borrow_mut().records.find(ticket).map(|record| match record.phase {
            Phase::Done(Ok(_)) => Standing::Succeeded,
            Phase::Done(Err(_)) => Standing::Failed,
            _ => Standing::Unfinished,
        })
    }

    /// The outcome of a record that is done, which is then freed.
    #[inline(always)]
    pub(crate) fn take_outcome(&self, ticket: Ticket) -> Option<Result<Envelope>> {
        let state = &mut *self.state.borrow_mut();
        state.records.find(ticket)?;
        state.take_outcome(ticket.number)
    }

    /// Frees a record that has succeeded, and gives its envelope.
    #[inline(always)]
    pub(crate) fn take_success(&self, ticket: Ticket) -> Option<Envelope> {
        let records = &mut self.state.borrow_mut().records;
        let Phase::Done(Ok(envelope)) = records.find(ticket)?.phase else {
            return None;
        };
        records.remove_plain(ticket.number);
        Some(envelope)
    }

    /// The records of requests, oldest first.
    pub(crate) fn requests(&self) -> Vec<Ticket> {
        let is_request = |record: &Record| match &record.phase {
            Phase::Running(running) => running.is_task,
            Phase::Sending(outbound) if outbound.copy.is_some() => false,
            _ => !matches!(record.waiter, Waiter::Future(_)),
        };
        let state = self.state.borrow();
        let records = state.records.iter().filter(|(_, record)| is_request(record));
        let mut tickets = Vec::from_iter(
            records.map(|(number, record)| Ticket { number, serial: record.serial }),
        );
        tickets.sort_by_key(|ticket| ticket.serial);
        tickets
    }

    /// Makes this the transfer that cancelling the running task cancels.
    pub(crate) fn set_cancellable(&self, transfer: Option<usize>) {
        let transfer = transfer.map(|number| self.ticket(number));
        if let Waiter::Future(number) = self.current()
            && let Some(running) = self.state.borrow_mut().running(number)
        {
            running.cancellable = transfer;
        }
    }

    /// Cancels a transfer, or the one that a task has marked, if it has not matched. It finishes either way.
    pub(crate) fn cancel(&self, mut ticket: Ticket, what: Cancel) {
        if self.check_health().is_err() {
            return;
        }
        let state = &mut *self.state.borrow_mut();
        if let Some(Record { phase: Phase::Running(running), .. }) = state.records.find(ticket) {
            let (task, cancellable) = (ticket.number, running.cancellable);
            running.is_released = true;
            self.wake_in(state, task);
            ticket = cancellable.unwrap_or(ticket);
        }
        match state.records.find(ticket).map(|record| &record.phase) {
            Some(Phase::Receiving(_)) => self.unpost(state, ticket.number),
            Some(Phase::Sending(_)) if what == Cancel::Either => self.retract(state, ticket.number),
            _ => {}
        }
    }
}

/// How far a record is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Unfinished,
    Succeeded,
    Failed,
}
