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
fn a_generic_cast_keeps_every_bit() {
    use num_traits::cast;
    use reducible::Complex;

    let rng = &mut fastrand::Rng::with_seed(11);
    let edges = [quad!(3).recip(), quad!(1e20) + quad!(0.5), Quad::MAX, Quad::from_bits(1)];
    for number in edges.into_iter().chain((0..2000).map(|_| crate::operands::any(rng))) {
        let bits = |cast: Option<Quad>| assert_eq!(cast.unwrap().to_bits(), number.to_bits());
        let complex = Complex::new(number, Quad::ZERO);
        bits(cast(number));
        bits(cast(complex));
        bits(cast(std::num::Wrapping(number)));
        bits(cast(number).map(|complex: Complex<Quad>| complex.re));
        bits(cast(complex).map(|complex: Complex<Quad>| complex.re));
        #[cfg(feature = "f128")]
        bits(cast(f128::f128::from(number)));
    }
    assert_eq!(cast::<_, Quad>(Complex::new(Quad::ONE, Quad::from_bits(1))), None);
    // Of a quad's size, but no quad.
    assert_eq!(cast(1u128 << 100 | 1), Some(quad!(1267650600228229401496703205377)));
    assert_eq!(cast(Complex::new(0.1, 0.0)), Some(Quad::from(0.1)));
}

#[test]
fn text_as_c_and_fortran_write_it() {
    let cases = [
        (" 1.5D+2\n", quad!(150)),
        ("1.0-300", quad!(1e-300)),
        ("-0.25+1001", quad!(-2.5e1000)),
        (".1+100", quad!(1e99)),
        ("0x1.8p+1", quad!(3)),
        ("-0X.8", quad!(-0.5)),
        ("0x1e", quad!(30)),
        ("+Infinity", Quad::INFINITY),
    ];
    for (text, number) in cases {
        assert_eq!(text.parse(), Ok(number), "{text}");
    }
    assert!("-nan(0x8000)".parse::<Quad>().unwrap().is_nan());
    assert_eq!(num_traits::Num::from_str_radix("-ff.8", 16), Ok(quad!(-255.5)));
    assert_eq!(
        format!("{0:012x}|{0:<11X}|{0:#x}", quad!(-3)),
        "-0x0001.8p+1|-0X1.8P+1  |-0x1.8p+1"
    );
}

#[test]
fn bad_text_names_its_cause() {
    let cases = [
        ("", "no digits"),
        ("1e", "exponent"),
        (" 1,5", "',' at character 3"),
        ("1.0_16", "'_'"),
        ("1.5-2", "'-' at character 4"),
        ("2024-001", "'-' at character 5"),
        ("1.5-2.25", "'.' at character 6"),
        ("0x", "no digits"),
        ("0x1p", "exponent"),
        ("0x1.8g", "'g'"),
        ("nan(", "'n'"),
    ];
    for (text, cause) in cases {
        assert!(text.parse::<Quad>().unwrap_err().to_string().contains(cause), "{text}");
    }
}

#[test]
fn functions_work_inside_ops() {
    use reducible::Op;

    reducible::reduce_op! {
        op Mixed(a: Quad, b: Quad) { a.sin().atan2(b.ln()) + a.powf(b) }
    }
    let (a, b) = (quad!(0.7), quad!(2.5));
    assert_eq!(Mixed.combine(a, b), a.sin().atan2(b.ln()) + a.powf(b));
    assert_eq!(reducible::ops::LogSumExp.combine(quad!(1e5), quad!(1e5)), quad!(1e5) + Quad::LN_2);
}

#[test]
fn complex_numbers_have_their_functions() {
    let z = reducible::Complex::new(quad!(0.3), quad!(-1.7));
    for back in [z.exp().ln(), z.sqrt().powf(quad!(2)), z.sin().asin(), z.tan().atan()] {
        assert!((back - z).norm() < quad!(1e-32), "{back}");
    }
}

#[test]
#[cfg(feature = "f128")]
fn f128_converts() {
    assert_eq!(f128::f128::from(quad!(0.1)), f128::f128::parse("0.1").unwrap());
    assert_eq!(Quad::from(f128::f128::PI), Quad::PI);
}
