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
        fn op_add(x: Self, y: Self) -> Self { Self::new(F::op_add(x.re, y.re), F::op_add(x.im, y.im)) }
        fn op_sub(x: Self, y: Self) -> Self { Self::new(F::op_sub(x.re, y.re), F::op_sub(x.im, y.im)) }
        fn op_mul(x: Self, y: Self) -> Self {
            let re = F::op_sub(F::op_mul(x.re, y.re), F::op_mul(x.im, y.im));
            Self::new(re, F::op_add(F::op_mul(x.re, y.im), F::op_mul(x.im, y.re)))
        }
        fn op_div(x: Self, y: Self) -> Self {
            let (product, norm) = (Number::op_mul(x, conj(y)), norm_sqr(y));
            Self::new(F::op_div(product.re, norm), F::op_div(product.im, norm))
        }
        fn op_neg(x: Self) -> Self { Self::new(F::op_neg(x.re), F::op_neg(x.im)) }
        fn op_min(x: Self, y: Self) -> Self { winner(x, y, End::Min) }
        fn op_max(x: Self, y: Self) -> Self { winner(x, y, End::Max) }
        fn op_lt(x: Self, y: Self) -> bool {
            F::op_lt(x.re, y.re) | (F::equal(x.re, y.re) & F::op_lt(x.im, y.im))
        }
        fn op_le(x: Self, y: Self) -> bool { Number::op_lt(x, y) | Equal::equal(x, y) }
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
    Complex::new(z.re, F::op_neg(z.im))
}

/// `z.norm_sqr()`
#[inline(always)]
pub fn norm_sqr<F: Real>(z: Complex<F>) -> F {
    F::op_add(F::op_mul(z.re, z.re), F::op_mul(z.im, z.im))
}

/// `z.scale(factor)`
#[inline(always)]
pub fn scale<F: Real>(z: Complex<F>, factor: F) -> Complex<F> {
    Complex::new(F::op_mul(z.re, factor), F::op_mul(z.im, factor))
}
