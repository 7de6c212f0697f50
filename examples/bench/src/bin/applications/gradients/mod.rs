//! Conjugate gradients on a sparse matrix: an implicit step of diffusion in a cube whose conductivity is
//! random. Each rank holds some rows. The right-hand side is made exactly from a known solution, which gives
//! the check. A step is one solve from zero.

mod ours;

use std::ops::Range;

use reducible::{Comm, Real};
use reducible_examples::{random_at, share};

use crate::application::{Problem, Program};
use crate::twin::Input;

pub trait Float: Real + From<f64> {}
impl<T: Real + From<f64>> Float for T {}

/// Compressed sparse rows.
struct Sparse<T> {
    starts: Vec<u32>,
    columns: Vec<u32>,
    values: Vec<T>,
}

/// A rank's rows, split as PETSc splits them.
pub struct System<T> {
    unknowns: usize,
    rows: Range<usize>,
    iterations: usize,
    /// The entries in the columns that this rank owns.
    inner: Sparse<T>,
    /// The other entries, of the rows `outer_rows` alone. A column is an index into `ghosts`.
    outer: Sparse<T>,
    outer_rows: Vec<u32>,
    /// The other ranks' unknowns that these rows use, in rising order.
    ghosts: Vec<usize>,
    right_side: Vec<T>,
}

/// Whole numbers, so that the right-hand side is exact.
fn solution(index: usize) -> f64 {
    random_at(1, index).u8(1..).into()
}

/// A row's columns and values. Conductivities are at most a quarter, so the eigenvalues lie from 1 to 4.
fn entries(side: usize, row: usize) -> Vec<(usize, f64)> {
    let mut entries = Vec::new();
    for (axis, stride) in [1, side, side * side].into_iter().enumerate() {
        let value =
            |low: usize| -f64::from(random_at(2, 3 * low + axis).u32(1..1 << 20)) / 4194304.0;
        let along = row / stride % side;
        entries.extend((along > 0).then(|| (row - stride, value(row - stride))));
        entries.extend((along + 1 < side).then(|| (row + stride, value(row))));
    }
    entries.push((row, 1.0 - entries.iter().map(|entry| entry.1).sum::<f64>()));
    entries.sort_by_key(|entry| entry.0);
    entries
}

/// The error that a solve must reach, as a share of the solution.
fn tolerance<T: Float>() -> f64 {
    0.5_f64.powi(<T as Real>::MANTISSA_DIGITS as i32 - 12)
}

impl<T: Float> Sparse<T> {
    fn new() -> Self {
        Self { starts: vec![0], columns: Vec::new(), values: Vec::new() }
    }

    fn push_row(&mut self, entries: impl Iterator<Item = (usize, f64)>) {
        for (column, value) in entries {
            self.columns.push(column as u32);
            self.values.push(value.into());
        }
        self.starts.push(self.columns.len() as u32);
    }
}

impl<T: Float> Problem for System<T> {
    type Value = T;

    fn new(side: usize, rank: usize, ranks: usize) -> Self {
        let unknowns = side.pow(3);
        let rows = share(unknowns, rank, ranks);
        let columns = rows.clone().flat_map(|row| entries(side, row)).map(|entry| entry.0);
        let mut ghosts: Vec<usize> = columns.filter(|column| !rows.contains(column)).collect();
        ghosts.sort();
        ghosts.dedup();
        let (mut inner, mut outer) = (Sparse::new(), Sparse::new());
        let (mut outer_rows, mut right_side) = (Vec::new(), Vec::new());
        for row in rows.clone() {
            let entries = entries(side, row);
            let product: f64 =
                entries.iter().map(|&(column, value)| value * solution(column)).sum();
            right_side.push(product.into());
            let (own, others): (Vec<_>, Vec<_>) =
                entries.into_iter().partition(|entry| rows.contains(&entry.0));
            inner.push_row(own.into_iter().map(|(column, value)| (column - rows.start, value)));
            if !others.is_empty() {
                let ghost = |column| ghosts.partition_point(|&ghost| ghost < column);
                outer.push_row(others.into_iter().map(|(column, value)| (ghost(column), value)));
                outer_rows.push((row - rows.start) as u32);
            }
        }
        // With a condition number of 4, each iteration divides the error by 3 or more. A fixed count gives
        // every side the same work.
        let iterations = unknowns.min((2.0 / tolerance::<T>()).log(3.0).ceil() as usize);
        Self { unknowns, rows, iterations, inner, outer, outer_rows, ghosts, right_side }
    }

    fn ours<'a>(&'a self, world: &'a Comm) -> reducible::Result<impl Program<T> + 'a> {
        ours::Solver::new(world, self)
    }

    fn input(&self) -> Input<'_> {
        let Self { inner, outer, outer_rows, ghosts, .. } = self;
        let input = Input::new(&[self.unknowns, self.iterations, outer_rows.len(), ghosts.len()]);
        let input = input.with(&inner.starts).with(&inner.columns).with(&inner.values);
        let input = input.with(&outer.starts).with(&outer.columns).with(&outer.values);
        input.with(outer_rows).with(ghosts).with(&self.right_side)
    }

    fn is_right(&self, answer: &[T], _: usize) -> bool {
        let allowed: T = (255.0 * tolerance::<T>()).into();
        let is_near = |(&value, row): (&T, usize)| (value - solution(row).into()).abs() <= allowed;
        answer.len() == self.rows.len() && answer.iter().zip(self.rows.clone()).all(is_near)
    }
}
