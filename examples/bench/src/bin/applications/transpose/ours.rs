//! The transpose on our calls. A rank transposes each block, and an alltoall puts it in its place.

use std::ops::Range;

use reducible::{Comm, Result, Selection};
use reducible_examples::share;

use super::Matrix;
use crate::application::Program;

/// The side of a tile that is transposed within the cache.
const TILE: usize = 32;

pub struct Transposer<'a> {
    world: &'a Comm,
    side: usize,
    /// Each rank's rows, which are also the columns of the block for it.
    shares: Vec<Range<usize>>,
    sent: Vec<Selection>,
    received: Vec<Selection>,
    matrix: Vec<f64>,
    next: Vec<f64>,
    outgoing: Vec<f64>,
}

/// Each array comes with the distance between its rows.
fn transpose_block(
    [rows, columns]: [usize; 2],
    (from, from_stride): (&[f64], usize),
    (to, to_stride): (&mut [f64], usize),
) {
    for first_column in (0..columns).step_by(TILE) {
        for first_row in (0..rows).step_by(TILE) {
            let height = TILE.min(rows - first_row);
            for column in first_column..columns.min(first_column + TILE) {
                let from = &from[first_row * from_stride + column..];
                let to = &mut to[column * to_stride + first_row..][..height];
                for (row, to) in to.iter_mut().enumerate() {
                    *to = from[row * from_stride] + 1.0;
                }
            }
        }
    }
}

impl<'a> Transposer<'a> {
    pub fn new(world: &'a Comm, matrix: &Matrix) -> Result<Self> {
        let (side, height) = (matrix.side, matrix.rows.len());
        let shares: Vec<_> =
            (0..world.size()).map(|rank| share(side, rank, world.size())).collect();
        let (mut sent, mut received) = (Vec::new(), Vec::new());
        for (peer, block) in shares.iter().enumerate() {
            // A rank's own block goes straight to its place.
            let block = if peer == world.rank() { 0..0 } else { block.clone() };
            sent.push(Selection::contiguous(block.start * height, block.len() * height)?);
            received.push(Selection::subarray(&[height, side], &[0..height, block])?);
        }
        let [matrix, next, outgoing] = [(); 3].map(|()| matrix.start.clone());
        Ok(Self { world, side, shares, sent, received, matrix, next, outgoing })
    }

    fn step(&mut self) -> Result<()> {
        let (rank, side) = (self.world.rank(), self.side);
        let height = self.shares[rank].len();
        for (peer, block) in self.shares.iter().enumerate().filter(|_| height > 0) {
            let to = if peer == rank {
                (&mut self.next[block.start..], side)
            } else {
                (&mut self.outgoing[block.start * height..], height)
            };
            transpose_block([height, block.len()], (&self.matrix[block.start..], side), to);
        }
        self.world.alltoallw(&self.outgoing, &self.sent, &mut self.next, &self.received)?;
        std::mem::swap(&mut self.matrix, &mut self.next);
        Ok(())
    }
}

impl Program<f64> for Transposer<'_> {
    fn run(&mut self, steps: usize) -> Result<()> {
        (0..steps).try_for_each(|_| self.step())
    }

    fn answer(&self) -> anyhow::Result<Vec<f64>> {
        Ok(self.matrix.clone())
    }
}
