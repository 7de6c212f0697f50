//! The command line.

use std::path::PathBuf;

use clap::ValueEnum;
use clap::builder::RangedU64ValueParser;

use crate::application::Application;
use crate::worker::Role;

/// Times whole programs against their twins in C, on every MPI that it finds.
#[derive(clap::Parser)]
#[command(args_conflicts_with_subcommands = true, disable_help_subcommand = true)]
pub struct Options {
    #[command(subcommand)]
    pub command: Option<Command>,

    /// The programs to time [default: all]
    applications: Vec<Application>,

    /// Points along a side of the grid or the matrix [default: a small and a large one for each program]
    #[arg(short, long, value_delimiter = ',', value_parser = RangedU64ValueParser::<usize>::new().range(1..=10_000))]
    sizes: Vec<usize>,

    /// The number of ranks
    #[arg(short = 'n', long, default_value_t = 2, value_parser = RangedU64ValueParser::<usize>::new().range(1..=512))]
    pub ranks: usize,

    /// Who takes part
    #[arg(long, value_delimiter = ',', default_value = "threads,processes,mpi")]
    pub sides: Vec<Role>,

    /// Keeps the MPIs whose names begin so, such as `openmpi` or `mpich-5`. On one host, the first launches our processes
    #[arg(short, long, value_delimiter = ',')]
    pub peers: Vec<String>,

    /// Turns that each side takes at each size
    #[arg(short, long, default_value_t = 11, value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
    pub rounds: usize,

    /// Folders that each hold an MPI's bin/mpicc and bin/mpiexec, beside those on PATH
    #[arg(long, env = "REDUCIBLE_BENCH_MPI", value_delimiter = ':')]
    pub mpi_prefix: Vec<PathBuf>,

    /// The command that starts processes on several hosts, such as ".ci/two-hosts {launcher} 1". All ranks
    /// must share this machine's temporary folder. Threads then take no part
    #[arg(long, value_delimiter = ' ', allow_hyphen_values = true)]
    pub launch_with: Vec<String>,

    /// Cores count as far apart if a cache line takes more nanoseconds than this between them
    #[arg(long, default_value_t = 90.0)]
    pub far: f64,

    /// Writes the table into this folder
    #[arg(long)]
    pub write: Option<PathBuf>,

    /// Prints the time of every side, and of every form of the twin
    #[arg(short, long)]
    pub verbose: bool,
}

#[derive(clap::Subcommand)]
pub enum Command {
    #[command(hide = true)]
    Worker(crate::worker::Options),
}

impl Options {
    pub fn applications(&self) -> &[Application] {
        if self.applications.is_empty() {
            Application::value_variants()
        } else {
            &self.applications
        }
    }

    /// Each application with each of its sizes.
    pub fn cases(&self) -> impl Iterator<Item = (Application, usize)> {
        self.applications().iter().flat_map(|&application| {
            let sizes =
                if self.sizes.is_empty() { application.sizes().into() } else { self.sizes.clone() };
            sizes.into_iter().map(move |size| (application, size))
        })
    }
}
