//! Interval arithmetic in constants.
//!
//! The macro sees no types and no constants' values. So it describes an index, a divisor or a loop
//! bound as a [`Term`], and rustc evaluates that, for each instance of the op.

use std::mem::transmute_copy;

use super::value::Element;
use crate::element::{Kind, Leaf, Reducible, Shape};
use crate::op::rows::MAX_WIDTH;

/// The integers from `low` to `high`. An end at the limit of `i128` is no bound at all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub(super) low: i128,
    pub(super) high: i128,
}

/// What is known of an integer expression.
#[derive(Clone, Copy, Debug)]
pub enum Term<'a> {
    /// Any value of its type.
    Any,
    /// A literal, or a constant.
    Exactly(i128),
    /// A value converted from a type with this range, or from a type that is no known integer.
    Cast(Option<Range>, &'a Term<'a>),
    /// Two terms, joined by a rule.
    Pair(Rule, &'a Term<'a>, &'a Term<'a>),
}

/// How the two halves `x` and `y` of a [`Term::Pair`] make a value.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Rule {
    Add,
    Sub,
    /// `x - y`, where `y <= x`.
    Excess,
    Mul,
    Div,
    Rem,
    RemEuclid,
    BitAnd,
    /// `x | y` or `x ^ y`
    BitMix,
    Shl,
    Shr,
    Min,
    Max,
    /// One or the other.
    Either,
    /// `x`, which is less than `y`.
    Below,
    AtMost,
    Above,
    AtLeast,
    /// `x`, which is not `y`.
    Except,
    /// `x`, in code that runs only if the comparison `y` can hold.
    Provided,
}

impl Term<'_> {
    /// The width of a row.
    pub const WIDTH: Self =
        Self::Pair(Rule::Either, &Term::Exactly(1), &Term::Exactly(MAX_WIDTH as i128));

    /// A constant.
    pub const fn of<T: Copy>(Element { value, shape }: Element<T>) -> Self {
        let (Some(range), Kind::Leaf(_)) = (Range::of_type(shape), &shape.kind) else {
            return Self::Any;
        };
        // SAFETY: `T` is an integer or a `bool`, of the size that each arm reads.
        let bits: u128 = unsafe {
            match size_of::<T>() {
                1 => transmute_copy::<T, u8>(&value) as u128,
                2 => transmute_copy::<T, u16>(&value) as u128,
                4 => transmute_copy::<T, u32>(&value) as u128,
                8 => transmute_copy::<T, u64>(&value) as u128,
                _ => transmute_copy(&value),
            }
        };
        let spare = 128 - 8 * size_of::<T>();
        match bits as i128 {
            value if range.low < 0 => Self::Exactly(value << spare >> spare),
            ..0 => Self::Pair(Rule::AtLeast, &Term::Any, &Term::Exactly(i128::MAX)),
            value => Self::Exactly(value),
        }
    }

    /// The length of the array that `_array` would return.
    pub const fn length<T, const N: usize>(_array: fn() -> [T; N]) -> Self {
        Self::Exactly(N as i128)
    }

    /// The bits in the type that `_value` would return.
    pub const fn width<T>(_value: fn() -> T) -> Self {
        Self::Exactly(8 * size_of::<T>() as i128)
    }

    /// The range of the type that `_value` would return.
    pub const fn source<T: Reducible>(_value: fn() -> T) -> Option<Range> {
        Range::of_type(T::SHAPE)
    }

    /// The values that this can have. `all` is the range of its type, if that is known.
    pub(super) const fn range(&self, all: Option<Range>) -> Range {
        // Every integer type holds the small range, so a result inside it has not wrapped.
        let (safe, wrapped) = match all {
            Some(all) => (all, all),
            None => (Range::new(0, i8::MAX as i128), Range::ANY),
        };
        let result = match *self {
            Self::Any => return wrapped,
            Self::Exactly(value) => return Range::new(value, value),
            Self::Cast(source @ Some(_), value) => value.range(source),
            // It may be a float, which turns into 0 if it is NaN or a fraction.
            Self::Cast(None, value) => value.range(None).hull(Range::new(0, 0)),
            Self::Pair(Rule::Provided, x, test) => {
                let Self::Pair(rule, left, right) = *test else { return x.range(all) };
                let passing = left.range(None).join(rule, right.range(None));
                return if passing.is_empty() { Range::EMPTY } else { x.range(all) };
            }
            Self::Pair(rule, x, y) => {
                use Rule::*;
                // A type that is not known may be a float, where `x < 3` doesn't mean `x <= 2`.
                let rule = match (rule, all) {
                    (Div | Rem | RemEuclid, None) => return wrapped,
                    (Except, None) => return x.range(all),
                    (Below, None) => AtMost,
                    (Above, None) => AtLeast,
                    _ => rule,
                };
                let is_shift = matches!(rule, Shl | Shr);
                let (x, y) = (x.range(all), y.range(if is_shift { None } else { all }));
                // An amount is taken modulo the width, which is at least that of the safe range.
                if is_shift && !y.is_empty() && (y.low < 0 || y.high >= safe.width()) {
                    return wrapped;
                }
                match rule {
                    Add | Sub | Excess | Mul | Div | Shl => x.join(rule, y),
                    _ => return x.join(rule, y).within(wrapped),
                }
            }
        };
        let bounded = result.low > i128::MIN && result.high < i128::MAX;
        let fits = bounded && safe.low <= result.low && result.high <= safe.high;
        if fits || result.is_empty() { result } else { wrapped }
    }
}

impl Range {
    pub(super) const ANY: Self = Self::new(i128::MIN, i128::MAX);
    const EMPTY: Self = Self::new(i128::MAX, i128::MIN);

    const fn new(low: i128, high: i128) -> Self {
        Self { low, high }
    }

    /// The values of an integer type, of `bool` or of an enum.
    pub(super) const fn of_type(shape: &Shape) -> Option<Self> {
        use Leaf::*;
        let spare = 128_usize.saturating_sub(8 * shape.size);
        Some(match shape.kind {
            Kind::Leaf(Bool) => Self::new(0, 1),
            Kind::Leaf(U128) => Self::new(0, i128::MAX),
            Kind::Leaf(U8 | U16 | U32 | U64 | Usize) => Self::new(0, (u128::MAX >> spare) as i128),
            Kind::Leaf(I8 | I16 | I32 | I64 | I128 | Isize) => {
                Self::new(i128::MIN >> spare, i128::MAX >> spare)
            }
            Kind::Enum(mut variants) => {
                let mut range = Self::EMPTY;
                while let [(_, value), rest @ ..] = variants {
                    (range, variants) = (range.hull(Self::new(*value, *value)), rest);
                }
                range
            }
            _ => return None,
        })
    }

    pub(super) const fn is_empty(self) -> bool {
        self.low > self.high
    }

    /// The bits of a type with this range; for `u128`, one fewer.
    const fn width(self) -> i128 {
        128 - self.high.leading_zeros() as i128 + (self.low < 0) as i128
    }

    const fn within(self, other: Self) -> Self {
        Self::new(max(self.low, other.low), min(self.high, other.high))
    }

    const fn hull(self, other: Self) -> Self {
        match (self.is_empty(), other.is_empty()) {
            (true, _) => other,
            (_, true) => self,
            _ => Self::new(min(self.low, other.low), max(self.high, other.high)),
        }
    }

    /// Applies a rule, without wrapping.
    const fn join(self, rule: Rule, y: Self) -> Self {
        let x = self;
        let natural = x.low >= 0 && y.low >= 0;
        let bounded = x.low > i128::MIN && x.high < i128::MAX;
        let both_bounded = bounded && y.low > i128::MIN && y.high < i128::MAX;
        let largest_remainder = max(y.high, y.low.saturating_neg()).saturating_sub(1);
        let (low, high) = match rule {
            Rule::Either => return x.hull(y),
            _ if x.is_empty() || y.is_empty() => return Self::EMPTY,
            Rule::Add if both_bounded => {
                (x.low.saturating_add(y.low), x.high.saturating_add(y.high))
            }
            Rule::Sub if both_bounded => {
                (x.low.saturating_sub(y.high), x.high.saturating_sub(y.low))
            }
            Rule::Excess if both_bounded => {
                (max(0, x.low.saturating_sub(y.high)), x.high.saturating_sub(y.low))
            }
            Rule::Mul if both_bounded => return x.times(y.low).hull(x.times(y.high)),
            Rule::Div if bounded && natural && y.low > 0 => (x.low / y.high, x.high / y.low),
            Rule::Shl if bounded && natural && y.high < 127 => {
                return x.times(1 << y.low).hull(x.times(1 << y.high));
            }
            Rule::Shr if bounded && natural => (x.low >> y.high, x.high >> y.low),
            Rule::Rem | Rule::RemEuclid if y.high == i128::MAX => return Self::ANY,
            Rule::Rem | Rule::RemEuclid if x.low >= 0 => {
                (0, max(0, min(x.high, largest_remainder)))
            }
            Rule::Rem => (min(0, -largest_remainder), max(0, largest_remainder)),
            Rule::RemEuclid => (0, max(0, largest_remainder)),
            Rule::BitAnd if natural => (0, min(x.high, y.high)),
            Rule::BitAnd if x.low >= 0 => (0, x.high),
            Rule::BitAnd if y.low >= 0 => (0, y.high),
            Rule::BitMix if natural => {
                (0, u128::MAX.unbounded_shr((x.high | y.high).leading_zeros()) as i128)
            }
            Rule::Min => (min(x.low, y.low), min(x.high, y.high)),
            Rule::Max => (max(x.low, y.low), max(x.high, y.high)),
            Rule::Below if y.high < i128::MAX => (x.low, min(x.high, y.high.saturating_sub(1))),
            Rule::Below | Rule::AtMost => (x.low, min(x.high, y.high)),
            Rule::Above if y.low > i128::MIN => (max(x.low, y.low.saturating_add(1)), x.high),
            Rule::Above | Rule::AtLeast => (max(x.low, y.low), x.high),
            Rule::Except if y.low == y.high && y.low > i128::MIN && y.high < i128::MAX => {
                (x.low + (x.low == y.low) as i128, x.high - (x.high == y.low) as i128)
            }
            Rule::Except => return x,
            _ => return Self::ANY,
        };
        Self::new(low, high)
    }

    const fn times(self, factor: i128) -> Self {
        let (x, y) = (self.low.saturating_mul(factor), self.high.saturating_mul(factor));
        Self::new(min(x, y), max(x, y))
    }
}

const fn min(x: i128, y: i128) -> i128 {
    if x < y { x } else { y }
}

const fn max(x: i128, y: i128) -> i128 {
    if x > y { x } else { y }
}

#[cfg(test)]
mod tests {
    use super::Rule::*;
    use super::*;

    /// What a rule gives on two `i8`s, or `None` if they break its premise.
    fn value(rule: Rule, x: i8, y: i8) -> Option<i8> {
        match rule {
            Add => Some(x.wrapping_add(y)),
            Sub => Some(x.wrapping_sub(y)),
            Excess => (y <= x).then(|| x.wrapping_sub(y)),
            Mul => Some(x.wrapping_mul(y)),
            Div => (y != 0).then(|| x.wrapping_div(y)),
            Rem => (y != 0).then(|| x.wrapping_rem(y)),
            RemEuclid => (y != 0).then(|| x.wrapping_rem_euclid(y)),
            BitAnd => Some(x & y),
            BitMix => Some(if x % 2 == 0 { x | y } else { x ^ y }),
            Shl => Some(x.wrapping_shl(y as u32)),
            Shr => Some(x.wrapping_shr(y as u32)),
            Min => Some(x.min(y)),
            Max => Some(x.max(y)),
            Either => Some(if x % 2 == 0 { x } else { y }),
            Below => (x < y).then_some(x),
            AtMost => (x <= y).then_some(x),
            Above => (x > y).then_some(x),
            AtLeast => (x >= y).then_some(x),
            Except => (x != y).then_some(x),
            Provided => Some(x),
        }
    }

    #[test]
    fn a_range_holds_every_value_of_its_term() {
        let rules = [
            Add, Sub, Excess, Mul, Div, Rem, RemEuclid, BitAnd, BitMix, Shl, Shr, Min, Max, Either,
            Below, AtMost, Above, AtLeast, Except,
        ];
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..4000 {
            let rule = rules[random.usize(..rules.len())];
            let [xs, ys] = [(); 2].map(|()| {
                let low = random.i8(..) >> random.u8(..8);
                low..=low.saturating_add(random.i8(0..12))
            });
            let ends = [xs.start(), xs.end(), ys.start(), ys.end()]
                .map(|&end| Term::of(super::super::element(end)));
            let x = Term::Pair(Either, &ends[0], &ends[1]);
            let y = Term::Pair(Either, &ends[2], &ends[3]);
            for all in [None, Range::of_type(i8::SHAPE)] {
                let range = Term::Pair(rule, &x, &y).range(all);
                for (x, y) in xs.clone().flat_map(|x| ys.clone().map(move |y| (x, y))) {
                    let inside = |value: i8| (range.low..=range.high).contains(&value.into());
                    assert!(value(rule, x, y).is_none_or(inside), "{rule:?} {x} {y}: {range:?}");
                }
            }
        }
    }
}
