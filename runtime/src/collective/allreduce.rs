//! Allreduce: the choice of algorithm. All of them give the bits of the one tree, or of the left fold.
//!
//! | Case | Algorithm | Steps a rank |
//! |---|---|---|
//! | Short, P a power of two | Recursive doubling: swap with the rank 1, 2, 4, ... away | log2 P |
//! | Short, otherwise | Up the tree and down again | 2 ⌈log2 P⌉ at most |
//! | Long | [`halving`] | 2 log2 P |
//! | No laws | [`chain`], and a chain back | 2 for each chunk |
//!
//! On several hosts, each host reduces and then its leader crosses the network. A long buffer crosses in
//! [`lanes`].

use reducible_macros::inline_future;

use super::broadcast::down_the_tree;
use super::chunks::{chunks, elements_in};
use super::halving::Halving;
use super::hierarchy::Grouping;
use super::reduce::up_the_tree;
use super::thresholds::{CHUNK_BYTES, LONG_BYTES, OVERSUBSCRIBED_TREE_BYTES};
use super::{Hierarchy, broadcast, chain, halving, lanes, pair};
use crate::Result;
use crate::buffer::{InOut, pooled};
use crate::op::Reduction;
use crate::p2p::Link;

#[inline_future]
pub(crate) async fn allreduce(
    link: &Link<'_>,
    hierarchy: &Hierarchy,
    buffer: InOut<'_>,
    op: &Reduction,
) -> Result<()> {
    match hierarchy.allowed_by(op) {
        None => flat(link, buffer, op).await,
        Some(grouping) => pooled(|| by_hosts(link, grouping, buffer, op)).await,
    }
}

async fn by_hosts(
    link: &Link<'_>,
    grouping: &Grouping,
    mut buffer: InOut<'_>,
    op: &Reduction,
) -> Result<()> {
    let group = grouping.group(link);
    if lanes::are_worthwhile(grouping, buffer.bytes()) {
        let halving = Halving::new(&group, buffer.len());
        let cross = async |lane: &Link<'_>, segment: InOut<'_>| flat(lane, segment, op).await;
        lanes::reduce(link, (grouping, &halving), &mut buffer, op, cross).await?;
        return halving.spread(buffer).await;
    }
    // A long buffer is shared out, so that every rank of the group works on it.
    let is_shared =
        group.size() > 1 && !group.is_oversubscribed() && !pair::is_short(buffer.bytes(), op);
    if is_shared {
        flat(&group, buffer.reborrow(), op).await?;
        buffer.advance();
    } else {
        up_the_tree(&group, &mut buffer, op).await?;
    }
    if let Some(leaders) = grouping.leaders(link) {
        flat(&leaders, buffer.reborrow(), op).await?;
    }
    broadcast(&group, &Hierarchy::default(), buffer.output(), 0).await
}

#[inline_future]
async fn flat(link: &Link<'_>, mut buffer: InOut<'_>, op: &Reduction) -> Result<()> {
    let (rank, size) = (link.rank(), link.size());
    // The tree of two ranks has more waits than their one swap.
    let is_tree = link.is_oversubscribed() && size > 2;
    let is_short = if is_tree {
        buffer.bytes() <= OVERSUBSCRIBED_TREE_BYTES
    } else {
        pair::is_short(buffer.bytes(), op)
    };
    if size == 1 {
        buffer.pass_through();
        Ok(())
    } else if size > 2 && !op.laws.associative.is_claimed() {
        pooled(|| left_fold(link, buffer, op)).await
    } else if !is_short {
        pooled(|| halving::allreduce(link, buffer, op)).await
    } else if size.is_power_of_two() && !is_tree {
        for level in 0..size.ilog2() {
            pair::swap(link, rank ^ 1 << level, buffer.reborrow(), op).await?;
            buffer.advance();
        }
        Ok(())
    } else {
        pooled(|| up_and_down(link, buffer, op)).await
    }
}

/// Between processes the buffer goes in pieces that fit frames, which need no handshakes.
async fn up_and_down(link: &Link<'_>, mut buffer: InOut<'_>, op: &Reduction) -> Result<()> {
    let pieces = chunks(buffer.len(), elements_in(link.unstreamed_bytes(), op.element));
    for piece in pieces.clone() {
        up_the_tree(link, &mut buffer.part(piece), op).await?;
    }
    for piece in pieces {
        down_the_tree(link, buffer.output().part(piece), 0).await?;
    }
    Ok(())
}

async fn left_fold(link: &Link<'_>, mut buffer: InOut<'_>, op: &Reduction) -> Result<()> {
    let (rank, last) = (link.rank(), link.size() - 1);
    let pieces = chunks(buffer.len(), elements_in(CHUNK_BYTES, op.element));
    for piece in pieces.clone() {
        chain::step(link, &mut buffer.part(piece), op).await?;
    }
    if buffer.bytes() <= LONG_BYTES {
        return down_the_tree(link, buffer.output(), last).await;
    }
    for piece in pieces {
        if rank < last {
            link.recv(rank + 1, buffer.output().part(piece.clone())).await?;
        }
        if rank > 0 {
            link.send(rank - 1, buffer.output().shared().part(piece)).await?;
        }
    }
    Ok(())
}
