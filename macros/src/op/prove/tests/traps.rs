//! False claims of kinds that the generator does not make. None may be proved.

use super::parse;
use crate::op::prove::attempt;
use crate::op::prove::law::Law;

#[track_caller]
fn assert_refused(law: Law<'_>, ops: &[&str]) {
    for op in ops {
        let block = parse(&format!("op Trap{op}"));
        assert!(attempt(law, &block.ops[0].function, &block).is_err(), "proved: {op}");
    }
}

#[test]
fn one_item_stands_for_all_only_where_it_may() {
    let vector = |body| format!("<const N: usize>(mut a: [u8; N], b: [u8; N]) {{ {body} a }}");
    let square = |body| {
        format!(
            "<const N: usize>(mut a: [[u8; N]; N], b: [[u8; N]; N]) {{
                for i in 0..N {{ for j in 0..N {{ {body} }} }} a
            }}"
        )
    };
    let ops = [
        vector("for i in 1..N { a[i] += b[i] }"),
        vector("for i in (0..N).step_by(2) { a[i] += b[i] }"),
        vector("for i in 0..N - 1 { a[i] += b[i] }"),
        vector("for i in 0..N { a[i] += b[N - 1 - i] }"),
        vector("for i in 0..N { a[i] += b[0] }"),
        vector("for i in 0..N { a[i] += b[i]; if a[i] == 0 { break } }"),
        vector("for i in 0..N { a[i] += b[i]; if a[i] == 0 { return a } }"),
        vector("for i in 0..N { if i != 3 { a[i] += b[i] } }"),
        vector("for i in 0..N { for _ in 0..N { a[i] += b[i] } }"),
        vector("for mut i in 0..N { i = 0; a[i] += b[i] }"),
        square("a[i][j] += b[j][i]"),
        square("a[i][i] += b[i][i]"),
        "<const N: usize>(mut a: [[u8; N]; N], b: [[u8; N]; N]) { for i in 0..N { a[i][i] += b[i][i] } a }".into(),
    ];
    assert_refused(Law::Commutative, &ops.each_ref().map(String::as_str));
}

#[test]
fn a_whole_array_is_more_than_the_item_that_stands_for_all() {
    let filled = |result| {
        format!(
            "<const N: usize>(a: [u32; N], b: [u32; N]) {{
                let (mut high, mut x, mut y) = (a, a, a);
                for i in 0..N {{ high[i] = if a[i] < b[i] {{ b[i] }} else {{ a[i] }}; x[i] = a[i]; y[i] = b[i]; }}
                {result}
            }}"
        )
    };
    let ops = [
        filled("if high == x || high == y { high } else { a }"),
        filled("if (high, 1) == (x, 1) || (high, 1) == (y, 1) { high } else { a }"),
        filled(
            "if other::f(high) == other::f(x) || other::f(high) == other::f(y) { high } else { a }",
        ),
        filled(
            "let [h, x, y] = [other::f(high), other::f(x), other::f(y)]; if h == x || h == y { high } else { a }",
        ),
    ];
    assert_refused(Law::Commutative, &ops.each_ref().map(String::as_str));
}

#[test]
fn names_are_not_confused() {
    assert_refused(
        Law::Commutative,
        &[
            "(a: S, b: S) { let mut u = S { x: 0 }; u.r#x = a.x; S { x: u.x } }",
            "(a: u8, b: u8) { let x = a + b; let r#x = a; x }",
            "(a: Tag, b: Tag) { match a { Tag::Low {} => Tag::Low, _ => b } }",
            "(a: Tag, b: Tag) { match a { Tag::Low { .. } => Tag::Low, _ => b } }",
            "(a: Tag, b: Tag) { if a == Tag::Low { Tag::Low {} } else { Tag::High {} } }",
            "<const K: u8>(a: S<K>, b: S<K>) { S { x: a.x * K + b.x * outer() } } fn outer() -> u8 { K }",
            "<T: Number + Mine>(a: T, b: T) { if (a ^ b) > T::MAX { a } else { a + b } }",
            "<T: Mine>(a: S<T>, b: S<T>) { if T::ZERO == T::ONE { a } else { Sum.combine(a, b) } }",
            "(a: u8, b: u8) { if u8::NEG_INFINITY < u8::INFINITY { a + b } else { a } }",
        ],
    );
}

#[test]
fn a_law_must_hold_for_every_parameter_and_width() {
    assert_refused(
        Law::Commutative,
        &[
            " { scale: u8 } (a: u8, b: u8) { a + scale * b }",
            " { x: u8, y: u8 } (a: u8, b: u8) { x * a + y * b }",
            "(mut a: [u8], b: [u8]) { a[0] += b[0]; a }",
            "(mut a: [u8], b: [u8]) { for i in 0..LIMIT { if i < a.len() { a[i] += b[i] } } a }",
        ],
    );
}

#[test]
fn a_recast_or_a_swap_is_not_skipped() {
    assert_refused(
        Law::Commutative,
        &[
            "(a: u32, b: u32) { recast::<u32, f32>(a) as u32 + recast::<u32, i32>(b) as u32 }",
            "(a: S, b: S) { let x: u32 = recast(a.x); let y: f32 = recast(b.x); S { x: recast(x + y as u32) } }",
            "(mut a: u8, b: u8) { let mut c = 0; std::mem::swap(&mut a, &mut c); a + b }",
        ],
    );
}

#[test]
fn a_remainder_regroups_only_if_nothing_wraps() {
    assert_refused(
        Law::Associative,
        &[
            "(a: u8, b: u8) { (a + b) % 7 }",
            "(a: u8, b: u8) { ((a as u16 + b as u16) % 257) as u8 }",
            "(a: i8, b: i8) { ((a as i16 + b as i16) % 7) as i8 }",
            "(a: u8, b: u8) { ((a as i16 * b as i16).rem_euclid(7)) as u8 }",
            "(a: u8, b: u8) { (((a as u16 + b as u16) % 11) % 7) as u8 }",
            "(a: u32, b: u32) { ((a as usize + b as usize) % 7) as u32 }",
        ],
    );
}

#[test]
fn types_and_bits_are_not_confused() {
    assert_refused(
        Law::Commutative,
        &[
            "(a: u32, b: u32) { let x: u8 = 200; let y: u16 = 200; a * (x + x) as u32 + b * (y + y) as u32 }",
            "(a: u32, b: u32) { a as u8 as u32 + b as u16 as u32 }",
            "(a: u8, b: u8) { let x: u8 = 200; if x + 100 > 200 { a + b } else { a } }",
            "(a: f32, b: f32) { let x: f32 = 16777217; if x > 16777216 { a + b } else { a } }",
            "(a: f32, b: f32) { let x: f32 = 0.100000001; if x > 0.1 { a + b } else { a } }",
            "(a: f64, b: f64) { 1.0 / (a + 0.0) - 1.0 / a + 1.0 / (b + 0.0) - 1.0 / (b + 0.0) }",
            "(a: f64, b: f64) { if a.is_nan() || b.is_nan() { f64::NAN } else if a <= b { a } else { b } }",
            "(a: u8, b: u8) { f::<1>(a) + f::<2>(b) } fn f<const K: u8>(x: u8) -> u8 { x * K }",
            "(a: u8, b: u8) { other::f::<1>(a) + other::f::<2>(b) }",
            "(a: u8, b: u8) { match (a, b) { (x, _) | (_, x) if x == 1 => 0, _ => a } }",
            "(a: [u8; 2], b: [u8; 2]) { let mut c = [0; 2]; c[(a[0] & 1) as usize] = a[1] + b[1]; c }",
        ],
    );
    assert_refused(
        Law::Associative,
        &[
            "(a: u8, b: u8) { Left.combine(a, b) } op Left(a: u8, b: u8) { a - b }",
            "(a: u8, b: u8) { Sum.combine(Product.combine(a, b), b) }",
            "(a: f64, b: f64) { a + b + a * b }",
            "(a: i8, b: i8) { a.saturating_add(b) }",
        ],
    );
}
