//! A step transposes a square matrix, of which each rank holds some rows, and adds one to every element. The
//! elements start distinct, so the check knows each of them after any number of steps.

mod ours;

use std::ops::Range;

use reducible::Comm;
use reducible_examples::share;

use crate::application::{Problem, Program};
use crate::twin::Input;

pub struct Matrix {
    side: usize,
    rows: Range<usize>,
    start: Vec<f64>,
}

fn after(steps: usize, side: usize, rows: Range<usize>) -> impl Iterator<Item = f64> {
    let [down, across] = if steps.is_multiple_of(2) { [side, 1] } else { [1, side] };
    rows.flat_map(move |row| {
        (0..side).map(move |column| (row * down + column * across + steps) as f64)
    })
}

impl Problem for Matrix {
    type Value = f64;

    fn new(side: usize, rank: usize, ranks: usize) -> Self {
        let rows = share(side, rank, ranks);
        Self { side, start: after(0, side, rows.clone()).collect(), rows }
    }

    fn ours<'a>(&'a self, world: &'a Comm) -> reducible::Result<impl Program<f64> + 'a> {
        ours::Transposer::new(world, self)
    }

    fn input(&self) -> Input<'_> {
        Input::new(&[self.side]).with(&self.start)
    }

    fn is_right(&self, answer: &[f64], steps: usize) -> bool {
        after(steps, self.side, self.rows.clone()).eq(answer.iter().copied())
    }
}
