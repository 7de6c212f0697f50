//! Calls in two halves. The first copies what the edges need and starts to send it, so it keeps no
//! borrow; the second takes the array that changes.

use std::marker::PhantomData;
use std::sync::{Arc, Mutex};

use super::exchange::{Goal, Method};
use super::side::Source;
use super::{Direction, Route, StarForest, combine};
use crate::buffer::{Packed, Slice};
use crate::check::Call;
use crate::p2p::Sequenced;
use crate::transport::lock;
use crate::{Op, Reducible, Request, Result};

/// A broadcast or a reduce that has begun. Ranks end their calls in one order.
#[must_use = "a call that has begun must be ended"]
pub struct PendingUpdate<'a, T, O>(Pending<'a, T, O>);

/// A fetch-and-op that has begun. Ranks end their calls in one order.
#[must_use = "a call that has begun must be ended"]
pub struct PendingFetch<'a, T, O>(Pending<'a, T, O>);

struct Pending<'a, T, O> {
    begun: Begun<'a>,
    op: O,
    element: PhantomData<T>,
}

struct Begun<'a> {
    forest: &'a StarForest,
    call: Call,
    direction: Direction,
    method: Method,
    cargo: Arc<Cargo>,
    /// The one-sided route moves nothing before the end.
    departure: Option<(Sequenced, Request<()>)>,
}

struct Cargo {
    leaving: Packed,
    landed: Mutex<Option<Packed>>,
}

impl StarForest {
    /// Begins a [`broadcast`](Self::broadcast) of the values that `roots` has now.
    #[doc(alias = "PetscSFBcastBegin")]
    #[track_caller]
    pub fn broadcast_begin<T: Reducible, O: Op<T>>(
        &self,
        roots: &[T],
        op: O,
    ) -> Result<PendingUpdate<'_, T, O>> {
        let call = Call::reducing::<T, O>("StarForest::broadcast_begin");
        self.check_lengths(&call, Some(roots.len()), None)?;
        self.begin(call, Direction::ToLeaves, roots, op).map(PendingUpdate)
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
        let call = Call::reducing::<T, O>("StarForest::reduce_begin");
        self.check_lengths(&call, None, Some(leaves.len()))?;
        self.begin(call, Direction::ToRoots, leaves, op).map(PendingUpdate)
    }

    /// Begins a [`fetch_and_op`](Self::fetch_and_op) of the values that `leaves` has now.
    #[doc(alias = "PetscSFFetchAndOpBegin")]
    #[track_caller]
    pub fn fetch_and_op_begin<T: Reducible, O: Op<T>>(
        &self,
        leaves: &[T],
        op: O,
    ) -> Result<PendingFetch<'_, T, O>> {
        let call = Call::reducing::<T, O>("StarForest::fetch_and_op_begin");
        self.check_lengths(&call, None, Some(leaves.len()))?;
        self.begin(call, Direction::ToRoots, leaves, op).map(PendingFetch)
    }

    fn begin<T: Reducible, O>(
        &self,
        call: Call,
        direction: Direction,
        values: &[T],
        op: O,
    ) -> Result<Pending<'_, T, O>> {
        let mut method = self.method::<T>();
        // A fence epoch blocks, and needs the roots, which come only at the end.
        if method.route == Route::OneSided {
            method.route = Route::Messages;
        }
        Ok(Pending {
            begun: Begun::new(self, call, (direction, method), Slice::new(values))?,
            op,
            element: PhantomData,
        })
    }
}

impl<'a> Begun<'a> {
    fn new(
        forest: &'a StarForest,
        call: Call,
        (direction, method): (Direction, Method),
        values: Slice<'_>,
    ) -> Result<Self> {
        let comm = &forest.comm;
        let from = forest.pattern.flow(direction, method).from;
        let leaving = from.pack(Source::Placed(values), &from.peers)?;
        let cargo = Arc::new(Cargo { leaving, landed: Mutex::new(None) });
        let mut departure = None;
        if method.route != Route::OneSided {
            let sequenced = comm.sequence(&call, forest.signature())?;
            let (pattern, cargo) = (forest.pattern.clone(), cargo.clone());
            let request = comm.start_phase(sequenced, async move |link| {
                let source = Source::Packed(cargo.leaving.slice());
                let flow = pattern.flow(direction, method);
                let (sends, landed) = flow.depart(link, source).await?;
                *lock(&cargo.landed) = match landed {
                    None => Some(flow.land(link, source.slice().element()).await?),
                    landed => landed,
                };
                sends.finish().await
            })?;
            departure = Some((sequenced, request));
        }
        Ok(Self { forest, call, direction, method, cargo, departure })
    }

    fn finish(&self, (sequenced, request): (Sequenced, Request<()>), goal: Goal<'_>) -> Result<()> {
        let flow = self.forest.pattern.flow(self.direction, self.method);
        let arrive = || {
            let values =
                (Source::Packed(self.cargo.leaving.slice()), lock(&self.cargo.landed).take());
            self.forest
                .comm
                .run_phase(sequenced, async |link| flow.finish(link, values, goal).await)
        };
        request.wait().and_then(|()| arrive())
    }
}

impl<T: Reducible, O: Op<T>> Pending<'_, T, O> {
    #[track_caller]
    fn end(mut self, goal: Goal<'_>) -> Result<()> {
        match self.begun.departure.take() {
            Some(departure) => self.begun.finish(departure, goal),
            None => {
                let Begun { forest, call, direction, cargo, .. } = &self.begun;
                let source = Source::Packed(cargo.leaving.slice());
                forest.through_window(call, *direction, source, goal, self.op)
            }
        }
    }
}

impl<T: Reducible, O: Op<T>> PendingUpdate<'_, T, O> {
    /// Finishes the call: `array` is the leaves of a broadcast, or the roots of a reduce.
    ///
    /// An array of the wrong length is an error, after which the call can't be finished.
    #[doc(alias = "PetscSFBcastEnd", alias = "PetscSFReduceEnd")]
    #[track_caller]
    pub fn end(self, array: &mut [T]) -> Result<()> {
        let Begun { forest, call, direction, .. } = &self.0.begun;
        match direction {
            Direction::ToLeaves => forest.check_lengths(call, None, Some(array.len()))?,
            Direction::ToRoots => forest.check_lengths(call, Some(array.len()), None)?,
        }
        let goal = combine(array, self.0.op);
        self.0.end(goal)
    }
}

impl<T: Reducible, O: Op<T>> PendingFetch<'_, T, O> {
    /// Finishes the call.
    ///
    /// An array of the wrong length is an error, after which the call can't be finished.
    #[doc(alias = "PetscSFFetchAndOpEnd")]
    #[track_caller]
    pub fn end(self, roots: &mut [T], fetched: &mut [T]) -> Result<()> {
        let Begun { forest, call, .. } = &self.0.begun;
        let goal = forest.fetch(call, roots, fetched, self.0.op)?;
        self.0.end(goal)
    }
}

impl<T, O> std::fmt::Debug for PendingUpdate<'_, T, O> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "PendingUpdate({})", self.0.begun.call)
    }
}

impl<T, O> std::fmt::Debug for PendingFetch<'_, T, O> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "PendingFetch({})", self.0.begun.call)
    }
}
