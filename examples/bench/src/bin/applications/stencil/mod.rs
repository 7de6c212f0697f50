//! A wave runs along a channel that has four fixed walls and periodic ends, by leapfrog steps of the
//! seven-point stencil. Each rank holds a slab of planes. The scheme carries this wave exactly, which gives
//! the check.

mod ours;

use std::f64::consts::{PI, TAU};
use std::ops::Range;

use reducible::Comm;
use reducible_examples::share;

use crate::application::{Problem, Program};
use crate::twin::Input;

/// The square of the cells that the wave crosses in a step. Up to a third is stable.
const COURANT2: f64 = 0.25;

pub struct Wave {
    side: usize,
    length: usize,
    planes: Range<usize>,
    /// The slab at steps -1 and 0. A plane includes the walls, and a ghost plane lies at each end.
    start: [Vec<f64>; 2],
}

impl Wave {
    /// The slab at some step, with zeros for its ghosts.
    fn at(&self, step: f64) -> Vec<f64> {
        let (along, across) = (TAU / self.length as f64, PI / (self.side + 1) as f64);
        let squares = (along / 2.0).sin().powi(2) + 2.0 * (across / 2.0).sin().powi(2);
        let frequency = 2.0 * (COURANT2 * squares).sqrt().asin();
        let width = self.side + 2;
        let mut profile = vec![0.0; width];
        (1..=self.side).for_each(|at| profile[at] = (across * at as f64).sin());
        let mut slab = vec![0.0; (self.planes.len() + 2) * width * width];
        for (plane, cells) in self.planes.clone().zip(slab.chunks_mut(width * width).skip(1)) {
            let height = (along * plane as f64 - frequency * step).cos();
            for (row, y) in cells.chunks_mut(width).zip(&profile) {
                row.iter_mut().zip(&profile).for_each(|(cell, z)| *cell = height * y * z);
            }
        }
        slab
    }
}

impl Problem for Wave {
    type Value = f64;

    fn new(side: usize, rank: usize, ranks: usize) -> Self {
        // Every rank needs a plane.
        let length = side.max(ranks);
        let wave =
            Self { side, length, planes: share(length, rank, ranks), start: [vec![], vec![]] };
        Self { start: [wave.at(-1.0), wave.at(0.0)], ..wave }
    }

    fn ours<'a>(&'a self, world: &'a Comm) -> reducible::Result<impl Program<f64> + 'a> {
        Ok(ours::Slab::new(world, self))
    }

    fn input(&self) -> Input<'_> {
        Input::new(&[self.side + 2, self.planes.len()]).with(&self.start[0]).with(&self.start[1])
    }

    fn is_right(&self, answer: &[f64], steps: usize) -> bool {
        let (exact, area) = (self.at(steps as f64), (self.side + 2).pow(2));
        let tolerance = 1e-13 * (steps + 10) as f64;
        answer.len() == exact.len()
            && (area..exact.len() - area).all(|at| (answer[at] - exact[at]).abs() < tolerance)
    }
}
