//! The particles on our calls. They migrate as structs, and the charge that falls on the next rank's first row
//! is accumulated there.

use reducible::{Comm, Quad, Result, Sum, Wait, Window};

use super::{Cloud, Particle};
use crate::application::Program;

pub struct Strip<'a> {
    world: &'a Comm,
    cloud: &'a Cloud,
    particles: Vec<Particle>,
    /// Those bound for the previous rank, and for the next.
    leaving: [Vec<Particle>; 2],
    /// The rank's rows, and then a guard row that stands for the next rank's first.
    charge: Window<Quad>,
}

fn wrap(position: f64, period: f64) -> f64 {
    if position < 0.0 {
        position + period
    } else if position >= period {
        position - period
    } else {
        position
    }
}

impl<'a> Strip<'a> {
    pub fn new(world: &'a Comm, cloud: &'a Cloud) -> Result<Self> {
        let charge = world.allocate_window((cloud.rows.len() + 1) * cloud.shape[1], Quad::ZERO)?;
        Ok(Self { world, cloud, particles: cloud.start.clone(), leaving: [vec![], vec![]], charge })
    }

    fn neighbours(&self) -> [usize; 2] {
        let (rank, ranks) = (self.world.rank(), self.world.size());
        [(rank + ranks - 1) % ranks, (rank + 1) % ranks]
    }

    fn drift(&mut self) {
        let [height, width] = self.cloud.shape.map(|len| len as f64);
        let rows = self.cloud.rows.start as f64..self.cloud.rows.end as f64;
        self.leaving.iter_mut().for_each(Vec::clear);
        let mut at = 0;
        while let Some(particle) = self.particles.get_mut(at) {
            let Particle { position: [y, x], velocity: [down, across], .. } = *particle;
            particle.position = [wrap(y + down, height), wrap(x + across, width)];
            if rows.contains(&(y + down)) {
                at += 1;
            } else {
                self.leaving[usize::from(down > 0.0)].push(self.particles.swap_remove(at));
            }
        }
    }

    fn migrate(&mut self) -> Result<()> {
        let (world, [previous, next]) = (self.world, self.neighbours());
        world.scope(|scope| {
            let sends = (
                world.isend(scope.lend(&self.leaving[0]), previous, 0)?,
                world.isend(scope.lend(&self.leaving[1]), next, 1)?,
            );
            self.particles.extend(world.recv_vec::<Particle>(next, 0)?.0);
            self.particles.extend(world.recv_vec::<Particle>(previous, 1)?.0);
            sends.wait().map(drop)
        })
    }

    fn deposit(&mut self) -> Result<()> {
        let (width, rows, [_, next]) = (self.cloud.shape[1], &self.cloud.rows, self.neighbours());
        let mut guard = self.charge.local_mut()?;
        let grid = &mut *guard;
        grid.fill(Quad::ZERO);
        for &Particle { position: [y, x], charge, .. } in &self.particles {
            let (row, column) = (y as u32, x as u32);
            let (down, across) = (y - f64::from(row), x - f64::from(column));
            let (first, left) = ((row as usize - rows.start) * width, column as usize);
            let right = if left + 1 == width { 0 } else { left + 1 };
            for (first, part) in [(first, charge * (1.0 - down)), (first + width, charge * down)] {
                grid[first + left] += Quad::from(part * (1.0 - across));
                grid[first + right] += Quad::from(part * across);
            }
        }
        drop(guard);
        let guard_row = rows.len() * width..;
        self.charge.fence(|epoch| epoch.accumulate(&epoch.local_range(guard_row)?, next, 0, Sum))
    }
}

impl Program<Quad> for Strip<'_> {
    fn run(&mut self, steps: usize) -> Result<()> {
        for _ in 0..steps {
            self.drift();
            self.migrate()?;
            self.deposit()?;
        }
        Ok(())
    }

    fn answer(&self) -> anyhow::Result<Vec<Quad>> {
        Ok(self.charge.local_range(..self.cloud.rows.len() * self.cloud.shape[1])?.to_vec())
    }
}
