//! The channels on which long messages cross to one other host.
//!
//! A channel may be used again only once the receiver has collected what was shipped on it. In general
//! a message has the channel of its transfer, and ends synchronously. That acknowledgement would be a
//! large part of the cost of a few short pieces. Such a message borrows one of a few *spare* channels,
//! which the receiver gives back several at a time.

use crate::transport::CHANNELS;

/// They also bound what MPI must buffer for a slow receiver.
const SPARE: u32 = 12;
/// Transfers with lower numbers have channels of their own.
pub(crate) const FIRST_SPARE: usize = CHANNELS - SPARE as usize;

/// Sets of spare channels, a bit each.
#[derive(Default)]
pub(super) struct SpareChannels {
    lent: u64,
    /// The peer's, which this rank has cleared and not yet given back.
    cleared: u64,
}

impl SpareChannels {
    /// A channel that nothing is using, if there is one.
    pub fn next_free(&self) -> Option<usize> {
        let first = self.lent.trailing_ones();
        (first < SPARE).then_some(FIRST_SPARE + first as usize)
    }

    pub fn lend(&mut self, channel: usize) {
        self.lent |= bit(channel);
    }

    pub fn take_back(&mut self, set: u64) {
        self.lent &= !set;
    }

    /// Notes that all has been collected from a channel of the peer's. Gives a set to return to it.
    pub fn clear(&mut self, channel: usize) -> Option<u64> {
        self.cleared |= bit(channel);
        (self.cleared.count_ones() >= SPARE * 2 / 3).then(|| std::mem::take(&mut self.cleared))
    }
}

/// It is zero for a channel that is not spare.
fn bit(channel: usize) -> u64 {
    channel.checked_sub(FIRST_SPARE).map_or(0, |index| 1 << index)
}
