//! Times four whole programs against their twins in C on MPI. The book's page on applications has the
//! method.
//!
//! Each program's folder has its problem and the check of its answer in `mod.rs`, our program in
//! `ours.rs`, and the twin in `twin.c`.
//!
//! `cargo run --release -p reducible-bench --bin applications -- --help`

mod gradients;
mod particles;
mod stencil;
mod transpose;

mod application;
mod options;
mod protocol;
mod race;
mod report;
mod sides;
mod twin;
mod worker;

use anyhow::{Context, Result};
use clap::Parser;
use reducible_bench::{machine, mpi};

use options::{Command, Options};

fn main() -> Result<()> {
    let mut options = Options::parse();
    if let Some(Command::Worker(options)) = options.command.take() {
        return worker::main(options);
    }
    let mpis = mpi::choose(&options.mpi_prefix, &options.peers)?;
    let (machine, mut sides) = (machine(&mpis)?, sides::start(&options, &mpis)?);
    println!("{machine}\nTimes are in µs a step, on {} ranks.", options.ranks);
    let mut outcomes = Vec::new();
    for (application, size) in options.cases() {
        let outcome = race::race(&mut sides, application, size, &options)
            .with_context(|| format!("{application}, {}", application.describe(size)))?;
        report::print(&outcome, options.verbose);
        outcomes.push(outcome);
    }
    sides.iter_mut().for_each(|side| side.crew.dismiss());
    if let Some(folder) = &options.write {
        let place = if options.launch_with.is_empty() { "one-host" } else { "hosts" };
        std::fs::create_dir_all(folder)?;
        let text = format!("{machine}\n\n{}", report::table(&outcomes));
        std::fs::write(folder.join(format!("applications-{place}.md")), text)?;
    }
    Ok(())
}
