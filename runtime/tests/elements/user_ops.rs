//! The kernels of ops written in the language, for elements of each size that has its own loop.

use std::array::from_fn;

use reducible::*;

use crate::harness::{check, check_all};
use crate::random::{Random, structs, zip};

structs! {
    struct Affine { scale: i64, shift: i64 }

    struct Segment { total: f64, starts: bool }

    struct History { steps: [u32; 200], stale: bool }

    struct Path {
        #[reduce(Then)] map: Affine,
        #[reduce(self::Shift)] recent: [u16; 3],
        #[reduce(Shift)] all: [u32; 150],
        #[reduce(sum)] length: Quad,
    }
}

reduce_op! {
    #[laws(associative, identity = Affine { scale: 1, shift: 0 })]
    op Then(a: Affine, b: Affine) {
        Affine { scale: b.scale * a.scale, shift: b.scale * a.shift + b.shift }
    }

    op Segmented(a: Segment, b: Segment) {
        let total = if b.starts { b.total } else { a.total + b.total };
        Segment { total, starts: a.starts | b.starts }
    }

    /// Each item comes from other positions, so writing one early would spoil a later one.
    op Shift<T: Integer, const N: usize>(a: [T; N], b: [T; N]) {
        let mut shifted = a;
        for i in 0..N {
            shifted[i] = a.get_or(i - 1, T::ONE) - b.get_or(i - 2, T::ZERO);
        }
        shifted
    }

    op Record(a: History, b: History) {
        History { steps: Shift.combine(a.steps, b.steps), stale: b.stale }
    }

    op Unfused(a: f64, b: f64) {
        a * b - b
    }

    op Fused(a: f64, b: f64) {
        a.mul_add(b, -b)
    }
}

fn then(a: Affine, b: Affine) -> Affine {
    let shift = b.scale.wrapping_mul(a.shift).wrapping_add(b.shift);
    Affine { scale: a.scale.wrapping_mul(b.scale), shift }
}

fn shift<T: num_traits::WrappingSub + From<u8> + Copy, const N: usize>(
    a: [T; N],
    b: [T; N],
) -> [T; N] {
    let back =
        |items: [T; N], at: usize, by, or: u8| at.checked_sub(by).map_or(or.into(), |at| items[at]);
    from_fn(|at| back(a, at, 1, 1).wrapping_sub(&back(b, at, 2, 0)))
}

#[test]
fn small_elements() {
    check_all(Then, then);
    check_all(Segmented, |a: Segment, b| match b.starts {
        true => b,
        false => Segment { total: a.total + b.total, ..a },
    });
    check_all(Shift, shift::<u8, 4>);
}

#[test]
fn wide_and_large_elements() {
    check(Shift, Random::random, shift::<u64, 7>);
    check(Shift, Random::random, shift::<u64, 8>);
    check(Shift, Random::random, shift::<u64, 63>);
    check(Shift, Random::random, shift::<u64, 64>);
    check(Record, History::random, |a, b| History { steps: shift(a.steps, b.steps), ..b });
}

#[test]
fn no_level_changes_the_rounding() {
    check_all(Unfused, |a: f64, b| std::hint::black_box(a * b) - b);
    check_all(Fused, |a: f64, b| libm::fma(a, b, -b));
}

#[test]
fn a_rule_may_name_any_op() {
    let path = |a: Path, b: Path| Path {
        map: then(a.map, b.map),
        recent: shift(a.recent, b.recent),
        all: shift(a.all, b.all),
        length: a.length + b.length,
    };
    check(Fieldwise, Path::random, path);
    assert_eq!(<Fieldwise as Op<Path>>::LAWS, Laws::NONE);

    structs! {
        struct Counted { #[reduce(Then)] map: Affine, #[reduce(sum)] count: u8 }
    }
    let counted = |a: Counted, b: Counted| Counted {
        map: then(a.map, b.map),
        count: a.count.wrapping_add(b.count),
    };
    check_all(Fieldwise, |a: [Counted; 2], b| zip(a, b, counted));
    let laws = <Fieldwise as Op<Counted>>::LAWS;
    assert_eq!(laws, <Then as Op<Affine>>::LAWS);
    assert!(laws.associative.is_claimed() && !laws.commutative.is_claimed());
    assert_eq!(
        Fieldwise::identity(),
        Some(Counted { map: Affine { scale: 1, shift: 0 }, count: 0 })
    );
}
