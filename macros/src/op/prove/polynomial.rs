//! Canonical forms of arithmetic and of bitwise logic.

use std::collections::BTreeMap;

use super::term::Term;

/// Larger polynomials are given up on.
const MAX_MONOMIALS: usize = 1024;
const MAX_DEGREE: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ring {
    /// Integers modulo `2^128`. What holds there holds at every narrower width.
    Wrapping,
    /// All the integers.
    Unbounded,
    /// 128 bits side by side: `^` adds and `&` multiplies.
    Bits,
    /// Real numbers with infinities and NaN. Sums and products regroup, but `x - x` and `0 * x` are
    /// not zero, and only a nonzero constant distributes: `inf * (2 - 1)` is not `inf * 2 - inf`.
    Extended,
}

/// Sorted factors, and whether this is the subtracted share, which [`Ring::Extended`] keeps apart.
type Monomial = (Vec<Term>, bool);

/// Coefficients by monomial; none is zero. An operation gives `None` past the limits.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Polynomial {
    pub ring: Ring,
    monomials: BTreeMap<Monomial, i128>,
}

impl Ring {
    fn one(self) -> i128 {
        if self == Self::Bits { !0 } else { 1 }
    }

    fn add(self, x: i128, y: i128) -> Option<i128> {
        match self {
            Self::Wrapping => Some(x.wrapping_add(y)),
            Self::Bits => Some(x ^ y),
            Self::Extended | Self::Unbounded => x.checked_add(y),
        }
    }

    fn multiply(self, x: i128, y: i128) -> Option<i128> {
        match self {
            Self::Wrapping => Some(x.wrapping_mul(y)),
            Self::Bits => Some(x & y),
            Self::Extended | Self::Unbounded => x.checked_mul(y),
        }
    }
}

impl Polynomial {
    pub fn constant(ring: Ring, value: i128) -> Self {
        let monomials = (value != 0).then_some(((Vec::new(), false), value));
        Self { ring, monomials: monomials.into_iter().collect() }
    }

    pub fn variable(ring: Ring, term: Term) -> Self {
        Self { ring, monomials: BTreeMap::from([((vec![term], false), ring.one())]) }
    }

    pub fn len(&self) -> usize {
        self.monomials.len()
    }

    /// The factors and the coefficient of each monomial.
    pub fn monomials(&self) -> impl Iterator<Item = (&[Term], i128)> {
        self.monomials.iter().map(|((factors, _), &coefficient)| (&factors[..], coefficient))
    }

    pub fn as_constant(&self) -> Option<i128> {
        match self.monomials.first_key_value() {
            None => Some(0),
            Some(((factors, _), &value)) => {
                (self.len() == 1 && factors.is_empty()).then_some(value)
            }
        }
    }

    pub fn as_variable(&self) -> Option<Term> {
        let ((factors, _), &value) = self.monomials.first_key_value()?;
        (self.len() == 1 && factors.len() == 1 && value == self.ring.one()).then(|| factors[0])
    }

    /// Whether multiplying out by `other` keeps the value.
    pub fn distributes_over(&self, other: &Self) -> bool {
        self.ring != Ring::Extended
            || other.len() == 1
            || other.len() > 1 && self.as_constant().is_some_and(|constant| constant != 0)
    }

    pub fn plus(mut self, other: &Self) -> Option<Self> {
        for ((factors, _), &coefficient) in &other.monomials {
            self.insert(factors.clone(), coefficient)?;
        }
        Some(self)
    }

    pub fn times(&self, other: &Self) -> Option<Self> {
        let mut product = Self::constant(self.ring, 0);
        for ((left, _), &x) in &self.monomials {
            for ((right, _), &y) in &other.monomials {
                let mut factors = [&left[..], right].concat();
                factors.sort();
                if self.ring == Ring::Bits {
                    factors.dedup();
                }
                product.insert(factors, self.ring.multiply(x, y)?)?;
            }
        }
        Some(product)
    }

    pub fn negated(&self) -> Option<Self> {
        self.times(&Self::constant(self.ring, -1))
    }

    fn insert(&mut self, factors: Vec<Term>, coefficient: i128) -> Option<()> {
        if factors.len() > MAX_DEGREE || self.len() > MAX_MONOMIALS {
            return None;
        }
        let subtracted = self.ring == Ring::Extended && coefficient < 0 && !factors.is_empty();
        let monomial = (factors, subtracted);
        let sum = self.ring.add(self.monomials.remove(&monomial).unwrap_or(0), coefficient)?;
        if sum != 0 {
            self.monomials.insert(monomial, sum);
        }
        Some(())
    }
}
