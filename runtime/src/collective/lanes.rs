//! Long reductions on several hosts. Each host [halves](super::halving) the buffer, and every segment
//! crosses the network in a lane of its own, so all ranks share the traffic. A rank of a smaller host has
//! a longer segment, and serves several lanes in turn.
//!
//! ```text
//! host A:  0   1   2   3
//!          │   │   │   │
//! host B:  4   5   4   5
//! ```

use super::halving::Halving;
use super::hierarchy::Grouping;
use super::thresholds::{LANE_BYTES, LONG_BYTES};
use crate::Result;
use crate::buffer::{InOut, Scratch};
use crate::element::ElementType;
use crate::op::Reduction;
use crate::p2p::Link;

/// Whether the segments of a buffer are worth their own messages between hosts.
pub(super) fn are_worthwhile(grouping: &Grouping, bytes: usize) -> bool {
    let [least, most] = grouping.sizes().map(usize::ilog2);
    bytes >> most >= LANE_BYTES || least == most && bytes > LONG_BYTES
}

/// The shortest buffer for which they are on any hosts.
pub(super) fn least_bytes(grouping: &Grouping) -> usize {
    LANE_BYTES << grouping.sizes()[1].ilog2()
}

/// Reduces within the host by `halving`, and then gives `cross` each of this rank's lanes with its segment.
pub(super) async fn reduce(
    link: &Link<'_>,
    (grouping, halving): (&Grouping, &Halving<'_>),
    buffer: &mut InOut<'_>,
    op: &Reduction,
    cross: impl AsyncFn(&Link<'_>, InOut<'_>) -> Result<()>,
) -> Result<()> {
    if halving.reduce(buffer, op).await?.is_none() {
        return Ok(());
    }
    let (hosts, (host, _)) = (grouping.group_count(), grouping.locate(link.rank()));
    let mut scratch = Scratch::for_elements(ElementType::of::<u32>(), hosts)?;
    let team = scratch.values::<u32>();
    for (index, segment) in halving.finer_segments(grouping.sizes()[1].ilog2()) {
        let holders = grouping.one_of_each(link, |size| index % (1 << size.ilog2()));
        team.iter_mut().zip(holders).for_each(|(place, holder)| *place = holder);
        cross(&link.among(team, host), buffer.part(segment)).await?;
    }
    Ok(())
}
