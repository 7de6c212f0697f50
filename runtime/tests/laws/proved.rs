//! Ops whose laws are proved. Each must compile, record the right strength, and pass a test of them.

use reducible::Law::{Assumed, Exact, Unclaimed, UpToRounding};
use reducible::*;

#[track_caller]
pub fn check<T: Reducible + std::fmt::Debug, O: Op<T>>(op: O, associative: Law, commutative: Law) {
    assert_eq!(O::LAWS, Laws { associative, commutative });
    assert_laws(op);
}

#[derive(Clone, Copy, Debug, PartialEq, Reducible)]
struct Pair<A, B = A> {
    x: A,
    y: B,
}

#[derive(Clone, Copy, Debug, PartialEq, Reducible)]
struct Wrapper(u16, bool);

mod polynomials {
    use super::*;

    reduce_op! {
        #[laws(associative, identity = Pair { x: 1, y: 0 })]
        op Then<T: Number>(a: Pair<T>, b: Pair<T>) { Pair { x: b.x * a.x, y: b.x * a.y + b.y } }

        #[laws(associative, commutative, identity = 0)]
        op Either(a: u8, b: u8) { 1 - (1 - a) * (1 - b) }

        #[laws(associative, commutative, identity = Pair { x: T::ZERO, y: T::ONE })]
        op SumAndProduct<T: Number>(a: Pair<T>, b: Pair<T>) { Pair { x: a.x + b.x, y: b.y * a.y } }

        #[laws(associative, commutative, identity = -1.0)]
        op OneMore(a: f64, b: f64) { a + 1.0 + b }

        #[laws(associative, identity = [[1, 0, 0], [0, 1, 0], [0, 0, 1]])]
        op Matrix(a: [[i32; 3]; 3], b: [[i32; 3]; 3]) {
            let mut c = [[0; 3]; 3];
            for i in 0..3 {
                for j in (0..3).rev() {
                    for k in 0..3 {
                        c[i][j] += a[i][k] * b[k][j];
                    }
                }
            }
            c
        }

        #[laws(associative, commutative, identity = [0, !0, 0])]
        op Bits([p, q, r]: [u64; 3], [s, t, u]: [u64; 3]) { [p | s, !(!q | !t), (r | u) & !(r & u)] }

        #[laws(associative, commutative, identity = Wrapper(0, false))]
        op Saturating(a: Wrapper, b: Wrapper) { Wrapper(a.0.saturating_add(b.0), a.1 || b.1) }

        #[laws(associative)]
        op Segmented(a: Pair<bool, f32>, b: Pair<bool, f32>) {
            if b.x { b } else { Pair { y: a.y + b.y, ..a } }
        }
    }

    #[test]
    fn integers_are_exact_and_floats_round() {
        check::<Pair<i64>, _>(Then, Exact, Unclaimed);
        check(Either, Exact, Exact);
        check::<Pair<u8>, _>(SumAndProduct, Exact, Exact);
        check::<Pair<Quad>, _>(SumAndProduct, UpToRounding, Exact);
        assert_eq!(<SumAndProduct as Op<Pair<Complex<f64>>>>::LAWS.associative, UpToRounding);
        check(OneMore, UpToRounding, UpToRounding);
        check(Matrix, Exact, Unclaimed);
        check(Bits, Exact, Exact);
        check(Saturating, Exact, Exact);
        check(Segmented, UpToRounding, Unclaimed);
    }
}

mod selection {
    use super::*;

    const UNSET: i32 = -1;
    const CONFLICT: i32 = -2;

    #[derive(Clone, Copy, Debug, PartialEq, Reducible)]
    struct Vote {
        score: f64,
        weight: f32,
        rank: u32,
        payload: [f32; 2],
    }

    #[derive(Clone, Copy, Debug, PartialEq, Reducible)]
    enum Status {
        Fine,
        Warned,
        Failed,
    }

    reduce_op! {
        #[laws(associative)]
        op Best(a: Vote, b: Vote) {
            if a.score.total_ne(b.score) {
                return if a.score.total_gt(b.score) { a } else { b };
            }
            if a.weight.total_ne(b.weight) {
                return if a.weight.total_lt(b.weight) { a } else { b };
            }
            if b.rank < a.rank { b } else { a }
        }

        #[laws(associative, commutative, identity = Pair { x: i32::MIN, y: u8::MAX })]
        op ArgMax(a: Pair<i32, u8>, b: Pair<i32, u8>) {
            if a.x > b.x || a.x == b.x && a.y < b.y { a } else { b }
        }

        #[laws(associative, commutative)]
        op CountMaxima(a: Pair<i8, u64>, b: Pair<i8, u64>) {
            let x = a.x.max(b.x);
            Pair { x, y: (if a.x == x { a.y } else { 0 }) + if b.x == x { b.y } else { 0 } }
        }

        #[laws(associative, identity = f64::NEG_INFINITY)]
        op NanWins(a: f64, b: f64) { if a.is_nan() || a > b { a } else { b } }

        #[laws(associative, commutative)]
        op Largest<T: Number>(a: T, b: T) { a.max(b) }

        #[laws(associative, commutative)]
        op MaxNorm(a: f64, b: f64) { a.abs().max(b.abs()) }

        #[laws(associative, commutative, identity = Pair { x: f32::INFINITY, y: 0 })]
        op Bounds(a: Pair<f32, u64>, b: Pair<f32, u64>) { Pair { x: a.x.min(b.x), y: a.y.max(b.y) } }

        #[laws(associative, identity = f64::NAN)]
        op LastValid(a: f64, b: f64) { if b.is_nan() { a } else { b } }

        #[laws(associative, commutative, identity = UNSET)]
        op Label(a: i32, b: i32) {
            match (a, b) {
                (UNSET, other) | (other, UNSET) => other,
                _ if a == b => a,
                _ => CONFLICT,
            }
        }

        #[laws(associative, commutative)]
        op Worst(a: Status, b: Status) {
            match (a, b) {
                (Status::Failed, _) | (_, Status::Failed) => Status::Failed,
                (Status::Warned, _) | (_, Status::Warned) => Status::Warned,
                _ => Status::Fine,
            }
        }
    }

    #[test]
    fn choices_are_exact() {
        check(Best, Exact, Unclaimed);
        check(ArgMax, Exact, Exact);
        check(CountMaxima, Exact, Exact);
        check(NanWins, Exact, Unclaimed);
        check::<f32, _>(Largest, Exact, Exact);
        check::<Complex<f64>, _>(Largest, Exact, Exact);
        check(MaxNorm, Exact, Exact);
        check(Bounds, Exact, Exact);
        check(LastValid, Exact, Unclaimed);
        check(Label, Exact, Exact);
        check(Worst, Exact, Exact);
    }
}

mod structure {
    use super::*;

    const DIMENSIONS: usize = 3;
    type Corners = Pair<[f64; DIMENSIONS]>;

    reduce_op! {
        #[laws(assume(associative), commutative)]
        op Hypot(a: f64, b: f64) { a.hypot(b) }
    }

    reduce_op! {
        #[laws(associative, commutative, identity = [T::ZERO; N])]
        op Vector<T: Number, const N: usize>(a: [T; N], b: [T; N]) { added(a, b) }

        fn added<U: Number, const M: usize>(mut sum: [U; M], other: [U; M]) -> [U; M] {
            for i in 0..M {
                sum[i] += other[i];
            }
            sum
        }

        #[laws(associative, commutative)]
        op Grid<const R: usize, const C: usize>(a: [[u8; C]; R], b: [[u8; C]; R]) {
            let mut out = [[0; C]; R];
            for i in 0..R {
                for j in 0..C {
                    out[i][j] = if a[i][j] < b[i][j] { a[i][j] } else { b[i][j] };
                }
            }
            out
        }

        #[laws(associative, commutative)]
        op Histogram(mut a: [u32; 1000], b: [u32; 1000]) {
            for i in 0..1000 {
                a[i] += b[i];
            }
            a
        }

        #[laws(associative, commutative)]
        op Hull(mut a: Corners, b: Corners) {
            for i in 0..DIMENSIONS {
                a.x[i] = a.x[i].min(b.x[i]);
                a.y[i] = a.y[i].max(b.y[i]);
            }
            a
        }

        #[laws(associative, commutative)]
        op Lexicographic(a: [i8; 3], b: [i8; 3]) {
            let mut winner = a;
            for i in 0..3 {
                if a[i] == b[i] {
                    continue;
                }
                if b[i] > a[i] {
                    winner = b;
                }
                break;
            }
            winner
        }

        #[laws(associative, commutative)]
        op Nested(a: Pair<Corners, [i16; 2]>, b: Pair<Corners, [i16; 2]>) {
            Pair { x: Hull.combine(a.x, b.x), y: Vector.combine(a.y, b.y) }
        }

        #[laws(associative, commutative, identity = Pair { x: 0.0, y: 1 })]
        op BuiltIn(a: Pair<f64, u8>, b: Pair<f64, u8>) {
            Pair { x: Sum.combine(a.x, b.x), y: Product.combine(b.y, a.y) }
        }

        #[laws(associative, commutative)]
        op Foreign(a: Pair<f64, u8>, b: Pair<f64, u8>) { Pair { x: Hypot.combine(a.x, b.x), y: a.y ^ b.y } }
    }

    #[test]
    fn proofs_pass_through_loops_helpers_and_other_ops() {
        check::<[i8; 5], _>(Vector, Exact, Exact);
        check::<[f32; 2], _>(Vector, UpToRounding, Exact);
        check::<[[u8; 3]; 2], _>(Grid, Exact, Exact);
        assert_eq!(Histogram::LAWS, Laws::EXACT);
        check(Hull, Exact, Exact);
        check(Lexicographic, Exact, Exact);
        check(Nested, Exact, Exact);
        check(BuiltIn, UpToRounding, Exact);
        check(Foreign, Assumed, Exact);
    }
}
