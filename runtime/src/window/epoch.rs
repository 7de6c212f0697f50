//! Passive-target and post/start epochs, and their calls.

use super::access::{Access, Buffers};
use super::action::Action;
use super::grants::{Opened, Reach};
use super::place::Destination;
use super::remote::{Fetch, Patience, listed};
use super::{Lock, Place, TargetRank, Window};
use crate::buffer::{Data, DataMut, Parts, PartsMut};
use crate::check::Call;
use crate::error::error;
use crate::{Op, Reducible, Result};

/// The one-sided calls of an epoch of [`lock`](Window::lock), [`lock_all`](Window::lock_all) or
/// [`start`](Window::start). It derefs to its [`Window`], for guards on this rank's own part.
///
/// Calls take effect in the order in which they reach the target, and those of one origin in
/// program order. Every access to an element is atomic, even between different ops, puts and gets.
///
/// A call's buffer can be reused as soon as the call returns. A call that fetches values returns
/// with them. A put or an accumulate is certain to have reached its target only after a
/// [`flush`](Self::flush), or at the end of the epoch.
///
/// ```
/// use reducible::Sum;
///
/// reducible::threads(3, |world| {
///     let mut window = world.window(vec![0])?;
///     window.lock_all(|epoch| {
///         epoch.accumulate(&[1], 0, 0, Sum)?; // data, target, offset, op
///         epoch.flush(0)?;
///         world.barrier()?;
///         let mut total = [0];
///         epoch.get(&mut total, 0, 0)?;
///         assert_eq!(total, [3]);
///         Ok(())
///     })?;
///     Ok(())
/// })?;
/// # Ok::<(), reducible::Error>(())
/// ```
///
/// # Errors
///
/// [Those of any one-sided call](Window#errors). It is also an
/// [`InvalidArgument`](crate::Error::InvalidArgument) if the epoch has not locked or started the
/// target, or if a call conflicts with a guard that this rank holds itself.
pub struct Epoch<'window, T> {
    window: &'window Window<T>,
    reach: Reach,
}

impl<T: Reducible> Window<T> {
    /// Runs `body` as a passive-target epoch, in which this rank may access every rank. It is not a
    /// collective, and the targets make no call. The first access to each target takes a shared
    /// lock on it.
    ///
    /// ```
    /// reducible::threads(4, |world| {
    ///     let mut counter = world.window(vec![0u64])?;
    ///     let ticket = counter.lock_all(|epoch| epoch.fetch_and_op(1, 0, 0, reducible::Sum))?;
    ///     assert_eq!(world.allreduce_one(ticket, reducible::Sum)?, 0 + 1 + 2 + 3);
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`lock`](Self::lock).
    #[doc(alias = "MPI_Win_lock_all", alias = "MPI_Win_unlock_all")]
    #[track_caller]
    pub fn lock_all<R>(&mut self, body: impl FnOnce(&Epoch<'_, T>) -> Result<R>) -> Result<R> {
        self.release_forgotten_guards();
        let call = Call::moving::<T>("lock_all");
        let opened = self.origin().open_all(&call)?;
        Epoch { window: self, reach: Reach::All }.run(opened, body)
    }

    /// Locks `rank`, runs `body` as a passive-target epoch on it, and unlocks it. The target makes
    /// no call. A lock excludes only other locks: it does not exclude guards, or epochs of other
    /// kinds.
    ///
    /// ```
    /// use reducible::Lock;
    ///
    /// reducible::threads(3, |world| {
    ///     let mut window = world.window(vec![1])?;
    ///     window.lock(Lock::Exclusive, 0, |epoch| {
    ///         let mut value = [0];
    ///         epoch.get(&mut value, 0, 0)?;
    ///         epoch.put(&[2 * value[0]], 0, 0)
    ///     })?;
    ///     world.barrier()?;
    ///     assert!(world.rank() != 0 || window.local()?[0] == 8);
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// The error of `body`, if any. The epoch is still closed, and the calls that it made take
    /// effect. Otherwise [`InvalidArgument`](crate::Error::InvalidArgument) if `rank` is out of
    /// range, [`Deadlock`](crate::Error::Deadlock) if the lock can never be granted, or the error
    /// of a call that failed at its target.
    #[doc(alias = "MPI_Win_lock", alias = "MPI_Win_unlock")]
    #[track_caller]
    pub fn lock<R>(
        &mut self,
        lock: Lock,
        rank: impl TargetRank,
        body: impl FnOnce(&Epoch<'_, T>) -> Result<R>,
    ) -> Result<R> {
        self.release_forgotten_guards();
        Epoch { window: self, reach: Reach::Locked }.lock(lock, rank, body)
    }

    /// Exposes this rank's part to `origins`, each of which must then call [`start`](Self::start)
    /// on it once. It does not block. End the exposure with [`wait`](Self::wait) or
    /// [`test`](Self::test).
    ///
    /// ```
    /// reducible::threads(2, |world| {
    ///     let mut window = world.window(vec![0])?;
    ///     if world.rank() == 0 {
    ///         window.post(&[1])?;
    ///         window.wait()?;
    ///         assert_eq!(window.local()?[0], 42);
    ///     } else {
    ///         window.start(&[0], |epoch| epoch.put(&[42], 0, 0))?;
    ///     }
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::Error::InvalidArgument) if a rank is out of range or repeated, or
    /// if the previous exposure has not ended.
    #[doc(alias = "MPI_Win_post")]
    #[track_caller]
    pub fn post(&mut self, origins: &[usize]) -> Result<()> {
        self.release_forgotten_guards();
        self.origin().post(&Call::moving::<T>("post"), origins)
    }

    /// Waits until each of `targets` has [posted](Self::post) to this rank, and runs `body` as an
    /// epoch on them. The end of `body` is MPI's `MPI_Win_complete`.
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::Error::InvalidArgument) if a rank is out of range or repeated.
    /// Otherwise as for [`lock`](Self::lock).
    #[doc(alias = "MPI_Win_start", alias = "MPI_Win_complete")]
    #[track_caller]
    pub fn start<R>(
        &mut self,
        targets: &[usize],
        body: impl FnOnce(&Epoch<'_, T>) -> Result<R>,
    ) -> Result<R> {
        self.release_forgotten_guards();
        let call = Call::moving::<T>("start");
        let opened = self.origin().open_started(&call, targets)?;
        Epoch { window: self, reach: Reach::Started }.run(opened, body)
    }

    /// Blocks until every origin of the last [`post`](Self::post) has ended its epoch.
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::Error::InvalidArgument) if no `post` is open.
    #[doc(alias = "MPI_Win_wait")]
    #[track_caller]
    pub fn wait(&mut self) -> Result<()> {
        self.release_forgotten_guards();
        let (call, origin) = (Call::moving::<T>("wait"), self.origin());
        origin.comm.engine.metered(&call, 0, || origin.end_exposure(&call))
    }

    /// As [`wait`](Self::wait), but does not block. Once it returns `true`, the exposure has ended.
    #[doc(alias = "MPI_Win_test")]
    #[track_caller]
    pub fn test(&mut self) -> Result<bool> {
        self.release_forgotten_guards();
        self.sync()?;
        self.origin().try_end_exposure(&Call::moving::<T>("test"))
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

    /// Locks one more rank while `body` runs. Ranks that take exclusive locks in different orders
    /// can deadlock.
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::Error::InvalidArgument) unless this is an epoch of
    /// [`Window::lock`], or if it has already locked `rank`. Otherwise as for `Window::lock`.
    #[track_caller]
    pub fn lock<R>(
        &self,
        lock: Lock,
        rank: impl TargetRank,
        body: impl FnOnce(&Self) -> Result<R>,
    ) -> Result<R> {
        let call = Call::moving::<T>("lock");
        if self.reach != Reach::Locked {
            return Err(error!(
                InvalidArgument,
                "{call}: only an epoch of `lock` can lock more ranks"
            ));
        }
        let Some(rank) = rank.rank() else { return body(self) };
        self.run(self.origin().open_locked(&call, lock, rank)?, body)
    }

    /// Writes `data` to the window of `rank`.
    #[doc(alias = "MPI_Put")]
    #[track_caller]
    #[inline]
    pub fn put(
        &self,
        data: &(impl Data<T> + ?Sized),
        rank: impl TargetRank,
        at: impl Place,
    ) -> Result<()> {
        let spare = &mut None;
        let (data, Some(rank)) = (data.parts(spare), rank.rank()) else { return Ok(()) };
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
        rank: impl TargetRank,
        at: impl Place,
    ) -> Result<()> {
        let Some(rank) = rank.rank() else { return Ok(()) };
        let spare = &mut None;
        let mut buffer = buffer.parts_mut(spare);
        if buffer.whole().is_some_and(|buffer| self.get_directly(buffer, rank, &at)) {
            return self.origin().keep_moving();
        }
        let call = Call::moving::<T>("get");
        self.fetch(call, Action::Get, (None, Some(buffer)), (rank, at.parts()))
    }

    /// Computes `element = op(element, incoming)` in the window of `rank`.
    #[doc(alias = "MPI_Accumulate")]
    #[track_caller]
    #[inline]
    pub fn accumulate<O: Op<T>>(
        &self,
        data: &(impl Data<T> + ?Sized),
        rank: impl TargetRank,
        at: impl Place,
        op: O,
    ) -> Result<()> {
        let spare = &mut None;
        let (data, Some(rank)) = (data.parts(spare), rank.rank()) else { return Ok(()) };
        if self.reduce_directly(&op, data, None, rank, &at) {
            return Ok(());
        }
        let call = Call::reducing::<T, O>("accumulate");
        self.update(call, Action::Reduce(&listed(&op)), data, (rank, at.parts()))
    }

    /// As [`accumulate`](Self::accumulate), and fills `before` with each element's previous value.
    #[doc(alias = "MPI_Get_accumulate")]
    #[track_caller]
    #[inline]
    pub fn get_accumulate<O: Op<T>>(
        &self,
        data: &(impl Data<T> + ?Sized),
        before: &mut (impl DataMut<T> + ?Sized),
        rank: impl TargetRank,
        at: impl Place,
        op: O,
    ) -> Result<()> {
        let spare = &mut None;
        let (data, Some(rank)) = (data.parts(spare), rank.rank()) else { return Ok(()) };
        let spare = &mut None;
        let mut before = before.parts_mut(spare);
        if before.whole().is_some_and(|it| self.reduce_directly(&op, data, Some(it), rank, &at)) {
            return self.origin().keep_moving();
        }
        let call = Call::reducing::<T, O>("get_accumulate");
        let buffers = (Some(data), Some(before));
        self.fetch(call, Action::Reduce(&listed(&op)), buffers, (rank, at.parts()))
    }

    /// Accumulates one value, and returns the element's previous value. [`Window::lock_all`] has an
    /// example.
    #[doc(alias = "MPI_Fetch_and_op")]
    #[track_caller]
    #[inline]
    pub fn fetch_and_op<O: Op<T>, R: TargetRank>(
        &self,
        value: T,
        rank: R,
        at: impl Place,
        op: O,
    ) -> Result<R::Fetched<T>> {
        let call = Call::reducing::<T, O>("fetch_and_op");
        rank.fetch(|rank| {
            let (data, mut before) = ([value], [value]);
            if self.reduce_directly(&op, Parts::new(&data, None), Some(&mut before), rank, &at) {
                self.origin().keep_moving()?;
            } else {
                let buffers =
                    (Some(Parts::new(&data, None)), Some(PartsMut::new(&mut before, None)));
                self.fetch(call, Action::Reduce(&listed(&op)), buffers, (rank, at.parts()))?;
            }
            Ok(before[0])
        })
    }

    /// Replaces an element with `new` if it has the same bits as `expected`, ignoring padding. It
    /// returns the element's previous value.
    ///
    /// ```
    /// reducible::threads(4, |world| {
    ///     let mut owner = world.window(vec![-1])?;
    ///     let me = world.rank() as i32;
    ///     let previous = owner.lock_all(|epoch| epoch.compare_and_swap(me, -1, 0, 0))?;
    ///     let winners = world.allreduce_one(i32::from(previous == -1), reducible::Sum)?;
    ///     assert_eq!(winners, 1);
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    #[doc(alias = "MPI_Compare_and_swap")]
    #[track_caller]
    pub fn compare_and_swap<R: TargetRank>(
        &self,
        new: T,
        expected: T,
        rank: R,
        at: impl Place,
    ) -> Result<R::Fetched<T>> {
        let call = Call::moving::<T>("compare_and_swap");
        rank.fetch(|rank| {
            let (data, mut before) = ([new, expected], [new]);
            let buffers = (Some(Parts::new(&data, None)), Some(PartsMut::new(&mut before, None)));
            self.fetch(call, Action::CompareAndSwap, buffers, (rank, at.parts()))?;
            Ok(before[0])
        })
    }

    /// Blocks until this epoch's calls to `rank` have taken effect there.
    #[doc(alias = "MPI_Win_flush")]
    #[track_caller]
    #[inline]
    pub fn flush(&self, rank: impl TargetRank) -> Result<()> {
        let (origin, Some(rank)) = (self.origin(), rank.rank()) else { return Ok(()) };
        if origin.is_direct(rank) {
            return Ok(());
        }
        origin.flush_rank(Call::moving::<T>("flush"), self.reach, rank)
    }

    /// Blocks until all of this epoch's calls have taken effect.
    #[doc(alias = "MPI_Win_flush_all")]
    #[track_caller]
    pub fn flush_all(&self) -> Result<()> {
        let (call, origin) = (Call::moving::<T>("flush_all"), self.origin());
        origin.comm.engine.metered(&call, 0, || origin.flush(&call, None))
    }

    /// Sends any calls to `rank` that are being batched into one message, and does not wait for
    /// them. Unlike in MPI, it is not needed before reusing a buffer.
    #[doc(alias = "MPI_Win_flush_local")]
    #[track_caller]
    pub fn flush_local(&self, rank: impl TargetRank) -> Result<()> {
        let (origin, Some(rank)) = (self.origin(), rank.rank()) else { return Ok(()) };
        origin.check_reach(&Call::moving::<T>("flush_local"), self.reach, rank)?;
        origin.client.as_ref().map_or(Ok(()), |_| origin.remote().send(rank))
    }

    /// [`flush_local`](Self::flush_local) for every rank.
    #[doc(alias = "MPI_Win_flush_local_all")]
    pub fn flush_local_all(&self) -> Result<()> {
        self.origin().client.as_ref().map_or(Ok(()), |_| self.origin().remote().send_all())
    }

    #[inline(never)]
    fn update(
        &self,
        call: Call,
        action: Action<'_>,
        data: Parts<'_, T>,
        to: Destination<'_>,
    ) -> Result<()> {
        if let Some(outcome) = self.update_remotely(&call, action, data, to) {
            return outcome;
        }
        self.access(&call, action, (Some(data), None), to)?.finish_in(&call, self.reach)
    }

    #[inline(never)]
    fn fetch(
        &self,
        call: Call,
        action: Action<'_>,
        buffers: Buffers<'_, T>,
        to: Destination<'_>,
    ) -> Result<()> {
        self.origin().keep_moving()?;
        self.access(&call, action, buffers, to)?.finish_in(&call, self.reach)
    }

    /// Starts a call, for a request.
    pub(super) fn begin(
        &self,
        call: &Call,
        action: Action<'_>,
        buffers: Buffers<'_, T>,
        (rank, at): (Option<usize>, &impl Place),
    ) -> Result<Option<Fetch>> {
        let Some(rank) = rank else { return Ok(None) };
        let access = self.access(call, action, buffers, (rank, at.parts()))?;
        self.origin().comm.engine.metered(call, access.count * size_of::<T>(), || {
            self.origin().keep_moving()?;
            access.admit(call, self.reach)?;
            let fetch = access.begin(call, Patience::Overlapping)?;
            self.flush_local(rank).map(|()| fetch)
        })
    }
}

impl Access<'_> {
    /// Checks that an epoch may make the call, and takes any lock that it lacks.
    #[inline]
    fn admit(&self, call: &Call, reach: Reach) -> Result<()> {
        self.check_unguarded(call)?;
        self.origin().reach(call, reach, self.rank)
    }

    fn finish_in(self, call: &Call, reach: Reach) -> Result<()> {
        let origin = self.origin();
        origin.comm.engine.check_health()?;
        origin.comm.engine.metered(call, self.count * origin.state().element().size, || {
            self.admit(call, reach)?;
            self.finish(call)
        })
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
