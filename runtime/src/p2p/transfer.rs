//! One send or receive in flight.

use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll};

use super::Device;
use crate::Result;
use crate::buffer::Ticket;
use crate::transport::{Cause, Header};

/// What a finished receive learned of its message. A send gives the default.
///
/// It is two whole words, since a copy of narrower fields would wait for each to be stored.
#[derive(Clone, Copy, Debug, Default)]
pub struct Envelope {
    /// The tag, above the sender's rank in its communicator.
    label: u64,
    pub count: usize,
}

impl Envelope {
    /// What a receive from the null rank gives. No sender has this rank, or the next.
    pub(crate) const NULL: Self = Self { label: u32::MAX as u64, count: 0 };
    /// The transfer was cancelled, and nothing moved.
    pub(crate) const CANCELLED: Self = Self { label: u32::MAX as u64 - 1, count: 0 };

    /// A collective's header has its root in place of a rank, and no call reads that from here.
    #[inline(always)]
    pub(crate) fn of(header: &Header, count: usize) -> Self {
        Self { label: header.tag << 32 | u64::from(header.rank), count }
    }

    #[inline(always)]
    pub(crate) fn is_cancelled(self) -> bool {
        self.label == Self::CANCELLED.label
    }

    #[inline(always)]
    pub(crate) fn status(self) -> Status {
        let source =
            if self.label == Self::NULL.label { usize::MAX } else { self.label as u32 as usize };
        Status { source, tag: (self.label >> 32) as u32, count: self.count }
    }
}

/// What a receive or a probe learned of a message.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[doc(alias = "MPI_Status", alias = "MPI_Get_count")]
pub struct Status {
    /// The sender's rank. It is `usize::MAX` after a receive from the null rank.
    pub source: usize,
    /// The message's tag.
    pub tag: u32,
    /// The number of elements in the message.
    pub count: usize,
}

/// A transfer that has started, and borrows its buffer. It advances whether or not it is awaited.
///
/// Dropping one early ends the job, since only that stops a peer from touching the buffer. If one is
/// forgotten, the call that started it still does not end before it does.
#[must_use]
pub struct Transfer<'a> {
    device: &'a Device,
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
    pub(crate) fn finished(device: &'a Device, envelope: Envelope) -> Self {
        Self { device, progress: Progress::Finished(envelope), buffer: PhantomData }
    }

    #[inline(always)]
    pub(crate) fn in_flight(device: &'a Device, number: usize) -> Self {
        Self { device, progress: Progress::InFlight(number), buffer: PhantomData }
    }

    /// Makes this the transfer that cancelling the running task cancels.
    #[inline(always)]
    pub(crate) fn cancellable(self) -> Self {
        self.device.set_cancellable(match self.progress {
            Progress::InFlight(number) => Some(number),
            Progress::Finished(_) => None,
        });
        self
    }

    /// Gives the outcome if it finished as it started. Otherwise it runs on, as the record of a request.
    ///
    /// # Safety
    ///
    /// The buffer stays where it is, and untouched, until that record is done or the job has failed.
    #[inline(always)]
    pub(crate) unsafe fn detach(mut self) -> std::result::Result<Envelope, Ticket> {
        match std::mem::replace(&mut self.progress, Progress::Finished(Envelope::default())) {
            Progress::Finished(envelope) => Ok(envelope),
            Progress::InFlight(number) => Err(self.device.hand_over(number)),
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
                let outcome = std::task::ready!(self.device.collect(number));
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
            self.device.abandon(number);
        }
    }
}

impl Device {
    #[cold]
    fn abandon(&self, number: usize) {
        if self.collect(number).is_pending() {
            self.fail(
                Cause::Rank,
                format!("rank {} left a call in the middle", self.endpoint.rank()),
            );
        }
    }
}
