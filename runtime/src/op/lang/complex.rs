//! The language's operators on complex numbers, with the formulas of num-complex.

use num_complex::Complex;

use super::value::{Equal, seal};
use super::{Fractional, Number, Real};
use crate::element::{End, Quad, Reducible};

impl<F: Real> seal::Primitive for Complex<F> {}
impl<F: Real> seal::BuiltIn for Complex<F> {}

#[diagnostic::do_not_recommend]
impl<F: Real> Fractional for Complex<F> {}

#[diagnostic::do_not_recommend]
impl<F: Real> Equal for Complex<F> {
    inlined! { fn equal(x: Self, y: Self) -> bool { F::equal(x.re, y.re) & F::equal(x.im, y.im) } }
}

#[diagnostic::do_not_recommend]
impl<F: Real> Number for Complex<F> {
    const ZERO: Self = Self::new(F::ZERO, F::ZERO);
    const ONE: Self = Self::new(F::ONE, F::ZERO);

    inlined! {
        fn add(x: Self, y: Self) -> Self { Self::new(F::add(x.re, y.re), F::add(x.im, y.im)) }
        fn sub(x: Self, y: Self) -> Self { Self::new(F::sub(x.re, y.re), F::sub(x.im, y.im)) }
        fn mul(x: Self, y: Self) -> Self {
            let re = F::sub(F::mul(x.re, y.re), F::mul(x.im, y.im));
            Self::new(re, F::add(F::mul(x.re, y.im), F::mul(x.im, y.re)))
        }
        fn div(x: Self, y: Self) -> Self {
            let (product, norm) = (Number::mul(x, conj(y)), norm_sqr(y));
            Self::new(F::div(product.re, norm), F::div(product.im, norm))
        }
        fn neg(x: Self) -> Self { Self::new(F::neg(x.re), F::neg(x.im)) }
        fn min(x: Self, y: Self) -> Self { winner(x, y, End::Min) }
        fn max(x: Self, y: Self) -> Self { winner(x, y, End::Max) }
        fn lt(x: Self, y: Self) -> bool {
            F::lt(x.re, y.re) | (F::equal(x.re, y.re) & F::lt(x.im, y.im))
        }
        fn le(x: Self, y: Self) -> bool { Number::lt(x, y) | Equal::equal(x, y) }
        fn cast_i64(x: i64) -> Self { Self::new(F::cast_i64(x), F::ZERO) }
        fn cast_u64(x: u64) -> Self { Self::new(F::cast_u64(x), F::ZERO) }
        fn cast_i128(x: i128) -> Self { Self::new(F::cast_i128(x), F::ZERO) }
        fn cast_u128(x: u128) -> Self { Self::new(F::cast_u128(x), F::ZERO) }
        fn cast_f32(x: f32) -> Self { Self::new(F::cast_f32(x), F::ZERO) }
        fn cast_f64(x: f64) -> Self { Self::new(F::cast_f64(x), F::ZERO) }
        fn cast_quad(x: Quad) -> Self { Self::new(F::cast_quad(x), F::ZERO) }
    }
}

#[inline(always)]
fn winner<T: Reducible>(x: T, y: T, end: End) -> T {
    if T::contest(&x, &y, end).later_wins() { y } else { x }
}

/// `z.conj()`
#[inline(always)]
pub fn conj<F: Real>(z: Complex<F>) -> Complex<F> {
    Complex::new(z.re, F::neg(z.im))
}

/// `z.norm_sqr()`
#[inline(always)]
pub fn norm_sqr<F: Real>(z: Complex<F>) -> F {
    F::add(F::mul(z.re, z.re), F::mul(z.im, z.im))
}

/// `z.scale(factor)`
#[inline(always)]
pub fn scale<F: Real>(z: Complex<F>, factor: F) -> Complex<F> {
    Complex::new(F::mul(z.re, factor), F::mul(z.im, factor))
}
