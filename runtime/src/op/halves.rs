//! The built-in ops on `f16` and `bf16`.

use half::{bf16, f16};
use num_complex::Complex;

use super::arithmetic::{ROUNDED, Times, complex_one, complex_product, leaf_ops};
use super::{Lanes, Laws, Max, Min, Op, Product, Sum, kernel};
use crate::element::halves::Half;
use crate::element::{End, Fingerprint, Reducible};

#[inline(always)]
fn winner<T: Reducible>(a: T, b: T, end: End) -> T {
    if T::contest(&a, &b, end).later_wins() { b } else { a }
}

macro_rules! halves {
    ($half:ident $(, $with_kernel:ident)?) => {
        leaf_ops!($half {
            Sum: ROUNDED, Some($half::NEG_ZERO), |a, b| $half::narrow(a.wide() + b.wide())
                $(, { $with_kernel!(_mm256_add_ps); })?;
            Product: ROUNDED, Some($half::ONE), |a, b| $half::narrow(a.wide() * b.wide())
                $(, { $with_kernel!(_mm256_mul_ps); })?;
            Min: Laws::EXACT, Some($half::INFINITY), |a, b| winner(a, b, End::Min);
            Max: Laws::EXACT, Some($half::NEG_INFINITY), |a, b| winner(a, b, End::Max);
        });
        leaf_ops!(Complex<$half> {
            Times: ROUNDED, complex_one(), |a, b| complex_product(a, b);
        });
    };
}

/// A kernel that converts `f16` with the CPU's own instructions, which the compiler never chooses.
macro_rules! converting {
    ($operation:ident) => {
        unsafe fn kernel(
            &self,
            out: *mut f16,
            earlier: *const f16,
            later: *const f16,
            count: usize,
        ) {
            #[cfg(target_arch = "x86_64")]
            #[target_feature(enable = "avx,f16c")]
            unsafe fn vectors(out: *mut f16, earlier: *const f16, later: *const f16, count: usize) {
                use std::arch::x86_64::*;
                for at in (0..count / 8).map(|vector| vector * 8) {
                    // SAFETY: these eight are inside the runs, and both reads precede the write.
                    unsafe {
                        let a = _mm256_cvtph_ps(_mm_loadu_si128(earlier.add(at).cast()));
                        let b = _mm256_cvtph_ps(_mm_loadu_si128(later.add(at).cast()));
                        let result = _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>($operation(a, b));
                        _mm_storeu_si128(out.add(at).cast(), result);
                    }
                }
            }

            #[cfg(target_arch = "x86_64")]
            if count >= 8
                && crate::element::Level::current() >= crate::element::Level::Avx2
                && is_x86_feature_detected!("f16c")
            {
                let done = count - count % 8;
                // SAFETY: the same contract, in two parts, and the CPU has the instructions.
                return unsafe {
                    vectors(out, earlier, later, done);
                    kernel::elementwise(
                        self,
                        out.add(done),
                        earlier.add(done),
                        later.add(done),
                        count - done,
                    )
                };
            }
            // SAFETY: the same contract.
            unsafe { kernel::elementwise(self, out, earlier, later, count) }
        }
    };
}

halves!(f16, converting);
halves!(bf16);
