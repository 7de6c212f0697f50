//! One rank of one side. The buffers, the checks and the clock are this code on every side; only the
//! calls differ.

#[path = "../peers/interface.rs"]
mod interface;
mod meeting;
mod ours;
mod peer;
mod requests;
mod timing;

use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use reducible_bench::cores::{Cores, available, bind};
use rustix::process::{Signal, set_parent_process_death_signal};

use crate::case::Part;
use crate::protocol::{Line, Order, Reply, SOCKET};
use crate::values::Value;
use meeting::Meeting;
use timing::Turn;

#[derive(clap::Args)]
pub struct Options {
    role: Role,
    ranks: usize,
    folder: PathBuf,
    library: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Role {
    Threads,
    Processes,
    /// Processes with buffers in shared memory.
    Shared,
    /// A library with the interface of `peers/peer.h`, as one process of an MPI job.
    Peer,
    /// Such a library on threads.
    Bare,
}

/// An implementation of the operations.
trait Side {
    /// Every rank gets a case, or none does.
    fn open<'a, T: Value>(
        &'a self,
        part: &'a Part,
        form: &str,
    ) -> Result<Option<Box<dyn Calls<T> + 'a>>>;
}

/// One operation with its buffers.
trait Calls<T> {
    /// Makes the calls of a turn, and gives their time.
    fn repeat(&mut self, turn: Turn<'_>) -> Result<Duration>;

    /// The side's own barrier, in which it finishes any work that other ranks need from it.
    fn barrier(&mut self) -> Result<()>;

    /// Shows the input and the output.
    fn buffers(&mut self, visit: &mut dyn FnMut(&mut [T], &mut [T])) -> Result<()>;
}

fn buffer<T: Value>(len: usize) -> Vec<T> {
    vec![T::random(&mut fastrand::Rng::with_seed(0)); len]
}

pub fn main(Options { role, ranks, folder, library }: Options) -> Result<()> {
    set_parent_process_death_signal(Some(Signal::KILL))?;
    keep_freed_memory();
    let ours = |world: &reducible::Comm| {
        let served =
            serve(&ours::Ours { world, role }, world.rank(), world.size(), (ranks, role), &folder);
        served.map_err(reducible::Error::user)
    };
    match role {
        Role::Threads => drop(reducible::threads(ranks, ours)?),
        Role::Processes | Role::Shared => reducible::run(ours)?,
        Role::Peer => {
            let peer = interface::Peer::load(library)?;
            let (rank, size) = peer.start();
            serve(&peer, rank, size, (ranks, role), &folder)?;
            peer.stop();
        }
        Role::Bare => {
            let peer = interface::Peer::load(library)?;
            std::thread::scope(|scope| {
                let other = scope.spawn(|| serve(&peer, 1, 2, (ranks, role), &folder));
                serve(&peer, 0, 2, (ranks, role), &folder)
                    .and(other.join().expect("the rank panicked"))
            })?;
        }
    }
    Ok(())
}

/// Some MPI calls allocate a temporary each time. By default glibc may hand it back to the kernel,
/// and the page faults then take several times as long as the call.
fn keep_freed_memory() {
    #[cfg(target_env = "gnu")]
    // SAFETY: no other thread has started.
    unsafe {
        libc::mallopt(libc::M_MMAP_MAX, 0);
        libc::mallopt(libc::M_TRIM_THRESHOLD, i32::MAX);
    }
}

fn serve(
    side: &impl Side,
    rank: usize,
    size: usize,
    (ranks, role): (usize, Role),
    folder: &Path,
) -> Result<()> {
    ensure!(size == ranks, "the job has {size} ranks, not {ranks}");
    // A launcher binds processes for its users, and nothing binds their threads.
    let cores = if role == Role::Threads { available(ranks)? } else { bind(rank, ranks)? };
    let meeting = Meeting::join(folder, rank, ranks, cores)?;
    let mut line = Line::new(UnixStream::connect(folder.join(SOCKET))?);
    line.reply(Reply::Done)?;
    while let Some(Order::Open { case, count, form }) = line.next_order()? {
        let part = Part { operation: case.operation, count, rank, ranks };
        crate::with_element!(case.element, T => match side.open::<T>(&part, &form)? {
            Some(calls) => timing::serve(calls, &part, &meeting, &mut line)?,
            None => line.reply(Reply::Absent)?,
        });
    }
    Ok(())
}
