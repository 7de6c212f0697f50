//! Persistent requests: a call that is set up once and started many times, with no allocation.

use std::future::poll_fn;
use std::marker::PhantomData;
use std::rc::Rc;
use std::task::Poll;

use super::request::Handle;
use super::scope::Loans;
use super::{Status, Wait, kind};
use crate::Result;
use crate::buffer::Owned;
use crate::check::Site;
use crate::error::error;
use crate::p2p::Envelope;
use crate::progress::Engine;
use crate::progress::task::Cancel;

/// A call that can be started many times. It owns its buffers, and reads them anew at each start.
pub struct Persistent<B, Kind = kind::Collective> {
    handle: Handle<B>,
    /// Here between runs, and with the task during one.
    buffers: Option<B>,
    /// The program has had the buffers, and may have resized or replaced them.
    was_exposed: bool,
    /// The scopes that wait for the task.
    lenders: Vec<*const Loans>,
    /// The lengths that the ranks of a collective agreed on.
    fixed_lengths: Option<Vec<usize>>,
    kind: PhantomData<Kind>,
}

/// One run of a [`Persistent`] call. Its buffers are out of reach until this has gone.
#[must_use = "wait for a started call"]
pub struct Started<'a, B, Kind = kind::Collective>(&'a mut Persistent<B, Kind>);

impl<B: Owned, Kind> Persistent<B, Kind> {
    /// Sets up `call`, which owns everything that it uses.
    pub(crate) fn new(
        engine: &Rc<Engine>,
        site: Site,
        buffers: B,
        mut call: impl AsyncFnMut(&mut B) -> Result<Envelope> + 'static,
    ) -> Result<Self> {
        if let Err(error) = engine.check_health() {
            return Err(error.returning(buffers));
        }
        let mut lenders = Vec::new();
        buffers.loans(&mut |loans| lenders.push(std::ptr::from_ref(loans)));
        let handle = Handle::new(engine, site, buffers);
        let buffers = handle.buffers.take();
        let (engine, ticket, cell) =
            (engine.clone(), handle.ticket.clone(), handle.buffers.clone());
        handle.spawn(async move {
            let next_start = || {
                poll_fn(|_| match (ticket.is_active.get(), ticket.is_released.get()) {
                    (true, _) => Poll::Ready(cell.take()),
                    (false, true) => Poll::Ready(None),
                    (false, false) => Poll::Pending,
                })
            };
            while let Some(mut buffers) = next_start().await {
                let outcome = call(&mut buffers).await;
                engine.tasks.await_copies().await;
                cell.set(Some(buffers));
                ticket.complete(&engine, outcome);
            }
            ticket.end_task();
        });
        let (was_exposed, fixed_lengths) = (false, None);
        Ok(Self { handle, buffers, was_exposed, lenders, fixed_lengths, kind: PhantomData })
    }

    /// Refuses to start with buffers of other lengths than the present ones.
    pub(crate) fn with_fixed_lengths(mut self) -> Self {
        self.fixed_lengths = self.buffers.as_ref().map(lengths);
        self
    }

    /// Checks buffers that the program may have changed, and makes each of their scopes wait.
    fn adopt_buffers(&mut self) -> Result<()> {
        let Self { handle, buffers: Some(buffers), lenders, .. } = self else { return Ok(()) };
        if let Some(fixed) = &self.fixed_lengths {
            let (mut expected, mut same) = (fixed.iter(), true);
            buffers.lengths(&mut |len| same &= expected.next() == Some(&len));
            if !same || expected.next().is_some() {
                return Err(error!(
                    InvalidArgument,
                    "{}: it was set up for buffers of {fixed:?} elements, but they now have {:?}",
                    handle.engine.sites.description(handle.site.number).text,
                    lengths(buffers)
                ));
            }
        }
        // Each scope outlives the request, so no two have one address.
        buffers.loans(&mut |loans| {
            if !lenders.contains(&std::ptr::from_ref(loans)) {
                loans.add(&handle.engine, &handle.ticket);
                lenders.push(loans);
            }
        });
        self.was_exposed = false;
        Ok(())
    }

    /// Ends the last run, if its [`Started`] was dropped without a wait.
    fn settle(&mut self) -> Result<Envelope> {
        let outcome = self.handle.wait();
        if self.buffers.is_none() {
            self.buffers = self.handle.buffers.take();
        }
        outcome
    }

    /// Starts the call.
    #[doc(alias = "MPI_Start")]
    pub fn start(&mut self) -> Result<Started<'_, B, Kind>> {
        self.settle()?;
        if self.was_exposed {
            self.adopt_buffers()?;
        }
        let Handle { engine, site, ticket, buffers } = &self.handle;
        engine.check_health()?;
        let timer = engine.meter.begin_call(*site);
        buffers.set(self.buffers.take());
        ticket.activate(engine);
        engine.tasks.poll(ticket.task.get());
        engine.endpoint.flush();
        engine.meter.end_call(*site, timer);
        Ok(Started(self))
    }

    /// Starts the call and waits for it.
    pub fn run(&mut self) -> Result<Status> {
        self.start()?.wait()
    }

    /// The buffers, to read after a run or to fill before one. A run that is still going is waited for.
    ///
    /// A collective's buffers must keep their lengths; a message's may change between runs.
    pub fn buffer(&mut self) -> Result<&mut B> {
        self.settle()?;
        self.was_exposed = true;
        self.buffers
            .as_mut()
            .ok_or_else(|| error!(InvalidArgument, "the buffers were lost when the job failed"))
    }

    /// Ends the request, and hands back its buffers.
    #[doc(alias = "MPI_Request_free")]
    pub fn into_buffer(mut self) -> Result<B> {
        self.buffer()?;
        Ok(self.buffers.take().expect("`buffer` found them"))
    }
}

fn lengths(buffers: &impl Owned) -> Vec<usize> {
    let mut lengths = Vec::new();
    buffers.lengths(&mut |len| lengths.push(len));
    lengths
}

impl<B: Owned, Kind> Started<'_, B, Kind> {
    /// Blocks until this run has finished. The status is that of a receive.
    pub fn wait(self) -> Result<Status> {
        self.0.settle().map(Envelope::status)
    }

    /// Advances all pending work, and says whether [`wait`](Self::wait) would return at once.
    pub fn test(&self) -> Result<bool> {
        self.0.handle.engine.poll()?;
        Ok(self.is_complete())
    }
}

impl<B: Owned> Started<'_, B, kind::Message> {
    /// Cancels this run unless it has matched. Gives the status if it was too late.
    pub fn cancel(self) -> Result<Option<Status>> {
        if !self.is_complete() {
            self.0.handle.engine.cancel_task(self.0.handle.ticket.task.get(), Cancel::Either);
        }
        self.0.settle().map(|envelope| (!envelope.cancelled).then(|| envelope.status()))
    }
}

impl<B: Owned, Kind> Wait for Started<'_, B, Kind> {
    type Output = Status;

    fn is_complete(&self) -> bool {
        !self.0.handle.ticket.is_active.get()
    }

    fn has_failed(&self) -> bool {
        self.0.handle.ticket.has_failed()
    }

    fn wait(self) -> Result<Status> {
        self.wait()
    }
}

impl<B, Kind> std::fmt::Debug for Persistent<B, Kind> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "Persistent({})",
            self.handle.engine.sites.description(self.handle.site.number).text
        )
    }
}
