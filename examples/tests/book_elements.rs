//! The code in the book's pages on elements and on built-in ops.

use reducible::{Fieldwise, Loc, Max, MinLoc, Op, Quad, Reducible, Sum};

// ANCHOR: derive
#[derive(Clone, Copy, Debug, PartialEq, Reducible)]
struct Forces<T, const N: usize> {
    pressure: [T; N],
    drag: T,
}
// ANCHOR_END: derive

#[test]
fn built_in_ops_work_field_by_field() {
    // ANCHOR: field_by_field
    let a = Forces { pressure: [1.0, 5.0], drag: 2.0 };
    let b = Forces { pressure: [3.0, 4.0], drag: 0.5 };
    assert_eq!(Sum.combine(a, b), Forces { pressure: [4.0, 9.0], drag: 2.5 });
    assert_eq!(Max.combine(a, b), Forces { pressure: [3.0, 5.0], drag: 2.0 });
    // ANCHOR_END: field_by_field
}

// ANCHOR: rules
#[derive(Clone, Copy, Debug, PartialEq, Reducible)]
enum Health {
    Fine,
    Stalled,
    Diverged,
}

#[derive(Clone, Copy, Debug, PartialEq, Reducible)]
struct Step {
    #[reduce(sum)]
    norm2: Quad,
    #[reduce(min)]
    time_step: f64,
    #[reduce(max)]
    health: Health,
}
// ANCHOR_END: rules

#[test]
fn fieldwise_follows_the_rules() {
    // ANCHOR: fieldwise
    let a = Step { norm2: Quad::from(2), time_step: 0.1, health: Health::Stalled };
    let b = Step { norm2: Quad::from(3), time_step: 0.4, health: Health::Fine };
    assert_eq!(Fieldwise.combine(a, b), Step { norm2: Quad::from(5), ..a });
    // ANCHOR_END: fieldwise
}

// ANCHOR: choose
/// The most votes win, and then the lowest rank.
#[derive(Clone, Copy, Debug, PartialEq, Reducible)]
#[reduce(choose(max(votes), min(rank)))]
struct Proposal {
    votes: u32,
    rank: u32,
    centre: [f64; 3],
}
// ANCHOR_END: choose

#[test]
fn a_choice_carries_its_payload() {
    let a = Proposal { votes: 4, rank: 2, centre: [1.0; 3] };
    let b = Proposal { votes: 4, rank: 1, centre: [2.0; 3] };
    assert_eq!(Fieldwise.combine(a, b), b);
}

// ANCHOR: only
#[derive(Clone, Copy, Debug, PartialEq, Reducible)]
#[reduce(only(sum = AddRatios, product))]
struct Ratio(i64, i64);

reducible::reduce_op! {
    op AddRatios(a: Ratio, b: Ratio) { Ratio(a.0 * b.1 + b.0 * a.1, a.1 * b.1) }
}
// ANCHOR_END: only

#[test]
fn sum_adds_ratios() {
    assert_eq!(Sum.combine([Ratio(1, 2)], [Ratio(1, 3)]), [Ratio(5, 6)]);
}

#[test]
fn minloc_finds_where() {
    // ANCHOR: minloc
    let a = Loc { value: 0.25, index: [4u32, 0] };
    let b = Loc { value: 0.25, index: [3, 9] };
    assert_eq!(MinLoc.combine(a, b), b);
    // ANCHOR_END: minloc
}
