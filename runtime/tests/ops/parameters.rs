//! Ops with parameters.

use reducible::{Op, Quad, Real, Reducible, Scalar, reduce_op};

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
