//! `f128::f128` as an element. Its own arithmetic is libgcc's, and so an oracle.

use f128::f128;
use fastrand::Rng;
use reducible::*;

use crate::harness::{check, check_all, check_case};
use crate::random::{Float, Random, structs};

impl Random for f128 {
    fn random(rng: &mut Rng) -> Self {
        Quad::random(rng).into()
    }
}

fn greatest(a: f128, b: f128) -> f128 {
    Quad::greatest(a.into(), b.into()).into()
}

#[test]
fn it_has_the_ops_of_quad() {
    check_all(Sum, |a: f128, b| a + b);
    check_all(Product, |a: f128, b| a * b);
    check_all(Min, |a: f128, b| Quad::least(a.into(), b.into()).into());
    check_all(Max, greatest);
    check_case(Max, f128::from(-1.0), f128::from(-2.0), f128::from(-1.0));
    let at = |value: f64, index: u8| Loc { value: f128::from(value), index };
    check_case(MinLoc, at(-1.0, 0), at(-2.0, 1), at(-2.0, 1));
}

#[test]
fn it_works_unaligned_in_structs_and_in_complex_numbers() {
    structs! {
        #[repr(C)]
        struct Odd { #[reduce(bit_or)] flags: u8, #[reduce(sum)] total: f128, #[reduce(max)] most: f128 }
    }
    check_all(Fieldwise, |a: Odd, b| Odd {
        flags: a.flags | b.flags,
        total: a.total + b.total,
        most: greatest(a.most, b.most),
    });
    type C = Complex<f128>;
    check_all(Sum, |a: C, b| C::new(a.re + b.re, a.im + b.im));
    check(Product, C::random, |a, b| C::new(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re));
}
