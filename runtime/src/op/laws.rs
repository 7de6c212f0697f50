//! The algebraic laws that an op claims.

/// How firmly an op claims one law. Stronger claims compare greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Law {
    /// Not claimed.
    Unclaimed,
    /// Claimed without a proof.
    Assumed,
    /// Proved for real numbers; floats differ by rounding.
    UpToRounding,
    /// Proved bit for bit, except that the sign and payload of a NaN may differ.
    Exact,
}

impl Law {
    /// Whether the law is claimed at all.
    pub const fn is_claimed(self) -> bool {
        !matches!(self, Self::Unclaimed)
    }

    /// The weaker of two claims.
    pub const fn and(self, other: Self) -> Self {
        if (self as u8) < other as u8 { self } else { other }
    }
}

/// The laws that an op claims. They decide how a collective groups the ranks' operands.
///
/// | Laws | Grouping |
/// |---|---|
/// | None | From the left, in rank order: `((0 1) 2) 3` |
/// | Associative | A fixed tree that keeps rank order: `(0 1) (2 3)` |
/// | Associative and commutative | A fixed tree over each host's ranks, then one over the hosts |
///
/// ```
/// use reducible::{Law, Op, Sum};
///
/// assert_eq!(<Sum as Op<i32>>::LAWS.associative, Law::Exact);
/// assert_eq!(<Sum as Op<f64>>::LAWS.associative, Law::UpToRounding);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Laws {
    /// `op(op(a, b), c) == op(a, op(b, c))`
    pub associative: Law,
    /// `op(a, b) == op(b, a)`
    pub commutative: Law,
}

impl Laws {
    /// No laws: collectives fold strictly from the left.
    pub const NONE: Self = Self { associative: Law::Unclaimed, commutative: Law::Unclaimed };
    /// Both laws, bit for bit.
    pub const EXACT: Self = Self { associative: Law::Exact, commutative: Law::Exact };

    /// The weaker claim of each law: what holds if two ops each reduce one field of a struct.
    pub const fn and(self, other: Self) -> Self {
        Self {
            associative: self.associative.and(other.associative),
            commutative: self.commutative.and(other.commutative),
        }
    }
}
