//! Persistent requests: a call that is set up once and started many times.

use std::marker::PhantomData;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, ready};

use super::run::{Run, State};
use super::{Operation, Wait, kind};
use crate::Result;
use crate::buffer::{Owned, Pooled};
use crate::check::Site;
use crate::error::error;
use crate::p2p::{Cancel, Envelope, Standing, Status};
use crate::progress::{Driver, Engine};

/// A persistent request: a call that is set up once and started many times. The methods whose names
/// end in `_init` make one. Each start, up to its completion, is a *run*.
///
/// It owns its buffers `B`. Between runs, [`buffer`](Self::buffer) gives access to them.
///
/// [`start`](Self::start) returns a guard to wait on, as
/// [`Comm`](crate::Comm#forms-of-a-collective) shows. A struct that starts a run in one method and
/// finishes it in another can use [`begin`](Self::begin) and [`end`](Self::end), which borrow
/// nothing:
///
/// ```
/// use reducible::{Persistent, Result, Sum};
///
/// struct Norm(Persistent<[f64; 1]>);
///
/// impl Norm {
///     fn begin(&mut self, square: f64) -> Result<()> {
///         *self.0.buffer()? = [square];
///         self.0.begin()
///     }
///
///     fn end(&mut self) -> Result<f64> {
///         self.0.end()?;
///         Ok(self.0.buffer()?[0].sqrt())
///     }
/// }
///
/// reducible::threads(4, |world| {
///     let mut norm = Norm(world.allreduce_init([0.0], Sum)?);
///     norm.begin(9.0)?;
///     assert_eq!(norm.end()?, 6.0);
///     Ok(())
/// })?;
/// # Ok::<(), reducible::Error>(())
/// ```
pub struct Persistent<B, Kind = kind::Collective> {
    run: Run,
    /// Taken at the end.
    parts: Option<Parts<B>>,
    /// The lengths that the ranks of a collective agreed on.
    fixed_lengths: Option<Vec<usize>>,
    kind: PhantomData<fn() -> Kind>,
}

/// What a run borrows.
struct Parts<B> {
    buffers: Pooled<B>,
    operation: Pooled<dyn Start>,
}

/// An [`Operation`] with its buffer type erased. That keeps `Persistent` covariant in `B`, so a
/// request on a longer borrow coerces to one on a shorter borrow.
trait Start {
    /// # Safety
    ///
    /// As for [`Operation::start`], and `buffers` have the operation's type, lifetimes aside.
    unsafe fn start(&mut self, driver: &Driver, buffers: *mut ()) -> Result<State>;
}

struct Typed<O, B>(O, PhantomData<fn(&mut B)>);

impl<B, O: Operation<B>> Start for Typed<O, B> {
    unsafe fn start(&mut self, driver: &Driver, buffers: *mut ()) -> Result<State> {
        // SAFETY: the same contract. An operation is `'static`, so it can put no loan into the buffers.
        unsafe { self.0.start(driver, &mut *buffers.cast()) }
    }
}

/// One run of a [`Persistent`] request. It borrows the request, so the buffers can't be touched
/// meanwhile.
#[must_use = "wait for a started call"]
pub struct Started<'a, B, Kind = kind::Collective>(&'a mut Persistent<B, Kind>);

impl<B: Owned, Kind> Persistent<B, Kind> {
    pub(crate) fn new<'a>(
        engine: &Rc<Engine>,
        site: Site,
        buffers: B,
        operation: impl Operation<B>,
    ) -> Result<Self>
    where
        B: 'a,
    {
        if let Err(error) = engine.check_health() {
            return Err(error.returning(buffers));
        }
        let operation = Pooled::new(|| Typed::<_, B>(operation, PhantomData));
        // SAFETY: the operation is `Send` and `'static`; only its marker has a lifetime.
        let operation = unsafe {
            std::mem::transmute::<Pooled<dyn Start + 'a>, Pooled<dyn Start>>(
                operation.erase::<dyn Start + 'a>(|operation| operation),
            )
        };
        let parts = Some(Parts { buffers: Pooled::new(|| buffers), operation });
        Ok(Self { run: Run::new(engine, site), parts, fixed_lengths: None, kind: PhantomData })
    }

    /// Refuses to start with buffers of other lengths than the present ones.
    pub(crate) fn with_fixed_lengths(mut self) -> Self {
        self.fixed_lengths = self.buffer().ok().map(|buffers| lengths(buffers));
        self
    }

    /// Waits for the last run, unless that has been done.
    #[inline]
    fn finish(&mut self) -> Result<Envelope> {
        self.run.wait(&self.parts.as_ref().expect("only the end takes them").buffers)
    }

    /// Starts a run, which [`end`](Self::end) finishes. If the previous run is still going, it
    /// waits for that first.
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::Error::InvalidArgument) if a collective's buffers have changed
    /// length since it was set up. Also the error of the previous run, if nobody waited for that.
    pub fn begin(&mut self) -> Result<()> {
        self.finish()?;
        let Parts { buffers, operation } = self.parts.as_ref().expect("only the end takes them");
        if let Some(fixed) = &self.fixed_lengths {
            // SAFETY: no run is in flight.
            let buffers = unsafe { &*buffers.as_ptr() };
            let (mut expected, mut same) = (fixed.iter(), true);
            buffers.lengths(&mut |len| same &= expected.next() == Some(&len));
            if !same || expected.next().is_some() {
                return Err(error!(
                    InvalidArgument,
                    "{}: it was set up for buffers of {fixed:?} elements, but they now have {:?}",
                    self.run.engine.describe(self.run.site),
                    lengths(buffers)
                ));
            }
        }
        // SAFETY: the parts stay in their blocks, and every way to them waits for the run first. The drop
        // hands them to the driver. If the request is forgotten they leak, and their scopes wait for the run.
        self.run.start(buffers, |driver, buffers| unsafe {
            (*operation.as_ptr()).start(driver, buffers.cast())
        })
    }

    /// Blocks until the run has finished. If no run is going, it returns at once. The status has a
    /// meaning only for a receive.
    ///
    /// # Errors
    ///
    /// Any error that the blocking form of the call could meet after its argument checks.
    #[inline]
    pub fn end(&mut self) -> Result<Status> {
        self.finish().map(Envelope::status)
    }

    /// Makes progress, and returns whether [`end`](Self::end) would return at once.
    pub fn test(&self) -> Result<bool> {
        self.run.test()
    }

    /// As [`begin`](Self::begin), with a guard to wait on.
    #[doc(alias = "MPI_Start")]
    #[inline]
    pub fn start(&mut self) -> Result<Started<'_, B, Kind>> {
        self.begin().map(|()| Started(self))
    }

    /// Starts the call and waits for it.
    pub fn run(&mut self) -> Result<Status> {
        self.start()?.wait()
    }

    /// The buffers, to read after a run or to fill before one. If a run is still going, it waits
    /// for that, and fails as [`end`](Self::end) does.
    ///
    /// A collective's buffers must keep their lengths. A message's buffer may change length between
    /// runs.
    #[inline]
    pub fn buffer(&mut self) -> Result<&mut B> {
        self.finish()?;
        // SAFETY: no run is in flight, and none can start while they are borrowed.
        Ok(unsafe { &mut *self.parts.as_ref().expect("only the end takes them").buffers.as_ptr() })
    }

    /// Frees the request, and hands back its buffers. If a run is still going, it waits for that,
    /// and fails as [`end`](Self::end) does.
    #[doc(alias = "MPI_Request_free")]
    pub fn into_buffer(mut self) -> Result<B> {
        let outcome = self.finish();
        let buffers = self.parts.take().expect("only the end takes them").buffers.into_inner();
        match outcome {
            Ok(_) => Ok(buffers),
            Err(error) => Err(error.returning(buffers)),
        }
    }

    pub(crate) fn is_complete(&self) -> bool {
        self.run.is_over()
    }

    pub(super) fn current_run(&self) -> &Run {
        &self.run
    }
}

fn lengths(buffers: &impl Owned) -> Vec<usize> {
    let mut lengths = Vec::new();
    buffers.lengths(&mut |len| lengths.push(len));
    lengths
}

impl<B, Kind> Drop for Persistent<B, Kind> {
    fn drop(&mut self) {
        if let Some(parts) = self.parts.take() {
            // SAFETY: they are all that a run borrows.
            unsafe { self.run.abandon(|| Pooled::new(|| parts), false) }
        }
    }
}

impl<B: Owned, Kind> Started<'_, B, Kind> {
    /// Blocks until this run has finished, as [`Persistent::end`] does.
    #[inline]
    pub fn wait(self) -> Result<Status> {
        self.0.end()
    }

    /// Makes progress, and returns whether [`wait`](Self::wait) would return at once.
    pub fn test(&self) -> Result<bool> {
        self.0.test()
    }
}

impl<B: Owned> Started<'_, B, kind::Message> {
    /// Cancels this run unless it has already matched. It returns `None` if the run was cancelled,
    /// and otherwise its status. It fails as [`wait`](Self::wait) does.
    pub fn cancel(self) -> Result<Option<Status>> {
        self.0.run.cancel(Cancel::Either);
        self.0.finish().map(|envelope| (!envelope.is_cancelled()).then(|| envelope.status()))
    }
}

impl<B: Owned, Kind> Future for Started<'_, B, Kind> {
    type Output = Result<Status>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<Status>> {
        ready!(self.0.run.poll(context));
        Poll::Ready(self.0.end())
    }
}

impl<B: Owned, Kind> Wait for Started<'_, B, Kind> {
    type Output = Status;

    fn is_complete(&self) -> bool {
        self.0.run.is_over()
    }

    fn has_failed(&self) -> bool {
        self.0.run.standing() == Standing::Failed
    }

    fn is_driven_by(&self, rank: *const ()) -> bool {
        self.0.run.engine.identity() == rank
    }

    #[inline]
    fn wait(self) -> Result<Status> {
        self.wait()
    }
}

impl<B, Kind> std::fmt::Debug for Persistent<B, Kind> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Persistent({})", self.run.engine.describe(self.run.site))
    }
}
