//! Reduce-scatter. Every algorithm gives the bits of an allreduce, on any layout.
//!
//! | Case | Algorithm | Steps a rank | It sends |
//! |---|---|---|---|
//! | Long blocks, or few ranks on one host | Each rank [`fold`]s its own block of every input | P - 1 | Its buffer |
//! | Short blocks | An allreduce, chunk by chunk | O(log P) a chunk | Twice that at most |
//!
//! On several hosts, a long block is first folded within each host, by its owner's counterpart there.
//! So it crosses from each host once.

use std::ops::Range;

use reducible_macros::inline_future;

use super::chunks::{chunks, elements_in};
use super::fold::fold;
use super::hierarchy::Grouping;
use super::thresholds::{CHUNK_BYTES, FEW_RANKS, REDUCE_SCATTER_BLOCK_BYTES, TOTALS_BYTES};
use super::{Hierarchy, allreduce};
use crate::Result;
use crate::buffer::{InOut, Scratch, Slice, SliceMut, pooled};
use crate::op::Reduction;
use crate::p2p::{Link, Transfers};

/// One rank's input, cut around the block whose result it gets.
pub(crate) struct Around<'a> {
    pub before: Slice<'a>,
    pub own: InOut<'a>,
    pub after: Slice<'a>,
}

/// Without `counts`, the blocks are equal.
#[inline_future]
pub(crate) async fn reduce_scatter(
    link: &Link<'_>,
    hierarchy: &Hierarchy,
    (blocks, counts): (Around<'_>, Option<&[usize]>),
    op: &Reduction,
) -> Result<()> {
    let size = link.size();
    let bytes = blocks.before.bytes() + blocks.own.bytes() + blocks.after.bytes();
    if bytes > REDUCE_SCATTER_BLOCK_BYTES * size
        || size <= FEW_RANKS && hierarchy.by_host().is_none()
    {
        by_owners(link, hierarchy.allowed_by(op), (blocks, counts), op).await
    } else {
        pooled(|| by_allreduce(link, hierarchy, blocks, op)).await
    }
}

/// Takes the same piece of every block in turn.
#[inline_future]
async fn by_owners(
    link: &Link<'_>,
    grouping: Option<&Grouping>,
    (blocks, counts): (Around<'_>, Option<&[usize]>),
    op: &Reduction,
) -> Result<()> {
    let (Around { before, mut own, after }, rank, size) = (blocks, link.rank(), link.size());
    let even = own.len();
    let lengths = || (0..size).map(|owner| counts.map_or(even, |counts| counts[owner]));
    let most_totals = grouping.map_or(1, |grouping| {
        grouping.group_count() * grouping.sizes()[1].div_ceil(grouping.sizes()[0])
    });
    let step = elements_in(
        (TOTALS_BYTES / most_totals).clamp(REDUCE_SCATTER_BLOCK_BYTES, CHUNK_BYTES),
        op.element,
    );
    for range in chunks(lengths().max().unwrap_or(0), step) {
        let cut = |len: usize| {
            (range.start == 0 || range.start < len).then(|| range.start..range.end.min(len))
        };
        let mut own = cut(even).map(|range| own.part(range));
        let pieces = |own: Option<_>| {
            let (mut before, mut after) = (before, after);
            lengths().enumerate().filter_map(move |(owner, len)| {
                if owner == rank {
                    return own.map(|own| (owner, own));
                }
                let rest = if owner < rank { &mut before } else { &mut after };
                let block = std::mem::replace(rest, rest.part(len..rest.len()));
                cut(len).map(|range| (owner, block.part(range)))
            })
        };
        if let Some(grouping) = grouping {
            let (input, output) = own.map(InOut::into_apart).unzip();
            let is_in_place = |_: &_| matches!(input, Some(None));
            let copy = output
                .as_ref()
                .filter(is_in_place)
                .map(|it| Scratch::holding(it.shared()))
                .transpose()?;
            let input = input.flatten().or(copy.as_ref().map(Scratch::slice));
            through_counterparts(link, grouping, || pieces(input), output, op).await?;
        } else {
            let sends = link.send_each(pieces(None))?;
            if let Some(own) = own.take() {
                fold(link, own, op).await?;
            }
            sends.finish().await?;
        }
    }
    Ok(())
}

/// `pieces` gives each with its owner. There is an `output` if this rank owns one.
async fn through_counterparts<'a, Pieces: Iterator<Item = (usize, Slice<'a>)>>(
    link: &Link<'_>,
    grouping: &Grouping,
    pieces: impl Fn() -> Pieces,
    output: Option<SliceMut<'_>>,
    op: &Reduction,
) -> Result<()> {
    let group = grouping.group(link);
    let routed = pieces().map(|(owner, piece)| (grouping.counterpart(owner), piece));
    let within = group.send_each(routed.filter(|&(member, _)| member != group.rank()))?;
    let served = || pieces().filter(|&(owner, _)| grouping.counterpart(owner) == group.rank());
    let room = served().map(|(_, piece)| piece.len()).sum();
    let mut scratch = Scratch::for_elements(op.element, room)?;
    let (mut rest, mut between, mut own_total) =
        (scratch.elements(op.element, room), Transfers::default(), None);
    for (owner, piece) in served() {
        let mut total;
        (total, rest) = rest.split_at(piece.len());
        fold(&group, InOut::new(piece, total.reborrow()), op).await?;
        if owner == link.rank() {
            own_total = Some(total.into_shared());
        } else {
            between.push(link.send(owner, total.into_shared()))?;
        }
    }
    if let Some((own_total, output)) = own_total.zip(output) {
        fold(&grouping.lane(link), InOut::new(own_total, output), op).await?;
    }
    within.finish().await?;
    between.finish().await
}

async fn by_allreduce(
    link: &Link<'_>,
    hierarchy: &Hierarchy,
    blocks: Around<'_>,
    op: &Reduction,
) -> Result<()> {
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
        allreduce(link, hierarchy, InOut::in_place(chunk.reborrow()), op).await?;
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
