//! Ranks as threads of this process.

use std::sync::Arc;
use std::thread::{Builder, scope};

use super::rank::{Ending, live};
use crate::engine::Settings;
use crate::error::error;
use crate::transport::{Cause, Endpoint, Failure, Host, Placement};
use crate::{Comm, Result};

/// A rank gets the stack that a main thread has on Linux, so that threads and processes agree.
const STACK_BYTES: usize = 8 << 20;

pub(super) fn run<R: Send>(
    ranks: usize,
    settings: &Settings,
    program: &(dyn Fn(&Comm) -> Result<R> + Sync),
) -> Result<Vec<R>> {
    let host = Arc::new(Host::for_threads(ranks)?);
    let placement = Arc::new(Placement::new(std::iter::repeat_n((), ranks)));
    let endings = scope(|scope| {
        let spawn = |rank| {
            let (host, placement) = (&host, &placement);
            let body = move || {
                live(Endpoint::new(host.clone(), placement.clone(), rank, None), settings, program)
            };
            Builder::new()
                .name(format!("rank {rank}"))
                .stack_size(STACK_BYTES)
                .spawn_scoped(scope, body)
                .map_err(|cause| {
                    let message =
                        format!("can't start the thread of rank {rank} of {ranks}: {cause}");
                    host.fail(&Failure { cause: Cause::Transport, rank, message: message.clone() });
                    error!(Limit, "{message}")
                })
        };
        let threads = (0..ranks).map(spawn).collect::<Result<Vec<_>>>()?;
        let join = |thread: std::thread::ScopedJoinHandle<'_, _>| {
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        };
        Ok::<Vec<Ending<R>>, crate::Error>(threads.into_iter().map(join).collect())
    })?;
    endings.iter().filter_map(|ending| ending.stats.as_ref()).for_each(|table| eprint!("{table}"));
    let (first_cause, others): (Vec<_>, Vec<_>) =
        endings.into_iter().partition(|ending| ending.failed_first);
    first_cause.into_iter().chain(others).map(|ending| ending.outcome).collect()
}
