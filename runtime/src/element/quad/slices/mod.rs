//! Kernels on runs of numbers: `out[i] = a[i] op b[i]`.
//!
//! Each algorithm is written once, in `algorithms`, over the `Lanes` trait. A form runs it on one
//! instruction set. Every form gives the bits of the scalar method.

mod algorithms;
mod lanes;
mod portable;
#[cfg(target_arch = "x86_64")]
mod x86;

use super::Quad;
use crate::element::Level;
use algorithms::Operation;

/// # Safety
///
/// Each pointer is valid for `count` elements, at any alignment. `out` equals an input or does
/// not overlap it.
pub type Kernel = unsafe fn(out: *mut Quad, a: *const Quad, b: *const Quad, count: usize);

/// The kernels for one instruction set.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub struct Form {
    pub name: &'static str,
    pub add: Kernel,
    pub mul: Kernel,
    pub minimum: Kernel,
    pub maximum: Kernel,
}

impl Form {
    /// Every form that this CPU can run, slowest first.
    pub fn available() -> impl Iterator<Item = &'static Self> {
        Level::supported().map(Self::at)
    }

    /// The CPU must support `level` for the kernels to be called.
    #[inline(always)]
    fn at(level: Level) -> &'static Self {
        match level {
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => &x86::AVX512,
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => &x86::AVX2,
            _ => &portable::FORM,
        }
    }
}

macro_rules! kernels {
    ($($name:ident),*) => {$(
        #[doc = concat!("`out[i] = a[i].", stringify!($name), "(b[i])` for each `i` below `count`.")]
        ///
        /// # Safety
        ///
        /// As for [`Kernel`].
        #[inline]
        pub unsafe fn $name(out: *mut Quad, a: *const Quad, b: *const Quad, count: usize) {
            // SAFETY: the caller's promise.
            unsafe { (Form::at(Level::current()).$name)(out, a, b, count) }
        }
    )*};
}

kernels!(add, mul, minimum, maximum);

/// The scalar form, for short runs and for groups with a rare lane.
///
/// # Safety
///
/// As for [`Kernel`].
#[inline(always)]
unsafe fn one_by_one<O: Operation>(out: *mut Quad, a: *const Quad, b: *const Quad, count: usize) {
    for index in 0..count {
        // SAFETY: `index` is inside all three runs.
        unsafe {
            let (a, b) = (a.add(index).read_unaligned(), b.add(index).read_unaligned());
            out.add(index).write_unaligned(O::scalar(a, b));
        }
    }
}
