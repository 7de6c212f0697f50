//! Bit-for-bit comparison with libgcc and glibc, through `oracle.c`.

use std::ffi::{CStr, CString, c_char};
use std::sync::LazyLock;

use fastrand::Rng;
use libloading::Library;
use reducible::__private::QuadForm;
use reducible::{Quad, quad};

use crate::operands::{self, same};

static ORACLE: LazyLock<Library> = LazyLock::new(|| crate::c::load("oracle", "-lm"));

fn expected(name: &str, [a, b, c]: [&[Quad]; 3]) -> Vec<Quad> {
    type Map = unsafe extern "C" fn(*mut Quad, *const Quad, *const Quad, *const Quad, usize);
    let mut out = a.to_vec();
    // SAFETY: that is the signature of each map, and all four runs have one length.
    unsafe {
        let map = ORACLE.get::<Map>(format!("oracle_{name}").as_bytes()).unwrap();
        map(out.as_mut_ptr(), a.as_ptr(), b.as_ptr(), c.as_ptr(), a.len());
    }
    out
}

fn parse(text: &str) -> Quad {
    type Parse = unsafe extern "C" fn(&mut Quad, *const c_char);
    let (mut out, text) = (Quad::ZERO, CString::new(text).unwrap());
    // SAFETY: that is its signature.
    unsafe { ORACLE.get::<Parse>(b"oracle_parse").unwrap()(&mut out, text.as_ptr()) };
    out
}

fn printf(format: &str, number: Quad) -> String {
    type Print = unsafe extern "C" fn(*mut u8, usize, *const c_char, &Quad);
    let (mut out, format) = ([0; 100], CString::new(format).unwrap());
    // SAFETY: that is its signature, and it is told the buffer's size.
    unsafe {
        let print = ORACLE.get::<Print>(b"oracle_print").unwrap();
        print(out.as_mut_ptr(), out.len(), format.as_ptr(), &number);
    }
    CStr::from_bytes_until_nul(&out).unwrap().to_str().unwrap().to_owned()
}

/// As `{:.decimals$e}`.
fn print(number: Quad, decimals: usize) -> String {
    let text = printf(&format!("%.{decimals}e"), number);
    let (digits, exponent) = text.split_once('e').unwrap();
    format!("{digits}e{}", exponent.parse::<i32>().unwrap())
}

type Scalar = fn(Quad, Quad, Quad) -> Quad;

fn compare(a: Quad, b: Quad, _: Quad) -> Quad {
    let answers = [a >= b, a > b, a == b, a <= b, a < b];
    answers.iter().fold(0, |bits, &answer| 2 * bits + u8::from(answer)).into()
}

const ARITHMETIC: &[(&str, Scalar)] = &[
    ("add", |a, b, _| a + b),
    ("sub", |a, b, _| a - b),
    ("mul", |a, b, _| a * b),
    ("div", |a, b, _| a / b),
    ("minimum", |a, b, _| a.minimum(b)),
    ("maximum", |a, b, _| a.maximum(b)),
    ("compare", compare),
    ("sqrt", |a, _, _| a.sqrt()),
    ("mul_add", Quad::mul_add),
];

const OTHERS: &[(&str, Scalar)] = &[
    ("rem", |a, b, _| a % b),
    ("sqrt_of_square", |a, _, _| (a * a).sqrt()),
    ("floor", |a, _, _| a.floor()),
    ("ceil", |a, _, _| a.ceil()),
    ("trunc", |a, _, _| a.trunc()),
    ("round", |a, _, _| a.round()),
    ("round_ties_even", |a, _, _| a.round_ties_even()),
    ("next_up", |a, _, _| a.next_up()),
    ("via_f64", |a, _, _| a.to_f64().into()),
    ("via_f32", |a, _, _| a.to_f32().into()),
    ("via_i64", |a, _, _| if a.abs() < Quad::from(1u64 << 63) { a.to_i64() } else { 0 }.into()),
    ("via_i128", |a, _, _| {
        Quad::from_i128(if a.abs() < Quad::from_u128(1 << 127) { a.to_i128() } else { 0 })
    }),
    ("from_u128", |a, _, _| Quad::from_u128(a.to_bits())),
    ("from_i128", |a, _, _| Quad::from_i128(a.to_bits() as i128)),
];

fn check(operations: &[(&str, Scalar)]) {
    const BATCH: usize = 4000;
    let count = operands::count(200_000);
    let rng = &mut Rng::with_seed(128);
    for _ in 0..count.div_ceil(BATCH) {
        let (a, b) = operands::pairs(rng, BATCH);
        let c: Vec<_> = (0..BATCH).map(|at| operands::partner(rng, a[at] * b[at])).collect();
        for &(name, scalar) in operations {
            let want = expected(name, [&a, &b, &c]);
            let verify = |form: &str, at: usize, got: Quad| {
                let shown = [a[at], b[at], c[at], got, want[at]].map(Quad::to_bits);
                assert!(same(got, want[at]), "{form} {name}: a, b, c, got, want = {shown:032x?}");
            };
            (0..BATCH).for_each(|at| verify("scalar", at, scalar(a[at], b[at], c[at])));
            for form in QuadForm::available() {
                let kernel = match name {
                    "add" => form.add,
                    "mul" => form.mul,
                    "minimum" => form.minimum,
                    "maximum" => form.maximum,
                    _ => break,
                };
                let mut out = a.clone();
                // SAFETY: three separate runs of `BATCH` elements.
                unsafe { kernel(out.as_mut_ptr(), a.as_ptr(), b.as_ptr(), BATCH) };
                (0..BATCH).for_each(|at| verify(form.name, at, out[at]));
            }
        }
    }
}

#[test]
fn arithmetic_in_every_form() {
    check(ARITHMETIC);
}

#[test]
fn remainders_rounding_and_conversions() {
    check(OTHERS);
}

/// It is the one operation that starts from the hardware's arithmetic.
#[test]
fn sqrt_ignores_the_rounding_mode() {
    // SAFETY: that is its signature.
    let round = unsafe { ORACLE.get::<unsafe extern "C" fn(i32)>(b"oracle_set_rounding") }.unwrap();
    let (mut a, b) = operands::pairs(&mut Rng::with_seed(2), operands::count(40_000).min(1 << 20));
    a.extend(b.iter().map(|b| b * b));
    let want = expected("sqrt", [&a, &a, &a]);
    for mode in [1, 2, 3, 0] {
        // SAFETY: it changes only this thread's rounding, and the last mode is the default.
        unsafe { round(mode) };
        assert!(a.iter().zip(&want).all(|(a, &want)| same(a.sqrt(), want)), "mode {mode}");
    }
}

#[test]
fn text_is_exact_and_shortest() {
    let rng = &mut Rng::with_seed(10);
    let ends = [Quad::MAX, Quad::MIN_POSITIVE, Quad::from_bits(1)];
    let random: Vec<_> = (0..3000).map(|_| operands::any(rng)).collect();
    for number in ends.into_iter().chain(random).filter(|number| number.is_finite()) {
        let shortest = format!("{number:e}");
        assert!(
            same(parse(&shortest), number) && same(shortest.parse().unwrap(), number),
            "{shortest}"
        );
        let digits = shortest.split('e').next().unwrap().matches(char::is_numeric).count();
        assert!(digits == 1 || parse(&print(number, digits - 2)) != number, "{shortest}");
        let decimals = rng.usize(..60);
        let rounded = print(number, decimals);
        assert_eq!(format!("{number:.decimals$e}"), rounded);
        assert!(same(rounded.parse().unwrap(), parse(&rounded)), "{rounded}");
    }
}

#[test]
fn hexadecimal_text_is_that_of_c() {
    let rng = &mut Rng::with_seed(16);
    for number in (0..5000).map(|_| operands::any(rng)).filter(|it| it.is_finite()) {
        let (exact, places) = (format!("{number:x}"), number.to_bits() as usize % 33);
        assert_eq!(exact, printf("%a", number));
        assert!(same(exact.parse().unwrap(), number), "{exact}");
        assert_eq!(format!("{number:.places$X}"), printf(&format!("%.{places}A"), number));
    }
    // More digits than fit, with ties, at both ends of the range and past them.
    for _ in 0..5000 {
        let digit = |_| b"0008f137a"[rng.usize(..9)] as char;
        let mut digits: String = (0..40).map(digit).collect();
        digits.truncate(rng.usize(1..=40));
        digits.insert(rng.usize(..=digits.len()), '.');
        let exponent = [0, -16_450, 16_380, 99_999_999_999i64][rng.usize(..4)] + rng.i64(-150..150);
        let text = format!("0x{digits}p{exponent}");
        assert!(same(text.parse().unwrap(), parse(&text)), "{text}");
    }
}

#[test]
fn long_and_extreme_text_reads_exactly() {
    let nines = "9".repeat(20_000);
    let tie = "10384593717069655257060992658440193"; // 2^113 + 1
    let mut texts = vec![tie.to_owned(), format!("{tie}.{}1", "0".repeat(20_000))];
    for exponent in
        ["-4967", "-4966", "-4965", "-4932", "0", "4932", "4933", "99999999999999999999"]
    {
        texts.extend(["9", "3.2", "3.3", "1.1"].map(|head| format!("{head}e{exponent}")));
        texts.push(format!("0.{nines}e{exponent}"));
    }
    for (index, text) in texts.iter().enumerate() {
        assert!(same(text.parse().unwrap(), parse(text)), "case {index}");
    }
    assert_eq!(quad!(-1_0.1e-4940), parse("-10.1e-4940"));
    assert_eq!(Quad::PI.to_bits(), 0x4000_921f_b544_42d1_8469_898c_c517_01b8);
}
