//! The life of one rank, whatever started it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

use crate::engine::{Engine, Settings};
use crate::error::error;
use crate::transport::{Cause, Endpoint};
use crate::{Comm, Error, Result};

/// How a rank ended.
pub(super) struct Ending<R> {
    pub outcome: Result<R>,
    /// This rank's error is the job's first cause, and no echo of another's.
    pub failed_first: bool,
    pub stats: Option<String>,
}

/// Runs `program`, then the end of the job. A failure wakes the other ranks.
pub(super) fn live<R>(
    endpoint: Endpoint,
    settings: &Settings,
    program: impl FnOnce(&Comm) -> Result<R>,
) -> Ending<R> {
    let rank = endpoint.rank();
    let engine = Rc::new(Engine::new(endpoint, settings.clone()));
    let world = Comm::world(engine.clone());
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        let value = program(&world)?;
        engine.settle()?;
        world.finish()?;
        Ok(value)
    }));
    let mut outcome = outcome.unwrap_or_else(|panic| {
        let text = panic
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(panic.downcast_ref::<&str>().copied());
        Err(error!(Panicked, "rank {rank} panicked: {}", text.unwrap_or("(no message)")))
    });
    let mut failed_first = false;
    if let Err(error) = &outcome {
        let message = match error {
            Error::Panicked(report) => report.to_string(),
            error => format!("rank {rank} failed: {error}"),
        };
        let first_error = engine.fail(Cause::Rank, message);
        let first = engine.endpoint.failure().expect("the job has failed");
        failed_first = first.rank == rank;
        // What a rank does about a deadlock or a mismatch, even a panic, is an echo of it.
        if first.cause != Cause::Rank || !failed_first {
            outcome = Err(first_error);
        }
    }
    if let Some(network) = engine.endpoint.network() {
        network.courier().stop();
    }
    engine.shut_down();
    Ending { outcome, failed_first, stats: engine.stats_table() }
}
