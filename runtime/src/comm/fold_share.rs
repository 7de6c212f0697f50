//! One rank's part of a distributed fold. It hides the element and op types from the algorithm,
//! behind [`Totals`].

use std::slice;

use crate::buffer::{Slice, SliceMut};
use crate::collective::{Claim, Totals};
use crate::element::any_value;
use crate::op::{Leaves, Part, Subtrees, is_tree};
use crate::{Op, Reducible};

/// How many subtree totals fit in the first message. Its length is fixed, because a receiver must
/// know it. Most parts of up to a billion elements have no more subtrees than this.
const PACKED: usize = 32;

/// For elements of more bytes than this, the unused slots of the first message would cost more than
/// a second message.
const LARGEST_PACKED: usize = 32;

/// A claim, and the number of totals.
type Heading = (Claim, usize);

pub(super) struct Share<T, L, O> {
    leaves: L,
    subtrees: Subtrees<T, O>,
    received: Vec<T>,
    /// The first message is `packed[0]` if totals are packed. Otherwise `packed` is empty, and the
    /// message is `heading` alone.
    heading: Heading,
    packed: Vec<(Heading, [T; PACKED])>,
}

impl<T: Reducible, L, O: Op<T>> Share<T, L, O> {
    pub fn new(leaves: L, op: O) -> Self {
        let mut packed = Vec::new();
        if const { size_of::<T>() <= LARGEST_PACKED } {
            packed.resize_with(1, || (Heading::default(), [any_value(); PACKED]));
        }
        Self {
            leaves,
            subtrees: Subtrees::new(op),
            received: Vec::new(),
            heading: Heading::default(),
            packed,
        }
    }

    pub fn into_totals(self) -> Vec<T> {
        self.subtrees.totals
    }
}

impl<T: Reducible, L: Leaves<T>, O: Op<T>> Totals for Share<T, L, O> {
    fn len(&self) -> u64 {
        // Elements of no size are all alike, and their lengths could add up past any integer.
        self.leaves.len().min(if size_of::<T>() == 0 { 1 } else { usize::MAX }) as u64
    }

    fn is_tree(&self) -> bool {
        is_tree::<T, O>()
    }

    fn pack(&mut self, claim: Claim) {
        let totals = &self.subtrees.totals;
        self.heading = (claim, totals.len());
        if let Some((heading, places)) = self.packed.first_mut() {
            *heading = self.heading;
            places.iter_mut().zip(totals).for_each(|(place, total)| *place = *total);
        }
    }

    fn packet(&mut self) -> SliceMut<'_> {
        if self.packed.is_empty() {
            SliceMut::new(slice::from_mut(&mut self.heading))
        } else {
            SliceMut::new(&mut self.packed)
        }
    }

    fn unpack(&mut self) -> Claim {
        self.received.clear();
        if let Some((heading, places)) = self.packed.first() {
            self.heading = *heading;
            self.received.extend_from_slice(places);
        }
        self.received.resize_with(self.heading.1, any_value);
        self.heading.0
    }

    fn overflow(&mut self) -> (Slice<'_>, SliceMut<'_>) {
        let packed = self.packed.len() * PACKED;
        let held = self.subtrees.totals.get(packed..).unwrap_or_default();
        (Slice::new(held), SliceMut::new(self.received.get_mut(packed..).unwrap_or_default()))
    }

    fn compute(&mut self, part: Part) {
        self.subtrees.compute(&self.leaves, part);
    }

    fn join(&mut self, part: Part) {
        self.subtrees.join(part, &mut self.received);
    }

    fn fold_from_the_left(&mut self) {
        self.subtrees.fold_onto(self.received.pop(), &self.leaves);
    }

    fn finish(&mut self) {
        self.subtrees.finish();
    }

    fn adopt(&mut self) {
        std::mem::swap(&mut self.subtrees.totals, &mut self.received);
    }

    fn clear(&mut self) {
        self.subtrees.totals.clear();
    }
}
