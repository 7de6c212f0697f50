//! One op over many number types, and literals that take any of them.

use reducible::{Complex, Fractional, Integer, Number, Op, Quad, Real, Reducible, Scalar};
use reducible::{Sum, Transcendental, reduce_op};

use crate::routes::check;

reduce_op! {
    op Horner<T: Number>(a: T, b: T) {
        let ten = 10;
        ten * a + b - T::ONE + 1
    }

    op Blend<T: Fractional>(a: T, b: T) {
        0.75 * a + b / 4
    }

    op Mix<T: Integer>(a: T, b: T) {
        (a >> 3 ^ b << (T::BITS - 1)) % 100
    }

    op LargerMagnitude<T: Scalar>(a: T, b: T) {
        if a.abs().total_lt(b.abs()) { b } else { a }
    }

    op Rotate<F: Real>(a: Complex<F>, b: Complex<F>) {
        (a * b.conj()).scale(2.0) + Complex::new(a.norm_sqr(), -0.5)
    }

    op AddTwice<T>(a: T, b: T) where Sum: Op<T> {
        Sum.combine(Sum.combine(a, b), b)
    }

    fn tenth<T: Fractional>() -> T {
        -0.1
    }

    fn mean<T: Scalar, R: Real, const N: usize>(values: [T; N]) -> R {
        let mut sum: R = 0;
        for value in values {
            sum += value as R;
        }
        sum / N as R
    }

    fn times<const K: u32>(x: u32) -> u32 {
        x * K
    }

    fn softplus<T: Transcendental>(x: T) -> T {
        x.exp().ln_1p()
    }

    op Chain(a: f32, b: f32) {
        mean([softplus(a), b, times::<3>(2) as f32, 10.0 * tenth::<f32>()])
    }

    fn quads(x: Quad) -> [Quad; 4] {
        [x * 0.1, Quad::from(0.1), 0.1 as Quad, Quad::from_bits(x.to_bits() + 1) - 1]
    }

    fn extremes() -> (i8, u128, i128) {
        let (zero, wide, signed) = (i8::MAX, u128::MIN, i128::MAX);
        (
            zero.min(-128),
            wide + 0xffff_ffff_ffff_ffff_ffff_ffff_ffff_ffff,
            signed.min(-0x8000_0000_0000_0000_0000_0000_0000_0000),
        )
    }
}

#[test]
fn integer_literals_take_any_number_type() {
    check(Horner, &[1u8, 2, 3, 4], (1234 % 256) as u8);
    check(Horner, &[-1i128, 2, 3], -77);
    check(Horner, &[1.5f32, 2.0], 17.0);
    check(Horner, &[1, 2].map(Quad::from), Quad::from(12));
    check(Horner, &[Complex::new(1.0, 2.0), Complex::new(3.0, 4.0)], Complex::new(13.0, 24.0));
    assert_eq!(extremes(), (i8::MIN, u128::MAX, i128::MIN));
}

#[test]
fn float_literals_round_once_to_their_type() {
    let exact = Quad::ONE / Quad::from(10);
    assert_eq!((tenth::<f32>(), tenth::<f64>(), tenth::<Quad>()), (-0.1, -0.1, -exact));
    assert_eq!(tenth::<Complex<Quad>>(), Complex::new(-exact, Quad::ZERO));
    assert_eq!(quads(Quad::ONE), [exact, Quad::from(0.1), exact, Quad::EPSILON]);
    check(Blend, &[4.0f64, 8.0], 5.0);
    check(Blend, &[Complex::new(4.0f32, 8.0), Complex::new(0.0, -4.0)], Complex::new(3.0, 5.0));
}

#[cfg(feature = "f128")]
#[test]
fn the_f128_crates_type_works_as_quad_does() {
    let wrap = |x: i32| f128::f128::from(Quad::from(x));
    assert_eq!(Quad::from(tenth::<f128::f128>()), tenth());
    check(Blend, &[4, 8].map(wrap), wrap(5));
    check(LargerMagnitude, &[-1, -2].map(wrap), wrap(-2));
}

#[test]
fn each_bound_brings_its_operations() {
    check(Mix, &[64u8, 1], 36);
    check(Mix, &[-64i16, 2], -8);
    check(LargerMagnitude, &[3, -7, 5], -7);
    check(LargerMagnitude, &[3.0, -7.0, 7.0], -7.0);
    let (a, b) = (Complex::new(1.0, 2.0), Complex::new(3.0, -1.0));
    check(Rotate, &[a, b], a * b.conj() * 2.0 + Complex::new(5.0, -0.5));
}

#[test]
fn an_op_calls_another_on_any_element() {
    #[derive(Clone, Copy, Debug, PartialEq, Reducible)]
    struct Pair(u8, f64);
    check(AddTwice, &[Pair(1, 0.5), Pair(2, 1.0)], Pair(5, 2.5));
}

#[test]
fn generic_helpers_are_inferred_or_named() {
    assert_eq!(mean::<u8, Quad, 3>([200, 200, 203]), Quad::from(201));
    assert_eq!(Chain.combine(80.0, 3.0), 22.0);
}
