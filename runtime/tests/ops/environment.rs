//! A host program may flush subnormals, round another way, or trap. The bits stay the contract's.
//!
//! The tests do no float arithmetic of their own while the environment is changed.

use std::arch::asm;
use std::hint::black_box;

use reducible::ops::*;
use reducible::{Fieldwise, Max, Op, Product, Reducible, Selection, Sum, reduce_local, reduce_op};

use crate::routes::{layouts, three_routes};

const DEFAULT: u32 = 0x1f80;
const FLUSHING: u32 = DEFAULT | 0x8040;
const UPWARD: u32 = DEFAULT | 0x4000;
/// Traps all but an inexact result.
const TRAPPING: u32 = 0x1000;
const HOSTILE: [u32; 3] = [FLUSHING, UPWARD, TRAPPING];

/// Runs `work` with this MXCSR, and checks that the library leaves it so.
fn under<R, F: FnOnce() -> R>(control: u32, work: F) -> R {
    let mut after = 0u32;
    // SAFETY: both values are valid, and the opaque call keeps `work` between the two writes.
    let result = unsafe {
        asm!("ldmxcsr [{}]", in(reg) &control);
        let result = black_box::<fn(F) -> R>(|work| work())(work);
        asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &mut after, in(reg) &DEFAULT);
        result
    };
    assert_eq!(after & !0x3f, control, "the host's environment was not restored");
    result
}

/// Checks that every route gives what it gives in the default environment.
#[track_caller]
fn check<T: Reducible + std::fmt::Debug>(op: impl Op<T>, inputs: [T; 2]) {
    // The text tells every two floats apart, but for NaNs.
    let expected = format!("{:?}", op.combine(inputs[0], inputs[1]));
    let assert_all = |found: &[T]| {
        for found in [found[0], found[found.len() / 2], found[found.len() - 1]] {
            assert_eq!(format!("{found:?}"), expected);
        }
    };
    for (control, len) in
        HOSTILE.into_iter().flat_map(|control| [1, 67, 20_000].map(|len| (control, len)))
    {
        let [mut buffer, incoming] = inputs.map(|input| vec![input; len]);
        under(control, || reduce_local(&mut buffer, &incoming, op)).unwrap();
        assert_all(&buffer);

        // A thread that a rank starts, such as its progress thread, inherits the environment.
        for job in layouts() {
            let all = job.threads(2, |world| {
                let mine = vec![inputs[world.rank()]; len];
                under(control, || {
                    let (mut spread, every_other) =
                        ([mine.clone(), mine.clone()].concat(), Selection::strided(0, len, 2)?);
                    if world.rank() == 0 {
                        world.recv_reduce(&mut every_other.of(&mut spread[..]), 1, 7, op)?;
                    } else {
                        world.send(&mine, 0, 7)?;
                    }
                    Ok((three_routes(world, &mine, op)?, spread[0]))
                })
            });
            let all = all.unwrap();
            all[0]
                .0
                .iter()
                .chain([&all[1].0[0], &vec![all[0].1]])
                .for_each(|found| assert_all(found));
        }
    }
}

#[test]
fn built_in_ops_keep_subnormals_and_round_to_nearest() {
    check(Sum, [1e-310, 2e-310]);
    check(Sum, [1.0, 1e-30]);
    check(Product, [1e-30f32, 1e-10]);
    check(Max, [1e-310, 2e-310]);
}

#[test]
fn no_kernel_traps() {
    check(Sum, [f64::INFINITY, f64::NEG_INFINITY]);
    check(Max, [f64::NAN, 1.0]);
    check(MergeMoments, [Moments::<f64>::EMPTY; 2]);
}

#[test]
fn an_op_on_integers_may_compute_with_floats() {
    type Work = f32;

    #[derive(Clone, Copy, Debug, Reducible)]
    struct Ruled(#[reduce(ThroughHelper)] u32);

    reduce_op! {
        fn rounded(x: u32) -> u32 { x as Work as u32 }
        op ThroughHelper(a: u32, b: u32) { rounded(a + b) }
        op ThroughLiterals(a: u32, b: u32) {
            let tiny = if a < b { 1e-30 } else { 0.0 };
            if 1.0 + tiny == 1.0 { a } else { b }
        }
    }
    check(Fieldwise, [Ruled(1 << 24), Ruled(1)]);
    check(ThroughLiterals, [1, 2]);
}

#[test]
fn the_accumulators_give_the_same_bits() {
    let mut rng = fastrand::Rng::with_seed(1);
    let ordinary: Vec<f64> = (0..700).map(|_| rng.f64() - 0.5).collect();
    let scaled = |factor: f64| ordinary.iter().map(|x| x * factor).collect::<Vec<_>>();
    let special = vec![0.0, -0.0, f64::INFINITY, 1e-310, f64::NAN];
    for values in
        [scaled(1.0), scaled(1e-310), scaled(1e-160), scaled(1e300), special, vec![0.0; 3]]
    {
        let answers = || {
            let mut pushed = Moments::EMPTY;
            values.iter().for_each(|&value| pushed.push(value));
            let moments = [Moments::of(&values), pushed];
            (
                moments.map(|it| (it.mean(), it.variance(), it.sample_variance())),
                [ExactSum::of(&values), values.iter().copied().collect()].map(|it| it.value()),
                [ExactDot::of(&values, &values), values.iter().map(|&x| (x, x)).collect()]
                    .map(|it| it.value()),
                (
                    DoubleDouble::of(&values),
                    ScaledNorm::of(&values).value(),
                    LogSumExp::of(&values),
                ),
                Top::<f64, 3>::of(&values, 0),
            )
        };
        for control in HOSTILE {
            assert_eq!(
                format!("{:?}", under(control, answers)),
                format!("{:?}", answers()),
                "{control:x}"
            );
        }
    }
    let apart = Fieldwise.combine(Agreement::from(1e-310), Agreement::from(2e-310));
    assert_eq!(under(FLUSHING, || black_box(apart).value()), None);
}
