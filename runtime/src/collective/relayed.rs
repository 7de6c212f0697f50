//! Gather and scatter of short, even blocks along a binomial tree, in ⌈log2 P⌉ steps with at most P KiB
//! of scratch memory. On several hosts each has a tree, and the leaders have another, so that a host's
//! blocks cross the network together.
//!
//! ```text
//! 0 ◀─┬─ 1
//!     ├─ 2 3 ◀── 3
//!     └─ 4 5 6 ◀─┬─ 5
//!                └─ 6
//! ```

use std::ops::Range;

use super::Hierarchy;
use super::counts::{Blocks, wrap};
use super::hierarchy::{Grouping, circle, position_of};
use super::thresholds::{FEW_RANKS, RELAYED_BLOCK_BYTES};
use crate::Result;
use crate::buffer::{Scratch, Slice, SliceMut};
use crate::element::ElementType;
use crate::p2p::Link;

/// One node's part of a tree. It holds the blocks of `span` nodes, starting with its own.
struct Subtree<'a> {
    link: Link<'a>,
    root: usize,
    /// Counted from the root.
    offset: usize,
    span: usize,
    /// The elements in one rank's block.
    count: usize,
    /// Set if each node is the leader of a group, and stands for all its ranks.
    groups: Option<&'a Grouping>,
}

impl<'a> Subtree<'a> {
    fn new(link: Link<'a>, root: usize, count: usize, groups: Option<&'a Grouping>) -> Self {
        let (size, offset) = (link.size(), wrap(link.rank() + link.size() - root, link.size()));
        let span = if offset == 0 { size } else { 1 << offset.trailing_zeros() };
        Self { link, root, offset, span: span.min(size - offset), count, groups }
    }

    /// The node that comes `distance` after this one.
    fn node(&self, distance: usize) -> usize {
        wrap(self.link.rank() + distance, self.link.size())
    }

    /// The elements of the first `nodes` nodes.
    fn len_of(&self, nodes: usize) -> usize {
        let ranks =
            |grouping: &Grouping| (0..nodes).map(|at| grouping.ranks_in(self.node(at)).len()).sum();
        self.groups.map_or(nodes, ranks) * self.count
    }

    fn len(&self) -> usize {
        self.len_of(self.span)
    }

    fn parent(&self) -> Option<usize> {
        (self.offset > 0)
            .then(|| wrap(self.root + (self.offset & (self.offset - 1)), self.link.size()))
    }

    /// Each child, and where its subtree's blocks lie among this one's.
    fn children(&self) -> impl DoubleEndedIterator<Item = (usize, Range<usize>)> {
        (0..self.span.next_power_of_two().ilog2()).map(|level| {
            (self.node(1 << level), self.len_of(1 << level)..self.len_of(self.span.min(2 << level)))
        })
    }

    /// `held` starts with this node's blocks.
    async fn pass_up(&self, mut held: SliceMut<'_>) -> Result<()> {
        for (child, range) in self.children() {
            self.link.recv(child, held.part(range)).await?;
        }
        match self.parent() {
            Some(parent) => {
                self.link.send(parent, held.shared().part(0..self.len())).await.map(drop)
            }
            None => Ok(()),
        }
    }

    /// Afterwards `held` starts with this node's blocks.
    async fn pass_down(&self, mut held: SliceMut<'_>) -> Result<()> {
        if let Some(parent) = self.parent() {
            self.link.recv(parent, held.part(0..self.len())).await?;
        }
        let blocks = self.children().rev().map(|(child, range)| (child, held.shared().part(range)));
        self.link.send_each(blocks)?.finish().await
    }
}

/// One rank's part in a call.
pub(super) struct Route<'a> {
    link: &'a Link<'a>,
    grouping: Option<&'a Grouping>,
    element: &'static ElementType,
    count: usize,
    root: usize,
}

impl<'a> Route<'a> {
    /// `None` if the blocks go directly.
    #[inline(always)]
    pub fn of(
        link: &'a Link<'a>,
        hierarchy: &'a Hierarchy,
        blocks: Blocks<'_>,
        element: &'static ElementType,
        root: usize,
    ) -> Option<Self> {
        let (Blocks::Even(count), grouping) = (blocks, hierarchy.by_host()) else { return None };
        let is_relayed = (link.size() > FEW_RANKS || grouping.is_some())
            && count * element.size <= RELAYED_BLOCK_BYTES;
        is_relayed.then_some(Self { link, grouping, element, count, root })
    }

    /// The rank that holds every block, starting with its own: the root, or the leader of its host.
    fn top(&self) -> usize {
        self.grouping.map_or(self.root, |grouping| {
            grouping.ranks_in(grouping.locate(self.root).0)[0] as usize
        })
    }

    /// This rank's part of its host's tree and of the leaders', and the most elements that it holds.
    fn trees(&self) -> (Subtree<'a>, Option<Subtree<'a>>, usize) {
        let &Self { link, count, root, .. } = self;
        let (lower, upper) = match self.grouping {
            None => (Subtree::new(*link, root, count, None), None),
            Some(grouping) => {
                let upper =
                    |leaders| Subtree::new(leaders, grouping.locate(root).0, count, Some(grouping));
                (
                    Subtree::new(grouping.group(link), 0, count, None),
                    grouping.leaders(link).map(upper),
                )
            }
        };
        let len = if link.rank() == root {
            link.size() * count
        } else {
            upper.as_ref().unwrap_or(&lower).len()
        };
        (lower, upper, len)
    }

    /// Each block's place at the top, and in the root's buffer.
    fn places(&self) -> impl Iterator<Item = [Range<usize>; 2]> {
        let (size, blocks) = (self.link.size(), Blocks::Even(self.count));
        (0..size)
            .zip(circle(self.grouping, position_of(self.grouping, self.top()), size))
            .map(move |(at, rank)| [at, rank].map(|at| blocks.range(at)))
    }

    /// With no `send`, the root's block is in place, and another rank's block is all of `recv`.
    pub async fn gather(self, send: Option<Slice<'_>>, mut recv: SliceMut<'_>) -> Result<()> {
        let (Self { link, element, count, root, .. }, top) = (&self, self.top());
        let (rank, (lower, upper, len)) = (link.rank(), self.trees());
        let mut scratch = Scratch::for_elements(element, len)?;
        let mut held = scratch.elements(element, len);
        let place = Blocks::Even(*count).range(if rank == *root { rank } else { 0 });
        held.part(0..*count).copy_from(send.unwrap_or_else(|| recv.shared().part(place)));
        lower.pass_up(held.reborrow()).await?;
        if let Some(upper) = upper {
            upper.pass_up(held.reborrow()).await?;
        }
        match (rank == top, rank == *root) {
            (false, false) => return Ok(()),
            (true, false) => return link.send(*root, held.shared()).await.map(drop),
            (false, true) => drop(link.recv(top, held.reborrow()).await?),
            (true, true) => {}
        }
        self.places().for_each(|[from, to]| recv.part(to).copy_from(held.shared().part(from)));
        Ok(())
    }

    /// Only the root has `all`, and only the root may lack `own`.
    pub async fn scatter(self, all: Option<Slice<'_>>, own: Option<SliceMut<'_>>) -> Result<()> {
        let (Self { link, element, count, root, .. }, top) = (&self, self.top());
        let (lower, upper, len) = self.trees();
        let mut scratch = Scratch::for_elements(element, len)?;
        let mut held = scratch.elements(element, len);
        if let Some(all) = all {
            self.places().for_each(|[to, from]| held.part(to).copy_from(all.part(from)));
            if top != *root {
                link.send(top, held.shared()).await?;
            }
        } else if link.rank() == top {
            link.recv(*root, held.reborrow()).await?;
        }
        if let Some(upper) = upper {
            upper.pass_down(held.reborrow()).await?;
        }
        lower.pass_down(held.reborrow()).await?;
        if let Some(mut own) = own {
            own.copy_from(held.shared().part(0..*count));
        }
        Ok(())
    }
}
