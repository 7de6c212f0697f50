//! The AVX2 and AVX-512 forms.
//!
//! The lane types' safe methods use instructions that a CPU may lack. That is sound because the
//! types are private, and used only by kernels that are chosen for a level that the CPU has.

use std::arch::x86_64::*;
use std::ops;

use super::algorithms::{Maximum, Minimum, Operation, Product, Sum};
use super::lanes::{Lanes, Words};
use super::{Form, Quad, one_by_one};

macro_rules! form {
    ($name:literal, $kernel:ident) => {
        Form {
            name: $name,
            add: $kernel::<Sum>,
            mul: $kernel::<Product>,
            minimum: $kernel::<Minimum>,
            maximum: $kernel::<Maximum>,
        }
    };
}

pub const AVX2: Form = form!("AVX2", avx2);
pub const AVX512: Form = form!("AVX-512", avx512);

/// # Safety
///
/// As for [`super::Kernel`], on a CPU with these features.
#[target_feature(enable = "avx2,bmi1,bmi2,lzcnt")]
unsafe fn avx2<O: Operation>(out: *mut Quad, a: *const Quad, b: *const Quad, count: usize) {
    // SAFETY: the caller's promise; `done` is at most `count`.
    unsafe {
        let done = whole_groups::<O, Avx2>(out, a, b, count);
        if done < count {
            scalar::<O>(out.add(done), a.add(done), b.add(done), count - done);
        }
    }
}

/// # Safety
///
/// As for [`avx2`], with these features too.
#[target_feature(enable = "avx512f,avx512bw,avx512cd,avx512dq,avx512vl")]
unsafe fn avx512<O: Operation>(out: *mut Quad, a: *const Quad, b: *const Quad, count: usize) {
    // SAFETY: the caller's promise; `done` is at most `count`.
    unsafe {
        if count < Avx2::WIDTH {
            return scalar::<O>(out, a, b, count);
        }
        let done = whole_groups::<O, Avx512>(out, a, b, count);
        if done < count {
            avx2::<O>(out.add(done), a.add(done), b.add(done), count - done);
        }
    }
}

/// # Safety
///
/// As for [`avx2`].
#[target_feature(enable = "bmi1,bmi2,lzcnt")]
#[inline(never)]
unsafe fn scalar<O: Operation>(out: *mut Quad, a: *const Quad, b: *const Quad, count: usize) {
    // SAFETY: the caller's promise.
    unsafe { one_by_one::<O>(out, a, b, count) }
}

/// Does as many elements as fill whole vectors, and returns their number.
///
/// # Safety
///
/// As for [`avx2`], with the features of `V` too.
#[inline(always)]
unsafe fn whole_groups<O: Operation, V: Vector>(
    out: *mut Quad,
    a: *const Quad,
    b: *const Quad,
    count: usize,
) -> usize {
    let mut done = 0;
    while count - done >= V::WIDTH {
        // SAFETY: a whole group from `done` is inside all three runs.
        unsafe {
            let (out, a, b) = (out.add(done), a.add(done), b.add(done));
            let (results, rare) = O::lanes(V::load(a), V::load(b));
            if rare.any_negative() {
                std::hint::cold_path();
                scalar::<O>(out, a, b, V::WIDTH);
            } else {
                V::store(out, results);
            }
        }
        done += V::WIDTH;
    }
    done
}

trait Vector: Lanes {
    const WIDTH: usize;

    /// Reads `WIDTH` numbers into the lanes, in an order that `store` undoes.
    ///
    /// # Safety
    ///
    /// They are readable.
    unsafe fn load(from: *const Quad) -> Words<Self>;

    /// # Safety
    ///
    /// `WIDTH` numbers are writable.
    unsafe fn store(to: *mut Quad, words: Words<Self>);

    fn any_negative(self) -> bool;
}

/// Defines methods whose bodies call intrinsics.
macro_rules! intrinsics {
    ($(fn $name:ident $parameters:tt -> $output:ty = $body:expr;)*) => {$(
        #[inline(always)]
        fn $name $parameters -> $output {
            // SAFETY: the CPU has the instructions; see the top of the file.
            unsafe { $body }
        }
    )*};
}

macro_rules! vector {
    (
        $name:ident($register:ty),
        unpack: $unpack_high:ident $unpack_low:ident,
        shift: $shift_left:ident $shift_right:ident,
        signs: |$lanes:ident| $signs:expr,
        $($operator:ident $method:ident $intrinsic:ident,)*
    ) => {
        #[derive(Clone, Copy)]
        struct $name($register);

        $(impl ops::$operator for $name {
            type Output = Self;
            intrinsics! { fn $method(self, other: Self) -> Self = Self($intrinsic(self.0, other.0)); }
        })*

        impl ops::Not for $name {
            type Output = Self;

            #[inline(always)]
            fn not(self) -> Self {
                self ^ Self::splat(u64::MAX)
            }
        }

        impl ops::Shl<usize> for $name {
            type Output = Self;

            intrinsics! { fn shl(self, count: usize) -> Self = Self($shift_left(self.0, Self::splat(count as u64).0)); }
        }

        impl ops::Shr<usize> for $name {
            type Output = Self;

            intrinsics! { fn shr(self, count: usize) -> Self = Self($shift_right(self.0, Self::splat(count as u64).0)); }
        }

        impl Vector for $name {
            const WIDTH: usize = size_of::<Self>() / size_of::<u64>();

            #[inline(always)]
            unsafe fn load(from: *const Quad) -> Words<Self> {
                // SAFETY: two registers hold `WIDTH` numbers.
                unsafe {
                    let [first, second] = from.cast::<[$register; 2]>().read_unaligned();
                    Words { high: Self($unpack_high(first, second)), low: Self($unpack_low(first, second)) }
                }
            }

            #[inline(always)]
            unsafe fn store(to: *mut Quad, Words { high, low }: Words<Self>) {
                let to = to.cast::<$register>();
                // SAFETY: two registers hold `WIDTH` numbers.
                unsafe {
                    to.write_unaligned($unpack_low(low.0, high.0));
                    to.add(1).write_unaligned($unpack_high(low.0, high.0));
                }
            }

            intrinsics! { fn any_negative(self) -> bool = { let $lanes = self.0; $signs != 0 }; }
        }
    };
}

vector! {
    Avx2(__m256i),
    unpack: _mm256_unpackhi_epi64 _mm256_unpacklo_epi64,
    shift: _mm256_sllv_epi64 _mm256_srlv_epi64,
    signs: |lanes| _mm256_movemask_pd(_mm256_castsi256_pd(lanes)),
    Add add _mm256_add_epi64,
    Sub sub _mm256_sub_epi64,
    BitAnd bitand _mm256_and_si256,
    BitOr bitor _mm256_or_si256,
    BitXor bitxor _mm256_xor_si256,
}

/// LLVM merges the intrinsic with its neighbours, and then needs three more instructions to give zero for
/// a count past 63.
#[target_feature(enable = "avx2")]
#[inline]
fn shift_left_as_written(lanes: __m256i, counts: __m256i) -> __m256i {
    let shifted;
    // SAFETY: it is an AVX2 instruction on registers.
    unsafe {
        std::arch::asm!("vpsllvq {}, {}, {}", lateout(ymm_reg) shifted, in(ymm_reg) lanes, in(ymm_reg) counts, options(pure, nomem, nostack, preserves_flags));
    }
    shifted
}

impl Lanes for Avx2 {
    intrinsics! {
        fn splat(value: u64) -> Self = Self(_mm256_set1_epi64x(value as i64));
        fn shift_left(self, counts: Self) -> Self = Self(shift_left_as_written(self.0, counts.0));
        fn shift_right(self, counts: Self) -> Self = Self(_mm256_srlv_epi64(self.0, counts.0));
        fn excess_over(self, other: Self) -> Self = Self(_mm256_subs_epu16(self.0, other.0));
        fn times(self, other: Self) -> Self = Self(_mm256_mul_epu32(self.0, other.0));
        fn select(self, if_set: Self, if_clear: Self) -> Self = Self(_mm256_blendv_epi8(if_clear.0, if_set.0, self.0));
        fn equals(self, other: Self) -> Self = Self(_mm256_cmpeq_epi64(self.0, other.0));
        fn exceeds(self, other: Self) -> Self = Self(_mm256_cmpgt_epi64(self.0, other.0));
        fn subtract_floats(self, other: Self) -> Self = Self(_mm256_castpd_si256(
            _mm256_sub_pd(_mm256_castsi256_pd(self.0), _mm256_castsi256_pd(other.0)),
        ));
    }
}

vector! {
    Avx512(__m512i),
    unpack: _mm512_unpackhi_epi64 _mm512_unpacklo_epi64,
    shift: _mm512_sllv_epi64 _mm512_srlv_epi64,
    signs: |lanes| _mm512_movepi64_mask(lanes),
    Add add _mm512_add_epi64,
    Sub sub _mm512_sub_epi64,
    BitAnd bitand _mm512_and_si512,
    BitOr bitor _mm512_or_si512,
    BitXor bitxor _mm512_xor_si512,
}

impl Lanes for Avx512 {
    intrinsics! {
        fn splat(value: u64) -> Self = Self(_mm512_set1_epi64(value as i64));
        fn shift_left(self, counts: Self) -> Self = Self(_mm512_sllv_epi64(self.0, counts.0));
        fn shift_right(self, counts: Self) -> Self = Self(_mm512_srlv_epi64(self.0, counts.0));
        fn excess_over(self, other: Self) -> Self = Self(_mm512_subs_epu16(self.0, other.0));
        fn times(self, other: Self) -> Self = Self(_mm512_mul_epu32(self.0, other.0));
        fn equals(self, other: Self) -> Self =
            Self(_mm512_movm_epi64(_mm512_cmpeq_epi64_mask(self.0, other.0)));
        fn exceeds(self, other: Self) -> Self =
            Self(_mm512_movm_epi64(_mm512_cmpgt_epi64_mask(self.0, other.0)));
        fn subtract_floats(self, other: Self) -> Self = Self(_mm512_castpd_si512(
            _mm512_sub_pd(_mm512_castsi512_pd(self.0), _mm512_castsi512_pd(other.0)),
        ));
        fn leading_zeros(self) -> Self = Self(_mm512_lzcnt_epi64(self.0));
    }
}
