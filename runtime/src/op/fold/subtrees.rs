//! What a part of an array contributes to the tree over the whole.
//!
//! A part is covered by the largest whole subtrees that fit in it: at most two of each height. They
//! depend only on where it starts and ends. Two neighbouring parts join by combining siblings.
//!
//! ```text
//! positions   0 1 2 3 4 5 6 7 8 9 10 11 12 13
//! part 3..14        ▪ ▪▪▪▪▪▪▪ ▪▪▪▪▪▪▪▪▪ ▪▪▪▪▪
//! ```

use std::mem;
use std::ops::Range;

use super::{Leaves, from_the_left, in_environment, tree};
use crate::element::Reducible;
use crate::op::Op;

/// Positions in the whole array.
pub(crate) type Part = Range<u64>;

/// The subtrees that cover a part, in order.
fn cover(Range { mut start, end }: Part) -> impl Iterator<Item = Part> {
    std::iter::from_fn(move || {
        let size = 1 << (end - start).checked_ilog2()?.min(start.trailing_zeros());
        start += size;
        Some(start - size..start)
    })
}

/// The totals of the subtrees that cover a part.
pub(crate) struct Subtrees<T, O> {
    op: O,
    part: Part,
    pub totals: Vec<T>,
}

impl<T: Reducible, O: Op<T>> Subtrees<T, O> {
    pub fn new(op: O) -> Self {
        Self { op, part: 0..0, totals: Vec::new() }
    }

    /// Computes the subtree totals of `part`, whose elements are `leaves`.
    pub fn compute(&mut self, leaves: &impl Leaves<T>, part: Part) {
        let local = |position| (position - part.start) as usize;
        let total = |tree: Part| tree::total(leaves, local(tree.start)..local(tree.end), &self.op);
        self.totals.reserve(2 * (part.end | 1).ilog2() as usize + 1);
        in_environment::<T, O, _>(|| self.totals.extend(cover(part.clone()).filter_map(total)));
        self.part = part;
    }

    /// Merges in the adjacent part, just before or after this one, and drains its `totals`.
    pub fn join(&mut self, mut part: Part, totals: &mut Vec<T>) {
        if part.start < self.part.start {
            mem::swap(&mut self.totals, totals);
            mem::swap(&mut self.part, &mut part);
        }
        in_environment::<T, O, _>(|| {
            for (Range { mut start, end }, mut total) in cover(part.clone()).zip(totals.drain(..)) {
                // An odd subtree whose sibling lies in the part finds that one last in the list.
                while start & (end - start) != 0 && start - (end - start) >= self.part.start {
                    total = self.op.apply(self.totals.pop().expect("the sibling"), total);
                    start -= end - start;
                }
                self.totals.push(total);
            }
        });
        self.part.end = self.part.end.max(part.end);
    }

    /// Combines the totals into one. The part is now the whole array, so its subtrees are in
    /// decreasing order of size.
    pub fn finish(&mut self) {
        let totals = self.totals.drain(..).rev();
        let total = in_environment::<T, O, _>(|| {
            totals.reduce(|later, earlier| self.op.apply(earlier, later))
        });
        self.totals.extend(total);
    }

    /// For an op with no laws: folds `leaves` onto the total of all that is before them, if any.
    pub fn fold_onto(&mut self, earlier: Option<T>, leaves: &impl Leaves<T>) {
        self.totals.extend(from_the_left(earlier, leaves, &self.op));
    }
}
