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

/// Runs `program` once on each rank, and gives the value of this process's first rank.
///
/// Under `mpirun`, `mpiexec` or `srun` each process is a rank. Otherwise, or with
/// `REDUCIBLE_LAUNCHER=none`, the ranks are `REDUCIBLE_RANKS` threads, or one for each core.
///
/// If a rank fails, the others get errors from their calls, and the first cause is returned. Under a
/// launcher only one process returns it; the others exit with status 1. It also fails if a `REDUCIBLE_`
/// variable can't be read, or if the launcher's MPI library can't be loaded.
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
pub fn threads<R: Send>(
    ranks: usize,
    program: impl Fn(&Comm) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    Job::new().threads(ranks, program)
}

/// Starts a job in modes that expose a program's races and its imbalance. A mode that is not set here
/// is read from its environment variable.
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

    /// Holds back messages at random, so that those of different senders arrive in other orders. Also
    /// `REDUCIBLE_SHUFFLE=seed`.
    pub fn shuffled(mut self, seed: u64) -> Self {
        self.settings.shuffle = Some(seed);
        self
    }

    /// Prints each call site's calls, bytes, time and waiting at the end. Also `REDUCIBLE_STATS=1`.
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

    /// As [`run`].
    pub fn run<R: Send>(&self, program: impl Fn(&Comm) -> Result<R> + Sync) -> Result<R> {
        let heeds_launcher = environment::heeds_launcher()? && !exit::is_fork();
        match heeds_launcher.then(launcher::Launcher::detect).flatten() {
            Some(launcher) => launched::run(&launcher, self, &program),
            None => Ok(self.threads(environment::ranks()?, program)?.swap_remove(0)),
        }
    }

    /// As [`threads`].
    pub fn threads<R: Send>(
        &self,
        ranks: usize,
        program: impl Fn(&Comm) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let settings = environment::complete(&self.settings)?;
        threads::run(ranks, environment::hosts(self.hosts)?, &settings, &program)
    }
}
