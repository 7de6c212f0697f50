//! A built-in op does what its name says to an element that has a meaning of its own. The ops that
//! must not compile are in `ui-tests/tests/meaning`.

use reducible::ops::{Checked, DoubleDouble, ExactSum, MergeMoments, Moments};
use reducible::{Fieldwise, Loc, Max, MaxLoc, Op, Product, Reducible, Replace, Sum, reduce_op};

use crate::routes::check;

#[test]
fn sum_on_checked_reports_overflow() {
    let inputs = [i64::MAX, 1].map(Checked::from);
    assert_eq!(Sum.combine(inputs[0], inputs[1]).value(), None);
    check(Sum, &inputs, Checked::of(&[i64::MAX, 1]));
    assert_eq!(Sum::identity(), Some(Checked::<u8>::ZERO));
}

#[test]
fn sum_on_double_double_keeps_the_low_digits() {
    check(Sum, &[1e16, 1.0, -1e16].map(DoubleDouble::from), 1.0.into());
}

#[test]
fn the_meaning_holds_inside_arrays_tuples_structs_and_rules() {
    #[derive(Clone, Copy, Debug, PartialEq, Reducible)]
    struct Totals {
        #[reduce(sum)]
        fine: [DoubleDouble; 2],
        #[reduce(sum)]
        counts: (Checked<i8>, f64),
        #[reduce(sum)]
        exact: ExactSum,
    }

    let totals = |x: f64, counts| Totals { fine: [x.into(); 2], counts, exact: x.into() };
    let inputs = [1e16, 1.0, -1e16].map(|x| totals(x, (Checked::from(100), 1.0)));
    let expected = totals(1.0, (Checked::of(&[100; 3]), 3.0));
    assert_eq!(expected.counts.0.value(), None);
    check(Sum, &inputs, expected);
    check(Fieldwise, &inputs, expected);
}

#[test]
fn a_user_gives_the_built_in_ops_their_meaning() {
    #[derive(Clone, Copy, Debug, PartialEq, Reducible)]
    #[reduce(only(sum = AddRatios, product))]
    struct Ratio<T>(T, T);

    reduce_op! {
        op AddRatios<T: reducible::Integer>(a: Ratio<T>, b: Ratio<T>) {
            Ratio(a.0 * b.1 + b.0 * a.1, a.1 * b.1)
        }
    }
    check(Sum, &[Ratio(1, 2), Ratio(1, 3)], Ratio(5, 6));
    check(Product, &[Ratio(3, 2), Ratio(5, 7)], Ratio(15, 14));
}

#[test]
fn ops_that_keep_an_operand_whole_still_apply() {
    let (small, large) =
        (DoubleDouble { high: 1.0, low: 1e-20 }, DoubleDouble { high: 1.0, low: 2e-20 });
    let located = [Loc { value: small, index: 0 }, Loc { value: large, index: 1 }];
    check(MaxLoc, &located, located[1]);

    let moments = [1.0, 3.0].map(Moments::from);
    check(Replace, &moments, moments[1]);
    check(MergeMoments, &moments, Moments { count: 2, mean: 2.0, m2: 2.0 });
}

#[test]
fn a_struct_with_rules_still_takes_the_built_in_ops() {
    #[derive(Clone, Copy, Debug, PartialEq, Reducible)]
    struct Load(#[reduce(sum)] u8, #[reduce(min)] u8);

    check(Max, &[Load(1, 5), Load(2, 3)], Load(2, 5));
}
