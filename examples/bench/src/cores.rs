//! Binding ranks to cores, alike on every side.

use anyhow::Result;
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

#[derive(Clone, Copy, PartialEq)]
pub enum Cores {
    Own,
    Shared,
}

/// Binds this rank to a core of its own, if there are enough.
pub fn bind(rank: usize, ranks: usize) -> Result<Cores> {
    // The parent's set, since the library may have bound this thread already.
    let allowed = sched_getaffinity(rustix::process::getppid())?;
    let cores: Vec<usize> = (0..CpuSet::MAX_CPU).filter(|&core| allowed.is_set(core)).collect();
    if cores.len() < ranks {
        return Ok(Cores::Shared);
    }
    let mut own = CpuSet::new();
    own.set(cores[rank]);
    sched_setaffinity(None, &own)?;
    Ok(Cores::Own)
}
