//! Ops with parameters.

use reducible::{
    Error, Law, Lock, Op, Ordered, Quad, Real, Reducible, Scalar, Selection, Tree, reduce_op,
};

use crate::routes::{check, layouts};

/// It has padding, a `bool`, and neither `Debug` nor `PartialEq`.
#[derive(Clone, Copy, Reducible)]
struct Mixing {
    factor: u64,
    flips: bool,
}

reduce_op! {
    op AddScaled<T: Real> { alpha: T } (y: T, x: T) { y + alpha * x }

    #[laws(assume(associative, commutative))]
    op AddModulo {
        /// Zero leaves the sum as it is.
        prime: u64,
    } (a: u64, b: u64) {
        let sum = a as u128 + b as u128;
        sum.rem_or(prime as u128, sum) as u64
    }

    op Mix { mixing: Mixing, shift: u8 } (a: u64, b: u64) {
        let mixed = a * mixing.factor + (b << shift);
        if mixing.flips { !mixed } else { mixed }
    }

    op Weigh<W: Scalar, const N: usize> { weights: [W; N] } (mut a: f64, b: f64) {
        for weight in weights {
            a += weight as f64 * b;
        }
        a
    }
}

#[test]
fn the_value_holds_the_parameters() {
    let op = AddScaled { alpha: Quad::from(2) };
    assert_eq!(op.combine(Quad::from(1), Quad::from(3)), Quad::from(7));
    assert_eq!(format!("{:?}", AddModulo { prime: 7 }), "AddModulo { prime: 7 }");
    assert_ne!(AddModulo { prime: 7 }, AddModulo { prime: 11 });
    assert_eq!(Mix { mixing: Mixing { factor: 3, flips: true }, shift: 2 }.combine(1, 1), !7);
    assert_eq!(Weigh { weights: [1u8, 2, 3] }.combine(0.5, 2.0), 12.5);
    reducible::LawTest::new().values(|draw| draw.below(7) as u64).assert(AddModulo { prime: 7 });
}

#[test]
fn each_accumulate_carries_its_own_parameters() {
    let mix =
        |step: u64| Mix { mixing: Mixing { factor: 3 + step / 2, flips: step > 3 }, shift: 1 };
    let weigh = Weigh { weights: [0.5f32; 30_000] };
    for job in layouts() {
        job.threads(3, |world| {
            let (rank, spread) = (world.rank() as u64, Selection::indexed([7, 6, 7])?);
            // Neighbouring places would share a command, if their parameters were equal.
            let mut window = world.window(vec![1u64; 8])?;
            let mut met = [0; 3];
            window.fence(|epoch| {
                (0..6)
                    .try_for_each(|at| epoch.accumulate(&[rank], 0, at as usize, mix(at + rank)))?;
                epoch.get_accumulate(&[rank; 3], &mut met, 0, &spread, mix(rank))
            })?;
            let fold =
                |ranks: u64, at: u64| (0..ranks).fold(1, |all, r| mix(at + r).combine(all, r));
            assert_eq!(met[1], fold(rank, 0));
            assert!(rank > 0 || window.local()?[..6] == [0, 1, 2, 3, 4, 5].map(|at| fold(3, at)));

            let mut window = world.window(vec![0.0f64; 4])?;
            window.lock(Lock::Shared, 0, |epoch| {
                for (at, alpha) in [1.0, 1.0, 2.0, 1.0].into_iter().enumerate() {
                    epoch.accumulate(&[rank as f64], 0, at, AddScaled { alpha })?;
                }
                epoch.raccumulate(&[1.0], 0, 0, Weigh { weights: [10u64; 9] })?.wait()?;
                // These parameters are too many for a command.
                epoch.fetch_and_op(1.0, 0, 3, weigh).map(drop)
            })?;
            world.barrier()?;
            assert!(rank > 0 || window.local()?[..] == [273.0, 3.0, 6.0, 45_003.0]);
            Ok(())
        })
        .unwrap();
    }
}

#[test]
fn a_scaled_sum_takes_every_route() {
    check(AddScaled { alpha: 0.5 }, &[1.0, 4.0, 8.0], 7.0);
    check(
        Ordered(AddScaled { alpha: Quad::from(-2) }),
        &[1, 4, 8].map(Quad::from),
        Quad::from(-23),
    );
    check(Weigh { weights: [1i64; 20] }, &[1.0, 2.0], 41.0);
}

#[test]
fn a_sum_modulo_a_prime_takes_every_route() {
    for prime in [7, (1 << 61) - 1, u64::MAX - 58] {
        check(AddModulo { prime }, &[prime - 1, prime - 2, 1, prime - 3, 0], prime - 5);
    }
}

#[test]
fn a_law_is_proved_for_every_value() {
    reduce_op! {
        #[laws(associative, commutative)]
        op Capped { cap: u32 } (a: u32, b: u32) { a.max(b).min(cap) }
    }
    assert_eq!(Capped::LAWS.associative, Law::Exact);
    check(Capped { cap: 15 }, &[0, 20, 10], 15);
}

#[test]
fn requests_keep_their_parameters() {
    for (job, len) in layouts().into_iter().flat_map(|job| [(job.clone(), 3), (job, 100_000)]) {
        job.threads(2, |world| {
            let (mine, other) = (vec![world.rank() as f64 + 1.0; len], 1 - world.rank());
            let scaled = |alpha| AddScaled { alpha };
            let open = [2.0, 3.0].map(|alpha| world.iallreduce(mine.clone(), scaled(alpha)));
            let received = world.irecv_reduce(vec![1.0; len], other, 0, scaled(10.0))?;
            let unmatched = world.irecv_reduce(vec![1.0], other, 1, scaled(9.0))?;
            let mut repeated = world.allreduce_init(mine.clone(), Tree(scaled(4.0)))?;
            world.send(&vec![2.0; len], other, 0)?;
            for (request, wanted) in open.into_iter().zip([5.0, 7.0]) {
                assert!(request?.wait()? == vec![wanted; len]);
            }
            assert!(received.wait()? == vec![21.0; len]);
            assert!(matches!(unmatched.cancel()?, reducible::Cancellation::Cancelled(_)));
            for wanted in [9.0, 45.0] {
                repeated.start()?.wait()?;
                assert!(*repeated.buffer()? == vec![wanted; len]);
            }
            Ok(())
        })
        .unwrap();
    }
}

#[test]
fn a_collective_compares_the_bits_of_the_parameters() {
    type Collective = fn(&reducible::Comm, AddScaled<f64>) -> reducible::Result<()>;
    let calls: [Collective; 7] = [
        |world, op| world.allreduce_one(1.0, op).map(drop),
        |world, op| world.allreduce_in_place(&mut vec![1.0; 100_000], op),
        |world, op| world.reduce_one(1.0, op, 0).map(drop),
        |world, op| world.iscan(vec![1.0], op)?.wait().map(drop),
        |world, op| world.reduce_scatter_in_place(&mut [1.0; 3], &[1; 3], op),
        |world, op| world.fold(&[1.0], op).map(drop),
        |world, op| world.allreduce_init(vec![1.0], op)?.run().map(drop),
    ];
    for (number, call) in calls.into_iter().enumerate() {
        for job in layouts() {
            let run = |last| {
                job.threads(3, |world| {
                    call(world, AddScaled { alpha: if world.rank() == 2 { last } else { 0.0 } })
                })
            };
            run(0.0).unwrap();
            let outcome = run(-0.0);
            assert!(
                matches!(&outcome, Err(error @ Error::Mismatch(_)) if error.to_string().contains("parameters")),
                "{number}: {outcome:?}"
            );
        }
    }
}

#[test]
fn padding_in_the_parameters_is_not_compared() {
    reducible::threads(2, |world| {
        let mut op = std::mem::MaybeUninit::<Mix>::uninit();
        // SAFETY: every field is written after the bytes.
        let op = unsafe {
            op.as_mut_ptr().write_bytes(world.rank() as u8, 1);
            let fields = &mut *op.as_mut_ptr();
            (fields.mixing.factor, fields.mixing.flips, fields.shift) = (2, false, 0);
            op.assume_init()
        };
        assert_eq!(world.allreduce_one(5, op)?, 15);
        Ok(())
    })
    .unwrap();
}
