//! The AVX2 and AVX-512 forms.
//!
//! The lane types' safe methods use instructions that a CPU may lack. That is sound because the
//! types are private, and used only by kernels that are chosen for a level that the CPU has.

use std::arch::x86_64::*;
use std::ops;

use super::algorithms::{Maximum, Minimum, Operation, Product, Sum};
use super::lanes::{Lanes, Words};
use super::{Column, ColumnKernels, Columns, Form, OneByOne, Quad, Runner, on_runs};

pub static AVX2: Form = form::<Avx2>("AVX2");
pub static AVX512: Form = form::<Avx512>("AVX-512");

const fn form<V: Runner>(name: &'static str) -> Form {
    Form {
        name,
        add: on_runs::<V, Sum>,
        mul: on_runs::<V, Product>,
        minimum: on_runs::<V, Minimum>,
        maximum: on_runs::<V, Maximum>,
        columns: ColumnKernels::of::<V>(),
    }
}

impl Runner for Avx2 {
    #[inline]
    unsafe fn run<O: Operation>(columns: &Columns, count: usize) {
        #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt")]
        unsafe fn avx2<O: Operation>(columns: &Columns, count: usize) {
            // SAFETY: the caller's promise.
            unsafe { in_groups::<O, Avx2>(columns, count) }
        }
        // SAFETY: the caller's promise.
        unsafe { if count == 1 { scalar::<O>(columns, 0) } else { avx2::<O>(columns, count) } }
    }
}

impl Runner for Avx512 {
    #[inline]
    unsafe fn run<O: Operation>(columns: &Columns, count: usize) {
        #[target_feature(enable = "avx512f,avx512bw,avx512cd,avx512dq,avx512vl")]
        unsafe fn avx512<O: Operation>(columns: &Columns, count: usize) {
            // SAFETY: the caller's promise.
            unsafe { in_groups::<O, Avx512>(columns, count) }
        }
        // SAFETY: the caller's promise, and this level includes AVX2.
        unsafe {
            if count <= Avx2::WIDTH {
                Avx2::run::<O>(columns, count)
            } else {
                avx512::<O>(columns, count)
            }
        }
    }
}

/// Does the element at `index`.
///
/// # Safety
///
/// As for [`Runner::run`] with AVX2, and the columns have this element.
#[target_feature(enable = "bmi1,bmi2,lzcnt")]
#[inline(never)]
unsafe fn scalar<O: Operation>([out, a, b, c]: &Columns, index: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        OneByOne::run::<O>(&[out.skip(index), a.skip(index), b.skip(index), c.skip(index)], 1)
    }
}

/// Does a vector's worth of elements at a time. A short group repeats its last element.
///
/// # Safety
///
/// As for [`Runner::run`], with the features of `V`.
#[inline(always)]
unsafe fn in_groups<O: Operation, V: Vector>(columns: &Columns, count: usize) {
    let ([out, a, b, c], mut done) = (*columns, 0);
    while done < count {
        let last = (count - done).min(V::WIDTH) - 1;
        // SAFETY: the elements from `done` to `done + last` are inside all the columns, and a local
        // array holds any group. A group's operands are all read before its results are written.
        unsafe {
            if last == 0 {
                return scalar::<O>(columns, done);
            }
            let (a, b, c) = (a.skip(done), b.skip(done), c.skip(done));
            let (results, rare) = O::lanes(if O::TAKES_WORDS {
                [V::load::<true>(a, last); 3]
            } else {
                [V::load::<false>(a, last), V::load::<false>(b, last), V::load::<false>(c, last)]
            });
            if rare.any_negative() {
                std::hint::cold_path();
                let [mut staged, mut flags] = [[Quad::ZERO; Avx512::WIDTH]; 2];
                V::store(Column::of(staged.as_mut_ptr()), V::WIDTH - 1, results);
                V::store(
                    Column::of(flags.as_mut_ptr()),
                    V::WIDTH - 1,
                    Words { high: rare, low: rare },
                );
                repair::<O>(columns, done, &staged[..=last], &flags);
            } else {
                V::store(out.skip(done), last, results);
            }
        }
        done += V::WIDTH;
    }
}

/// Writes a group's results, with the scalar form's in place of those whose flag is negative.
///
/// # Safety
///
/// As for [`scalar`], for as many elements from `first` as there are results.
#[inline(never)]
unsafe fn repair<O: Operation>(columns: &Columns, first: usize, results: &[Quad], flags: &[Quad]) {
    for (index, (&result, flag)) in (first..).zip(results.iter().zip(flags)) {
        // SAFETY: the caller's promise.
        unsafe {
            if flag.is_sign_negative() {
                scalar::<O>(columns, index);
            } else {
                columns[0].at(index).cast::<Quad>().write_unaligned(result);
            }
        }
    }
}

trait Vector: Lanes {
    const WIDTH: usize;

    /// Reads the numbers up to `last` into the lanes, in an order that `store` undoes. Any further
    /// lanes get the last number too. With `WORDS`, it reads only the low half of each.
    ///
    /// # Safety
    ///
    /// They are readable, and `last` is below `WIDTH`.
    unsafe fn load<const WORDS: bool>(from: Column, last: usize) -> Words<Self>;

    /// # Safety
    ///
    /// The numbers up to `last` are writable, and `last` is below `WIDTH`.
    unsafe fn store(to: Column, last: usize, words: Words<Self>);

    fn any_negative(self) -> bool;
}

/// A register that holds some whole numbers, which need not lie together in memory.
trait Numbers: Copy {
    /// Reads the numbers from `first` on, and number `last` in place of any after it.
    ///
    /// # Safety
    ///
    /// The numbers up to `last` are readable, and the CPU has the register.
    unsafe fn gather<const WORDS: bool>(from: Column, first: usize, last: usize) -> Self;

    /// Undoes `gather`.
    ///
    /// # Safety
    ///
    /// The numbers up to `last` are writable, and the CPU has the register.
    unsafe fn scatter(self, to: Column, first: usize, last: usize);
}

impl Numbers for __m128i {
    #[inline(always)]
    unsafe fn gather<const WORDS: bool>(from: Column, first: usize, last: usize) -> Self {
        let from = from.at(first.min(last)).cast::<Self>();
        // SAFETY: the caller's promise.
        unsafe { if WORDS { _mm_loadu_si64(from.cast()) } else { from.read_unaligned() } }
    }

    #[inline(always)]
    unsafe fn scatter(self, to: Column, first: usize, last: usize) {
        // SAFETY: the caller's promise.
        unsafe { to.at(first.min(last)).cast::<Self>().write_unaligned(self) }
    }
}

macro_rules! in_halves {
    ($($register:ty: $half:ty, $widen:ident $insert:ident $extract:ident;)*) => {$(
        impl Numbers for $register {
            #[inline(always)]
            unsafe fn gather<const WORDS: bool>(from: Column, first: usize, last: usize) -> Self {
                let second = first + size_of::<$half>() / size_of::<Quad>();
                // SAFETY: the caller's promise.
                unsafe {
                    $insert::<1>($widen(<$half>::gather::<WORDS>(from, first, last)), <$half>::gather::<WORDS>(from, second, last))
                }
            }

            #[inline(always)]
            unsafe fn scatter(self, to: Column, first: usize, last: usize) {
                // SAFETY: the caller's promise.
                unsafe {
                    $extract::<0>(self).scatter(to, first, last);
                    $extract::<1>(self).scatter(to, first + size_of::<$half>() / size_of::<Quad>(), last);
                }
            }
        }
    )*};
}

in_halves! {
    __m256i: __m128i, _mm256_castsi128_si256 _mm256_inserti128_si256 _mm256_extracti128_si256;
    __m512i: __m256i, _mm512_castsi256_si512 _mm512_inserti64x4 _mm512_extracti64x4_epi64;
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

        // An unoptimised build keeps one copy of each method, which compiles faster.
        impl Vector for $name {
            const WIDTH: usize = size_of::<Self>() / size_of::<u64>();

            #[cfg_attr(debug_assertions, inline)]
            #[cfg_attr(not(debug_assertions), inline(always))]
            unsafe fn load<const WORDS: bool>(from: Column, last: usize) -> Words<Self> {
                // SAFETY: two registers hold `WIDTH` numbers.
                unsafe {
                    let [first, second] = if !WORDS && last == Self::WIDTH - 1 && from.stride == size_of::<Quad>() {
                        from.start.cast::<[$register; 2]>().read_unaligned()
                    } else {
                        [<$register>::gather::<WORDS>(from, 0, last), <$register>::gather::<WORDS>(from, Self::WIDTH / 2, last)]
                    };
                    Words { high: Self($unpack_high(first, second)), low: Self($unpack_low(first, second)) }
                }
            }

            #[cfg_attr(debug_assertions, inline)]
            #[cfg_attr(not(debug_assertions), inline(always))]
            unsafe fn store(to: Column, last: usize, Words { high, low }: Words<Self>) {
                // SAFETY: two registers hold `WIDTH` numbers.
                unsafe {
                    let (first, second) = ($unpack_low(low.0, high.0), $unpack_high(low.0, high.0));
                    if last == Self::WIDTH - 1 && to.stride == size_of::<Quad>() {
                        to.start.cast::<$register>().write_unaligned(first);
                        to.start.cast::<$register>().add(1).write_unaligned(second);
                    } else {
                        first.scatter(to, 0, last);
                        second.scatter(to, Self::WIDTH / 2, last);
                    }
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
