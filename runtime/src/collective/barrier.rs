//! Barrier, by dissemination (Hensgen, Finkel and Manber, 1988): in round k each rank signals the one
//! 2^k ahead and hears from the one 2^k behind. It takes ⌈log2 P⌉ rounds.
//!
//! When ranks share cores every round costs a switch of all threads, so the signals go up and down
//! a wide tree instead. On several hosts they go up and down such a tree within each host, and only the
//! leaders cross the network.

use reducible_macros::inline_future;

use super::Hierarchy;
use super::broadcast::WideTree;
use super::counts::wrap;
use super::hierarchy::Grouping;
use crate::Result;
use crate::p2p::Link;

#[inline_future]
pub(crate) async fn barrier(link: &Link<'_>, hierarchy: &Hierarchy) -> Result<()> {
    match hierarchy.by_host() {
        None => flat(link).await,
        Some(grouping) => by_hosts(link, grouping).await,
    }
}

async fn by_hosts(link: &Link<'_>, grouping: &Grouping) -> Result<()> {
    let group = grouping.group(link);
    arrive(&group).await?;
    if let Some(leaders) = grouping.leaders(link) {
        flat(&leaders).await?;
    }
    release(&group)
}

#[inline_future]
async fn flat(link: &Link<'_>) -> Result<()> {
    let (rank, size) = (link.rank(), link.size());
    if link.is_oversubscribed() && size > 2 {
        arrive(link).await?;
        return release(link);
    }
    let mut distance = 1;
    while distance < size {
        link.notify(wrap(rank + distance, size))?;
        link.notified(wrap(rank + size - distance, size)).await?;
        distance *= 2;
    }
    Ok(())
}

/// It ends on rank 0 once all have come, and on another rank once its parent [`release`]s it.
async fn arrive(link: &Link<'_>) -> Result<()> {
    let tree = WideTree::new(link, 0);
    for child in tree.children() {
        link.notified(child).await?;
    }
    if let Some(parent) = tree.parent() {
        link.notify(parent)?;
        link.notified(parent).await?;
    }
    Ok(())
}

fn release(link: &Link<'_>) -> Result<()> {
    WideTree::new(link, 0).children().rev().try_for_each(|child| link.notify(child))
}
