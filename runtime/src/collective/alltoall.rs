//! Alltoall.
//!
//! Short, even blocks of many ranks take ⌈log2 P⌉ steps, by Bruck and others (1997): in step k a block
//! moves 2^k ranks ahead if that bit is set in the distance to its destination.
//!
//! Other blocks go directly. Ranks whose numbers have the sum s meet in step s, so a rank that works in
//! place can swap with one peer at a time, through one chunk of scratch memory. Many ranks with uneven
//! blocks first compare their counts, in ⌈log2 P⌉ steps, and then skip the empty blocks.

use std::ops::Range;

use super::chunks::{CHUNK_BYTES, elements_in};
use super::counts::{Blocks, FEW_RANKS, wrap};
use crate::Result;
use crate::buffer::{Scratch, Sink, Slice, SliceMut, pooled};
use crate::p2p::{Link, Transfers};

/// Above this, moving a block log2 P / 2 times costs more than a message of its own.
const SHORT_BLOCK_BYTES: usize = 256;
/// Above this many ranks, comparing counts costs less than the empty messages that it can save.
const MANY_RANKS: usize = 16;

/// Whether even blocks of so many bytes take log P steps on `size` ranks.
#[inline(always)]
pub(crate) fn is_short_alltoall(size: usize, block_bytes: usize) -> bool {
    size > FEW_RANKS && block_bytes <= SHORT_BLOCK_BYTES
}

/// With no `send`, each block of `recv` is sent and then replaced.
#[inline(always)]
pub(crate) async fn alltoall(
    link: &Link<'_>,
    send: Option<(Slice<'_>, Blocks<'_>)>,
    mut recv: SliceMut<'_>,
    blocks: Blocks<'_>,
) -> Result<()> {
    let (rank, size) = (link.rank(), link.size());
    let mut meeting = Meeting::Always;
    if size > FEW_RANKS {
        match blocks {
            Blocks::Even(count) if is_short_alltoall(size, count * recv.element().size) => {
                return pooled(|| bruck(link, send.map(|send| send.0), recv, count)).await;
            }
            Blocks::Even(_) => {}
            Blocks::Uneven(_) => {
                let sent = send.map_or(blocks, |send| send.1);
                let counts = |peer| (sent.range(peer).len(), blocks.range(peer).len());
                meeting = Meeting::agree(link, counts).await?;
            }
        }
    }
    let mut step = elements_in(link.moved_chunk_bytes(CHUNK_BYTES), recv.element());
    if link.spans_hosts()
        && matches!(blocks, Blocks::Even(count) if count >= step)
        && !is_any_in_place(link, send).await?
    {
        // The pieces of one message have their handshakes together.
        step = usize::MAX;
    }
    let Some((send, sent)) = send else {
        return pooled(|| swap_in_place(link, recv, blocks, meeting, step)).await;
    };
    let mut own = Some(send.part(sent.range(rank)));
    if let Some(own) = own.take_if(|_| link.copies_first()) {
        recv.part(blocks.range(rank)).copy_from(own);
    }
    let mut sends = Transfers::default();
    for peer in partners(rank, size) {
        for piece in meeting.pieces(sent.range(peer), step) {
            sends.push(link.send(peer, send.part(piece)))?;
        }
    }
    link.announce(&sends);
    if let Some(own) = own {
        recv.part(blocks.range(rank)).copy_from(own);
    }
    for peer in partners(rank, size) {
        // Every piece is accepted before the first ends, so that a stream never pauses.
        let (mut rest, mut receives) = (recv.part(blocks.range(peer)), Transfers::default());
        for piece in meeting.pieces(blocks.range(peer), step) {
            let head;
            (head, rest) = rest.split_at(piece.len());
            receives.push(if piece.len() < step {
                link.recv(peer, head)
            } else {
                link.post(peer, Sink::copy(head))
            })?;
        }
        receives.finish().await?;
    }
    sends.finish().await
}

async fn is_any_in_place(link: &Link<'_>, send: Option<impl Sized>) -> Result<bool> {
    let (own, mut any) = ([send.is_none()], send.is_none());
    partners(link.rank(), link.size())
        .try_for_each(|peer| link.send_copy(peer, Slice::new(&own)))?;
    for peer in partners(link.rank(), link.size()) {
        let mut theirs = [false];
        link.recv(peer, SliceMut::new(&mut theirs)).await?;
        any |= theirs[0];
    }
    Ok(any)
}

/// The other ranks, in the order in which this one meets them.
#[inline(always)]
pub(super) fn partners(rank: usize, size: usize) -> impl Iterator<Item = usize> {
    (size - rank..2 * size - rank)
        .map(move |peer| wrap(peer, size))
        .filter(move |&peer| peer != rank)
}

/// Ends the job unless `peer` sends as many elements as this rank expects.
pub(super) fn check_count(
    link: &Link<'_>,
    peer: usize,
    sent: usize,
    expected: usize,
) -> Result<()> {
    if sent == expected {
        return Ok(());
    }
    let [rank, peer] = [link.rank(), peer].map(|rank| link.world_rank(rank));
    Err(link.disagreement(format_args!(
        "rank {rank} expects {expected} elements from rank {peer}, which sent {sent}"
    )))
}

/// Whether an empty block is a message.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Meeting {
    /// It is, so that its receiver can check its length.
    Always,
    /// It is not, as the counts have been compared.
    WithData,
}

impl Meeting {
    /// `counts` gives the elements that this rank sends to a peer, and those that it expects from it.
    pub async fn agree(link: &Link<'_>, counts: impl Fn(usize) -> (usize, usize)) -> Result<Self> {
        let (size, element) = (link.size(), Slice::new::<usize>(&[]).element());
        if size <= MANY_RANKS {
            return Ok(Self::Always);
        }
        let mut scratch = Scratch::for_elements(element, size)?;
        let mut table = scratch.elements(element, size);
        for peer in 0..size {
            table.part(peer..peer + 1).copy_from(Slice::new(&[counts(peer).0]));
        }
        bruck(link, None, table.reborrow(), 1).await?;
        for peer in 0..size {
            let mut sent = [0_usize];
            SliceMut::new(&mut sent).copy_from(table.shared().part(peer..peer + 1));
            check_count(link, peer, sent[0], counts(peer).1)?;
        }
        Ok(Self::WithData)
    }

    #[inline(always)]
    pub fn needs(self, count: usize) -> bool {
        count > 0 || self == Self::Always
    }

    /// The messages of a block. The last is shorter than `step`, if need be empty, so that blocks of
    /// different lengths can't match.
    #[inline(always)]
    fn pieces(self, block: Range<usize>, step: usize) -> impl Iterator<Item = Range<usize>> {
        let mut next = self.needs(block.len()).then_some(block.start);
        std::iter::from_fn(move || {
            let start = next?;
            let len = step.min(block.end - start);
            next = (len == step).then_some(start + len);
            Some(start..start + len)
        })
    }
}

async fn swap_in_place(
    link: &Link<'_>,
    mut buffer: SliceMut<'_>,
    blocks: Blocks<'_>,
    meeting: Meeting,
    step: usize,
) -> Result<()> {
    let element = buffer.element();
    let mut scratch = Scratch::for_elements(element, step.min(buffer.len()))?;
    for peer in partners(link.rank(), link.size()) {
        for piece in meeting.pieces(blocks.range(peer), step) {
            let mut leaving = scratch.elements(element, piece.len());
            leaving.copy_from(buffer.shared().part(piece.clone()));
            let send = link.send(peer, leaving.shared());
            link.recv(peer, buffer.part(piece)).await?;
            send.await?;
        }
    }
    Ok(())
}

async fn bruck(
    link: &Link<'_>,
    send: Option<Slice<'_>>,
    mut recv: SliceMut<'_>,
    count: usize,
) -> Result<()> {
    let (rank, size, element, len) = (link.rank(), link.size(), recv.element(), recv.len());
    let half = size / 2 * count;
    let mut scratch = Scratch::for_elements(element, len.saturating_add(2 * half))?;
    let (mut held, rest) = scratch.elements(element, len.saturating_add(2 * half)).split_at(len);
    let (mut leaving, mut arriving) = rest.split_at(half);
    // Block i of `held` has i ranks to go.
    let (own, all) = (rank * count, send.unwrap_or(recv.shared()));
    held.part(0..len - own).copy_from(all.part(own..len));
    held.part(len - own..len).copy_from(all.part(0..own));
    for distance in (0..size.next_power_of_two().ilog2()).map(|level| 1 << level) {
        // Each run of blocks that move, and its place in the message.
        let runs = (distance..size).step_by(2 * distance).enumerate().map(|(run, first)| {
            let (start, len) = (run * distance * count, distance.min(size - first) * count);
            (first * count..first * count + len, start..start + len)
        });
        let mut end = 0;
        for (run, place) in runs.clone() {
            end = place.end;
            leaving.part(place).copy_from(held.shared().part(run));
        }
        let send = link.send(wrap(rank + distance, size), leaving.shared().part(0..end));
        link.recv(wrap(rank + size - distance, size), arriving.part(0..end)).await?;
        send.await?;
        runs.for_each(|(run, place)| held.part(run).copy_from(arriving.shared().part(place)));
    }
    let blocks = Blocks::Even(count);
    for distance in 0..size {
        let source = wrap(rank + size - distance, size);
        recv.part(blocks.range(source)).copy_from(held.shared().part(blocks.range(distance)));
    }
    Ok(())
}
