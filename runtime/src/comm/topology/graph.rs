//! Distributed graphs, in which a rank knows only its own edges.

use std::rc::Rc;

use super::neighborhood::Side;
use super::{Neighborhood, topology};
use crate::check::{Call, Signature};
use crate::{Comm, Reducible, Result};

/// A communicator whose ranks are the nodes of a directed graph: MPI's distributed graph topology.
/// [`Comm::graph`] and [`Comm::graph_adjacent`] make one. It derefs to a [`Neighborhood`], and
/// through that to a [`Comm`].
///
/// Edges may repeat, and may join a rank to itself. The first of several equal edges at the source
/// matches the first at the destination, and so on. Ranks are never reordered. Weights are only
/// stored for the program to read, and default to 1.
///
/// ```
/// reducible::threads(3, |world| {
///     let ring = world.graph(&[(world.rank(), (world.rank() + 1) % 3)])?;
///     let mut got = [0];
///     ring.neighbor_alltoall(&[10 * world.rank()], &mut got)?;
///     assert_eq!(got, [10 * ring.sources()[0]]);
///     Ok(())
/// })?;
/// # Ok::<(), reducible::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Graph {
    neighborhood: Neighborhood,
    sources: Rc<Ends>,
    destinations: Rc<Ends>,
}

topology!(Graph);

/// The far ends of a rank's edges in one direction.
#[derive(Debug)]
struct Ends {
    ranks: Vec<usize>,
    weights: Vec<usize>,
}

impl Ends {
    fn of(edges: impl Iterator<Item = (usize, usize)>) -> Self {
        let (ranks, weights) = edges.unzip();
        Self { ranks, weights }
    }

    fn side(&self) -> Side {
        Side { blocks: self.ranks.len(), routes: self.ranks.iter().copied().enumerate().collect() }
    }
}

impl Comm {
    /// Makes a [`Graph`] from the edges `(source, destination)` of all ranks. Any rank may pass any
    /// edge. It is a collective.
    ///
    /// A rank's neighbours are sorted by the rank that passed the edge, and then by position in
    /// that rank's list.
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::Error::InvalidArgument), on every rank, if an end of some edge is
    /// not a rank. Also those of [`dup`](Self::dup).
    #[doc(alias = "MPI_Dist_graph_create", alias = "MPI_Graph_create")]
    #[track_caller]
    pub fn graph(&self, edges: &[(usize, usize)]) -> Result<Graph> {
        self.graph_of(Call::bare("graph"), edges.iter().map(|&(from, to)| [from, to, 1]))
    }

    /// As [`graph`](Self::graph), of edges `(source, destination, weight)`.
    #[track_caller]
    pub fn graph_weighted(&self, edges: &[(usize, usize, usize)]) -> Result<Graph> {
        self.graph_of(Call::bare("graph_weighted"), edges.iter().map(|&edge| edge.into()))
    }

    /// Makes a [`Graph`] from each rank's own lists of neighbours, whose order is the order of the
    /// blocks in its buffers. It is a collective.
    ///
    /// ```
    /// reducible::threads(3, |world| {
    ///     let (rank, size) = (world.rank(), world.size());
    ///     let ring = world.graph_adjacent(&[(rank + size - 1) % size], &[(rank + 1) % size])?;
    ///     assert_eq!(ring.destinations(), [(rank + 1) % size]);
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`graph`](Self::graph), and [`Mismatch`](crate::Error::Mismatch) if only one end of
    /// an edge lists it.
    #[doc(alias = "MPI_Dist_graph_create_adjacent")]
    #[track_caller]
    pub fn graph_adjacent(&self, sources: &[usize], destinations: &[usize]) -> Result<Graph> {
        let ends =
            [sources, destinations].map(|ranks| Ends::of(ranks.iter().map(|&rank| (rank, 1))));
        self.graph_around(Call::bare("graph_adjacent"), ends)
    }

    /// As [`graph_adjacent`](Self::graph_adjacent), of neighbours `(rank, weight)`.
    #[track_caller]
    pub fn graph_adjacent_weighted(
        &self,
        sources: &[(usize, usize)],
        destinations: &[(usize, usize)],
    ) -> Result<Graph> {
        let ends = [sources, destinations].map(|edges| Ends::of(edges.iter().copied()));
        self.graph_around(Call::bare("graph_adjacent_weighted"), ends)
    }

    fn graph_of(
        &self,
        call: Call,
        edges: impl Iterator<Item = [usize; 3]> + Clone,
    ) -> Result<Graph> {
        self.check_ends(call, edges.clone().flat_map(|[from, to, _]| [from, to]))?;
        let to_its_ends = |edge @ [from, to, _]: [usize; 3]| {
            [Some((from, edge)), (to != from).then_some((to, edge))].into_iter().flatten()
        };
        let mine = self.deliver(call, edges.flat_map(to_its_ends).collect())?;
        let ends = |near: usize, far: usize| {
            let edges = mine.iter().filter(|edge| edge[near] == self.rank());
            Ends::of(edges.map(|edge| (edge[far], edge[2])))
        };
        self.graph_with(call, [ends(1, 0), ends(0, 1)])
    }

    fn graph_around(&self, call: Call, [sources, destinations]: [Ends; 2]) -> Result<Graph> {
        self.check_ends(call, sources.ranks.iter().chain(&destinations.ranks).copied())?;
        let rank = self.rank();
        let senders =
            self.deliver(call, destinations.ranks.iter().map(|&to| (to, rank)).collect())?;
        let mut expected = sources.ranks.clone();
        expected.sort_unstable();
        if senders != expected {
            let detail = format_args!(
                "rank {rank} gave the sources {expected:?}, but it is a destination of {senders:?}"
            );
            return Err(self.engine.disagreement(self.engine.site(&call), detail));
        }
        self.graph_with(call, [sources, destinations])
    }

    fn check_ends(&self, call: Call, mut ranks: impl Iterator<Item = usize>) -> Result<()> {
        self.check_on_all(call, ranks.try_for_each(|rank| self.world_rank(&call, rank).map(drop)))
    }

    /// Sends each item to its rank, in one message for each rank. Gives the items for this one.
    fn deliver<T: Reducible>(&self, call: Call, mut items: Vec<(usize, T)>) -> Result<Vec<T>> {
        items.sort_by_key(|item| item.0);
        let message =
            |run: &[(usize, T)]| (run[0].0, Vec::from_iter(run.iter().map(|item| item.1)));
        let messages = Vec::from_iter(items.chunk_by(|a, b| a.0 == b.0).map(message));
        let lent = messages.iter().map(|(to, items)| (*to, &items[..])).collect();
        Ok(self.sparse_exchange_as(call, lent)?.into_iter().flat_map(|message| message.1).collect())
    }

    fn graph_with(&self, call: Call, [sources, destinations]: [Ends; 2]) -> Result<Graph> {
        let comm = self.in_context(self.agree_on_context(call, Signature::NONE)?);
        let neighborhood = Neighborhood::new(comm, sources.side(), destinations.side());
        Ok(Graph { neighborhood, sources: sources.into(), destinations: destinations.into() })
    }
}

impl Graph {
    /// The ranks that this one receives from, in the order of their blocks.
    #[doc(alias = "MPI_Dist_graph_neighbors", alias = "MPI_Dist_graph_neighbors_count")]
    pub fn sources(&self) -> &[usize] {
        &self.sources.ranks
    }

    /// The ranks that this one sends to, in the order of their blocks.
    pub fn destinations(&self) -> &[usize] {
        &self.destinations.ranks
    }

    /// The weight of the edge from each source.
    pub fn source_weights(&self) -> &[usize] {
        &self.sources.weights
    }

    /// The weight of the edge to each destination.
    pub fn destination_weights(&self) -> &[usize] {
        &self.destinations.weights
    }
}
