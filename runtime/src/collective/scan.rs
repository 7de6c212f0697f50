//! Prefix reductions. An associative op takes ⌈log2 P⌉ steps of recursive doubling (Hillis and Steele,
//! 1986), and rank r gets the bits that the tree gives for the ranks before it, on any layout of hosts.
//! An op with no laws goes along the [`chain`]. A long buffer goes in chunks.
//!
//! When ranks share cores, a short buffer is relayed instead, so that no rank waits for a later one.
//!
//! ```text
//! step k: ranks 2^k apart swap their blocks' totals, and the higher one adds to its prefix
//! ```

use super::chain;
use super::chunks::{CHUNK_BYTES, chunks, elements_in};
use crate::Result;
use crate::engine::{InOut, Link, Scratch, Side, Sink, Step};
use crate::op::Reduction;

/// A relay takes P steps, which repays only short buffers on few ranks.
const RELAYED_BYTES: usize = 1 << 10;
const RELAYED_RANKS: usize = 64;

/// Whether a rank's own input is part of its result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Prefix {
    Inclusive,
    /// Rank 0's output is left alone.
    Exclusive,
}

/// The step of two ranks.
#[inline(always)]
pub(crate) fn scan_step<'a>(
    rank: usize,
    buffer: InOut<'a>,
    op: &'static Reduction,
    prefix: Prefix,
) -> Step<'a> {
    match (rank, prefix) {
        (0, Prefix::Exclusive) => Step::send(buffer.into_input()),
        (0, Prefix::Inclusive) => {
            let (input, output) = buffer.into_parts();
            Step::send(input).and_copy(input, output)
        }
        (_, Prefix::Exclusive) => Step::receive(Sink::copy(buffer.into_output())),
        (_, Prefix::Inclusive) => Step::receive(Sink::reduce(buffer, op, Side::Earlier)),
    }
}

pub(crate) async fn scan(
    link: &Link<'_>,
    mut buffer: InOut<'_>,
    op: &'static Reduction,
    prefix: Prefix,
) -> Result<()> {
    if link.size() == 2 {
        return link.step(scan_step(link.rank(), buffer, op, prefix)).await;
    }
    let is_relayed =
        link.is_crowded() && link.size() <= RELAYED_RANKS && buffer.bytes() <= RELAYED_BYTES;
    for range in chunks(buffer.len(), elements_in(CHUNK_BYTES, op.element)) {
        let mut chunk = buffer.part(range);
        if op.laws.associative.is_claimed() && is_relayed {
            relay(link, &mut chunk, op, prefix).await?;
        } else if op.laws.associative.is_claimed() {
            doubling(link, &mut chunk, op, prefix).await?;
        } else if prefix == Prefix::Inclusive {
            chain::step(link, &mut chunk, op).await?;
        } else {
            exclusive_chain(link, &mut chunk, op).await?;
        }
        if prefix == Prefix::Inclusive {
            chunk.pass_through();
        }
    }
    Ok(())
}

async fn exclusive_chain(
    link: &Link<'_>,
    chunk: &mut InOut<'_>,
    op: &'static Reduction,
) -> Result<()> {
    let mut scratch = Scratch::holding(chunk.input())?;
    let mut total = InOut::in_place(scratch.elements(op.element, chunk.len()));
    if link.rank() > 0 {
        link.recv(link.rank() - 1, chunk.output()).await?;
        total.reduce(chunk.output().shared(), op, Side::Earlier);
    }
    if link.rank() + 1 < link.size() {
        link.send(link.rank() + 1, total.input()).await?;
    }
    Ok(())
}

/// Each rank passes on the totals of the tree's whole blocks so far: one for each bit of the next rank.
async fn relay(
    link: &Link<'_>,
    chunk: &mut InOut<'_>,
    op: &'static Reduction,
    prefix: Prefix,
) -> Result<()> {
    let (rank, len) = (link.rank(), chunk.len());
    let (before, block) =
        (rank.count_ones() as usize, |index: usize| index * len..(index + 1) * len);
    let mut scratch = Scratch::for_elements(op.element, (before + 1) * len)?;
    let mut totals = scratch.elements(op.element, (before + 1) * len);
    if rank > 0 {
        link.recv(rank - 1, totals.part(0..before * len)).await?;
    }
    totals.part(block(before)).copy_from(chunk.input());

    let mut operands = (0..before + usize::from(prefix == Prefix::Inclusive)).rev();
    if let Some(last) = operands.next() {
        chunk.output().copy_from(totals.shared().part(block(last)));
        chunk.advance();
        operands
            .for_each(|index| chunk.reduce(totals.shared().part(block(index)), op, Side::Earlier));
    }
    if rank + 1 == link.size() {
        return Ok(());
    }
    let kept = (rank + 1).count_ones() as usize;
    for index in (kept..=before).rev() {
        let (earlier, later) = totals.part((index - 1) * len..(index + 1) * len).split_at(len);
        InOut::in_place(earlier).reduce(later.shared(), op, Side::Later);
    }
    link.send_copy(rank + 1, totals.shared().part(0..kept * len))
}

async fn doubling(
    link: &Link<'_>,
    chunk: &mut InOut<'_>,
    op: &'static Reduction,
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
