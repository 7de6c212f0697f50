//! The built-in ops in quad precision, on the vector kernels of `element::quad`.

use std::mem::offset_of;

use num_complex::Complex;

use super::arithmetic::{ROUNDED, Times, complex_one, complex_product, leaf_ops};
use super::columns::{BLOCK, Block, Column};
use super::{Lanes, Laws, Max, Min, Op, Product, Sum};
use crate::element::quad::slices;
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
    let (re, im) = (offset_of!(Complex<Quad>, re), offset_of!(Complex<Quad>, im));
    let mut columns = [[Column::<Quad>::uninit(); 2]; 2];
    let mut spare = Column::<Quad>::uninit();
    let ([reals, imaginaries], ac) = (&mut columns, spare.as_mut_ptr().cast::<Quad>());
    // SAFETY: the runs are the caller's. Each column is written for the whole block before it is
    // read, and each step's output is one of its inputs or apart from both.
    unsafe {
        Block::each(out, earlier, later, count, BLOCK, |block| {
            // (a + bi)(c + di) = (ac - bd) + (ad + bc)i
            let ([a, c], [b, d]) = (block.gather(re, reals), block.gather(im, imaginaries));
            let (ad, bc, bd, count) = (a, c, b, block.count);
            slices::mul(ac, a, c, count);
            slices::mul(ad, a, d, count);
            slices::mul(bc, b, c, count);
            slices::mul(bd, b, d, count);
            (0..count).for_each(|index| *bd.add(index) = bd.add(index).read().neg());
            slices::add(ac, ac, bd, count);
            slices::add(ad, ad, bc, count);
            block.scatter(re, ac);
            block.scatter(im, ad);
        });
    }
}
