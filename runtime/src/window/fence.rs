//! The calls of a fence epoch.

use std::marker::PhantomData;
use std::ops::RangeBounds;
use std::slice;

use super::access::{Access, Buffers};
use super::action::Action;
use super::remote::listed;
use super::staging::{MOST_CALLS, Staging};
use super::{Local, Place, TargetRank, Window};
use crate::buffer::{Data, DataMut, Parts, PartsMut};
use crate::check::Call;
use crate::error::error;
use crate::{Op, Reducible, Result};

/// What a window keeps from one fence epoch to the next.
pub(super) struct Stage<T> {
    calls: Staging,
    copies: Vec<T>,
}

impl<T> Default for Stage<T> {
    fn default() -> Self {
        Self { calls: Staging::default(), copies: Vec::new() }
    }
}

/// Whether a call's data is copied, or stays borrowed until the epoch closes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Keeping {
    Copied,
    Lent,
}

/// The one-sided calls of a [fence](Window::fence) epoch. They take effect when the epoch closes.
///
/// A buffer that receives results, or that is passed to a `_lent` call, stays borrowed until then
/// (`'env`). So declare it outside the closure, and read it after the fence. The same holds for a
/// [`View`](crate::View) of such a buffer.
///
/// ```
/// reducible::threads(3, |world| {
///     // The ranks' calls apply in rank order, so each gets the same ticket in every run.
///     let mut counter = world.window(vec![0])?;
///     let mut ticket = 0;
///     counter.fence(|epoch| epoch.fetch_and_op(1, &mut ticket, 0, 0, reducible::Sum))?;
///     assert_eq!(ticket, world.rank());
///     Ok(())
/// })?;
/// # Ok::<(), reducible::Error>(())
/// ```
///
/// # Errors
///
/// [Those of any one-sided call](Window#errors), and [`Limit`](crate::Error::Limit) if the data
/// can't be copied or the epoch already has 2<sup>30</sup> calls.
pub struct Fence<'window, 'env, T> {
    window: &'window Window<T>,
    borrows: PhantomData<&'env mut &'env ()>,
}

impl<T: Reducible> Window<T> {
    /// Runs `body` as a fence epoch, in which any rank may access any other. It is a collective,
    /// and stands for both the opening and the closing `MPI_Win_fence`.
    ///
    /// The result is the same in every run. Gets see the window as it was when the epoch opened.
    /// All other calls take effect when it closes, in order of their origins' ranks, and then in
    /// program order.
    ///
    /// ```
    /// use reducible::Sum;
    ///
    /// reducible::threads(3, |world| {
    ///     let mut window = world.window(vec![10, 0])?;
    ///     let mut before = [0; 2];
    ///     window.fence(|epoch| {
    ///         epoch.accumulate(&[1, world.rank()], 0, 0, Sum)?; // data, rank, offset, op
    ///         epoch.get(&mut before, 0, 0)
    ///     })?;
    ///     assert_eq!(before, [10, 0]);
    ///     if world.rank() == 0 {
    ///         assert_eq!(window.local()?[..], [13, 3]);
    ///     }
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If `body` fails, the epoch closes without any of this rank's calls, and returns that error.
    /// Also [those of any collective](crate::Comm#errors).
    #[doc(alias = "MPI_Win_fence")]
    #[track_caller]
    pub fn fence<'env, R>(
        &mut self,
        body: impl FnOnce(&Fence<'_, 'env, T>) -> Result<R>,
    ) -> Result<R> {
        let call = Call::moving::<T>("fence");
        self.release_forgotten_guards();
        self.staged.get_mut().calls.clear();
        self.staged.get_mut().copies.clear();
        let outcome = body(&Fence { window: self, borrows: PhantomData });
        self.release_forgotten_guards();
        let Stage { calls, copies } = &mut *self.staged.borrow_mut();
        if outcome.is_err() {
            calls.clear();
        }
        // SAFETY: only the methods below have added calls. Each is for this window, and borrows its
        // buffers for `'env`, beyond this call, unless it left a copy.
        let closed = unsafe { calls.close(self.origin(), &call, copies.as_mut_ptr().cast()) };
        outcome.and_then(|value| closed.map(|()| value))
    }
}

impl<'env, T: Reducible> Fence<'_, 'env, T> {
    /// Writes a copy of `data` to the window of `rank`.
    #[doc(alias = "MPI_Put")]
    #[track_caller]
    pub fn put(
        &self,
        data: &(impl Data<T> + ?Sized),
        rank: impl TargetRank,
        at: impl Place,
    ) -> Result<()> {
        let call = Call::moving::<T>("put");
        let spare = &mut None;
        let buffers = (Some(data.parts(spare)), None);
        // SAFETY: it keeps no borrow but those for `'env`.
        unsafe { self.stage(&call, (Action::Put, Keeping::Copied), buffers, rank.rank(), &at) }
    }

    /// As [`put`](Self::put), but borrows `data` until the epoch closes and saves the copy.
    #[track_caller]
    pub fn put_lent(
        &self,
        data: &'env (impl Data<T> + ?Sized),
        rank: impl TargetRank,
        at: impl Place,
    ) -> Result<()> {
        let call = Call::moving::<T>("put_lent");
        let spare = &mut None;
        let buffers = (Some(data.parts(spare)), None);
        // SAFETY: it keeps no borrow but those for `'env`.
        unsafe { self.stage(&call, (Action::Put, Keeping::Lent), buffers, rank.rank(), &at) }
    }

    /// Fills `buffer` from the window of `rank`, with the values from before the epoch.
    #[doc(alias = "MPI_Get")]
    #[track_caller]
    pub fn get(
        &self,
        buffer: &'env mut (impl DataMut<T> + ?Sized),
        rank: impl TargetRank,
        at: impl Place,
    ) -> Result<()> {
        let call = Call::moving::<T>("get");
        let spare = &mut None;
        let buffers = (None, Some(buffer.parts_mut(spare)));
        // SAFETY: it keeps no borrow but those for `'env`.
        unsafe { self.stage(&call, (Action::Get, Keeping::Lent), buffers, rank.rank(), &at) }
    }

    /// Computes `element = op(element, incoming)` in the window of `rank`, with a copy of `data`.
    #[doc(alias = "MPI_Accumulate")]
    #[track_caller]
    pub fn accumulate<O: Op<T>>(
        &self,
        data: &(impl Data<T> + ?Sized),
        rank: impl TargetRank,
        at: impl Place,
        op: O,
    ) -> Result<()> {
        let call = Call::reducing::<T, O>("accumulate");
        let spare = &mut None;
        let buffers = (Some(data.parts(spare)), None);
        // SAFETY: it keeps no borrow but those for `'env`.
        unsafe {
            self.stage(
                &call,
                (Action::Reduce(&listed(&op)), Keeping::Copied),
                buffers,
                rank.rank(),
                &at,
            )
        }
    }

    /// As [`accumulate`](Self::accumulate), but borrows `data` until the epoch closes and saves the
    /// copy.
    #[track_caller]
    pub fn accumulate_lent<O: Op<T>>(
        &self,
        data: &'env (impl Data<T> + ?Sized),
        rank: impl TargetRank,
        at: impl Place,
        op: O,
    ) -> Result<()> {
        let call = Call::reducing::<T, O>("accumulate_lent");
        let spare = &mut None;
        let buffers = (Some(data.parts(spare)), None);
        // SAFETY: it keeps no borrow but those for `'env`.
        unsafe {
            self.stage(
                &call,
                (Action::Reduce(&listed(&op)), Keeping::Lent),
                buffers,
                rank.rank(),
                &at,
            )
        }
    }

    /// As [`accumulate`](Self::accumulate), and fills `before` with the value that each element had
    /// just before this call was applied.
    #[doc(alias = "MPI_Get_accumulate")]
    #[track_caller]
    pub fn get_accumulate<O: Op<T>>(
        &self,
        data: &(impl Data<T> + ?Sized),
        before: &'env mut (impl DataMut<T> + ?Sized),
        rank: impl TargetRank,
        at: impl Place,
        op: O,
    ) -> Result<()> {
        let call = Call::reducing::<T, O>("get_accumulate");
        let [read, written] = &mut [None, None];
        let buffers = (Some(data.parts(read)), Some(before.parts_mut(written)));
        // SAFETY: it keeps no borrow but those for `'env`.
        unsafe {
            self.stage(
                &call,
                (Action::Reduce(&listed(&op)), Keeping::Copied),
                buffers,
                rank.rank(),
                &at,
            )
        }
    }

    /// [`get_accumulate`](Self::get_accumulate) for one element.
    #[doc(alias = "MPI_Fetch_and_op")]
    #[track_caller]
    pub fn fetch_and_op<O: Op<T>>(
        &self,
        value: T,
        before: &'env mut T,
        rank: impl TargetRank,
        at: impl Place,
        op: O,
    ) -> Result<()> {
        let (call, data) = (Call::reducing::<T, O>("fetch_and_op"), [value]);
        let buffers =
            (Some(Parts::new(&data, None)), Some(PartsMut::new(slice::from_mut(before), None)));
        // SAFETY: it keeps no borrow but those for `'env`.
        unsafe {
            self.stage(
                &call,
                (Action::Reduce(&listed(&op)), Keeping::Copied),
                buffers,
                rank.rank(),
                &at,
            )
        }
    }

    /// Replaces an element with `new` if it has the same bits as `expected`, ignoring padding.
    /// `before` gets the element's previous value.
    #[doc(alias = "MPI_Compare_and_swap")]
    #[track_caller]
    pub fn compare_and_swap(
        &self,
        new: T,
        expected: T,
        before: &'env mut T,
        rank: impl TargetRank,
        at: impl Place,
    ) -> Result<()> {
        let (call, data) = (Call::moving::<T>("compare_and_swap"), [new, expected]);
        let buffers =
            (Some(Parts::new(&data, None)), Some(PartsMut::new(slice::from_mut(before), None)));
        // SAFETY: it keeps no borrow but those for `'env`.
        unsafe {
            self.stage(&call, (Action::CompareAndSwap, Keeping::Copied), buffers, rank.rank(), &at)
        }
    }

    /// As [`Window::local`]. It shows the values from before the epoch.
    #[track_caller]
    pub fn local(&self) -> Result<Local<'_, T>> {
        self.window.local()
    }

    /// As [`Window::local_range`]. It shows the values from before the epoch.
    #[track_caller]
    pub fn local_range(&self, range: impl RangeBounds<usize>) -> Result<Local<'_, T>> {
        self.window.local_range(range)
    }

    /// # Safety
    ///
    /// The results, and any data that is lent, are borrowed for `'env`.
    #[inline]
    unsafe fn stage(
        &self,
        call: &Call,
        (action, keeping): (Action<'_>, Keeping),
        buffers: Buffers<'_, T>,
        rank: Option<usize>,
        at: &impl Place,
    ) -> Result<()> {
        let Some(rank) = rank else { return Ok(()) };
        let access = self.window.access(call, action, buffers, (rank, at.parts()))?;
        self.window.origin().comm.engine.metered(call, access.count * size_of::<T>(), || {
            // SAFETY: the caller's promise.
            unsafe { self.add(call, keeping, &access) }
        })
    }

    /// # Safety
    ///
    /// As for [`stage`](Self::stage). The access is for this window.
    unsafe fn add(&self, call: &Call, keeping: Keeping, access: &Access<'_>) -> Result<()> {
        let Stage { calls, copies } = &mut *self.window.staged.borrow_mut();
        let (at, len) = (copies.len(), access.operands.len);
        if !calls.has_room() {
            return Err(error!(Limit, "{call}: a fence epoch takes at most {MOST_CALLS} calls"));
        }
        if access.count == 0 {
            return Ok(());
        }
        if keeping == Keeping::Copied {
            copies
                .try_reserve(len)
                .map_err(|_| error!(Limit, "{call}: can't copy {len} elements"))?;
            // SAFETY: the operands are `len` values of the window's type, and the vector has room.
            unsafe {
                let end = copies.as_mut_ptr().add(at).cast();
                access.operands.read(crate::element::ElementType::of::<T>(), 0..len, end);
                copies.set_len(at + len);
            }
        }
        let copied = (keeping == Keeping::Copied).then_some(at * size_of::<T>());
        calls.add(call, access, copied);
        Ok(())
    }
}

impl<T> std::fmt::Debug for Fence<'_, '_, T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Fence({:?})", self.window)
    }
}
