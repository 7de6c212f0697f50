//! The hyperbolic functions and their inverses, by formulas in which nothing cancels.

use super::super::Quad;
use super::exponential::{exp, exp_m1};
use super::extended::Extended;
use super::logarithm::ln_1p;

const ONE: Extended = Extended::ONE;

impl Quad {
    /// An odd function, from its values at and above zero.
    #[inline(always)]
    pub(super) fn odd(self, function: impl FnOnce(Extended) -> Extended) -> Self {
        if self.is_nan() {
            self.nan_from(self)
        } else {
            function(self.abs().into()).round().copysign(self)
        }
    }

    /// The hyperbolic sine.
    #[must_use]
    pub fn sinh(self) -> Self {
        self.odd(|x| {
            let growth = exp_m1(x);
            (growth + growth / (growth + ONE)).scaled(-1)
        })
    }

    /// The hyperbolic cosine.
    #[must_use]
    pub fn cosh(self) -> Self {
        if self.is_nan() {
            return self.nan_from(self);
        }
        let power = exp(self.abs().into());
        (power + ONE / power).scaled(-1).round()
    }

    /// The hyperbolic tangent.
    #[must_use]
    pub fn tanh(self) -> Self {
        self.odd(|x| {
            let growth = exp_m1(x.scaled(1));
            growth / (growth + ONE.scaled(1))
        })
    }

    /// The inverse hyperbolic sine.
    #[must_use]
    pub fn asinh(self) -> Self {
        if self.is_infinite() {
            return self;
        }
        self.odd(|x| ln_1p(x + x * x / (ONE + (ONE + x * x).sqrt())))
    }

    /// The inverse hyperbolic cosine; NaN below one.
    #[must_use]
    pub fn acosh(self) -> Self {
        if !(Self::ONE..Self::INFINITY).contains(&self) {
            return if self == Self::INFINITY { self } else { self.nan_from(self) };
        }
        let x = Extended::from(self);
        ln_1p(x - ONE + ((x - ONE) * (x + ONE)).sqrt()).round().abs()
    }

    /// The inverse hyperbolic tangent: infinite at ±1, and NaN beyond.
    #[must_use]
    pub fn atanh(self) -> Self {
        if self.abs() >= Self::ONE {
            return if self.abs() == Self::ONE { Self::INFINITY.copysign(self) } else { Self::NAN };
        }
        self.odd(|x| ln_1p(x.scaled(1) / (ONE - x)).scaled(-1))
    }
}
