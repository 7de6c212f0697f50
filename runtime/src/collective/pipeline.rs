//! Broadcast of a long buffer, in pieces that follow each other down a binary tree. No rank sends the
//! buffer more than twice, and it enters each host once.
//!
//! The hosts form one binary tree. In each, the first two ranks feed its two child hosts, and the rest
//! form a tree of their own.
//!
//! ```text
//! host A:  0 ──▶ 1 ──▶ 2 ─┬─▶ 3 ──▶ 5
//!          │     │        └─▶ 4
//!          ▼     ▼
//!     host B     host C
//! ```

use super::chunks::{chunks, elements_in};
use super::counts::wrap;
use super::hierarchy::Grouping;
use super::thresholds::{CHUNK_BYTES, PIPELINE_PIECES_PER_LEVEL};
use crate::Result;
use crate::buffer::SliceMut;
use crate::p2p::Link;

/// A rank's parent and children.
fn relatives(
    grouping: Option<&Grouping>,
    [rank, size, root]: [usize; 3],
) -> (Option<usize>, [Option<usize>; 2]) {
    // Hosts, and the ranks of the root's host, are counted from the root.
    let locate = |rank| grouping.map_or((0, rank), |grouping| grouping.locate(rank));
    let (hosts, (root_host, root_index)) =
        (grouping.map_or(1, Grouping::group_count), locate(root));
    let ranks_on = |host| grouping.map(|grouping| grouping.ranks_in(wrap(root_host + host, hosts)));
    let size_of = |host| ranks_on(host).map_or(size, <[u32]>::len);
    let entry_of = |host| if host == 0 { root_index } else { 0 };
    let rank_at = |host, place| {
        let index = wrap(entry_of(host) + place, size_of(host));
        ranks_on(host).map_or(index, |ranks| ranks[index] as usize)
    };
    let feeder = |child_host: usize| ((child_host - 1) % 2).min(size_of((child_host - 1) / 2) - 1);

    let host = wrap(locate(rank).0 + hosts - root_host, hosts);
    let place = wrap(locate(rank).1 + size_of(host) - entry_of(host), size_of(host));
    let child_hosts = 2 * host + 1..hosts.min(2 * host + 3);
    let top = child_hosts.len().min(size_of(host) - 1);
    let parent = match place {
        0 => (host > 0).then(|| rank_at((host - 1) / 2, feeder(host))),
        _ if place <= top => Some(rank_at(host, place - 1)),
        _ => Some(rank_at(host, top + (place - top - 1) / 2)),
    };
    let below =
        if place < top { place + 1..place + 2 } else { 2 * place - top + 1..2 * place - top + 3 };
    let mut children = child_hosts
        .filter(|&child| feeder(child) == place)
        .map(|child| rank_at(child, 0))
        .chain(below.filter(|&child| child < size_of(host)).map(|child| rank_at(host, child)));
    (parent, [children.next(), children.next()])
}

pub(super) async fn broadcast(
    link: &Link<'_>,
    grouping: Option<&Grouping>,
    buffer: SliceMut<'_>,
    root: usize,
) -> Result<()> {
    let (parent, children) = relatives(grouping, [link.rank(), link.size(), root]);
    let forwarding_levels = link.size().ilog2().saturating_sub(1) as usize;
    let step = match buffer.bytes().checked_div(PIPELINE_PIECES_PER_LEVEL * forwarding_levels) {
        Some(bytes) => bytes.clamp(CHUNK_BYTES / 2, link.moved_chunk_bytes(CHUNK_BYTES)),
        None => usize::MAX,
    };
    let (pieces, mut rest) = (chunks(buffer.len(), elements_in(step, buffer.element())), buffer);
    let mut sends = [None, None];
    for range in pieces {
        let mut piece;
        (piece, rest) = rest.split_at(range.len());
        if let Some(parent) = parent {
            link.recv(parent, piece.reborrow()).await?;
        }
        let piece = piece.into_shared();
        let started = children.map(|child| child.map(|child| link.send(child, piece)));
        for send in std::mem::replace(&mut sends, started).into_iter().flatten() {
            send.await?;
        }
    }
    for send in sends.into_iter().flatten() {
        send.await?;
    }
    Ok(())
}
