//! Times reducible against every MPI on the machine. The book's performance page has the method.
//!
//! `cargo run --release -p reducible-bench -- --help`

mod case;
mod crew;
mod options;
mod print;
mod protocol;
mod race;
mod sides;
mod values;
mod worker;

use anyhow::{Context, Result, ensure};
use clap::Parser;

use options::{Command, Options};

fn main() -> Result<()> {
    let mut options = Options::parse();
    if let Some(Command::Worker(options)) = options.command.take() {
        return worker::main(options);
    }
    let cases = options.cases()?;
    let mut mpis = reducible_bench::mpi::find(&options.mpi_prefix)?;
    let names = mpis.iter().map(|mpi| &*mpi.name).collect::<Vec<_>>().join(", ");
    for peer in &options.peers {
        ensure!(
            mpis.iter().any(|mpi| mpi.name.starts_with(peer)),
            "no MPI's name begins with `{peer}`; found: {names}"
        );
    }
    mpis.retain(|mpi| {
        options.peers.is_empty() || options.peers.iter().any(|peer| mpi.name.starts_with(peer))
    });
    println!("MPIs found: {names}. Times are in µs a call; ratios are leads over the fastest MPI.");
    for &ranks in &options.ranks {
        let mut sides = sides::start(&options, &mpis, &cases, ranks)?;
        for &case in &cases {
            println!("\n{case}, {ranks} ranks");
            let mut cells = Vec::new();
            for count in options.counts(case) {
                for cell in race::race(&mut sides, case, count, ranks, &options)
                    .with_context(|| format!("{case} of {count} elements"))?
                {
                    print::cell(&cell);
                    if options.verbose {
                        print::every_side(&cell);
                    }
                    debug_assert_eq!((cell.case, cell.ranks), (case, ranks));
                    cells.push(cell);
                }
            }
            print::means(&cells);
        }
        sides.iter_mut().for_each(|side| side.crew.dismiss());
    }
    Ok(())
}
