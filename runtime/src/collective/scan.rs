//! Prefix reductions. Rank r gets the bits that the tree gives for the ranks before it, on any layout of
//! hosts. A long buffer goes in chunks.
//!
//! | Case | Algorithm | Steps a rank |
//! |---|---|---|
//! | Few ranks, or up to 32 that share cores | Sklansky (1960): the last rank of each subtree sends its total to the ranks of the next | ⌈log2 P⌉ receives, and P / 2 sends at most |
//! | Short, on ranks that share cores | A [`relay`] | 1 |
//! | Many ranks | Hillis and Steele (1986): ranks 2^k apart swap their subtrees' totals | ⌈log2 P⌉ |
//! | No laws | The [`chain`] | 1 for each chunk |
//!
//! ```text
//! Sklansky:  0 ─▶ 1   2 ─▶ 3   4 ─▶ 5   6 ─▶ 7
//!            1 ─▶ 2 3          5 ─▶ 6 7
//!            3 ─▶ 4 5 6 7
//! ```

use reducible_macros::inline_future;

use super::chunks::{chunks, elements_in};
use super::thresholds::{
    CHUNK_BYTES, FEW_RANKS, SCAN_FAN_RANKS, SCAN_RELAY_BYTES, SCAN_RELAY_RANKS,
};
use super::{Hierarchy, chain};
use crate::Result;
use crate::buffer::{InOut, Scratch, Side, pooled};
use crate::op::Reduction;
use crate::p2p::Link;

/// Whether a rank's own input is part of its result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Prefix {
    Inclusive,
    /// Rank 0's output is left alone.
    Exclusive,
}

#[inline_future]
pub(crate) async fn scan(
    link: &Link<'_>,
    hierarchy: &Hierarchy,
    mut buffer: InOut<'_>,
    op: &Reduction,
    prefix: Prefix,
) -> Result<()> {
    let least_ranks = match link.is_oversubscribed() {
        false => FEW_RANKS,
        true if buffer.bytes() <= SCAN_RELAY_BYTES => usize::MAX,
        true => SCAN_FAN_RANKS,
    };
    let doubles = op.laws.associative.is_claimed() && link.size() > least_ranks;
    for range in chunks(buffer.len(), elements_in(CHUNK_BYTES, op.element)) {
        let mut chunk = buffer.part(range);
        match prefix {
            _ if doubles => pooled(|| doubling(link, &mut chunk, op, prefix)).await?,
            Prefix::Inclusive => forwards(link, hierarchy, &mut chunk, op, prefix).await?,
            Prefix::Exclusive => shifted(link, hierarchy, &mut chunk, op).await?,
        }
        if prefix == Prefix::Inclusive {
            chunk.pass_through();
        }
    }
    Ok(())
}

/// An exclusive scan is the inclusive one of the rank before.
async fn shifted(
    link: &Link<'_>,
    hierarchy: &Hierarchy,
    chunk: &mut InOut<'_>,
    op: &Reduction,
) -> Result<()> {
    let (rank, last, len) = (link.rank(), link.size() - 1, chunk.len());
    if rank == last {
        return if rank > 0 { link.recv(rank - 1, chunk.output()).await.map(drop) } else { Ok(()) };
    }
    let mut scratch = Scratch::for_elements(op.element, len)?;
    let mut inclusive = InOut::new(chunk.input(), scratch.elements(op.element, len));
    forwards(&link.first(last), hierarchy, &mut inclusive, op, Prefix::Exclusive).await?;
    if rank == 0 {
        return link.send(1, inclusive.input()).await.map(drop);
    }
    // This rank has reduced at least once, so its prefix is in the scratch.
    let send = link.send(rank + 1, scratch.slice());
    link.recv(rank - 1, chunk.output()).await?;
    send.await.map(drop)
}

/// Leaves the inclusive prefix in `chunk.input()`. Data flows only to later ranks. A total crosses to a
/// run of ranks on another host once, and the first of them passes it on.
#[inline_future]
async fn forwards(
    link: &Link<'_>,
    hierarchy: &Hierarchy,
    chunk: &mut InOut<'_>,
    op: &Reduction,
    prefix: Prefix,
) -> Result<()> {
    if !op.laws.associative.is_claimed() {
        return chain::step(link, chunk, op).await;
    }
    let (rank, size) = (link.rank(), link.size());
    if link.is_oversubscribed() && size >= SCAN_RELAY_RANKS && chunk.bytes() <= SCAN_RELAY_BYTES {
        return pooled(|| relay(link, chunk, op)).await;
    }
    let source = |reader: usize, owner: usize| match hierarchy.start_of_run(reader) {
        start if owner < start && start < reader => start,
        _ => owner,
    };
    for level in 0..size.next_power_of_two().ilog2() {
        // This rank's subtree and its sibling meet here.
        let middle = (rank >> level | 1) << level;
        let (owner, end) = (middle - 1, size.min(middle + (1 << level)));
        let readers = (rank + 1..end).filter(|&reader| source(reader, owner) == rank);
        if rank == owner {
            let (input, output) = chunk.reborrow().into_parts();
            let sends = link.send_each(readers.map(|reader| (reader, input)))?;
            // The first rank's result is its input, which it copies while that is being read.
            let is_result = prefix == Prefix::Inclusive;
            output.filter(|_| is_result).into_iter().for_each(|mut output| output.copy_from(input));
            sends.finish().await?;
            if is_result {
                chunk.advance();
            }
        } else if rank > owner {
            if rank + 1 < end && source(rank + 1, owner) == rank {
                let mut scratch = Scratch::for_elements(op.element, chunk.len())?;
                let mut total = scratch.elements(op.element, chunk.len());
                link.recv(owner, total.reborrow()).await?;
                let sends = link.send_each(readers.map(|reader| (reader, total.shared())))?;
                chunk.reduce(total.shared(), op, Side::Earlier);
                sends.finish().await?;
            } else {
                link.recv_reduce(source(rank, owner), chunk.reborrow(), op).await?;
            }
            chunk.advance();
        }
    }
    Ok(())
}

/// Each rank passes on the totals of the tree's whole subtrees so far: one for each bit of the next rank.
async fn relay(link: &Link<'_>, chunk: &mut InOut<'_>, op: &Reduction) -> Result<()> {
    let (rank, len) = (link.rank(), chunk.len());
    let [taken, passed] = [rank, rank + 1].map(|ranks| ranks.count_ones() as usize);
    let (total, room) = (|index: usize| index * len..(index + 1) * len, (taken + 1) * len);
    let mut scratch = Scratch::for_elements(op.element, room)?;
    let mut totals = scratch.elements(op.element, room);
    if rank > 0 {
        link.recv(rank - 1, totals.part(0..taken * len)).await?;
    }
    for index in (0..=taken).rev() {
        if index < taken {
            chunk.reduce(totals.shared().part(total(index)), op, Side::Earlier);
            chunk.advance();
        }
        if index + 1 == passed {
            totals.part(total(index)).copy_from(chunk.input());
        }
    }
    if rank + 1 == link.size() {
        return Ok(());
    }
    link.send_copy(rank + 1, totals.shared().part(0..passed * len))
}

async fn doubling(
    link: &Link<'_>,
    chunk: &mut InOut<'_>,
    op: &Reduction,
    prefix: Prefix,
) -> Result<()> {
    let (rank, size, len) = (link.rank(), link.size(), chunk.len());
    let (mut total, mut incoming) =
        (Scratch::holding(chunk.input())?, Scratch::for_elements(op.element, len)?);
    let mut total = InOut::in_place(total.elements(op.element, len));
    let mut incoming = incoming.elements(op.element, len);
    let mut has_prefix = prefix == Prefix::Inclusive;
    for level in 0..size.next_power_of_two().ilog2() {
        let peer = rank ^ 1 << level;
        // Only ranks further on need the total of the two blocks.
        let total_is_needed = (rank | ((2 << level) - 1)) + 1 < size;
        let send = (peer < size && (rank < peer || total_is_needed))
            .then(|| link.send(peer, total.input()));
        if peer < rank || total_is_needed {
            link.recv(peer, incoming.reborrow()).await?;
        }
        if let Some(send) = { send } {
            send.await?;
        }
        if total_is_needed {
            total.reduce(incoming.shared(), op, Side::of(peer, rank));
        }
        if peer < rank {
            if std::mem::replace(&mut has_prefix, true) {
                chunk.reduce(incoming.shared(), op, Side::Earlier);
            } else {
                chunk.output().copy_from(incoming.shared());
            }
            chunk.advance();
        }
    }
    Ok(())
}
