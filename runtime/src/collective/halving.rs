//! Allreduce of a long buffer by recursive halving and doubling, with Rabenseifner's binary blocks
//! (2004) for any number of ranks. It needs an associative op. Each rank sends less than twice its
//! buffer, and needs no scratch memory.
//!
//! The ranks form blocks whose sizes are the bits of P, the largest first. Each block halves until
//! every rank has one segment; the segments pass from the smallest block to the largest, and back;
//! then each block doubles.
//!
//! ```text
//! 7 ranks:  [0 1 2 3] ⇄ [4 5] ⇄ [6]
//! ```

use std::ops::Range;

use super::pair;
use crate::Result;
use crate::buffer::{InOut, SliceMut};
use crate::op::Reduction;
use crate::p2p::Link;

/// The segment of `0..count` that the rank at `index` of its block has after `levels` halvings.
fn segment(count: usize, index: usize, levels: u32) -> Range<usize> {
    (0..levels).fold(0..count, |range, level| {
        let middle = range.start + range.len() / 2;
        if index >> level & 1 == 0 { range.start..middle } else { middle..range.end }
    })
}

/// One rank's place among the blocks.
pub(super) struct Halving<'a> {
    link: &'a Link<'a>,
    count: usize,
    /// Its block has `1 << levels` ranks, from `first` on.
    levels: u32,
    first: usize,
    index: usize,
}

impl<'a> Halving<'a> {
    pub fn new(link: &'a Link<'a>, count: usize) -> Self {
        // The highest bit in which a rank differs from P is its block's.
        let (rank, levels) = (link.rank(), (link.rank() ^ link.size()).ilog2());
        Self { link, count, levels, first: rank >> levels << levels, index: rank % (1 << levels) }
    }

    fn segment(&self, levels: u32) -> Range<usize> {
        segment(self.count, self.index, levels)
    }

    /// The rank of the next smaller block whose segment holds this one's.
    fn smaller(&self) -> Option<usize> {
        let (after, size) = (self.first + (1 << self.levels), self.link.size());
        (after < size).then(|| after + self.index % (1 << (size - after).ilog2()))
    }

    /// The ranks of the next larger block whose segments make up this one's, with those segments.
    fn larger(&self) -> impl Iterator<Item = (usize, Range<usize>)> {
        let (levels, ranks) = (self.first.trailing_zeros(), self.first & self.first.wrapping_neg());
        let indices = (self.index..ranks).step_by(1 << self.levels);
        indices.map(move |index| (self.first - ranks + index, segment(self.count, index, levels)))
    }

    async fn halve(&self, levels: u32, buffer: &mut InOut<'_>, op: &Reduction) -> Result<()> {
        for level in 0..levels {
            let peer = self.link.rank() ^ 1 << level;
            pair::halve(self.link, peer, buffer.part(self.segment(level)), op).await?;
            buffer.advance();
        }
        Ok(())
    }

    async fn double(&self, levels: u32, mut buffer: InOut<'_>) -> Result<()> {
        for level in (0..levels).rev() {
            pair::join(self.link, self.link.rank() ^ 1 << level, buffer.part(self.segment(level)))
                .await?;
        }
        Ok(())
    }

    /// The first half. It gives each rank of the largest block one segment of the result.
    pub async fn reduce(
        &self,
        buffer: &mut InOut<'_>,
        op: &Reduction,
    ) -> Result<Option<Range<usize>>> {
        self.halve(self.levels, buffer, op).await?;
        if let Some(smaller) = self.smaller() {
            self.link.recv_reduce(smaller, buffer.part(self.segment(self.levels)), op).await?;
            buffer.advance();
        }
        for (peer, part) in self.larger() {
            self.link.send(peer, buffer.input().part(part)).await?;
        }
        Ok((self.first == 0).then(|| self.segment(self.levels)))
    }

    /// The segments into which this rank's would be cut by `levels` halvings in all, each with the index
    /// of the rank that would have it.
    pub fn finer_segments(&self, levels: u32) -> impl Iterator<Item = (usize, Range<usize>)> {
        let indices = (self.index..1 << levels).step_by(1 << self.levels);
        indices.map(move |index| (index, segment(self.count, index, levels)))
    }

    /// The second half of a reduce, which brings the segments of the outputs to `root`.
    pub async fn gather(&self, mut output: SliceMut<'_>, root: usize) -> Result<()> {
        let (link, largest) = (self.link, 1 << self.link.size().ilog2());
        if self.first > 0 {
            return if link.rank() == root {
                link.recv(root - largest, output).await.map(drop)
            } else {
                Ok(())
            };
        }
        for level in (0..self.levels).rev() {
            let peer = self.index ^ 1 << level;
            if (self.index ^ root) >> level & 1 == 1 {
                return link
                    .send(peer, output.shared().part(self.segment(level + 1)))
                    .await
                    .map(drop);
            }
            link.recv(peer, output.part(segment(self.count, peer, level + 1))).await?;
        }
        if root >= largest {
            link.send(root, output.shared()).await?;
        }
        Ok(())
    }

    /// The second half of an allreduce, which gives every rank all those segments.
    pub async fn spread(&self, mut buffer: InOut<'_>) -> Result<()> {
        for (peer, part) in self.larger() {
            self.link.recv(peer, buffer.output().part(part)).await?;
        }
        if let Some(smaller) = self.smaller() {
            self.link
                .send(smaller, buffer.output().shared().part(self.segment(self.levels)))
                .await?;
        }
        self.double(self.levels, buffer).await
    }
}

pub(super) async fn allreduce(
    link: &Link<'_>,
    mut buffer: InOut<'_>,
    op: &Reduction,
) -> Result<()> {
    let halving = Halving::new(link, buffer.len());
    if !link.size().is_power_of_two() {
        halving.reduce(&mut buffer, op).await?;
        return halving.spread(buffer).await;
    }
    // With one block, the last halving and the first doubling are one step.
    let last = halving.levels - 1;
    halving.halve(last, &mut buffer, op).await?;
    pair::reduce_both(link, link.rank() ^ 1 << last, buffer.part(halving.segment(last)), op)
        .await?;
    halving.double(last, buffer).await
}
