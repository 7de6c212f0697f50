//! Times reducible against every MPI on the machine. The book's performance page has the method.
//!
//! `cargo run --release -p reducible-bench -- --help`

mod case;
mod options;
mod plan;
mod print;
mod protocol;
mod race;
mod report;
mod sides;
mod stage;
mod values;
mod worker;

use std::time::Instant;

use anyhow::Result;
use clap::Parser;
use reducible_bench::mpi;

use options::{Command, Options};
use report::Report;

fn main() -> Result<()> {
    let mut options = Options::parse();
    if let Some(Command::Worker(options)) = options.command.take() {
        return worker::main(options);
    }
    let stages = plan::stages(&options, &options.cases()?)?;
    let mpis = mpi::choose(&options.mpi_prefix, &options.peers)?;
    let mut report = Report::new(&mpis)?;
    println!("{}\nTimes are in µs a call. Ratios are leads over the fastest MPI.", report.machine);
    if options.times_start() {
        let note =
            format!("Four threads start and stop in {} µs.", print::micros(start_and_stop()?));
        report.note(note);
    }
    if options.busy {
        std::thread::spawn(|| {
            loop {
                std::hint::black_box(())
            }
        });
    }
    for stage in &stages {
        stage::run(stage, &options, &mpis, &mut report)?;
    }
    if options.is_full_run() {
        println!("\n{}", report.summary());
    }
    options.write.map_or(Ok(()), |folder| report.write(&folder))
}

/// The median seconds of a job in which four threads meet once.
fn start_and_stop() -> Result<f64> {
    let job = |_| {
        let start = Instant::now();
        reducible::threads(4, |world| world.barrier()).map(|_| start.elapsed().as_secs_f64())
    };
    let times = (0..301).map(job).collect::<Result<Vec<_>, _>>()?;
    Ok(reducible_bench::median(times).unwrap_or_default())
}
