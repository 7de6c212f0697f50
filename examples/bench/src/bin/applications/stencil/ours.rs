//! The stencil on our calls. The end planes travel while the inner ones are stepped.

use reducible::{Comm, Result, Wait};

use super::{COURANT2, Wave};
use crate::application::Program;

pub struct Slab<'a> {
    world: &'a Comm,
    width: usize,
    before: Vec<f64>,
    now: Vec<f64>,
}

/// Replaces a plane of the step before by that of the next. `from_below` begins a plane lower, in the
/// present step.
fn step_plane(width: usize, from_below: &[f64], plane: &mut [f64]) {
    let (len, area) = (width - 2, width * width);
    let (below, here, above) = (from_below, &from_below[area..], &from_below[2 * area..]);
    for first in (1..width - 1).map(|row| row * width + 1) {
        let line = |at: usize| &here[at..][..len];
        let (north, south) = (line(first - width), line(first + width));
        let (west, centre, east) = (line(first - 1), line(first), line(first + 1));
        let (below, above) = (&below[first..][..len], &above[first..][..len]);
        let row = &mut plane[first..][..len];
        for i in 0..len {
            let around = (below[i] + above[i]) + (north[i] + south[i]) + (west[i] + east[i]);
            row[i] = (2.0 - 6.0 * COURANT2) * centre[i] - row[i] + COURANT2 * around;
        }
    }
}

impl<'a> Slab<'a> {
    pub fn new(world: &'a Comm, wave: &Wave) -> Self {
        let [before, now] = wave.start.clone();
        Self { world, width: wave.side + 2, before, now }
    }

    fn step(&mut self) -> Result<()> {
        let Self { world, width, ref mut before, ref mut now } = *self;
        let (rank, ranks, area) = (world.rank(), world.size(), width * width);
        let (down, up, planes) =
            ((rank + ranks - 1) % ranks, (rank + 1) % ranks, now.len() / area - 2);
        let mut step_at = |plane: usize, from_below: &[f64]| {
            step_plane(width, from_below, &mut before[plane * area..]);
        };
        let (low_ghost, rest) = now.split_at_mut(area);
        let (own, high_ghost) = rest.split_at_mut(planes * area);
        world.scope(|scope| {
            let halo = (
                world.irecv(scope.lend_mut(low_ghost), down, 0)?,
                world.irecv(scope.lend_mut(high_ghost), up, 1)?,
                world.isend(scope.lend(&own[(planes - 1) * area..]), up, 0)?,
                world.isend(scope.lend(&own[..area]), down, 1)?,
            );
            (2..planes).for_each(|plane| step_at(plane, &own[(plane - 2) * area..]));
            halo.wait().map(drop)
        })?;
        step_at(1, now);
        if planes > 1 {
            step_at(planes, &now[(planes - 1) * area..]);
        }
        std::mem::swap(before, now);
        Ok(())
    }
}

impl Program<f64> for Slab<'_> {
    fn run(&mut self, steps: usize) -> Result<()> {
        (0..steps).try_for_each(|_| self.step())
    }

    fn answer(&self) -> anyhow::Result<Vec<f64>> {
        Ok(self.now.clone())
    }
}
