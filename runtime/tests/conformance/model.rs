//! Inputs, and the sequential model of a reduction.

use reducible::{Comm, Op, Reducible, reduce_op};

/// The operands `first..=last` of one element, or poison if any was missed, repeated or misplaced.
#[derive(Clone, Copy, Debug, PartialEq, Reducible)]
pub struct Span {
    pub first: u32,
    pub last: u32,
    pub element: u32,
    pub poisoned: u32,
}

impl Span {
    pub const POISON: Self = Self { first: 0, last: 0, element: 0, poisoned: 1 };

    pub fn new(ranks: std::ops::RangeInclusive<usize>, element: usize) -> Self {
        Self {
            first: *ranks.start() as u32,
            last: *ranks.end() as u32,
            element: element as u32,
            poisoned: 0,
        }
    }
}

reduce_op! {
    /// Joins adjacent spans of one element.
    #[laws(assume(associative))]
    pub op Join(a: Span, b: Span) {
        let fits = a.poisoned == 0 && b.poisoned == 0 && a.last + 1 == b.first && a.element == b.element;
        if fits { Span { first: a.first, last: b.last, element: a.element, poisoned: 0 } } else { Span::POISON }
    }

    /// Claims to be associative but is not, so its result spells out the grouping that was used.
    #[laws(assume(associative))]
    pub op Grouping(a: u64, b: u64) {
        (a ^ (a >> 29)) * 0x9e37_79b9_7f4a_7c15 + b * 3 + 1
    }
}

/// What `ranks` give together, for `len` elements.
pub fn spans(ranks: std::ops::RangeInclusive<usize>, len: usize) -> Vec<Span> {
    (0..len).map(|element| Span::new(ranks.clone(), element)).collect()
}

/// A value that no other rank or index has.
pub fn token(rank: usize, index: usize) -> u64 {
    (rank as u64 + 1) << 32 | index as u64
}

pub fn tokens(rank: usize, len: usize) -> Vec<u64> {
    (0..len).map(|index| token(rank, index)).collect()
}

/// The documented tree: split at the largest power of two below the length.
pub fn tree<T: Reducible>(operands: &[T], op: impl Op<T>) -> T {
    match operands {
        [one] => *one,
        _ => {
            let (left, right) = operands.split_at(1 << (operands.len() - 1).ilog2());
            op.combine(tree(left, op), tree(right, op))
        }
    }
}

pub fn left_fold<T: Reducible>(operands: &[T], op: impl Op<T>) -> T {
    operands[1..].iter().fold(operands[0], |total, &next| op.combine(total, next))
}

/// Lengths around the rank count.
pub fn short_lengths(world: &Comm) -> Vec<usize> {
    vec![0, 1, world.size() - 1, world.size() + 1]
}

/// The short lengths, and those around each size in bytes at which the runtime changes its method. The
/// longest are left to a few rank counts.
pub fn lengths<T>(world: &Comm) -> Vec<usize> {
    let thresholds: &[usize] = match world.size() {
        1..=4 | 7 => &[32, 256, 4 << 10, 8 << 10, 32 << 10, 64 << 10, 256 << 10],
        _ => &[32, 4 << 10, 8 << 10],
    };
    let around =
        thresholds.iter().flat_map(|bytes| [bytes / size_of::<T>(), bytes / size_of::<T>() + 1]);
    short_lengths(world).into_iter().chain(around).collect()
}
