//! The AVX2 and AVX-512 forms.
//!
//! The lane types' safe methods use instructions that a CPU may lack. That is sound because the
//! types are private, and used only by kernels that are chosen for a level that the CPU has.

use std::arch::x86_64::*;
use std::ops;

use super::algorithms::{Difference, Maximum, Minimum, Operation, Product, Sum};
use super::division::{Quotient, Root};
use super::fused::Fused;
use super::lanes::{Lanes, Words};
use super::{Form, Operands, Quad, binary, one_by_one, skip};

macro_rules! form {
    ($name:literal, $kernel:ident) => {
        Form {
            name: $name,
            add: binary!($kernel::<Sum>),
            sub: binary!($kernel::<Difference>),
            mul: binary!($kernel::<Product>),
            div: binary!($kernel::<Quotient>),
            minimum: binary!($kernel::<Minimum>),
            maximum: binary!($kernel::<Maximum>),
            sqrt: $kernel::<Root>,
            mul_add: $kernel::<Fused>,
        }
    };
}

pub static AVX2: Form = form!("AVX2", avx2);
pub static AVX512: Form = form!("AVX-512", avx512);

/// # Safety
///
/// As for [`super::Kernel`], on a CPU with these features.
#[target_feature(enable = "avx2,bmi1,bmi2,lzcnt")]
unsafe fn avx2<O: Operation>(out: *mut Quad, operands: Operands, count: usize) {
    // SAFETY: the caller's promise; `done` is at most `count`.
    unsafe {
        let done = whole_groups::<O, Avx2>(out, operands, count);
        if done < count {
            scalar::<O>(out.add(done), skip(operands, done), count - done);
        }
    }
}

/// # Safety
///
/// As for [`avx2`], with these features too.
#[target_feature(enable = "avx512f,avx512bw,avx512cd,avx512dq,avx512vl")]
unsafe fn avx512<O: Operation>(out: *mut Quad, operands: Operands, count: usize) {
    // SAFETY: the caller's promise; `done` is at most `count`.
    unsafe {
        if count < Avx2::WIDTH {
            return scalar::<O>(out, operands, count);
        }
        let done = whole_groups::<O, Avx512>(out, operands, count);
        if done < count {
            avx2::<O>(out.add(done), skip(operands, done), count - done);
        }
    }
}

/// # Safety
///
/// As for [`avx2`].
#[target_feature(enable = "bmi1,bmi2,lzcnt")]
#[inline(never)]
unsafe fn scalar<O: Operation>(out: *mut Quad, operands: Operands, count: usize) {
    // SAFETY: the caller's promise.
    unsafe { one_by_one::<O>(out, operands, count) }
}

/// Does as many elements as fill whole vectors, and returns their number.
///
/// # Safety
///
/// As for [`avx2`], with the features of `V` too.
#[inline(always)]
unsafe fn whole_groups<O: Operation, V: Vector>(
    out: *mut Quad,
    operands: Operands,
    count: usize,
) -> usize {
    let mut done = 0;
    while count - done >= V::WIDTH {
        // SAFETY: a whole group from `done` is inside all the runs, and fits each local array.
        unsafe {
            let (out, group @ [a, b, c]) = (out.add(done), skip(operands, done));
            let (results, rare) = O::lanes([V::load(a), V::load(b), V::load(c)]);
            if rare.any_negative() {
                std::hint::cold_path();
                let [mut staged, mut flags] = [[Quad::ZERO; Avx512::WIDTH]; 2];
                V::store(staged.as_mut_ptr(), results);
                V::store(flags.as_mut_ptr(), Words { high: rare, low: rare });
                repair::<O>(out, group, &staged[..V::WIDTH], &flags);
            } else {
                V::store(out, results);
            }
        }
        done += V::WIDTH;
    }
    done
}

/// Writes a group's results, with the scalar form's in place of those whose flag is negative.
///
/// # Safety
///
/// As for [`avx2`], with a count of `results.len()`.
#[inline(never)]
unsafe fn repair<O: Operation>(out: *mut Quad, group: Operands, results: &[Quad], flags: &[Quad]) {
    for (lane, (&result, flag)) in results.iter().zip(flags).enumerate() {
        // SAFETY: `lane` is inside all the runs.
        unsafe {
            if flag.is_sign_negative() {
                scalar::<O>(out.add(lane), skip(group, lane), 1);
            } else {
                out.add(lane).write_unaligned(result);
            }
        }
    }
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

/// Defines the methods that read the lanes as `f64`s.
macro_rules! floats {
    ($float:ident $bits:ident: $sub:ident $mul:ident $div:ident $sqrt:ident) => {
        intrinsics! {
            fn subtract_floats(self, other: Self) -> Self = Self($bits($sub($float(self.0), $float(other.0))));
            fn multiply_floats(self, other: Self) -> Self = Self($bits($mul($float(self.0), $float(other.0))));
            fn divide_floats(self, other: Self) -> Self = Self($bits($div($float(self.0), $float(other.0))));
            fn float_root(self) -> Self = Self($bits($sqrt($float(self.0))));
        }
    };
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
    }

    floats!(_mm256_castsi256_pd _mm256_castpd_si256: _mm256_sub_pd _mm256_mul_pd _mm256_div_pd _mm256_sqrt_pd);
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
        fn leading_zeros(self) -> Self = Self(_mm512_lzcnt_epi64(self.0));
    }

    floats!(_mm512_castsi512_pd _mm512_castpd_si512: _mm512_sub_pd _mm512_mul_pd _mm512_div_pd _mm512_sqrt_pd);
}
