//! Each operator and method against Rust's own, on edge values.

use reducible::{Complex, Quad, reduce_op};

/// Each row is a result type, and the op's expressions of that type, each with Rust's if that differs.
/// Results are compared as text, so that the sign of a zero counts and NaN equals NaN.
macro_rules! agree {
    ($type:ty, $values:expr, |$x:ident, $y:ident| {
        $($output:ty: [$($checked:expr $(=> $plain:expr)?),* $(,)?])*
    }) => {$({
        const COUNT: usize = [$(stringify!($checked)),*].len();
        reduce_op! {
            #[allow(unused_variables)]
            fn checked($x: $type, $y: $type) -> [$output; COUNT] { [$($checked),*] }
        }
        let values: &[$type] = &$values;
        for (&$x, &$y) in values.iter().flat_map(|x| values.iter().map(move |y| (x, y))) {
            #[allow(clippy::all, unused_comparisons)]
            let plain: [$output; COUNT] = [$(agree!(@last $checked $(, $plain)?)),*];
            let rows = [$(stringify!($checked)),*];
            for (row, (got, expected)) in rows.iter().zip(checked($x, $y).iter().zip(plain)) {
                assert_eq!(format!("{got:?}"), format!("{expected:?}"), "{row} on {:?}", ($x, $y));
            }
        }
    })*};
    (@last $checked:expr) => { $checked };
    (@last $checked:expr, $plain:expr) => { $plain };
}

macro_rules! integers {
    ($($test:ident: $int:ident $unsigned:ident,)*) => {$(
        #[test]
        fn $test() {
            let minus = |x: $int| x.wrapping_neg();
            let values = [0, 1, 2, 7, 100, minus(1), minus(7), $int::MIN, $int::MAX, $int::MAX / 2];
            agree!($int, values, |x, y| {
                $int: [
                    x + y => x.wrapping_add(y), x - y => x.wrapping_sub(y),
                    x * y => x.wrapping_mul(y), -x => x.wrapping_neg(),
                    x << y => x.wrapping_shl(y as u32), x >> y => x.wrapping_shr(y as u32),
                    x & y, x | y, x ^ y, !x, x / 7, x % 7, x.rem_euclid(7), x.div_euclid(7),
                    x.div_or(y, 9) => if y == 0 { 9 } else { x.wrapping_div(y) },
                    x.rem_or(y, 9) => if y == 0 { 9 } else { x.wrapping_rem(y) },
                    x.div_ceil(7) => x.div_euclid(7) + (x % 7 != 0) as $int,
                    x.wrapping_add(y), x.wrapping_sub(y), x.wrapping_mul(y), x.wrapping_neg(),
                    x.saturating_add(y), x.saturating_sub(y), x.saturating_mul(y),
                    x.min(y), x.max(y), $int::max(x, 3), x.clamp(2, 50),
                    x.pow(5) => x.wrapping_pow(5),
                    x.abs() => if x < 0 { x.wrapping_neg() } else { x },
                    x.signum() => ((x > 0) as $int).wrapping_sub((x < 0) as $int),
                    x.rotate_left(3), x.rotate_right(y as u32), x.swap_bytes(), x.reverse_bits(),
                    x.unbounded_shl(y as u32), x.unbounded_shr(y as u32),
                ]
                ($int, bool): [x.overflowing_add(y), x.overflowing_sub(y), x.overflowing_mul(y)]
                $unsigned: [x.abs_diff(y), x.unsigned_abs() => x.abs_diff(0), x as $unsigned]
                u32: [x.count_ones(), x.count_zeros(), x.leading_zeros(), x.trailing_zeros()]
                bool: [x < y, x <= y, x > y, x >= y, x == y, x != y, x.total_le(y) => x <= y]
                i128: [x as i128, x as i8 as i128, x as u16 as i128, x as u64 as i128]
                f64: [x as f64, x as f32 as f64]
            });
        }
    )*};
}

integers! {
    on_i8: i8 u8,
    on_u32: u32 u32,
    on_isize: isize usize,
    on_u128: u128 u128,
}

macro_rules! reals {
    ($($test:ident: $real:ident,)*) => {$(
        #[test]
        fn $test() {
            let finite = [0.0f32, -0.0, 1.0, -2.5, 3.5, 0.3, 1e30].map($real::from);
            let values = [&finite[..], &[$real::INFINITY, $real::NEG_INFINITY, $real::NAN]].concat();
            let (one, zero) = ($real::from(1.0f32), $real::from(0.0f32));
            let pick = |x: $real, y, first| if x.is_nan() || first { x } else { y };
            agree!($real, values, |x, y| {
                $real: [
                    x + y, x - y, x * y, x / y, x % y, -x, x.abs(), x.signum(), x.recip(), x.sqrt(),
                    x.floor(), x.ceil(), x.trunc(), x.fract(), x.round(), x.round_ties_even(),
                    x.copysign(y), x.mul_add(y, x), x.rem_euclid(y), x.div_euclid(y),
                    x.powi(3) => x * (x * x), x.powi(-2) => one / (x * x), x.powi(0) => one,
                    x.min(y) => pick(x, y, !y.is_nan() && x.total_cmp(&y).is_le()),
                    x.max(y) => pick(x, y, !y.is_nan() && x.total_cmp(&y).is_ge()),
                    x.div_or(y, x) => if y == zero { x } else { x / y },
                    $real::from_bits(x.to_bits() >> 1),
                ]
                bool: [
                    x < y, x <= y, x > y, x >= y, x == y, x != y,
                    x.is_nan(), x.is_finite(), x.is_infinite(),
                    x.is_sign_negative(), x.is_sign_positive(),
                    x.total_cmp(&y).is_lt(), x.total_cmp(&y).is_le(), x.total_cmp(&y).is_gt(),
                    x.total_cmp(&y).is_ge(), x.total_cmp(&y).is_eq(), x.total_cmp(&y).is_ne(),
                ]
            });
        }
    )*};
}

reals! {
    on_f32: f32,
    on_f64: f64,
    on_quad: Quad,
}

#[test]
fn casts_from_floats_saturate() {
    agree!(f64, [0.5, -1.5, 300.7, 1e30, -1e300, f64::NAN], |x, y| {
        i128: [
            x as i128, x as u8 as i128, x as f32 as i32 as i128, (x < y) as i128,
            x as Quad as u8 as i128 => x as u8 as i128, x as Quad as i64 as i128 => x as i64 as i128,
        ]
        f32: [x as f32, x as Quad as f32 => x as f32, f32::from(x as i16)]
    });
}

#[test]
fn complex_arithmetic_is_num_complexs() {
    let values = [(0.0, 0.0), (1.0, -0.0), (0.3, 0.7), (0.3, -2.0), (-1e9, 4.1)];
    agree!(Complex<f64>, values.map(|(re, im)| Complex::new(re, im)), |x, y| {
        Complex<f64>: [
            x + y, x - y, x * y, x / y, -x, x.conj(), x.scale(y.im), Complex::from(y.re),
            x.max(y) => if (x.re, x.im) < (y.re, y.im) { y } else { x },
            x.min(y) => if (x.re, x.im) < (y.re, y.im) { x } else { y },
        ]
        bool: [x == y, x < y => (x.re, x.im) < (y.re, y.im), x >= y => (x.re, x.im) >= (y.re, y.im)]
        f64: [x.norm_sqr()]
    });
}

#[test]
fn transcendental_functions_are_within_rounding_of_the_platforms() {
    macro_rules! close {
        ($($method:ident($($y:ident)?))*) => {$({
            reduce_op! { fn checked(x: f64 $(, $y: f64)?) -> f64 { x.$method($($y)?) } }
            for x in [0.25, 0.75, 1.5_f64] {
                $(let $y = 1.7;)?
                let (got, expected) = (checked(x $(, $y)?), x.$method($($y)?));
                let both_nan = got.is_nan() && expected.is_nan();
                assert!(both_nan || (got / expected - 1.0).abs() < 1e-15, stringify!($method));
            }
        })*};
    }
    close! {
        exp() exp2() exp_m1() ln() ln_1p() log2() log10() powf(y) cbrt() hypot(y) sin() cos() tan()
        asin() acos() atan() atan2(y) sinh() cosh() tanh() asinh() acosh() atanh()
    }
}
