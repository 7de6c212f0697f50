//! The built-in ops in quad precision, on the vector kernels of `element::quad`.

use std::mem::{MaybeUninit, offset_of};

use num_complex::Complex;

use super::arithmetic::{ROUNDED, Times, complex_one, complex_product, leaf_ops};
use super::columns::BLOCK;
use super::{Lanes, Laws, Max, Min, Op, Product, Sum};
use crate::element::quad::slices::{self, Column};
use crate::element::{Fingerprint, Quad};

/// The items that make `$kernel` the kernel of an op on `$element`.
macro_rules! batched {
    ($element:ty, $kernel:path) => {
        const BATCHED: bool = true;

        #[inline]
        unsafe fn kernel(
            &self,
            out: *mut $element,
            earlier: *const $element,
            later: *const $element,
            count: usize,
        ) {
            // SAFETY: the element is laid out as the kernel's, which takes any alignment.
            unsafe { $kernel(out.cast(), earlier.cast(), later.cast(), count) }
        }
    };
}

macro_rules! quads {
    ($quad:ty) => {
        leaf_ops!($quad {
            Sum: ROUNDED, Some(Quad::ZERO.neg().into()),
                |a, b| Quad::add(a.into(), b.into()).into(), { batched!($quad, slices::add); };
            Product: ROUNDED, Some(Quad::ONE.into()),
                |a, b| Quad::mul(a.into(), b.into()).into(), { batched!($quad, slices::mul); };
            Min: Laws::EXACT, Some(Quad::INFINITY.into()),
                |a, b| Quad::minimum(a.into(), b.into()).into(), { batched!($quad, slices::minimum); };
            Max: Laws::EXACT, Some(Quad::NEG_INFINITY.into()),
                |a, b| Quad::maximum(a.into(), b.into()).into(), { batched!($quad, slices::maximum); };
        });
        leaf_ops!(Complex<$quad> {
            Times: ROUNDED, complex_one(),
                |a, b| complex_product(a, b), { batched!(Complex<$quad>, complex_products); };
        });
    };
}

quads!(Quad);
#[cfg(feature = "f128")]
quads!(f128::f128);

/// The steps of [`complex_product`], each on a whole column.
///
/// # Safety
///
/// As for [`Op::kernel`], at any alignment.
unsafe fn complex_products(
    out: *mut Complex<Quad>,
    earlier: *const Complex<Quad>,
    later: *const Complex<Quad>,
    count: usize,
) {
    if count == 1 {
        // SAFETY: the caller's promise.
        return unsafe {
            out.write_unaligned(complex_product(earlier.read_unaligned(), later.read_unaligned()))
        };
    }
    let kernels = &slices::Form::current().columns;
    let mut products = [MaybeUninit::<[Quad; BLOCK]>::uninit(); 4];
    let [ac, bd, ad, bc] = products.each_mut().map(|column| Column::of(column.as_mut_ptr().cast()));
    for start in (0..count).step_by(BLOCK) {
        let parts = |run: *const Complex<Quad>| {
            let (first, stride) =
                (run.wrapping_add(start).cast_mut().cast::<u8>(), size_of::<Complex<Quad>>());
            [offset_of!(Complex<Quad>, re), offset_of!(Complex<Quad>, im)]
                .map(|offset| Column { start: first.wrapping_add(offset), stride })
        };
        // (a + bi)(c + di) = (ac - bd) + (ad + bc)i
        let ([a, b], [c, d], [re, im]) = (parts(earlier), parts(later), parts(out));
        let (mul, len) = (kernels.mul, BLOCK.min(count - start));
        let steps = [
            (mul, ac, a, c),
            (mul, bd, b, d),
            (mul, ad, a, d),
            (mul, bc, b, c),
            (kernels.sub, re, ac, bd),
            (kernels.add, im, ad, bc),
        ];
        for (kernel, result, x, y) in steps {
            // SAFETY: the block is inside the runs and fits a column. All the operands are read before
            // the output is written.
            unsafe { kernel(&[result, x, y, y], len) }
        }
    }
}
