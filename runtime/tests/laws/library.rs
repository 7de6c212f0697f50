//! The library's ops, against oracles.

use fastrand::Rng;
use reducible::ops::*;
use reducible::{Draw, Fieldwise, LawTest, Op, Quad, Reducible, assert_laws};

use crate::oracle;

const INFINITY: f64 = f64::INFINITY;

/// Cuts the values at random, makes an element of each piece, and merges them in a random tree.
fn merged<V, T: Reducible>(
    random: &mut Rng,
    values: &[V],
    of: &impl Fn(&[V]) -> T,
    op: impl Op<T>,
) -> T {
    if random.u8(..5) < 3 {
        return of(values);
    }
    let (head, tail) = values.split_at(random.usize(..=values.len()));
    op.combine(merged(random, head, of, op), merged(random, tail, of, op))
}

fn few<V>(draw: &mut Draw, mut value: impl FnMut(&mut Draw) -> V) -> Vec<V> {
    (0..draw.below(5)).map(|_| value(draw)).collect()
}

#[track_caller]
fn assert_close(actual: f64, expected: f64, relative: f64) {
    assert!(
        (actual - expected).abs() <= relative * expected.abs(),
        "{actual:e} is not {expected:e}"
    );
}

#[test]
fn moments_survive_a_large_mean() {
    let random = &mut Rng::with_seed(1);
    for count in 2..200i128 {
        let whole: Vec<i128> =
            (0..count).map(|index| 1_000_000 + random.i128(0..50) * 2 + index % 2).collect();
        let (sum, squares): (i128, i128) = (whole.iter().sum(), whole.iter().map(|x| x * x).sum());
        let values: Vec<_> = whole.iter().map(|&x| x as f64).collect();
        let moments = merged(random, &values, &Moments::of, MergeMoments);
        let spread = (count * squares - sum * sum) as f64;
        assert_close(moments.mean().unwrap(), sum as f64 / count as f64, 1e-15);
        assert_close(moments.variance().unwrap(), spread / (count * count) as f64, 1e-10);
        assert_close(
            moments.sample_variance().unwrap(),
            spread / (count * (count - 1)) as f64,
            1e-10,
        );
    }
    LawTest::new().values(|draw| Moments::<f64>::of(&few(draw, Draw::any))).assert(MergeMoments);
}

#[test]
fn moments_of_nothing_are_not_nan() {
    let nothing = MergeMoments.combine(Moments::EMPTY, Moments::of(&[]));
    assert_eq!((nothing.mean(), nothing.variance()), (None, None));
    let mut all = MergeMoments.combine(nothing, Moments::of(&[1.0, 2.0, 3.0]));
    assert_eq!(all, Moments { count: 3, mean: 2.0, m2: 2.0 });
    all.push(INFINITY);
    all.push(1.0);
    assert!(all.mean == INFINITY && all.m2.is_nan());
    assert_eq!(Moments::of(&[f64::MAX, f64::MIN]).mean(), Some(0.0));
    assert_eq!(Moments::from(1f32).sample_variance(), None);
    assert_eq!(Moments::of(&[1.0, 3.0].map(Quad::from)).variance(), Some(Quad::from(1.0)));
}

#[test]
fn top_equals_sorting() {
    let random = &mut Rng::with_seed(2);
    for count in (0..40).cycle().take(400) {
        let mut entries: Vec<_> = (0..count).map(|index| (random.i8(-4..4), index)).collect();
        random.shuffle(&mut entries);
        let top: Top<i8, 5> =
            merged(random, &entries, &|piece| piece.iter().copied().collect(), MergeTop);
        entries.sort_by_key(|&(value, index)| (-value, index));
        let (values, indices): (Vec<_>, Vec<_>) = entries.into_iter().take(5).unzip();
        assert_eq!((top.values(), top.indices()), (&values[..], &indices[..]));
    }
    assert_eq!(
        Top::<_, 4>::of(&[-0.0, INFINITY, 0.0, -f64::NAN, -1.0], 10).indices(),
        [13, 11, 12, 10]
    );
    assert_eq!(Top::<u8, 0>::of(&[1, 2], 0).values(), []);
    let tops = |draw: &mut Draw| few(draw, |draw| (draw.any(), draw.any())).into_iter().collect();
    LawTest::<Top<f64, 3>>::new().values(tops).tolerance(0.0).assert(MergeTop);
}

#[test]
fn log_sum_exp_neither_overflows_nor_underflows() {
    let random = &mut Rng::with_seed(3);
    for count in 1..100 {
        let small: Vec<_> = (0..count).map(|_| f64::from(random.u8(1..80)) / 8.0).collect();
        let expected = small.iter().map(|x| x.exp()).sum::<f64>().ln();
        for shift in [0.0, 5000.0, -5000.0] {
            let values: Vec<_> = small.iter().map(|x| x + shift).collect();
            assert_close(
                merged(random, &values, &LogSumExp::of, LogSumExp),
                expected + shift,
                1e-14,
            );
        }
    }
    assert_eq!(LogSumExp::of(&[-INFINITY, -INFINITY]), -INFINITY);
    assert_eq!(LogSumExp::of(&[INFINITY, INFINITY, -INFINITY]), INFINITY);
    assert!(LogSumExp::of(&[-INFINITY, f64::NAN]).is_nan());
    assert_laws::<f64>(LogSumExp);
    assert_laws::<f32>(LogSumExp);
}

#[test]
fn norms_neither_overflow_nor_underflow() {
    let random = &mut Rng::with_seed(4);
    for count in 0..100 {
        let small: Vec<_> = (0..count).map(|_| f64::from(random.i8(-20..20))).collect();
        let expected = small.iter().map(|x| x * x).sum::<f64>().sqrt();
        for scale in [1.0, 2f64.powi(1000), 2f64.powi(-1000)] {
            let values: Vec<_> = small.iter().map(|x| x * scale).collect();
            assert_close(
                merged(random, &values, &ScaledNorm::of, MergeNorms).value(),
                expected * scale,
                1e-14,
            );
        }
    }
    assert_eq!(ScaledNorm::of(&[INFINITY, -INFINITY, 1.0]).value(), INFINITY);
    assert_eq!(ScaledNorm::of(&[0.0, -7.0f32, 2.0]).largest(), 7.0);
    assert!(ScaledNorm::of(&[INFINITY, f64::NAN]).value().is_nan());
    LawTest::new().values(|draw| ScaledNorm::<f64>::of(&few(draw, Draw::any))).assert(MergeNorms);
}

#[test]
fn double_double_sums_have_twice_the_digits() {
    let random = &mut Rng::with_seed(5);
    for count in 1..150 {
        let values: Vec<_> =
            (0..count).map(|_| (random.f64() - 0.5) * 2f64.powi(random.i32(-90..0))).collect();
        let sum = merged(random, &values, &DoubleDouble::of, DoubleDoubleSum);
        let error = oracle::round(&(oracle::sum(&values) - oracle::sum(&[sum.high, sum.low])));
        assert!(error.abs() <= 2f64.powi(-100) * values.iter().map(|x| x.abs()).sum::<f64>());
        assert_eq!(sum.value(), sum.high + sum.low);
    }
    let sum = |terms: &[f64]| {
        terms
            .iter()
            .fold(DoubleDouble::ZERO, |sum, &term| DoubleDoubleSum.combine(sum, term.into()))
    };
    for sum in [sum, DoubleDouble::of] {
        assert_eq!(sum(&[1e16, 1.0, -1e16, 1.0]).value(), 2.0);
        assert_eq!(sum(&[1.0, -INFINITY, 1.0]), DoubleDouble::from(-INFINITY));
        assert_eq!(sum(&[f64::MAX, f64::MAX]).value(), INFINITY);
        assert!(sum(&[INFINITY, -INFINITY]).value().is_nan());
    }
    LawTest::new()
        .values(|draw| DoubleDouble::of(&few(draw, |draw| draw.uniform(-1.0..1.0).powi(9))))
        .agree_by(|x, y| ((x.high - y.high) + (x.low - y.low)).abs() < 1e-30)
        .assert(DoubleDoubleSum);
}

#[test]
fn checked_sums_report_just_the_totals_that_do_not_fit() {
    let random = &mut Rng::with_seed(6);
    for count in (0..12).cycle().take(2000) {
        let signed: Vec<_> = (0..count).map(|_| random.i8(..)).collect();
        let total: i32 = signed.iter().map(|&x| i32::from(x)).sum();
        let sum = merged(random, &signed, &Checked::of, CheckedSum);
        assert_eq!(
            (sum.value(), sum.saturated()),
            (total.try_into().ok(), total.clamp(-128, 127) as i8)
        );

        let unsigned: Vec<_> = (0..count).map(|_| random.u8(..80)).collect();
        let total: i32 = unsigned.iter().map(|&x| i32::from(x)).sum();
        assert_eq!(
            merged(random, &unsigned, &Checked::of, CheckedSum).value(),
            total.try_into().ok()
        );
    }
    assert_laws::<Checked<i8>>(CheckedSum);
    assert_laws::<Checked<u128>>(CheckedSum);
}

#[test]
fn a_disagreement_sticks() {
    let verdict = |votes: &[Option<[f64; 2]>]| {
        let votes = votes.iter().map(|vote| vote.map_or_else(Agreement::abstain, Agreement::from));
        votes.fold(Agreement::abstain(), |a, b| Fieldwise.combine(a, b)).verdict()
    };
    let (one, other) = (Some([1.0, INFINITY]), Some([2.0, 0.0]));
    assert_eq!(verdict(&[None, None]), Verdict::NoValue);
    assert_eq!(verdict(&[one, None, one]), Verdict::Agreed([1.0, INFINITY]));
    let range = Verdict::Disagreed { least: [1.0, 0.0], greatest: [2.0, INFINITY] };
    assert_eq!(verdict(&[one, other, None, one]), range);
    assert_eq!(Agreement::from(f64::NAN).value(), None);
    assert_eq!(Fieldwise.combine(Agreement::abstain(), true.into()).value(), Some(true));
    assert_laws::<Agreement<[f32; 2]>>(Fieldwise);
}
