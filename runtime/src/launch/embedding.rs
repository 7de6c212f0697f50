//! Working inside an application that uses MPI itself.
//!
//! [`adopt`] makes a [`Comm`] from one of the application's communicators. [`comm`], [`datatype`] and
//! [`op`] go the other way: they give the application's own MPI calls this crate's communicators, types
//! and kernels.
//!
//! Handles cross as `usize`, which is the C handle cast to `uintptr_t` in every MPI: `comm.as_raw().0
//! as usize` with rsmpi, and `(uintptr_t)comm` in C. The library is the one that the process has
//! already loaded.

use std::sync::Arc;
use std::time::Duration;

use super::rank::Rank;
use super::{Job, environment, process};
use crate::check::Call;
use crate::element::ElementType;
use crate::error::error;
use crate::transport::Failure;
use crate::transport::mpi::{Library, MpiWire, Team, ThreadLevel, export_datatype, export_op};
use crate::{Comm, Op, Reducible, Result};

/// How long a rank that has failed keeps trying to tell the other hosts.
const ALARM_TIME: Duration = Duration::from_secs(2);

fn started_library(call: &str) -> Result<&'static Library> {
    match Library::in_process()? {
        Some(library) if library.is_started()? => Ok(library),
        Some(_) => Err(error!(Transport, "{call}: the application has not called MPI_Init yet")),
        None => Err(error!(Transport, "{call}: this process has not loaded an MPI library")),
    }
}

/// Makes a job of the processes of an `MPI_Comm`, with the same ranks. All of them call it.
///
/// The job works on a duplicate, so it never meets the application's messages, and it neither
/// initialises nor finalises MPI. With `MPI_THREAD_MULTIPLE`, one-sided calls from other hosts finish
/// while their target computes. With any lower level they advance only inside this crate's calls.
///
/// ```no_run
/// # fn solve(comm: usize) -> reducible::Result<()> {
/// // SAFETY: `comm` is the application's communicator, and this thread initialised MPI.
/// let world = unsafe { reducible::mpi::adopt(comm) }?;
/// let total = world.allreduce_one(reducible::Quad::from(0.1), reducible::Sum)?;
/// world.finish()
/// # }
/// ```
///
/// # Safety
///
/// `comm` is a communicator's handle. MPI's thread level lets this thread call it whenever the job is
/// used. MPI is not finalised before the job has ended, and neither it nor any clone of its [`Comm`]
/// is used after that.
#[doc(alias = "MPI_Comm")]
pub unsafe fn adopt(comm: usize) -> Result<Adopted> {
    // SAFETY: the same contract.
    unsafe { Job::new().adopt(comm) }
}

impl Job {
    /// As [`adopt`].
    ///
    /// # Safety
    ///
    /// As for [`adopt`].
    pub unsafe fn adopt(&self, comm: usize) -> Result<Adopted> {
        let (settings, pretend) =
            (environment::complete(&self.settings)?, environment::hosts(self.hosts)?);
        let library = started_library("adopt")?;
        // SAFETY: the caller's promise. The wire gets to another thread only if any may call MPI.
        let wire = Arc::new(unsafe {
            MpiWire::new(
                Team::new(library, library.handle(comm))?,
                library.thread_level()? == ThreadLevel::Multiple,
            )
        });
        let endpoint = process::join(&wire, pretend, abort)?;
        Ok(Adopted { rank: Rank::new(endpoint, &settings), wire: Some(wire) })
    }
}

fn abort(wire: &MpiWire, failure: &Failure) -> ! {
    eprintln!(
        "reducible: aborting, as MPI holds a buffer of a job that has failed: {}",
        failure.message
    );
    wire.team.abort(1);
    std::process::exit(1)
}

/// A job inside an MPI application, from [`adopt`]. It derefs to the job's [`Comm`].
///
/// Dropping it does what [`finish`](Self::finish) does, and prints any error.
pub struct Adopted {
    rank: Rank,
    /// Taken when the job ends.
    wire: Option<Arc<MpiWire>>,
}

impl Adopted {
    /// Ends the job, with the checks that [`run`](crate::run) makes at its end. All ranks call it, or
    /// [`fail`](Self::fail). If the job has failed, each gets an error.
    pub fn finish(mut self) -> Result<()> {
        self.end(Ok(()))
    }

    /// Ends the job because of this rank's `error`, so that the other ranks' calls fail rather than wait
    /// for it. Gives the job's first error.
    pub fn fail(mut self, error: crate::Error) -> crate::Error {
        self.end(Err(error)).expect_err("the job has failed")
    }

    fn end(&mut self, outcome: Result<()>) -> Result<()> {
        let Some(wire) = self.wire.take() else { return Ok(()) };
        let ending = self.rank.end(outcome.and_then(|()| self.rank.finish()));
        ending.print_stats();
        ending.outcome.and_then(|()| process::close(&wire)).inspect_err(|_| {
            process::listen(&wire, ALARM_TIME, |_| wire.is_idle());
            wire.hang_up();
        })
    }
}

impl std::ops::Deref for Adopted {
    type Target = Comm;

    fn deref(&self) -> &Comm {
        &self.rank.world
    }
}

impl std::fmt::Debug for Adopted {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Adopted").field(&**self).finish()
    }
}

impl Drop for Adopted {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let _ = self.end(Err(error!(Panicked, "rank {} panicked", self.rank())));
        } else if let Err(error) = self.end(Ok(())) {
            eprintln!("reducible: {error}");
        }
    }
}

/// A new `MPI_Comm` with the ranks of `comm`, in their order, for a library such as parallel HDF5 or
/// PETSc. It is collective. The application frees it, and its errors are fatal, as is MPI's default.
///
/// Unless the application has initialised MPI with `MPI_THREAD_MULTIPLE`, this rank's traffic with other
/// hosts from now on advances only inside this crate's calls.
///
/// It fails with [`InvalidArgument`](crate::Error::InvalidArgument) if the ranks are threads.
///
/// ```
/// # fn write_checkpoint(_comm: usize) {}
/// reducible::run(|world| {
///     // SAFETY: only this thread calls MPI.
///     match unsafe { reducible::mpi::comm(world) } {
///         Ok(comm) => write_checkpoint(comm),
///         Err(error) => println!("no parallel file: {error}"),
///     }
///     Ok(())
/// })?;
/// # Ok::<(), reducible::Error>(())
/// ```
///
/// # Safety
///
/// MPI's thread level lets this thread call it now. [`run`](crate::run) asks for `MPI_THREAD_SERIALIZED`,
/// under which the application's MPI calls must not overlap a call of this crate on another thread.
#[doc(alias = "MPI_Comm")]
#[track_caller]
pub unsafe fn comm(comm: &Comm) -> Result<usize> {
    comm.exclusively(Call::bare("mpi::comm"), |host, members| {
        let wire = process::wire_of(host).ok_or_else(|| {
            error!(InvalidArgument, "mpi::comm: the ranks are threads, which have no MPI; start the program with a launcher")
        })?;
        wire.lend_communicator(members).map(|handle| wire.team.library.raw(handle))
    })
}

/// A new, committed `MPI_Datatype` for `T`, which the application frees. It leaves out `T`'s padding.
/// A struct that C or Fortran also declares needs `#[repr(C)]`.
///
/// # Safety
///
/// MPI's thread level lets this thread call it now.
#[doc(alias = "MPI_Datatype")]
pub unsafe fn datatype<T: Reducible>() -> Result<usize> {
    let library = started_library("datatype")?;
    // SAFETY: MPI is started, and the caller's promise.
    unsafe { export_datatype(library, ElementType::of::<T>()) }.map(|handle| library.raw(handle))
}

/// A new `MPI_Op` that runs an op's kernel on `T`, and which the application frees. It is commutative
/// if the op claims that law. MPI groups the operands as it likes.
///
/// It suits [`datatype`] of `T`, or any datatype that is a run of `T`s. With one of another size, a predefined
/// one of other numbers, or bytes that are no value of `T`, it prints the cause and aborts.
///
/// It keeps the op's parameters. An op on [`Rows`](crate::Rows) needs a datatype of whole rows, such as
/// `MPI_Type_contiguous` makes.
///
/// It fails unless MPI is initialised and the op claims to be associative, or if 255 ops with parameters or rows
/// have been exported and not freed.
///
/// ```no_run
/// use reducible::{Quad, Sum, mpi};
///
/// // SAFETY: this thread initialised MPI.
/// let (quad, sum) = unsafe { (mpi::datatype::<Quad>()?, mpi::op::<Quad>(Sum)?) };
/// # Ok::<(), reducible::Error>(())
/// ```
///
/// # Safety
///
/// MPI's thread level lets this thread call it now.
#[doc(alias = "MPI_Op", alias = "MPI_Op_create")]
pub unsafe fn op<T: Reducible>(op: impl Op<T>) -> Result<usize> {
    fn laws_of<T: Reducible, O: Op<T>>(_: &O) -> crate::Laws {
        O::LAWS
    }
    if !laws_of(&op).associative.is_claimed() {
        return Err(error!(
            InvalidArgument,
            "op: MPI regroups operands, but {} does not claim to be associative. Add the law, or reduce on an adopted communicator",
            std::any::type_name_of_val(&op)
        ));
    }
    let library = started_library("op")?;
    // SAFETY: MPI is started, and the caller's promise.
    unsafe { export_op(library, op) }.map(|handle| library.raw(handle))
}

#[cfg(test)]
mod tests {
    use crate::{Ordered, Sum};

    #[test]
    fn an_op_whose_grouping_matters_is_not_exported() {
        // SAFETY: no MPI is loaded, so none is called.
        let refusal = unsafe { super::op::<f64>(Ordered(Sum)) }.unwrap_err();
        assert!(refusal.to_string().contains("does not claim to be associative"), "{refusal}");
    }
}
