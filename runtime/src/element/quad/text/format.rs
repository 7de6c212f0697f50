//! The formatting traits. Each lays a number out as it does for `f64`.

use std::fmt::{self, Formatter};

use super::super::Quad;
use super::digits::Digits;

fn positional(number: Quad, precision: Option<i32>) -> String {
    let digits = match precision {
        None => Digits::shortest(number),
        Some(decimals) => {
            let exact = Digits::exact(number);
            let count = exact.point + decimals;
            exact.rounded(count)
        }
    };
    digits.with_point(digits.point, precision.unwrap_or(0))
}

fn scientific(number: Quad, precision: Option<i32>, letter: char) -> String {
    let digits = match precision {
        None => Digits::shortest(number),
        Some(decimals) => Digits::exact(number).rounded(decimals + 1),
    };
    format!("{}{letter}{}", digits.with_point(1, precision.unwrap_or(0)), digits.point - 1)
}

fn general(number: Quad, precision: Option<i32>) -> String {
    let moderate = (crate::quad!(1e-4)..crate::quad!(1e16)).contains(&number.abs());
    if precision.is_some() {
        positional(number, precision)
    } else if moderate || number.is_zero() {
        let digits = Digits::shortest(number);
        digits.with_point(digits.point, 1)
    } else {
        scientific(number, None, 'e')
    }
}

macro_rules! formats {
    ($($format:ident => $layout:ident($($argument:expr)?),)*) => {$(
        impl fmt::$format for Quad {
            fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
                if !self.is_finite() {
                    return fmt::$format::fmt(&self.to_f64(), formatter);
                }
                // A formatter's precision has 16 bits.
                let precision = formatter.precision().map(|precision| precision as i32);
                let magnitude = $layout(*self, precision, $($argument)?);
                formatter.pad_integral(self.is_sign_positive(), "", &magnitude)
            }
        }
    )*};
}

formats! {
    Display => positional(),
    Debug => general(),
    LowerExp => scientific('e'),
    UpperExp => scientific('E'),
}
