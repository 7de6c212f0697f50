//! The command line.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::builder::RangedU64ValueParser;

use crate::case::{self, Case};
use crate::sides::Kind;

/// The name that asks for the time to start and stop threads.
const START: &str = "start";

/// Times reducible against every MPI that it finds, and prints the ratios.
#[derive(clap::Parser)]
#[command(args_conflicts_with_subcommands = true, disable_help_subcommand = true, after_help = format!("Cases: {}", case_names()))]
pub struct Options {
    #[command(subcommand)]
    pub command: Option<Command>,

    /// Cases to time, or the beginnings of their names [default: all]
    cases: Vec<String>,

    /// Bytes in a message, or in one rank's block; K and M are powers of 1024 [default: 8 to 16M]
    #[arg(short, long, value_delimiter = ',', value_parser = bytes)]
    pub sizes: Vec<usize>,

    /// Numbers of ranks [default: 2, and with no case named also 3, 8 and 64]
    #[arg(short = 'n', long, value_delimiter = ',',  value_parser = RangedU64ValueParser::<usize>::new().range(2..=512))]
    pub ranks: Vec<usize>,

    /// Who takes part
    #[arg(long, value_delimiter = ',', default_value = "threads,processes,shared,mpi,bare")]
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

    /// The command that starts processes, such as "{launcher} -n {ranks} --host a,b". All ranks must
    /// share this machine's temporary folder
    #[arg(long, value_delimiter = ' ', allow_hyphen_values = true)]
    pub launch_with: Vec<String>,

    /// Cores count as far apart if a cache line takes more nanoseconds than this between them
    #[arg(long, default_value_t = 90.0)]
    pub far: f64,

    /// Seconds to wait for the cores to move, so that allreduce is timed both near and far [default: 30
    /// with no case named, else 0]
    #[arg(long)]
    pub wait: Option<u64>,

    /// Also times a user op through rsmpi, on the first MPI. Building it needs libclang
    #[arg(long)]
    pub rsmpi: bool,

    /// Also times the threads and the processes of this benchmark as built from another commit
    #[arg(long)]
    pub baseline: Option<PathBuf>,

    /// Keeps one other thread computing meanwhile, and times turns that span many time slices
    #[arg(long)]
    pub busy: bool,

    /// Writes the tables and the plots into this folder
    #[arg(long)]
    pub write: Option<PathBuf>,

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
    case::all().map(|case| case.to_string()).collect::<Vec<_>>().join(" ") + " " + START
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
                name == START || case::all().any(|case| matches(case, name)),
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

    /// Whether the command names no case, and so asks for the whole table.
    pub fn is_full_run(&self) -> bool {
        self.cases.is_empty()
    }

    pub fn times_start(&self) -> bool {
        self.is_full_run() || self.cases.iter().any(|name| name == START)
    }
}
