//! The formatting traits. The decimal ones lay a number out as they do for `f64`.

use std::fmt::{self, Formatter};

use super::super::Quad;
use super::super::parts::{BIAS, FRACTION_BITS};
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

/// The digits after `0x`, as C's `%Qa` writes them.
fn hexadecimal(number: Quad, precision: Option<usize>) -> String {
    const PLACES: usize = FRACTION_BITS as usize / 4;
    let (exponent, mut significand) = if number.is_zero() { (BIAS, 0) } else { number.unpack() };
    let exact = PLACES.saturating_sub(significand.trailing_zeros() as usize / 4);
    let places = precision.unwrap_or(exact);
    if places < exact {
        let dropped = 4 * (PLACES - places);
        significand += (1 << (dropped - 1)) - 1 + (significand >> dropped & 1);
    }
    let digits = format!("{significand:0width$x}", width = PLACES + 1);
    let (whole, fraction) = digits.split_at(1);
    let point = if places == 0 { "" } else { "." };
    format!("{whole}{point}{fraction:0<places$.places$}p{:+}", exponent - BIAS)
}

macro_rules! hexadecimal_formats {
    ($($(#[$doc:meta])* $format:ident => $case:ident,)*) => {$(
        $(#[$doc])*
        impl fmt::$format for Quad {
            fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
                if !self.is_finite() {
                    return fmt::Display::fmt(self, formatter);
                }
                // `pad_integral` would write a prefix only for `#`, so the zeros after it are ours.
                let taken = 2 + usize::from(self.is_sign_negative() || formatter.sign_plus());
                let width = formatter.width().filter(|_| formatter.sign_aware_zero_pad());
                let width = width.unwrap_or(0).saturating_sub(taken);
                let text = format!("0x{:0>width$}", hexadecimal(*self, formatter.precision()));
                formatter.pad_integral(self.is_sign_positive(), "", &text.$case())
            }
        }
    )*};
}

hexadecimal_formats! {
    /// C's `%Qa`: exact unless a precision is given, and read back by `parse`.
    ///
    /// ```
    /// assert_eq!(format!("{:x}", reducible::quad!(3)), "0x1.8p+1");
    /// ```
    LowerHex => to_ascii_lowercase,
    /// C's `%QA`.
    UpperHex => to_ascii_uppercase,
}
