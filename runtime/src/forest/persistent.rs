//! Persistent forest calls, each run of which has a `begin` and an `end`.
//!
//! `begin` packs the outgoing values, and starts a task that sends them and receives the
//! neighbours' values. So it keeps no borrow, and the task needs no further call. `end` reduces
//! what was received into the target array.

use std::marker::PhantomData;
use std::sync::Arc;

use super::exchange::{Fetch, Flow, Method};
use super::pattern::Pattern;
use super::side::{Source, Target};
use super::{Direction, Operation, Route, StarForest};
use crate::buffer::{Packed, Slice};
use crate::error::error;
use crate::p2p::Sequenced;
use crate::{Comm, Op, Persistent, Reducible, Result};

/// A persistent broadcast or reduce of a [`StarForest`], from
/// [`broadcast_init`](StarForest::broadcast_init) or [`reduce_init`](StarForest::reduce_init).
///
/// Each run is a [`begin`](Self::begin) and an [`end`](Self::end), between which the rank can
/// compute. It borrows nothing, so a struct can hold it.
///
/// ```
/// use reducible::{PersistentUpdate, Replace, Result, StarForest};
///
/// struct Solver {
///     /// One owned value, and a ghost of the next rank's.
///     field: [f64; 2],
///     ghosts: PersistentUpdate<f64, Replace>,
/// }
///
/// impl Solver {
///     fn begin(&mut self) -> Result<()> {
///         self.ghosts.begin(&self.field[..1])
///     }
///
///     fn end(&mut self) -> Result<()> {
///         self.ghosts.end(&mut self.field[1..])
///     }
/// }
///
/// reducible::threads(3, |world| {
///     let next = (world.rank() + 1) % world.size();
///     let ghosts = StarForest::new(world, 1, [(next, 0)])?.broadcast_init(Replace)?;
///     let mut solver = Solver { field: [world.rank() as f64, 0.0], ghosts };
///     solver.begin()?;
///     solver.end()?;
///     assert_eq!(solver.field[1], next as f64);
///     Ok(())
/// })?;
/// # Ok::<(), reducible::Error>(())
/// ```
///
/// If it is dropped between `begin` and `end`, the job fails at its end with
/// [`Unfinished`](crate::Error::Unfinished).
pub struct PersistentUpdate<T, O>(Typed<T, O>);

/// A persistent fetch-and-op of a [`StarForest`], from
/// [`fetch_and_op_init`](StarForest::fetch_and_op_init). It is used as a [`PersistentUpdate`] is.
///
/// ```
/// reducible::threads(3, |world| {
///     let forest = reducible::StarForest::new(world, 1, [(0, 0)])?;
///     let (mut tickets, mut next, mut mine) = (forest.fetch_and_op_init(reducible::Sum)?, [0], [0]);
///     for round in 0..2 {
///         tickets.begin(&[1])?;
///         tickets.end(&mut next, &mut mine)?;
///         assert_eq!(mine, [3 * round + world.rank()]);
///     }
///     Ok(())
/// })?;
/// # Ok::<(), reducible::Error>(())
/// ```
pub struct PersistentFetch<T, O>(Typed<T, O>);

struct Typed<T, O> {
    halves: Halves,
    types: PhantomData<(T, O)>,
}

struct Halves {
    setup: Setup,
    /// It holds a value for each edge that leaves this rank, and one for each that lands here.
    exchange: Persistent<(Packed, Packed)>,
    has_begun: bool,
}

/// What is the same in every run.
struct Setup {
    comm: Comm,
    pattern: Arc<Pattern>,
    operation: Operation,
    /// Every run reuses the sequence number of the setup.
    sequenced: Sequenced,
    direction: Direction,
    method: Method,
}

impl StarForest {
    /// Sets up a persistent [`broadcast`](Self::broadcast), on the forest's current route. It is a
    /// collective. [`PersistentUpdate`] has an example.
    ///
    /// Persistent calls match by the order in which they were set up, so ranks may begin and end
    /// several of them in any order.
    ///
    /// # Errors
    ///
    /// [`Limit`](crate::Error::Limit) if the buffers for the edges' values can't be allocated, and
    /// [`InvalidArgument`](crate::Error::InvalidArgument) if the op works on [`Rows`](crate::Rows)
    /// and a block is not whole rows.
    #[track_caller]
    pub fn broadcast_init<T: Reducible, O: Op<T>>(&self, op: O) -> Result<PersistentUpdate<T, O>> {
        self.update_as(self.operation("StarForest::broadcast_init", &op)?, Direction::ToLeaves)
    }

    /// As [`broadcast_init`](Self::broadcast_init), for a [`reduce`](Self::reduce).
    #[track_caller]
    pub fn reduce_init<T: Reducible, O: Op<T>>(&self, op: O) -> Result<PersistentUpdate<T, O>> {
        self.update_as(self.operation("StarForest::reduce_init", &op)?, Direction::ToRoots)
    }

    /// As [`broadcast_init`](Self::broadcast_init), for a [`fetch_and_op`](Self::fetch_and_op).
    #[track_caller]
    pub fn fetch_and_op_init<T: Reducible, O: Op<T>>(
        &self,
        op: O,
    ) -> Result<PersistentFetch<T, O>> {
        self.fetch_as(self.operation("StarForest::fetch_and_op_init", &op)?)
    }

    pub(super) fn update_as<T, O>(
        &self,
        operation: Operation,
        direction: Direction,
    ) -> Result<PersistentUpdate<T, O>> {
        let halves = Halves::new(self, operation, direction)?;
        Ok(PersistentUpdate(Typed { halves, types: PhantomData }))
    }

    pub(super) fn fetch_as<T, O>(&self, operation: Operation) -> Result<PersistentFetch<T, O>> {
        self.update_as(operation, Direction::ToRoots).map(|update| PersistentFetch(update.0))
    }
}

impl Halves {
    fn new(forest: &StarForest, operation: Operation, direction: Direction) -> Result<Self> {
        let element = operation.op.element;
        let mut method = forest.method(element.size);
        // A fence epoch blocks, and needs the roots, which come only at the end.
        if method.route == Route::OneSided {
            method.route = Route::Messages;
        }
        let (comm, pattern) = (forest.comm.clone(), forest.pattern.clone());
        let Flow { from, to, .. } = pattern.flow(direction, method);
        let buffers = (from.room(element)?, to.room(element)?);
        let (sequenced, edges) =
            (comm.sequence(&operation.call, forest.signature())?, pattern.clone());
        let exchange =
            comm.phase_init(sequenced, buffers, async move |link, (leaving, landed)| {
                let flow = edges.flow(direction, method);
                flow.exchange_packed(link, leaving.slice(), landed.slice_mut()).await
            })?;
        let setup = Setup { comm, pattern, operation, sequenced, direction, method };
        Ok(Self { setup, exchange, has_begun: false })
    }

    fn begin(&mut self, values: Slice<'_>) -> Result<()> {
        let Setup { comm, operation, .. } = &self.setup;
        comm.engine.check_health()?;
        if self.has_begun {
            let call = &operation.call;
            return Err(error!(InvalidArgument, "{call}: the last `begin` has had no `end`"));
        }
        let (leaving, landed) = self.exchange.buffer()?;
        let (flow, rank, source) = (self.setup.flow(), comm.rank(), Source::Placed(values));
        flow.from.pack_into(source, flow.from.remote(rank), leaving.slice_mut());
        if let Some((from, to)) = flow.from.to(rank).zip(flow.to.to(rank)) {
            source.along(from).copy_to(0, &mut landed.slice_mut().part(to.range.clone()));
        }
        self.exchange.begin()?;
        self.has_begun = true;
        Ok(())
    }

    fn test(&self) -> Result<bool> {
        if self.has_begun { self.exchange.test() } else { Ok(true) }
    }

    fn is_complete(&self) -> bool {
        self.exchange.is_complete()
    }

    /// Waits for the task, and shows `fold` the value of each edge that ends here.
    fn end(&mut self, fold: impl FnOnce(&Setup, Slice<'_>) -> Result<()>) -> Result<()> {
        if !std::mem::take(&mut self.has_begun) {
            let call = &self.setup.operation.call;
            return Err(error!(InvalidArgument, "{call}: `end` has had no `begin`"));
        }
        let (_, landed) = self.exchange.buffer()?;
        fold(&self.setup, landed.slice())
    }
}

impl Setup {
    fn flow(&self) -> Flow<'_> {
        self.pattern.flow(self.direction, self.method)
    }
}

impl Drop for Halves {
    fn drop(&mut self) {
        if self.has_begun {
            let Setup { comm, operation, sequenced, .. } = &self.setup;
            let (rank, call) = (comm.engine.rank(), &operation.call);
            let error = error!(Unfinished, "the job ended, but rank {rank} never ended its {call}");
            // The end of the job reports the error of a request that was dropped.
            drop(comm.start_phase(*sequenced, async move |_| Err(error)));
        }
    }
}

macro_rules! first_half {
    ($($persistent:ident: $source:literal),*) => {$(
        impl<T: Reducible, O: Op<T>> $persistent<T, O> {
            #[doc = concat!("Begins a run with the values that `array` has now: ", $source, ".")]
            /// It copies them, and they travel while the rank computes.
            ///
            /// # Errors
            ///
            /// [`InvalidArgument`](crate::Error::InvalidArgument), with nothing changed, if the array
            /// has the wrong length or the previous run has not ended.
            pub fn begin(&mut self, array: &[T]) -> Result<()> {
                let Setup { operation, pattern, direction, .. } = &self.0.halves.setup;
                self.0.halves.begin(operation.source(pattern, *direction, array)?)
            }

            /// Makes progress, and returns whether this run's values have all been sent and
            /// received.
            pub fn test(&self) -> Result<bool> {
                self.0.halves.test()
            }

            /// As [`test`](Self::test), but makes no progress itself.
            pub fn is_complete(&self) -> bool {
                self.0.halves.is_complete()
            }
        }

        impl<T, O> std::fmt::Debug for $persistent<T, O> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "{}({})", stringify!($persistent), self.0.halves.setup.operation.call)
            }
        }
    )*};
}

first_half!(PersistentUpdate: "the roots of a broadcast, or the leaves of a reduce", PersistentFetch: "the leaves");

impl<T: Reducible, O: Op<T>> PersistentUpdate<T, O> {
    /// Ends the run, and updates `array`: the leaves of a broadcast, or the roots of a reduce. It
    /// waits only until the neighbouring ranks have called `begin`.
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::Error::InvalidArgument), with nothing changed, if the array has
    /// the wrong length or no run has begun. Also [those of any collective](Comm#errors).
    pub fn end(&mut self, array: &mut [T]) -> Result<()> {
        let Setup { operation, pattern, direction, .. } = &self.0.halves.setup;
        let array = operation.target(pattern, *direction, array)?;
        self.0.halves.end(|setup, landed| {
            setup.flow().to.unpack(landed, Target::Placed(array, Some(&setup.operation.op)))
        })
    }
}

impl<T: Reducible, O: Op<T>> PersistentFetch<T, O> {
    /// Ends the run, and updates `roots` and `fetched`. The fetched values depend on the
    /// neighbours' roots, so it waits until those ranks call `end` too.
    ///
    /// # Errors
    ///
    /// As for [`PersistentUpdate::end`].
    pub fn end(&mut self, roots: &mut [T], fetched: &mut [T]) -> Result<()> {
        let Setup { operation, pattern, .. } = &self.0.halves.setup;
        let (roots, fetched) = operation.fetching(pattern, roots, fetched)?;
        self.0.halves.end(|setup, landed| {
            let (flow, fetch) = (setup.flow(), Fetch { roots, op: &setup.operation.op, fetched });
            setup
                .comm
                .run_phase(setup.sequenced, async |link| flow.fetch(link, landed, fetch).await)
        })
    }
}
