//! One bound gives ordinary Rust the operators, the methods and the built-in ops.

use num_traits::{Float, FloatConst, FromPrimitive, PrimInt, Signed, Zero};
use reducible::{BitXor, Complex, Fractional, Integer, LogicalOr, Max, Min, Number, Op, Product};
use reducible::{Quad, Real, Reducible, Scalar, Sum};

use crate::routes::check;

#[test]
fn number_gives_arithmetic_and_the_ops() {
    #[derive(Clone, Copy, Debug, PartialEq, Reducible)]
    struct Pair<T>(T, [T; 2]);

    fn run<T: Number>() {
        let (one, two) = (T::ONE, T::ONE + T::ONE);
        let mut six = [one, two].into_iter().sum::<T>();
        six *= two;
        check(Product, &[two, six / two], six);
        check(Sum, &[Pair(one, [two; 2]); 2], Pair(two, [six - two; 2]));
        assert_eq!((Min.combine(one, two), Max.combine(one, two)), (one, two));
    }
    run::<u8>();
    run::<Complex<Quad>>();
}

#[test]
fn the_kinds_of_number_add_their_own() {
    fn clamp<T: Scalar>(x: T) -> Option<T> {
        Some(if x > T::from(5)? { T::from(5)? } else { x })
    }

    fn mix<T: Integer>(x: T) -> T {
        LogicalOr.combine(x, T::ZERO) | BitXor.combine(x << 1, x).rotate_left(1)
    }

    fn reflect<T: Fractional>(x: T) -> T {
        -T::ONE / x
    }

    fn square<T: Real>(x: T, y: T) -> Complex<T> {
        let z = Complex::new(x.hypot(y).sqrt().powi(2).round(), y.abs());
        Sum.combine(Product.combine(z, z), Complex::new(T::ZERO, T::ONE))
    }
    assert_eq!((clamp(7u8), clamp(2.5)), (Some(5), Some(2.5)));
    assert_eq!((mix(3u16), reflect(4.0)), (11, -0.25));
    assert_eq!(square(3.0, -4.0), Complex::new(9.0, 41.0));
    assert_eq!(square(Quad::from(3), Quad::from(4)).im, Quad::from(41));
}

#[test]
fn the_bounds_sit_beside_those_of_num_traits() {
    fn real<T: Real + Float + FloatConst + FromPrimitive + Signed + Zero>(x: T) -> Option<T> {
        let largest = [x, T::PI(), T::from_f32(4.0)?].into_iter().fold(T::zero(), T::max);
        Some(T::sqrt(largest).mul_add(x.abs(), T::add(x, T::ONE)).min(T::MAX))
    }

    fn integer<T: Integer + PrimInt + Ord>(x: T) -> u32 {
        T::pow(x.max(T::ONE), 2).count_ones() + T::leading_zeros(T::not(x))
    }
    assert_eq!((real(-2.0), integer(3u8)), (Some(3.0), 2));
}
