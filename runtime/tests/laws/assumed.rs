//! `assert_laws` passes true laws and shows a counterexample to false ones.

use reducible::*;

#[derive(Clone, Copy, Debug, PartialEq, Reducible)]
enum Tag {
    Low = -3,
    High = 500,
}

#[derive(Clone, Copy, Debug, Reducible)]
struct Mixed {
    flag: bool,
    wide: Quad,
    tag: Tag,
    pair: [Complex<f32>; 2],
    count: u16,
}

reduce_op! {
    #[laws(assume(associative))]
    op Larger(a: f64, b: f64) { if a > b { a } else { b } }

    #[laws(assume(commutative))]
    op Midpoint(a: u32, b: u32) { a + (b - a) / 2 }

    #[laws(assume(associative))]
    op Saturating(a: i64, b: i64) { a.saturating_add(b) }

    #[laws(assume(associative))]
    op Leaky(a: f64, b: f64) { (a + b) * 1.000000000001 }

    #[laws(assume(identity = 0))]
    op Minus(a: i8, b: i8) { b - a }

    #[laws(assume(commutative))]
    op KeepsAnItem(a: Mixed, b: Mixed) {
        let mut largest = Max.combine(a, b);
        largest.pair[1].im = a.pair[1].im;
        largest
    }

    op Lawless(a: u8, b: u8) { a - b }
}

fn failure<T: Reducible + std::fmt::Debug>(test: LawTest<'_, T>, op: impl Op<T>) -> String {
    test.check(op).expect_err("a law is false").to_string()
}

#[test]
fn the_built_in_ops_pass() {
    assert_laws::<Mixed>(Max);
    assert_laws::<Mixed>(Min);
    assert_laws::<[f32; 3]>(Sum);
    assert_laws::<Quad>(Product);
    assert_laws::<i128>(Product);
    LawTest::<Complex<f64>>::new().finite().assert(Product);
}

#[test]
fn edge_values_find_false_laws() {
    let text = failure(LawTest::new(), Larger);
    assert!(text.contains("Larger` is not associative") && text.contains("b = NaN"), "{text}");
    LawTest::new().finite().assert(Larger);

    assert!(failure(LawTest::new(), Saturating).contains("92233720368547758"));
    LawTest::new().values(|draw| draw.below(1 << 30) as i64).assert(Saturating);

    assert!(failure(LawTest::new(), Midpoint).contains("is not commutative"));
    assert!(failure(LawTest::new(), Minus).contains("op(a, identity) = -"));
    assert!(failure(LawTest::new(), KeepsAnItem).contains("differ at `.pair[1].im`"));
}

#[test]
fn the_tolerance_decides_near_misses() {
    assert_laws(Leaky);
    assert!(failure(LawTest::new().tolerance(1e-14), Leaky).contains("is not associative"));
    assert!(failure(LawTest::<f64>::new().tolerance(0.0), Sum).contains("is not associative"));
}

#[test]
fn the_seed_fixes_the_counterexample() {
    let with = |seed| failure(LawTest::new().seed(seed).values(Draw::any), Midpoint);
    assert_eq!(with(7), with(7));
    assert_ne!(
        with(7).lines().skip(1).collect::<String>(),
        with(8).lines().skip(1).collect::<String>()
    );
}

#[test]
#[should_panic(expected = "claims no laws")]
fn a_test_of_nothing_fails() {
    assert_laws(Lawless);
}

#[test]
#[should_panic(expected = "a tolerance must be finite and not negative, but is NaN")]
fn a_tolerance_of_nan_is_refused() {
    let _ = LawTest::<f64>::new().tolerance(f64::NAN);
}
