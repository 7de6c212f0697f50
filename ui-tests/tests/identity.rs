//! Generates pairs of ops that differ in one thing, in the op or in what it refers to, and builds them
//! twice. The two of a pair must have different fingerprints, and each the same in both builds.

use std::fmt::Write;
use std::path::Path;

/// Items, an `f64` made from `x`, and the two things that `@` may stand for in either.
const CHANGES: &[(&str, &str, [&str; 2])] = &[
    ("", "x @ 2.0", ["+", "-"]),
    ("", "x * @", ["0.5", "0.25"]),
    ("", "x.@(1.0)", ["min", "max"]),
    ("", "@", ["(x + 1.0) * 3.0", "x + (1.0 * 3.0)"]),
    ("type Work = @;", "(x as Work) as f64", ["f32", "f64"]),
    ("type Work = @;", "(x as Work) as f64", ["u32", "i32"]),
    ("type u8 = @;", "(x as u8) as f64", ["u16", "i16"]),
    ("type Work = @;", "{ let y: Work = 0.1; x + y as f64 }", ["f32", "reducible::Quad"]),
    (
        "type Work = @;",
        "{ let y: (u8, [Work; 1]) = (0, [0.1]); x + y.1[0] as f64 }",
        ["f32", "f64"],
    ),
    ("type Pair<T> = (T, @);", "{ let y: Pair<_> = (x, 0.1); y.0 + y.1 as f64 }", ["f32", "f64"]),
    ("type Work = @;", "x + Work::from_bits(1) as f64", ["f32", "f64"]),
    ("type Work = @;", "x + Work::MAX as f64", ["u32", "i32"]),
    (
        "type Work = @;",
        "{ let y: Option<Work> = Some(0.1); x + y.unwrap_or(0.0) as f64 }",
        ["f32", "f64"],
    ),
    ("", "{ let y = if x < 0.0 { @ } else { Some(x) }; y.unwrap_or(1.0) }", ["None", "Some(0.0)"]),
    ("", "(x as u8).@(200).unwrap_or(0) as f64", ["checked_add", "checked_mul"]),
    ("const I: usize = @;", "{ let mut y = [x, 1.0, 2.0]; y.swap(0, I); y[0] }", ["1", "2"]),
    ("", "(x as u32).@() as f64", ["isqrt", "ilog2"]),
    ("const E: i32 = @;", "x.frexp().0.ldexp(E)", ["1", "2"]),
    ("", "if x.@(1.0) { x } else { 1.0 }", ["wins_max", "wins_min"]),
    ("", "if (x, 1u8) @ (1.0, 1) { x } else { 2.0 }", ["<", "<="]),
    ("type Work = @;", "{ let y: Work = reducible::recast(x); y as f64 }", ["u64", "i64"]),
    (
        "",
        "{ let (mut y, mut z, mut w) = (x, 1.0, 2.0); std::mem::swap(&mut y, &mut @); y }",
        ["z", "w"],
    ),
    ("type Work = half::@;", "(x as Work) as f64", ["f16", "bf16"]),
    ("const K: half::f16 = half::f16::@;", "x + K as f64", ["ZERO", "NEG_ZERO"]),
    (
        "#[derive(Clone, Copy, Reducible)] struct S(#[reduce(as = @)] [u8; 8]);",
        "reducible::recast::<_, f64>(S(reducible::recast(x)).0)",
        ["[u8; 8]", "[i8; 8]"],
    ),
    ("const K: f64 = @;", "x + K", ["0.0", "-0.0"]),
    ("const K: @ = 100;", "x + (K + K) as f64", ["u8", "i8"]),
    ("const K: u128 = @;", "x + K as f64", ["1", "1 + (1 << 127)"]),
    ("struct S; impl S { const K: f64 = @; }", "x * S::K", ["2.0", "3.0"]),
    (
        "mod m { pub const K: f64 = 1.0; } mod n { pub const K: f64 = 2.0; } use @::K;",
        "x * K",
        ["m", "n"],
    ),
    ("const K: u8 = @;", "match x as u8 { K => 1.0, _ => x }", ["1", "2"]),
    (
        "struct S; impl S { const K: u8 = @; }",
        "match x as u8 { 0..=S::K => 1.0, _ => x }",
        ["1", "2"],
    ),
    ("const N: usize = @;", "x + [0u8; N].len() as f64", ["1", "2"]),
    ("struct S; impl S { const N: usize = @; }", "x + [0u8; S::N].len() as f64", ["1", "2"]),
    ("const N: u32 = @;", "{ let mut y = x; for _ in 0..N { y *= x; } y }", ["2", "3"]),
    (
        "const T: [u8; 40_000] = { let mut t = [0; 40_000]; t[@] = 1; t };",
        "T.get_or(x as usize, 0) as f64",
        ["39_997", "39_998"],
    ),
    (
        "const T: [(u8, u64); 600] = { let mut t = [(0, 0); 600]; t[599].0 = @; t };",
        "T.get_or(x as usize, (0, 0)).0 as f64",
        ["1", "2"],
    ),
    (
        "#[derive(Clone, Copy, Reducible)] struct S { y: @ }",
        "x + (S { y: 0.1 }).y as f64",
        ["f32", "f64"],
    ),
    ("#[derive(Clone, Copy, Reducible)] enum E { A = @ }", "x + E::A as i64 as f64", ["1", "2"]),
    (
        "#[derive(Clone, Copy, Reducible)] #[repr(i128)] enum E { A = 0, B = @ }",
        "x + E::B as f64",
        ["1 << 64", "1 << 65"],
    ),
    ("reduce_op! { fn h(x: f64) -> f64 { x + @ } }", "h(x)", ["1.0", "2.0"]),
    (
        "type Work = @; reduce_op! { fn h(y: Work) -> f64 { 1.0 + y.to_bits() as f64 } }",
        "x + h(0.1)",
        ["f32", "f64"],
    ),
    (
        "type Work = @; reduce_op! { fn h<T: Real>(x: f64) -> f64 { x as T as f64 } }",
        "h::<Work>(x)",
        ["f32", "f64"],
    ),
    (
        "type Work = @; reduce_op! { fn h<T: Real>() -> f64 { T::EPSILON as f64 } }",
        "x + h::<Work>()",
        ["f32", "f64"],
    ),
    (
        "const N: usize = @; reduce_op! { fn h<const M: usize>() -> f64 { M as f64 } }",
        "x + h::<N>()",
        ["1", "2"],
    ),
    ("use reducible::@ as Inner;", "Inner.combine(x, 2.0)", ["Sum", "Product"]),
    ("const INNER: reducible::@ = reducible::@;", "INNER.combine(x, 2.0)", ["Min", "Max"]),
    (
        "#[derive(Clone, Copy, Reducible)] struct S(#[reduce(@)] f64);",
        "Fieldwise.combine(S(x), S(2.0)).0",
        ["min", "max"],
    ),
    (
        "#[derive(Clone, Copy, Reducible)] #[reduce(choose(@(0)))] struct S(f64);",
        "Fieldwise.combine(S(x), S(2.0)).0",
        ["min", "max"],
    ),
    (
        "#[derive(Clone, Copy, Reducible)] #[reduce(only(sum = Add))] struct S(f64);
         reduce_op! { op Add(a: S, b: S) { S(a.0 + b.0 * @) } }",
        "Sum.combine(S(x), S(2.0)).0",
        ["1.0", "2.0"],
    ),
    // A macro's `$e` is one group.
    (
        "macro_rules! m { ($($e:tt)*) => { reduce_op! { fn h() -> f64 { $($e)* * 2.0 } } } }
         macro_rules! n { ($e:expr) => { m!($e); } } @!(1.0 + 2.0);",
        "x + h()",
        ["m", "n"],
    ),
];

/// Ways for the op `Merge` on `Element` to reach the expression `#`.
const PLACES: &[&str] = &[
    "type Element = f64; reduce_op! { op Merge(a: f64, x: f64) { a + (#) } }",
    "type Element = f64;
     reduce_op! { fn step(x: f64) -> f64 { # } }
     reduce_op! { op Merge(a: f64, b: f64) { if a < b { step(a) } else { b } } }",
    "type Element = [f32; 2];
     reduce_op! {
         fn step<F: Real>(f: F) -> F { let x = f as f64; (#) as F }
         op Merge<F: Real, const L: usize>(mut a: [F; L], b: [F; L]) {
             for i in 0..L { a[i] += step(b[i]); }
             a
         }
     }",
    "type Element = f64;
     reduce_op! { op Called(_: f64, x: f64) { # } }
     reduce_op! { op Merge(a: f64, b: f64) { Called.combine(a, b) } }",
    "#[derive(Clone, Copy, Reducible)] struct Element(#[reduce(Rule)] [f64; 1], #[reduce(sum)] u32);
     reduce_op! { op Rule(a: [f64; 1], [x]: [f64; 1]) { [a[0] + (#)] } }
     use Fieldwise as Merge;",
];

/// Ops whose own signature holds the change.
const WHOLE_OPS: &[(&str, [&str; 2])] = &[
    (
        "type Element = @; reduce_op! { op Merge(a: Element, b: Element) { a.max(b) } }",
        ["u32", "i32"],
    ),
    ("type Element = f64; type P = @; reduce_op! { op Merge { p: P } (a: f64, b: f64) { a + b * p as f64 } }", ["u32", "f32"]),
    ("type Element = f64; type Merge = Scale<@>; reduce_op! { op Scale<P: Scalar> { p: P } (a: f64, _: f64) { a * p as f64 } }", ["u32", "i32"]),
    ("type Element = f64; reduce_op! { op Merge { @ } (a: f64, b: f64) { a * p + b * q } }", ["p: f64, q: f64", "q: f64, p: f64"]),
    (
        "type Element = f64; type Work = @; type Merge = reducible::Rows<Round>;
         reduce_op! { op Round(mut a: [f64], _: [f64]) { let w: [Work] = [0.1; a.len()]; a[0] = w[0] as f64; a } }",
        ["f32", "f64"],
    ),
    (
        "type Element = u8; type Merge = reducible::Rows<Step>; const K: u8 = @;
         reduce_op! { fn h(x: [u8]) -> [u8] { [x[0] + K; x.len()] } op Step(a: [u8], _: [u8]) { h(a) } }",
        ["1", "2"],
    ),
    ("type Element = (u8, @); use Sum as Merge;", ["u32", "f32"]),
    ("type Element = f64; type Merge = reducible::@<Sum>;", ["Ordered", "Tree"]),
    ("type Element = f64; type Merge = @;", ["Sum", "reducible::Tree<Sum>"]),
    ("type Element = f64; type Merge = reducible::Tree<reducible::@>;", ["Min", "Max"]),
    ("type Element = half::@; use Sum as Merge;", ["f16", "bf16"]),
    ("type Element = reducible::Complex<half::@>; use Sum as Merge;", ["f16", "bf16"]),
    (
        "#[derive(Clone, Copy, Reducible)] struct Element(#[reduce(as = @)] u64); use Sum as Merge;",
        ["f64", "i64"],
    ),
    (
        "#[derive(Clone, Copy, Reducible)] struct S<const N: u8>(u8); type Element = S<@>;
         reduce_op! { op Merge<const N: u8>(a: S<N>, _: S<N>) { S(a.0 + N) } }",
        ["1", "2"],
    ),
    (
        "#[derive(Clone, Copy, Reducible)] struct S<T>(f64, std::marker::PhantomData<T>);
         #[derive(Clone, Copy, Reducible)] struct Unit;
         trait Scale { const K: f64; } impl Scale for Unit { const K: f64 = @; }
         type Element = S<Unit>;
         reduce_op! { op Merge<T: Scale>(mut a: S<T>, _: S<T>) { a.0 *= T::K; a } }",
        ["1.0", "2.0"],
    ),
];

fn pairs() -> Vec<[String; 2]> {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut sources = Vec::new();
    for &(items, value, choices) in CHANGES {
        let first = rng.usize(..PLACES.len());
        for place in [first, first + rng.usize(1..PLACES.len())] {
            let op = PLACES[place % PLACES.len()].replace("(#)", &format!("({value})"));
            sources.push((
                format!("{items}\n{}", op.replace("{ # }", &format!("{{ {value} }}"))),
                choices,
            ));
        }
    }
    sources.extend(WHOLE_OPS.iter().map(|&(source, choices)| (source.to_owned(), choices)));
    sources.into_iter().map(|(source, choices)| choices.map(|it| source.replace('@', it))).collect()
}

/// A program that writes the fingerprints to `output`, a line for each pair. Its modules are named
/// after the build, and stand in another order in each.
fn program(build: &str, pairs: &[[String; 2]], output: &Path) -> String {
    let (mut modules, mut lines) = (Vec::new(), String::new());
    for (number, pair) in pairs.iter().enumerate() {
        for (side, source) in pair.iter().enumerate() {
            modules.push(format!(
                "mod {build}_{number}_{side} {{
                     use reducible::{{Fieldwise, Op, Real, Reducible, Scalar, Sum, reduce_op}};
                     {source}
                     pub const ID: u64 = <Merge as Op<Element>>::FINGERPRINT.part(Element::SHAPE.fingerprint).0;
                 }}\n"
            ));
        }
        write!(lines, "[{build}_{number}_0::ID, {build}_{number}_1::ID], ").unwrap();
    }
    fastrand::Rng::with_seed(build.len() as u64).shuffle(&mut modules);
    format!(
        "#![allow(warnings)]
         {}
         fn main() {{
             let lines = [{lines}].map(|[a, b]| format!(\"{{a}} {{b}}\\n\"));
             std::fs::write({output:?}, lines.concat()).unwrap();
         }}",
        modules.concat()
    )
}

#[test]
fn one_change_gives_another_op_and_another_build_does_not() -> std::io::Result<()> {
    let (pairs, folder) = (pairs(), Path::new(env!("CARGO_TARGET_TMPDIR")));
    let cases = trybuild::TestCases::new();
    let outputs = ["first", "second"].map(|build| folder.join(format!("identity_{build}.txt")));
    for (build, output) in ["first", "second"].into_iter().zip(&outputs) {
        std::fs::write(output.with_extension("rs"), program(build, &pairs, output))?;
        cases.pass(output.with_extension("rs"));
    }
    // It builds and runs them when it is dropped.
    drop(cases);

    let (first, second) =
        (std::fs::read_to_string(&outputs[0])?, std::fs::read_to_string(&outputs[1])?);
    assert_eq!([first.lines().count(), second.lines().count()], [pairs.len(); 2]);
    for ([a, b], (line, again)) in pairs.iter().zip(first.lines().zip(second.lines())) {
        assert!(line.split_once(' ').is_some_and(|(x, y)| x != y), "taken for one:\n{a}\n\n{b}");
        assert_eq!(line, again, "two builds differ:\n{a}");
    }
    Ok(())
}
