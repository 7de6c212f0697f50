//! One rank of one side. The buffers, the checks and the clock are this code on every side; only the
//! calls differ.

#[path = "../peers/interface.rs"]
mod interface;
mod ours;
mod peer;
mod requests;
mod timing;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use reducible_bench::crew;

use crate::case::Part;
use crate::protocol::{Order, Reply};
use crate::values::Value;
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
    crew::prepare_process()?;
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

fn serve(
    side: &impl Side,
    rank: usize,
    size: usize,
    (ranks, role): (usize, Role),
    folder: &Path,
) -> Result<()> {
    let (meeting, mut line) = crew::join(folder, [rank, size], ranks, role == Role::Threads)?;
    while let Some(Order::Open { case, count, form }) = line.next_order()? {
        let part = Part { operation: case.operation, count, rank, ranks };
        crate::with_element!(case.element, T => match side.open::<T>(&part, &form)? {
            Some(calls) => timing::serve(calls, &part, &meeting, &mut line)?,
            None => line.reply(Reply::Absent)?,
        });
    }
    Ok(())
}
