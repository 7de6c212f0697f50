//! The code of the book's page on the op language.

// ANCHOR: first
use reducible::{Op, Reducible, reduce_op};

#[derive(Clone, Copy, Debug, PartialEq, Reducible)]
struct Bid {
    votes: u32,
    rank: u32,
    position: [f64; 3],
}

reduce_op! {
    /// The most votes win, and then the lowest rank.
    #[laws(associative)]
    op Elect(a: Bid, b: Bid) {
        if b.votes > a.votes || (b.votes == a.votes && b.rank < a.rank) { b } else { a }
    }
}
// ANCHOR_END: first

#[test]
fn first() {
    let a = Bid { votes: 4, rank: 2, position: [0.0; 3] };
    let b = Bid { votes: 4, rank: 1, position: [1.0; 3] };
    assert_eq!(Elect.combine(a, b), b);
}

// ANCHOR: parameters
reduce_op! {
    op AddScaled<T: reducible::Real> { alpha: T } (y: T, x: T) { y + alpha * x }

    #[laws(associative, commutative)]
    op Capped { cap: u32 } (a: u32, b: u32) { a.max(b).min(cap) }
}

#[test]
fn parameters() {
    assert_eq!(AddScaled { alpha: 0.5 }.combine(1.0, 4.0), 3.0);
    assert_eq!(Capped { cap: 15 }.combine(10, 20), 15);
}
// ANCHOR_END: parameters

// ANCHOR: rows
reduce_op! {
    /// Merges two ascending sets, which are filled up with `u32::MAX`, and keeps the least members.
    #[laws(assume(associative, commutative))]
    op Union(a: [u32], b: [u32]) {
        let (mut out, mut i, mut j) = (a, 0, 0);
        for k in 0..out.len() {
            let (x, y) = (a.get_or(i, u32::MAX), b.get_or(j, u32::MAX));
            out[k] = x.min(y);
            i += (x <= y) as usize;
            j += (y <= x) as usize;
        }
        out
    }
}

#[test]
fn rows() -> reducible::Result<()> {
    let mut two_sets = [1, 4, 9, 5, 6, 7];
    reducible::reduce_local(&mut two_sets, &[2, 4, 8, 0, 6, 8], Union.rows(3))?;
    assert_eq!(two_sets, [1, 2, 4, 0, 5, 6]);
    Ok(())
}
// ANCHOR_END: rows

// ANCHOR: helpers
mod divisors {
    reducible::reduce_op! {
        pub fn gcd(mut x: u64, mut y: u64) -> u64 {
            // Euclid needs at most 93 steps on 64 bits.
            for _ in 0..93 {
                if y == 0 {
                    break;
                }
                (x, y) = (y, x % y);
            }
            x
        }
    }
}

use divisors::gcd;

reduce_op! {
    #[laws(assume(associative, commutative))]
    op Lcm(a: u64, b: u64) {
        a.div_or(gcd(a, b), 0) * b
    }
}
// ANCHOR_END: helpers

#[test]
fn helpers() {
    assert_eq!((Lcm.combine(4, 6), Lcm.combine(0, 0), gcd(4, 6)), (12, 0, 2));
}

#[test]
fn generic() {
    // ANCHOR: generic
    use reducible::{Quad, Real};

    reduce_op! {
        op Smooth<T: Real, const N: usize>(mut a: [T; N], b: [T; N]) {
            for i in 0..N {
                a[i] = 0.9 * a[i] + 0.1 * b[i];
            }
            a
        }
    }

    assert_eq!(Smooth.combine([10.0f32, 0.0], [0.0, 10.0]), [9.0, 1.0]);
    assert_eq!(Smooth.combine([Quad::ZERO], [Quad::ONE]), [Quad::ONE / Quad::from(10)]);
    // ANCHOR_END: generic
}

// ANCHOR: cursors
reduce_op! {
    /// The `K` largest of two arrays, each in descending order.
    #[laws(assume(associative, commutative))]
    op Largest<const K: usize>(a: [i32; K], b: [i32; K]) {
        let (mut top, mut from_a, mut from_b) = (a, 0, 0);
        for k in 0..K {
            let (x, y) = (a.get_or(from_a, i32::MIN), b.get_or(from_b, i32::MIN));
            top[k] = x.max(y);
            if x >= y { from_a += 1 } else { from_b += 1 }
        }
        top
    }
}
// ANCHOR_END: cursors

#[test]
fn cursors() {
    assert_eq!(Largest.combine([9, 4, 1], [7, 5, 2]), [9, 7, 5]);
}
