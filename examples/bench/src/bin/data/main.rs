//! Times objects against mpi4py, and ndarray's views against the same `Selection`s.

mod objects;
mod views;

use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use clap::Parser;
use reducible::Comm;

/// Times objects and array views, in µs a call.
#[derive(Parser)]
struct Options {
    /// Folders that each hold an MPI's bin/mpiexec, and a bin/python with mpi4py
    #[arg(long, env = "REDUCIBLE_BENCH_MPI", value_delimiter = ':')]
    mpi_prefix: Vec<PathBuf>,

    /// Runs as a rank, with this many records in the object
    #[arg(long, hide = true)]
    worker: Option<usize>,
}

/// The mean microseconds of `calls` calls that all ranks start together.
fn time(
    world: &Comm,
    calls: usize,
    mut call: impl FnMut() -> reducible::Result<()>,
) -> reducible::Result<f64> {
    world.barrier()?;
    let start = Instant::now();
    (0..calls).try_for_each(|_| call())?;
    Ok(start.elapsed().as_secs_f64() * 1e6 / calls as f64)
}

fn main() -> Result<()> {
    let options = Options::parse();
    if let Some(records) = options.worker {
        return objects::worker(records);
    }
    objects::compare(&options.mpi_prefix)?;
    views::compare()
}
