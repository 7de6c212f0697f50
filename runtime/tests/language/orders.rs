//! Tuples under `<`, and the order of `Min` and `Max`.

use reducible::{Laws, Loc, MaxLoc, MinLoc, Op, Reducible, assert_laws, reduce_op};

use crate::routes::check;

#[derive(Clone, Copy, Debug, PartialEq, Reducible)]
struct Split {
    gain: f32,
    feature: u32,
    threshold: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Reducible)]
struct Point {
    x: f64,
    y: f64,
    id: u64,
}

reduce_op! {
    fn compare(x: (f64, bool, i8), y: (f64, bool, i8)) -> [bool; 6] { [x < y, x <= y, x > y, x >= y, x == y, x != y] }

    fn contest(x: (f64, u8), y: (f64, u8)) -> [bool; 3] { [x.wins_max(y), x.wins_min(y), x.ties(y)] }

    // ANCHOR: split
    /// The greater gain, and then the lower feature number.
    #[laws(associative)]
    op BestSplit(a: Split, b: Split) {
        if (b.gain, a.feature).wins_max((a.gain, b.feature)) { b } else { a }
    }
    // ANCHOR_END: split

    #[laws(associative)]
    op Nearest(a: Point, b: Point) {
        if (squared_distance(b), b.id).wins_min((squared_distance(a), a.id)) { b } else { a }
    }

    fn squared_distance(point: Point) -> f64 { (point.x - 1.5).powi(2) + point.y * point.y }

    #[laws(associative, commutative)]
    op Earliest(a: [u64; 2], b: [u64; 2]) { if (b[0], b[1]) < (a[0], a[1]) { b } else { a } }
}

const FLOATS: [f64; 7] = [f64::NEG_INFINITY, -0.0, 0.0, 1.0, f64::INFINITY, f64::NAN, -f64::NAN];

#[test]
fn tuples_compare_as_in_rust() {
    let keys = FLOATS.map(|x| [(x, false, 0), (x, false, -1), (x, true, -1)]).concat();
    for (&x, &y) in keys.iter().flat_map(|x| keys.iter().map(move |y| (x, y))) {
        assert_eq!(compare(x, y), [x < y, x <= y, x > y, x >= y, x == y, x != y], "{x:?} {y:?}");
    }
    check(Earliest, &[[5, 1], [3, 9], [3, 4], [4, 0]], [3, 4]);
}

#[test]
fn a_winner_is_the_one_that_the_built_in_ops_keep() {
    let keys = FLOATS.map(|x| [(x, 0), (x, 1)]).concat();
    for (&x, &y) in keys.iter().flat_map(|x| keys.iter().map(move |y| (x, y))) {
        // A tie goes to the lower index, which is that of `y`.
        let loc = |(float, byte): (f64, u8), index| Loc { value: [float, byte.into()], index };
        let (first, second) = (loc(y, 0u8), loc(x, 1));
        let wins =
            [MaxLoc.combine(first, second), MinLoc.combine(first, second)].map(|x| x.index == 1);
        let ties = format!("{x:?}") == format!("{y:?}");
        assert_eq!(contest(x, y), [wins[0], wins[1], ties], "{x:?} {y:?}");
    }
}

#[test]
fn the_best_split_has_the_greatest_gain_and_then_the_lowest_feature() {
    let splits = [(0.5, 1), (0.75, 8), (0.75, 3), (0.25, 0), (0.75, 5)]
        .map(|(gain, feature)| Split { gain, feature, threshold: feature.into() });
    check(BestSplit, &splits, splits[2]);
    assert_eq!(BestSplit::LAWS.associative, Laws::EXACT.associative);
    assert_laws(BestSplit);
}

#[test]
fn the_nearest_point_has_the_least_squared_distance() {
    let points = [(0.0, 0.0, 0), (1.5, -1.0, 7), (2.5, 0.0, 2), (9.0, 9.0, 1), (1.5, 1.0, 4)]
        .map(|(x, y, id)| Point { x, y, id });
    check(Nearest, &points, points[2]);
    assert_eq!(Nearest::LAWS.associative, Laws::EXACT.associative);
    assert_laws(Nearest);
}
