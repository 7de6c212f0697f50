//! Particles drift over a periodic square, of which each rank holds some rows. A step moves them, hands those
//! that leave to the next rank, and deposits each one's charge on the four corners of its cell, in quad.
//!
//! Positions and charges are short binary fractions, so the sums are exact in quad, though not in `f64`. The
//! check repeats them in integers.

mod ours;

use std::ops::Range;

use reducible::{Comm, Quad, Reducible};
use reducible_examples::{random_at, share};

use crate::application::{Problem, Program};
use crate::twin::Input;

const PARTICLES_IN_A_CELL: usize = 4;
/// Positions and velocities are multiples of one over this.
const TICKS: i64 = 1 << 12;
/// Charges are multiples of one over this.
const QUANTA: f64 = (1u64 << 60) as f64;

#[derive(Clone, Copy, Reducible)]
#[repr(C)]
struct Particle {
    /// The row, and then the column.
    position: [f64; 2],
    velocity: [f64; 2],
    charge: f64,
}

pub struct Cloud {
    /// The rows and the columns of the whole grid.
    shape: [usize; 2],
    rows: Range<usize>,
    start: Vec<Particle>,
}

pub fn count(side: usize) -> usize {
    PARTICLES_IN_A_CELL * side * side
}

/// Each particle's position and velocity in ticks, and its charge in quanta. None crosses a whole cell in a step.
fn all_after(steps: usize, shape: [usize; 2]) -> impl Iterator<Item = ([i64; 2], [i64; 2], i64)> {
    (0..count(shape[1])).map(move |index| {
        let mut random = random_at(3, index);
        let velocity = [(); 2].map(|()| random.i64(1 - TICKS..TICKS));
        let position = [0, 1].map(|axis| {
            let period = shape[axis] as i64 * TICKS;
            (random.i64(0..period) + velocity[axis] * steps as i64).rem_euclid(period)
        });
        (position, velocity, random.i64(-1 << 20..1 << 20) << random.u32(0..40))
    })
}

impl Problem for Cloud {
    type Value = Quad;

    fn new(side: usize, rank: usize, ranks: usize) -> Self {
        // Every rank needs a row.
        let shape = [side.max(ranks), side];
        let (rows, cells) = (share(shape[0], rank, ranks), |ticks| ticks as f64 / TICKS as f64);
        let all = all_after(0, shape).map(|(position, velocity, charge)| Particle {
            position: position.map(cells),
            velocity: velocity.map(cells),
            charge: charge as f64 / QUANTA,
        });
        let start =
            all.filter(|particle| rows.contains(&(particle.position[0] as usize))).collect();
        Self { shape, rows, start }
    }

    fn ours<'a>(&'a self, world: &'a Comm) -> reducible::Result<impl Program<Quad> + 'a> {
        ours::Strip::new(world, self)
    }

    fn input(&self) -> Input<'_> {
        let [height, width] = self.shape;
        Input::new(&[height, width, self.start.len(), count(width)]).with(&self.start)
    }

    fn is_right(&self, answer: &[Quad], steps: usize) -> bool {
        let [height, width] = self.shape;
        let mut sums = vec![0_i128; height * width];
        for (position, _, charge) in all_after(steps, self.shape) {
            let [rows, columns] = position.map(|ticks| {
                let (cell, inside) = ((ticks / TICKS) as usize, ticks % TICKS);
                [(cell, TICKS - inside), (cell + 1, inside)]
            });
            for (row, down) in rows {
                for (column, across) in columns {
                    sums[row % height * width + column % width] +=
                        i128::from(charge) * i128::from(down * across);
                }
            }
        }
        let unit = Quad::from(1.0 / (QUANTA * (TICKS * TICKS) as f64));
        let own = &sums[self.rows.start * width..self.rows.end * width];
        own.iter().map(|&sum| Quad::from_i128(sum) * unit).eq(answer.iter().copied())
    }
}
