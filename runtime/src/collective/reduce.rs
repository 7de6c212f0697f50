//! Reduce up the tree, in ⌈log2 P⌉ steps. Each subtree's total goes to the root if it holds that rank, and to its
//! first rank otherwise. A long buffer goes in chunks.
//!
//! On several hosts, or on shared cores, the total forms on rank 0. If the op has no laws it forms on the last
//! rank, along the chain. That rank then sends it to the root.

use super::broadcast::WideTree;
use super::chunks::{CHUNK_BYTES, chunks, elements_in};
use super::{Tiers, chain};
use crate::Result;
use crate::buffer::{InOut, Scratch, Side, Slice, SliceMut};
use crate::op::Reduction;
use crate::p2p::Link;

/// One rank's part in a reduction to a root.
pub(crate) enum Role<'a> {
    Root(InOut<'a>),
    Other { input: Slice<'a>, root: usize },
}

#[inline(always)]
pub(crate) async fn reduce(
    link: &Link<'_>,
    tiers: &Tiers,
    role: Role<'_>,
    op: &Reduction,
) -> Result<()> {
    let step = elements_in(CHUNK_BYTES, op.element);
    let is_tree = op.laws.associative.is_claimed();
    // Two operands have one grouping.
    if link.size() <= 2 || is_tree && !link.is_oversubscribed() && tiers.allowed_by(op).is_none() {
        return toward_the_root(link, role, step, op).await;
    }
    let top = if is_tree { 0 } else { link.size() - 1 };
    match role {
        Role::Root(mut buffer) => {
            for range in chunks(buffer.len(), step) {
                let mut chunk = buffer.part(range);
                to_the_top(link, tiers, &mut chunk, op).await?;
                if link.rank() == top {
                    chunk.pass_through();
                } else {
                    link.recv(top, chunk.output()).await?;
                }
            }
        }
        Role::Other { input, root } => {
            let mut scratch = Scratch::for_elements(op.element, step.min(input.len()))?;
            for range in chunks(input.len(), step) {
                let mut chunk = InOut::new(
                    input.part(range.clone()),
                    scratch.elements(op.element, range.len()),
                );
                to_the_top(link, tiers, &mut chunk, op).await?;
                if link.rank() == top {
                    link.send(root, chunk.input()).await?;
                }
            }
        }
    }
    Ok(())
}

#[inline(always)]
async fn toward_the_root(
    link: &Link<'_>,
    role: Role<'_>,
    step: usize,
    op: &Reduction,
) -> Result<()> {
    let (rank, size) = (link.rank(), link.size());
    let root = if let Role::Other { root, .. } = role { root } else { rank };
    let holder = |of: usize, level: u32| {
        if of >> level == root >> level { root } else { of >> level << level }
    };
    let height = size.next_power_of_two().ilog2();
    let levels = (0..height).find(|&level| holder(rank, level + 1) != rank).unwrap_or(height);
    let siblings = (0..levels).map(|level| ((rank >> level ^ 1) << level, level));
    let children =
        siblings.filter(|&(first, _)| first < size).map(|(first, level)| holder(first, level));
    let (parent, mut scratch) = (holder(rank, levels + 1), None);
    let (input, mut output) = match role {
        Role::Root(buffer) => buffer.into_apart(),
        Role::Other { input, .. } if children.clone().next().is_none() => {
            for range in chunks(input.len(), step) {
                link.send(parent, input.part(range)).await?;
            }
            return Ok(());
        }
        Role::Other { input, .. } => {
            let len = step.min(input.len());
            (
                Some(input),
                scratch.insert(Scratch::for_elements(op.element, len)?).elements(op.element, len),
            )
        }
    };
    for range in chunks(input.map_or(output.len(), |input| input.len()), step) {
        let output = output.part(if rank == root { range.clone() } else { 0..range.len() });
        let mut chunk = match input {
            Some(input) => InOut::new(input.part(range), output),
            None => InOut::in_place(output),
        };
        for child in children.clone() {
            link.recv_reduce(child, chunk.reborrow(), op).await?;
            chunk.advance();
        }
        if rank == root {
            chunk.pass_through();
        } else {
            link.send(parent, chunk.input()).await?;
        }
    }
    Ok(())
}

/// Afterwards the top rank's `chunk.input()` is the result. Other ranks' outputs are overwritten.
async fn to_the_top(
    link: &Link<'_>,
    tiers: &Tiers,
    chunk: &mut InOut<'_>,
    op: &Reduction,
) -> Result<()> {
    if !op.laws.associative.is_claimed() {
        return chain::step(link, chunk, op).await;
    }
    let Some(tier) = tiers.allowed_by(op) else { return up_the_tree(link, chunk, op).await };
    up_the_tree(&tier.group(link), chunk, op).await?;
    match tier.leaders(link) {
        Some(leaders) => up_the_tree(&leaders, chunk, op).await,
        None => Ok(()),
    }
}

/// Afterwards rank 0's `buffer.input()` is the result.
pub(super) async fn up_the_tree(
    link: &Link<'_>,
    buffer: &mut InOut<'_>,
    op: &Reduction,
) -> Result<()> {
    let tree = WideTree::new(link, 0);
    for level in 0..tree.levels() {
        // After its first child, a wide node stands in for the parents of the binary tree.
        let mut children = tree.children_at(level);
        let mut group = 1;
        while let Some(first) = children.next() {
            let others = children.by_ref().take(group - 1);
            if others.len() == 0 {
                link.recv_reduce(first, buffer.reborrow(), op).await?;
            } else {
                let mut scratch = Scratch::for_elements(op.element, buffer.len())?;
                let mut total = scratch.elements(op.element, buffer.len());
                collect(link, first, others, total.reborrow(), op).await?;
                buffer.reduce(total.shared(), op, Side::Later);
            }
            buffer.advance();
            group *= 2;
        }
    }
    match tree.parent() {
        Some(parent) => link.send(parent, buffer.input()).await.map(drop),
        None => Ok(()),
    }
}

/// Computes `(a b) (c d)` of two to four children's messages.
async fn collect(
    link: &Link<'_>,
    first: usize,
    mut others: impl Iterator<Item = usize>,
    mut total: SliceMut<'_>,
    op: &Reduction,
) -> Result<()> {
    let pair = async |first, second: Option<usize>, mut total: SliceMut<'_>| {
        link.recv(first, total.reborrow()).await?;
        match second {
            Some(second) => link.recv_reduce(second, InOut::in_place(total), op).await.map(drop),
            None => Ok(()),
        }
    };
    pair(first, others.next(), total.reborrow()).await?;
    if let Some(third) = others.next() {
        let mut scratch = Scratch::for_elements(op.element, total.len())?;
        let mut rest = scratch.elements(op.element, total.len());
        pair(third, others.next(), rest.reborrow()).await?;
        InOut::in_place(total).reduce(rest.shared(), op, Side::Later);
    }
    Ok(())
}
