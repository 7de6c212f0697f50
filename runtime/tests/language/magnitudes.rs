//! `frexp`, `ldexp`, `isqrt` and `ilog2`, against libm and the standard library.

use reducible::{Integer, Op, Quad, Real, reduce_op};

reduce_op! {
    fn split<T: Real>(x: T) -> (T, i32) { x.frexp() }
    fn scaled<T: Real>(x: T, exponent: i32) -> T { x.ldexp(exponent) }
    fn sizes<T: Integer>(x: T) -> (T, u32) { (x.isqrt(), x.ilog2()) }

    /// The logarithm is a proved index.
    op CountSize(mut a: [u32; 32], b: [u32; 32]) {
        a[b[0].ilog2() as usize] += 1;
        a
    }

    /// A product that can't overflow, as a fraction and an exponent.
    op WideProduct(a: [f64; 2], b: [f64; 2]) {
        let (fraction, exponent) = (a[0] * b[0]).frexp();
        [fraction, a[1] + b[1] + exponent as f64]
    }
}

macro_rules! like_libm {
    ($test:ident, $float:ident, $bits:ident, $frexp:ident, $ldexp:ident) => {
        #[test]
        fn $test() {
            let mut random = fastrand::Rng::with_seed(1);
            let edges =
                [0.0, 1.0, $float::MAX, $float::MIN_POSITIVE, $float::INFINITY, $float::NAN];
            let text = |x: $float| format!("{x:?}");
            for round in 0..40_000 {
                let size = match edges.get(round / 100) {
                    Some(&edge) => edge,
                    None => $float::from_bits(random.$bits(..) >> (round % 3 * random.usize(..15))),
                };
                let x = if random.bool() { size } else { -size };
                let ((fraction, exponent), expected) = (split(x), libm::$frexp(x));
                assert_eq!((text(fraction), exponent), (text(expected.0), expected.1), "{x:?}");

                let subnormal = $float::MIN_EXP - exponent - random.i32(-2..60);
                let largest = $float::MAX_EXP - exponent + random.i32(-2..3);
                for by in [subnormal, largest, random.i32(-2200..2200), i32::MIN, i32::MAX] {
                    assert_eq!(text(scaled(x, by)), text(libm::$ldexp(x, by)), "{x:?} {by}");
                }
            }
        }
    };
}

like_libm!(singles_split_and_scale, f32, u32, frexpf, ldexpf);
like_libm!(doubles_split_and_scale, f64, u64, frexp, ldexp);

#[test]
fn quads_split_and_scale() {
    let (least, half) = (Quad::from_bits(1), Quad::from(0.5));
    assert_eq!(split(least), (half, -16493));
    assert_eq!(split(Quad::from(-12)), (Quad::from(-0.75), 4));
    assert_eq!(scaled(least, 16494), Quad::ONE);
    assert_eq!(scaled(Quad::from(3), -16495), Quad::from_bits(2), "a tie goes to the even");
    assert_eq!(scaled(Quad::ONE, 16384), Quad::INFINITY);
    assert_eq!(scaled(split(Quad::MAX).0, 16384), Quad::MAX);
}

#[test]
fn roots_and_logarithms_are_zero_where_rust_panics() {
    for x in i16::MIN..=i16::MAX {
        assert_eq!(sizes(x), (x.checked_isqrt().unwrap_or(0), x.checked_ilog2().unwrap_or(0)));
    }
    assert_eq!(sizes(u128::MAX), (u64::MAX.into(), 127));
    assert_eq!(CountSize.combine([0; 32], [u32::MAX; 32])[31], 1);
    crate::routes::check(WideProduct, &[[1e300, 0.0], [0.5, 0.0], [2.0, 7.0]], {
        let (fraction, exponent) = libm::frexp(1e300);
        [fraction, f64::from(exponent) + 7.0]
    });
}
