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

/// The kinds of [`Request`].
pub mod kind {
    /// The kind of a send or a receive, which can be cancelled or freed.
    pub use crate::request::Message;

    /// A call that must run to its end, such as a collective.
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

/// A nonblocking call in flight. It owns the call's buffers, and [`wait`](Self::wait) or `await` hands them
/// back. The call goes on while its rank computes.
///
/// Dropping it cancels a receive that has not matched; any other call runs on to its end. If that ends in an
/// error, its scope or else the job returns the error.
///
/// ```
/// # reducible::threads(2, |world| {
/// let sum = world.iallreduce(vec![1; 100_000], reducible::Sum)?;
/// while !sum.is_complete() {
///     std::thread::yield_now(); // or compute
/// }
/// assert_eq!(sum.wait()?[0], 2);
/// # Ok(()) }).unwrap();
/// ```
#[must_use = "wait for a request to get its buffer back"]
#[doc(alias = "MPI_Request")]
pub struct Request<B, Kind = kind::Collective> {
    /// In a block, so that a request moves in two registers.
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

    /// Blocks until the call has finished, and hands back its buffers. If it fails,
    /// [`Error::take_buffer`](crate::Error::take_buffer) has them.
    #[doc(alias = "MPI_Wait")]
    #[inline]
    pub fn wait(mut self) -> Result<B> {
        Ok(self.finish()?.0)
    }

    /// Advances all pending work, and says whether [`wait`](Self::wait) would return at once. It fails only
    /// if the job has.
    #[doc(alias = "MPI_Test", alias = "MPI_Request_get_status")]
    pub fn test(&self) -> Result<bool> {
        self.run.test()
    }

    /// Whether the call has finished. This only looks, and advances nothing.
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

    /// Cancels the call unless it has matched, and waits to learn which happened. A short standard
    /// send is complete from the start.
    #[doc(alias = "MPI_Cancel", alias = "MPI_Test_cancelled")]
    pub fn cancel(mut self) -> Result<Cancellation<B>> {
        self.run.cancel(Cancel::Either);
        Ok(match self.finish()? {
            (buffers, Envelope { cancelled: true, .. }) => Cancellation::Cancelled(buffers),
            (buffers, envelope) => Cancellation::Completed(buffers, envelope.status()),
        })
    }

    /// Gives up the request and its buffer. The call runs on: unlike a dropped receive, a freed one still
    /// takes its message, until its scope or the job ends.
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

/// It works on any executor, whose waker the rank's progress thread calls.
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

    #[inline]
    fn wait(self) -> Result<B> {
        self.wait()
    }
}
