//! Ops on rows, whose width is known only at run time.

use reducible::{Error, Lock, Number, Op, Real, Selection, reduce_local, reduce_op};

use crate::routes::layouts;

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

    /// Every item of the result depends on where its row starts and ends.
    pub op Churn { factor: u64 } (mut a: [u64], b: [u64]) {
        let mut carried = a[a.len() - 1];
        for i in 0..a.len() {
            carried = carried * factor + a[i] * 5 + b[a.len() - 1 - i];
            a[i] = carried;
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

pub const CHURN: Churn = Churn { factor: 3 };

/// What [`CHURN`] does to each row, in plain Rust.
pub fn churned(a: &[u64], b: &[u64], width: usize) -> Vec<u64> {
    let row = |(a, b): (&[u64], &[u64])| {
        let step = |carried: &mut u64, (x, y): (&u64, &u64)| {
            *carried = carried.wrapping_mul(3).wrapping_add(x.wrapping_mul(5)).wrapping_add(*y);
            Some(*carried)
        };
        Vec::from_iter(a.iter().zip(b.iter().rev()).scan(a[width - 1], step))
    };
    a.chunks(width).zip(b.chunks(width)).flat_map(row).collect()
}

pub fn random(seed: usize, len: usize) -> Vec<u64> {
    let mut rng = fastrand::Rng::with_seed(seed as u64);
    (0..len).map(|_| rng.u64(..)).collect()
}

#[test]
fn an_accumulate_keeps_rows_whole() {
    // The last rows are longer than a step under one lock, and than a message.
    for (width, rows) in [(1, 3), (3, 2), (7, 60_000), (5000, 9), (40_001, 2)] {
        let len = width * rows;
        let (evens, odds) =
            (Selection::strided(0, len, 2).unwrap(), Selection::strided(1, len, 2).unwrap());
        let listed = Selection::indexed(Vec::from_iter(odds.places())).unwrap();
        let start = random(9, 2 * len + 1);
        for job in layouts() {
            job.threads(2, |world| {
                let (mine, mut met) = (random(world.rank(), len), vec![0; len]);
                let spread: Vec<_> = mine.iter().flat_map(|&it| [it, 0]).collect();
                let (other, view) = (1 - world.rank(), evens.of(&spread[..]));
                let (op, theirs) = (CHURN.rows(width), random(other, len));
                let mut window = world.window(start.clone())?;
                window.fence(|epoch| epoch.accumulate(&view, other, 1, op))?;
                let mut wanted = start.clone();
                wanted[1..=len].copy_from_slice(&churned(&start[1..=len], &theirs, width));
                assert!(window.local()?[..] == wanted, "a run, width {width}");

                for places in [&evens, &listed] {
                    window.local_mut()?.copy_from_slice(&start);
                    world.barrier()?;
                    window.lock(Lock::Shared, other, |epoch| {
                        epoch.get_accumulate(&mine, &mut met, other, places, op)
                    })?;
                    world.barrier()?;
                    let (before, mut wanted): (Vec<_>, _) =
                        (places.places().map(|at| start[at]).collect(), start.clone());
                    places
                        .places()
                        .zip(churned(&before, &theirs, width))
                        .for_each(|(at, it)| wanted[at] = it);
                    assert!(
                        met == before && window.local()?[..] == wanted,
                        "places, width {width}"
                    );
                }
                Ok(())
            })
            .unwrap();
        }
    }
}

#[test]
fn a_broken_row_is_refused() {
    let refused = |outcome: reducible::Result<()>, cause: &str| {
        assert!(
            matches!(&outcome, Err(error @ Error::InvalidArgument(_)) if error.to_string().contains(cause)),
            "{outcome:?}"
        );
    };
    for (width, cause) in [
        (4, "6 elements are no whole number of rows of 4"),
        (0, "not 0"),
        (usize::MAX, "1 to 2^31"),
    ] {
        let op = CHURN.rows(width);
        refused(reduce_local(&mut [0; 6], &[0; 6], op), cause);
        for job in layouts() {
            job.threads(2, |world| {
                let (mut window, other) = (world.window(vec![0; 8])?, 1 - world.rank());
                refused(window.fence(|epoch| epoch.accumulate(&[0; 6], other, 0, op)), cause);
                refused(window.lock_all(|epoch| epoch.accumulate(&[0; 6], other, 0, op)), cause);
                Ok(())
            })
            .unwrap();
        }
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
