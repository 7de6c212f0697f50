//! Matching: the receives that wait for a message, and the messages that wait for a receive. Each
//! step takes constant time, wildcards included.

use slab::Slab;

use super::queues::Queues;
use crate::buffer::Scratch;
use crate::transport::{FrameKind, Header};

const ANY_PEER: u32 = u32::MAX;
const ANY_TAG: u64 = u64::MAX;

/// The early messages that a rank holds before it asks senders to keep their data.
const EARLY_BYTES: usize = 64 << 20;
/// What an early message costs besides its payload.
const EARLY_OVERHEAD: usize = 256;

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

    /// Bit 0 is set for any peer, and bit 1 for any tag.
    #[inline(always)]
    fn wildcards(self) -> usize {
        usize::from(self.peer == ANY_PEER) | usize::from(self.tag == ANY_TAG) << 1
    }

    #[inline(always)]
    fn widened(self, wildcards: usize) -> Self {
        let peer = if wildcards & 1 != 0 { ANY_PEER } else { self.peer };
        let tag = if wildcards & 2 != 0 { ANY_TAG } else { self.tag };
        Self { peer, tag, ..self }
    }
}

/// A message that arrived before its receive.
pub(crate) struct Early {
    pub peer: usize,
    pub kind: FrameKind,
    pub header: Header,
    payload: Scratch,
    len: usize,
    arrival: u64,
    /// A matched probe has taken it out of the queues.
    claimed: bool,
}

impl Early {
    pub fn frame(&self) -> crate::transport::Frame<'_> {
        // SAFETY: the scratch holds a copy of the frame's `len` initialised bytes.
        let payload = unsafe { std::slice::from_raw_parts(self.payload.start(), self.len) };
        crate::transport::Frame { kind: self.kind, header: self.header, payload }
    }

    pub fn pattern(&self) -> Pattern {
        Pattern::of(self.peer, &self.header)
    }
}

#[derive(Default)]
pub(crate) struct Mailbox {
    /// Transfer numbers, in a set of queues for each kind of wildcard.
    posted: [Queues; 4],
    posted_count: usize,
    /// When each posted transfer was posted.
    posting_order: Vec<u64>,
    pub early: Slab<Early>,
    /// An index of `early` for each kind of wildcard, built when that kind is first asked for.
    early_by: [Option<Queues>; 4],
    early_bytes: usize,
    clock: u64,
    /// The peers that have been asked to keep their data.
    pub throttled: Vec<usize>,
}

impl Mailbox {
    /// Whether a message that arrives now would be the first to match a new receive.
    #[inline(always)]
    pub fn is_clear_for(&mut self, pattern: Pattern) -> bool {
        (self.posted_count == 0 || pattern.wildcards() == 0 && self.first_posted(pattern).is_none())
            && self.first_early(pattern).is_none()
    }

    pub fn post(&mut self, pattern: Pattern, transfer: usize) {
        self.posted[pattern.wildcards()].push(pattern, transfer);
        self.posted_count += 1;
        self.clock += 1;
        if self.posting_order.len() <= transfer {
            self.posting_order.resize(transfer + 1, 0);
        }
        self.posting_order[transfer] = self.clock;
    }

    pub fn unpost(&mut self, pattern: Pattern, transfer: usize) {
        self.posted[pattern.wildcards()].remove(pattern, transfer);
        self.posted_count -= 1;
    }

    /// The oldest receive that accepts `message`.
    pub fn first_posted(&self, message: Pattern) -> Option<usize> {
        let kinds = self.posted.iter().enumerate().filter(|(_, queues)| !queues.is_empty());
        kinds
            .filter_map(|(wildcards, queues)| queues.first(message.widened(wildcards)))
            .min_by_key(|&transfer| self.posting_order[transfer])
    }

    /// Keeps a copy of a frame.
    pub fn keep(&mut self, peer: usize, frame: crate::transport::Frame<'_>) -> crate::Result<()> {
        self.clock += 1;
        let crate::transport::Frame { kind, header, payload } = frame;
        let (len, payload) = (payload.len(), Scratch::copy_of(payload)?);
        let early = Early { peer, kind, header, payload, len, arrival: self.clock, claimed: false };
        let pattern = early.pattern();
        let number = self.early.insert(early);
        self.early_bytes += len + EARLY_OVERHEAD;
        for (wildcards, index) in self.early_by.iter_mut().enumerate() {
            index.iter_mut().for_each(|index| index.push(pattern.widened(wildcards), number));
        }
        Ok(())
    }

    /// The oldest early message that `pattern` accepts.
    #[inline(always)]
    pub fn first_early(&mut self, pattern: Pattern) -> Option<usize> {
        if self.early.is_empty() { None } else { self.index(pattern.wildcards()).first(pattern) }
    }

    /// The early messages that `pattern` accepts, oldest first.
    pub fn all_early(&mut self, pattern: Pattern) -> impl Iterator<Item = (usize, &Early)> {
        self.index(pattern.wildcards());
        let Self { early, early_by, .. } = &*self;
        let numbers =
            early_by[pattern.wildcards()].iter().flat_map(move |index| index.iter(pattern));
        numbers.map(move |number| (number, &early[number]))
    }

    fn index(&mut self, wildcards: usize) -> &Queues {
        self.early_by[wildcards].get_or_insert_with(|| {
            let mut waiting: Vec<_> =
                self.early.iter().filter(|(_, early)| !early.claimed).collect();
            waiting.sort_by_key(|(_, early)| early.arrival);
            let mut index = Queues::default();
            waiting.iter().for_each(|(number, early)| {
                index.push(early.pattern().widened(wildcards), *number)
            });
            index
        })
    }

    /// Takes an early message out of the queues, so that no receive matches it.
    pub fn claim(&mut self, number: usize) {
        let early = &mut self.early[number];
        if !std::mem::replace(&mut early.claimed, true) {
            for (wildcards, index) in self.early_by.iter_mut().enumerate() {
                index
                    .iter_mut()
                    .for_each(|index| index.remove(early.pattern().widened(wildcards), number));
            }
        }
    }

    /// Puts a claimed message back in its place.
    pub fn unclaim(&mut self, number: usize) {
        self.early[number].claimed = false;
        self.early_by = Default::default();
    }

    pub fn take_early(&mut self, number: usize) -> Early {
        self.claim(number);
        let early = self.early.remove(number);
        self.early_bytes -= early.len + EARLY_OVERHEAD;
        early
    }

    pub fn is_full(&self) -> bool {
        self.early_bytes > EARLY_BYTES
    }

    pub fn has_room_again(&self) -> bool {
        self.early_bytes < EARLY_BYTES / 2
    }
}
