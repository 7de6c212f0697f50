//! Gather and scatter. Short, even blocks of many ranks, or of several hosts, are [relayed](relayed).
//! Others go straight between the root and each rank, so each block moves once. The ranks of the root's
//! host write long, even blocks into its buffer themselves, all at once.

use reducible_macros::inline_future;

use super::counts::{Blocks, others};
use super::thresholds::WRITTEN_BLOCK_BYTES;
use super::{Hierarchy, relayed};
use crate::Result;
use crate::buffer::{Slice, SliceMut};
use crate::element::ElementType;
use crate::p2p::Link;

/// Whether [`gather`] lends the root's buffer for even blocks of this length.
#[inline(always)]
fn is_written_to_root(count: usize, element: &ElementType) -> bool {
    count * element.size > WRITTEN_BLOCK_BYTES
}

/// With no `send`, the root's block is in place, and another rank's block is all of `recv`.
#[inline_future]
pub(crate) async fn gather(
    link: &Link<'_>,
    hierarchy: &Hierarchy,
    send: Option<Slice<'_>>,
    mut recv: SliceMut<'_>,
    blocks: Blocks<'_>,
    root: usize,
) -> Result<()> {
    if let Some(route) = relayed::Route::of(link, hierarchy, blocks, recv.element(), root) {
        return route.gather(send, recv).await;
    }
    if let Blocks::Even(count) = blocks
        && is_written_to_root(count, recv.element())
    {
        return if link.rank() == root {
            link.take_deposits(send, recv).await
        } else {
            link.deposit(root, send.unwrap_or(recv.shared())).await
        };
    }
    if link.rank() != root {
        return link.send(root, send.unwrap_or(recv.shared())).await.map(drop);
    }
    if let Some(send) = send {
        recv.part(blocks.range(root)).copy_from(send);
    }
    for peer in others(root, link.size()) {
        link.recv(peer, recv.part(blocks.range(peer))).await?;
    }
    Ok(())
}

/// The blocks that the root scatters, and the room for its own unless that stays in place.
#[inline(always)]
fn at_the_root<'a>(
    send: Option<Slice<'a>>,
    recv: SliceMut<'a>,
) -> (Slice<'a>, Option<SliceMut<'a>>) {
    match send {
        Some(send) => (send, Some(recv)),
        None => (recv.into_shared(), None),
    }
}

/// With no `send`, the root's `recv` holds every block and stays as it is.
#[inline_future]
pub(crate) async fn scatter(
    link: &Link<'_>,
    hierarchy: &Hierarchy,
    send: Option<Slice<'_>>,
    blocks: Blocks<'_>,
    recv: SliceMut<'_>,
    root: usize,
) -> Result<()> {
    let route = relayed::Route::of(link, hierarchy, blocks, recv.element(), root);
    if link.rank() != root {
        return match route {
            Some(route) => route.scatter(None, Some(recv)).await,
            None => link.recv(root, recv).await.map(drop),
        };
    }
    let (all, own) = at_the_root(send, recv);
    if let Some(route) = route {
        return route.scatter(Some(all), own).await;
    }
    let sends =
        link.send_each(others(root, link.size()).map(|peer| (peer, all.part(blocks.range(peer)))))?;
    if let Some(mut own) = own {
        own.copy_from(all.part(blocks.range(root)));
    }
    sends.finish().await
}
