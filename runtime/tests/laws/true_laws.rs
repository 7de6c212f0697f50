//! Laws whose proofs need more than regrouping: facts about constants, widths and whole arrays.

use reducible::Law::{Exact, UpToRounding};
use reducible::*;

use crate::proved::check;

#[derive(Clone, Copy, Debug, PartialEq, Reducible)]
struct Count {
    count: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Reducible)]
struct Item {
    id: u32,
    weight: f32,
}

const SHIFT: u32 = 8;
const RANKS: [u8; 4] = [2, 0, 3, 1];

reduce_op! {
    #[laws(associative, commutative, identity = Count { count: 0 })]
    op SkipEmpty(a: Count, b: Count) {
        if b.count == 0 { a } else { Count { count: a.count.saturating_add(b.count) } }
    }

    #[laws(commutative)]
    op Halves(a: u32, b: u32) { (a >> 1) + (b >> 1) }

    #[laws(commutative)]
    op Floored(a: f64, b: f64) { (a + b).floor() }

    #[laws(commutative)]
    op Length(a: f64, b: f64) { (a.powi(2) + b.powi(2)).sqrt() }

    #[laws(commutative)]
    op Mixed(a: u64, b: u64) { a.rotate_left(7) ^ b.rotate_left(7) ^ (a as f32).sqrt() as u64 ^ (b as f32).sqrt() as u64 }

    #[laws(associative)]
    op LeastPage(a: Item, b: Item) { if b.id >> 8 < a.id >> 8 { b } else { a } }

    #[laws(associative)]
    op LeastNamedPage(a: Item, b: Item) { if b.id >> SHIFT < a.id >> SHIFT { b } else { a } }

    #[laws(associative)]
    op LeastRank(a: Item, b: Item) { if u32::from(RANKS[b.id as usize % 4]) < u32::from(RANKS[a.id as usize % 4]) { b } else { a } }

    #[laws(associative, commutative)]
    op Capped(a: i16, b: i16) { a.max(b).min(CAP) }

    #[laws(commutative)]
    op SumUnlessZero<const N: usize>(a: [u8; N], b: [u8; N]) {
        let mut sum = a;
        for i in 0..N {
            sum[i] += b[i];
        }
        if sum == [0; N] { [1; N] } else { sum }
    }
}

const CAP: i16 = 100;

#[test]
fn one_function_is_the_same_wherever_it_is_written() {
    check(SkipEmpty, Exact, Exact);
    check(Halves, Law::Unclaimed, Exact);
    check(Floored, Law::Unclaimed, Exact);
    check(Length, Law::Unclaimed, Exact);
    check(Mixed, Law::Unclaimed, Exact);
    check(LeastPage, Exact, Law::Unclaimed);
    check(LeastNamedPage, Exact, Law::Unclaimed);
    check(LeastRank, Exact, Law::Unclaimed);
    check(Capped, Exact, Exact);
    check::<[u8; 2], _>(SumUnlessZero, Law::Unclaimed, Exact);
}

mod remainders {
    use super::*;

    const PRIME: u64 = (1 << 61) - 1;
    const SMALL_PRIME: u64 = 1_000_000_007;

    reduce_op! {
        #[laws(associative, commutative)]
        op Add(a: u32, b: u32) { ((a as u64 + b as u64) % 1_000_000_007) as u32 }

        #[laws(associative, commutative)]
        op AddNamed(a: u32, b: u32) { ((u64::from(a) + u64::from(b)) % SMALL_PRIME) as u32 }

        #[laws(associative, commutative)]
        op Multiply(a: Count, b: Count) {
            Count { count: (a.count as u128 * b.count as u128 % PRIME as u128) as u64 }
        }

        #[laws(associative, commutative)]
        op AddReduced(a: u64, b: u64) { (a % PRIME + b % PRIME) % PRIME }

        #[laws(associative, commutative)]
        op AddSigned(a: i8, b: i8) { (a as i32 + b as i32).rem_euclid(101) as i8 }

        #[laws(associative)]
        op RollingHash(a: [u32; 2], b: [u32; 2]) {
            let [hash, power] = [a[0] as u64 * b[1] as u64 + b[0] as u64, a[1] as u64 * b[1] as u64];
            [(hash % SMALL_PRIME) as u32, (power % SMALL_PRIME) as u32]
        }
    }

    #[test]
    fn arithmetic_that_does_not_wrap_regroups() {
        check(Add, Exact, Exact);
        check(AddNamed, Exact, Exact);
        check(Multiply, Exact, Exact);
        check(AddReduced, Exact, Exact);
        check(AddSigned, Exact, Exact);
        check(RollingHash, Exact, Law::Unclaimed);
    }
}

mod named_identities {
    use super::*;

    #[derive(Clone, Copy, Debug, PartialEq, Reducible)]
    struct Summary {
        count: u64,
        total: f64,
        least: f32,
        greatest: i8,
        valid: bool,
        bins: [u16; 40],
    }

    impl Summary {
        const EMPTY: Self = Self {
            count: 0,
            total: -0.0,
            least: f32::INFINITY,
            greatest: i8::MIN,
            valid: true,
            bins: [0; 40],
        };
    }

    const EMPTY: Count = Count { count: 0 };
    const UNIT: [[i32; 3]; 3] = [[1, 0, 0], [0, 1, 0], [0, 0, 1]];
    const UNSET: u32 = 77;
    const NOTHING: Item = Item { id: UNSET, weight: 0.0 };
    const ORIGIN: Complex<f32> = Complex::new(0.0, 0.0);
    const ONE: Quad = Quad::ONE;

    reduce_op! {
        #[laws(associative, commutative, identity = EMPTY)]
        op Add(a: Count, b: Count) { Count { count: a.count + b.count } }

        #[laws(associative, commutative, identity = Summary::EMPTY)]
        op Merge(mut a: Summary, b: Summary) {
            for i in 0..40 {
                a.bins[i] += b.bins[i];
            }
            Summary {
                count: Sum.combine(a.count, b.count),
                total: a.total + b.total,
                least: Min.combine(a.least, b.least),
                greatest: a.greatest.max(b.greatest),
                valid: a.valid && b.valid,
                bins: a.bins,
            }
        }

        #[laws(associative, identity = UNIT)]
        op Matrix(a: [[i32; 3]; 3], b: [[i32; 3]; 3]) {
            let mut c = [[0; 3]; 3];
            for i in 0..3 {
                for j in 0..3 {
                    for k in 0..3 {
                        c[i][j] += a[i][k] * b[k][j];
                    }
                }
            }
            c
        }

        #[laws(associative, identity = NOTHING)]
        op Latest(a: Item, b: Item) {
            Item { id: if b.id == UNSET { a.id } else { b.id }, weight: a.weight + b.weight }
        }

        #[laws(associative, commutative, identity = ORIGIN)]
        op Shift(a: Complex<f32>, b: Complex<f32>) { a + b }

        #[laws(associative, commutative, identity = ONE)]
        op Scale(a: Quad, b: Quad) { a * b }
    }

    #[test]
    fn rustc_checks_the_value_of_the_constant() {
        check(Add, Exact, Exact);
        check(Merge, UpToRounding, Exact);
        check(Matrix, Exact, Law::Unclaimed);
        check(Latest, UpToRounding, Law::Unclaimed);
        check(Shift, UpToRounding, Exact);
        check(Scale, UpToRounding, Exact);
        assert_eq!(Merge::identity(), Some(Summary::EMPTY));
    }
}

mod parameters_and_rows {
    use super::*;

    reduce_op! {
        #[laws(associative, commutative)]
        op Capped { cap: u32 } (a: u32, b: u32) { a.max(b).min(cap) }

        #[laws(associative, commutative)]
        op Modular { prime: u64 } (a: u64, b: u64) { (a as u128 + b as u128).rem_or(prime as u128, 0) as u64 }

        #[laws(associative, commutative, identity = 0)]
        op Twisted<T: Integer> { twist: T } (a: T, b: T) { a + b + twist * a * b }

        #[laws(associative)]
        op NearestTo { x: f64 } (a: (f64, u8), b: (f64, u8)) {
            if ((b.0 - x).powi(2), b.1).wins_min(((a.0 - x).powi(2), a.1)) { b } else { a }
        }

        #[laws(associative, commutative)]
        op AddRows<T: Number>(mut a: [T], b: [T]) {
            for i in 0..a.len() {
                a[i] += b[i];
            }
            a
        }

        #[laws(associative, commutative)]
        op CappedRows { cap: u8 } (a: [u8], b: [u8]) {
            let mut out = [0; a.len()];
            for i in 0..b.len() {
                out[i] = a[i].max(b[i]).min(cap);
            }
            out
        }

        #[laws(associative)]
        op ByFirst(a: [Item], b: [Item]) { if b[0].id < a[0].id { b } else { a } }
    }

    #[test]
    fn laws_hold_for_every_value_and_width() {
        for value in [0, 1, 7, u32::MAX] {
            check(Capped { cap: value }, Exact, Exact);
            check(Modular { prime: u64::from(value) * u64::from(value) }, Exact, Exact);
            check(Twisted { twist: value }, Exact, Exact);
            check(NearestTo { x: value.into() }, Exact, Law::Unclaimed);
            check::<[u8; 3], _>(CappedRows { cap: value as u8 }, Exact, Exact);
        }
        check::<[i8; 1], _>(AddRows, Exact, Exact);
        check::<[f32; 4], _>(AddRows, UpToRounding, Exact);
        check::<[Item; 2], _>(ByFirst, Exact, Law::Unclaimed);
    }
}

#[cfg(feature = "half")]
mod halves {
    use half::{bf16, f16};

    use super::*;

    reduce_op! {
        #[laws(associative, commutative, identity = f16::NEG_INFINITY)]
        op Larger(a: f16, b: f16) { if b.wins_max(a) { b } else { a } }

        #[laws(associative, commutative, identity = bf16::ONE)]
        op Times(a: bf16, b: bf16) { a * b }
    }

    #[test]
    fn halves_are_ordered_and_have_their_constants() {
        check(Larger, Exact, Exact);
        assert_eq!(Times::LAWS, Laws { associative: UpToRounding, commutative: Exact });
    }
}
