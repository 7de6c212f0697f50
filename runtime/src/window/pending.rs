//! The request forms of an epoch's calls.

use super::access::{Action, Operand};
use super::origin::Origin;
use super::remote::Fetch;
use super::{Epoch, Place};
use crate::buffer::{Data, DataMut};
use crate::check::Call;
use crate::error::error;
use crate::{Op, Reducible, Result, Wait};

/// Finds the elements of a result buffer.
type Results<B> = for<'a> fn(&Call, &'a mut B) -> Result<Operand<'a>>;

/// A one-sided call in flight, which can't outlive its epoch. It holds the buffer for any results, and
/// [`wait`](Self::wait) hands that back.
///
/// If it is dropped or forgotten, the call still takes effect. That it has finished says nothing of the
/// target unless it fetches: a put or an accumulate is sure to have arrived only after a flush.
#[must_use = "wait for a request to get its results"]
pub struct Pending<'epoch, B> {
    origin: &'epoch Origin,
    call: Call,
    buffer: B,
    /// What another host has yet to give.
    fetch: Option<(Fetch, Results<B>)>,
}

impl<T: Reducible> Epoch<'_, T> {
    /// The request form of [`put`](Self::put). It sends the call off at once.
    #[doc(alias = "MPI_Rput")]
    #[track_caller]
    pub fn rput(
        &self,
        data: &(impl Data<T> + ?Sized),
        rank: usize,
        at: impl Place,
    ) -> Result<Pending<'_, ()>> {
        let call = Call::moving::<T>("rput");
        self.updating(call, Action::Put, Operand::source(&call, data.parts())?, rank, at)
    }

    /// The request form of [`accumulate`](Self::accumulate). It sends the call off at once.
    #[doc(alias = "MPI_Raccumulate")]
    #[track_caller]
    pub fn raccumulate<O: Op<T>>(
        &self,
        data: &(impl Data<T> + ?Sized),
        rank: usize,
        at: impl Place,
        _op: O,
    ) -> Result<Pending<'_, ()>> {
        let call = Call::reducing::<T, O>("raccumulate");
        let data = Operand::source(&call, data.parts())?;
        self.updating(call, Action::reduce::<T, O>(), data, rank, at)
    }

    /// The request form of [`get`](Self::get). `buffer` may be owned or borrowed.
    #[doc(alias = "MPI_Rget")]
    #[track_caller]
    pub fn rget<B: DataMut<T>>(
        &self,
        buffer: B,
        rank: usize,
        at: impl Place,
    ) -> Result<Pending<'_, B>> {
        self.fetching(Call::moving::<T>("rget"), Action::Get, (Operand::NONE, buffer), rank, at)
    }

    /// The request form of [`get_accumulate`](Self::get_accumulate). `before` may be owned or borrowed.
    #[doc(alias = "MPI_Rget_accumulate")]
    #[track_caller]
    pub fn rget_accumulate<B: DataMut<T>, O: Op<T>>(
        &self,
        data: &(impl Data<T> + ?Sized),
        before: B,
        rank: usize,
        at: impl Place,
        _op: O,
    ) -> Result<Pending<'_, B>> {
        let call = Call::reducing::<T, O>("rget_accumulate");
        let data = Operand::source(&call, data.parts())?;
        self.fetching(call, Action::reduce::<T, O>(), (data, before), rank, at)
    }

    fn updating(
        &self,
        call: Call,
        action: Action,
        data: Operand<'_>,
        rank: usize,
        at: impl Place,
    ) -> Result<Pending<'_, ()>> {
        self.begin(&call, action, (data, Operand::NONE), (rank, at.parts()))?;
        Ok(Pending { origin: &self.origin, call, buffer: (), fetch: None })
    }

    fn fetching<B: DataMut<T>>(
        &self,
        call: Call,
        action: Action,
        (data, mut buffer): (Operand<'_>, B),
        rank: usize,
        at: impl Place,
    ) -> Result<Pending<'_, B>> {
        let results: Results<B> = |call, buffer| Operand::results(call, buffer.parts_mut());
        let buffers = (data, results(&call, &mut buffer)?);
        let fetch = self.begin(&call, action, buffers, (rank, at.parts()))?;
        Ok(Pending {
            origin: &self.origin,
            call,
            buffer,
            fetch: fetch.map(|fetch| (fetch, results)),
        })
    }
}

impl<B> Pending<'_, B> {
    /// Blocks until the call has finished, and hands back its buffer.
    pub fn wait(self) -> Result<B> {
        let Self { origin, call, mut buffer, fetch } = self;
        if let Some((fetch, results)) = fetch {
            let results = results(&call, &mut buffer)?;
            if results.len != fetch.count {
                return Err(error!(
                    InvalidArgument,
                    "{call}: the result buffer changed its length"
                ));
            }
            origin.far().collect(&call, &fetch, results)?;
        }
        Ok(buffer)
    }

    /// Advances all pending work, and says whether [`wait`](Self::wait) would return at once.
    pub fn test(&self) -> Result<bool> {
        self.origin.engine.poll()?;
        Ok(self.is_complete())
    }
}

impl<B> Wait for Pending<'_, B> {
    type Output = B;

    fn is_complete(&self) -> bool {
        self.fetch.as_ref().is_none_or(|(fetch, _)| self.origin.far().has_arrived(fetch))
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
