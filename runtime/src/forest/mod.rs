//! Star forests: the pattern of a ghost exchange or an assembly, set up once and used with any op.

#![forbid(unsafe_code, clippy::mem_forget)]

mod exchange;
mod one_sided;
mod pattern;
mod persistent;
mod side;
mod split;

use std::borrow::Cow;
use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

pub use persistent::{PersistentFetch, PersistentUpdate};
pub use split::{PendingFetch, PendingUpdate};

use crate::buffer::{Slice, SliceMut};
use crate::check::{Call, Signature};
use crate::comm::check_len;
use crate::error::error;
use crate::op::{Reduction, is_whole_rows};
use crate::{Comm, Op, Reducible, Result};
use exchange::{Fetch, Flow, Goal, Method};
use one_sided::Windows;
use pattern::Pattern;
use side::Source;

/// How a [`StarForest`] moves its values. Every route gives the same bits, so the choice affects
/// only speed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Route {
    /// A message to each neighbour, reduced as it is received.
    Messages,
    /// An alltoall, then a local reduction. It suits short values between many pairs of ranks.
    Dense,
    /// Accumulates and gets in a fence epoch, on a window that holds a copy of the roots. A fence
    /// blocks, so the `_begin` and `_init` calls use messages instead.
    OneSided,
}

/// A sparse communication pattern, such as a ghost exchange or a finite-element assembly, as in
/// PETSc's PetscSF.
///
/// Each rank has some *roots*, the entries that it owns, and some *leaves*, each of which refers to
/// one root on any rank. A root and its leaves form a star. [`broadcast`](Self::broadcast) moves
/// values from roots to leaves, and [`reduce`](Self::reduce) combines them from leaves into roots.
///
/// The forest holds only the pattern. Each call takes an array of roots and an array of leaves, of
/// any element type, and is a collective of the forest's communicator. The `_begin` forms overlap a
/// call with computation, and the `_init` forms are persistent.
///
/// ```
/// use reducible::{Replace, StarForest, Sum};
///
/// reducible::threads(3, |world| {
///     // Each rank has one root and two leaves, which name the roots of rank 0 and of the next rank.
///     let next = (world.rank() + 1) % 3;
///     let forest = StarForest::new(world, 1, [(0, 0), (next, 0)])?;
///
///     let mut degree = [0];
///     forest.reduce(&[1, 1], &mut degree, Sum)?;
///     assert_eq!(degree, [if world.rank() == 0 { 4 } else { 1 }]);
///
///     let mut seen = [0, 0];
///     forest.broadcast(&degree, &mut seen, Replace)?;
///     assert_eq!(seen, [4, if next == 0 { 4 } else { 1 }]);
///     Ok(())
/// })?;
/// # Ok::<(), reducible::Error>(())
/// ```
///
/// # Errors
///
/// A call fails with [`InvalidArgument`](crate::Error::InvalidArgument) if an array's length is not
/// [`block_size`](Self::block_size) times the number of roots or leaves, or if the op works on
/// [`Rows`](crate::Rows) and a block is not whole rows. It fails with
/// [`Mismatch`](crate::Error::Mismatch) if the ranks call different forests. It also has
/// [the errors of any collective](Comm#errors).
#[doc(alias = "PetscSF", alias = "VecScatter")]
pub struct StarForest {
    comm: Comm,
    pattern: Arc<Pattern>,
    /// The elements that each root and each leaf has.
    block_size: usize,
    routes: Rc<Routes>,
}

/// What the forests of one pattern share, whatever their block size.
#[derive(Default)]
struct Routes {
    forced: Cell<Option<Route>>,
    windows: Windows,
}

/// One call, with its op. The code that takes this treats a whole block as one element.
struct Operation {
    call: Call,
    op: Cow<'static, Reduction>,
    block_size: usize,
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

impl Operation {
    fn check(&self, what: &str, len: usize, blocks: usize) -> Result<()> {
        check_len(&self.call, what, len, blocks.saturating_mul(self.block_size))
    }

    /// Checks the length of the array that values leave when they move in `direction`.
    fn check_source(&self, pattern: &Pattern, direction: Direction, len: usize) -> Result<()> {
        match direction {
            Direction::ToLeaves => self.check("array of roots", len, pattern.roots.len),
            Direction::ToRoots => self.check("array of leaves", len, pattern.leaves.len),
        }
    }

    fn source<'a, T: Reducible>(
        &self,
        pattern: &Pattern,
        direction: Direction,
        array: &'a [T],
    ) -> Result<Slice<'a>> {
        self.check_source(pattern, direction, array.len())?;
        Ok(Slice::new(array).in_blocks(self.op.element))
    }

    /// The array that values reach when they move in `direction`.
    fn target<'a, T: Reducible>(
        &self,
        pattern: &Pattern,
        direction: Direction,
        array: &'a mut [T],
    ) -> Result<SliceMut<'a>> {
        self.check_source(pattern, direction.reversed(), array.len())?;
        Ok(SliceMut::new(array).in_blocks(self.op.element))
    }

    /// The arrays that a fetch-and-op changes.
    fn fetching<'a, T: Reducible>(
        &self,
        pattern: &Pattern,
        roots: &'a mut [T],
        fetched: &'a mut [T],
    ) -> Result<(SliceMut<'a>, SliceMut<'a>)> {
        let roots = self.target(pattern, Direction::ToRoots, roots)?;
        self.check("array for fetched values", fetched.len(), pattern.leaves.len)?;
        Ok((roots, SliceMut::new(fetched).in_blocks(self.op.element)))
    }
}

impl Pattern {
    fn flow(&self, direction: Direction, method: Method) -> Flow<'_> {
        match direction {
            Direction::ToLeaves => Flow { from: &self.roots, to: &self.leaves, method },
            Direction::ToRoots => Flow { from: &self.leaves, to: &self.roots, method },
        }
    }
}

impl StarForest {
    /// Makes a forest in which this rank has `root_count` roots, and a leaf for each item of
    /// `leaves`. It is a collective.
    ///
    /// An item is the `(rank, index)` of the leaf's root. It may also be an `Option` of that, where
    /// `None` is a leaf with no root, which the calls skip.
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::Error::InvalidArgument) if a leaf names a root that does not
    /// exist, and [`Limit`](crate::Error::Limit) if a rank has no memory for its edges. Every rank
    /// gets the error, and the job can go on.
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
            block_size: 1,
            routes: Rc::default(),
        })
    }

    /// The same forest, but with `block_size` consecutive elements for each root and each leaf.
    ///
    /// It is cheap, and not a collective: the two forests share their edges and their route. In any
    /// one call, all ranks use the same block size.
    ///
    /// ```
    /// reducible::threads(2, |world| {
    ///     let forest = reducible::StarForest::new(world, 2, [(0, 1)])?;
    ///     let mut roots = [0; 6];
    ///     forest.with_block_size(3)?.reduce(&[1, 2, 3], &mut roots, reducible::Sum)?;
    ///     assert!(world.rank() > 0 || roots == [0, 0, 0, 2, 4, 6]);
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::Error::InvalidArgument) unless the size is from 1 to
    /// 2<sup>31</sup>.
    pub fn with_block_size(&self, block_size: usize) -> Result<Self> {
        if !is_whole_rows(0, block_size) {
            return Err(error!(
                InvalidArgument,
                "StarForest::with_block_size: a block has 1 to 2^31 elements, not {block_size}"
            ));
        }
        let (comm, pattern, routes) =
            (self.comm.clone(), self.pattern.clone(), self.routes.clone());
        Ok(Self { comm, pattern, block_size, routes })
    }

    /// The elements that each root and each leaf has: 1, unless the forest is from
    /// [`with_block_size`](Self::with_block_size).
    pub fn block_size(&self) -> usize {
        self.block_size
    }

    /// This rank's number of roots. An array of them has a block for each.
    pub fn root_count(&self) -> usize {
        self.pattern.roots.len
    }

    /// This rank's number of leaves. An array of them has a block for each.
    pub fn leaf_count(&self) -> usize {
        self.pattern.leaves.len
    }

    /// The route that elements of type `T` take: the forest's own choice, unless one is forced.
    pub fn route<T: Reducible>(&self) -> Route {
        self.method(size_of::<T>().saturating_mul(self.block_size)).route
    }

    /// Makes later calls take this route, in place of the forest's own choice. It is a collective.
    ///
    /// # Errors
    ///
    /// [`Mismatch`](crate::Error::Mismatch) if the ranks pass different routes.
    #[doc(alias = "PetscSFSetType")]
    #[track_caller]
    pub fn set_route(&mut self, route: Route) -> Result<()> {
        let call = Call::bare(match route {
            Route::Messages => "StarForest::set_route(Messages)",
            Route::Dense => "StarForest::set_route(Dense)",
            Route::OneSided => "StarForest::set_route(OneSided)",
        });
        self.comm.meet(call, self.signature())?;
        self.routes.forced.set(Some(route));
        Ok(())
    }

    /// Sends each root's value to its leaves, and computes `leaf = op(leaf, root)`. With
    /// [`Replace`](crate::Replace) that is a copy. See [`StarForest`] for an example and the
    /// errors.
    #[doc(alias = "PetscSFBcast")]
    #[track_caller]
    pub fn broadcast<T: Reducible, O: Op<T>>(
        &self,
        roots: &[T],
        leaves: &mut [T],
        op: O,
    ) -> Result<()> {
        self.update("StarForest::broadcast", Direction::ToLeaves, (roots, leaves), op)
    }

    /// Computes `root = op(root, leaf)` for every leaf. A root takes its leaves in order of rank,
    /// and then of index, so the op needs no laws. See [`StarForest`] for an example and the
    /// errors.
    #[doc(alias = "PetscSFReduce")]
    #[track_caller]
    pub fn reduce<T: Reducible, O: Op<T>>(
        &self,
        leaves: &[T],
        roots: &mut [T],
        op: O,
    ) -> Result<()> {
        self.update("StarForest::reduce", Direction::ToRoots, (leaves, roots), op)
    }

    /// As [`reduce`](Self::reduce), and stores in `fetched`, for each leaf, the value that its root
    /// had just before that leaf was applied. With [`Sum`](crate::Sum), this hands out offsets.
    ///
    /// ```
    /// reducible::threads(3, |world| {
    ///     // Each rank reserves 10 slots, from a counter on rank 0.
    ///     let forest = reducible::StarForest::new(world, 1, [(0, 0)])?;
    ///     let (mut counter, mut offset) = ([0], [0]);
    ///     forest.fetch_and_op(&[10], &mut counter, &mut offset, reducible::Sum)?;
    ///     assert_eq!(offset, [10 * world.rank()]);
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    #[doc(alias = "PetscSFFetchAndOp")]
    #[track_caller]
    pub fn fetch_and_op<T: Reducible, O: Op<T>>(
        &self,
        leaves: &[T],
        roots: &mut [T],
        fetched: &mut [T],
        op: O,
    ) -> Result<()> {
        let operation = self.operation("StarForest::fetch_and_op", &op)?;
        let values = operation.source(&self.pattern, Direction::ToRoots, leaves)?;
        let (roots, fetched) = operation.fetching(&self.pattern, roots, fetched)?;
        let goal = Goal::Fetch(Fetch { roots, op: &operation.op, fetched });
        self.run(&operation.call, Direction::ToRoots, values, goal, op)
    }

    fn signature(&self) -> Signature {
        Signature::forest(self.pattern.identity.serial, self.block_size)
    }

    #[track_caller]
    #[inline(always)]
    fn operation<T: Reducible, O: Op<T>>(&self, name: &'static str, op: &O) -> Result<Operation> {
        let ((call, _), block_size) = (Call::collective(name, op), self.block_size);
        let mut op = Reduction::new(op);
        if !is_whole_rows(block_size, op.width) {
            return Err(error!(
                InvalidArgument,
                "{call}: the forest's block size, {block_size}, is no whole number of rows of {}",
                op.width
            ));
        }
        if block_size > 1 {
            op = Cow::Owned(op.on_blocks(block_size));
        }
        Ok(Operation { call, op, block_size })
    }

    /// How blocks of so many bytes move.
    fn method(&self, bytes: usize) -> Method {
        let (density, size) = (self.pattern.density, self.comm.size());
        let route = self.routes.forced.get().unwrap_or_else(|| density.best_route(size, bytes));
        Method { route, even_block: density.even_block(size, bytes) }
    }

    #[track_caller]
    fn update<T: Reducible>(
        &self,
        name: &'static str,
        direction: Direction,
        (from, to): (&[T], &mut [T]),
        op: impl Op<T>,
    ) -> Result<()> {
        let operation = self.operation(name, &op)?;
        let goal = Goal::Combine(operation.target(&self.pattern, direction, to)?, &operation.op);
        let values = operation.source(&self.pattern, direction, from)?;
        self.run(&operation.call, direction, values, goal, op)
    }

    #[track_caller]
    fn run<T: Reducible>(
        &self,
        call: &Call,
        direction: Direction,
        values: Slice<'_>,
        goal: Goal<'_>,
        op: impl Op<T>,
    ) -> Result<()> {
        let (source, method) = (Source::Placed(values), self.method(values.element().size));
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

impl std::fmt::Debug for StarForest {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (roots, leaves) = (self.root_count(), self.leaf_count());
        match self.block_size {
            1 => write!(f, "StarForest({roots} roots, {leaves} leaves)"),
            size => write!(f, "StarForest({roots} roots, {leaves} leaves, blocks of {size})"),
        }
    }
}
