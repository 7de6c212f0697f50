//! Requests: nonblocking calls that own their buffers until they finish.

use std::marker::PhantomData;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, ready};

use super::run::Run;
use super::{Operation, Wait};
use crate::Result;
use crate::buffer::{Owned, Pooled};
use crate::check::Site;
use crate::p2p::{Cancel, Envelope, Standing, Status};
use crate::progress::Engine;

/// Markers for the second type parameter of [`Request`] and [`Persistent`](crate::Persistent). Only
/// a point-to-point request can be cancelled or freed.
pub mod kind {
    /// The kind of a send or a receive, which can be cancelled or freed.
    pub use crate::request::Message;

    /// The kind of a collective, which must run to its end.
    #[derive(Debug)]
    pub enum Collective {}
}

/// How a cancelled request ended. The buffer comes back either way.
#[derive(Debug)]
pub enum Cancellation<B> {
    /// Nothing was sent or received.
    Cancelled(B),
    /// It was too late, and the call finished as usual.
    Completed(B, Status),
}

/// A nonblocking call in flight.
///
/// It owns the call's buffers `B`, so that nothing else can touch them. [`wait`](Self::wait) or
/// `.await` hands them back. A buffer is a `Vec`, an array or another [`Buffer`](crate::Buffer); to
/// lend a slice, see [`Comm::scope`](crate::Comm::scope).
///
/// The call makes progress in the background while its rank computes.
///
/// ```
/// reducible::threads(2, |world| {
///     let sum = world.iallreduce(vec![1; 100_000], reducible::Sum)?;
///     while !sum.is_complete() {
///         std::thread::yield_now(); // or compute
///     }
///     assert_eq!(sum.wait()?[0], 2);
///     Ok(())
/// })?;
/// # Ok::<(), reducible::Error>(())
/// ```
///
/// Dropping a request cancels a receive that has not matched. Any other call runs to its end. If it
/// then fails, the error comes from the scope that lent its buffer, or else from the job.
#[must_use = "wait for a request to get its buffer back"]
#[doc(alias = "MPI_Request")]
pub struct Request<B, Kind = kind::Collective> {
    /// Boxed, so that a request is two words and moves in registers.
    run: Pooled<Run>,
    /// Taken at the end.
    buffers: Option<Pooled<B>>,
    kind: PhantomData<fn() -> Kind>,
}

impl<B: Owned, Kind> Request<B, Kind> {
    #[inline(always)]
    pub(crate) fn start(
        engine: &Rc<Engine>,
        site: Site,
        buffers: B,
        operation: impl Operation<B>,
    ) -> Result<Self> {
        let (mut run, buffers) = (Pooled::new(|| Run::new(engine, site)), Pooled::new(|| buffers));
        // SAFETY: the buffers stay in their block until `finish` has waited, or the drop has handed them to
        // the driver. If the request is forgotten they leak, and their scopes wait for the call.
        match run.start(&buffers, |driver, buffers| unsafe {
            operation.start_once(driver, &mut *buffers)
        }) {
            Ok(()) => Ok(Self { run, buffers: Some(buffers), kind: PhantomData }),
            Err(error) => Err(error.returning(buffers.into_inner())),
        }
    }

    #[inline(always)]
    fn finish(&mut self) -> Result<(B, Envelope)> {
        let outcome = self.run.wait(self.buffers.as_ref().expect("a request finishes once"));
        let buffers = self.buffers.take().expect("they were there").into_inner();
        match outcome {
            Ok(envelope) => Ok((buffers, envelope)),
            Err(error) => Err(error.returning(buffers)),
        }
    }

    pub(crate) fn poll_with_status(
        &mut self,
        context: &mut Context<'_>,
    ) -> Poll<Result<(B, Status)>> {
        ready!(self.run.poll(context));
        Poll::Ready(self.finish().map(|(buffers, envelope)| (buffers, envelope.status())))
    }

    /// Blocks until the call has finished, and hands back its buffers.
    ///
    /// # Errors
    ///
    /// Any error that the blocking form of the call could meet after its argument checks, such as
    /// [`WrongMessage`](crate::Error::WrongMessage) or [`Mismatch`](crate::Error::Mismatch).
    /// [`Error::take_buffer`](crate::Error::take_buffer) then recovers the buffers.
    #[doc(alias = "MPI_Wait")]
    #[inline(always)]
    pub fn wait(mut self) -> Result<B> {
        Ok(self.finish()?.0)
    }

    /// Makes progress, and returns whether [`wait`](Self::wait) would return at once. Unlike
    /// `MPI_Test`, it does not consume the request.
    ///
    /// # Errors
    ///
    /// Only if the job has failed. The call's own error comes from `wait`.
    #[doc(alias = "MPI_Test", alias = "MPI_Request_get_status")]
    pub fn test(&self) -> Result<bool> {
        self.run.test()
    }

    /// Whether the call has finished, or the job has failed. Unlike [`test`](Self::test), it makes
    /// no progress itself.
    pub fn is_complete(&self) -> bool {
        self.run.is_over()
    }
}

impl<B: Owned> Request<B, kind::Message> {
    /// As [`wait`](Self::wait), with the status of a receive.
    #[inline]
    pub fn wait_with_status(mut self) -> Result<(B, Status)> {
        self.finish().map(|(buffers, envelope)| (buffers, envelope.status()))
    }

    /// Cancels the call unless it has already matched, and waits to learn which happened. A short
    /// standard send completes as soon as it starts, so it can't be cancelled.
    ///
    /// ```
    /// use reducible::Cancellation;
    ///
    /// reducible::threads(1, |world| {
    ///     let receive = world.irecv([7], 0, 0)?;
    ///     assert!(matches!(receive.cancel()?, Cancellation::Cancelled([7])));
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`wait`](Self::wait).
    #[doc(alias = "MPI_Cancel", alias = "MPI_Test_cancelled")]
    pub fn cancel(mut self) -> Result<Cancellation<B>> {
        self.run.cancel(Cancel::Either);
        Ok(match self.finish()? {
            (buffers, envelope) if envelope.is_cancelled() => Cancellation::Cancelled(buffers),
            (buffers, envelope) => Cancellation::Completed(buffers, envelope.status()),
        })
    }

    /// Gives up the request and its buffer, and lets the call go on. Dropping a receive cancels it,
    /// but a freed receive can still match a message, until its scope or the job ends.
    #[doc(alias = "MPI_Request_free")]
    pub fn free(mut self) {
        self.abandon(true);
    }
}

impl<B, Kind> Request<B, Kind> {
    #[inline(always)]
    fn abandon(&mut self, is_freed: bool) {
        if let Some(buffers) = self.buffers.take() {
            // SAFETY: the task owns its operation, so the buffers are all that the run borrows.
            unsafe { self.run.abandon(|| buffers, is_freed) }
        }
    }
}

impl<B, Kind> Drop for Request<B, Kind> {
    #[inline(always)]
    fn drop(&mut self) {
        self.abandon(false);
    }
}

impl<B, Kind> Unpin for Request<B, Kind> {}

/// A request can be awaited on any executor. The rank's progress thread wakes the task.
impl<B: Owned, Kind> Future for Request<B, Kind> {
    type Output = Result<B>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<B>> {
        self.poll_with_status(context).map_ok(|(buffers, _)| buffers)
    }
}

impl<B, Kind> std::fmt::Debug for Request<B, Kind> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Request({})", self.run.engine.describe(self.run.site))
    }
}

impl<B: Owned, Kind> Wait for Request<B, Kind> {
    type Output = B;

    fn is_complete(&self) -> bool {
        self.is_complete()
    }

    fn has_failed(&self) -> bool {
        self.run.standing() == Standing::Failed
    }

    fn is_driven_by(&self, rank: *const ()) -> bool {
        self.run.engine.identity() == rank
    }

    #[inline(always)]
    fn wait(self) -> Result<B> {
        self.wait()
    }
}
