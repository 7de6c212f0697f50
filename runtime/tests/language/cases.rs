//! Ops that real programs define, each against an oracle that is written another way.

use std::array::from_fn;
use std::cmp::Reverse;
use std::collections::BTreeSet;

use fastrand::Rng;
use reducible::{Complex, Fieldwise, Max, Min, Number, Op, Quad, Reducible, Sum, reduce_op};

use crate::routes::check;

/// Runs `test` on seeded inputs for several numbers of ranks.
fn for_inputs<T>(mut make: impl FnMut(&mut Rng, usize) -> T, mut test: impl FnMut(&[T])) {
    let mut random = Rng::with_seed(7);
    for ranks in [1, 2, 2, 3, 3, 4, 5, 8, 17] {
        test(&(0..ranks).map(|rank| make(&mut random, rank)).collect::<Vec<_>>());
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Reducible)]
struct Spread<T> {
    sum: T,
    min: T,
    max: T,
}

reduce_op! {
    #[laws(associative, commutative)]
    op Widen<T: Number>(a: Spread<T>, b: Spread<T>) {
        Spread { sum: a.sum + b.sum, min: a.min.min(b.min), max: a.max.max(b.max) }
    }
}

#[test]
fn sum_min_and_max_on_real_complex_and_quad() {
    fn on<T: Number + PartialEq + std::fmt::Debug>(convert: impl Fn(i32) -> T) {
        for_inputs(
            |random, _| random.i32(-99..99),
            |values| {
                let spread = |parts: [i32; 3]| {
                    let [sum, min, max] = parts.map(&convert);
                    Spread { sum, min, max }
                };
                let inputs: Vec<_> = values.iter().map(|&value| spread([value; 3])).collect();
                let (min, max) = (values.iter().min().unwrap(), values.iter().max().unwrap());
                check(Widen, &inputs, spread([values.iter().sum(), *min, *max]));
            },
        );
    }
    on(i64::from);
    on(|x| x as f32);
    on(f64::from);
    on(Quad::from);
    on(|x| Complex::new(f64::from(x), f64::from(-x)));
    on(|x| Complex::new(Quad::ZERO, Quad::from(x)));
    #[cfg(feature = "f128")]
    on(|x| f128::f128::from(Quad::from(x)));
}

#[derive(Clone, Copy, Debug, PartialEq, Reducible)]
struct BoundingBox {
    #[reduce(min)]
    low: [f32; 3],
    #[reduce(max)]
    high: [f32; 3],
}

#[derive(Clone, Copy, Debug, PartialEq, Reducible)]
struct Cells {
    inverted: bool,
    count: u16,
    volume: f64,
    extent: BoundingBox,
}

reduce_op! {
    #[laws(assume(associative, commutative))]
    op MergeCells(a: Cells, b: Cells) {
        Cells {
            inverted: a.inverted || b.inverted,
            count: a.count + b.count,
            volume: Sum.combine(a.volume, b.volume),
            extent: Fieldwise.combine(a.extent, b.extent),
        }
    }
}

#[test]
fn cell_statistics_and_bounding_boxes() {
    let cell = |random: &mut Rng, _| {
        let low = from_fn(|_| random.f32());
        let extent = BoundingBox { low, high: low.map(|x| x + 1.0) };
        let (inverted, volume) = (random.u8(..4) == 0, random.u8(..).into());
        Cells { inverted, count: random.u16(..999), volume, extent }
    };
    for_inputs(cell, |cells| {
        let extent = BoundingBox {
            low: from_fn(|k| cells.iter().map(|c| c.extent.low[k]).fold(9.0, f32::min)),
            high: from_fn(|k| cells.iter().map(|c| c.extent.high[k]).fold(0.0, f32::max)),
        };
        let expected = Cells {
            inverted: cells.iter().any(|cell| cell.inverted),
            count: cells.iter().map(|cell| cell.count).sum(),
            volume: cells.iter().map(|cell| cell.volume).sum(),
            extent,
        };
        check(MergeCells, cells, expected);
    });
}

#[derive(Clone, Copy, Debug, PartialEq, Reducible)]
enum Tag {
    Sum,
    Min,
    Max,
}

#[derive(Clone, Copy, Debug, PartialEq, Reducible)]
struct Tagged {
    tag: Tag,
    value: f64,
}

reduce_op! {
    op ByTag(a: Tagged, b: Tagged) {
        let value = match a.tag {
            Tag::Sum => a.value + b.value,
            Tag::Min => Min.combine(a.value, b.value),
            Tag::Max => Max.combine(a.value, b.value),
        };
        Tagged { value, ..a }
    }
}

#[test]
fn batched_norms_and_dots_with_tags() {
    for_inputs(
        |random, _| random.i32(-99..99),
        |values| {
            let (min, max) = (values.iter().min().unwrap(), values.iter().max().unwrap());
            for (tag, all) in [(Tag::Sum, values.iter().sum()), (Tag::Min, *min), (Tag::Max, *max)]
            {
                let tagged = |&value: &i32| Tagged { tag, value: value.into() };
                check(ByTag, &values.iter().map(tagged).collect::<Vec<_>>(), tagged(&all));
            }
        },
    );
}

#[derive(Clone, Copy, Debug, PartialEq, Reducible)]
struct Bid {
    votes: u32,
    rank: u16,
    payload: [f64; 2],
}

reduce_op! {
    #[laws(associative)]
    op Elect(a: Bid, b: Bid) {
        if b.votes > a.votes || (b.votes == a.votes && b.rank < a.rank) { b } else { a }
    }
}

#[test]
fn highest_vote_then_lowest_rank() {
    let bid = |random: &mut Rng, rank| Bid {
        votes: random.u32(..3),
        rank: (rank as u16 * 7 + 3) % 17,
        payload: [random.f64(), random.f64()],
    };
    for_inputs(bid, |bids| {
        check(Elect, bids, *bids.iter().min_by_key(|bid| (Reverse(bid.votes), bid.rank)).unwrap());
    });
}

const UNSET: i32 = -1;
const CONFLICT: i32 = -2;

reduce_op! {
    #[laws(assume(associative, commutative))]
    op MergeLabels(a: i32, b: i32) {
        if a == UNSET {
            return b;
        }
        match b {
            UNSET => a,
            label @ 0..=i32::MAX if label == a => label,
            _ => CONFLICT,
        }
    }
}

#[test]
fn label_merge() {
    for_inputs(
        |random, _| [UNSET, UNSET, UNSET, 5, 5, 0][random.usize(..6)],
        |labels| {
            let set: BTreeSet<_> = labels.iter().copied().filter(|&label| label != UNSET).collect();
            let expected = if set.len() > 1 { CONFLICT } else { *set.first().unwrap_or(&UNSET) };
            check(MergeLabels, labels, expected);
        },
    );
    check(MergeLabels, &[3, 4, UNSET, 3], CONFLICT);
}

#[derive(Clone, Copy, Debug, PartialEq, Reducible)]
struct Reading(bool, f32);

reduce_op! {
    #[laws(associative)]
    op LastValid(a: Reading, b: Reading) {
        if b.0 { b } else { a }
    }
}

#[test]
fn last_valid_value() {
    for_inputs(
        |random, _| Reading(random.bool(), random.f32()),
        |all| check(LastValid, all, *all.iter().rfind(|reading| reading.0).unwrap_or(&all[0])),
    );
}

reduce_op! {
    /// Euclid needs at most 93 steps on 64 bits.
    fn gcd(mut x: u64, mut y: u64) -> u64 {
        for _ in 0..93 {
            if y == 0 {
                break;
            }
            (x, y) = (y, x.rem_or(y, 0));
        }
        x
    }

    fn lcm(x: u64, y: u64) -> u64 {
        x.div_or(gcd(x, y), 0) * y
    }

    #[laws(assume(associative, commutative, identity = 1))]
    op Lcm(a: u64, b: u64) {
        lcm(a, b)
    }
}

#[test]
fn least_common_multiple() {
    for_inputs(
        |random, _| random.u64(1..=12),
        |all| check(Lcm, all, (1..).find(|n| all.iter().all(|x| n % x == 0)).unwrap()),
    );
    check(Lcm, &[0, 0, 6], 0);
    // Neighbouring Fibonacci numbers are the slowest.
    assert_eq!(gcd(7_540_113_804_746_346_429, 12_200_160_415_121_876_738), 1);
    assert_eq!(Lcm::identity(), Some(1));
}

#[derive(Clone, Copy, Debug, PartialEq, Reducible)]
struct SortedSet<const N: usize> {
    len: usize,
    items: [u32; N],
}

reduce_op! {
    #[laws(assume(associative, commutative))]
    op Largest<const K: usize>(a: [i32; K], b: [i32; K]) {
        let (mut top, mut i, mut j) = (a, 0, 0);
        for k in 0..K {
            let (x, y) = (a.get_or(i, i32::MIN), b.get_or(j, i32::MIN));
            if x >= y {
                top[k] = x;
                i += 1;
            } else {
                top[k] = y;
                j += 1;
            }
        }
        top
    }

    #[laws(assume(associative, commutative))]
    op Intersect<const N: usize>(a: SortedSet<N>, b: SortedSet<N>) {
        let mut both = SortedSet { len: 0, items: [0; N] };
        let (mut i, mut j) = (0, 0);
        for _ in 0..2 * N {
            if i >= a.len.min(N) || j >= b.len.min(N) {
                break;
            }
            let (x, y) = (a.items[i], b.items[j]);
            if x == y {
                both.items.set_or_skip(both.len, x);
                both.len += 1;
            }
            i += (x <= y) as usize;
            j += (y <= x) as usize;
        }
        both
    }
}

#[test]
fn top_k_of_sorted_arrays() {
    let top = |mut values: Vec<i32>| -> [i32; 4] {
        values.sort_by_key(|&value| Reverse(value));
        from_fn(|k| values[k])
    };
    for_inputs(
        |random, _| top((0..4).map(|_| random.i32(-50..50)).collect()),
        |arrays| check(Largest, arrays, top(arrays.concat())),
    );
}

#[test]
fn intersection_of_sorted_sets() {
    let pack = |set: &BTreeSet<u32>| SortedSet::<8> {
        len: set.len(),
        items: from_fn(|k| *set.iter().nth(k).unwrap_or(&0)),
    };
    for_inputs(
        |random, _| (1..=8).filter(|_| random.u8(..8) > 0).collect(),
        |sets: &[BTreeSet<u32>]| {
            let common = sets.iter().fold(sets[0].clone(), |common, set| &common & set);
            check(Intersect, &sets.iter().map(pack).collect::<Vec<_>>(), pack(&common));
        },
    );
}

#[derive(Clone, Copy, Debug, PartialEq, Reducible)]
struct TwoDoubles {
    high: f64,
    low: f64,
}

reduce_op! {
    fn two_sum(x: f64, y: f64) -> (f64, f64) {
        let sum = x + y;
        let from_y = sum - x;
        (sum, (x - (sum - from_y)) + (y - from_y))
    }

    op AddTwoDoubles(a: TwoDoubles, b: TwoDoubles) {
        let (sum, error) = two_sum(a.high, b.high);
        let (high, low) = two_sum(sum, error + a.low + b.low);
        TwoDoubles { high, low }
    }
}

#[test]
fn double_double_sum() {
    // Whole numbers below 2^90, whose sums two doubles hold exactly and one does not.
    let split = |exact: i128| {
        let high = exact as f64;
        TwoDoubles { high, low: (exact - high as i128) as f64 }
    };
    for_inputs(
        |random, _| random.i128(-1 << 90..1 << 90),
        |values| {
            let inputs: Vec<_> = values.iter().copied().map(split).collect();
            check(AddTwoDoubles, &inputs, split(values.iter().sum()));
        },
    );
}

/// A fixed-point number in base 2^32, the most significant digit first, worth 2^-64 in the last.
#[derive(Clone, Copy, Debug, PartialEq, Reducible)]
struct Bins([i64; 4]);

/// The power of two that each bin counts.
const BIN_EXPONENTS: [i32; 4] = [32, 0, -32, -64];

reduce_op! {
    fn carried(Bins(mut bins): Bins) -> Bins {
        for k in (1..4).rev() {
            bins[k - 1] += bins[k] >> 32;
            bins[k] &= 0xffff_ffff;
        }
        Bins(bins)
    }

    fn binned(x: f64) -> Bins {
        let bits = x.to_bits();
        let significand = (bits & ((1 << 52) - 1)) | 1 << 52;
        let exponent = (bits >> 52 & 0x7ff) as i32 - 1075;
        let mut bins = [0; 4];
        for k in 0..bins.len() {
            let up = exponent - BIN_EXPONENTS[k];
            let moved = match up {
                0.. => significand.unbounded_shl(up as u32),
                _ => significand.unbounded_shr(up.unsigned_abs()),
            };
            let digit = (moved as u32) as i64;
            bins[k] = if bits >> 63 == 1 { -digit } else { digit };
        }
        carried(Bins(bins))
    }

    #[laws(assume(associative, commutative))]
    op AddBins(a: Bins, b: Bins) {
        carried(Sum.combine(a, b))
    }
}

#[test]
fn binned_sum() {
    let value = |random: &mut Rng, _| f64::from(random.i32(..)) * 2f64.powi(random.i32(-64..20));
    for_inputs(value, |values| {
        let exact: i128 = values.iter().map(|x| (x * 2f64.powi(64)) as i128).sum();
        let digit =
            |k: usize| (exact >> (96 - 32 * k)) as i64 & if k == 0 { -1 } else { 0xffff_ffff };
        let inputs: Vec<_> = values.iter().copied().map(binned).collect();
        check(AddBins, &inputs, Bins(from_fn(digit)));
    });
}

#[derive(Clone, Copy, Debug, PartialEq, Reducible)]
struct Squares {
    scale: f64,
    sum: f64,
}

reduce_op! {
    op LogAddExp(a: f64, b: f64) {
        let (low, high) = (a.min(b), a.max(b));
        if high.is_infinite() { high } else { high + (1.0 + (low - high).exp()).ln() }
    }

    #[laws(assume(associative, commutative))]
    op AddSquares(a: Squares, b: Squares) {
        let (small, large) = if a.scale < b.scale { (a, b) } else { (b, a) };
        let ratio = small.scale.div_or(large.scale, 0.0);
        Squares { sum: large.sum + small.sum * ratio.powi(2), ..large }
    }

    fn norm(squares: Squares) -> f64 {
        squares.scale * squares.sum.sqrt()
    }
}

#[test]
fn log_sum_exp() {
    for_inputs(
        |random, _| 1000.0 + 8.0 * random.f64(),
        |values| {
            // The bits are libm's on every host, and the value is the textbook's.
            let step = |a: f64, b: f64| a.max(b) + libm::log(1.0 + libm::exp(-(a - b).abs()));
            let expected = values.iter().copied().reduce(step).unwrap();
            let textbook = 1000.0 + values.iter().map(|x| (x - 1000.0).exp()).sum::<f64>().ln();
            assert!((expected - textbook).abs() < 1e-11);
            check(LogAddExp, values, expected);
        },
    );
    check(LogAddExp, &[f64::NEG_INFINITY, f64::NEG_INFINITY, 2.0], 2.0);
}

#[test]
fn scaled_sum_of_squares() {
    // Squaring any of these would overflow.
    let huge = |power: i32| 2f64.powi(900 + power);
    for_inputs(
        |random, _| random.i32(0..10),
        |powers| {
            let inputs: Vec<_> =
                powers.iter().map(|&p| Squares { scale: huge(p), sum: 1.0 }).collect();
            let top = *powers.iter().max().unwrap();
            let sum = f64::from(powers.iter().map(|p| 1 << (2 * p)).sum::<i32>()) / 4f64.powi(top);
            check(AddSquares, &inputs, Squares { scale: huge(top), sum });
        },
    );
    let [three, four] = [3.0, 4.0].map(|x| Squares { scale: x * huge(0), sum: 1.0 });
    assert_eq!(norm(AddSquares.combine(three, four)), 5.0 * huge(0));
}

#[derive(Clone, Copy, Debug, PartialEq, Reducible)]
struct Segment {
    starts: bool,
    sum: i64,
}

reduce_op! {
    #[laws(associative)]
    op Segmented(a: Segment, b: Segment) {
        Segment { starts: a.starts | b.starts, sum: if b.starts { b.sum } else { a.sum + b.sum } }
    }

    #[laws(associative)]
    op MatMul(a: [[i32; 3]; 3], b: [[i32; 3]; 3]) {
        let mut product = [[0; 3]; 3];
        for i in 0..3 {
            for j in 0..3 {
                for k in 0..3 {
                    product[i][j] += a[i][k] * b[k][j];
                }
            }
        }
        product
    }
}

#[test]
fn segmented_scan() {
    for_inputs(
        |random, _| Segment { starts: random.u8(..4) == 0, sum: random.i64(-99..99) },
        |all| {
            let start = all.iter().rposition(|segment| segment.starts);
            let sum = all[start.unwrap_or(0)..].iter().map(|segment| segment.sum).sum();
            check(Segmented, all, Segment { starts: start.is_some(), sum });
        },
    );
}

#[test]
fn small_matrix_product() {
    for_inputs(
        |random, _| from_fn(|_| from_fn(|_| random.i32(-1..=1))),
        |matrices: &[[[i32; 3]; 3]]| {
            // Each row of the product is a unit vector, sent through all the matrices.
            let through = |row: [i32; 3], m: &[[i32; 3]; 3]| {
                from_fn(|j| row.iter().zip(m).map(|(x, m_row)| x * m_row[j]).sum())
            };
            let expected = from_fn(|i| matrices.iter().fold(from_fn(|k| (k == i).into()), through));
            check(MatMul, matrices, expected);
        },
    );
}
