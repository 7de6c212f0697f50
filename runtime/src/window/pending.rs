//! The request forms of an epoch's calls.

use super::action::Action;
use super::operand::Operand;
use super::origin::Origin;
use super::remote::Fetch;
use super::remote::listed;
use super::{Epoch, Place, TargetRank};
use crate::buffer::{Data, DataMut, Parts, Spare};
use crate::check::Call;
use crate::error::error;
use crate::{Op, Reducible, Result, Wait};

/// Finds the elements of a result buffer.
type Results<B> = for<'a> fn(&Call, &'a mut B, &'a mut Spare) -> Result<Operand<'a>>;

/// The request of a one-sided call, such as [`Epoch::rget`]. It can't outlive its epoch. It holds
/// the result buffer, if there is one, and [`wait`](Self::wait) hands that back.
///
/// ```
/// reducible::threads(2, |world| {
///     let mut window = world.window(vec![10 + world.rank()])?;
///     let other = 1 - world.rank();
///     let theirs = window.lock_all(|epoch| {
///         let request = epoch.rget([0], other, 0)?;
///         // Other work can overlap the transfer here.
///         request.wait()
///     })?;
///     assert_eq!(theirs, [10 + other]);
///     Ok(())
/// })?;
/// # Ok::<(), reducible::Error>(())
/// ```
///
/// Dropping it also waits, so a borrowed buffer gets its results either way. An error then comes
/// from the next flush, or from the end of the epoch.
///
/// As in MPI, a completed put or accumulate may not have reached its target yet. Only a flush, or
/// the end of the epoch, ensures that.
#[must_use = "wait for a request to get its results"]
pub struct Pending<'epoch, B> {
    origin: &'epoch Origin,
    call: Call,
    /// It is there until the request is consumed.
    buffer: Option<B>,
    /// What another host has yet to give, and how to find elements of the window's type for it.
    fetch: Option<(Fetch, Results<B>)>,
}

impl<T: Reducible> Epoch<'_, T> {
    /// As [`put`](Self::put), but returns a request. The call is sent at once, and not batched with
    /// others.
    #[doc(alias = "MPI_Rput")]
    #[track_caller]
    pub fn rput(
        &self,
        data: &(impl Data<T> + ?Sized),
        rank: impl TargetRank,
        at: impl Place,
    ) -> Result<Pending<'_, ()>> {
        let call = Call::moving::<T>("rput");
        self.updating(call, Action::Put, data.parts(&mut None), rank, at)
    }

    /// As [`accumulate`](Self::accumulate), but returns a request. The call is sent at once, and
    /// not batched with others.
    #[doc(alias = "MPI_Raccumulate")]
    #[track_caller]
    pub fn raccumulate<O: Op<T>>(
        &self,
        data: &(impl Data<T> + ?Sized),
        rank: impl TargetRank,
        at: impl Place,
        op: O,
    ) -> Result<Pending<'_, ()>> {
        let call = Call::reducing::<T, O>("raccumulate");
        self.updating(call, Action::Reduce(&listed(&op)), data.parts(&mut None), rank, at)
    }

    /// The request form of [`get`](Self::get). `buffer` may be owned or borrowed.
    #[doc(alias = "MPI_Rget")]
    #[track_caller]
    pub fn rget<B: DataMut<T>>(
        &self,
        buffer: B,
        rank: impl TargetRank,
        at: impl Place,
    ) -> Result<Pending<'_, B>> {
        self.fetching(Call::moving::<T>("rget"), Action::Get, (None, buffer), rank, at)
    }

    /// The request form of [`get_accumulate`](Self::get_accumulate). `before` may be owned or borrowed.
    #[doc(alias = "MPI_Rget_accumulate")]
    #[track_caller]
    pub fn rget_accumulate<B: DataMut<T>, O: Op<T>>(
        &self,
        data: &(impl Data<T> + ?Sized),
        before: B,
        rank: impl TargetRank,
        at: impl Place,
        op: O,
    ) -> Result<Pending<'_, B>> {
        let call = Call::reducing::<T, O>("rget_accumulate");
        self.fetching(
            call,
            Action::Reduce(&listed(&op)),
            (Some(data.parts(&mut None)), before),
            rank,
            at,
        )
    }

    fn updating(
        &self,
        call: Call,
        action: Action<'_>,
        data: Parts<'_, T>,
        rank: impl TargetRank,
        at: impl Place,
    ) -> Result<Pending<'_, ()>> {
        self.begin(&call, action, (Some(data), None), (rank.rank(), &at))?;
        Ok(Pending { origin: self.origin(), call, buffer: Some(()), fetch: None })
    }

    fn fetching<B: DataMut<T>>(
        &self,
        call: Call,
        action: Action<'_>,
        (data, mut buffer): (Option<Parts<'_, T>>, B),
        rank: impl TargetRank,
        at: impl Place,
    ) -> Result<Pending<'_, B>> {
        let results: Results<B> =
            |call, buffer, spare| Operand::results::<T>(call, buffer.parts_mut(spare));
        let fetch = self.begin(
            &call,
            action,
            (data, Some(buffer.parts_mut(&mut None))),
            (rank.rank(), &at),
        )?;
        let fetch = fetch.map(|fetch| (fetch, results));
        Ok(Pending { origin: self.origin(), call, buffer: Some(buffer), fetch })
    }
}

impl<B> Drop for Pending<'_, B> {
    fn drop(&mut self) {
        if !std::thread::panicking()
            && let Err(error) = self.collect()
        {
            self.origin.remote().report_later(error);
        }
    }
}

impl<B> Pending<'_, B> {
    fn collect(&mut self) -> Result<()> {
        let (Some((fetch, results)), Some(buffer)) = (self.fetch.take(), &mut self.buffer) else {
            return Ok(());
        };
        let (call, spare) = (&self.call, &mut None);
        let results = results(call, buffer, spare)?;
        if results.len != fetch.count {
            return Err(error!(InvalidArgument, "{call}: the result buffer changed its length"));
        }
        // SAFETY: they are as many elements of the window's type, and are borrowed exclusively.
        unsafe { self.origin.remote().collect(call, &fetch, results) }
    }

    /// Blocks until the call has finished, and hands back its buffer. It fails as
    /// [the blocking call](Epoch#errors) would.
    pub fn wait(mut self) -> Result<B> {
        self.collect()?;
        Ok(self.buffer.take().expect("only this takes the buffer"))
    }

    /// Makes progress, and returns whether [`wait`](Self::wait) would return at once.
    pub fn test(&self) -> Result<bool> {
        self.origin.comm.engine.poll()?;
        Ok(self.is_complete())
    }
}

impl<B> Wait for Pending<'_, B> {
    type Output = B;

    fn is_complete(&self) -> bool {
        self.fetch.as_ref().is_none_or(|(fetch, _)| self.origin.remote().has_arrived(fetch))
    }

    fn is_driven_by(&self, rank: *const ()) -> bool {
        self.origin.comm.engine.identity() == rank
    }

    fn wait(self) -> Result<B> {
        self.wait()
    }
}

impl<B> std::fmt::Debug for Pending<'_, B> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Pending({})", self.call)
    }
}
