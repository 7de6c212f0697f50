//! Matching: the receives that wait for a message, and the messages that wait for a receive.

use slab::Slab;

use super::queues::Queue;
use crate::buffer::Bytes;
use crate::transport::{Frame, FrameKind, Header};

const ANY_PEER: u32 = u32::MAX;
const ANY_TAG: u64 = u64::MAX;

/// The unexpected messages that a rank holds before it asks senders to keep their data.
const UNEXPECTED_BYTES: usize = 64 << 20;
/// What an unexpected message costs besides its payload.
const UNEXPECTED_OVERHEAD: usize = 256;

/// Which messages a receive accepts.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Pattern {
    pub(crate) tag: u64,
    pub(crate) context: u32,
    peer: u32,
}

impl Pattern {
    /// `peer` is a world rank. `None` is a wildcard.
    #[inline(always)]
    pub(crate) fn new(context: u32, peer: Option<usize>, tag: Option<u64>) -> Self {
        Self {
            context,
            peer: peer.map_or(ANY_PEER, |peer| peer as u32),
            tag: tag.unwrap_or(ANY_TAG),
        }
    }

    #[inline(always)]
    pub(crate) fn of(peer: usize, header: &Header) -> Self {
        Self { context: header.context, peer: peer as u32, tag: header.tag }
    }

    #[inline(always)]
    pub(crate) fn peer(self) -> Option<usize> {
        (self.peer != ANY_PEER).then_some(self.peer as usize)
    }

    pub(crate) fn tag(self) -> Option<u64> {
        (self.tag != ANY_TAG).then_some(self.tag)
    }

    /// Whether a receive with this pattern takes `message`.
    #[inline(always)]
    pub(super) fn accepts(self, message: Self) -> bool {
        self.context == message.context
            && (self.peer == message.peer || self.peer == ANY_PEER)
            && (self.tag == message.tag || self.tag == ANY_TAG)
    }

    /// Bit 0 is set for any peer, and bit 1 for any tag.
    #[inline(always)]
    pub(super) fn wildcards(self) -> usize {
        usize::from(self.peer == ANY_PEER) | usize::from(self.tag == ANY_TAG) << 1
    }

    #[inline(always)]
    pub(super) fn widened(self, wildcards: usize) -> Self {
        let peer = if wildcards & 1 != 0 { ANY_PEER } else { self.peer };
        let tag = if wildcards & 2 != 0 { ANY_TAG } else { self.tag };
        Self { peer, tag, ..self }
    }
}

/// A message that arrived before its receive.
pub(super) struct Unexpected {
    pub peer: usize,
    pub kind: FrameKind,
    pub header: Header,
    payload: Bytes,
    /// A matched probe has taken it out of the queues.
    claimed: bool,
}

impl Unexpected {
    #[inline]
    pub fn frame(&self) -> Frame<'_> {
        Frame { kind: self.kind, header: self.header, payload: &self.payload }
    }

    #[inline]
    pub fn pattern(&self) -> Pattern {
        Pattern::of(self.peer, &self.header)
    }
}

#[derive(Default)]
pub(super) struct Matching {
    /// Record numbers.
    pub posted: Queue<true>,
    pub unexpected: Slab<Unexpected>,
    /// Those of them that no matched probe has claimed.
    unclaimed: Queue<false>,
    unexpected_bytes: usize,
    /// The peers that have been asked to keep their data.
    pub throttled: Vec<usize>,
}

impl Matching {
    /// Whether a message that arrives now would be the first to match a new receive.
    #[inline(always)]
    pub fn is_clear_for(&mut self, pattern: Pattern) -> bool {
        (self.posted.is_empty() || pattern.wildcards() == 0 && self.posted.first(pattern).is_none())
            && self.first_unexpected(pattern).is_none()
    }

    /// Keeps a copy of a frame.
    pub fn keep(&mut self, peer: usize, frame: Frame<'_>) -> crate::Result<()> {
        let Frame { kind, header, payload } = frame;
        let unexpected =
            Unexpected { peer, kind, header, payload: Bytes::copy_of(payload)?, claimed: false };
        self.unclaimed.push(unexpected.pattern(), self.unexpected.insert(unexpected));
        self.unexpected_bytes += payload.len() + UNEXPECTED_OVERHEAD;
        Ok(())
    }

    /// The oldest unexpected message that `pattern` accepts.
    #[inline(always)]
    pub fn first_unexpected(&mut self, pattern: Pattern) -> Option<usize> {
        if self.unclaimed.is_empty() { None } else { self.unclaimed.first(pattern) }
    }

    /// The unexpected messages that `pattern` accepts, oldest first.
    pub fn all_unexpected(
        &mut self,
        pattern: Pattern,
    ) -> impl Iterator<Item = (usize, &Unexpected)> {
        self.unclaimed.all(pattern).map(|number| (number, &self.unexpected[number]))
    }

    /// Takes an unexpected message out of the queue, so that no receive matches it.
    #[inline]
    pub fn claim(&mut self, number: usize) {
        if !std::mem::replace(&mut self.unexpected[number].claimed, true) {
            self.unclaimed.remove(number);
        }
    }

    /// Puts a claimed message back in its place.
    pub fn unclaim(&mut self, number: usize) {
        self.unexpected[number].claimed = false;
        self.unclaimed.restore(number);
    }

    #[inline]
    pub fn take_unexpected(&mut self, number: usize) -> Unexpected {
        self.claim(number);
        let unexpected = self.unexpected.remove(number);
        self.unexpected_bytes -= unexpected.payload.len() + UNEXPECTED_OVERHEAD;
        unexpected
    }

    pub fn is_full(&self) -> bool {
        self.unexpected_bytes > UNEXPECTED_BYTES
    }

    pub fn has_room_again(&self) -> bool {
        self.unexpected_bytes < UNEXPECTED_BYTES / 2
    }
}
