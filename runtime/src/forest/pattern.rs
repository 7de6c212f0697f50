//! Setting up: each owner of roots learns which leaves name them, by a sparse exchange.

use std::collections::BTreeMap;

use super::Route;
use super::side::Side;
use crate::buffer::{Pool, Selection};
use crate::check::Call;
use crate::collective::is_short_alltoall;
use crate::element::ElementType;
use crate::error::error;
use crate::{Comm, Fieldwise, Reducible, Result};

/// A step of the short alltoall takes as long as this many messages to neighbours, by the
/// forest benchmark on 16 and 32 ranks.
const MESSAGES_IN_A_STEP: usize = 5;

/// One rank's part of a forest.
pub(super) struct Pattern {
    pub roots: Side,
    pub leaves: Side,
    /// For each peer of `leaves`, the roots that they name there.
    pub named: Vec<Selection>,
    pub census: Census,
}

/// What every rank knows of the whole forest.
#[derive(Clone, Copy, Reducible)]
pub(super) struct Census {
    #[reduce(sum)]
    pub edges: usize,
    /// The ordered pairs of different ranks that share an edge.
    #[reduce(sum)]
    pairs: usize,
    /// The most edges that such a pair shares.
    #[reduce(max)]
    widest: usize,
    /// The lowest rank that found a leaf with no root.
    #[reduce(min)]
    complainer: usize,
}

impl Pattern {
    #[track_caller]
    pub fn new(
        comm: &Comm,
        root_count: usize,
        leaves: &mut dyn Iterator<Item = Option<(usize, usize)>>,
    ) -> Result<Self> {
        let (call, rank, size) = (Call::bare("StarForest::new"), comm.rank(), comm.size());
        let (mut leaf_count, mut complaint) = (0, None);
        let mut by_owner = BTreeMap::<usize, (Vec<usize>, Vec<usize>)>::new();
        for (leaf, root) in leaves.enumerate() {
            leaf_count = leaf + 1;
            let Some((owner, index)) = root else { continue };
            if owner < size {
                let (leaves, roots) = by_owner.entry(owner).or_default();
                leaves.push(leaf);
                roots.push(index);
            } else if complaint.is_none() {
                complaint = Some(format!(
                    "leaf {leaf} of rank {rank} names rank {owner}, which is not among the {size} ranks"
                ));
            }
        }
        let requests = by_owner.iter().map(|(&owner, (_, roots))| (owner, &roots[..])).collect();
        let wanted = comm.sparse_exchange_as(Call::moving::<usize>(call.name), requests)?;
        let complaint = complaint.or_else(|| {
            wanted.iter().find_map(|(from, roots)| {
                let index = roots.iter().find(|&&index| index >= root_count)?;
                Some(format!(
                    "a leaf of rank {from} names root {index} of rank {rank}, which has {root_count} roots"
                ))
            })
        });

        let others = || wanted.iter().filter(|&&(from, _)| from != rank);
        let mine = Census {
            edges: wanted.iter().map(|(_, roots)| roots.len()).sum(),
            pairs: others().count(),
            widest: others().map(|(_, roots)| roots.len()).max().unwrap_or(0),
            complainer: if complaint.is_some() { rank } else { size },
        };
        let census = comm.allreduce_one(mine, Fieldwise)?;
        if census.complainer < size {
            let mut text = complaint.unwrap_or_default().into_bytes();
            text.resize(comm.broadcast_one(text.len(), census.complainer)?, 0);
            comm.broadcast(&mut text, census.complainer)?;
            return Err(error!(InvalidArgument, "{call}: {}", String::from_utf8_lossy(&text)));
        }

        let (places, named): (Vec<_>, Vec<_>) =
            by_owner.into_iter().map(|(owner, (leaves, roots))| ((owner, leaves), roots)).unzip();
        Ok(Self {
            roots: Side::new(Pool::new(&comm.engine), root_count, wanted)?,
            leaves: Side::new(Pool::new(&comm.engine), leaf_count, places)?,
            named: named.into_iter().map(Selection::indexed).collect::<Result<_>>()?,
            census,
        })
    }
}

impl Census {
    /// The length to which the dense route pads its blocks on `size` ranks, if they are short enough
    /// for the alltoall that takes log P steps.
    pub fn even_block(self, size: usize, element: &ElementType) -> Option<usize> {
        is_short_alltoall(size, self.widest.saturating_mul(element.size)).then_some(self.widest)
    }

    /// The route that suits the forest on `size` ranks.
    pub fn best_route(self, size: usize, element: &ElementType) -> Route {
        let steps = size.next_power_of_two().ilog2() as usize;
        let saves_messages = self.pairs > size * steps * MESSAGES_IN_A_STEP;
        match self.even_block(size, element) {
            Some(_) if saves_messages => Route::Dense,
            _ => Route::Messages,
        }
    }
}
