//! Times a computation while its rank has a receive outstanding, against the same computation with none.
//! It runs on threads, or under a launcher.

use std::hint::black_box;
use std::time::Instant;

use reducible::{Comm, Max, Result};

/// The steps of one round, which take some tens of milliseconds.
const STEPS: u64 = 1 << 24;
const ROUNDS: usize = 15;

fn compute(steps: u64) -> f64 {
    let start = Instant::now();
    black_box((0..steps).fold(1u64, |x, step| black_box(x.rotate_left(7) ^ step).wrapping_mul(3)));
    start.elapsed().as_secs_f64()
}

/// The slowest rank's time for a round in so many `stretches`, each of which ends in a shift round the ring.
fn round(world: &Comm, stretches: u64, is_overlapped: bool) -> Result<f64> {
    let (rank, size) = (world.rank(), world.size());
    let post = || world.irecv([0u8], (rank + size - 1) % size, 0);
    let mut time = 0.0;
    for _ in 0..stretches {
        let early = is_overlapped.then(post).transpose()?;
        time += compute(STEPS / stretches);
        let receive = early.map_or_else(post, Ok)?;
        world.send(&[1u8], (rank + 1) % size, 0)?;
        receive.wait()?;
    }
    world.allreduce_one(time, Max)
}

fn main() -> Result<()> {
    reducible::run(|world| {
        for stretches in [1, 16, 256] {
            let mut rounds = [(0.0, 0.0); ROUNDS];
            for (ratio, plain) in &mut rounds {
                *plain = round(world, stretches, false)?;
                *ratio = round(world, stretches, true)? / *plain;
            }
            rounds.sort_by(|a, b| a.0.total_cmp(&b.0));
            let (ratio, plain) = rounds[ROUNDS / 2];
            if world.rank() == 0 {
                let (stretch, slowdown) = (plain * 1e3 / stretches as f64, (ratio - 1.0) * 100.0);
                println!("computing for {stretch:6.2} ms at a time: {slowdown:+.1}%");
            }
        }
        Ok(())
    })
}
