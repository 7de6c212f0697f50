//! The library's answers do not depend on how many ranks share the values.

use reducible::ops::*;
use reducible::{Comm, Fieldwise, Op, Reducible, Sum};

use crate::{exact, oracle};

/// Reduces one element from each rank, and gives what every rank got.
fn reduce<T: Reducible>(elements: &[T], op: impl Op<T>) -> Vec<T> {
    let program = |world: &Comm| world.allreduce_one(elements[world.rank()], op);
    reducible::threads(elements.len(), program).unwrap()
}

/// The results of jobs of 1 to 17 ranks. `of` gets a rank's share, maybe empty, and where it starts.
fn shared<V, T: Reducible>(values: &[V], of: impl Fn(&[V], usize) -> T, op: impl Op<T>) -> Vec<T> {
    let on = |ranks: usize| {
        let start = |rank| rank * values.len() / ranks;
        let share = |rank| of(&values[start(rank)..start(rank + 1)], start(rank));
        reduce(&(0..ranks).map(share).collect::<Vec<_>>(), op)
    };
    (1..=17).flat_map(on).collect()
}

#[test]
fn exact_answers_have_the_same_bits() {
    let power = |exponent| 2f64.powi(exponent);
    for values in [
        vec![1e16, 1.0, -1e16, 1.0],
        vec![power(200), power(100), 1.0, -power(200), -power(100)],
        exact::values(&mut fastrand::Rng::with_seed(1), 3000),
    ] {
        let sum = oracle::round(&oracle::sum(&values));
        assert!(shared(&values, |x, _| ExactSum::of(x), Sum).iter().all(|all| all.value() == sum));
        let dot = oracle::round(&oracle::dot(values.iter().map(|&x| (x, x))));
        assert!(
            shared(&values, |x, _| ExactDot::of(x, x), Sum).iter().all(|all| all.value() == dot)
        );
    }
    let values = [100i8, 127, -3, 127, -128, -128];
    for top in shared(&values, |x, start| Top::<_, 3>::of(x, start as u64), MergeTop) {
        assert_eq!(top.indices(), [1, 3, 0]);
    }
    for sum in shared(&values, |x, _| Checked::of(x), CheckedSum) {
        assert_eq!(sum.value(), Some(95));
    }
    let vote = |x: &[u8], _| x.first().map_or_else(Agreement::abstain, |&x| x.into());
    assert!(shared(&[7; 3], vote, Fieldwise).iter().all(|all| all.value() == Some(7)));
}

#[test]
fn rounded_answers_are_close() {
    let values = [1.0, 2.0, 3.0];
    let close = |x: f64, y: f64| (x - y).abs() < 1e-14;
    for all in shared(&values, |x, _| Moments::of(x), MergeMoments) {
        assert!(all.count == 3 && close(all.mean, 2.0) && close(all.m2, 2.0));
    }
    for all in shared(&values, |x, _| ScaledNorm::of(x), MergeNorms) {
        assert!(close(all.value(), 14f64.sqrt()));
    }
    for all in shared(&values, |x, _| LogSumExp::of(x), LogSumExp) {
        assert!(close(all, values.map(f64::exp).iter().sum::<f64>().ln()));
    }
    for all in shared(&[1e16, 1.0, -1e16, 1.0], |x, _| DoubleDouble::of(x), DoubleDoubleSum) {
        assert_eq!(all.value(), 2.0);
    }
}
