//! Barrier, by dissemination (Hensgen, Finkel and Manber, 1988): in round k each rank signals the one
//! 2^k ahead and hears from the one 2^k behind. It takes ⌈log2 P⌉ rounds.
//!
//! When ranks share cores every round costs a switch of all threads, so the signals go up and down
//! a wide tree instead.

use super::broadcast::WideTree;
use crate::Result;
use crate::engine::{Link, Sink, SliceMut, Step};

/// The step of two ranks.
#[inline(always)]
pub(crate) fn barrier_step() -> Step<'static> {
    Step::swap(Sink::copy(SliceMut::new::<u8>(&mut [])))
}

pub(crate) async fn barrier(link: &Link<'_>) -> Result<()> {
    let (rank, size) = (link.rank(), link.size());
    if link.is_crowded() && size > 2 {
        return up_and_down(link).await;
    }
    let wrap = |rank: usize| if rank < size { rank } else { rank - size };
    let mut distance = 1;
    while distance < size {
        link.notify(wrap(rank + distance))?;
        link.notified(wrap(rank + size - distance)).await?;
        distance *= 2;
    }
    Ok(())
}

async fn up_and_down(link: &Link<'_>) -> Result<()> {
    let tree = WideTree::new(link, 0);
    for child in tree.children() {
        link.notified(child).await?;
    }
    if let Some(parent) = tree.parent() {
        link.notify(parent)?;
        link.notified(parent).await?;
    }
    tree.children().rev().try_for_each(|child| link.notify(child))
}
