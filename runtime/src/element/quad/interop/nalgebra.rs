//! `Quad` as a real field, by the traits of simba that nalgebra asks for.

use num_complex::Complex;
use num_traits::{AsPrimitive, Zero};
use simba::scalar::{ComplexField, Field, RealField, SubsetOf, SupersetOf};
use simba::simd::{PrimitiveSimdValue, SimdValue};

use super::super::numeric::forward;
use crate::Quad;

impl SimdValue for Quad {
    const LANES: usize = 1;
    type Element = Self;
    type SimdBool = bool;

    fn splat(value: Self) -> Self {
        value
    }

    fn extract(&self, _lane: usize) -> Self {
        *self
    }

    unsafe fn extract_unchecked(&self, _lane: usize) -> Self {
        *self
    }

    fn replace(&mut self, _lane: usize, value: Self) {
        *self = value;
    }

    unsafe fn replace_unchecked(&mut self, _lane: usize, value: Self) {
        *self = value;
    }

    fn select(self, keep: bool, other: Self) -> Self {
        if keep { self } else { other }
    }
}

impl PrimitiveSimdValue for Quad {}
impl Field for Quad {}

/// simba calls a type a subset of any that `as` converts it to. A matrix's `cast` goes by this.
macro_rules! subsets {
    ($($($subset:ty),* => $superset:ty;)*) => {$($(
        impl SubsetOf<$superset> for $subset {
            fn to_superset(&self) -> $superset {
                self.as_()
            }

            fn from_superset_unchecked(number: &$superset) -> Self {
                number.as_()
            }

            fn is_in_subset(_: &$superset) -> bool {
                true
            }
        }
    )*)*};
}

subsets! {
    Quad, f32, f64, i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize => Quad;
    Quad => f32;
    Quad => f64;
}

impl<T: Zero + SupersetOf<Self>> SubsetOf<Complex<T>> for Quad {
    fn to_superset(&self) -> Complex<T> {
        Complex::new(T::from_subset(self), T::zero())
    }

    fn from_superset_unchecked(number: &Complex<T>) -> Self {
        number.re.to_subset_unchecked()
    }

    fn is_in_subset(number: &Complex<T>) -> bool {
        number.re.is_in_subset() && number.im.is_zero()
    }
}

/// Defines the methods that have no inherent twin.
macro_rules! define {
    ($($name:ident($self:ident $(, $other:ident)?) = $value:expr;)*) => {$(
        #[inline]
        fn $name($self $(, $other: Self)?) -> Self {
            $value
        }
    )*};
}

impl ComplexField for Quad {
    type RealField = Self;

    forward! {
        floor(), ceil(), round(), trunc(), fract(), abs(), signum(), recip() -> Self;
        sqrt(), cbrt(), hypot(other: Self), powi(exponent: i32), powf(exponent: Self) -> Self;
        exp(), exp2(), exp_m1(), ln(), ln_1p(), log2(), log10(), log(base: Self) -> Self;
        sin(), cos(), tan(), asin(), acos(), atan(), mul_add(factor: Self, addend: Self) -> Self;
        sinh(), cosh(), tanh(), asinh(), acosh(), atanh() -> Self;
        sin_cos() -> (Self, Self);
    }

    define! {
        real(self) = self;
        imaginary(self) = Self::ZERO;
        conjugate(self) = self;
        modulus(self) = self.abs();
        norm1(self) = self.abs();
        modulus_squared(self) = self * self;
        argument(self) = if self >= Self::ZERO { Self::ZERO } else { Self::PI };
        scale(self, factor) = self * factor;
        unscale(self, factor) = self / factor;
        powc(self, exponent) = self.powf(exponent);
    }

    fn from_real(real: Self) -> Self {
        real
    }

    fn is_finite(&self) -> bool {
        Quad::is_finite(*self)
    }

    fn try_sqrt(self) -> Option<Self> {
        (self >= Self::ZERO).then(|| self.sqrt())
    }
}

impl RealField for Quad {
    forward! { copysign(sign: Self), min(other: Self), max(other: Self), atan2(x: Self) -> Self; }

    forward! {
        pi() = Quad::PI;
        two_pi() = Quad::TAU;
        frac_pi_2() = Quad::FRAC_PI_2;
        frac_pi_3() = Quad::FRAC_PI_3;
        frac_pi_4() = Quad::FRAC_PI_4;
        frac_pi_6() = Quad::FRAC_PI_6;
        frac_pi_8() = Quad::FRAC_PI_8;
        frac_1_pi() = Quad::FRAC_1_PI;
        frac_2_pi() = Quad::FRAC_2_PI;
        frac_2_sqrt_pi() = Quad::FRAC_2_SQRT_PI;
        e() = Quad::E;
        log2_e() = Quad::LOG2_E;
        log10_e() = Quad::LOG10_E;
        ln_2() = Quad::LN_2;
        ln_10() = Quad::LN_10;
    }

    fn is_sign_positive(&self) -> bool {
        Quad::is_sign_positive(*self)
    }

    fn is_sign_negative(&self) -> bool {
        Quad::is_sign_negative(*self)
    }

    /// As simba's for `f64`, it does not panic on bounds that are reversed or NaN.
    fn clamp(self, min: Self, max: Self) -> Self {
        if self < min {
            min
        } else if self > max {
            max
        } else {
            self
        }
    }

    fn min_value() -> Option<Self> {
        Some(Self::MIN)
    }

    fn max_value() -> Option<Self> {
        Some(Self::MAX)
    }
}
