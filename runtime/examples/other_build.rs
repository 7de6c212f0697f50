//! Stands for a stale build of `launcher_cases definitions` on one rank: its `Cell` has the same name and
//! size, but another order of fields.

use reducible::{Reducible, Result, Sum};

#[derive(Clone, Copy, Default, Reducible)]
struct Cell {
    mass: f64,
    count: u64,
}

fn main() -> Result<()> {
    reducible::run(|world| world.allreduce_one(Cell::default(), Sum).map(drop))
}
