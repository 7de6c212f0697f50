//! Reduce up the tree, in ⌈log2 P⌉ steps. Each subtree's total goes to the root if it holds that rank, and to its
//! first rank otherwise. A long buffer goes in chunks.
//!
//! Rank 0 of the tree receives log2 P buffers. So on more than a few ranks a long buffer is
//! [halved](super::halving) instead, and its segments are gathered (Rabenseifner, 2004).
//!
//! On several hosts, or on shared cores, the total forms on rank 0. If the op has no laws it forms on the last
//! rank, along the chain. That rank then sends it to the root.

use reducible_macros::inline_future;

use super::broadcast::WideTree;
use super::chunks::{chunks, elements_in};
use super::halving::Halving;
use super::hierarchy::Grouping;
use super::thresholds::{CHUNK_BYTES, HALVED_CHUNK_BYTES, LONG_BYTES, TREE_RANKS};
use super::{Hierarchy, chain, lanes};
use crate::Result;
use crate::buffer::{InOut, Scratch, Side, Slice, SliceMut, pooled};
use crate::op::Reduction;
use crate::p2p::Link;

/// One rank's part in a reduction to a root.
pub(crate) enum Role<'a> {
    Root(InOut<'a>),
    Other { input: Slice<'a>, root: usize },
}

impl Role<'_> {
    fn input(&self) -> Slice<'_> {
        match self {
            Self::Root(buffer) => buffer.input(),
            Self::Other { input, .. } => *input,
        }
    }
}

#[inline_future]
pub(crate) async fn reduce(
    link: &Link<'_>,
    hierarchy: &Hierarchy,
    role: Role<'_>,
    op: &Reduction,
) -> Result<()> {
    if link.size() > TREE_RANKS && op.laws.associative.is_claimed() {
        let (grouping, bytes) = (hierarchy.allowed_by(op), role.input().bytes());
        if bytes > LONG_BYTES
            && grouping.is_none_or(|grouping| lanes::are_worthwhile(grouping, bytes))
        {
            return pooled(|| by_halving(link, grouping, role, op)).await;
        }
    }
    // Chunks bound the scratch of the ranks that pass totals on. With none of those, they only cost handshakes.
    let bytes = if link.size() <= 2 { link.moved_chunk_bytes(CHUNK_BYTES) } else { CHUNK_BYTES };
    let step = elements_in(bytes, op.element);
    let is_tree = op.laws.associative.is_claimed();
    // Two operands have one grouping.
    if link.size() <= 2
        || is_tree && !link.is_oversubscribed() && hierarchy.allowed_by(op).is_none()
    {
        return toward_the_root(link, role, step, op).await;
    }
    pooled(|| through_the_top(link, hierarchy, role, step, op)).await
}

/// The result forms on the first rank, or on the last for a left fold, and goes from there to the root.
async fn through_the_top(
    link: &Link<'_>,
    hierarchy: &Hierarchy,
    role: Role<'_>,
    step: usize,
    op: &Reduction,
) -> Result<()> {
    let top = if op.laws.associative.is_claimed() { 0 } else { link.size() - 1 };
    match role {
        Role::Root(mut buffer) => {
            for range in chunks(buffer.len(), step) {
                let mut chunk = buffer.part(range);
                to_the_top(link, hierarchy, &mut chunk, op).await?;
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
                to_the_top(link, hierarchy, &mut chunk, op).await?;
                if link.rank() == top {
                    link.send(root, chunk.input()).await?;
                }
            }
        }
    }
    Ok(())
}

#[inline_future]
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

async fn by_halving(
    link: &Link<'_>,
    grouping: Option<&Grouping>,
    mut role: Role<'_>,
    op: &Reduction,
) -> Result<()> {
    let flat = async |link: &Link<'_>, mut chunk: InOut<'_>, root| {
        let halving = Halving::new(link, chunk.len());
        halving.reduce(&mut chunk, op).await?;
        halving.gather(chunk.output(), root).await
    };
    let step =
        elements_in(grouping.map_or(0, lanes::least_bytes).max(HALVED_CHUNK_BYTES), op.element);
    let (len, is_root) = (role.input().len(), matches!(role, Role::Root(_)));
    let mut scratch = Scratch::for_elements(op.element, if is_root { 0 } else { step.min(len) })?;
    for range in chunks(len, step) {
        let (mut chunk, root) = match &mut role {
            Role::Root(buffer) => (buffer.part(range), link.rank()),
            Role::Other { input, root } => (
                InOut::new(input.part(range.clone()), scratch.elements(op.element, range.len())),
                *root,
            ),
        };
        let Some(grouping) = grouping else {
            flat(link, chunk, root).await?;
            continue;
        };
        let (group, (root_host, root_index)) = (grouping.group(link), grouping.locate(root));
        let halving = Halving::new(&group, chunk.len());
        let cross =
            async |lane: &Link<'_>, segment: InOut<'_>| flat(lane, segment, root_host).await;
        lanes::reduce(link, (grouping, &halving), &mut chunk, op, cross).await?;
        if grouping.locate(link.rank()).0 == root_host {
            halving.gather(chunk.output(), root_index).await?;
        }
    }
    Ok(())
}

/// Afterwards the top rank's `chunk.input()` is the result. Other ranks' outputs are overwritten.
async fn to_the_top(
    link: &Link<'_>,
    hierarchy: &Hierarchy,
    chunk: &mut InOut<'_>,
    op: &Reduction,
) -> Result<()> {
    if !op.laws.associative.is_claimed() {
        return chain::step(link, chunk, op).await;
    }
    let Some(grouping) = hierarchy.allowed_by(op) else {
        return up_the_tree(link, chunk, op).await;
    };
    up_the_tree(&grouping.group(link), chunk, op).await?;
    match grouping.leaders(link) {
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
