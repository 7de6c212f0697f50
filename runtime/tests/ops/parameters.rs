//! Ops with parameters.

use reducible::{Lock, Op, Quad, Real, Reducible, Scalar, Selection, reduce_op};

use crate::routes::layouts;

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
