//! Setting up: each owner of roots learns which leaves name them.
//!
//! A sparse exchange tells the owners how many edges to expect. Once every rank has checked its edges
//! and found room for them, the roots' indices follow. So a forest is made on every rank or on none.

use std::collections::BTreeMap;

use super::Route;
use super::side::Side;
use crate::buffer::{Pool, Selection, Slice, SliceMut};
use crate::check::{Call, Signature};
use crate::collective::is_short_alltoall;
use crate::comm::Identity;
use crate::error::error;
use crate::{Comm, Error, Reducible, Result};

/// One step of the short alltoall costs as much as this many messages to neighbours, as the forest
/// benchmark measures on 16 and 32 ranks.
const MESSAGES_IN_A_STEP: usize = 5;

/// One rank's part of a forest.
pub(super) struct Pattern {
    pub identity: Identity,
    pub roots: Side,
    pub leaves: Side,
    /// For each peer of `leaves`, the roots that they name there.
    pub named: Vec<Selection>,
    pub density: Density,
}

/// What every rank knows of the whole forest.
#[derive(Clone, Copy, Reducible)]
pub(super) struct Density {
    /// The ordered pairs of different ranks that share an edge.
    #[reduce(sum)]
    pairs: usize,
    /// The most edges that such a pair shares.
    #[reduce(max)]
    widest: usize,
}

/// A rank's leaves, sorted by the owners of their roots.
#[derive(Default)]
struct Leaves {
    count: usize,
    /// The leaves, and the root of each.
    by_owner: BTreeMap<usize, (Vec<usize>, Vec<usize>)>,
}

/// What a rank tells an owner before it sends its edges.
#[derive(Clone, Copy, Reducible)]
struct Announcement {
    edges: usize,
    highest_root: usize,
}

#[cold]
fn no_room(call: &Call, rank: usize) -> Error {
    error!(Limit, "{call}: rank {rank} has no room for its edges")
}

impl Leaves {
    fn sort(
        call: &Call,
        comm: &Comm,
        roots: &mut dyn Iterator<Item = Option<(usize, usize)>>,
    ) -> Result<Self> {
        let (rank, size, mut sorted) = (comm.rank(), comm.size(), Self::default());
        for (leaf, root) in roots.enumerate() {
            sorted.count = leaf + 1;
            let Some((owner, index)) = root else { continue };
            if owner >= size {
                return Err(error!(
                    InvalidArgument,
                    "{call}: leaf {leaf} of rank {rank} names rank {owner}, which is not among the \
                     {size} ranks"
                ));
            }
            let (leaves, roots) = sorted.by_owner.entry(owner).or_default();
            leaves.try_reserve(1).and(roots.try_reserve(1)).map_err(|_| no_room(call, rank))?;
            leaves.push(leaf);
            roots.push(index);
        }
        Ok(sorted)
    }

    /// Tells each owner of its edges. Gives what this rank is told, by rank.
    fn announce(&self, call: Call, comm: &Comm) -> Result<Vec<(usize, Announcement)>> {
        let of = |roots: &[usize]| Announcement {
            edges: roots.len(),
            highest_root: roots.iter().copied().max().unwrap_or(0),
        };
        let mine = Vec::from_iter(self.by_owner.values().map(|(_, roots)| [of(roots)]));
        let messages = self.by_owner.keys().copied().zip(mine.iter().map(|it| &it[..])).collect();
        let told = comm.sparse_exchange_as(call, messages)?;
        Ok(told.into_iter().map(|(from, message)| (from, message[0])).collect())
    }
}

/// Checks the edges that end at this rank's roots, and makes room for each rank's list of them.
fn room_for_edges(
    call: &Call,
    (rank, root_count): (usize, usize),
    announced: &[(usize, Announcement)],
) -> Result<Vec<(usize, Vec<usize>)>> {
    let room = |&(from, Announcement { edges, highest_root }): &(usize, Announcement)| {
        if highest_root >= root_count {
            return Err(error!(
                InvalidArgument,
                "{call}: a leaf of rank {from} names root {highest_root} of rank {rank}, which has \
                 {root_count} roots"
            ));
        }
        let mut roots = Vec::new();
        roots.try_reserve_exact(edges).map_err(|_| no_room(call, rank))?;
        roots.resize(edges, 0);
        Ok((from, roots))
    };
    announced.iter().map(room).collect()
}

impl Pattern {
    #[track_caller]
    pub fn new(
        comm: &Comm,
        root_count: usize,
        leaves: &mut dyn Iterator<Item = Option<(usize, usize)>>,
    ) -> Result<Self> {
        let (call, rank) = (Call::bare("StarForest::new"), comm.rank());
        let leaves = Leaves::sort(&call, comm, leaves);
        let announced = leaves.as_ref().unwrap_or(&Leaves::default()).announce(call, comm)?;
        let wanted = room_for_edges(&call, (rank, root_count), &announced);
        let identity = comm.agree_to_make(call, leaves.as_ref().err().or(wanted.as_ref().err()))?;
        let (leaves, mut wanted) = (leaves?, wanted?);

        comm.run(call, Signature::NONE, async |link| {
            let lists = leaves.by_owner.iter().map(|(&to, (_, roots))| (to, Slice::new(roots)));
            let sends = link.send_each(lists)?;
            for (from, roots) in &mut wanted {
                link.recv(*from, SliceMut::new(roots)).await?;
            }
            sends.finish().await
        })?;
        let others = announced.iter().filter(|&&(from, _)| from != rank);
        let widest = others.clone().map(|(_, it)| it.edges).max().unwrap_or(0);
        let density = comm.tally(call, Density { pairs: others.count(), widest })?;

        let split = |(owner, (leaves, roots))| ((owner, leaves), roots);
        let (places, named): (Vec<_>, Vec<Vec<_>>) = leaves.by_owner.into_iter().map(split).unzip();
        Ok(Self {
            identity,
            roots: Side::new(Pool::new(comm.engine.host()), root_count, wanted)?,
            leaves: Side::new(Pool::new(comm.engine.host()), leaves.count, places)?,
            named: named.into_iter().map(Selection::indexed).collect::<Result<_>>()?,
            density,
        })
    }
}

impl Density {
    /// The length to which the dense route pads its blocks on `size` ranks, if they are short enough
    /// for the alltoall that takes log P steps. An edge carries `bytes`.
    pub fn even_block(self, size: usize, bytes: usize) -> Option<usize> {
        is_short_alltoall(size, self.widest.saturating_mul(bytes)).then_some(self.widest)
    }

    /// The route that suits the forest on `size` ranks.
    pub fn best_route(self, size: usize, bytes: usize) -> Route {
        let steps = size.next_power_of_two().ilog2() as usize;
        let saves_messages = self.pairs > size * steps * MESSAGES_IN_A_STEP;
        match self.even_block(size, bytes) {
            Some(_) if saves_messages => Route::Dense,
            _ => Route::Messages,
        }
    }
}
