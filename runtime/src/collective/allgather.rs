//! Allgather.
//!
//! | Case | Algorithm | Steps a rank |
//! |---|---|---|
//! | Few ranks | Each sends its block to every other | 1 |
//! | Short blocks | Bruck and others (1997): pass all that you hold to the rank 1, 2, 4, ... behind | ⌈log2 P⌉ |
//! | Long blocks | A ring, with no scratch memory | P - 1 |
//!
//! On several hosts, short blocks cross only between the hosts' leaders, and the ring visits the ranks
//! host by host. Either way a block enters a host once.

use reducible_macros::inline_future;

use super::Hierarchy;
use super::broadcast::down_the_tree;
use super::counts::{Blocks, others, wrap};
use super::hierarchy::{Grouping, circle, position_of};
use super::thresholds::{ALLGATHER_BLOCK_BYTES, FEW_RANKS};
use crate::Result;
use crate::buffer::{Scratch, Slice, SliceMut, pooled};
use crate::p2p::Link;

/// With no `send`, this rank's block is in place.
#[inline_future]
pub(crate) async fn allgather(
    link: &Link<'_>,
    hierarchy: &Hierarchy,
    send: Option<Slice<'_>>,
    mut recv: SliceMut<'_>,
    blocks: Blocks<'_>,
) -> Result<()> {
    let (rank, size) = (link.rank(), link.size());
    if size > FEW_RANKS || hierarchy.by_host().is_some() {
        if let Some(send) = send {
            recv.part(blocks.range(rank)).copy_from(send);
        }
        return pooled(|| pass_on(link, hierarchy.by_host(), recv, blocks)).await;
    }
    let place = blocks.range(rank);
    let (mut before, rest) = recv.split_at(place.start);
    let (mut own, mut after) = rest.split_at(place.len());
    let sends = match send {
        Some(send) if link.copies_first() => {
            own.copy_from(send);
            link.send_each(others(rank, size).map(|peer| (peer, send)))?
        }
        Some(send) => {
            let sends = link.send_each(others(rank, size).map(|peer| (peer, send)))?;
            own.copy_from(send);
            sends
        }
        None => link.send_each(others(rank, size).map(|peer| (peer, own.shared())))?,
    };
    for peer in others(rank, size).rev() {
        let range = blocks.range(peer);
        let block = match range.start.checked_sub(place.end) {
            Some(start) => after.part(start..start + range.len()),
            None => before.part(range),
        };
        link.recv(peer, block).await?;
    }
    sends.finish().await
}

async fn pass_on(
    link: &Link<'_>,
    grouping: Option<&Grouping>,
    mut recv: SliceMut<'_>,
    blocks: Blocks<'_>,
) -> Result<()> {
    let (rank, size, element) = (link.rank(), link.size(), recv.element());
    let total = blocks.total(size);
    if total * element.size > ALLGATHER_BLOCK_BYTES * size {
        return ring(link, grouping, recv, blocks).await;
    }
    let count = |rank| blocks.range(rank).len();
    let mut scratch = Scratch::for_elements(element, total)?;
    let mut held = scratch.elements(element, total);
    held.part(0..count(rank)).copy_from(recv.shared().part(blocks.range(rank)));
    let mut first = rank;
    if let Some(grouping) = grouping {
        let (group, host) = (grouping.group(link), grouping.locate(rank).0);
        let counts_on = |host| grouping.ranks_in(host).iter().map(|&rank| count(rank as usize));
        first = grouping.ranks_in(host)[0] as usize;
        if let Some(leaders) = grouping.leaders(link) {
            let mut end = count(rank);
            for (member, count) in counts_on(host).enumerate().skip(1) {
                group.recv(member, held.part(end..end + count)).await?;
                end += count;
            }
            bruck(&leaders, held.reborrow(), |host| counts_on(host).sum()).await?;
        } else {
            group.send(0, held.shared().part(0..count(rank))).await?;
        }
        down_the_tree(&group, held.reborrow(), 0).await?;
    } else {
        bruck(link, held.reborrow(), count).await?;
    }
    let mut end = 0;
    for owner in circle(grouping, position_of(grouping, first), size).take(size) {
        recv.part(blocks.range(owner)).copy_from(held.shared().part(end..end + count(owner)));
        end += count(owner);
    }
    Ok(())
}

/// `held` starts with this rank's block. Afterwards the blocks of the ranks after it follow.
async fn bruck(
    link: &Link<'_>,
    mut held: SliceMut<'_>,
    count: impl Fn(usize) -> usize,
) -> Result<()> {
    let (rank, size) = (link.rank(), link.size());
    let len = |first, blocks| (first..first + blocks).map(|peer| count(wrap(peer, size))).sum();
    let (mut distance, mut end) = (1, count(rank));
    while distance < size {
        let blocks = distance.min(size - distance);
        let arriving: usize = len(rank + distance, blocks);
        let (full, mut rest) = held.reborrow().split_at(end);
        let leaving = full.shared().part(0..len(rank, blocks));
        let send = link.send(wrap(rank + size - distance, size), leaving);
        link.recv(wrap(rank + distance, size), rest.part(0..arriving)).await?;
        send.await?;
        (distance, end) = (distance * 2, end + arriving);
    }
    Ok(())
}

async fn ring(
    link: &Link<'_>,
    grouping: Option<&Grouping>,
    mut recv: SliceMut<'_>,
    blocks: Blocks<'_>,
) -> Result<()> {
    let (rank, size) = (link.rank(), link.size());
    let ahead = || circle(grouping, position_of(grouping, rank), size).take(size);
    let (next, previous) = (ahead().nth(1).unwrap_or(rank), ahead().last().unwrap_or(rank));
    for (leaving, arriving) in ahead().zip(ahead().skip(1)) {
        let [from, to] = blocks.pair_of(recv.reborrow(), [leaving, arriving]);
        let send = link.send(previous, from.shared());
        link.recv(next, to).await?;
        send.await?;
    }
    Ok(())
}
