//! Starting a job.

mod discovery;
pub mod embedding;
mod environment;
mod exit;
#[cfg(test)]
mod fuzz;
mod hosts;
mod launched;
mod launcher;
mod process;
mod rank;
mod search;
mod stack;
mod threads;

pub use hosts::Hosts;

use crate::p2p::Settings;
use crate::{Comm, Result};

/// Starts a job, runs `program` once on each rank, and ends the job. It takes the place of
/// `MPI_Init` and `MPI_Finalize`.
///
/// Under a launcher (`mpirun`, `mpiexec` or `srun`), each process is one rank, and gets its own
/// closure's value. Otherwise the ranks are threads, and it returns the value of rank 0. The
/// variable `REDUCIBLE_RANKS` sets the number of threads; the default is one for each core.
/// `REDUCIBLE_LAUNCHER=none` uses threads even under a launcher.
///
/// ```
/// fn main() -> reducible::Result<()> {
///     let ranks = reducible::run(|world| {
///         println!("this is rank {}", world.rank());
///         world.allreduce_one(1, reducible::Sum)
///     })?;
///     assert!(ranks >= 1);
///     Ok(())
/// }
/// ```
///
/// # Errors
///
/// If a rank returns an error or panics, the other ranks' calls fail with
/// [`PeerFailed`](crate::Error::PeerFailed), and `run` returns the original error. A panic becomes
/// [`Panicked`](crate::Error::Panicked). Under a launcher only one process returns the error; the
/// others exit with status 1.
///
/// It also returns:
///
/// - [`Unfinished`](crate::Error::Unfinished) if a message was never received.
/// - [`InvalidArgument`](crate::Error::InvalidArgument) if a `REDUCIBLE_` variable has an invalid
///   value.
/// - [`Transport`](crate::Error::Transport) if the launcher's MPI library can't be loaded.
/// - [`Limit`](crate::Error::Limit) if a host would have more than 4,096 ranks, or a thread can't
///   be started.
#[doc(alias = "MPI_Init", alias = "MPI_Finalize")]
pub fn run<R: Send>(program: impl Fn(&Comm) -> Result<R> + Sync) -> Result<R> {
    Job::new().run(program)
}

/// Runs `program` on `ranks` threads, even under a launcher, and gives their results in rank order.
/// It suits tests.
///
/// ```
/// let sums = reducible::threads(3, |world| world.allreduce_one(world.rank(), reducible::Sum))?;
/// assert_eq!(sums, [3, 3, 3]);
/// # Ok::<(), reducible::Error>(())
/// ```
///
/// # Errors
///
/// As for [`run`], and [`Limit`](crate::Error::Limit) if `ranks` is 0.
pub fn threads<R: Send>(
    ranks: usize,
    program: impl Fn(&Comm) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    Job::new().threads(ranks, program)
}

/// A builder for a job with testing or profiling modes, which expose a program's races and its load
/// imbalance. A mode that is not set here is read from its environment variable.
///
/// ```
/// use reducible::Job;
///
/// // Both ranks send first, which works only while the messages are buffered.
/// let outcome = Job::new().synchronous_sends().threads(2, |world| {
///     world.send(&[1], 1 - world.rank(), 0)?;
///     world.recv_one::<i32>(1 - world.rank(), 0)
/// });
/// assert!(matches!(outcome, Err(reducible::Error::Deadlock(_))));
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Job {
    settings: Settings,
    hosts: Option<Hosts>,
}

impl Job {
    /// A job with no mode set.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes every standard send wait for its receive. Also `REDUCIBLE_SYNCHRONOUS=1`.
    pub fn synchronous_sends(mut self) -> Self {
        self.settings.synchronous_sends = true;
        self
    }

    /// Delays messages at random, so that those of different senders arrive in varying orders. The
    /// seed varies the delays, but does not replay a run. Also `REDUCIBLE_SHUFFLE=seed`.
    pub fn shuffled(mut self, seed: u64) -> Self {
        self.settings.shuffle = Some(seed);
        self
    }

    /// At the end of the job, prints a table to standard error with the calls, bytes, time and
    /// waiting time of each call site. Also `REDUCIBLE_STATS=1`.
    pub fn with_stats(mut self) -> Self {
        self.settings.stats = true;
        self
    }

    /// Splits the ranks into hosts that share no memory, to test on one machine what a cluster would
    /// do. Also `REDUCIBLE_HOSTS=2` or `REDUCIBLE_HOSTS=round-robin:2`.
    ///
    /// ```
    /// use reducible::{Hosts, Job, Sum};
    ///
    /// let job = Job::new().pretend_hosts(Hosts::RoundRobin(2));
    /// assert_eq!(job.threads(4, |world| world.allreduce_one(world.rank(), Sum))?, [6; 4]);
    /// # Ok::<(), reducible::Error>(())
    /// ```
    ///
    /// Starting the job fails with [`InvalidArgument`](crate::Error::InvalidArgument) if the number
    /// of hosts is 0.
    pub fn pretend_hosts(mut self, hosts: Hosts) -> Self {
        self.hosts = Some(hosts);
        self
    }

    /// Uses the algorithms for ranks that each have a core, so that a small machine can test them.
    #[doc(hidden)]
    pub fn as_if_on_own_cores(mut self) -> Self {
        self.settings.assume_own_cores = true;
        self
    }

    /// As [`run`], with this job's modes.
    pub fn run<R: Send>(&self, program: impl Fn(&Comm) -> Result<R> + Sync) -> Result<R> {
        let heeds_launcher = environment::heeds_launcher()? && !exit::is_fork();
        match heeds_launcher.then(launcher::Launcher::detect).flatten() {
            Some(launcher) => launched::run(&launcher, self, &program),
            None => Ok(self.threads(environment::ranks()?, program)?.swap_remove(0)),
        }
    }

    /// As [`threads`], with this job's modes.
    pub fn threads<R: Send>(
        &self,
        ranks: usize,
        program: impl Fn(&Comm) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let settings = environment::complete(&self.settings)?;
        threads::run(ranks, environment::hosts(self.hosts)?, &settings, &program)
    }
}
