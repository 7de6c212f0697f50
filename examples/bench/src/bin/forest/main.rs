//! Times a star forest's quad sum on each route, against C that packs, sends, receives and adds.
//!
//! `cargo run --release -p reducible-bench --bin forest -- --help`

mod pattern;
mod worker;

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use clap::builder::RangedU64ValueParser;
use clap::{Parser, ValueEnum};
use reducible_bench::{median, mpi, output_of};

use worker::{ROUTES, Role};

/// Times a star forest's quad sum on each route, against C on every MPI that it finds.
#[derive(Parser)]
struct Options {
    /// Leaves on each rank
    #[arg(short, long, value_delimiter = ',', default_value = "100,3000,100000", value_parser = RangedU64ValueParser::<usize>::new().range(1..=10_000_000))]
    leaves: Vec<usize>,

    /// The number of ranks
    #[arg(short = 'n', long, default_value_t = 2, value_parser = RangedU64ValueParser::<usize>::new().range(2..=512))]
    ranks: usize,

    /// Who takes part. The first MPI launches our processes
    #[arg(long, value_delimiter = ',', default_value = "threads,processes,mpi")]
    sides: Vec<Role>,

    /// Keeps the MPIs whose names begin so, such as `openmpi` or `mpich-5`
    #[arg(short, long, default_value = "")]
    peers: String,

    /// Turns that each side takes
    #[arg(short, long, default_value_t = 3, value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
    rounds: usize,

    /// Folders that each hold an MPI's bin/mpicc and bin/mpiexec, beside those on PATH
    #[arg(long, env = "REDUCIBLE_BENCH_MPI", value_delimiter = ':')]
    mpi_prefix: Vec<PathBuf>,

    /// Makes this program the ranks of one side.
    #[arg(long, hide = true)]
    worker: Option<Role>,

    #[arg(long, hide = true)]
    library: Option<PathBuf>,
}

/// Each side's name, and the command that gives it one turn.
fn sides(options: &Options) -> Result<Vec<(String, Command)>> {
    let mut mpis = mpi::find(&options.mpi_prefix)?;
    mpis.retain(|mpi| mpi.name.starts_with(&options.peers));
    let program = std::env::current_exe()?;
    let launched = |mpi: &mpi::Mpi| {
        let mut command = mpi.launch(options.ranks, &[]);
        command.arg(&program);
        command
    };
    let mut sides = Vec::new();
    for role in &options.sides {
        let name = role.to_possible_value().context("the role has no name")?.get_name().to_owned();
        let mut add = |side: &str, mut command: Command, library: Option<PathBuf>| {
            command.args(std::env::args_os().skip(1)).args(["--worker", &name]);
            command.args(library.iter().flat_map(|path| ["--library".as_ref(), path.as_os_str()]));
            sides.push((side.to_owned(), command));
        };
        match role {
            Role::Threads => add(&name, Command::new(&program), None),
            Role::Processes => {
                add(&name, launched(mpis.first().context("no MPI was found")?), None)
            }
            Role::Mpi => {
                for mpi in &mpis {
                    add(&mpi.name, launched(mpi), Some(mpi.build_peer(include_str!("peer.c"))?));
                }
            }
        }
    }
    Ok(sides)
}

fn main() -> Result<()> {
    let options = Options::parse();
    if let Some(role) = options.worker {
        return worker::main(role, &options);
    }
    let mut sides = sides(&options)?;
    // By case, and then by side and form.
    let mut turns = HashMap::<String, BTreeMap<(String, String), Vec<f64>>>::new();
    for round in 1..=options.rounds {
        eprintln!("round {round} of {}", options.rounds);
        for (side, command) in &mut sides {
            for line in output_of(command)?.lines() {
                let [case, form, seconds] = line.split('\t').collect::<Vec<_>>()[..] else {
                    continue;
                };
                let times = turns.entry(case.into()).or_default();
                times.entry((side.clone(), form.into())).or_default().push(seconds.parse()?);
            }
        }
    }
    println!("Times are in µs a reduce, on {} ranks.", options.ranks);
    for pattern in worker::patterns(&options) {
        let times = turns.remove(&pattern.to_string()).context("no side took part")?;
        let micros = |(key, times): (_, Vec<f64>)| Some((key, median(times)? * 1e6));
        report(&pattern.to_string(), &times.into_iter().filter_map(micros).collect());
    }
    Ok(())
}

fn report(case: &str, times: &BTreeMap<(String, String), f64>) {
    let peers = times.iter().filter(|((_, form), _)| form == worker::PEER);
    let peer = peers.min_by(|a, b| a.1.total_cmp(b.1));
    match peer {
        Some(((name, _), time)) => println!("{case}: C on {name} {time:.2}"),
        None => println!("{case}:"),
    }
    for ((side, form), time) in times {
        let Some(choice) = form.strip_prefix(worker::CHOSEN) else { continue };
        let routes = ROUTES.map(|route| (route, times[&(side.clone(), format!("{route:?}"))]));
        let best = routes.iter().fold(f64::INFINITY, |best, route| best.min(route.1));
        let routes = routes.map(|(route, time)| format!("{route:?} {time:.2}")).join(", ");
        let lead = peer.map(|(_, peer)| format!(", lead {:.2}x", peer / time)).unwrap_or_default();
        println!("  {side:9} {routes}; chose {choice}: {:.2} of the best{lead}", time / best);
    }
}
