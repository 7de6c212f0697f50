//! Kernels on runs of numbers: `out[i] = a[i] op b[i]`.
//!
//! Each algorithm is written once, over the `Lanes` trait. A form runs it on one
//! instruction set. Every form gives the bits of the scalar method.

mod algorithms;
pub(crate) mod comparison;
mod division;
mod fused;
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

/// The runs of an operation's operands. One with fewer than three repeats its last.
pub type Operands = [*const Quad; 3];

/// # Safety
///
/// As for [`Kernel`].
pub type GeneralKernel = unsafe fn(out: *mut Quad, operands: Operands, count: usize);

/// The kernels for one instruction set.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub struct Form {
    pub name: &'static str,
    pub add: Kernel,
    pub sub: Kernel,
    pub mul: Kernel,
    pub div: Kernel,
    pub minimum: Kernel,
    pub maximum: Kernel,
    pub sqrt: GeneralKernel,
    pub mul_add: GeneralKernel,
}

impl Form {
    /// Every form that this CPU can run, slowest first.
    pub fn available() -> impl Iterator<Item = &'static Self> {
        Level::supported().map(Self::at)
    }

    /// The form for the current level.
    #[inline(always)]
    pub fn current() -> &'static Self {
        Self::at(Level::current())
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
            unsafe { (Form::current().$name)(out, a, b, count) }
        }
    )*};
}

kernels!(add, mul, minimum, maximum);

/// Makes a [`Kernel`] of a [`GeneralKernel`] that takes two operands.
macro_rules! binary {
    ($kernel:expr) => {{
        unsafe fn binary(out: *mut Quad, a: *const Quad, b: *const Quad, count: usize) {
            let kernel: super::GeneralKernel = $kernel;
            // SAFETY: the same contract.
            unsafe { kernel(out, [a, b, b], count) }
        }
        binary
    }};
}

use binary;

/// The runs without their first `count` elements.
#[inline(always)]
fn skip([a, b, c]: Operands, count: usize) -> Operands {
    [a.wrapping_add(count), b.wrapping_add(count), c.wrapping_add(count)]
}

/// The scalar form, for short runs and for rare lanes.
///
/// # Safety
///
/// As for [`Kernel`].
#[inline(always)]
unsafe fn one_by_one<O: Operation>(out: *mut Quad, operands: Operands, count: usize) {
    for index in 0..count {
        let [a, b, c] = skip(operands, index);
        // SAFETY: `index` is inside all the runs.
        unsafe {
            let result = O::scalar([a.read_unaligned(), b.read_unaligned(), c.read_unaligned()]);
            out.add(index).write_unaligned(result);
        }
    }
}
