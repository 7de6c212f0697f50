//! How a worker's process and its ranks join their crew.

use std::os::unix::net::UnixStream;
use std::path::Path;

use anyhow::{Result, ensure};
use rustix::process::{Signal, set_parent_process_death_signal};

use super::{Line, Meeting, SOCKET};
use crate::cores::{available, bind};

/// Ties this process to its parent, and makes `malloc` keep freed memory. Some MPI calls allocate a
/// temporary each time. By default glibc may hand it back to the kernel, and the page faults then take
/// several times as long as the call.
pub fn prepare_process() -> Result<()> {
    #[cfg(target_env = "gnu")]
    // SAFETY: the calls take only integers, and are made under the allocator's lock.
    unsafe {
        libc::mallopt(libc::M_MMAP_MAX, 0);
        libc::mallopt(libc::M_TRIM_THRESHOLD, i32::MAX);
    }
    Ok(set_parent_process_death_signal(Some(Signal::KILL))?)
}

/// Reports to the driver as `rank` of `size`, where it asked for `ranks`.
pub fn join(
    folder: &Path,
    [rank, size]: [usize; 2],
    ranks: usize,
    is_thread: bool,
) -> Result<(Meeting, Line)> {
    ensure!(size == ranks, "the job has {size} ranks, not {ranks}");
    // A launcher binds processes for its users, and nothing binds their threads.
    let cores = if is_thread { available(ranks)? } else { bind(rank, ranks)? };
    let meeting = Meeting::join(folder, rank, ranks, cores)?;
    let mut line = Line::new(UnixStream::connect(folder.join(SOCKET))?);
    line.reply("ready")?;
    Ok((meeting, line))
}
