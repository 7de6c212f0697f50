//! The modes that a job can run in.

/// Modes for testing and profiling a program. None changes what a correct program computes.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// Every standard send waits for its receive.
    pub synchronous_sends: bool,
    /// Messages from different senders are held back at random, from this seed.
    pub shuffle: Option<u64>,
    /// Each call site's calls, bytes and times are printed at the end of the job.
    pub stats: bool,
    /// Collectives use the algorithms for ranks that each have a core, whether or not they do.
    pub assume_own_cores: bool,
}
