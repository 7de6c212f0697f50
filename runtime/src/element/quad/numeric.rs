//! The num-traits traits, for code that is generic over its number type.

use num_traits::{
    AsPrimitive, Bounded, ConstOne, ConstZero, Float, FromPrimitive, Inv, MulAdd, MulAddAssign,
    Num, One, Pow, Signed, ToPrimitive, Zero, float::FloatCore, float::TotalOrder,
};

use super::parts::BIAS;
use super::{ParseQuadError, Quad};

/// Defines trait methods as the inherent methods or constants that do the same.
macro_rules! forward {
    ($($name:ident() = $value:expr;)*) => {$(
        #[inline]
        fn $name() -> Self {
            $value
        }
    )*};
    ($($($name:ident($($parameter:ident: $kind:ty),*)),+ -> $output:ty;)*) => {$($(
        #[inline]
        fn $name(self, $($parameter: $kind),*) -> $output {
            Quad::$name(self, $($parameter),*)
        }
    )+)*};
}

#[cfg(feature = "nalgebra")]
pub(super) use forward;

/// The methods that `FloatCore` and `Float` share.
macro_rules! float_core_methods {
    () => {
        forward! {
            infinity() = Quad::INFINITY;
            neg_infinity() = Quad::NEG_INFINITY;
            nan() = Quad::NAN;
            neg_zero() = -Quad::ZERO;
            min_value() = Quad::MIN;
            min_positive_value() = Quad::MIN_POSITIVE;
            epsilon() = Quad::EPSILON;
            max_value() = Quad::MAX;
        }
        forward! {
            is_nan(), is_infinite(), is_finite(), is_normal(), is_subnormal() -> bool;
            is_sign_positive(), is_sign_negative() -> bool;
            classify() -> std::num::FpCategory;
            floor(), ceil(), round(), trunc(), fract(), abs(), signum(), recip() -> Self;
            to_degrees(), to_radians(), powi(exponent: i32) -> Self;
            min(other: Self), max(other: Self), clamp(min: Self, max: Self) -> Self;
        }

        /// The trait's mantissa has 64 bits, so this drops the lowest 49 of the 113.
        fn integer_decode(self) -> (u64, i16, i8) {
            self.leading_64_bits()
        }
    };
}

impl Quad {
    fn leading_64_bits(self) -> (u64, i16, i8) {
        let (exponent, significand) =
            if self.is_zero() { (1, 0) } else { self.unpack_normalised() };
        let sign = if self.is_sign_negative() { -1 } else { 1 };
        ((significand >> 49) as u64, (exponent - BIAS - 63) as i16, sign)
    }
}

impl FloatCore for Quad {
    float_core_methods!();
}

impl Float for Quad {
    float_core_methods!();

    forward! {
        sqrt(), cbrt(), hypot(other: Self), powf(exponent: Self) -> Self;
        mul_add(factor: Self, addend: Self), copysign(sign: Self) -> Self;
        exp(), exp2(), exp_m1(), ln(), ln_1p(), log2(), log10(), log(base: Self) -> Self;
        sin(), cos(), tan(), asin(), acos(), atan(), atan2(x: Self) -> Self;
        sinh(), cosh(), tanh(), asinh(), acosh(), atanh() -> Self;
        sin_cos() -> (Self, Self);
    }

    fn abs_sub(self, other: Self) -> Self {
        Signed::abs_sub(&self, &other)
    }
}

impl Zero for Quad {
    forward! { zero() = Quad::ZERO; }

    #[inline]
    fn is_zero(&self) -> bool {
        Quad::is_zero(*self)
    }
}

impl One for Quad {
    forward! { one() = Quad::ONE; }
}

impl ConstZero for Quad {
    const ZERO: Self = Quad::ZERO;
}

impl ConstOne for Quad {
    const ONE: Self = Quad::ONE;
}

impl Bounded for Quad {
    forward! {
        min_value() = Quad::MIN;
        max_value() = Quad::MAX;
    }
}

impl Num for Quad {
    type FromStrRadixErr = ParseQuadError;

    /// Any radix but 10 and 16 is an error.
    fn from_str_radix(text: &str, radix: u32) -> Result<Self, ParseQuadError> {
        super::text::from_str_radix(text, radix)
    }
}

impl Signed for Quad {
    fn abs(&self) -> Self {
        Quad::abs(*self)
    }

    fn abs_sub(&self, other: &Self) -> Self {
        if self <= other { Self::ZERO } else { self - other }
    }

    fn signum(&self) -> Self {
        Quad::signum(*self)
    }

    fn is_positive(&self) -> bool {
        self.is_sign_positive()
    }

    fn is_negative(&self) -> bool {
        self.is_sign_negative()
    }
}

impl TotalOrder for Quad {
    #[inline]
    fn total_cmp(&self, other: &Self) -> std::cmp::Ordering {
        Quad::total_cmp(self, other)
    }
}

impl MulAdd for Quad {
    type Output = Self;
    forward! { mul_add(factor: Self, addend: Self) -> Self; }
}

impl MulAddAssign for Quad {
    #[inline]
    fn mul_add_assign(&mut self, factor: Self, addend: Self) {
        *self = self.mul_add(factor, addend);
    }
}

impl Inv for Quad {
    type Output = Self;

    fn inv(self) -> Self {
        self.recip()
    }
}

impl Pow<i32> for Quad {
    type Output = Self;

    fn pow(self, exponent: i32) -> Self {
        self.powi(exponent)
    }
}

impl Pow<Quad> for Quad {
    type Output = Self;

    fn pow(self, exponent: Self) -> Self {
        self.powf(exponent)
    }
}

impl ToPrimitive for Quad {
    fn to_i64(&self) -> Option<i64> {
        ToPrimitive::to_i128(self)?.try_into().ok()
    }

    fn to_u64(&self) -> Option<u64> {
        ToPrimitive::to_u128(self)?.try_into().ok()
    }

    fn to_i128(&self) -> Option<i128> {
        let whole = self.whole_magnitude(128)?;
        if self.is_sign_negative() {
            0i128.checked_sub_unsigned(whole)
        } else {
            whole.try_into().ok()
        }
    }

    fn to_u128(&self) -> Option<u128> {
        self.whole_magnitude(128).filter(|&whole| whole == 0 || self.is_sign_positive())
    }

    fn to_f32(&self) -> Option<f32> {
        Some(Quad::to_f32(*self))
    }

    fn to_f64(&self) -> Option<f64> {
        Some(Quad::to_f64(*self))
    }
}

macro_rules! from_primitive {
    ($($method:ident $source:ty),*) => {
        impl FromPrimitive for Quad {$(
            #[inline]
            fn $method(value: $source) -> Option<Self> {
                Some(Quad::$method(value))
            }
        )*}
    };
}

from_primitive!(from_i64 i64, from_u64 u64, from_i128 i128, from_u128 u128, from_f32 f32, from_f64 f64);

macro_rules! casts {
    ($($primitive:ty: $to:ident $from:ident,)*) => {$(
        impl AsPrimitive<$primitive> for Quad {
            #[inline]
            fn as_(self) -> $primitive {
                Quad::$to(self)
            }
        }

        impl AsPrimitive<Quad> for $primitive {
            #[inline]
            fn as_(self) -> Quad {
                Quad::$from(self as _)
            }
        }
    )*};
}

casts! {
    i8: to_i8 from_i64, i16: to_i16 from_i64, i32: to_i32 from_i64, i64: to_i64 from_i64,
    u8: to_u8 from_u64, u16: to_u16 from_u64, u32: to_u32 from_u64, u64: to_u64 from_u64,
    isize: to_isize from_i64, usize: to_usize from_u64,
    i128: to_i128 from_i128, u128: to_u128 from_u128,
    f32: to_f32 from_f32, f64: to_f64 from_f64,
}

impl AsPrimitive<Quad> for Quad {
    #[inline]
    fn as_(self) -> Quad {
        self
    }
}
