//! Calls in two halves that run once.

use std::marker::PhantomData;

use super::{Direction, PersistentFetch, PersistentUpdate, StarForest};
use crate::{Op, Reducible, Result};

/// A broadcast or a reduce that has begun. If it is dropped, the job ends with
/// [`Unfinished`](crate::Error::Unfinished). A struct holds a [`PersistentUpdate`] instead.
#[must_use = "a call that has begun must be ended"]
pub struct PendingUpdate<'a, T, O>(PersistentUpdate<T, O>, PhantomData<&'a StarForest>);

/// A fetch-and-op that has begun, as a [`PendingUpdate`].
#[must_use = "a call that has begun must be ended"]
pub struct PendingFetch<'a, T, O>(PersistentFetch<T, O>, PhantomData<&'a StarForest>);

impl StarForest {
    /// Begins a [`broadcast`](Self::broadcast) of the values that `roots` has now. They travel while the
    /// rank computes.
    ///
    /// ```
    /// # reducible::threads(2, |world| {
    /// let forest = reducible::StarForest::new(world, 1, [(1 - world.rank(), 0)])?;
    /// let (mut owned, mut ghost) = ([world.rank()], [9]);
    /// let pending = forest.broadcast_begin(&owned, reducible::Replace)?;
    /// owned[0] += 10;
    /// pending.end(&mut ghost)?;
    /// assert_eq!(ghost, [1 - world.rank()]);
    /// # Ok(()) }).unwrap();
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

    /// Begins a [`reduce`](Self::reduce) of the values that `leaves` has now. They meet the values that
    /// the roots have at the end.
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
        // A call that is refused must take no place in the communicator's order.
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

    /// As [`PersistentUpdate::end`]. An array of the wrong length is an error, which drops the call.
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

    /// As [`PersistentFetch::end`]. An array of the wrong length is an error, which drops the call.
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
