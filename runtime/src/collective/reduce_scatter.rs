//! Reduce-scatter. Two ranks swap the blocks that are not theirs. More ranks allreduce the buffer chunk
//! by chunk and keep their own parts, which takes O(log P) steps a chunk, sends less than twice the
//! buffer, and gives the bits of an allreduce on every layout.

use std::ops::Range;

use super::chunks::{CHUNK_BYTES, chunks, elements_in};
use super::{Tiers, allreduce};
use crate::Result;
use crate::engine::{InOut, Link, Scratch, Side, Sink, Slice, Step};
use crate::op::Reduction;

/// One rank's input, cut around the block whose result it gets.
pub(crate) struct Around<'a> {
    pub before: Slice<'a>,
    pub own: InOut<'a>,
    pub after: Slice<'a>,
}

/// The step of two ranks.
#[inline(always)]
pub(crate) fn reduce_scatter_step<'a>(
    rank: usize,
    blocks: Around<'a>,
    op: &'static Reduction,
) -> Step<'a> {
    let theirs = if rank == 0 { blocks.after } else { blocks.before };
    Step::send(theirs).and_receive(Sink::reduce(blocks.own, op, Side::of(1 - rank, rank)))
}

pub(crate) async fn reduce_scatter(
    link: &Link<'_>,
    tiers: &Tiers,
    blocks: Around<'_>,
    op: &'static Reduction,
) -> Result<()> {
    if link.size() == 2 {
        return link.step(reduce_scatter_step(link.rank(), blocks, op)).await;
    }
    let Around { before, mut own, after } = blocks;
    let own_range = before.len()..before.len() + own.len();
    let (count, step) = (own_range.end + after.len(), elements_in(CHUNK_BYTES, op.element));
    let mut scratch = Scratch::for_elements(op.element, step.min(count))?;
    for range in chunks(count, step) {
        let mut chunk = scratch.elements(op.element, range.len());
        for (start, input) in [(0, before), (own_range.start, own.input()), (own_range.end, after)]
        {
            let (in_chunk, in_input) = overlap(&range, &(start..start + input.len()));
            chunk.part(in_chunk).copy_from(input.part(in_input));
        }
        allreduce(link, tiers, InOut::in_place(chunk.reborrow()), op).await?;
        let (in_chunk, in_own) = overlap(&range, &own_range);
        own.output().part(in_own).copy_from(chunk.shared().part(in_chunk));
    }
    Ok(())
}

/// What two ranges share, counted from the start of each.
pub(super) fn overlap(a: &Range<usize>, b: &Range<usize>) -> (Range<usize>, Range<usize>) {
    let within = |of: &Range<usize>, other: &Range<usize>| {
        other.start.clamp(of.start, of.end) - of.start..other.end.clamp(of.start, of.end) - of.start
    };
    (within(a, b), within(b, a))
}
