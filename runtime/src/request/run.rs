//! One run of a nonblocking or persistent call: a record that is started, and then waited for.

use std::ops::{Deref, DerefMut};
use std::pin::pin;
use std::rc::Rc;
use std::task::{Context, Poll};

use crate::Result;
use crate::buffer::{Owned, Pooled, Ticket};
use crate::check::Site;
use crate::p2p::{Cancel, Device, Envelope, Standing, Transfer};
use crate::progress::{Driver, Engine, Kept, Work};

/// A future that is not ready polls this often before it leaves the rest to the progress thread, whose
/// wake-up takes longer than a short exchange.
const POLLS_BEFORE_PENDING: usize = 128;

/// How far a call has come.
#[derive(Clone, Copy)]
pub(crate) enum State {
    Finished(Envelope),
    InFlight(Ticket),
}

/// What a call does with its buffers. Any thread that drives the rank may go on with it.
pub(crate) trait Operation<B>: Send + 'static {
    /// # Safety
    ///
    /// The operation and the buffers stay where they are, and untouched, until the record is done or its
    /// task has been dropped in a job that has failed.
    unsafe fn start(&mut self, driver: &Driver, buffers: &mut B) -> Result<State>;

    /// As [`start`](Self::start), which only the buffers need outlast.
    unsafe fn start_once(self, driver: &Driver, buffers: &mut B) -> Result<State>
    where
        Self: Sized;
}

/// A call that is one send or one receive, and so needs no task.
pub(crate) struct OneTransfer<F>(F);

impl<F> OneTransfer<F> {
    #[inline(always)]
    pub fn new<B>(start: F) -> Self
    where
        F: for<'a> Fn(&'a Device, &'a mut B) -> Result<Transfer<'a>>,
    {
        Self(start)
    }
}

impl<B, F> Operation<B> for OneTransfer<F>
where
    F: for<'a> Fn(&'a Device, &'a mut B) -> Result<Transfer<'a>> + Send + 'static,
{
    #[inline(always)]
    unsafe fn start(&mut self, driver: &Driver, buffers: &mut B) -> Result<State> {
        driver.device.act_for(None, false);
        // SAFETY: the caller's promise. The transfer borrows nothing of the operation.
        Ok(unsafe { self.0(&driver.device, buffers)?.detach() }
            .map_or_else(State::InFlight, State::Finished))
    }

    #[inline(always)]
    unsafe fn start_once(mut self, driver: &Driver, buffers: &mut B) -> Result<State> {
        // SAFETY: the same contract.
        unsafe { self.start(driver, buffers) }
    }
}

/// A call that is a future.
pub(crate) struct Task<F>(pub F);

/// # Safety
///
/// As for [`Operation::start`], of all that `work` borrows.
#[inline(always)]
unsafe fn spawn<B>(
    driver: &Driver,
    buffers: &mut B,
    work: impl AsyncFnOnce(&Device, &mut B) -> Result<Envelope> + Send,
) -> State {
    let device = &driver.device;
    let future = || async move {
        let outcome = work(device, buffers).await;
        device.transfers_finished().await;
        outcome
    };
    // SAFETY: `work` is `Send`, and the device is the driver's. Buffers are sealed types, which are `Send` but
    // for the list of a scope; only `Owned::loans` touches that, on the thread that starts the call.
    State::InFlight(driver.spawn(unsafe { Work::new(future) }))
}

impl<B: Owned, F> Operation<B> for Task<F>
where
    F: AsyncFnMut(&Device, &mut B) -> Result<Envelope> + Send + 'static,
{
    unsafe fn start(&mut self, driver: &Driver, buffers: &mut B) -> Result<State> {
        // SAFETY: the same contract.
        Ok(unsafe { spawn(driver, buffers, &mut self.0) })
    }

    #[inline(always)]
    unsafe fn start_once(self, driver: &Driver, buffers: &mut B) -> Result<State> {
        // SAFETY: the same contract; the task owns the operation.
        Ok(unsafe { spawn(driver, buffers, self.0) })
    }
}

/// A call's last run. It knows nothing of the buffers, which its owner keeps in place while it is in flight.
pub(super) struct Run {
    pub engine: Rc<Engine>,
    pub site: Site,
    pub state: State,
}

impl Deref for Pooled<Run> {
    type Target = Run;

    #[inline(always)]
    fn deref(&self) -> &Run {
        // SAFETY: the block owns its run, and no pointer to a run is kept.
        unsafe { &*self.as_ptr() }
    }
}

impl DerefMut for Pooled<Run> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Run {
        // SAFETY: as in `deref`.
        unsafe { &mut *self.as_ptr() }
    }
}

impl Run {
    #[inline(always)]
    pub fn new(engine: &Rc<Engine>, site: Site) -> Self {
        Self { engine: engine.clone(), site, state: State::Finished(Envelope::default()) }
    }

    /// Runs `start`, and makes each scope that has lent `buffers` wait for the call.
    #[inline(always)]
    pub fn start<B: Owned>(
        &mut self,
        buffers: &Pooled<B>,
        start: impl FnOnce(&Driver, *mut B) -> Result<State>,
    ) -> Result<()> {
        // The call may borrow the buffers from its start on, so their scopes are found beforehand.
        let (engine, mut lenders) = (&*self.engine, [None; 2]);
        let mut free = lenders.iter_mut();
        // SAFETY: no run is in flight, so nothing else touches the buffers.
        unsafe { &*buffers.as_ptr() }.loans(&mut |loans| {
            assert!(loans.rank == engine.identity(), "a scope lends only to calls of its own job");
            *free.next().expect("a call has two buffers at most") = Some(std::ptr::from_ref(loans));
        });
        engine.check_health()?;
        let driver = engine.enter();
        let timer = driver.device.meter.begin_call(self.site);
        self.state = start(&driver, buffers.as_ptr())?;
        if let State::InFlight(ticket) = self.state {
            for loans in lenders.into_iter().flatten() {
                // SAFETY: the buffers borrow their scopes.
                super::scope::add(unsafe { &*loans }, &driver, ticket);
            }
        }
        driver.device.meter.end_call(self.site, timer);
        Ok(())
    }

    /// Blocks until nothing touches `buffers` any more.
    #[inline(always)]
    pub fn wait<B: Owned>(&mut self, buffers: &Pooled<B>) -> Result<Envelope> {
        if let State::InFlight(ticket) = self.state {
            let outcome = self.wait_for(ticket);
            // SAFETY: the run is over.
            unsafe { &*buffers.as_ptr() }.loans(&mut super::scope::remove);
            outcome?;
        }
        match std::mem::replace(&mut self.state, State::Finished(Envelope::default())) {
            State::Finished(envelope) => Ok(envelope),
            State::InFlight(_) => unreachable!("the run has been waited for"),
        }
    }

    /// Leaves the envelope in the state, from which most callers never read it.
    #[inline(never)]
    fn wait_for(&mut self, ticket: Ticket) -> Result<()> {
        let driver = self.engine.enter();
        driver.unwatch(ticket);
        let waited = match driver.device.standing(ticket) {
            Some(Standing::Unfinished) => {
                driver.block_on(self.site, pin!(driver.device.done(ticket)))
            }
            Some(_) => Ok(()),
            // The end of the job frees every record.
            None => self.engine.check_health(),
        };
        if let (Ok(()), Some(envelope)) = (&waited, driver.device.take_success(ticket)) {
            self.state = State::Finished(envelope);
            return Ok(());
        }
        self.state = State::Finished(Envelope::CANCELLED);
        waited.inspect_err(|_| driver.drop_task(ticket))?;
        driver.device.take_outcome(ticket).map_or(Ok(()), |outcome| outcome.map(drop))
    }

    #[inline]
    pub fn standing(&self) -> Standing {
        match self.state {
            State::Finished(_) => Standing::Succeeded,
            State::InFlight(ticket) => {
                self.engine.enter().device.standing(ticket).unwrap_or(Standing::Succeeded)
            }
        }
    }

    /// Whether [`wait`](Self::wait) would return at once. A loop on this must end when the job fails.
    #[inline]
    pub fn is_over(&self) -> bool {
        self.standing() != Standing::Unfinished || self.engine.check_health().is_err()
    }

    /// Makes progress, and returns whether [`wait`](Self::wait) would return at once.
    pub fn test(&self) -> Result<bool> {
        self.engine.poll()?;
        Ok(self.standing() != Standing::Unfinished)
    }

    /// Ready once [`wait`](Self::wait) would return at once.
    pub fn poll(&self, context: &Context<'_>) -> Poll<()> {
        let State::InFlight(ticket) = self.state else { return Poll::Ready(()) };
        let driver = self.engine.enter();
        for _ in 0..POLLS_BEFORE_PENDING {
            let is_over = self.engine.check_health().and_then(|()| driver.progress()).is_err();
            if is_over || !driver.is_unfinished(ticket) {
                return Poll::Ready(());
            }
            driver.device.endpoint.flush();
        }
        driver.wake_when_done(ticket, context.waker());
        drop(driver);
        if !self.engine.summon_own_thread() {
            context.waker().wake_by_ref();
        }
        Poll::Pending
    }

    /// Schedules the run's task to be polled again.
    pub fn wake(&self) {
        if let State::InFlight(ticket) = self.state {
            self.engine.enter().device.wake(ticket.number);
        }
    }

    pub fn cancel(&self, what: Cancel) {
        if let State::InFlight(ticket) = self.state {
            self.engine.enter().device.cancel(ticket, what);
        }
    }

    /// Lets the run go on with nobody to wait for it. Its unmatched receive is cancelled, unless it `is_freed`.
    ///
    /// # Safety
    ///
    /// `parts` are buffers and operations, and hold all that the run borrows.
    #[inline(always)]
    pub unsafe fn abandon<T>(&mut self, parts: impl FnOnce() -> Pooled<T>, is_freed: bool) {
        if let State::InFlight(ticket) = self.state {
            // SAFETY: operations are `Send` and `'static`. So are buffers, but for loans, whose drop touches
            // nothing that they borrow.
            self.leave_behind(ticket, unsafe { Kept::new(parts()) }, is_freed);
        }
    }

    #[inline(never)]
    fn leave_behind(&mut self, ticket: Ticket, kept: Kept, is_freed: bool) {
        let driver = self.engine.enter();
        if !is_freed {
            driver.release(&[ticket]);
        }
        driver.adopt(ticket, kept, is_freed);
        self.state = State::Finished(Envelope::default());
    }
}
