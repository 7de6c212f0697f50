//! Indices, divisors and loop bounds that the language proves, and the total forms for the rest.

use reducible::{Reducible, reduce_op};

#[derive(Clone, Copy, Reducible)]
enum Phase {
    Solid,
    Liquid,
    Gas,
}

#[derive(Clone, Copy, Reducible)]
struct Sample {
    phase: Phase,
    byte: u8,
    bins: [u16; 5],
}

const BITS_SET: [u32; 256] = {
    let (mut table, mut byte) = ([0; 256], 0);
    while byte < 256 {
        table[byte] = byte.count_ones();
        byte += 1;
    }
    table
};
const TENS: [i32; 8] = [0, 10, 20, 30, 40, 50, 60, 70];

reduce_op! {
    fn neighbours<const N: usize>(x: [i32; N]) -> [i32; N] {
        let mut out = x;
        for i in 0..N {
            if i > 0 {
                out[i] += x[i - 1];
            }
            if i + 1 < N {
                out[i] += x[i + 1];
            }
            out[i] += 100 * x[N - 1 - i] + 1000 * x[(i + 1) % N];
        }
        out
    }

    fn convolve<const N: usize>(x: [i32; N], y: [i32; N]) -> [i32; N] {
        let mut out = [0; N];
        for i in 0..N {
            for j in 0..=i {
                out[i] += x[j] * y[i - j];
            }
        }
        out
    }

    fn sorted<const N: usize>(mut x: [i32; N]) -> [i32; N] {
        for i in 1..N {
            for j in (1..=i).rev() {
                if x[j - 1] <= x[j] {
                    break;
                }
                (x[j - 1], x[j]) = (x[j], x[j - 1]);
            }
        }
        x
    }

    fn second_or_zero<const N: usize>(x: [i32; N]) -> i32 {
        if N > 1 { x[1] } else { 0 }
    }

    fn transposed(x: [i32; 6]) -> [i32; 6] {
        let mut out = x;
        for row in 0..2 {
            for column in 0..3 {
                let from = 3 * row + column;
                out[column * 2 + row] = x[from];
            }
        }
        out
    }

    fn lookups(k: i32, n: usize) -> [i32; 8] {
        [
            TENS[(k & 7) as usize],
            TENS[k.rem_euclid(8) as usize],
            TENS[k.clamp(0, 7) as usize],
            TENS[(k as u32 >> 29) as usize],
            TENS[n.min(TENS.len() - 1)],
            TENS[if k < 0 { 1 } else { 2 }],
            if k >= 0 && k < 8 { TENS[k as usize] } else { -1 },
            match n {
                small @ 1..=8 => TENS[small - 1],
                _ => -1,
            },
        ]
    }

    fn by_type(sample: Sample) -> u32 {
        let mut total = BITS_SET[sample.byte as usize] + [100, 200, 300][sample.phase as usize];
        for i in 0..sample.bins.len() {
            total += sample.bins[i] as u32;
        }
        total
    }

    fn by_width(byte: u8) -> i32 {
        [8, 7, 6, 5, 4, 3, 2, 1, 0][byte.leading_zeros() as usize]
    }

    fn quotients(x: i64, y: i64, count: u8) -> [i64; 4] {
        let mut harmonic = 0;
        for k in 0..count {
            harmonic += x / (k as i64 + 1);
        }
        [harmonic, x / y.max(1), if y != 0 { x / y } else { 0 }, x % TENS.len() as i64]
    }

    fn total_forms(mut x: [i32; 3], at: usize) -> ([i32; 3], i32) {
        x.set_or_skip(at, x.get_or(at + 1, -1));
        (x, TENS.get_or(at, -2))
    }
}

#[test]
fn loop_counters_and_guards_bound_an_index() {
    assert_eq!(neighbours([1, 2, 3]), [2303, 3206, 1105]);
    assert_eq!((neighbours([1]), neighbours([])), ([1101], []));
    assert_eq!(convolve([1, 2, 3], [4, 5, 6]), [4, 13, 28]);
    assert_eq!((sorted([3, 1, 4, 1, 0]), sorted([7])), ([0, 1, 1, 3, 4], [7]));
    assert_eq!((second_or_zero([5, 6]), second_or_zero([5])), (6, 0));
    assert_eq!(transposed([1, 2, 3, 4, 5, 6]), [1, 4, 2, 5, 3, 6]);
}

#[test]
fn masks_remainders_clamps_and_types_bound_an_index() {
    assert_eq!(lookups(-3, 99), [50, 50, 0, 70, 70, 10, -1, -1]);
    assert_eq!(lookups(6, 3), [60, 60, 60, 0, 30, 20, 60, 20]);
    assert_eq!([0, 5, 255].map(by_width), [0, 3, 8]);
    for (phase, expected) in [(Phase::Solid, 123), (Phase::Liquid, 223), (Phase::Gas, 323)] {
        assert_eq!(by_type(Sample { phase, byte: 255, bins: [1, 2, 3, 4, 5] }), expected);
    }
}

#[test]
fn a_divisor_is_proved_like_an_index() {
    assert_eq!(quotients(12, -4, 3), [22, 12, -3, 4]);
    assert_eq!(quotients(12, 0, 0), [0, 12, 0, 4]);
    assert_eq!(quotients(i64::MIN, -1, 0), [0, i64::MIN, i64::MIN, 0]);
}

#[test]
fn total_forms_take_any_index() {
    assert_eq!(total_forms([1, 2, 3], 0), ([2, 2, 3], 0));
    assert_eq!(total_forms([1, 2, 3], 2), ([1, 2, -1], 20));
    assert_eq!(total_forms([1, 2, 3], usize::MAX), ([1, 2, 3], -2));
}
