//! Passive and post/start epochs, and their calls.

use super::access::{Action, Operand, Parts, PartsMut};
use super::grants::{Opened, Reach};
use super::origin::Origin;
use super::place::Places;
use super::remote::Fetch;
use super::{Lock, Place, Region, Window};
use crate::buffer::{Data, DataMut};
use crate::check::Call;
use crate::error::error;
use crate::{Op, Reducible, Result};

/// An open epoch of [`lock`](Window::lock), [`lock_all`](Window::lock_all) or
/// [`start`](Window::start). It derefs to its window, for guards on this rank's own elements.
///
/// Calls take effect in the order in which they arrive, and one origin's in program order. Each element
/// is atomic, across all ops, puts and gets. A buffer is free again when its call returns, and a call
/// that fetches returns with the values. Any other call is sure to have reached its target only after
/// a [`flush`](Self::flush), or the end of the epoch.
pub struct Epoch<'window, T> {
    window: &'window Window<T>,
    reach: Reach,
}

impl<T: Reducible> Window<T> {
    /// Runs `body` as a passive epoch on every rank. The targets take no part. Each gets a shared lock
    /// at the first call that goes to it.
    ///
    /// ```
    /// # reducible::threads(4, |world| {
    /// let mut counter = world.window(vec![0u64])?;
    /// let ticket = counter.lock_all(|epoch| epoch.fetch_and_op(1, 0, 0, reducible::Sum))?;
    /// assert_eq!(world.allreduce_one(ticket, reducible::Sum)?, 0 + 1 + 2 + 3);
    /// # Ok(()) }).unwrap();
    /// ```
    #[doc(alias = "MPI_Win_lock_all", alias = "MPI_Win_unlock_all")]
    #[track_caller]
    pub fn lock_all<R>(&mut self, body: impl FnOnce(&Epoch<'_, T>) -> Result<R>) -> Result<R> {
        self.origin.release_forgotten_guards();
        let call = Call::moving::<T>("lock_all");
        let opened = self.origin.open_all(&call)?;
        Epoch { window: self, reach: Reach::All }.run(opened, body)
    }

    /// Locks `rank`, and runs `body` as a passive epoch on it. The target takes no part. The lock keeps
    /// out only other locks.
    #[doc(alias = "MPI_Win_lock", alias = "MPI_Win_unlock")]
    #[track_caller]
    pub fn lock<R>(
        &mut self,
        lock: Lock,
        rank: usize,
        body: impl FnOnce(&Epoch<'_, T>) -> Result<R>,
    ) -> Result<R> {
        self.origin.release_forgotten_guards();
        Epoch { window: self, reach: Reach::Locked }.lock(lock, rank, body)
    }

    /// Exposes this rank's memory to `origins`, each of which must [`start`](Self::start) on it once.
    /// It does not block. End it with [`wait`](Self::wait) or [`test`](Self::test).
    #[doc(alias = "MPI_Win_post")]
    #[track_caller]
    pub fn post(&mut self, origins: &[usize]) -> Result<()> {
        self.origin.release_forgotten_guards();
        self.origin.post(&Call::moving::<T>("post"), origins)
    }

    /// Waits until each of `targets` has [posted](Self::post) to this rank, and runs `body` as an epoch
    /// on them.
    #[doc(alias = "MPI_Win_start", alias = "MPI_Win_complete")]
    #[track_caller]
    pub fn start<R>(
        &mut self,
        targets: &[usize],
        body: impl FnOnce(&Epoch<'_, T>) -> Result<R>,
    ) -> Result<R> {
        self.origin.release_forgotten_guards();
        let call = Call::moving::<T>("start");
        let opened = self.origin.open_started(&call, targets)?;
        Epoch { window: self, reach: Reach::Started }.run(opened, body)
    }

    /// Blocks until every origin of the last [`post`](Self::post) has ended its epoch.
    #[doc(alias = "MPI_Win_wait")]
    #[track_caller]
    pub fn wait(&mut self) -> Result<()> {
        let (call, origin) = (Call::moving::<T>("wait"), &self.origin);
        origin.release_forgotten_guards();
        origin.engine.metered(&call, 0, || origin.end_exposure(&call))
    }

    /// The nonblocking form of [`wait`](Self::wait). Once it gives `true`, the exposure is over.
    #[doc(alias = "MPI_Win_test")]
    #[track_caller]
    pub fn test(&mut self) -> Result<bool> {
        self.origin.release_forgotten_guards();
        self.sync()?;
        self.origin.try_end_exposure(&Call::moving::<T>("test"))
    }
}

impl<T: Reducible> Epoch<'_, T> {
    #[inline(always)]
    fn run<R>(&self, opened: Opened<'_>, body: impl FnOnce(&Self) -> Result<R>) -> Result<R> {
        match body(self) {
            Ok(value) => opened.close().map(|()| value),
            Err(error) => {
                // The body's error is the cause of any other.
                let _ = opened.close();
                Err(error)
            }
        }
    }

    /// Locks one more rank while `body` runs, inside an epoch of [`Window::lock`]. Ranks that take
    /// exclusive locks in different orders can deadlock.
    #[track_caller]
    pub fn lock<R>(
        &self,
        lock: Lock,
        rank: usize,
        body: impl FnOnce(&Self) -> Result<R>,
    ) -> Result<R> {
        let call = Call::moving::<T>("lock");
        if self.reach != Reach::Locked {
            return Err(error!(
                InvalidArgument,
                "{call}: only an epoch of `lock` can lock more ranks"
            ));
        }
        self.run(self.origin.open_locked(&call, lock, rank)?, body)
    }

    /// Writes `data` to the window of `rank`.
    #[doc(alias = "MPI_Put")]
    #[track_caller]
    #[inline]
    pub fn put(&self, data: &(impl Data<T> + ?Sized), rank: usize, at: impl Place) -> Result<()> {
        let data = data.parts();
        if self.put_directly(data, rank, &at) {
            return Ok(());
        }
        self.update(Call::moving::<T>("put"), Action::Put, data, (rank, at.parts()))
    }

    /// Fills `buffer` from the window of `rank`.
    #[doc(alias = "MPI_Get")]
    #[track_caller]
    #[inline]
    pub fn get(
        &self,
        buffer: &mut (impl DataMut<T> + ?Sized),
        rank: usize,
        at: impl Place,
    ) -> Result<()> {
        let (buffer, selection) = buffer.parts_mut();
        if selection.is_none() && self.get_directly(buffer, rank, &at) {
            return self.origin.keep_moving();
        }
        let call = Call::moving::<T>("get");
        self.fetch(call, Action::Get, (None, (buffer, selection)), (rank, at.parts()))
    }

    /// Computes `element = op(element, incoming)` in the window of `rank`.
    #[doc(alias = "MPI_Accumulate")]
    #[track_caller]
    #[inline]
    pub fn accumulate<O: Op<T>>(
        &self,
        data: &(impl Data<T> + ?Sized),
        rank: usize,
        at: impl Place,
        _op: O,
    ) -> Result<()> {
        let data = data.parts();
        if self.reduce_directly::<O>(data, None, rank, &at) {
            return Ok(());
        }
        let call = Call::reducing::<T, O>("accumulate");
        self.update(call, Action::reduce::<T, O>(), data, (rank, at.parts()))
    }

    /// As [`accumulate`](Self::accumulate), and fills `before` with the value that each element met.
    #[doc(alias = "MPI_Get_accumulate")]
    #[track_caller]
    #[inline]
    pub fn get_accumulate<O: Op<T>>(
        &self,
        data: &(impl Data<T> + ?Sized),
        before: &mut (impl DataMut<T> + ?Sized),
        rank: usize,
        at: impl Place,
        _op: O,
    ) -> Result<()> {
        let (data, (before, selection)) = (data.parts(), before.parts_mut());
        if selection.is_none() && self.reduce_directly::<O>(data, Some(before), rank, &at) {
            return self.origin.keep_moving();
        }
        let (call, buffers) =
            (Call::reducing::<T, O>("get_accumulate"), (Some(data), (before, selection)));
        self.fetch(call, Action::reduce::<T, O>(), buffers, (rank, at.parts()))
    }

    /// Accumulates one value, and gives the one that it met.
    #[doc(alias = "MPI_Fetch_and_op")]
    #[track_caller]
    #[inline]
    pub fn fetch_and_op<O: Op<T>>(
        &self,
        value: T,
        rank: usize,
        at: impl Place,
        _op: O,
    ) -> Result<T> {
        let (data, mut before) = ([value], [value]);
        if self.reduce_directly::<O>(data.parts(), Some(&mut before), rank, &at) {
            self.origin.keep_moving()?;
        } else {
            let (call, buffers) =
                (Call::reducing::<T, O>("fetch_and_op"), (Some(data.parts()), before.parts_mut()));
            self.fetch(call, Action::reduce::<T, O>(), buffers, (rank, at.parts()))?;
        }
        Ok(before[0])
    }

    /// Replaces an element with `new` if it has the bits of `expected`, padding aside. Gives what was
    /// there.
    #[doc(alias = "MPI_Compare_and_swap")]
    #[track_caller]
    pub fn compare_and_swap(&self, new: T, expected: T, rank: usize, at: impl Place) -> Result<T> {
        let (call, data, mut before) =
            (Call::moving::<T>("compare_and_swap"), [new, expected], [new]);
        let buffers = (Some(data.parts()), before.parts_mut());
        self.fetch(call, Action::CompareAndSwap, buffers, (rank, at.parts()))?;
        Ok(before[0])
    }

    /// Blocks until this epoch's calls to `rank` have taken effect there.
    #[doc(alias = "MPI_Win_flush")]
    #[track_caller]
    #[inline]
    pub fn flush(&self, rank: usize) -> Result<()> {
        let origin = &self.origin;
        if origin.client.is_none() && origin.is_direct(rank) {
            return Ok(());
        }
        origin.flush_rank(Call::moving::<T>("flush"), self.reach, rank)
    }

    /// Blocks until all of this epoch's calls have taken effect.
    #[doc(alias = "MPI_Win_flush_all")]
    #[track_caller]
    pub fn flush_all(&self) -> Result<()> {
        let (call, origin) = (Call::moving::<T>("flush_all"), &self.origin);
        origin.engine.metered(&call, 0, || origin.flush(&call, None))
    }

    /// Sends off the calls to `rank` that are waiting for others to share a message, and does not wait
    /// for them. Their buffers were free already.
    #[doc(alias = "MPI_Win_flush_local")]
    #[track_caller]
    pub fn flush_local(&self, rank: usize) -> Result<()> {
        self.origin.check_reach(&Call::moving::<T>("flush_local"), self.reach, rank)?;
        self.origin.client.as_ref().map_or(Ok(()), |_| self.origin.far().send(rank))
    }

    /// [`flush_local`](Self::flush_local) for every rank.
    #[doc(alias = "MPI_Win_flush_local_all")]
    pub fn flush_local_all(&self) -> Result<()> {
        self.origin.client.as_ref().map_or(Ok(()), |_| self.origin.far().send_all())
    }

    #[inline(never)]
    fn update(
        &self,
        call: Call,
        action: Action,
        data: Parts<'_, T>,
        target: Target<'_>,
    ) -> Result<()> {
        if let Some(outcome) = self.update_remotely(&call, action, data, target) {
            return outcome;
        }
        let buffers = (Operand::source(&call, data)?, Operand::NONE);
        self.origin.finish(&call, self.reach, action, &buffers, target)
    }

    #[inline(never)]
    fn fetch(
        &self,
        call: Call,
        action: Action,
        (data, results): (Option<Parts<'_, T>>, PartsMut<'_, T>),
        target: Target<'_>,
    ) -> Result<()> {
        let data = data.map_or(Ok(Operand::NONE), |data| Operand::source(&call, data))?;
        let buffers = (data, Operand::results(&call, results)?);
        self.origin.keep_moving()?;
        self.origin.finish(&call, self.reach, action, &buffers, target)
    }

    /// Starts a call, for a request.
    pub(super) fn begin(
        &self,
        call: &Call,
        action: Action,
        buffers: (Operand<'_>, Operand<'_>),
        target @ (rank, _): Target<'_>,
    ) -> Result<Option<Fetch>> {
        let bytes = buffers.0.len.max(buffers.1.len) * size_of::<T>();
        self.origin.engine.metered(call, bytes, || {
            self.origin.keep_moving()?;
            let fetch = self.origin.start(call, self.reach, action, buffers, target)?;
            self.flush_local(rank).map(|()| fetch)
        })
    }
}

/// A rank, and the parts of a place in its window.
type Target<'a> = (usize, (Option<&'a Region>, Places<'a>));

impl Origin {
    #[inline]
    fn start(
        &self,
        call: &Call,
        reach: Reach,
        action: Action,
        buffers: (Operand<'_>, Operand<'_>),
        (rank, place): Target<'_>,
    ) -> Result<Option<Fetch>> {
        let access = self.access(call, action, buffers, rank, place)?;
        self.check_unguarded(call, &access)?;
        self.reach(call, reach, rank)?;
        self.begin(call, &access)
    }

    fn finish(
        &self,
        call: &Call,
        reach: Reach,
        action: Action,
        &(data, results): &(Operand<'_>, Operand<'_>),
        target: Target<'_>,
    ) -> Result<()> {
        self.engine.check_health()?;
        let count = if results.is_none() { data.len } else { results.len };
        self.engine.metered(call, count * self.shared.element.size, || {
            let fetch = self.start(call, reach, action, (data, results), target)?;
            fetch.map_or(Ok(()), |fetch| self.far().collect(call, &fetch, results))
        })
    }

    fn flush_rank(&self, call: Call, reach: Reach, rank: usize) -> Result<()> {
        self.check_reach(&call, reach, rank)?;
        self.engine.metered(&call, 0, || self.flush(&call, Some(rank)))
    }
}

impl<T> std::ops::Deref for Epoch<'_, T> {
    type Target = Window<T>;

    #[inline(always)]
    fn deref(&self) -> &Window<T> {
        self.window
    }
}

impl<T> std::fmt::Debug for Epoch<'_, T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Epoch({:?})", self.window)
    }
}
