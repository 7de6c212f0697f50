//! Star forests: the pattern of a ghost exchange or an assembly, set up once and used with any op.

#![forbid(unsafe_code, clippy::mem_forget)]

mod exchange;
mod one_sided;
mod pattern;
mod persistent;
mod side;
mod split;

use std::sync::Arc;

pub use persistent::{PersistentFetch, PersistentUpdate};
pub use split::{PendingFetch, PendingUpdate};

use crate::buffer::{Slice, SliceMut};
use crate::check::{Call, Signature};
use crate::comm::check_len;
use crate::element::{ElementType, any_value};
use crate::op::Reduction;
use crate::{Comm, Op, Reducible, Result};
use exchange::{Fetch, Flow, Goal, Method};
use one_sided::Windows;
use pattern::Pattern;
use side::Source;

/// How a [`StarForest`] moves its values. Every route gives the same bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// A message to each neighbour, reduced as it is received.
    Messages,
    /// An alltoall, then a local fold.
    Dense,
    /// Accumulates and gets in a fence epoch, on a window that holds a copy of the roots. A fence
    /// blocks, so a call in two halves uses messages.
    OneSided,
}

/// A graph in which each of a rank's *leaves* names one *root*, on any rank, as in PETSc's PetscSF.
///
/// It holds no values: each call takes arrays of roots and of leaves, of any element type. All its
/// calls are collectives of the communicator that it was made on. An array of the wrong length is an
/// `InvalidArgument`, and ranks that call different forests get a `Mismatch`.
///
/// ```
/// use reducible::{Replace, StarForest, Sum};
///
/// # reducible::threads(3, |world| {
/// // Each rank has one root and two leaves, which name the roots of rank 0 and of the next rank.
/// let next = (world.rank() + 1) % 3;
/// let forest = StarForest::new(world, 1, [(0, 0), (next, 0)])?;
///
/// let mut degree = [0];
/// forest.reduce(&[1, 1], &mut degree, Sum)?;
/// assert_eq!(degree, [if world.rank() == 0 { 4 } else { 1 }]);
///
/// let mut seen = [0, 0];
/// forest.broadcast(&degree, &mut seen, Replace)?;
/// assert_eq!(seen, [4, if next == 0 { 4 } else { 1 }]);
/// # Ok(()) }).unwrap();
/// ```
#[doc(alias = "PetscSF", alias = "VecScatter")]
pub struct StarForest {
    comm: Comm,
    pattern: Arc<Pattern>,
    forced: Option<Route>,
    windows: Windows,
}

#[derive(Clone, Copy)]
enum Direction {
    ToLeaves,
    ToRoots,
}

impl Direction {
    fn reversed(self) -> Self {
        match self {
            Self::ToLeaves => Self::ToRoots,
            Self::ToRoots => Self::ToLeaves,
        }
    }
}

impl Pattern {
    /// Checks the length of the array that values leave when they move in `direction`.
    fn check_source(&self, call: &Call, direction: Direction, len: usize) -> Result<()> {
        match direction {
            Direction::ToLeaves => check_len(call, "array of roots", len, self.roots.len),
            Direction::ToRoots => check_len(call, "array of leaves", len, self.leaves.len),
        }
    }

    fn check_lengths(&self, call: &Call, roots: usize, leaves: usize) -> Result<()> {
        self.check_source(call, Direction::ToLeaves, roots)?;
        self.check_source(call, Direction::ToRoots, leaves)
    }

    fn fetch<'a, T: Reducible, O: Op<T>>(
        &self,
        call: &Call,
        roots: &'a mut [T],
        fetched: &'a mut [T],
        _op: O,
    ) -> Result<Fetch<'a>> {
        self.check_source(call, Direction::ToLeaves, roots.len())?;
        check_len(call, "array for fetched values", fetched.len(), self.leaves.len)?;
        let (roots, fetched) = (SliceMut::new(roots), SliceMut::new(fetched));
        Ok(Fetch { roots, op: Reduction::of::<T, O>(), fetched })
    }

    fn flow(&self, direction: Direction, method: Method) -> Flow<'_> {
        match direction {
            Direction::ToLeaves => Flow { from: &self.roots, to: &self.leaves, method },
            Direction::ToRoots => Flow { from: &self.leaves, to: &self.roots, method },
        }
    }
}

impl StarForest {
    /// Makes a forest in which this rank has `root_count` roots, and a leaf for each item of `leaves`.
    ///
    /// An item is its root's `(rank, index)`, or an `Option` of that: a leaf with `None` takes no part.
    /// If a leaf names a root that does not exist, or a rank has no room for its edges, every rank gets the
    /// error, and the job can go on.
    #[doc(alias = "PetscSFSetGraph", alias = "PetscSFSetUp")]
    #[track_caller]
    pub fn new(
        comm: &Comm,
        root_count: usize,
        leaves: impl IntoIterator<Item: Into<Option<(usize, usize)>>>,
    ) -> Result<Self> {
        let pattern = Pattern::new(comm, root_count, &mut leaves.into_iter().map(Into::into))?;
        Ok(Self {
            comm: comm.clone(),
            pattern: Arc::new(pattern),
            forced: None,
            windows: Windows::default(),
        })
    }

    /// The length of this rank's arrays of roots.
    pub fn root_count(&self) -> usize {
        self.pattern.roots.len
    }

    /// The length of this rank's arrays of leaves.
    pub fn leaf_count(&self) -> usize {
        self.pattern.leaves.len
    }

    /// The route that elements of type `T` take: the forest's own choice, unless one is forced.
    pub fn route<T: Reducible>(&self) -> Route {
        let best = || self.pattern.density.best_route(self.comm.size(), ElementType::of::<T>());
        self.forced.unwrap_or_else(best)
    }

    /// Forces a route. Every rank names the same one.
    #[doc(alias = "PetscSFSetType")]
    #[track_caller]
    pub fn set_route(&mut self, route: Route) -> Result<()> {
        let call = Call::bare(match route {
            Route::Messages => "StarForest::set_route(Messages)",
            Route::Dense => "StarForest::set_route(Dense)",
            Route::OneSided => "StarForest::set_route(OneSided)",
        });
        self.comm.meet(call, self.signature())?;
        self.forced = Some(route);
        Ok(())
    }

    /// Computes `leaf = op(leaf, root)` for every leaf. [`Replace`](crate::Replace) copies.
    #[doc(alias = "PetscSFBcast")]
    #[track_caller]
    pub fn broadcast<T: Reducible, O: Op<T>>(
        &self,
        roots: &[T],
        leaves: &mut [T],
        op: O,
    ) -> Result<()> {
        let call = &Call::reducing::<T, O>("StarForest::broadcast");
        self.pattern.check_lengths(call, roots.len(), leaves.len())?;
        self.run(call, Direction::ToLeaves, roots, combine(leaves, op), op)
    }

    /// Reduces into each root all its leaves: the root's value first, then the leaves by rank, and those
    /// of one rank by index. The op needs no laws.
    #[doc(alias = "PetscSFReduce")]
    #[track_caller]
    pub fn reduce<T: Reducible, O: Op<T>>(
        &self,
        leaves: &[T],
        roots: &mut [T],
        op: O,
    ) -> Result<()> {
        let call = &Call::reducing::<T, O>("StarForest::reduce");
        self.pattern.check_lengths(call, roots.len(), leaves.len())?;
        self.run(call, Direction::ToRoots, leaves, combine(roots, op), op)
    }

    /// As [`reduce`](Self::reduce), and gives each leaf in `fetched` the value that its root had just
    /// before the leaf's turn. With `Sum`, that hands out offsets.
    #[doc(alias = "PetscSFFetchAndOp")]
    #[track_caller]
    pub fn fetch_and_op<T: Reducible, O: Op<T>>(
        &self,
        leaves: &[T],
        roots: &mut [T],
        fetched: &mut [T],
        op: O,
    ) -> Result<()> {
        let call = &Call::reducing::<T, O>("StarForest::fetch_and_op");
        self.pattern.check_lengths(call, roots.len(), leaves.len())?;
        let fetch = self.pattern.fetch(call, roots, fetched, op)?;
        self.run(call, Direction::ToRoots, leaves, Goal::Fetch(fetch), op)
    }

    fn signature(&self) -> Signature {
        Signature::forest(self.pattern.identity.serial)
    }

    fn method<T: Reducible>(&self) -> Method {
        let even_block = self.pattern.density.even_block(self.comm.size(), ElementType::of::<T>());
        let fill = |mut elements: SliceMut<'_>| {
            let value = [any_value::<T>()];
            (0..elements.len())
                .for_each(|at| elements.part(at..at + 1).copy_from(Slice::new(&value)));
        };
        Method { route: self.route::<T>(), even_block, fill }
    }

    #[track_caller]
    fn run<T: Reducible>(
        &self,
        call: &Call,
        direction: Direction,
        values: &[T],
        goal: Goal<'_>,
        op: impl Op<T>,
    ) -> Result<()> {
        let (source, method) = (Source::Placed(Slice::new(values)), self.method::<T>());
        match method.route {
            Route::OneSided => self.through_window(call, direction, values, goal, op),
            _ => self.exchange(call, self.pattern.flow(direction, method), source, goal),
        }
    }

    fn exchange(
        &self,
        call: &Call,
        flow: Flow<'_>,
        source: Source<'_>,
        goal: Goal<'_>,
    ) -> Result<()> {
        self.comm.run(*call, self.signature(), async |link| {
            let packed = flow.pack(link, source.slice())?;
            let leaving = packed.as_ref().map_or(source, |packed| Source::Packed(packed.slice()));
            let (sends, landed) = flow.depart(link, leaving).await?;
            flow.finish(link, (source, landed), goal).await?;
            sends.finish().await
        })
    }
}

fn combine<T: Reducible, O: Op<T>>(array: &mut [T], _op: O) -> Goal<'_> {
    Goal::Combine(SliceMut::new(array), Reduction::of::<T, O>())
}

impl std::fmt::Debug for StarForest {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (roots, leaves) = (self.root_count(), self.leaf_count());
        write!(f, "StarForest({roots} roots, {leaves} leaves)")
    }
}
