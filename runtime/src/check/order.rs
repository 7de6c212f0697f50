//! The order of each communicator's collectives, on one rank.

use std::sync::{Arc, Weak};

use rustc_hash::FxHashMap;
use slab::Slab;

use super::{Signature, Site};
use crate::transport::Header;

/// How many of a communicator's calls are kept, to compare with frames that no receive expects.
const REMEMBERED: usize = 32;

/// Names one communicator's sequence, which is kept while this lives.
pub struct Order {
    /// That of its collectives.
    pub(crate) context: u32,
    index: usize,
    _alive: Arc<()>,
}

struct Sequence {
    owner: Weak<()>,
    next: u64,
    recent: Box<[Option<(Site, Signature)>; REMEMBERED]>,
}

#[derive(Default)]
pub(crate) struct Orders {
    sequences: Slab<Sequence>,
    by_context: FxHashMap<u32, usize>,
}

impl Orders {
    /// The order of a new communicator, whose messages use `context`.
    pub fn add(&mut self, context: u32) -> Order {
        let Self { sequences, by_context } = self;
        if sequences.len() == sequences.capacity() {
            sequences.retain(|_, sequence| sequence.owner.strong_count() > 0);
            by_context.retain(|_, &mut index| sequences.contains(index));
            // Room for as many again keeps the sweeps rare.
            sequences.reserve(sequences.len());
        }
        let alive = Arc::new(());
        let sequence = Sequence { owner: Arc::downgrade(&alive), next: 0, recent: Box::default() };
        let index = sequences.insert(sequence);
        by_context.insert(context | 1, index);
        Order { context: context | 1, index, _alive: alive }
    }

    /// Gives a call the next sequence number.
    #[inline(always)]
    pub fn next(&mut self, order: &Order, site: Site, signature: Signature) -> u64 {
        let sequence = &mut self.sequences[order.index];
        sequence.recent[sequence.next as usize % REMEMBERED] = Some((site, signature));
        sequence.next += 1;
        sequence.next - 1
    }

    /// Whether a frame belongs to the call that this rank will make next.
    pub fn is_next(&self, order: &Order, header: &Header) -> bool {
        header.context == order.context && header.tag == self.sequences[order.index].next
    }

    /// This rank's call with the number of a frame, if it has made it and still remembers it.
    pub fn past_call(&self, header: &Header) -> Option<(Site, Signature)> {
        let sequence = &self.sequences[*self.by_context.get(&{ header.context })?];
        let age = sequence.next.wrapping_sub(header.tag);
        let is_remembered = (1..=REMEMBERED as u64).contains(&age);
        sequence.recent[header.tag as usize % REMEMBERED].filter(|_| is_remembered)
    }
}
