//! The decimal digits of a finite number's magnitude.

use super::super::Quad;
use super::super::parts::{BIAS, FRACTION_BITS, IMPLICIT_BIT};
use super::big::{Big, LIMB_DIGITS, scale_by_fives};

/// The value `0.DIGITS * 10^point`.
pub struct Digits {
    /// With no zero at either end, so empty for zero.
    text: String,
    pub point: i32,
}

impl Digits {
    /// The value `integer * 10^exponent`.
    fn new(integer: &str, exponent: i32) -> Self {
        let integer = integer.trim_start_matches('0');
        let point = if integer.is_empty() { 1 } else { integer.len() as i32 + exponent };
        Self { text: integer.trim_end_matches('0').to_owned(), point }
    }

    /// The fewest digits that read back as `number`; among those, the nearest to it.
    pub fn shortest(number: Quad) -> Self {
        if number.is_zero() {
            return Self::new("0", 0);
        }
        let (exponent, significand) = number.unpack();
        // In quarters of the last place, scaled by the power of ten that makes a quarter 10 to 100.
        let twos = exponent - BIAS - FRACTION_BITS as i32 - 2;
        let tens = 1 - (f64::from(twos) * std::f64::consts::LOG10_2).floor() as i32;
        let scaled = |quarters: u128| {
            let mut big = Big::new(quarters);
            let mut divisor = scale_by_fives(&mut big, tens);
            big.ratio(twos + tens, &mut divisor)
        };
        let gap_below = if significand == IMPLICIT_BIT && exponent > 1 { 1 } else { 2 };
        let (low, low_inexact) = scaled(4 * significand - gap_below);
        let (value, inexact) = scaled(4 * significand);
        let (high, high_inexact) = scaled(4 * significand + 2);

        // The integers that read back as the number. A tie reads as the even neighbour.
        let odd = significand & 1 == 1;
        let mut low = low + u128::from(low_inexact || odd);
        let mut high = high - u128::from(!high_inexact && odd);
        let mut dropped = 0;
        while low.div_ceil(10) <= high / 10 {
            (low, high, dropped) = (low.div_ceil(10), high / 10, dropped + 1);
        }
        let unit = 10u128.pow(dropped);
        let (kept, rest) = (value / unit, value % unit);
        let up = rest + u128::from(inexact || kept & 1 == 1) > unit / 2;
        Self::new(&(kept + u128::from(up)).clamp(low, high).to_string(), dropped as i32 - tens)
    }

    /// Every digit of `number`.
    pub fn exact(number: Quad) -> Self {
        if number.is_zero() {
            return Self::new("0", 0);
        }
        let (exponent, significand) = number.unpack();
        let twos = exponent - BIAS - FRACTION_BITS as i32;
        let mut big = Big::new(significand);
        if twos >= 0 {
            big.mul_power_of_two(twos.unsigned_abs());
        } else {
            big.mul_power_of_five(twos.unsigned_abs());
        }
        let mut groups = Vec::new();
        while !big.is_zero() {
            let group = big.divide(10u64.pow(LIMB_DIGITS));
            groups.push(format!("{group:0width$}", width = LIMB_DIGITS as usize));
        }
        groups.reverse();
        Self::new(&groups.concat(), twos.min(0))
    }

    /// Rounds to `count` significant digits, ties to even. `count` may be zero or less.
    pub fn rounded(self, count: i32) -> Self {
        let Ok(count) = usize::try_from(count) else { return Self::new("0", 0) };
        let Some((kept, rest)) = self.text.split_at_checked(count) else { return self };
        let odd = kept.ends_with(['1', '3', '5', '7', '9']);
        if rest < "5" || (rest == "5" && !odd) {
            return Self::new(kept, self.point - count as i32);
        }
        let mut raised = kept.trim_end_matches('9').to_owned();
        let exponent = self.point - raised.len() as i32;
        let last = raised.pop().unwrap_or('0');
        raised.push(char::from(last as u8 + 1));
        Self::new(&raised, exponent)
    }

    /// The digits with the decimal point after `point` of them, and at least `decimals` beyond.
    pub fn with_point(&self, point: i32, decimals: i32) -> String {
        let digit = |place: i32| {
            let stored = usize::try_from(place).ok().and_then(|at| self.text.as_bytes().get(at));
            stored.map_or('0', |&digit| char::from(digit))
        };
        let end = (self.text.len() as i32).max(point + decimals);
        let mut text: String = ((point - 1).min(0)..point).map(digit).collect();
        if end > point {
            text.push('.');
            text.extend((point..end).map(digit));
        }
        text
    }
}
