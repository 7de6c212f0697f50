//! Lending borrowed buffers to nonblocking calls.

#![forbid(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::marker::PhantomData;

#[cfg(feature = "ndarray")]
use ndarray::{ArrayView, ArrayViewMut, Dimension};

use crate::Result;
use crate::buffer::{Lent, Loans, Ticket};
use crate::check::Call;
use crate::element::Reducible;
use crate::progress::{Driver, Engine};
use crate::transport::Cause;

/// Lends borrowed buffers to nonblocking calls. See [`Comm::scope`](crate::Comm::scope).
pub struct Scope<'scope, 'env: 'scope> {
    loans: Loans,
    lifetimes: PhantomData<(&'scope mut &'scope (), &'env mut &'env ())>,
}

impl<'scope> Scope<'scope, '_> {
    /// Lends a buffer for calls to read, until the scope ends.
    #[inline]
    pub fn lend<T: Reducible>(&'scope self, data: &'scope [T]) -> Lent<'scope, &'scope [T]> {
        self.loans.lend(data, data.len())
    }

    /// Lends a buffer for calls to write, until the scope ends.
    #[inline]
    pub fn lend_mut<T: Reducible>(
        &'scope self,
        data: &'scope mut [T],
    ) -> Lent<'scope, &'scope mut [T]> {
        let len = data.len();
        self.loans.lend(data, len)
    }
}

#[cfg(feature = "ndarray")]
impl<'scope> Scope<'scope, '_> {
    /// Lends a view of an array for sends to read, until the scope ends.
    ///
    /// ```
    /// use ndarray::{Array2, s};
    ///
    /// reducible::threads(2, |world| {
    ///     let other = 1 - world.rank();
    ///     let mut field = Array2::from_elem((4, 6), world.rank());
    ///     let (edge, ghost) = field.multi_slice_mut((s![.., 4], s![.., 5]));
    ///     world.scope(|scope| {
    ///         let receive = world.irecv(scope.lend_array_mut(ghost), other, 0)?;
    ///         world.isend(scope.lend_array(edge.view()), other, 0)?.wait()?;
    ///         receive.wait().map(drop)
    ///     })?;
    ///     assert_eq!(field[[3, 5]], other);
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    pub fn lend_array<T: Reducible, D: Dimension + 'static>(
        &'scope self,
        view: ArrayView<'scope, T, D>,
    ) -> Lent<'scope, ArrayView<'scope, T, D>> {
        let len = view.len();
        self.loans.lend(view, len)
    }

    /// Lends a view of an array for receives to write, until the scope ends.
    pub fn lend_array_mut<T: Reducible, D: Dimension + 'static>(
        &'scope self,
        view: ArrayViewMut<'scope, T, D>,
    ) -> Lent<'scope, ArrayViewMut<'scope, T, D>> {
        let len = view.len();
        self.loans.lend(view, len)
    }
}

/// Makes a scope wait for a call.
#[inline]
pub(super) fn add(loans: &Loans, driver: &Driver, call: Ticket) {
    let calls = &mut *loans.calls.borrow_mut();
    if calls.len() == calls.capacity() {
        calls.retain(|&call| driver.device.standing(call).is_some());
        // Room for as many again keeps the sweeps rare.
        calls.reserve(calls.len() + 1);
    }
    calls.push(call);
    loans.open.update(|open| open + 1);
}

/// Notes that one of a scope's calls has been waited for.
#[inline]
pub(super) fn remove(loans: &Loans) {
    loans.open.update(|open| open - 1);
    if loans.open.get() == 0 {
        loans.calls.borrow_mut().clear();
    }
}

/// Ends the job unless it is disarmed, so that no rank touches a buffer after a scope that has failed.
struct FailOnDrop<'a>(Option<&'a Engine>);

impl Drop for FailOnDrop<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Some(engine) = self.0 {
            engine.enter().abandon_everything(format!("rank {} panicked", engine.rank()));
        }
    }
}

#[inline(always)]
pub(crate) fn scope<'env, R>(
    engine: &Engine,
    call: Call,
    body: impl for<'scope> FnOnce(&'scope Scope<'scope, 'env>) -> Result<R>,
) -> Result<R> {
    let calls = RefCell::new(engine.spare_tickets.take());
    let loans = Loans { rank: engine.identity(), calls, open: Cell::new(0) };
    let (scope, mut guard) = (Scope { loans, lifetimes: PhantomData }, FailOnDrop(Some(engine)));
    let mut outcome = body(&scope);
    let mut calls = scope.loans.calls.take();
    if !calls.is_empty() {
        match end_calls(engine, &call, &calls, outcome.as_ref().err()) {
            Ok(unseen) => outcome = outcome.and_then(|value| unseen.map(|()| value)),
            Err(failure) => return outcome.and(Err(failure)),
        }
        calls.clear();
    }
    guard.0 = None;
    engine.spare_tickets.set(calls);
    outcome
}

/// Ends the calls that were not waited for, and gives their errors. It fails only if the job has.
#[inline(never)]
fn end_calls(
    engine: &Engine,
    call: &Call,
    calls: &[Ticket],
    error: Option<&crate::Error>,
) -> Result<Result<()>> {
    let (site, driver) = (engine.site(call), engine.enter());
    driver.release(calls);
    // The body's error may be the reason why a peer will never answer. The wait would then end in a deadlock
    // report, which would hide the cause.
    if let Some(error) = error {
        driver.progress()?;
        if calls.iter().any(|&call| driver.is_unfinished(call)) {
            return Err(engine.fail(Cause::Rank, format!("rank {} failed: {error}", engine.rank())));
        }
    }
    engine.metered(call, 0, || driver.await_released(site, calls))
}
