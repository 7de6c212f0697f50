//! Allreduce between two ranks, which is also the last step of the larger algorithms.

use std::future::Ready;

use reducible_macros::inline_future;

use super::chunks::{chunks, elements_in};
use super::thresholds::{
    PIECES_AHEAD, SWAPPED_BYTES, SWAPPED_BYTES_BETWEEN_HOSTS, SWAPPED_BYTES_IF_COSTLY,
    SWAPPED_BYTES_TO_SAVE_A_HANDSHAKE, SWAPPED_PIECE_BYTES,
};
use crate::Result;
use crate::buffer::{InOut, Sink};
use crate::op::Reduction;
use crate::p2p::Link;

/// Whether both ranks should do all the work, for the sake of meeting only once.
#[inline(always)]
pub(super) fn is_short(bytes: usize, op: &Reduction) -> bool {
    bytes <= if op.costly { SWAPPED_BYTES_IF_COSTLY } else { SWAPPED_BYTES }
}

/// Swaps short buffers, and reduces on both sides.
#[inline_future]
pub(super) async fn swap(
    link: &Link<'_>,
    peer: usize,
    buffer: InOut<'_>,
    op: &Reduction,
) -> Result<()> {
    link.send_copy(peer, buffer.input())?;
    link.recv_reduce(peer, buffer, op).await.map(drop)
}

/// Gives both ranks `op(lower rank's input, higher rank's input)`.
pub(super) async fn reduce_both(
    link: &Link<'_>,
    peer: usize,
    mut buffer: InOut<'_>,
    op: &Reduction,
) -> Result<()> {
    let on_host = link.is_on_host(peer);
    let is_swapped_between_hosts = |bytes| {
        let handshakes = 2 * link.frame_bytes(peer) + 1..=SWAPPED_BYTES_TO_SAVE_A_HANDSHAKE;
        bytes <= SWAPPED_BYTES_BETWEEN_HOSTS || !op.costly && handshakes.contains(&bytes)
    };
    if is_short(buffer.bytes(), op) || !on_host && is_swapped_between_hosts(buffer.bytes()) {
        return swap(link, peer, buffer, op).await;
    }
    let piece_bytes = on_host.then(|| piece_bytes(link, peer, buffer.bytes(), op)).flatten();
    if let Some(bytes) = piece_bytes
        && let Some(answer) = link.decline_one_pass(peer, &buffer)?
    {
        return swap_in_pieces(link, peer, (buffer, bytes), Some(answer), op).await;
    }
    if on_host && link.try_reduce_in_one_pass(peer, buffer.reborrow(), op).await? {
        Ok(())
    } else if let Some(bytes) = piece_bytes {
        swap_in_pieces(link, peer, (buffer, bytes), None::<Ready<_>>, op).await
    } else {
        halve(link, peer, buffer.reborrow(), op).await?;
        join(link, peer, buffer).await
    }
}

/// The size of the pieces in which two ranks of a host swap buffers that they can't lend, unless they halve.
fn piece_bytes(link: &Link<'_>, peer: usize, bytes: usize, op: &Reduction) -> Option<usize> {
    // Halving through the ring takes two more meetings.
    let is_swapped =
        bytes <= SWAPPED_BYTES || !op.costly && op.element.size <= *SWAPPED_PIECE_BYTES.start();
    is_swapped.then(|| {
        (bytes / 8)
            .clamp(*SWAPPED_PIECE_BYTES.start(), *SWAPPED_PIECE_BYTES.end())
            .min(link.frame_bytes(peer))
    })
}

/// The peer's `answer` comes before its first piece.
async fn swap_in_pieces(
    link: &Link<'_>,
    peer: usize,
    (mut buffer, bytes): (InOut<'_>, usize),
    mut answer: Option<impl Future<Output = Result<()>>>,
    op: &Reduction,
) -> Result<()> {
    let pieces = chunks(buffer.len(), elements_in(bytes, op.element));
    let mut to_send = pieces.clone();
    for (index, piece) in pieces.enumerate() {
        for ahead in to_send.by_ref().take(if index == 0 { PIECES_AHEAD } else { 1 }) {
            link.send_copy(peer, buffer.input().part(ahead))?;
        }
        if let Some(answer) = answer.take() {
            answer.await?;
        }
        link.recv_reduce(peer, buffer.part(piece), op).await?;
    }
    Ok(())
}

/// The half that this rank keeps, and the half that `peer` does. The lower rank has the lower half.
fn halves<'a>(link: &Link<'_>, peer: usize, buffer: InOut<'a>) -> (InOut<'a>, InOut<'a>) {
    let middle = buffer.len() / 2;
    let (low, high) = buffer.split_at(middle);
    if link.rank() < peer { (low, high) } else { (high, low) }
}

/// Leaves in each rank's output its half of the result.
pub(super) async fn halve(
    link: &Link<'_>,
    peer: usize,
    buffer: InOut<'_>,
    op: &Reduction,
) -> Result<()> {
    let (kept, given) = halves(link, peer, buffer);
    let send = link.send(peer, given.into_input());
    link.recv_reduce(peer, kept, op).await?;
    send.await.map(drop)
}

/// Swaps the halves of the output that [`halve`] left.
pub(super) async fn join(link: &Link<'_>, peer: usize, buffer: InOut<'_>) -> Result<()> {
    let (mut kept, mut given) = halves(link, peer, buffer);
    let kept = kept.output();
    let send = link.send(peer, kept.shared());
    link.post(peer, Sink::copy(given.output())).await?;
    send.await.map(drop)
}
