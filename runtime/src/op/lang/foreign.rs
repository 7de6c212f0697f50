//! The helper by which an op's body reads and makes values of other crates' types.

use std::marker::PhantomData;

use super::{Helper, Summary};
use crate::element::Plain;

/// The same bytes as another `bytemuck::Pod` type of the same size. It is a checked helper, so an op
/// can call it on a field that is marked `#[reduce(as = ...)]`.
///
/// ```
/// use reducible::{Op, Reducible, recast, reduce_op};
/// # #[derive(Clone, Copy)]
/// # struct Vector([f64; 2]);
/// # unsafe impl bytemuck::Zeroable for Vector {}
/// # unsafe impl bytemuck::Pod for Vector {}
///
/// #[derive(Clone, Copy, Reducible)]
/// struct Turn {
///     #[reduce(as = [f64; 2])]
///     direction: Vector,
/// }
///
/// reduce_op! {
///     op Then(a: Turn, b: Turn) {
///         let ([x, y], [u, v]): ([f64; 2], [f64; 2]) = (recast(a.direction), recast(b.direction));
///         Turn { direction: recast([x * u - y * v, x * v + y * u]) }
///     }
/// }
///
/// let left = Turn { direction: Vector([0.0, 1.0]) };
/// assert_eq!(Then.combine(left, left).direction.0, [-1.0, 0.0]);
/// ```
///
/// It fails to compile if the sizes differ.
#[inline(always)]
pub fn recast<From: Plain, To: Plain>(value: From) -> To {
    let _ = <recast<From, To>>::CHECKED;
    // SAFETY: they have one size, `value` has no padding, and `To` admits any bits.
    unsafe { std::mem::transmute_copy(&value) }
}

#[doc(hidden)]
#[allow(non_camel_case_types)]
pub struct recast<From, To> {
    pub checked_helper: PhantomData<(From, To)>,
}

// SAFETY: it copies bytes.
unsafe impl<From: Plain, To: Plain> Helper for recast<From, To> {
    type Inputs = (From,);
    type Output = To;
    const CHECKED: Summary = {
        assert!(size_of::<From>() == size_of::<To>(), "`recast` needs two types of one size");
        // Either type may hold floats, which nothing else would show.
        Summary::new(crate::element::Fingerprint::of("recast").0, true)
    };

    #[inline(always)]
    fn call((value,): (From,)) -> To {
        recast(value)
    }
}
