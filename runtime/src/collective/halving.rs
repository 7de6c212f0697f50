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
use crate::engine::{InOut, Link};
use crate::op::Reduction;

/// The segment of `0..count` that the rank at `index` of its block has after `levels` halvings.
fn segment(count: usize, index: usize, levels: u32) -> Range<usize> {
    (0..levels).fold(0..count, |range, level| {
        let middle = range.start + range.len() / 2;
        if index >> level & 1 == 0 { range.start..middle } else { middle..range.end }
    })
}

pub(super) async fn allreduce(
    link: &Link<'_>,
    mut buffer: InOut<'_>,
    op: &'static Reduction,
) -> Result<()> {
    let (rank, size, count) = (link.rank(), link.size(), buffer.len());
    // The highest bit in which a rank differs from P is its block's.
    let levels = (rank ^ size).ilog2();
    let (index, first) = (rank % (1 << levels), rank >> levels << levels);
    // With one block, the last halving and the first doubling are one step.
    let halvings = if size.is_power_of_two() { levels - 1 } else { levels };

    for level in 0..halvings {
        pair::halve(link, rank ^ 1 << level, buffer.part(segment(count, index, level)), op).await?;
        buffer.advance();
    }
    let mine = segment(count, index, halvings);
    if size.is_power_of_two() {
        pair::reduce_both(link, rank ^ 1 << halvings, buffer.part(mine), op).await?;
    } else {
        let after = first + (1 << levels);
        let smaller = (after < size).then(|| after + index % (1 << (size - after).ilog2()));
        if let Some(smaller) = smaller {
            link.recv_reduce(smaller, buffer.part(mine.clone()), op).await?;
            buffer.advance();
        }
        if first > 0 {
            let larger_levels = first.trailing_zeros();
            let larger = (index..1 << larger_levels).step_by(1 << levels);
            let larger = larger.map(|index| {
                (first - (1 << larger_levels) + index, segment(count, index, larger_levels))
            });
            for (peer, part) in larger.clone() {
                link.send(peer, buffer.input().part(part)).await?;
            }
            for (peer, part) in larger {
                link.recv(peer, buffer.output().part(part)).await?;
            }
        }
        if let Some(smaller) = smaller {
            link.send(smaller, buffer.output().shared().part(mine)).await?;
        }
    }
    for level in (0..halvings).rev() {
        pair::join(link, rank ^ 1 << level, buffer.part(segment(count, index, level))).await?;
    }
    Ok(())
}
