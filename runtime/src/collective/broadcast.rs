//! Broadcast down a k-nomial tree: ⌈log_k P⌉ levels. On several hosts it crosses to each host once.
//! A long buffer takes the [`pipeline`] instead.
//!
//! ```text
//! k = 2:  0 ─┬─ 4 ─┬─ 6 ── 7
//!            │     └─ 5
//!            ├─ 2 ── 3
//!            └─ 1
//! ```

use reducible_macros::inline_future;

use super::hierarchy::Grouping;
use super::thresholds::{COPIED_BYTES, LONG_BYTES, OVERSUBSCRIBED_RADIX_BITS};
use super::{Hierarchy, pipeline};
use crate::Result;
use crate::buffer::{Slice, SliceMut, pooled};
use crate::p2p::Link;

/// One rank's place in a k-nomial tree.
#[derive(Clone, Copy)]
pub(super) struct WideTree {
    /// Counted from the root.
    offset: usize,
    root: usize,
    size: usize,
    radix_bits: u32,
}

impl WideTree {
    #[inline(always)]
    pub fn new(link: &Link<'_>, root: usize) -> Self {
        let (rank, size) = (link.rank(), link.size());
        let offset = if rank >= root { rank - root } else { rank + size - root };
        Self {
            offset,
            root,
            size,
            radix_bits: if link.is_oversubscribed() { OVERSUBSCRIBED_RADIX_BITS } else { 1 },
        }
    }

    #[inline(always)]
    fn rank_at(self, offset: usize) -> usize {
        if offset + self.root < self.size {
            offset + self.root
        } else {
            offset + self.root - self.size
        }
    }

    /// The levels below this rank, each of which is one digit of a child's offset.
    #[inline(always)]
    pub fn levels(self) -> u32 {
        match self.offset {
            0 => self.size.next_power_of_two().ilog2().div_ceil(self.radix_bits),
            offset => offset.trailing_zeros() / self.radix_bits,
        }
    }

    #[inline(always)]
    pub fn parent(self) -> Option<usize> {
        let above = (self.levels() + 1) * self.radix_bits;
        (self.offset != 0).then(|| self.rank_at(self.offset >> above << above))
    }

    /// The children of one level, in rank order from the root.
    #[inline(always)]
    pub fn children_at(
        self,
        level: u32,
    ) -> impl DoubleEndedIterator<Item = usize> + ExactSizeIterator {
        let shift = level * self.radix_bits;
        let count = ((self.size - 1 - self.offset) >> shift).min((1 << self.radix_bits) - 1);
        (1..count + 1).map(move |digit| self.rank_at(self.offset + (digit << shift)))
    }

    /// All children, the nearest first.
    #[inline(always)]
    pub fn children(self) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.levels()).flat_map(move |level| self.children_at(level))
    }
}

#[inline_future]
pub(crate) async fn broadcast(
    link: &Link<'_>,
    hierarchy: &Hierarchy,
    buffer: SliceMut<'_>,
    root: usize,
) -> Result<()> {
    if buffer.bytes() > LONG_BYTES {
        return pooled(|| pipeline::broadcast(link, hierarchy.by_host(), buffer, root)).await;
    }
    match hierarchy.by_host() {
        None => descend(link, buffer, root).await,
        Some(grouping) => pooled(|| by_hosts(link, grouping, buffer, root)).await,
    }
}

async fn by_hosts(
    link: &Link<'_>,
    grouping: &Grouping,
    mut buffer: SliceMut<'_>,
    root: usize,
) -> Result<()> {
    let ((root_group, root_index), group) = (grouping.locate(root), grouping.group(link));
    let is_with_root = grouping.locate(link.rank()).0 == root_group;
    if is_with_root {
        down_the_tree(&group, buffer.reborrow(), root_index).await?;
    }
    if let Some(leaders) = grouping.leaders(link) {
        down_the_tree(&leaders, buffer.reborrow(), root_group).await?;
    }
    if !is_with_root {
        down_the_tree(&group, buffer, 0).await?;
    }
    Ok(())
}

/// One copy of [`descend`], for all the algorithms that end in a broadcast.
pub(super) async fn down_the_tree(
    link: &Link<'_>,
    buffer: SliceMut<'_>,
    root: usize,
) -> Result<()> {
    descend(link, buffer, root).await
}

#[inline_future]
async fn descend(link: &Link<'_>, mut buffer: SliceMut<'_>, root: usize) -> Result<()> {
    let tree = WideTree::new(link, root);
    if let Some(parent) = tree.parent() {
        link.recv(parent, buffer.reborrow()).await?;
    }
    if buffer.bytes() > COPIED_BYTES {
        return lend_to_children(link, tree, buffer.shared()).await;
    }
    for level in (0..tree.levels()).rev() {
        for child in tree.children_at(level).rev() {
            link.send_copy(child, buffer.shared())?;
        }
    }
    Ok(())
}

/// The children of a level read at once; the farthest level goes first, as it has the most to pass on.
async fn lend_to_children(link: &Link<'_>, tree: WideTree, data: Slice<'_>) -> Result<()> {
    for level in (0..tree.levels()).rev() {
        let mut children = tree.children_at(level);
        let sends: [_; (1 << OVERSUBSCRIBED_RADIX_BITS) - 1] =
            std::array::from_fn(|_| children.next().map(|child| link.send(child, data)));
        for send in sends.into_iter().flatten() {
            send.await?;
        }
    }
    Ok(())
}
