//! Kernels on runs of numbers: `out[i] = a[i] op b[i]`.
//!
//! Each algorithm is written once, over the `Lanes` trait. A *form* is the set of kernels that run
//! the algorithms on one instruction set. A lane whose operands an algorithm can't handle is
//! *rare*, and is redone by the scalar method. Every form gives the bits of the scalar method.

mod algorithms;
mod comparison;
mod conversion;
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

/// Values that lie `stride` bytes apart. With a stride of zero, they are all the same one.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub struct Column {
    pub start: *mut u8,
    pub stride: usize,
}

impl Column {
    /// A run of numbers.
    #[inline(always)]
    pub fn of(run: *const Quad) -> Self {
        Self { start: run.cast_mut().cast(), stride: size_of::<Quad>() }
    }

    /// Where a value lies.
    #[inline(always)]
    pub fn at(self, index: usize) -> *mut u8 {
        self.start.wrapping_add(index * self.stride)
    }

    /// The column without its first `count` values.
    #[inline(always)]
    pub fn skip(self, count: usize) -> Self {
        Self { start: self.at(count), ..self }
    }
}

/// The output, then three operands. An operation with fewer repeats its last.
pub type Columns = [Column; 4];

/// # Safety
///
/// Each column is valid for `count` values. The output is one of the operands, or overlaps none.
pub type ColumnKernel = unsafe fn(columns: &Columns, count: usize);

/// The kernels for one instruction set.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub struct Form {
    pub name: &'static str,
    pub add: Kernel,
    pub mul: Kernel,
    pub minimum: Kernel,
    pub maximum: Kernel,
    pub columns: ColumnKernels,
}

macro_rules! column_kernels {
    ($($name:ident: $operation:ty,)*) => {
        /// The kernels for an op's body. A comparison gives a `bool` in the first byte of a number.
        #[derive(Clone, Copy)]
        #[allow(missing_docs)]
        pub struct ColumnKernels {
            $(pub $name: ColumnKernel,)*
        }

        impl ColumnKernels {
            const fn of<R: Runner>() -> Self {
                Self { $($name: R::run::<$operation>,)* }
            }
        }
    };
}

column_kernels! {
    add: algorithms::Sum,
    sub: algorithms::Difference,
    mul: algorithms::Product,
    div: division::Quotient,
    min: algorithms::Minimum,
    max: algorithms::Maximum,
    sqrt: division::Root,
    mul_add: fused::Fused,
    from_u64: conversion::FromInteger<false>,
    from_i64: conversion::FromInteger<true>,
    lt: comparison::Comparison<true, false>,
    le: comparison::Comparison<true, true>,
    equal: comparison::Comparison<false, true>,
}

/// A way to run any operation on columns.
trait Runner {
    /// # Safety
    ///
    /// As for [`ColumnKernel`], on a CPU that has the runner's instructions.
    unsafe fn run<O: Operation>(columns: &Columns, count: usize);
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

/// Runs an operation of two operands on runs.
///
/// # Safety
///
/// As for [`Kernel`], on a CPU that has the runner's instructions.
#[inline]
unsafe fn on_runs<R: Runner, O: Operation>(
    out: *mut Quad,
    a: *const Quad,
    b: *const Quad,
    count: usize,
) {
    // SAFETY: the same contract.
    unsafe { R::run::<O>(&[out.cast_const(), a, b, b].map(Column::of), count) }
}

/// The scalar form, for lone numbers and rare lanes.
struct OneByOne;

impl Runner for OneByOne {
    #[inline(always)]
    unsafe fn run<O: Operation>(&[out, a, b, c]: &Columns, count: usize) {
        for index in 0..count {
            // SAFETY: `index` is inside all the columns.
            unsafe {
                let read = |column: Column| match column.at(index) {
                    word if O::TAKES_WORDS => {
                        Quad::from_bits(word.cast::<u64>().read_unaligned().into())
                    }
                    number => number.cast::<Quad>().read_unaligned(),
                };
                out.at(index).cast::<Quad>().write_unaligned(O::scalar([
                    read(a),
                    read(b),
                    read(c),
                ]));
            }
        }
    }
}
