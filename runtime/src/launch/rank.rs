//! The life of one rank, whatever started it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

use crate::error::error;
use crate::p2p::Settings;
use crate::progress::Engine;
use crate::transport::{Cause, Endpoint};
use crate::{Comm, Error, Result};

/// How a rank ended.
pub(super) struct Ending<R> {
    pub outcome: Result<R>,
    /// This rank's error is the original cause of the job's failure, and not a consequence of
    /// another's.
    pub failed_first: bool,
    stats: Option<String>,
}

impl<R> Ending<R> {
    pub fn print_stats(&self) {
        self.stats.iter().for_each(|table| eprint!("{table}"));
    }
}

/// A rank that has started.
pub(super) struct Rank {
    engine: Rc<Engine>,
    pub world: Comm,
}

/// Runs `program`, then the end of the job. A failure wakes the other ranks.
pub(super) fn live<R>(
    endpoint: Endpoint,
    settings: &Settings,
    program: impl FnOnce(&Comm) -> Result<R>,
) -> Ending<R> {
    let (number, rank) = (endpoint.rank(), Rank::new(endpoint, settings));
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        let value = program(&rank.world)?;
        rank.finish()?;
        Ok(value)
    }));
    rank.end(outcome.unwrap_or_else(|panic| {
        let text = panic
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(panic.downcast_ref::<&str>().copied());
        Err(error!(Panicked, "rank {number} panicked: {}", text.unwrap_or("(no message)")))
    }))
}

impl Rank {
    pub fn new(endpoint: Endpoint, settings: &Settings) -> Self {
        let engine = Rc::new(Engine::new(endpoint, settings.clone()));
        Self { world: Comm::world(engine.clone()), engine }
    }

    /// Completes what is in flight, and checks with the other ranks that nothing is left.
    pub fn finish(&self) -> Result<()> {
        self.engine.quiesce()?;
        self.world.finish()
    }

    /// Stops the rank. An error fails the job.
    pub fn end<R>(&self, mut outcome: Result<R>) -> Ending<R> {
        let (engine, rank) = (&self.engine, self.engine.rank());
        let mut failed_first = false;
        if let Err(error) = &outcome {
            let message = match error {
                Error::Panicked(report) => report.to_string(),
                error => format!("rank {rank} failed: {error}"),
            };
            let first_error = engine.fail(Cause::Rank, message);
            let first = engine.failure().expect("the job has failed");
            failed_first = first.rank == rank;
            // A rank's reaction to a deadlock or a mismatch, even a panic, is only a consequence of
            // it.
            if first.cause != Cause::Rank || !failed_first {
                outcome = Err(first_error);
            }
        }
        engine.shut_down();
        Ending { outcome, failed_first, stats: engine.stats_table() }
    }
}
