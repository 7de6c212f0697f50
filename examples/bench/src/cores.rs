//! Binding ranks to cores.

use anyhow::Result;
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

#[derive(Clone, Copy, PartialEq)]
pub enum Cores {
    Own,
    Shared,
}

/// Those of the parent, since a launcher may have bound this process already.
fn allowed() -> Result<Vec<usize>> {
    let allowed = sched_getaffinity(rustix::process::getppid())?;
    Ok((0..CpuSet::MAX_CPU).filter(|&core| allowed.is_set(core)).collect())
}

/// Whether there is a core for each rank.
pub fn available(ranks: usize) -> Result<Cores> {
    Ok(if allowed()?.len() < ranks { Cores::Shared } else { Cores::Own })
}

/// Binds this rank to a core of its own, if there are enough.
pub fn bind(rank: usize, ranks: usize) -> Result<Cores> {
    if available(ranks)? == Cores::Shared {
        return Ok(Cores::Shared);
    }
    let mut own = CpuSet::new();
    own.set(allowed()?[rank]);
    sched_setaffinity(None, &own)?;
    Ok(Cores::Own)
}
