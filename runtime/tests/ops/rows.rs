//! Ops on rows, whose width is known only at run time.

use std::collections::BTreeSet;

use reducible::{Number, Op, Real, reduce_op};

use crate::routes::{check_buffers, layouts, three_routes};

reduce_op! {
    fn dot<T: Number>(x: [T], y: [T]) -> T {
        let mut sum = T::ZERO;
        for i in 0..x.len() {
            sum += x[i] * y[i];
        }
        sum
    }

    /// Adds two gradients, less what they have in common.
    op Adasum<T: Real>(mut a: [T], b: [T]) {
        let shared = dot(a, b) / 2;
        let (left, right) = (1 - shared.div_or(dot(a, a), 0), 1 - shared.div_or(dot(b, b), 0));
        for i in 0..a.len() {
            a[i] = left * a[i] + right * b[i];
        }
        a
    }

    /// Keeps the least members of two ascending sets, which are filled up with `u32::MAX`.
    #[laws(assume(associative, commutative))]
    op Union(a: [u32], b: [u32]) {
        let n = a.len();
        let (mut out, mut i, mut j) = ([0; n], 0, 0);
        for k in 0..n {
            let (x, y) = (a.get_or(i, u32::MAX), b.get_or(j, u32::MAX));
            out[k] = x.min(y);
            i += (x <= y) as usize;
            j += (y <= x) as usize;
        }
        out
    }

    /// The R of the QR factorisation of two stacked upper triangles, each a square stored by rows.
    op Stack(mut r: [f64], mut s: [f64]) {
        let n = r.len().isqrt();
        for i in 0..n {
            for j in i..n {
                let (x, y) = (r.get_or(j * n + j, 0), s.get_or(i * n + j, 0));
                let length = x.hypot(y);
                let (cos, sin) = (x.div_or(length, 1), y.div_or(length, 0));
                for k in j..n {
                    let (upper, lower) = (r.get_or(j * n + k, 0), s.get_or(i * n + k, 0));
                    r.set_or_skip(j * n + k, cos * upper + sin * lower);
                    s.set_or_skip(i * n + k, cos * lower - sin * upper);
                }
            }
        }
        r
    }
}

#[test]
fn sorted_sets_merge_on_every_route() {
    let mut rng = fastrand::Rng::with_seed(4);
    let least = |members: BTreeSet<u32>, width| {
        members.into_iter().chain([u32::MAX].repeat(width)).take(width)
    };
    for (width, rows, ranks) in [(1, 5, 2), (6, 40, 5), (333, 100, 3)] {
        let mut set = || {
            Vec::from_iter(least(
                (0..rng.usize(..=width)).map(|_| rng.u32(..3 * width as u32)).collect(),
                width,
            ))
        };
        let inputs: Vec<Vec<_>> =
            (0..ranks).map(|_| (0..rows).flat_map(|_| set()).collect()).collect();
        let members = |row: usize| {
            inputs.iter().flat_map(|all| &all[row * width..][..width]).copied().collect()
        };
        let expected: Vec<_> = (0..rows).flat_map(|row| least(members(row), width)).collect();
        check_buffers(Union.rows(width), &inputs, &expected);
    }
}

#[test]
fn stacked_triangles_keep_their_gram_matrix_on_every_route() {
    let gram = |r: &[f64], n: usize, at: usize| {
        (0..n).map(|k| r[k * n + at / n] * r[k * n + at % n]).sum::<f64>()
    };
    for (n, job) in [1, 4, 23].into_iter().flat_map(|n| layouts().map(|job| (n, job))) {
        let mut rng = fastrand::Rng::with_seed(5);
        let mut entry = |at: usize| if at % n >= at % (n * n) / n { rng.f64() - 0.5 } else { 0.0 };
        let inputs: Vec<Vec<_>> =
            (0..3).map(|_| (0..2 * n * n).map(&mut entry).collect()).collect();
        let all = job
            .threads(3, |world| three_routes(world, &inputs[world.rank()], Stack.rows(n * n)))
            .unwrap();
        for (route, start) in all[0].iter().flat_map(|route| [(route, 0), (route, n * n)]) {
            for at in 0..n * n {
                let wanted: f64 = inputs.iter().map(|input| gram(&input[start..], n, at)).sum();
                assert!((gram(&route[start..], n, at) - wanted).abs() < 1e-13);
                assert!(at % n >= at / n || route[start + at] == 0.0);
            }
        }
    }
}

#[test]
fn adasum_takes_every_route() {
    fn adasum(a: &[f64], b: &[f64]) -> Vec<f64> {
        let dot = |x: &[f64], y: &[f64]| x.iter().zip(y).map(|(x, y)| x * y).sum::<f64>();
        let [left, right] = [a, b].map(|it| 1.0 - dot(a, b) / 2.0 / dot(it, it));
        a.iter().zip(b).map(|(a, b)| left * a + right * b).collect()
    }

    let mut rng = fastrand::Rng::with_seed(6);
    for width in [2, 100, 30_000] {
        let inputs: Vec<Vec<_>> =
            (0..3).map(|_| (0..2 * width).map(|_| rng.f64()).collect()).collect();
        let row = |row| {
            inputs
                .iter()
                .map(|all| all[row * width..][..width].to_vec())
                .reduce(|a, b| adasum(&a, &b))
        };
        check_buffers(
            reducible::Tree(Adasum.rows(width)),
            &inputs,
            &[row(0).unwrap(), row(1).unwrap()].concat(),
        );
    }
}

#[test]
fn an_op_on_rows_works_on_arrays_of_any_length() {
    assert_eq!(Adasum.combine([1.0, 0.0], [0.0, 2.0]), [1.0, 2.0]);
    assert_eq!(Adasum.combine([3.0f32; 5], [3.0; 5]), [3.0; 5]);
    assert_eq!(Union.combine([1, 4, 9], [2, 4, u32::MAX]), [1, 2, 4]);
    assert_eq!(Union.combine([], []), []);
    assert_eq!(Stack.combine([3.0], [4.0]), [5.0]);
}

/// Defines the same body on rows, and on arrays, where it is plain Rust values.
macro_rules! like_arrays {
    ($($test:ident($($a:ident)+, $($b:ident)+) $body:block)*) => {$(
        #[test]
        fn $test() {
            reduce_op! {
                op OnRows($($a)+: [i64], $($b)+: [i64]) $body
                op OnArrays<const N: usize>($($a)+: [i64; N], $($b)+: [i64; N]) $body
            }
            agree::<1>(OnRows, OnArrays);
            agree::<2>(OnRows, OnArrays);
            agree::<37>(OnRows, OnArrays);
        }
    )*};
}

/// Tries each way that the output can coincide with the inputs.
fn agree<const N: usize>(on_rows: impl Op<[i64; N]>, on_arrays: impl Op<[i64; N]>) {
    let mut rng = fastrand::Rng::with_seed(1);
    for [out, left, right] in [[2, 0, 1], [0, 0, 1], [1, 0, 1], [0, 0, 0], [2, 0, 0]] {
        let before = [(); 3].map(|()| [(); 9].map(|()| [(); N].map(|()| rng.i64(-9..9))));
        let (mut after, mut wanted) = (before, before);
        wanted[out] =
            std::array::from_fn(|at| on_arrays.combine(before[left][at], before[right][at]));
        let starts = after.each_mut().map(|run| run.as_mut_ptr());
        // SAFETY: each run has nine elements, and two runs are the same or apart.
        unsafe { on_rows.kernel(starts[out], starts[left], starts[right], 9) };
        assert_eq!(after, wanted, "into {out} from {left} and {right}");
    }
}

like_arrays! {
    a_copy_keeps_its_value(mut a, b) {
        let old = a;
        for i in 0..a.len() {
            a[i] = old[a.len() - 1 - i] - b[(i + 1) % b.len()];
        }
        a
    }

    the_later_operand_can_change(a, mut b) {
        for i in 1..b.len() {
            b[i] += b[i - 1] * a[i];
        }
        if b[0] < a[0] { return a; }
        b
    }

    rows_are_swapped_and_assigned(mut a, mut b) {
        for i in (0..a.len()).rev() {
            if a[i] < b[i] { (a, b) = (b, a); }
            if a[i] == 3 { core::mem::swap(&mut a, &mut b); }
            let mut kept = match b[i] { 0 => a, _ => b };
            kept.swap(0, i);
            a[i / 2] += kept[0];
            b = kept;
        }
        for item in b { a[0] = a[0] * 3 + item; }
        a
    }

    a_test_of_the_width_proves_an_index(a, b) {
        let (mut out, n) = (a, b.len());
        if n > 5 { out[5] = b[n - 6]; }
        for i in 0..n - 1 { out[i + 1] -= a[n - i - 1]; }
        let at = b[0] as usize;
        if at < n { out[at] = 7; }
        out
    }
}

#[test]
fn helpers_make_rows_of_other_items() {
    reduce_op! {
        fn widened(x: [f32]) -> [f64] {
            let mut wide = [0.0; x.len()];
            for i in 0..x.len() { wide[i] = x[i] as f64; }
            wide
        }
    }
    reduce_op! {
        op Project { floor: f64 } (mut a: [f32], b: [f32]) {
            let wide: [f64] = widened(b);
            let length = dot(widened(a), wide).max(floor);
            for i in 0..a.len() { a[i] = (wide[i] * length) as f32; }
            a
        }
    }
    assert_eq!(Project { floor: 0.0 }.combine([2.0, 3.0], [1.0, 2.0]), [8.0, 16.0]);
}
