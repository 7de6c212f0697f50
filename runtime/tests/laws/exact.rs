//! The exact sum and dot product.

use fastrand::Rng;
use reducible::__private::Level;
use reducible::ops::{ExactDot, ExactSum};
use reducible::{Laws, Op, Sum, assert_laws};

use crate::oracle;

const INFINITY: f64 = f64::INFINITY;
const TINY: f64 = 5e-324;
/// Around a block, the switch to bins, and a drain of the bins.
const LENGTHS: [usize; 11] = [0, 1, 2, 3, 63, 255, 256, 257, 319, 320, 1000];

/// Values with exponents in a random range. Later ones often cancel earlier ones.
pub fn values(random: &mut Rng, length: usize) -> Vec<f64> {
    let width = [0, 3, 60, 300, 2046][random.usize(..5)];
    let lowest =
        [0, 2046 - width, random.u64(..=2046 - width), 1023 - width / 2][random.usize(..4)];
    let mut values: Vec<f64> = Vec::new();
    for _ in 0..length {
        let fraction = [0, 1, (1 << 52) - 1, random.u64(..1 << 52)][random.usize(..4)];
        let bits = random.u64(..2) << 63 | random.u64(lowest..=lowest + width) << 52 | fraction;
        let cancels = values.last().filter(|_| random.u8(..3) == 0);
        values.push(cancels.map_or(f64::from_bits(bits), |last| -last));
    }
    random.shuffle(&mut values);
    values
}

#[track_caller]
fn assert_same(actual: f64, expected: f64) {
    let same = actual.to_bits() == expected.to_bits() || actual.is_nan() && expected.is_nan();
    assert!(same, "{actual:e} is not {expected:e}");
}

#[test]
fn sums_and_dots_equal_the_oracle() {
    let random = &mut Rng::with_seed(1);
    for round in 0..60 {
        [Level::Baseline, Level::Avx2, Level::Avx512][round % 3].select();
        for length in LENGTHS {
            let (x, y) = (values(random, length), values(random, length));
            let pairs = || x.iter().copied().zip(y.iter().copied());
            let (sum, dot) = (ExactSum::of(&x), ExactDot::of(&x, &y));
            assert_eq!(sum.value(), oracle::round(&oracle::sum(&x)), "{x:?}");
            assert_eq!(dot.value(), oracle::round(&oracle::dot(pairs())), "{x:?} {y:?}");

            // Equality sees every bit, also those that rounding hides.
            let (head, tail) = x.split_at(random.usize(..=length));
            assert_eq!(sum, Sum.combine(ExactSum::of(tail), head.iter().copied().collect()));
            assert_eq!(dot, pairs().rev().collect());
        }
    }
}

#[test]
fn special_sums_hold_in_short_and_long_slices() {
    let power = |exponent| 2f64.powi(exponent);
    let cases: [(&[f64], f64); 20] = [
        (&[1e16, 1.0, -1e16, 1.0], 2.0),
        (&[power(200), power(100), 1.0, -power(200), -power(100)], 1.0),
        (&[1.0, power(-53)], 1.0),
        (&[1.0, power(-53), TINY], 1.0 + power(-52)),
        (&[1.0 + power(-52), power(-53)], 1.0 + power(-51)),
        (&[-1.0 - power(-52), -power(-53), TINY], -1.0 - power(-52)),
        (&[f64::MIN_POSITIVE, -TINY], f64::MIN_POSITIVE.next_down()),
        (&[f64::MAX, f64::MAX, -f64::MAX], f64::MAX),
        (&[f64::MAX, power(970)], INFINITY),
        (&[f64::MAX, power(970), -TINY], f64::MAX),
        (&[f64::MIN, f64::MIN], -INFINITY),
        (&[INFINITY, f64::MIN, f64::MIN], INFINITY),
        (&[-INFINITY, 1.0], -INFINITY),
        (&[INFINITY, -INFINITY], f64::NAN),
        (&[1.0, f64::NAN], f64::NAN),
        (&[-f64::NAN, INFINITY], f64::NAN),
        (&[-0.0], -0.0),
        (&[-0.0, 0.0], 0.0),
        (&[-1.0, 1.0], 0.0),
        (&[-TINY, -0.0], -TINY),
    ];
    for (terms, expected) in cases {
        for padding in [0, 300] {
            let mut padded = [terms, &vec![-0.0; padding]].concat();
            for _ in 0..2 {
                assert_same(ExactSum::of(&padded).value(), expected);
                assert_same(ExactDot::of(&padded, &vec![1.0; padded.len()]).value(), expected);
                padded.reverse();
            }
        }
        let merged =
            terms.iter().map(|&term| term.into()).fold(ExactSum::ZERO, |a, b| Sum.combine(a, b));
        assert_same(merged.value(), expected);
    }
    assert_same(ExactSum::default().value(), 0.0);
}

#[test]
fn products_beyond_the_range_of_floats_are_exact() {
    let dot = |pairs: &[(f64, f64)]| pairs.iter().copied().collect::<ExactDot>().value();
    assert_same(dot(&[(f64::MAX, f64::MAX), (3.0, 1.0), (f64::MIN, f64::MAX)]), 3.0);
    assert_same(dot(&[(TINY, 0.5)]), 0.0);
    assert_same(dot(&[(TINY, 0.5), (TINY, TINY)]), TINY);
    assert_same(dot(&[(TINY, -TINY)]), -0.0);
    assert_same(dot(&[(0.0, INFINITY)]), f64::NAN);
    assert_same(dot(&[(-TINY, INFINITY), (f64::MAX, f64::MAX)]), -INFINITY);
}

#[test]
fn bins_and_digits_do_not_overflow() {
    // The largest significand, at the largest shift within a bin.
    let value = f64::from_bits(1023 << 52 | ((1 << 52) - 1));
    for count in [1 << 14, 1 << 15, 1 << 17] {
        let values = vec![value; count];
        assert_same(ExactSum::of(&values).value(), value * count as f64);
        assert_same(ExactDot::of(&values, &vec![-1.0; count]).value(), -value * count as f64);
    }
    // 2^62 terms of each sign.
    let doubled = |value| (0..62).fold(ExactSum::from(value), |sum, _| Sum.combine(sum, sum));
    assert_same(doubled(value).value(), value * 2f64.powi(62));
    assert_same(doubled(f64::MAX).value(), INFINITY);
    let mut cancelled = Sum.combine(doubled(f64::MAX), doubled(f64::MIN));
    cancelled += TINY;
    assert_same(cancelled.value(), TINY);
}

#[test]
fn merging_is_exactly_lawful() {
    assert_eq!(<Sum as Op<ExactSum>>::LAWS, Laws::EXACT);
    assert_eq!(<Sum as Op<ExactDot>>::LAWS, Laws::EXACT);
    assert_eq!(Sum::identity(), Some(ExactSum::ZERO));
    assert_laws::<ExactSum>(Sum);
    assert_ne!(ExactSum::of(&[1.0, TINY]), ExactSum::from(1.0));
}

#[test]
#[should_panic(expected = "a dot product of 2 values with 1")]
fn slices_of_different_lengths_are_refused() {
    ExactDot::of(&[1.0, 2.0], &[1.0]);
}
