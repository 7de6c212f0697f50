//! Gather and scatter. Short, even blocks of many ranks go along a binomial tree, in ⌈log2 P⌉ steps
//! with at most P KiB of scratch memory. Others go straight between the root and each rank, so each
//! block moves once. The ranks of the root's host write long, even blocks into its buffer themselves,
//! all at once.
//!
//! ```text
//! 0 ◀─┬─ 1
//!     ├─ 2 3 ◀── 3
//!     └─ 4 5 6 ◀─┬─ 5
//!                └─ 6
//! ```

use std::ops::Range;

use super::counts::{Blocks, FEW_RANKS, others, wrap};
use crate::Result;
use crate::element::ElementType;
use crate::engine::{Link, Scratch, Sink, Slice, SliceMut, Step};

/// Above this, copying a block at each level costs more than the root's P messages.
const SHORT_BLOCK_BYTES: usize = 1 << 10;

/// Above this, copying at the same time as the root repays the message that lends its buffer.
const WRITTEN_BLOCK_BYTES: usize = 8 << 10;

/// One rank's part of the tree. It holds the blocks of `span` ranks, starting with its own.
struct Subtree {
    root: usize,
    size: usize,
    /// Counted from the root.
    offset: usize,
    span: usize,
    count: usize,
}

impl Subtree {
    /// `None` if the blocks go directly.
    #[inline(always)]
    fn of(link: &Link<'_>, blocks: Blocks<'_>, element: &ElementType, root: usize) -> Option<Self> {
        let (Blocks::Even(count), size) = (blocks, link.size()) else { return None };
        (size > FEW_RANKS && count * element.size <= SHORT_BLOCK_BYTES).then(|| {
            let offset = wrap(link.rank() + size - root, size);
            let span = if offset == 0 { size } else { 1 << offset.trailing_zeros() };
            Self { root, size, offset, span: span.min(size - offset), count }
        })
    }

    fn len(&self) -> usize {
        self.span * self.count
    }

    fn parent(&self) -> usize {
        wrap(self.root + (self.offset & (self.offset - 1)), self.size)
    }

    /// Each child, and where its subtree's blocks lie among this one's.
    fn children(&self) -> impl DoubleEndedIterator<Item = (usize, Range<usize>)> {
        (0..self.span.next_power_of_two().ilog2()).map(|level| {
            let (first, end) = (1 << level, self.span.min(2 << level));
            (wrap(self.root + self.offset + first, self.size), first * self.count..end * self.count)
        })
    }
}

/// Copies `from` into `to`, starting at `middle` and going round.
pub(super) fn copy_rotated(to: SliceMut<'_>, from: Slice<'_>, middle: usize) {
    let (mut head, mut tail) = to.split_at(from.len() - middle);
    head.copy_from(from.part(middle..from.len()));
    tail.copy_from(from.part(0..middle));
}

/// Whether [`gather`] lends the root's buffer for even blocks of this length.
#[inline(always)]
pub(crate) fn is_written_to_root(count: usize, element: &ElementType) -> bool {
    count * element.size > WRITTEN_BLOCK_BYTES
}

/// What [`gather`] does on one of two ranks, unless the block [`is_written_to_root`].
#[inline(always)]
pub(crate) fn gather_step<'a>(
    rank: usize,
    send: Option<Slice<'a>>,
    recv: SliceMut<'a>,
    blocks: Blocks<'_>,
    root: usize,
) -> Step<'a> {
    if rank != root {
        return Step::send(send.unwrap_or(recv.into_shared()));
    }
    let [own, theirs] = blocks.pair_of(recv, [rank, 1 - rank]);
    let step = Step::receive(Sink::copy(theirs));
    match send {
        Some(send) => step.and_copy(send, Some(own)),
        None => step,
    }
}

/// With no `send`, the root's block is in place, and another rank's block is all of `recv`.
#[inline(always)]
pub(crate) async fn gather(
    link: &Link<'_>,
    send: Option<Slice<'_>>,
    mut recv: SliceMut<'_>,
    blocks: Blocks<'_>,
    root: usize,
) -> Result<()> {
    if let Some(tree) = Subtree::of(link, blocks, recv.element(), root) {
        return gather_up(link, tree, send, recv).await;
    }
    if let Blocks::Even(count) = blocks
        && is_written_to_root(count, recv.element())
    {
        return if link.rank() == root {
            link.take_deposits(send, recv).await
        } else {
            link.deposit(root, send.unwrap_or(recv.shared())).await
        };
    }
    if link.rank() != root {
        return link.send(root, send.unwrap_or(recv.shared())).await.map(drop);
    }
    if let Some(send) = send {
        recv.part(blocks.range(root)).copy_from(send);
    }
    for peer in others(root, link.size()) {
        link.recv(peer, recv.part(blocks.range(peer))).await?;
    }
    Ok(())
}

async fn gather_up(
    link: &Link<'_>,
    tree: Subtree,
    send: Option<Slice<'_>>,
    recv: SliceMut<'_>,
) -> Result<()> {
    let mut scratch = Scratch::for_elements(recv.element(), tree.len())?;
    let mut held = scratch.elements(recv.element(), tree.len());
    let start = if tree.offset == 0 { tree.root * tree.count } else { 0 };
    let own = send.unwrap_or_else(|| recv.shared().part(start..start + tree.count));
    held.part(0..tree.count).copy_from(own);
    for (child, range) in tree.children() {
        link.recv(child, held.part(range)).await?;
    }
    if tree.offset > 0 {
        return link.send(tree.parent(), held.shared()).await.map(drop);
    }
    copy_rotated(recv, held.shared(), tree.len() - start);
    Ok(())
}

/// What [`scatter`] does on one of two ranks.
#[inline(always)]
pub(crate) fn scatter_step<'a>(
    rank: usize,
    send: Option<Slice<'a>>,
    blocks: Blocks<'_>,
    recv: SliceMut<'a>,
    root: usize,
) -> Step<'a> {
    if rank != root {
        return Step::receive(Sink::copy(recv));
    }
    let (all, own) = at_the_root(send, recv);
    Step::send(all.part(blocks.range(1 - rank))).and_copy(all.part(blocks.range(rank)), own)
}

/// The blocks that the root scatters, and the room for its own unless that stays in place.
#[inline(always)]
fn at_the_root<'a>(
    send: Option<Slice<'a>>,
    recv: SliceMut<'a>,
) -> (Slice<'a>, Option<SliceMut<'a>>) {
    match send {
        Some(send) => (send, Some(recv)),
        None => (recv.into_shared(), None),
    }
}

/// With no `send`, the root's `recv` holds every block and stays as it is.
#[inline(always)]
pub(crate) async fn scatter(
    link: &Link<'_>,
    send: Option<Slice<'_>>,
    blocks: Blocks<'_>,
    recv: SliceMut<'_>,
    root: usize,
) -> Result<()> {
    let tree = Subtree::of(link, blocks, recv.element(), root);
    if link.rank() != root {
        return match tree {
            Some(tree) => scatter_down(link, tree, None, Some(recv)).await,
            None => link.recv(root, recv).await.map(drop),
        };
    }
    let (all, own) = at_the_root(send, recv);
    if let Some(tree) = tree {
        return scatter_down(link, tree, Some(all), own).await;
    }
    let sends =
        link.send_each(others(root, link.size()).map(|peer| (peer, all.part(blocks.range(peer)))))?;
    if let Some(mut own) = own {
        own.copy_from(all.part(blocks.range(root)));
    }
    sends.finish().await
}

/// Only the root has `all`, and only the root may lack `own`.
async fn scatter_down(
    link: &Link<'_>,
    tree: Subtree,
    all: Option<Slice<'_>>,
    own: Option<SliceMut<'_>>,
) -> Result<()> {
    let element =
        all.or(own.as_ref().map(SliceMut::shared)).expect("a rank has a buffer").element();
    let mut scratch = Scratch::for_elements(element, tree.len())?;
    let mut held = scratch.elements(element, tree.len());
    match all {
        Some(all) => copy_rotated(held.reborrow(), all, tree.root * tree.count),
        None => drop(link.recv(tree.parent(), held.reborrow()).await?),
    }
    let held = held.shared();
    let sends = link.send_each(tree.children().rev().map(|(child, at)| (child, held.part(at))))?;
    if let Some(mut own) = own {
        own.copy_from(held.part(0..tree.count));
    }
    sends.finish().await
}
