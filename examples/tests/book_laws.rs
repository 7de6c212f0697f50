//! The code in the book's pages on laws and on the library of ops.

use reducible::{Law, LawTest, Op, Reducible, assert_laws, reduce_op};

// ANCHOR: claim
#[derive(Clone, Copy, Debug, Reducible)]
struct Worst {
    error: f64,
    cell: u64,
}

reduce_op! {
    #[laws(associative, commutative)]
    op WorstCell(a: Worst, b: Worst) {
        if a.error.ties(b.error) {
            Worst { error: a.error, cell: a.cell.min(b.cell) }
        } else if a.error.wins_max(b.error) {
            a
        } else {
            b
        }
    }

    #[laws(commutative, assume(associative))]
    op Hypot(a: f64, b: f64) { a.hypot(b) }
}
// ANCHOR_END: claim

#[test]
fn laws() {
    assert_eq!(WorstCell::LAWS.associative, Law::Exact);
    // ANCHOR: test
    assert_laws::<f64>(Hypot);

    LawTest::new()
        .values(|draw| draw.uniform(0.0..1e200))
        .tolerance(1e-15)
        .cases(10_000)
        .seed(7)
        .assert(Hypot);
    // ANCHOR_END: test
}

/// x86 makes a computed NaN negative, so IEEE's total order puts it below every number.
#[test]
fn the_worst_cell_keeps_a_nan_of_either_sign() {
    let (zero, small) = (std::hint::black_box(0.0f64), Worst { error: 1e-9, cell: 1 });
    for error in [zero / 0.0, f64::NAN, -f64::NAN] {
        let broken = Worst { error, cell: 2 };
        for worst in [WorstCell.combine(small, broken), WorstCell.combine(broken, small)] {
            assert!(worst.error.is_nan() && worst.cell == 2, "{worst:?}");
        }
    }
}

#[test]
fn exact_sum() {
    // ANCHOR: exact
    use reducible::Sum;
    use reducible::ops::ExactSum;

    let values = [1e16, 1.0, -1e16, 1.0];
    for share in 1..=4 {
        let parts = values.chunks(share).map(ExactSum::of);
        let total = parts.fold(ExactSum::ZERO, |a, b| Sum.combine(a, b));
        assert_eq!(total.value(), 2.0);
    }
    // ANCHOR_END: exact
}

#[test]
fn nested() {
    // ANCHOR: nested
    use reducible::Fieldwise;
    use reducible::ops::{Agreement, ExactSum, MergeMoments, MergeTop, Moments, Top};

    #[derive(Clone, Copy, Reducible)]
    struct Report {
        #[reduce(sum)]
        mass: ExactSum,
        #[reduce(MergeMoments)]
        density: Moments,
        #[reduce(MergeTop)]
        densest: Top<f64, 2>,
        #[reduce(fieldwise)]
        step: Agreement<u32>,
    }

    let report = |cells: &[f64], first_cell| Report {
        mass: ExactSum::of(cells),
        density: Moments::of(cells),
        densest: Top::of(cells, first_cell),
        step: Agreement::from(40),
    };
    let all = Fieldwise.combine(report(&[1.0, 5.0], 0), report(&[4.0, 2.0], 2));
    assert_eq!(all.mass.value(), 12.0);
    assert_eq!(all.density.mean(), Some(3.0));
    assert_eq!(all.densest.indices(), [1, 2]);
    assert_eq!(all.step.value(), Some(40));
    // ANCHOR_END: nested
}
