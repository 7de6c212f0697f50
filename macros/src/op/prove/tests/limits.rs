//! Ops too large to decide, and ill-typed ones, get an error and never a hang or a crash.

use super::parse;

fn error(items: &str) -> String {
    let block = parse(items);
    let outcome = crate::op::prove::laws(&block.ops[0], &block, &quote::quote!(reducible));
    outcome.err().expect("the claim is refused").to_string()
}

#[test]
fn huge_ops_are_given_up_on() {
    let doubling: String = (0..40)
        .map(|level| format!("fn f{level}(x: u8) -> u8 {{ f{0}(x) + f{0}(x + 1) }}", level + 1))
        .collect();
    let many_cases: String = (0..40)
        .map(|i| format!("if a[{i}] < b[{i}] {{ s += a[{i}] }} else {{ s += b[{i}] }}"))
        .collect();
    for body in [
        "(a: u8, b: u8) { let mut s = a; for _ in 0..4000 { for _ in 0..4000 { s += b } } s }".to_owned(),
        "(a: u8, b: u8) { let mut s = a; for _ in 0..16000000 { s += b } s }".to_owned(),
        "(a: f64, b: f64) { let mut s = a + b + 1; for _ in 0..30 { s = s * s + s.sin() } s }".to_owned(),
        "(a: u64, b: u64) { let mut s = a + b + 1; for _ in 0..30 { s = s * s + 1 } s.swap_bytes() }".to_owned(),
        format!("(a: u8, b: u8) {{ f0(a + b) }} {doubling} fn f40(x: u8) -> u8 {{ x }}"),
        format!("(a: [u8; 40], b: [u8; 40]) {{ let mut s = 0; {many_cases} [s.swap_bytes(); 40] }}"),
    ] {
        let error = error(&format!("#[laws(associative, commutative)] op Huge{body}"));
        assert!(error.contains("assume(associative)"), "{error}");
    }
}

#[test]
fn types_that_hold_themselves_end_the_proof() {
    for body in [
        "{ if a == b { a.next } else { P { next: b, other: a } } }",
        "{ let c = P { x: a, y: b }; if c == a { c } else { b.x } }",
        "{ let mut c = a; for i in 0..N { c[i] = b; } c }",
    ] {
        let error = error(&format!("#[laws(commutative)] op Cyclic(a: P, b: P) {body}"));
        assert!(error.contains("`Cyclic`"), "{error}");
    }
}
