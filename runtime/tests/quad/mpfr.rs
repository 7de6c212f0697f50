//! The elementary functions against MPFR, through `mpfr.c`.

use std::sync::LazyLock;

use fastrand::Rng;
use libloading::Library;
use reducible::{Quad, quad};

use crate::operands::{self, any, same};

static MPFR: LazyLock<Library> = LazyLock::new(|| crate::c::load("mpfr", "-lmpfr"));

type Draw = fn(&mut Rng) -> (Quad, Quad);

/// Of either sign, with its leading bit at a power of two in the range.
fn sized(rng: &mut Rng, twos: std::ops::Range<i32>) -> Quad {
    let exponent = (16383 + rng.i32(twos)).clamp(0, 0x7ffe) as u128;
    Quad::from_bits(rng.u128(..) & !(0x7fff << 112) | exponent << 112)
}

/// From a few units of the last place away from `centre`, to half of it away.
fn near(rng: &mut Rng, centre: Quad) -> Quad {
    centre + centre * sized(rng, -115..-1)
}

fn pick(rng: &mut Rng, values: &[Quad]) -> Quad {
    values[rng.usize(..values.len())]
}

/// Anything, with stress on what is hard for every function.
fn general(rng: &mut Rng) -> Quad {
    match rng.u8(..8) {
        0 => any(rng),
        1 => sized(rng, -16390..16384),
        2 => Quad::from_bits(rng.u128(..) >> rng.u32(16..128)).copysign(any(rng)),
        3 => near(rng, Quad::ONE).copysign(any(rng)),
        4 => sized(rng, -130..0),
        // The edges between the rows of the tables.
        5 => {
            let edge = Quad::from(rng.i32(-1024..1024)) / quad!(512);
            near(rng, edge)
        }
        _ => sized(rng, -10..7),
    }
}

/// Exponents of e, with results near one, overflow and underflow.
fn exponent(rng: &mut Rng) -> Quad {
    let ends = [Quad::MAX, Quad::MIN_POSITIVE, Quad::from_bits(1)].map(Quad::ln);
    let centre = match rng.u8(..6) {
        0 => pick(rng, &[ends[0], ends[1], ends[2], ends[0] + Quad::LN_2]),
        1 => Quad::from(rng.i32(-4000..4000)) * Quad::LN_2 / quad!(256),
        2 | 3 => return sized(rng, -3..15),
        _ => return general(rng),
    };
    near(rng, centre)
}

fn angle(rng: &mut Rng) -> Quad {
    let multiple = Quad::from_u128(rng.u128(..) >> rng.u32(15..128));
    match rng.u8(..6) {
        0 => multiple * Quad::FRAC_PI_2,
        1 => near(rng, (multiple % quad!(1024)) * Quad::PI / quad!(256)),
        2 => sized(rng, 0..16384),
        _ => general(rng),
    }
}

fn power(rng: &mut Rng) -> (Quad, Quad) {
    let base = general(rng);
    match rng.u8(..8) {
        0 => (base, general(rng)),
        1 => (base, rng.i32(-70..70).into()),
        2 => (base, sized(rng, 108..116)),
        _ => (base.abs(), exponent(rng) / base.abs().ln()),
    }
}

fn pair(rng: &mut Rng) -> (Quad, Quad) {
    let a = general(rng);
    let b = [general(rng), operands::partner(rng, a), a * general(rng)];
    (a, pick(rng, &b))
}

fn special_values() -> Vec<Quad> {
    let sizes = [
        Quad::ZERO,
        Quad::from_bits(1),
        Quad::MIN_POSITIVE,
        quad!(0.5),
        Quad::ONE.next_down(),
        Quad::ONE,
        Quad::ONE.next_up(),
        quad!(2),
        quad!(3),
        quad!(16384),
        quad!(16495),
        Quad::from_u128((1 << 113) - 1),
        Quad::MAX,
        Quad::INFINITY,
        Quad::NAN,
    ];
    sizes.into_iter().flat_map(|size| [size, -size]).collect()
}

fn check(name: &str, function: fn(Quad, Quad) -> Quad, draw: Draw) {
    type Error = unsafe extern "C" fn(&Quad, &Quad, &Quad) -> f64;
    // SAFETY: that is the signature of each.
    let error = unsafe { MPFR.get::<Error>(format!("error_of_{name}").as_bytes()) }.unwrap();
    let (special, rng) = (special_values(), &mut Rng::with_seed(113));
    let pairs = special.iter().flat_map(|&a| special.iter().map(move |&b| (a, b)));
    let mut worst = 0f64;
    for (a, b) in pairs.chain((0..operands::count(10_000)).map(|_| draw(rng))) {
        let got = function(a, b);
        // SAFETY: it reads the three numbers.
        let ulps = unsafe { error(&a, &b, &got) };
        assert!(ulps < 0.51, "{name}({a:x}, {b:x}) is {got:x}, which errs by {ulps} ulp");
        worst = worst.max(ulps);
    }
    println!("{name:10} errs by at most {worst:.4} ulp");
}

macro_rules! unary {
    ($($($name:ident)+ = $draw:expr;)*) => {$($(
        #[test]
        fn $name() {
            check(stringify!($name), |x, _| x.$name(), |rng| ($draw(rng), Quad::ZERO));
        }
    )+)*};
}

macro_rules! binary {
    ($($name:ident = $draw:expr;)*) => {$(
        #[test]
        fn $name() {
            check(stringify!($name), Quad::$name, $draw);
        }
    )*};
}

unary! {
    exp exp_m1 sinh cosh tanh = exponent;
    exp2 = |rng| exponent(rng) * Quad::LOG2_E;
    ln log2 log10 = |rng| general(rng).abs();
    acosh = |rng| general(rng).abs() + Quad::ONE;
    ln_1p cbrt asin acos atan asinh atanh to_degrees to_radians = general;
    sin cos tan = angle;
}

binary! {
    powf = power;
    hypot = pair;
    atan2 = pair;
    log = |rng| (general(rng).abs(), general(rng).abs());
}

#[test]
fn sin_cos_is_both() {
    let rng = &mut Rng::with_seed(2);
    for x in special_values().into_iter().chain((0..2000).map(|_| angle(rng))) {
        assert!(same(x.sin_cos().0, x.sin()) && same(x.sin_cos().1, x.cos()), "{x:x}");
    }
}

#[test]
fn exact_results_are_exact() {
    for n in 1..200 {
        let x = Quad::from(n);
        assert_eq!((x * x * x).cbrt(), x);
        assert_eq!((x * quad!(3)).hypot(x * quad!(4)), x * quad!(5));
        assert_eq!(x.powf(quad!(7)), Quad::from(i64::pow(n, 7)));
        assert_eq!((x * quad!(-82)).exp2(), quad!(2).powi(n as i32 * -82));
        assert_eq!(quad!(2).powi(n as i32).log2(), x);
        assert_eq!(quad!(10).powi(n as i32 % 48).log10(), Quad::from(n % 48));
    }
}
