//! The algebraic laws that an op claims.

/// How far a law holds. Stronger claims compare greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Law {
    /// Not claimed.
    Unclaimed,
    /// Claimed without a proof.
    Assumed,
    /// Proved for real numbers; floats differ by rounding.
    UpToRounding,
    /// Proved bit for bit, but for which NaN comes out.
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

/// The laws of an op.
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

    /// The laws that hold for two ops run side by side.
    pub const fn and(self, other: Self) -> Self {
        Self {
            associative: self.associative.and(other.associative),
            commutative: self.commutative.and(other.commutative),
        }
    }
}
