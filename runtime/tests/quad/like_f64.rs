//! On numbers that both types hold, `Quad` behaves as `f64` does.

use num_traits::ToPrimitive;
use reducible::{Quad, quad};

const NUMBERS: [f64; 14] = [
    0.0,
    0.5,
    1.0,
    2.5,
    0.125,
    9.5,
    99.96875,
    255.0,
    256.0,
    1e15,
    1e20,
    6.103515625e-5,
    f64::INFINITY,
    f64::NAN,
];

fn numbers() -> impl Iterator<Item = (f64, Quad)> {
    NUMBERS.into_iter().flat_map(|x| [x, -x]).map(|x| (x, Quad::from(x)))
}

#[test]
fn formatting() {
    for (x, q) in numbers() {
        macro_rules! check {
            ($($format:literal)*) => {$(assert_eq!(format!($format, q), format!($format, x));)*};
        }
        check!("{}" "{:?}" "{:e}" "{:E}" "{:.0}" "{:.1}" "{:.2?}" "{:.30}" "{:.0e}" "{:.2e}");
        check!("{:+}" "{:12}" "{:<12.1}" "{:*^13e}" "{:+012.3}");
    }
}

#[test]
fn casts_and_methods() {
    for (x, q) in numbers() {
        assert_eq!((q.to_u8(), q.to_i8(), q.to_i64()), (x as u8, x as i8, x as i64));
        assert_eq!((q.to_u64(), q.to_u128()), (x as u64, x as u128));
        assert_eq!(ToPrimitive::to_i64(&q), x.to_i64());
        assert_eq!(ToPrimitive::to_u8(&q), x.to_u8());
        assert_eq!(q.classify(), x.classify());
        for (y, r) in numbers() {
            assert_eq!(q.partial_cmp(&r), x.partial_cmp(&y));
            assert_eq!(q.total_cmp(&r), x.total_cmp(&y));
            assert_eq!(q.max(r).partial_cmp(&q), x.max(y).partial_cmp(&x));
        }
    }
    assert_eq!(num_traits::cast(u64::MAX), Some(quad!(18446744073709551615)));
    assert_eq!([quad!(1.5), quad!(2)].iter().product::<Quad>().powi(-2), quad!(9).recip());
}

#[test]
fn bad_text_names_its_cause() {
    assert_eq!(" 1.5D+2\n".parse(), Ok(quad!(150)));
    let cases =
        [("", "no digits"), ("1e", "exponent"), (" 1,5", "',' at character 3"), ("1.0_16", "'_'")];
    for (text, cause) in cases {
        assert!(text.parse::<Quad>().unwrap_err().to_string().contains(cause), "{text}");
    }
}

#[test]
#[cfg(feature = "f128")]
fn libquadmath_functions() {
    use num_traits::Float;

    assert_eq!(f128::f128::from(quad!(0.1)), f128::f128::parse("0.1").unwrap());
    assert_eq!(Quad::from(f128::f128::PI), Quad::PI);
    for (got, want) in [(Quad::ONE.exp(), Quad::E), (Quad::ONE.atan(), Quad::FRAC_PI_4)] {
        assert!((got - want).abs() <= Quad::EPSILON * want);
    }
}
