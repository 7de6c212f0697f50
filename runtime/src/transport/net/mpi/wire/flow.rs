//! Flow control, since MPI buffers short messages without limit.
//!
//! A *flow* is the messages to one peer on one lane. Once it has spent its *credit*, a send is
//! synchronous, and the flow gets no further than as much again until that has been received. So a
//! receiver's MPI holds at most twice the credit of each flow, and two messages.
//!
//! A receiver has one budget for all its flows. Half is split evenly. From the other half it *grants*
//! more credit to the peers that turn out to send it much, as neighbours do in a job of any size.

use rustc_hash::FxHashMap;

use crate::transport::{Handover, Lane};

/// The most unfinished sends of a flow.
const MAX_IN_FLIGHT: u32 = 32;
/// What a rank's MPI may hold of messages that the rank has not taken.
const BUDGET_BYTES: usize = 64 << 20;
/// Half the budget, as credit: each of two lanes may hold twice a peer's.
const POOL_BYTES: usize = BUDGET_BYTES / 2 / 4;
/// The least lets a few short messages go without a wait. More than the most gains no speed.
const CREDIT_BYTES: std::ops::RangeInclusive<usize> = 4 << 10..=2 << 20;
/// A grant takes at most one part in this many of what is left.
const GRANT_PARTS: usize = 16;
/// What MPI is taken to spend on buffering a message, beyond its bytes.
const OVERHEAD_BYTES: usize = 1 << 10;

#[derive(Clone, Copy, Default)]
struct Flow {
    in_flight: u32,
    synchronous_in_flight: u32,
    /// The cost of the messages since the last synchronous one.
    unconfirmed: usize,
}

#[derive(Default)]
struct Peer {
    flows: [Flow; Lane::ALL.len()],
    /// The credit that the peer has granted.
    granted: usize,
    /// The cost of what it has sent.
    received: usize,
}

/// One rank's flows. A peer takes memory once the two have talked.
#[derive(Default)]
pub(super) struct Flows {
    peers: FxHashMap<usize, Peer>,
    even_credit: usize,
    pool: usize,
}

impl Flows {
    pub fn new(ranks: usize) -> Self {
        let even_credit = (POOL_BYTES / ranks).clamp(*CREDIT_BYTES.start(), *CREDIT_BYTES.end());
        Self { peers: FxHashMap::default(), even_credit, pool: POOL_BYTES }
    }

    #[inline]
    pub fn has_room(&self, peer: usize, lane: Lane) -> bool {
        self.peers.get(&peer).is_none_or(|peer| {
            let (flow, credit) = (peer.flows[lane as usize], peer.granted.max(self.even_credit));
            flow.in_flight < MAX_IN_FLIGHT
                && (flow.synchronous_in_flight == 0 || flow.unconfirmed < credit)
        })
    }

    /// Counts a message of `len` bytes, and says how it must be sent.
    #[inline]
    pub fn charge(&mut self, peer: usize, lane: Lane, len: usize) -> Handover {
        let peer = self.peers.entry(peer).or_default();
        let flow = &mut peer.flows[lane as usize];
        flow.unconfirmed += len + OVERHEAD_BYTES;
        if flow.unconfirmed < peer.granted.max(self.even_credit) || flow.synchronous_in_flight > 0 {
            return Handover::Standard;
        }
        flow.unconfirmed = 0;
        Handover::Synchronous
    }

    /// Counts a message from `peer`. Gives the log2 of the credit to grant it, at most once.
    #[inline]
    pub fn note_arrival(&mut self, peer: usize, len: usize) -> Option<u8> {
        let bits = (self.pool / GRANT_PARTS)
            .checked_ilog2()
            .filter(|bits| 1 << bits > self.even_credit)?;
        let (received, much) =
            (&mut self.peers.entry(peer).or_default().received, 8 * self.even_credit);
        let before = std::mem::replace(received, received.saturating_add(len + OVERHEAD_BYTES));
        (before < much && *received >= much).then(|| {
            self.pool -= 1 << bits;
            bits as u8
        })
    }

    pub fn accept_grant(&mut self, peer: usize, bits: u8) {
        self.peers.entry(peer).or_default().granted =
            1 << CREDIT_BYTES.end().ilog2().min(bits.into());
    }

    /// The flows on `lanes` in which messages have gone since the last synchronous one. The caller sends
    /// another in each.
    pub fn take_unconfirmed(&mut self, lanes: &[Lane]) -> Vec<(usize, Lane)> {
        let mut found = Vec::new();
        for (&rank, peer) in &mut self.peers {
            let take =
                |lane: &&Lane| std::mem::take(&mut peer.flows[**lane as usize].unconfirmed) > 0;
            found.extend(lanes.iter().filter(take).map(|&lane| (rank, lane)));
        }
        found
    }

    pub fn begin(&mut self, peer: usize, lane: Lane, mode: Handover) {
        let flow = &mut self.peers.entry(peer).or_default().flows[lane as usize];
        flow.in_flight += 1;
        flow.synchronous_in_flight += u32::from(mode == Handover::Synchronous);
    }

    pub fn end(&mut self, peer: usize, lane: Lane, mode: Handover) {
        let flow = &mut self.peers.entry(peer).or_default().flows[lane as usize];
        flow.in_flight -= 1;
        flow.synchronous_in_flight -= u32::from(mode == Handover::Synchronous);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every rank sends much to rank 0, which then stops receiving.
    #[test]
    fn all_senders_together_stay_within_the_budget() {
        const LEN: usize = 100;
        for ranks in [2, 5, 64, 512, 4096] {
            let (mut receiver, mut held, mut most) = (Flows::new(ranks), 0, 0);
            for rank in 1..ranks {
                let mut sender = Flows::new(ranks);
                let grants = (0..20).filter_map(|_| receiver.note_arrival(rank, 1 << 20));
                grants.for_each(|bits| sender.accept_grant(0, bits));
                let before = held;
                for lane in [Lane::Frames, Lane::Requests] {
                    while sender.has_room(0, lane) {
                        held += LEN + OVERHEAD_BYTES;
                        if sender.charge(0, lane, LEN) == Handover::Synchronous {
                            sender.begin(0, lane, Handover::Synchronous);
                        }
                    }
                }
                most = most.max(held - before);
            }
            let floor = ranks.saturating_sub(2048) * 4 * CREDIT_BYTES.start();
            assert!(
                held <= BUDGET_BYTES + floor + ranks * 4 * (LEN + OVERHEAD_BYTES),
                "{ranks}: {held}"
            );
            assert!(most >= 2 << 20, "a neighbour among {ranks} ranks has {most} bytes");
        }
    }
}
