//! The built-in ops on integers, `bool`, hardware floats and complex numbers.

use std::marker::PhantomData;
use std::mem::offset_of;

use num_complex::Complex;

use super::builtin::*;
use super::{Lanes, Law, Laws, Op, PartVisitor, Parts, Plan};
use crate::element::{Fingerprint, Real};

/// The laws of a float sum or product.
pub(super) const ROUNDED: Laws = Laws { associative: Law::UpToRounding, commutative: Law::Exact };

/// The built-in op `O` on one leaf type. `O` itself has a single blanket impl for all elements, so
/// that a bound on an element type can imply that `O` accepts it.
#[derive(Clone, Copy)]
pub struct OnLeaf<O>(PhantomData<O>);

super::parameters::no_parameters!([O: Copy] OnLeaf<O> = Self(PhantomData));

/// Each row is `Op: laws, identity, |earlier, later| result`, and any further items of the impl.
macro_rules! leaf_ops {
    ([$($leaf:ty),*] $rows:tt) => { $(leaf_ops!($leaf $rows);)* };
    ($leaf:ty {
        $($op:ident: $laws:expr, $identity:expr, |$a:ident, $b:ident| $result:expr
            $(, { $($item:item)* })?;)*
    }) => {$(
        // SAFETY: each result is plain arithmetic, which can't panic. A row that brings its own
        // kernel says why it is the same.
        unsafe impl Op<$leaf> for $crate::op::arithmetic::OnLeaf<$op> {
            const LAWS: Laws = $laws;
            const FINGERPRINT: Fingerprint = Fingerprint::of(stringify!($op));
            const LANES: Option<Lanes> = Some(Lanes::of::<$leaf, Self>());

            #[inline(always)]
            fn apply(&self, $a: $leaf, $b: $leaf) -> $leaf {
                $result
            }

            #[inline]
            fn identity() -> Option<$leaf> {
                $identity
            }

            $($($item)*)?
        }

        $crate::op::parts::whole!([] $leaf, $op => $crate::op::arithmetic::OnLeaf<$op>);
    )*};
}

pub(super) use leaf_ops;

macro_rules! integers {
    ($($integer:ty)*) => {$(
        leaf_ops!($integer {
            Sum: Laws::EXACT, Some(0), |a, b| a.wrapping_add(b);
            Product: Laws::EXACT, Some(1), |a, b| a.wrapping_mul(b);
            Min: Laws::EXACT, Some(<$integer>::MAX), |a, b| a.min(b);
            Max: Laws::EXACT, Some(<$integer>::MIN), |a, b| a.max(b);
            BitAnd: Laws::EXACT, Some(!0), |a, b| a & b;
            BitOr: Laws::EXACT, Some(0), |a, b| a | b;
            BitXor: Laws::EXACT, Some(0), |a, b| a ^ b;
            // These turn 5 into 1 whatever the other operand, so they have no identity.
            LogicalAnd: Laws::EXACT, None, |a, b| ((a != 0) & (b != 0)).into();
            LogicalOr: Laws::EXACT, None, |a, b| ((a != 0) | (b != 0)).into();
            LogicalXor: Laws::EXACT, None, |a, b| ((a != 0) ^ (b != 0)).into();
        });
    )*};
}

integers!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize);

leaf_ops!(bool {
    Min: Laws::EXACT, Some(true), |a, b| a & b;
    Max: Laws::EXACT, Some(false), |a, b| a | b;
    BitAnd: Laws::EXACT, Some(true), |a, b| a & b;
    BitOr: Laws::EXACT, Some(false), |a, b| a | b;
    BitXor: Laws::EXACT, Some(false), |a, b| a ^ b;
    LogicalAnd: Laws::EXACT, Some(true), |a, b| a & b;
    LogicalOr: Laws::EXACT, Some(false), |a, b| a | b;
    LogicalXor: Laws::EXACT, Some(false), |a, b| a ^ b;
});

// Min and max select twice, with the operands swapped. The two results differ only for a NaN or
// for zeros of both signs, and merging their bits keeps the NaN or the right zero, with no branch.
macro_rules! floats {
    ($($float:ident)*) => {$(
        leaf_ops!($float {
            // Adding +0 would turn -0 into +0.
            Sum: ROUNDED, Some(-0.0), |a, b| a + b;
            Product: ROUNDED, Some(1.0), |a, b| a * b;
            Min: Laws::EXACT, Some($float::INFINITY), |a, b| {
                let (x, y) = (if a < b { a } else { b }, if b < a { b } else { a });
                $float::from_bits(x.to_bits() | y.to_bits())
            };
            Max: Laws::EXACT, Some($float::NEG_INFINITY), |a, b| {
                let (x, y) = (if a > b { a } else { b }, if b > a { b } else { a });
                let (x, y, sign) = (x.to_bits(), y.to_bits(), $float::to_bits(-0.0));
                $float::from_bits((x | y) ^ ((x ^ y) & sign))
            };
        });
    )*};
}

floats!(f32 f64);

// SAFETY: the parts are the two fields.
unsafe impl<F: Real> Parts<Sum> for Complex<F>
where
    Sum: Op<F>,
{
    const PLAN: Plan = Plan::join::<Self>(&[Plan::of::<F, Sum>(); 2]);

    #[inline(always)]
    unsafe fn visit_parts(visitor: &mut impl PartVisitor) {
        // SAFETY: these are the two fields.
        unsafe {
            visitor.part::<F, Sum>(offset_of!(Self, re));
            visitor.part::<F, Sum>(offset_of!(Self, im));
        }
    }
}

/// The schoolbook product, with each of its six steps rounded.
#[inline(always)]
pub(super) fn complex_product<F: Real>(a: Complex<F>, b: Complex<F>) -> Complex<F>
where
    Sum: Op<F>,
    Product: Op<F>,
{
    let (add, mul) = (|x, y| Sum.apply(x, y), |x: F, y| Product.apply(x, y));
    Complex {
        re: add(mul(a.re, b.re), mul(a.im, b.im).negated()),
        im: add(mul(a.re, b.im), mul(a.im, b.re)),
    }
}

/// The complex product. `Product` reaches it through [`Factor`], so that a bound on the float is enough.
#[derive(Clone, Copy)]
pub struct Times;

/// A float whose complex numbers have a product.
pub trait Factor: Real {
    #[doc(hidden)]
    type ComplexProduct: Op<Complex<Self>>;
}

impl<F: Real> Factor for F
where
    OnLeaf<Times>: Op<Complex<F>>,
{
    type ComplexProduct = OnLeaf<Times>;
}

super::parts::whole!([F: Factor] Complex<F>, Product => F::ComplexProduct);

/// The identity of the complex product.
pub(super) fn complex_one<F: Real>() -> Option<Complex<F>> {
    Some(Complex { re: F::exactly(1.0), im: F::exactly(0.0) })
}

leaf_ops!([Complex<f32>, Complex<f64>] {
    Times: ROUNDED, complex_one(), |a, b| complex_product(a, b);
});
