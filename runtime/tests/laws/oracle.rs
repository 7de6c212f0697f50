//! Exact arithmetic on big integers, rounded by the standard library's decimal parser.

use num_bigint::BigInt;
use num_traits::Float;

/// Numbers are multiples of `2^-SCALE`, which covers any product of two floats.
const SCALE: i32 = 2200;

/// The exact sum of the products.
pub fn dot(factors: impl IntoIterator<Item = (f64, f64)>) -> BigInt {
    let product = |(x, y): (f64, f64)| {
        let ((x, x_exponent, x_sign), (y, y_exponent, y_sign)) =
            (x.integer_decode(), y.integer_decode());
        (BigInt::from(x) * y * x_sign * y_sign) << (SCALE + i32::from(x_exponent + y_exponent))
    };
    factors.into_iter().map(product).sum()
}

pub fn sum(values: &[f64]) -> BigInt {
    dot(values.iter().map(|&value| (value, 1.0)))
}

/// The nearest `f64`. Parsing is correctly rounded, and the decimal text is exact.
pub fn round(number: &BigInt) -> f64 {
    let zeros = number.trailing_zeros().unwrap_or(0).min(SCALE as u64);
    let places = SCALE as u32 - zeros as u32;
    format!("{}e-{places}", (number >> zeros) * BigInt::from(5).pow(places)).parse().unwrap()
}
