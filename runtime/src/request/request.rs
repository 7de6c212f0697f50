//! Requests: nonblocking calls that own their buffers until they finish.

use std::cell::Cell;
use std::marker::PhantomData;
use std::rc::Rc;

use crate::Result;
use crate::buffer::Owned;
use crate::check::Site;
use crate::p2p::Envelope;
use crate::progress::Engine;
use crate::progress::task::{Cancel, Waiter, Work};

/// The kinds of [`Request`].
pub mod kind {
    /// A send or a receive, which can be cancelled or freed.
    #[derive(Debug)]
    pub enum Message {}
    /// A call that must run to its end, such as a collective.
    #[derive(Debug)]
    pub enum Collective {}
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

impl Envelope {
    /// What a receive from the null rank gives.
    pub(crate) const NULL: Self = Self { source: u32::MAX, tag: 0, count: 0, cancelled: false };

    #[inline(always)]
    pub(crate) fn status(self) -> Status {
        let source =
            if self.source == Self::NULL.source { usize::MAX } else { self.source as usize };
        Status { source, tag: self.tag as u32, count: self.count }
    }
}

/// How a cancelled request ended. The buffer comes back either way.
#[derive(Debug)]
pub enum Cancellation<B> {
    /// Nothing was sent or received.
    Cancelled(B),
    /// It was too late, and the call finished as usual.
    Completed(B, Status),
}

/// What a request and its task share, whatever the buffer's type.
#[derive(Default)]
pub struct Ticket {
    pub(crate) task: Cell<usize>,
    /// The call has started, and not finished.
    pub(crate) is_active: Cell<bool>,
    /// The task will never touch the buffers again.
    task_is_over: Cell<bool>,
    /// The request will not be started again.
    pub(crate) is_released: Cell<bool>,
    pub(crate) outcome: Cell<Option<Result<Envelope>>>,
}

impl Ticket {
    pub(crate) fn task_is_over(&self) -> bool {
        self.task_is_over.get()
    }

    pub(crate) fn activate(&self, engine: &Engine) {
        self.is_active.set(true);
        engine.tasks.active.set(engine.tasks.active.get() + 1);
    }

    pub(crate) fn complete(&self, engine: &Engine, outcome: Result<Envelope>) {
        self.outcome.set(Some(outcome));
        self.is_active.set(false);
        engine.tasks.active.set(engine.tasks.active.get() - 1);
    }

    pub(crate) fn has_failed(&self) -> bool {
        let outcome = self.outcome.take();
        let has_failed = matches!(outcome, Some(Err(_)));
        self.outcome.set(outcome);
        has_failed
    }

    pub(crate) fn end_task(&self) {
        self.task_is_over.set(true);
    }

    /// Nobody will wait for the request: an unmatched receive is cancelled, and the rest runs on.
    pub(crate) fn release(&self, engine: &Engine) {
        self.is_released.set(true);
        if !self.task_is_over() {
            engine.cancel_task(self.task.get(), Cancel::Receive);
            engine.tasks.wake(Waiter::Task(self.task.get()));
        }
    }
}

/// What every form of request has.
pub(crate) struct Handle<B> {
    pub engine: Rc<Engine>,
    pub site: Site,
    pub ticket: Rc<Ticket>,
    /// Empty while the task has them.
    pub buffers: Rc<Cell<Option<B>>>,
}

impl<B: Owned> Handle<B> {
    pub fn new(engine: &Rc<Engine>, site: Site, buffers: B) -> Self {
        let ticket = Rc::default();
        buffers.loans(&mut |loans| loans.add(engine, &ticket));
        Self { engine: engine.clone(), site, ticket, buffers: Rc::new(Cell::new(Some(buffers))) }
    }

    /// Starts the task. It borrows nothing but what `B` does.
    pub fn spawn<'a>(&self, task: impl Future<Output = ()> + 'a)
    where
        B: 'a,
    {
        type Borrowing<'a> = std::pin::Pin<Box<dyn Future<Output = ()> + 'a>>;
        // SAFETY: the scopes of all that `B` borrows hold the ticket, and do not return until the task
        // is over or has been dropped.
        let task = unsafe { std::mem::transmute::<Borrowing<'a>, Work>(Box::pin(task)) };
        self.ticket.task.set(self.engine.tasks.spawn(task));
        self.engine.endpoint.flush();
    }
}

impl<B> Handle<B> {
    pub fn wait(&self) -> Result<Envelope> {
        if self.ticket.is_active.get()
            && self.engine.allows_shortcuts()
            && self.engine.tasks.resume_awaited(self.ticket.task.get())
        {
            self.engine.end_call(self.site)?;
        }
        if self.ticket.is_active.get() {
            self.engine.wait_for_task(self.site, || !self.ticket.is_active.get())?;
        }
        self.ticket.outcome.take().unwrap_or(Ok(Envelope::default()))
    }
}

impl<B> Drop for Handle<B> {
    fn drop(&mut self) {
        self.ticket.release(&self.engine);
    }
}

/// A nonblocking call in flight. It owns the call's buffers, and [`wait`](Self::wait) hands them back.
///
/// Dropping it cancels a receive that has not matched; any other call runs on to its end.
#[must_use = "wait for a request to get its buffer back"]
#[doc(alias = "MPI_Request")]
pub struct Request<B, Kind = kind::Collective> {
    handle: Handle<B>,
    kind: PhantomData<Kind>,
}

impl<B: Owned, Kind> Request<B, Kind> {
    /// Starts `call`, which owns everything that it uses.
    pub(crate) fn start(
        engine: &Rc<Engine>,
        site: Site,
        buffers: B,
        call: impl AsyncFnOnce(&mut B) -> Result<Envelope> + 'static,
    ) -> Result<Self> {
        if let Err(error) = engine.check_health() {
            return Err(error.returning(buffers));
        }
        let timer = engine.meter.begin_call(site);
        let handle = Handle::new(engine, site, buffers);
        let (task_engine, ticket, cell) =
            (engine.clone(), handle.ticket.clone(), handle.buffers.clone());
        ticket.activate(engine);
        handle.spawn(async move {
            let mut buffers = cell.take().expect("a new request has its buffers");
            let outcome = call(&mut buffers).await;
            task_engine.tasks.await_copies().await;
            cell.set(Some(buffers));
            ticket.complete(&task_engine, outcome);
            ticket.end_task();
        });
        engine.meter.end_call(site, timer);
        Ok(Self { handle, kind: PhantomData })
    }

    fn finish(self) -> Result<(B, Envelope)> {
        match (self.handle.wait(), self.handle.buffers.take()) {
            (Ok(envelope), buffers) => {
                Ok((buffers.expect("a finished task hands its buffers back"), envelope))
            }
            (Err(error), Some(buffers)) => Err(error.returning(buffers)),
            (Err(error), None) => Err(error),
        }
    }

    /// Blocks until the call has finished, and hands back its buffers.
    #[doc(alias = "MPI_Wait")]
    pub fn wait(self) -> Result<B> {
        Ok(self.finish()?.0)
    }

    /// Advances all pending work, and says whether [`wait`](Self::wait) would return at once.
    #[doc(alias = "MPI_Test", alias = "MPI_Request_get_status")]
    pub fn test(&self) -> Result<bool> {
        self.handle.engine.poll()?;
        Ok(self.is_complete())
    }
}

impl<B: Owned> Request<B, kind::Message> {
    /// As [`wait`](Self::wait), with the status of a receive.
    pub fn wait_with_status(self) -> Result<(B, Status)> {
        self.finish().map(|(buffers, envelope)| (buffers, envelope.status()))
    }

    /// Cancels the call unless it has matched, and waits to learn which happened. A short standard
    /// send is complete from the start.
    #[doc(alias = "MPI_Cancel", alias = "MPI_Test_cancelled")]
    pub fn cancel(self) -> Result<Cancellation<B>> {
        if !self.is_complete() {
            self.handle.engine.cancel_task(self.handle.ticket.task.get(), Cancel::Either);
        }
        Ok(match self.finish()? {
            (buffers, Envelope { cancelled: true, .. }) => Cancellation::Cancelled(buffers),
            (buffers, envelope) => Cancellation::Completed(buffers, envelope.status()),
        })
    }

    /// Gives up the request and its buffer. A send runs on; an unmatched receive is cancelled.
    #[doc(alias = "MPI_Request_free")]
    pub fn free(self) {}
}

impl<B, Kind> std::fmt::Debug for Request<B, Kind> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Request({})", self.handle.engine.sites.description(self.handle.site.number).text)
    }
}

/// Something in flight that [`Messenger::wait_all`](crate::Messenger::wait_all) and its kin can wait for.
pub trait Wait {
    /// What waiting gives.
    type Output;

    /// Whether the call is known to have finished. This advances nothing.
    fn is_complete(&self) -> bool;

    /// Whether the call has finished with an error.
    #[doc(hidden)]
    fn has_failed(&self) -> bool {
        false
    }

    /// Blocks until the call has finished.
    fn wait(self) -> Result<Self::Output>;
}

impl<B: Owned, Kind> Wait for Request<B, Kind> {
    type Output = B;

    fn is_complete(&self) -> bool {
        !self.handle.ticket.is_active.get()
    }

    fn has_failed(&self) -> bool {
        self.handle.ticket.has_failed()
    }

    fn wait(self) -> Result<B> {
        self.wait()
    }
}
