//! What a long accumulator must remember besides its digits.

use super::digits;
use crate::Reducible;

/// Counts, so that tallies merge by `Sum`. Only whether each is zero matters.
#[derive(Clone, Copy, Reducible)]
pub(super) struct Tally {
    /// A NaN counts as an infinity of each sign.
    #[reduce(sum)]
    positive_infinities: u64,
    #[reduce(sum)]
    negative_infinities: u64,
    #[reduce(sum)]
    negative_zeros: u64,
    #[reduce(sum)]
    other_terms: u64,
}

impl Tally {
    pub const EMPTY: Self =
        Self { positive_infinities: 0, negative_infinities: 0, negative_zeros: 0, other_terms: 0 };

    /// Notes the signs of a run of finite terms. A zero sum is negative only if every term is `-0`,
    /// so the first other term settles it.
    #[inline]
    pub fn note_signs(&mut self, mut terms: impl ExactSizeIterator<Item = f64>) {
        if terms.len() > 0 {
            let all_zeros = terms.all(|term| term.to_bits() == (-0.0f64).to_bits());
            self.negative_zeros += u64::from(all_zeros);
            self.other_terms += u64::from(!all_zeros);
        }
    }

    #[cold]
    pub fn note_not_finite(&mut self, term: f64) {
        self.positive_infinities += u64::from(term.to_bits() != f64::NEG_INFINITY.to_bits());
        self.negative_infinities += u64::from(term.to_bits() != f64::INFINITY.to_bits());
    }

    pub fn all_finite(&self) -> bool {
        self.positive_infinities == 0 && self.negative_infinities == 0
    }

    /// The value of an accumulator; `lowest` is as for [`digits::round`].
    pub fn value<const N: usize>(&self, digits: &[i128; N], lowest: usize) -> f64 {
        let negative_zero = self.negative_zeros > 0 && self.other_terms == 0;
        match (self.positive_infinities, self.negative_infinities) {
            (0, 0) => {
                digits::round(digits, lowest).unwrap_or(if negative_zero { -0.0 } else { 0.0 })
            }
            (_, 0) => f64::INFINITY,
            (0, _) => f64::NEG_INFINITY,
            _ => f64::NAN,
        }
    }
}
