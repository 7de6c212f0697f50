//! Reduce up the tree to rank 0, in ⌈log2 P⌉ steps, or along the chain to the last rank if the op has
//! no laws. That rank then sends the result to the root. A long buffer goes in chunks.

use super::broadcast::WideTree;
use super::chunks::{CHUNK_BYTES, chunks, elements_in};
use super::{Tiers, chain};
use crate::Result;
use crate::buffer::{InOut, Scratch, Side, Sink, Slice, SliceMut};
use crate::op::Reduction;
use crate::progress::{Link, Step};

/// One rank's part in a reduction to a root.
pub(crate) enum Role<'a> {
    Root(InOut<'a>),
    Other { input: Slice<'a>, root: usize },
}

/// The step of two ranks. They have one grouping, and the root can compute it whichever it is.
#[inline(always)]
pub(crate) fn reduce_step<'a>(rank: usize, role: Role<'a>, op: &'static Reduction) -> Step<'a> {
    match role {
        Role::Root(buffer) => Step::receive(Sink::reduce(buffer, op, Side::of(1 - rank, rank))),
        Role::Other { input, .. } => Step::send(input),
    }
}

pub(crate) async fn reduce(
    link: &Link<'_>,
    tiers: &Tiers,
    role: Role<'_>,
    op: &'static Reduction,
) -> Result<()> {
    if link.size() == 2 {
        return link.step(reduce_step(link.rank(), role, op)).await;
    }
    let step = elements_in(CHUNK_BYTES, op.element);
    let top = if op.laws.associative.is_claimed() { 0 } else { link.size() - 1 };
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

/// Afterwards the top rank's `chunk.input()` is the result. Other ranks' outputs are overwritten.
async fn to_the_top(
    link: &Link<'_>,
    tiers: &Tiers,
    chunk: &mut InOut<'_>,
    op: &'static Reduction,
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
    op: &'static Reduction,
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
    op: &'static Reduction,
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
