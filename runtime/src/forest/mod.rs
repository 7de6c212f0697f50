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

/// One call, with its op. Below this, a block is one element.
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
            block_size: 1,
            routes: Rc::default(),
        })
    }

    /// The same forest, in which each root and each leaf is `block_size` consecutive elements.
    ///
    /// It is local and cheap: the two share their edges and their route. An op on [rows](crate::Rows) needs
    /// a block that is whole rows. Ranks that give a call different block sizes get a `Mismatch`. It fails
    /// unless the size is 1 to 2^31.
    ///
    /// ```
    /// # reducible::threads(2, |world| {
    /// let forest = reducible::StarForest::new(world, 2, [(0, 1)])?;
    /// let mut roots = [0; 6];
    /// forest.with_block_size(3)?.reduce(&[1, 2, 3], &mut roots, reducible::Sum)?;
    /// assert!(world.rank() > 0 || roots == [0, 0, 0, 2, 4, 6]);
    /// # Ok(()) }).unwrap();
    /// ```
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
        self.routes.forced.set(Some(route));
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
        self.update("StarForest::broadcast", Direction::ToLeaves, (roots, leaves), op)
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
        self.update("StarForest::reduce", Direction::ToRoots, (leaves, roots), op)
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
