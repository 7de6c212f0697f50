//! The fold of one array of which the ranks hold consecutive parts, with the bits of the local fold.
//!
//! The ranks first add up their lengths, to learn where each part starts. Each then folds the subtrees
//! that cover its part, and a second pass joins those. Any order of joining neighbours gives the same
//! bits. A message holds at most 2 log2 N totals.
//!
//! Both passes take one route. Runs of ranks report to their first, a power of two of those swap by
//! recursive doubling, and they tell their runs the result: at most log2 P + 2 steps.
//!
//! ```text
//! 6 ranks:  0   1 ◀ 2   3   4 ◀ 5     then 0 ⇄ 1, 3 ⇄ 4     then 0 ⇄ 3, 1 ⇄ 4
//! ```
//!
//! An op with no laws takes the total from rank to rank instead of the second pass.

use std::ops::Range;

use super::{Tiers, broadcast};
use crate::Result;
use crate::buffer::{Slice, SliceMut};
use crate::op::{Part, subtree_count};
use crate::p2p::Link;

/// When ranks share cores, each wait costs a switch of threads, so runs have at least this many.
const OVERSUBSCRIBED_RUN: usize = 8;

/// One rank's elements and totals, whose type the algorithm does not know.
pub(crate) trait Totals {
    /// The number of this rank's elements.
    fn len(&self) -> usize;

    /// Whether the op is grouped by the tree.
    fn is_tree(&self) -> bool;

    /// The totals that this rank holds, and room to receive `count` others.
    fn buffers(&mut self, count: usize) -> (Slice<'_>, SliceMut<'_>);

    /// Holds the totals of this rank's own elements, which are `part`.
    fn compute(&mut self, part: Part);

    /// Takes in those received, which cover a neighbouring `part`.
    fn join(&mut self, part: Part);

    /// Holds the left fold of the total received, if any, and this rank's own elements.
    fn fold_from_the_left(&mut self);

    /// Combines the totals of the whole array into one.
    fn finish(&mut self);

    /// Holds the total received instead.
    fn adopt(&mut self);
}

/// One rank's way through a pass.
struct Route {
    leader: usize,
    /// The rest of the run, if this rank leads one.
    followers: Range<usize>,
    run: usize,
    runs: usize,
    size: usize,
}

impl Route {
    fn new(link: &Link<'_>) -> Self {
        let (rank, size) = (link.rank(), link.size());
        let runs = 1
            << if link.is_oversubscribed() { size.div_ceil(OVERSUBSCRIBED_RUN) } else { size }
                .ilog2();
        let run = ((rank + 1) * runs - 1) / size;
        let (leader, end) = (run * size / runs, (run + 1) * size / runs);
        Self {
            leader,
            followers: leader + 1..if rank == leader { end } else { 0 },
            run,
            runs,
            size,
        }
    }

    /// Whom a leader hears from, in turn, and whether it answers at once.
    fn peers(&self) -> impl Iterator<Item = (usize, bool)> {
        let partner = |level: u32| (self.run ^ 1 << level) * self.size / self.runs;
        let partners = (0..self.runs.ilog2()).map(move |level| (partner(level), true));
        self.followers.clone().map(|follower| (follower, false)).chain(partners)
    }
}

/// Afterwards `totals` holds the result, unless the array is empty.
pub(crate) async fn array_fold(
    link: &Link<'_>,
    tiers: &Tiers,
    totals: &mut dyn Totals,
) -> Result<()> {
    let (route, own) = (Route::new(link), totals.len() as u128);
    let (start, whole, lengths) = locate(link, &route, own).await?;
    if whole == 0 {
        return Ok(());
    } else if !totals.is_tree() {
        return from_rank_to_rank(link, tiers, totals, start).await;
    }
    let mut part = start..start + own;
    totals.compute(part.clone());
    if link.rank() != route.leader {
        let (held, result) = totals.buffers(1);
        link.send_copy(route.leader, held)?;
        link.recv(route.leader, result).await?;
        totals.adopt();
        return Ok(());
    }
    for ((peer, swaps), length) in route.peers().zip(lengths) {
        let theirs = if peer < link.rank() {
            part.start - length..part.start
        } else {
            part.end..part.end + length
        };
        let (held, room) = totals.buffers(subtree_count(&theirs));
        if swaps {
            link.send_copy(peer, held)?;
        }
        link.recv(peer, room).await?;
        part = part.start.min(theirs.start)..part.end.max(theirs.end);
        totals.join(theirs);
    }
    totals.finish();
    let (result, _) = totals.buffers(0);
    route.followers.into_iter().try_for_each(|follower| link.send_copy(follower, result))
}

/// The first pass. Gives where this rank's part starts, the array's length, and to a leader the length
/// that each of its peers stands for.
async fn locate(link: &Link<'_>, route: &Route, own: u128) -> Result<(u128, u128, Vec<u128>)> {
    if link.rank() != route.leader {
        let mut answer = [0; 2];
        link.send_copy(route.leader, Slice::new(&[own]))?;
        link.recv(route.leader, SliceMut::new(&mut answer)).await?;
        return Ok((answer[0], answer[1], Vec::new()));
    }
    let (mut start, mut whole, mut lengths) = (0, own, Vec::new());
    for (peer, swaps) in route.peers() {
        let mut length = [0];
        if swaps {
            link.send_copy(peer, Slice::new(&[whole]))?;
        }
        link.recv(peer, SliceMut::new(&mut length)).await?;
        start += if peer < link.rank() { length[0] } else { 0 };
        whole += length[0];
        lengths.extend(length);
    }
    let mut next = start + own;
    for (follower, length) in route.followers.clone().zip(&lengths) {
        link.send_copy(follower, Slice::new(&[next, whole]))?;
        next += length;
    }
    Ok((start, whole, lengths))
}

async fn from_rank_to_rank(
    link: &Link<'_>,
    tiers: &Tiers,
    totals: &mut dyn Totals,
    start: u128,
) -> Result<()> {
    let (rank, last) = (link.rank(), link.size() - 1);
    if rank > 0 {
        link.recv(rank - 1, totals.buffers((start > 0).into()).1).await?;
    }
    totals.fold_from_the_left();
    let (held, mut result) = totals.buffers(1);
    if rank < last {
        link.send_copy(rank + 1, held)?;
    } else {
        result.copy_from(held);
    }
    broadcast(link, tiers, result, last).await?;
    totals.adopt();
    Ok(())
}
