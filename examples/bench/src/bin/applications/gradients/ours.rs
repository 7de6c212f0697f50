//! Conjugate gradients on our calls, written once for `f64` and `Quad`. A star forest brings the ghosts while
//! the rank multiplies by its own columns.

use reducible::{
    Comm, PersistentUpdate, Real, Replace, Result, StarForest, Sum, dot, reduce_local, reduce_op,
};

use super::{Float, Sparse, System};
use crate::application::Program;

reduce_op! {
    op AddScaled<T: Real> { alpha: T } (y: T, x: T) { y + alpha * x }

    op ScaleAndAdd<T: Real> { beta: T } (y: T, x: T) { beta * y + x }
}

pub struct Solver<'a, T> {
    world: &'a Comm,
    system: &'a System<T>,
    exchange: PersistentUpdate<T, Replace>,
    ghosts: Vec<T>,
    x: Vec<T>,
    residual: Vec<T>,
    direction: Vec<T>,
    product: Vec<T>,
}

impl<T: Float> Sparse<T> {
    /// Gives `take` each row's number and its product with `x`. No row is empty.
    fn times(&self, x: &[T], mut take: impl FnMut(usize, T)) {
        let (columns, mut at) = (&self.columns[..self.values.len()], 0);
        for (row, &end) in self.starts[1..].iter().enumerate() {
            let values = &self.values[..end as usize];
            let mut sum = values[at] * x[columns[at] as usize];
            at += 1;
            while at < values.len() {
                sum += values[at] * x[columns[at] as usize];
                at += 1;
            }
            take(row, sum);
        }
    }
}

impl<'a, T: Float> Solver<'a, T> {
    pub fn new(world: &'a Comm, system: &'a System<T>) -> Result<Self> {
        let firsts = world.allgather_one(system.rows.start)?;
        let roots = system.ghosts.iter().map(|&ghost| {
            let owner = firsts.partition_point(|&first| first <= ghost) - 1;
            (owner, ghost - firsts[owner])
        });
        let exchange = StarForest::new(world, system.rows.len(), roots)?.broadcast_init(Replace)?;
        let [x, residual, direction, product] = [(); 4].map(|()| vec![T::ZERO; system.rows.len()]);
        let ghosts = vec![T::ZERO; system.ghosts.len()];
        Ok(Self { world, system, exchange, ghosts, x, residual, direction, product })
    }

    fn multiply(&mut self) -> Result<()> {
        let Self { system, exchange, ghosts, direction, product, .. } = self;
        exchange.begin(direction)?;
        let product = &mut product[..];
        system.inner.times(direction, |row, sum| product[row] = sum);
        exchange.end(ghosts)?;
        system.outer.times(ghosts, |row, sum| product[system.outer_rows[row] as usize] += sum);
        Ok(())
    }

    fn dot(&self, a: &[T], b: &[T]) -> Result<T> {
        self.world.allreduce_one(dot(a, b)?, Sum)
    }

    fn solve(&mut self) -> Result<()> {
        self.x.fill(T::ZERO);
        self.residual.copy_from_slice(&self.system.right_side);
        self.direction.copy_from_slice(&self.system.right_side);
        let mut square = self.dot(&self.residual, &self.residual)?;
        for _ in 0..self.system.iterations {
            self.multiply()?;
            let alpha = square / self.dot(&self.direction, &self.product)?;
            reduce_local(&mut self.x, &self.direction, AddScaled { alpha })?;
            reduce_local(&mut self.residual, &self.product, AddScaled { alpha: -alpha })?;
            let next = self.dot(&self.residual, &self.residual)?;
            reduce_local(&mut self.direction, &self.residual, ScaleAndAdd { beta: next / square })?;
            square = next;
        }
        Ok(())
    }
}

impl<T: Float> Program<T> for Solver<'_, T> {
    fn run(&mut self, steps: usize) -> Result<()> {
        (0..steps).try_for_each(|_| self.solve())
    }

    fn answer(&self) -> anyhow::Result<Vec<T>> {
        Ok(self.x.clone())
    }
}
