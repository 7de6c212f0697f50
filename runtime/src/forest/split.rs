//! Split-phase forest calls that run once.

use std::marker::PhantomData;

use super::{Direction, PersistentFetch, PersistentUpdate, StarForest};
use crate::{Op, Reducible, Result};

/// A broadcast or a reduce in flight, from [`StarForest::broadcast_begin`] or
/// [`StarForest::reduce_begin`]. It borrows the forest; to keep a call in a struct, use a
/// [`PersistentUpdate`].
///
/// If it is dropped without [`end`](Self::end), the job fails at its end with
/// [`Unfinished`](crate::Error::Unfinished).
#[must_use = "a call that has begun must be ended"]
pub struct PendingUpdate<'a, T, O>(PersistentUpdate<T, O>, PhantomData<&'a StarForest>);

/// A fetch-and-op in flight, from [`StarForest::fetch_and_op_begin`]. It is used as a
/// [`PendingUpdate`] is.
#[must_use = "a call that has begun must be ended"]
pub struct PendingFetch<'a, T, O>(PersistentFetch<T, O>, PhantomData<&'a StarForest>);

impl StarForest {
    /// Begins a [`broadcast`](Self::broadcast), and fails as that does. It copies the values that
    /// it needs from `roots`, and they travel while the rank computes.
    ///
    /// ```
    /// reducible::threads(2, |world| {
    ///     let forest = reducible::StarForest::new(world, 1, [(1 - world.rank(), 0)])?;
    ///     let (mut owned, mut ghost) = ([world.rank()], [9]);
    ///     let pending = forest.broadcast_begin(&owned, reducible::Replace)?;
    ///     owned[0] += 10;
    ///     pending.end(&mut ghost)?;
    ///     assert_eq!(ghost, [1 - world.rank()]);
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    #[doc(alias = "PetscSFBcastBegin")]
    #[track_caller]
    pub fn broadcast_begin<T: Reducible, O: Op<T>>(
        &self,
        roots: &[T],
        op: O,
    ) -> Result<PendingUpdate<'_, T, O>> {
        self.begin_update("StarForest::broadcast_begin", Direction::ToLeaves, roots, op)
    }

    /// As [`broadcast_begin`](Self::broadcast_begin), for a [`reduce`](Self::reduce). It copies the
    /// values of `leaves` now; the roots are read and updated by `end`.
    #[doc(alias = "PetscSFReduceBegin")]
    #[track_caller]
    pub fn reduce_begin<T: Reducible, O: Op<T>>(
        &self,
        leaves: &[T],
        op: O,
    ) -> Result<PendingUpdate<'_, T, O>> {
        self.begin_update("StarForest::reduce_begin", Direction::ToRoots, leaves, op)
    }

    /// Begins a [`fetch_and_op`](Self::fetch_and_op) of the values that `leaves` has now.
    #[doc(alias = "PetscSFFetchAndOpBegin")]
    #[track_caller]
    pub fn fetch_and_op_begin<T: Reducible, O: Op<T>>(
        &self,
        leaves: &[T],
        op: O,
    ) -> Result<PendingFetch<'_, T, O>> {
        let operation = self.operation("StarForest::fetch_and_op_begin", &op)?;
        operation.check_source(&self.pattern, Direction::ToRoots, leaves.len())?;
        let mut fetch = self.fetch_as(operation)?;
        fetch.begin(leaves).map(|()| PendingFetch(fetch, PhantomData))
    }

    #[track_caller]
    fn begin_update<T: Reducible, O: Op<T>>(
        &self,
        name: &'static str,
        direction: Direction,
        values: &[T],
        op: O,
    ) -> Result<PendingUpdate<'_, T, O>> {
        // A call that is refused must not use up a sequence number.
        let operation = self.operation(name, &op)?;
        operation.check_source(&self.pattern, direction, values.len())?;
        let mut update = self.update_as(operation, direction)?;
        update.begin(values).map(|()| PendingUpdate(update, PhantomData))
    }
}

impl<T: Reducible, O: Op<T>> PendingUpdate<'_, T, O> {
    /// As [`PersistentUpdate::test`].
    pub fn test(&self) -> Result<bool> {
        self.0.test()
    }

    /// As [`PersistentUpdate::end`]. It consumes the call even if the array has the wrong length,
    /// which leaves the call unfinished.
    #[doc(alias = "PetscSFBcastEnd", alias = "PetscSFReduceEnd")]
    pub fn end(mut self, array: &mut [T]) -> Result<()> {
        self.0.end(array)
    }
}

impl<T: Reducible, O: Op<T>> PendingFetch<'_, T, O> {
    /// As [`PersistentFetch::test`].
    pub fn test(&self) -> Result<bool> {
        self.0.test()
    }

    /// As [`PersistentFetch::end`]. It consumes the call even if an array has the wrong length,
    /// which leaves the call unfinished.
    #[doc(alias = "PetscSFFetchAndOpEnd")]
    pub fn end(mut self, roots: &mut [T], fetched: &mut [T]) -> Result<()> {
        self.0.end(roots, fetched)
    }
}

impl<T, O> std::fmt::Debug for PendingUpdate<'_, T, O> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("PendingUpdate").field(&self.0).finish()
    }
}

impl<T, O> std::fmt::Debug for PendingFetch<'_, T, O> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("PendingFetch").field(&self.0).finish()
    }
}
