//! Which vector instructions the kernels may use, found once at run time.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

/// A set of vector instructions. Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// What the compiler's target guarantees: SSE2 on x86-64, NEON on Arm.
    Baseline = 1,
    /// AVX2, FMA, BMI1, BMI2, LZCNT and POPCNT.
    Avx2,
    /// AVX-512 F, BW, CD, DQ and VL.
    Avx512,
}

/// Zero until the first kernel runs. Never above what the CPU has.
static CURRENT: AtomicU8 = AtomicU8::new(0);

impl Level {
    /// The level at which kernels run. The CPU supports it.
    #[inline(always)]
    pub fn current() -> Self {
        Self::known().unwrap_or_else(|| Self::Avx512.select())
    }

    /// The current level, unless nothing has asked for it yet.
    #[inline(always)]
    pub(crate) fn known() -> Option<Self> {
        match CURRENT.load(Relaxed) {
            3 => Some(Self::Avx512),
            2 => Some(Self::Avx2),
            1 => Some(Self::Baseline),
            _ => None,
        }
    }

    /// Runs all later kernels at this level, or at the CPU's best if that is lower, and returns
    /// the level chosen. Results are the same at every level, so this is for tests and benchmarks.
    #[cold]
    pub fn select(self) -> Self {
        let level = self.min(Self::best());
        CURRENT.store(level as u8, Relaxed);
        level
    }

    /// The levels that this CPU can run, lowest first.
    pub fn supported() -> impl Iterator<Item = Self> {
        [Self::Baseline, Self::Avx2, Self::Avx512].into_iter().filter(|&it| it <= Self::best())
    }

    fn best() -> Self {
        #[cfg(target_arch = "x86_64")]
        {
            macro_rules! has {
                ($($feature:tt)*) => { $(is_x86_feature_detected!($feature))&&* };
            }
            if has!("avx2" "fma" "bmi1" "bmi2" "lzcnt" "popcnt") {
                let wide = has!("avx512f" "avx512bw" "avx512cd" "avx512dq" "avx512vl");
                return if wide { Self::Avx512 } else { Self::Avx2 };
            }
        }
        Self::Baseline
    }
}

/// Defines an `unsafe fn` whose body is compiled once for each [`Level`], and which runs the copy
/// for the current one. Only code that is inlined into the body gets the wider instructions.
macro_rules! at_every_level {
    (
        $(#[$attribute:meta])*
        $visibility:vis unsafe fn $name:ident[$($parameters:tt)*][$($arguments:tt)*]
            ($($input:ident: $type:ty),* $(,)?) $body:block
    ) => {
        $(#[$attribute])*
        #[inline]
        $visibility unsafe fn $name<$($parameters)*>($($input: $type),*) {
            // An unoptimised build keeps one copy of the body, since more would be no faster.
            #[cfg_attr(debug_assertions, inline)]
            #[cfg_attr(not(debug_assertions), inline(always))]
            unsafe fn body<$($parameters)*>($($input: $type),*) $body

            #[inline(never)]
            unsafe fn baseline<$($parameters)*>($($input: $type),*) {
                // SAFETY: the caller's promise.
                unsafe { body::<$($arguments)*>($($input),*) }
            }

            #[cfg(target_arch = "x86_64")]
            #[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,popcnt")]
            unsafe fn avx2<$($parameters)*>($($input: $type),*) {
                // SAFETY: the caller's promise.
                unsafe { body::<$($arguments)*>($($input),*) }
            }

            #[cfg(target_arch = "x86_64")]
            #[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,popcnt")]
            #[target_feature(enable = "avx512f,avx512bw,avx512cd,avx512dq,avx512vl")]
            unsafe fn avx512<$($parameters)*>($($input: $type),*) {
                // SAFETY: the caller's promise.
                unsafe { body::<$($arguments)*>($($input),*) }
            }

            // A separate function, so that each arm below is a tail call and saves no registers.
            #[cold]
            #[inline(never)]
            unsafe fn first_call<$($parameters)*>($($input: $type),*) {
                $crate::element::Level::current();
                // SAFETY: the caller's promise.
                unsafe { $name::<$($arguments)*>($($input),*) }
            }

            // SAFETY: the CPU has every feature of the current level; the rest is the caller's.
            unsafe {
                match $crate::element::Level::known() {
                    #[cfg(target_arch = "x86_64")]
                    Some($crate::element::Level::Avx512) => avx512::<$($arguments)*>($($input),*),
                    #[cfg(target_arch = "x86_64")]
                    Some($crate::element::Level::Avx2) => avx2::<$($arguments)*>($($input),*),
                    Some(_) => baseline::<$($arguments)*>($($input),*),
                    None => first_call::<$($arguments)*>($($input),*),
                }
            }
        }
    };
}

pub(crate) use at_every_level;
