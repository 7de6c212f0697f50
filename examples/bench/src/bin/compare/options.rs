//! The command line.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::builder::RangedU64ValueParser;

use crate::case::{self, Case, Operation};
use crate::sides::Kind;

/// Times reducible against every MPI that it finds, and prints the ratios.
#[derive(clap::Parser)]
#[command(args_conflicts_with_subcommands = true, disable_help_subcommand = true, after_help = format!("Cases: {}", case_names()))]
pub struct Options {
    #[command(subcommand)]
    pub command: Option<Command>,

    /// Cases to time, or the beginnings of their names [default: all]
    cases: Vec<String>,

    /// Bytes in a message, or in one rank's block; K and M are powers of 1024
    #[arg(short, long, value_delimiter = ',', value_parser = bytes, default_value = "8,56,200,1K,5000,16K,64K,300008,1M,16M")]
    sizes: Vec<usize>,

    /// Numbers of ranks
    #[arg(short = 'n', long, value_delimiter = ',', default_value = "2", value_parser = RangedU64ValueParser::<usize>::new().range(2..=512))]
    pub ranks: Vec<usize>,

    /// Who takes part
    #[arg(long, value_delimiter = ',', default_value = "threads,mpi,bare")]
    pub sides: Vec<Kind>,

    /// Keeps the MPIs whose names begin so, such as `openmpi` or `mpich-5`. The first launches our processes
    #[arg(short, long, value_delimiter = ',')]
    pub peers: Vec<String>,

    /// Turns that each side takes in each cell
    #[arg(short, long, default_value_t = 9, value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
    pub rounds: usize,

    /// Folders that each hold an MPI's bin/mpicc and bin/mpiexec, beside those on PATH
    #[arg(long, env = "REDUCIBLE_BENCH_MPI", value_delimiter = ':')]
    pub mpi_prefix: Vec<PathBuf>,

    /// Arguments for the launcher, parted by spaces, in place of those that keep it on one host
    #[arg(long, value_delimiter = ' ', allow_hyphen_values = true)]
    pub launcher_args: Vec<String>,

    /// Cores count as far apart if a cache line takes more nanoseconds than this between them
    #[arg(long, default_value_t = 60.0)]
    pub far: f64,

    /// Prints every side's time in every cell
    #[arg(short, long)]
    pub verbose: bool,
}

#[derive(clap::Subcommand)]
pub enum Command {
    #[command(hide = true)]
    Worker(crate::worker::Options),
}

fn case_names() -> String {
    case::all().map(|case| case.to_string()).collect::<Vec<_>>().join(" ")
}

fn bytes(text: &str) -> Result<usize> {
    let bytes = parse_size::Config::new().with_binary().parse_size(text)?;
    ensure!((1..=1 << 30).contains(&bytes), "sizes go from 1 byte to 1 GiB");
    Ok(bytes as usize)
}

impl Options {
    pub fn cases(&self) -> Result<Vec<Case>> {
        let matches = |case: Case, name: &String| case.to_string().starts_with(name);
        for name in &self.cases {
            ensure!(
                case::all().any(|case| matches(case, name)),
                "no case begins with `{name}`; there are {}",
                case_names()
            );
        }
        Ok(case::all()
            .filter(|&case| {
                self.cases.is_empty() || self.cases.iter().any(|name| matches(case, name))
            })
            .collect())
    }

    /// The sizes in whole elements.
    pub fn counts(&self, case: Case) -> Vec<usize> {
        let sizes =
            self.sizes.iter().filter(|&&bytes| case.operation != Operation::Stream || bytes <= 256);
        let mut counts: Vec<usize> =
            sizes.map(|bytes| bytes.div_ceil(case.element.bytes())).collect();
        counts.dedup();
        if case.operation == Operation::Barrier { vec![0] } else { counts }
    }
}
