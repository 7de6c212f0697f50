//! Ops of different shapes, written in the op language.

use std::array::from_fn;

use fastrand::Rng;
use reducible::{Max, Reducible, reduce_op};

use crate::cases::{elements, real};
use crate::{Bench, Outcome};

elements! {
    struct Affine { scale: i64, shift: i64 }
    struct Moments { count: f64, mean: f64, m2: f64 }
    struct Pair { high: f64, low: f64 }
    struct Tagged { value: f64, rule: Rule }
}

#[derive(Clone, Copy, PartialEq, Reducible)]
#[repr(u8)]
enum Rule {
    Sum,
    Min,
    Max,
}

reduce_op! {
    op Then(a: Affine, b: Affine) {
        Affine { scale: b.scale * a.scale, shift: b.scale * a.shift + b.shift }
    }

    op Norms<const N: usize>(a: [f64; N], b: [f64; N]) {
        let mut norms = a;
        for i in 0..N {
            norms[i] = (a[i] * a[i] + b[i] * b[i]).sqrt();
        }
        norms
    }

    op Registers(mut a: [u8; 4096], b: [u8; 4096]) {
        for i in 0..4096 {
            a[i] = a[i].max(b[i]);
        }
        a
    }

    op Merge(a: Moments, b: Moments) {
        let (count, delta) = (a.count + b.count, b.mean - a.mean);
        let share = if count == 0.0 { 0.0 } else { b.count / count };
        let m2 = a.m2 + b.m2 + delta * delta * a.count * share;
        Moments { count, mean: a.mean + delta * share, m2 }
    }

    op AddPairs(a: Pair, b: Pair) {
        let sum = a.high + b.high;
        let part = sum - a.high;
        let error = (a.high - (sum - part)) + (b.high - part) + a.low + b.low;
        let high = sum + error;
        Pair { high, low: error - (high - sum) }
    }

    op Multiply(a: [[f32; 4]; 4], b: [[f32; 4]; 4]) {
        let mut c = [[0.0f32; 4]; 4];
        for i in 0..4 {
            for k in 0..4 {
                for j in 0..4 {
                    c[i][j] += a[i][k] * b[k][j];
                }
            }
        }
        c
    }

    op ByTag(a: Tagged, b: Tagged) {
        let value = match a.rule {
            Rule::Sum => a.value + b.value,
            Rule::Min => a.value.min(b.value),
            Rule::Max => a.value.max(b.value),
        };
        Tagged { value, rule: a.rule }
    }
}

/// Each row sums to one, so that repeated products stay in range.
fn transitions(rng: &mut Rng) -> [[f32; 4]; 4] {
    from_fn(|_| {
        let row: [f32; 4] = from_fn(|_| 0.1 + rng.f32());
        row.map(|weight| weight / row.iter().sum::<f32>())
    })
}

pub fn all(bench: &Bench) -> Outcome {
    bench.case("affine_maps", Then, |rng| Affine { scale: rng.i64(..), shift: rng.i64(..) })?;
    bench.case("norms", Norms, |rng| from_fn::<_, 3, _>(|_| real(rng)))?;
    bench.case("long_norms", Norms, |rng| from_fn::<_, 1000, _>(|_| real(rng)))?;
    let registers = |rng: &mut Rng| from_fn(|_| rng.u8(..));
    bench.case("bytes_max_by_loop", Registers, registers)?;
    bench.case("bytes_max_built_in", Max, registers)?;
    bench.case("mean_variance", Merge, |rng| Moments {
        count: rng.u8(..).into(),
        mean: real(rng),
        m2: rng.f64(),
    })?;
    bench
        .case("double_double", AddPairs, |rng| Pair { high: real(rng), low: real(rng) * 1e-20 })?;
    bench.case("matrix_product", Multiply, transitions)?;
    bench.case("tagged_by_enum", ByTag, |rng| Tagged {
        value: real(rng),
        rule: [Rule::Sum, Rule::Min, Rule::Max][rng.usize(..3)],
    })
}
