//! `world.fold` against the usual way, whose bits depend on the split: a local fold, then an allreduce.

use std::hint::black_box;

use reducible::{Comm, Op, Quad, Reducible, Result, Sum, fold};

use crate::race;

fn row<T: Reducible + From<f32>>(world: &Comm, name: &str, length: usize) -> Result<()>
where
    Sum: Op<T>,
{
    // Odd lengths, so that the parts start at no round position.
    let mine =
        Vec::from_iter((0..length + 2 * world.rank() + 1).map(|at| T::from(1.0 / (at + 1) as f32)));
    let (calls, mut outcome) = ((2_000_000 / length).clamp(2, 2000), Ok(()));
    let times = race(2, calls, |side| {
        let call = |_| match side {
            0 => world.fold(black_box(&mine), Sum).map(drop),
            _ => world
                .allreduce_one(fold(black_box(&mine), Sum).expect("no part is empty"), Sum)
                .map(drop),
        };
        if outcome.is_ok() {
            outcome = (0..calls).try_for_each(call);
        }
    });
    if world.rank() == 0 && outcome.is_ok() {
        let (ours, usual) = (times[0] / 1e3, times[1] / 1e3);
        println!(
            "{name:5} {:5} {length:9} {ours:11.2} {usual:11.2} {:6.2}x",
            world.size(),
            ours / usual
        );
    }
    outcome
}

pub fn run() -> Result<()> {
    reducible::run(|world| {
        if world.rank() == 0 {
            println!("type  ranks    a rank  world.fold    usual µs    cost");
        }
        [10, 1000, 100_000, 1_000_000].into_iter().try_for_each(|length| {
            row::<f32>(world, "f32", length)?;
            row::<f64>(world, "f64", length)?;
            row::<Quad>(world, "Quad", length)
        })
    })
}
