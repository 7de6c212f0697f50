//! Ranks as threads of this process.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::thread::{Builder, scope};
use std::time::Duration;

use super::Hosts;
use super::rank::{Ending, live};
use crate::error::error;
use crate::p2p::Settings;
use crate::transport::{
    Cause, Endpoint, Failure, Host, MemoryWire, Network, OneSidedPort, Placement, cores,
};
use crate::{Comm, Result};

/// How long the ranks of a failed job may take to end before its cause is printed.
const PATIENCE: Duration = Duration::from_secs(1);

/// Waits until every rank has ended. A rank that blocks in the program's own code can't be stopped,
/// and keeps `run` from returning the job's error, so after a while this prints the error.
fn watch(endings: Receiver<()>, ranks: usize, hosts: &[Arc<Host>]) {
    for left in (1..=ranks).rev() {
        let mut failure = None;
        while endings.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
            if let Some(Failure { message, .. }) = failure {
                return eprintln!(
                    "reducible: {message}\n  waiting for {left} of {ranks} ranks to return"
                );
            }
            failure = hosts.iter().find_map(|host| host.abort_flag().read());
        }
    }
}

pub(super) fn run<R: Send>(
    ranks: usize,
    hosts: Hosts,
    settings: &Settings,
    program: &(dyn Fn(&Comm) -> Result<R> + Sync),
) -> Result<Vec<R>> {
    Host::check_ranks(ranks)?;
    let placement = Placement::new((0..ranks).map(|rank| hosts.of(rank, ranks)));
    let placement = Arc::new(placement.with_oversubscription(|_| ranks > cores()));
    let hosts = (0..placement.host_count() as u32)
        .map(|host| {
            let mut host = Host::for_threads(placement.ranks_on(host).len())?;
            host.oversubscribed = ranks > cores();
            Ok(Arc::new(host))
        })
        .collect::<Result<Vec<_>>>()?;
    let mut wires = (hosts.len() > 1).then(|| MemoryWire::connect(ranks)).into_iter().flatten();
    let stack_bytes = super::stack::bytes(ranks);
    let endings = scope(|scope| {
        let (has_ended, endings) = channel();
        let spawn = |rank| {
            let host = hosts[placement.local_rank(rank).host as usize].clone();
            let (placement, wire, has_ended) = (placement.clone(), wires.next(), has_ended.clone());
            let body = move || {
                let network = wire.map(|wire| {
                    let port = OneSidedPort::new(Arc::new(wire), host.clone(), rank);
                    Network::new(port, ranks, |_| unreachable!("memory always gives buffers back"))
                });
                let ending = live(Endpoint::new(host, placement, rank, network), settings, program);
                let _ = has_ended.send(());
                ending
            };
            Builder::new()
                .name(format!("rank {rank}"))
                .stack_size(stack_bytes)
                .spawn_scoped(scope, body)
                .map_err(|cause| {
                    let message =
                        format!("can't start the thread of rank {rank} of {ranks}: {cause}");
                    let failure = Failure { cause: Cause::Transport, rank, message };
                    for host in &hosts {
                        host.fail(&failure);
                    }
                    error!(Limit, "{}", failure.message)
                })
        };
        let threads = (0..ranks).map(spawn).collect::<Result<Vec<_>>>()?;
        drop(has_ended);
        watch(endings, ranks, &hosts);
        let join = |thread: std::thread::ScopedJoinHandle<'_, _>| {
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        };
        Ok::<Vec<Ending<R>>, crate::Error>(threads.into_iter().map(join).collect())
    })?;
    endings.iter().for_each(Ending::print_stats);
    let (first_cause, others): (Vec<_>, Vec<_>) =
        endings.into_iter().partition(|ending| ending.failed_first);
    first_cause.into_iter().chain(others).map(|ending| ending.outcome).collect()
}
