//! Inputs, and the sequential model of a reduction.

use std::fmt::{Debug, Display};

use reducible::{Comm, Op, Quad, Reducible, Result, reduce_op};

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

    /// As `Grouping`, and claims to commute too, so that ranks may be grouped by host.
    #[laws(assume(associative, commutative))]
    pub op CommutingGrouping(a: u64, b: u64) {
        Grouping.combine(a, b)
    }
}

/// A span beside a quad, whose arithmetic makes an op costly.
#[derive(Clone, Copy, Debug, PartialEq, Reducible)]
pub struct WideSpan {
    #[reduce(Join)]
    pub span: Span,
    #[reduce(product)]
    pub weight: Quad,
}

/// As `assert_eq!`, but shows only the first difference.
#[track_caller]
pub fn same<T: PartialEq + Debug>(found: &[T], expected: &[T], what: impl Display) {
    assert_eq!(found.len(), expected.len(), "the length after {what}");
    if let Some(index) = found.iter().zip(expected).position(|(a, b)| a != b) {
        assert_eq!(found[index], expected[index], "element {index} of {}: {what}", found.len());
    }
}

/// The lowest rank on each rank's host.
pub struct Hosts(Vec<usize>);

impl Hosts {
    pub fn of(world: &Comm) -> Result<Self> {
        let lowest = world.split_by_host(0)?.broadcast_one(world.rank(), 0)?;
        world.allgather_one(lowest).map(Self)
    }

    /// What a collective gives for one operand from each rank: the tree of the groups' trees. A group
    /// is a host if the op commutes, and otherwise a run of consecutive ranks on one.
    pub fn reduce<T: Reducible, O: Op<T>>(&self, operands: &[T], op: O) -> T {
        if !O::LAWS.associative.is_claimed() {
            return left_fold(operands, op);
        }
        let mut ranks: Vec<usize> = (0..operands.len()).collect();
        if O::LAWS.commutative.is_claimed() {
            ranks.sort_by_key(|&rank| self.0[rank]);
        }
        let total = |group: &[usize]| tree(&Vec::from_iter(group.iter().map(|&r| operands[r])), op);
        tree(&Vec::from_iter(ranks.chunk_by(|&a, &b| self.0[a] == self.0[b]).map(total)), op)
    }
}

/// What a scan gives, on any layout of hosts.
pub fn tree_or_fold<T: Reducible, O: Op<T>>(operands: &[T], op: O) -> T {
    if O::LAWS.associative.is_claimed() { tree(operands, op) } else { left_fold(operands, op) }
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
        1..=4 | 7 => {
            &[32, 256, 1 << 10, 2 << 10, 4 << 10, 8 << 10, 16 << 10, 32 << 10, 64 << 10, 256 << 10]
        }
        _ => &[32, 4 << 10, 8 << 10],
    };
    let around =
        thresholds.iter().flat_map(|bytes| [bytes / size_of::<T>(), bytes / size_of::<T>() + 1]);
    short_lengths(world).into_iter().chain(around).collect()
}

/// The ranks before and after this one, in a ring.
pub fn neighbours(world: &Comm) -> (usize, usize) {
    ((world.rank() + world.size() - 1) % world.size(), (world.rank() + 1) % world.size())
}
