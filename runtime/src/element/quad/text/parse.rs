//! Reading numbers, at run time and in constants.

use std::fmt;
use std::str::FromStr;

use super::super::Quad;
use super::super::parts::BIAS;
use super::big::{Big, LIMB_DIGITS, scale_by_fives};

/// The [`Quad`](crate::Quad) nearest to a decimal literal, worked out at compile time.
///
/// `Quad::from(0.1)` has only the 53 bits of the `f64`; `quad!(0.1)` has all 113.
///
/// ```
/// use reducible::{Quad, quad};
///
/// const TENTH: Quad = quad!(0.1);
/// assert_eq!(TENTH, Quad::from(1) / Quad::from(10));
/// assert_eq!(quad!(-1_000e4000).to_string().len(), 4005);
/// ```
///
/// A literal that is not decimal, has a suffix, or overflows does not compile:
///
/// ```compile_fail,E0080
/// let too_large = reducible::quad!(1e5000);
/// ```
#[macro_export]
macro_rules! quad {
    ($literal:literal) => {
        const { $crate::__private::quad_literal(::core::stringify!($literal)) }
    };
}

/// The value of a `quad!` literal.
pub const fn literal(text: &str) -> Quad {
    match parse(text.as_bytes(), Source::Literal) {
        Ok(value) if value.is_finite() => value,
        Ok(_) => panic!("this literal is out of range: `Quad::MAX` is about 1.19e4932"),
        Err(_) => panic!("`quad!` takes a decimal number with no suffix, such as `quad!(-1.5e-3)`"),
    }
}

/// Why text is not a [`Quad`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseQuadError(Cause);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Cause {
    NoDigits,
    NoExponentDigits,
    Unexpected { character: char, position: usize },
    Radix(u32),
}

impl fmt::Display for ParseQuadError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("cannot read a Quad: ")?;
        match self.0 {
            Cause::NoDigits => formatter.write_str("there are no digits"),
            Cause::NoExponentDigits => formatter.write_str("the exponent has no digits"),
            Cause::Unexpected { character, position } => write!(
                formatter,
                "unexpected {character:?} at character {position}; write it like -1234.5 or 1.2e-3"
            ),
            Cause::Radix(radix) => write!(formatter, "the radix must be 10 or 16, not {radix}"),
        }
    }
}

impl std::error::Error for ParseQuadError {}

/// Reads what `f64` reads and what C and Fortran write, correctly rounded at any length. Spaces may
/// surround the number.
///
/// ```
/// use reducible::{Quad, quad};
///
/// assert_eq!("1.5d0".parse(), Ok(quad!(1.5)));
/// assert_eq!("-0.25+1001".parse(), Ok(quad!(-2.5e1000))); // Fortran had no room for the letter
/// assert_eq!("0x1.8p+1".parse(), Ok(quad!(3))); // C's `%Qa`
/// assert!("1,5".parse::<Quad>().is_err());
/// ```
impl FromStr for Quad {
    type Err = ParseQuadError;

    fn from_str(text: &str) -> Result<Self, ParseQuadError> {
        read(text, Source::Text)
    }
}

pub fn from_str_radix(text: &str, radix: u32) -> Result<Quad, ParseQuadError> {
    match radix {
        10 => read(text, Source::Text),
        16 => read(text, Source::Hexadecimal),
        _ => Err(ParseQuadError(Cause::Radix(radix))),
    }
}

fn read(text: &str, source: Source) -> Result<Quad, ParseQuadError> {
    parse(text.trim().as_bytes(), source).map_err(|stop| {
        ParseQuadError(match stop {
            Stop::NoDigits => Cause::NoDigits,
            Stop::NoExponentDigits => Cause::NoExponentDigits,
            Stop::Before { remaining } => {
                let (read, rest) = text.split_at(text.trim_end().len() - remaining);
                let character = rest.chars().next().unwrap_or_default();
                Cause::Unexpected { character, position: read.chars().count() + 1 }
            }
        })
    })
}

#[derive(Clone, Copy)]
enum Source {
    /// Underscores are refused, since Fortran's `1.0_16` must not read as 1.016.
    Text,
    /// Underscores are skipped.
    Literal,
    /// As `Text`, but hexadecimal even without `0x`.
    Hexadecimal,
}

enum Stop {
    NoDigits,
    NoExponentDigits,
    Before { remaining: usize },
}

const fn parse(text: &[u8], source: Source) -> Result<Quad, Stop> {
    let (negative, rest) = split_sign(text);
    let magnitude = match (rest, source) {
        _ if rest.eq_ignore_ascii_case(b"inf") || rest.eq_ignore_ascii_case(b"infinity") => {
            Ok(Quad::INFINITY)
        }
        _ if is_nan(rest) => Ok(Quad::NAN),
        ([b'0', b'x' | b'X', digits @ ..], Source::Text | Source::Hexadecimal)
        | (digits, Source::Hexadecimal) => parse_hexadecimal(digits),
        _ => parse_decimal(rest, source),
    };
    match magnitude {
        Ok(magnitude) if negative => Ok(magnitude.neg()),
        other => other,
    }
}

/// C and Fortran may follow the word with a remark in brackets, as in `nan(0x8000)`.
const fn is_nan(text: &[u8]) -> bool {
    let Some((word, remark)) = text.split_at_checked(3) else { return false };
    let mut remark = match remark {
        [] => remark,
        [b'(', inside @ .., b')'] => inside,
        _ => return false,
    };
    while let [b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' | b'_', rest @ ..] = remark {
        remark = rest;
    }
    word.eq_ignore_ascii_case(b"nan") && remark.is_empty()
}

const fn parse_hexadecimal(mut rest: &[u8]) -> Result<Quad, Stop> {
    // The value is `significand * 2^exponent`, and the lowest bit is sticky once it is full.
    let (mut significand, mut exponent) = (0u128, 0i64);
    let (mut seen_digit, mut seen_point) = (false, false);
    while let [byte, after @ ..] = rest {
        match (*byte, (*byte as char).to_digit(16)) {
            (_, Some(digit)) => {
                if significand >> 124 == 0 {
                    significand = significand << 4 | digit as u128;
                } else {
                    significand |= (digit != 0) as u128;
                    exponent += 4;
                }
                exponent -= 4 * seen_point as i64;
                seen_digit = true;
            }
            (b'.', _) if !seen_point => seen_point = true,
            (b'p' | b'P', _) if seen_digit => {
                match parse_exponent(after, Source::Text) {
                    Ok(twos) => exponent += twos,
                    Err(stop) => return Err(stop),
                }
                break;
            }
            _ => return Err(Stop::Before { remaining: rest.len() }),
        }
        rest = after;
    }
    const OUT_OF_RANGE: i64 = 2 * BIAS as i64;
    if !seen_digit {
        Err(Stop::NoDigits)
    } else if significand == 0 || exponent < -OUT_OF_RANGE {
        Ok(Quad::ZERO)
    } else if exponent > OUT_OF_RANGE {
        Ok(Quad::INFINITY)
    } else {
        Ok(Quad::normalise_from(0, BIAS + 127 + exponent as i32, significand))
    }
}

const fn parse_decimal(mut rest: &[u8], source: Source) -> Result<Quad, Stop> {
    let mut decimal = Decimal::new();
    let (mut seen_digit, mut seen_point) = (false, false);
    while let [byte, after @ ..] = rest {
        match (*byte, source) {
            (b'0'..=b'9', _) => {
                decimal.push(*byte - b'0');
                decimal.exponent -= seen_point as i64;
                seen_digit = true;
            }
            (b'.', _) if !seen_point => seen_point = true,
            (b'_', Source::Literal) => {}
            (byte, _) => {
                let exponent = match byte {
                    b'e' | b'E' | b'd' | b'D' | b'q' | b'Q' if seen_digit => after,
                    // Fortran drops the letter only from an exponent of three digits or more, and
                    // always writes a point. So `1.5-2` and `2024-001` stay errors.
                    b'+' | b'-' if seen_digit && seen_point && after.len() >= 3 => rest,
                    _ => return Err(Stop::Before { remaining: rest.len() }),
                };
                match parse_exponent(exponent, source) {
                    Ok(exponent) => decimal.exponent += exponent,
                    Err(stop) => return Err(stop),
                }
                break;
            }
        }
        rest = after;
    }
    if seen_digit { Ok(decimal.nearest()) } else { Err(Stop::NoDigits) }
}

const fn parse_exponent(text: &[u8], source: Source) -> Result<i64, Stop> {
    /// Larger than the length of any text, so that leading zeros can't bring a clamped exponent
    /// back into range.
    const HUGE: i64 = i64::MAX / 16;
    let (negative, mut rest) = split_sign(text);
    let (mut exponent, mut seen_digit) = (0, false);
    while let [byte, after @ ..] = rest {
        match (*byte, source) {
            (b'0'..=b'9', _) if exponent < HUGE => {
                (exponent, seen_digit) = (exponent * 10 + (*byte - b'0') as i64, true);
            }
            (b'0'..=b'9', _) | (b'_', Source::Literal) => {}
            _ => return Err(Stop::Before { remaining: rest.len() }),
        }
        rest = after;
    }
    if seen_digit {
        Ok(if negative { -exponent } else { exponent })
    } else {
        Err(Stop::NoExponentDigits)
    }
}

const fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [b'-', rest @ ..] => (true, rest),
        [b'+', rest @ ..] => (false, rest),
        _ => (false, text),
    }
}

/// The digits read so far, times `10^exponent`.
struct Decimal {
    digits: Big,
    /// The last `count % LIMB_DIGITS` digits, which `digits` lacks.
    pending: u64,
    count: u32,
    dropped_nonzero: bool,
    exponent: i64,
}

impl Decimal {
    /// A tie between two neighbours has at most 11,564 significant digits. Later ones matter
    /// only by not all being zero.
    const MOST_DIGITS: u32 = 11_570;
    /// Anything below this power of ten is under half the least subnormal.
    const UNDERFLOW: i64 = -4966;

    const fn new() -> Self {
        Self { digits: Big::new(0), pending: 0, count: 0, dropped_nonzero: false, exponent: 0 }
    }

    const fn push(&mut self, digit: u8) {
        if self.count == Self::MOST_DIGITS {
            self.dropped_nonzero |= digit != 0;
            self.exponent += 1;
        } else if self.count > 0 || digit != 0 {
            self.pending = self.pending * 10 + digit as u64;
            self.count += 1;
            if self.count.is_multiple_of(LIMB_DIGITS) {
                self.digits.mul_add(const { 10u64.pow(LIMB_DIGITS) }, self.pending);
                self.pending = 0;
            }
        }
    }

    const fn nearest(&mut self) -> Quad {
        let whole_digits = self.count as i64 + self.exponent;
        if self.count == 0 || whole_digits <= Self::UNDERFLOW {
            return Quad::ZERO;
        } else if whole_digits > Quad::MAX_10_EXP as i64 + 1 {
            return Quad::INFINITY;
        }
        self.digits.mul_add(10u64.pow(self.count % LIMB_DIGITS), self.pending);
        let exponent = self.exponent as i32;
        let mut divisor = scale_by_fives(&mut self.digits, exponent);
        // Scales the quotient to 122 or 123 bits.
        let twos = 122 + divisor.bits() as i32 - self.digits.bits() as i32;
        let (quotient, inexact) = self.digits.ratio(twos, &mut divisor);
        let significand = quotient | (inexact || self.dropped_nonzero) as u128;
        Quad::normalise_from(0, BIAS + 127 + exponent - twos, significand)
    }
}
