//! Flow control for the messages to one peer on one lane.

use crate::transport::{Handover, Lane};

/// The most unfinished sends.
const MAX_IN_FLIGHT: u32 = 32;
/// MPI buffers short messages without limit. So after this many bytes a send is synchronous, and the
/// sender gets no further than as much again until that has been received.
const CREDIT_BYTES: usize = 2 << 20;
/// What MPI is taken to spend on buffering a message, beyond its bytes.
const OVERHEAD_BYTES: usize = 1 << 10;

#[derive(Clone, Copy, Default)]
pub(super) struct Flow {
    in_flight: u32,
    synchronous_in_flight: u32,
    /// The cost of the messages since the last synchronous one.
    unconfirmed: usize,
}

/// A peer's flow on each lane.
pub(super) type Flows = [Flow; Lane::ALL.len()];

impl Flow {
    #[inline]
    pub fn has_room(&self) -> bool {
        self.in_flight < MAX_IN_FLIGHT
            && (self.synchronous_in_flight == 0 || self.unconfirmed < CREDIT_BYTES)
    }

    /// Counts a message of `len` bytes, and says how it must be sent.
    #[inline]
    pub fn charge(&mut self, len: usize) -> Handover {
        self.unconfirmed += len + OVERHEAD_BYTES;
        if self.unconfirmed < CREDIT_BYTES || self.synchronous_in_flight > 0 {
            return Handover::Standard;
        }
        self.unconfirmed = 0;
        Handover::Synchronous
    }

    /// Whether messages have gone since the last synchronous one. If so, the caller sends another.
    pub fn take_unconfirmed(&mut self) -> bool {
        std::mem::take(&mut self.unconfirmed) > 0
    }

    pub fn begin(&mut self, mode: Handover) {
        self.in_flight += 1;
        self.synchronous_in_flight += u32::from(mode == Handover::Synchronous);
    }

    pub fn end(&mut self, mode: Handover) {
        self.in_flight -= 1;
        self.synchronous_in_flight -= u32::from(mode == Handover::Synchronous);
    }

    pub fn is_idle(&self) -> bool {
        self.in_flight == 0
    }
}
