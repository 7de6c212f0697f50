//! One send or receive in flight.

use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll};

use super::inbound::Inbound;
use super::outbound::Outbound;
use crate::Result;
use crate::progress::task::Waiter;
use crate::progress::{Engine, State};
use crate::transport::{Cause, Header};

/// What a finished receive learned of its message. A send gives the default.
#[derive(Clone, Copy, Debug, Default)]
pub struct Envelope {
    /// The sender's rank in its communicator.
    pub source: u32,
    pub tag: u64,
    pub count: usize,
    /// The transfer was cancelled, and nothing moved.
    pub cancelled: bool,
}

impl Envelope {
    pub(crate) const CANCELLED: Self = Self { source: 0, tag: 0, count: 0, cancelled: true };

    #[inline(always)]
    pub(crate) fn of(header: &Header, count: usize) -> Self {
        Self { source: header.rank, tag: header.tag, count, cancelled: false }
    }
}

pub(crate) struct Record {
    /// Who is woken at the end. The send of a copy has no [`Transfer`], and is freed then.
    pub waiter: Option<Waiter>,
    pub phase: Phase,
}

pub(crate) enum Phase {
    Sending(Outbound),
    Receiving(Inbound),
    Done(Result<Envelope>),
}

/// A transfer that has started, and borrows its buffer. It advances whether or not it is awaited.
///
/// Nothing in the crate forgets one. Dropping one early ends the job, since only that stops a peer
/// from touching the buffer.
#[must_use]
pub struct Transfer<'a> {
    engine: &'a Engine,
    progress: Progress,
    buffer: PhantomData<&'a mut [u8]>,
}

#[derive(Clone, Copy)]
enum Progress {
    InFlight(usize),
    Finished(Envelope),
}

impl<'a> Transfer<'a> {
    #[inline(always)]
    pub(crate) fn finished(engine: &'a Engine, envelope: Envelope) -> Self {
        Self { engine, progress: Progress::Finished(envelope), buffer: PhantomData }
    }

    #[inline(always)]
    pub(crate) fn in_flight(engine: &'a Engine, number: usize) -> Self {
        Self { engine, progress: Progress::InFlight(number), buffer: PhantomData }
    }

    /// Makes this the transfer that cancelling the running task cancels.
    #[inline(always)]
    pub(crate) fn cancellable(self) -> Self {
        self.engine.tasks.set_cancellable(match self.progress {
            Progress::InFlight(number) => Some(number),
            Progress::Finished(_) => None,
        });
        self
    }

    /// Whether awaiting it would end at once.
    pub(crate) fn is_finished(&self) -> bool {
        match self.progress {
            Progress::Finished(_) => true,
            Progress::InFlight(number) => {
                matches!(self.engine.state.borrow().transfers[number].phase, Phase::Done(_))
            }
        }
    }
}

impl Future for Transfer<'_> {
    type Output = Result<Envelope>;

    #[inline(always)]
    fn poll(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Self::Output> {
        match self.progress {
            Progress::Finished(envelope) => Poll::Ready(Ok(envelope)),
            Progress::InFlight(number) => {
                let outcome = std::task::ready!(self.engine.collect(number));
                self.progress = Progress::Finished(Envelope::default());
                Poll::Ready(outcome)
            }
        }
    }
}

impl Drop for Transfer<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        if let Progress::InFlight(number) = self.progress {
            self.engine.abandon(number);
        }
    }
}

impl Engine {
    pub(crate) fn record(&self, state: &mut State, phase: Phase) -> usize {
        state.transfers.insert(Record { waiter: Some(self.tasks.current()), phase })
    }

    /// A transfer that failed as it started.
    #[cold]
    pub(crate) fn refused(&self, state: &mut State, error: crate::Error) -> Transfer<'_> {
        Transfer::in_flight(self, self.record(state, Phase::Done(Err(error))))
    }

    pub(crate) fn finish(&self, state: &mut State, number: usize, outcome: Result<Envelope>) {
        let record = &mut state.transfers[number];
        let waiter = record.waiter;
        if let Phase::Sending(outbound) = std::mem::replace(&mut record.phase, Phase::Done(outcome))
            && let Some(bytes) = outbound.buffered_bytes()
        {
            state.transfers.remove(number);
            match waiter {
                Some(waiter) => self.tasks.with_copies(waiter, |copies| *copies -= 1),
                None => state.buffered_bytes -= bytes,
            }
        }
        if let Some(waiter) = waiter {
            self.tasks.wake(waiter);
        }
    }

    fn collect(&self, number: usize) -> Poll<Result<Envelope>> {
        let transfers = &mut self.state.borrow_mut().transfers;
        let record = &mut transfers[number];
        let Phase::Done(outcome) = &mut record.phase else {
            record.waiter = Some(self.tasks.current());
            return Poll::Pending;
        };
        let outcome = std::mem::replace(outcome, Ok(Envelope::default()));
        transfers.remove(number);
        Poll::Ready(outcome)
    }

    #[cold]
    fn abandon(&self, number: usize) {
        if self.collect(number).is_pending() {
            self.fail(
                Cause::Rank,
                format!("rank {} left a call in the middle", self.endpoint.rank()),
            );
        }
    }

    /// Cancels a transfer if it has not matched. It finishes either way.
    pub(crate) fn cancel_transfer(&self, number: usize) {
        let state = &mut *self.state.borrow_mut();
        match state.transfers[number].phase {
            Phase::Receiving(_) => self.unpost(state, number),
            Phase::Sending(_) => self.retract(state, number),
            Phase::Done(_) => {}
        }
    }
}
