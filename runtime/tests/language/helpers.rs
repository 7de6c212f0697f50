//! Helpers across modules, and the summaries that follow calls.

use reducible::{Fieldwise, Op, Quad, Reducible, reduce_op};

mod geometry {
    reducible::reduce_op! {
        pub fn square<T: reducible::Number>(x: T) -> T {
            x * x
        }

        pub(super) fn hypot(x: f64, y: f64) -> f64 {
            (square(x) + square(y)).sqrt()
        }
    }
}

use geometry::hypot as length;

reduce_op! {
    op Diagonal(a: f64, b: f64) {
        length(a, b) + geometry::square(0.0) + self::half(b)
    }

    #[cfg(test)]
    fn half(x: f64) -> f64 {
        x / 2.0
    }

    #[cfg(not(test))]
    fn half(x: f64) -> f64 {
        x
    }
}

#[test]
fn a_helper_is_imported_like_a_function() {
    assert_eq!(Diagonal.combine(3.0, 4.0), 7.0);
    assert_eq!([5.0, 8.0].map(half), [2.5, 4.0]);
    assert_eq!(length(5.0, 12.0), 13.0);
}

/// The fingerprint of one op, whose surroundings vary.
macro_rules! fingerprint {
    ($name:ident, body: $body:expr, helper: $helper:expr, rule: $rule:expr, table: $table:expr) => {{
        const TABLE: [u8; 2] = $table;

        #[derive(Clone, Copy, Reducible)]
        struct Ruled(#[reduce(Rule)] u8);

        reduce_op! { op Rule(a: u8, b: u8) { a + b * $rule } }
        reduce_op! { fn inner<T: reducible::Number>(x: T) -> T { x + $helper } }
        reduce_op! {
            fn outer(x: u8) -> u8 { inner(x) + TABLE[1] }
            op $name(a: u8, b: u8) { Fieldwise.combine(Ruled(outer(a)), Ruled(b)).0 + $body }
        }
        $name::FINGERPRINT
    }};
}

#[test]
fn any_difference_in_a_definition_changes_the_fingerprint() {
    let base = fingerprint!(Merge, body: 1, helper: 1, rule: 1, table: [1, 1]);
    assert_eq!(base, fingerprint!(Merge, body: 1, helper: 1, rule: 1, table: [1, 1]));
    assert_ne!(base, fingerprint!(Other, body: 1, helper: 1, rule: 1, table: [1, 1]));
    assert_ne!(base, fingerprint!(Merge, body: 2, helper: 1, rule: 1, table: [1, 1]));
    assert_ne!(base, fingerprint!(Merge, body: 1, helper: 2, rule: 1, table: [1, 1]));
    assert_ne!(base, fingerprint!(Merge, body: 1, helper: 1, rule: 2, table: [1, 1]));
    assert_ne!(base, fingerprint!(Merge, body: 1, helper: 1, rule: 1, table: [1, 2]));
}

#[test]
fn slow_functions_and_long_loops_make_an_op_costly() {
    reduce_op! {
        op Plain<T: reducible::Number, const N: usize>(mut a: [T; N], b: [T; N]) {
            for i in 0..N {
                a[i] += b[i];
            }
            a
        }

        fn decay(x: f64) -> f64 { (-x).exp() }
        op Slow(a: f64, b: f64) { a + decay(b) }
        op CallsSlow(a: f64, b: f64) { Slow.combine(a, b) }

        op Long(mut a: u64, b: u64) {
            for _ in 0..10 {
                for _ in 0..10 {
                    a = a * a + b;
                }
            }
            a
        }
    }
    let plain = [<Plain as Op<[f64; 500]>>::COSTLY, <Plain as Op<[Quad; 1]>>::COSTLY];
    assert_eq!(plain, [false, true]);
    assert_eq!([Slow::COSTLY, CallsSlow::COSTLY, Long::COSTLY], [true; 3]);
}
