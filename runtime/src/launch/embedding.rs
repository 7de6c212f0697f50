//! Working inside an application that uses MPI itself.
//!
//! [`adopt`] makes a [`Comm`] from one of the application's communicators. [`comm`], [`datatype`]
//! and [`op`] go the other way: they make MPI handles from this crate's communicators, elements and
//! ops, for the application's own MPI calls.
//!
//! A handle is passed as a `usize`: the C handle cast to `uintptr_t`, whichever MPI it belongs to.
//! Write `comm.as_raw().0 as usize` with rsmpi, and `(uintptr_t)comm` in C. These functions use the
//! MPI library that the process has already loaded.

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

/// Starts a job on the processes of an `MPI_Comm`, which keep their ranks. All of them call it.
///
/// The job works on a duplicate of the communicator, so its messages never match the application's.
/// It neither initialises nor finalises MPI.
///
/// If the job spans hosts, MPI's thread level matters. With `MPI_THREAD_MULTIPLE`, nonblocking
/// calls and one-sided calls from other hosts make progress while a rank computes. With any lower
/// level they make progress only inside this crate's calls.
///
/// This example needs an MPI application to call it:
///
/// ```no_run
/// # fn solve(comm: usize) -> reducible::Result<()> {
/// // SAFETY: `comm` is the application's communicator, and this thread initialised MPI.
/// let world = unsafe { reducible::mpi::adopt(comm) }?;
/// let total = world.allreduce_one(reducible::Quad::from(0.1), reducible::Sum)?;
/// assert!(total > reducible::Quad::ZERO);
/// world.finish()
/// # }
/// ```
///
/// # Errors
///
/// [`Transport`](crate::Error::Transport) if the process has not loaded and initialised MPI, and
/// [`InvalidArgument`](crate::Error::InvalidArgument) if a `REDUCIBLE_` variable has an invalid
/// value.
///
/// # Safety
///
/// - `comm` is a valid communicator's handle.
/// - MPI's thread level lets this thread call MPI whenever the job is used.
/// - MPI is not finalised before the job has ended, and neither the job nor any clone of its
///   [`Comm`] is used after that.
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
    /// Ends the job. Every rank calls either this or [`fail`](Self::fail).
    ///
    /// # Errors
    ///
    /// If the job has failed, or if it fails the checks that [`run`](crate::run) makes at its end,
    /// such as for a message that was never received.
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

/// Makes an `MPI_Comm` with the ranks of `comm`, in their order, for a library such as parallel
/// HDF5 or PETSc. It is a collective. The application frees the handle. Its error handler is MPI's
/// default, which aborts.
///
/// After this call, this rank's traffic with other hosts makes progress only inside this crate's
/// calls, unless the application initialised MPI with `MPI_THREAD_MULTIPLE`.
///
/// ```
/// # fn write_checkpoint(_comm: usize) {}
/// reducible::run(|world| {
///     // SAFETY: only this thread calls MPI.
///     match unsafe { reducible::mpi::comm(world) } {
///         Ok(comm) => write_checkpoint(comm),
///         // Without a launcher there is no MPI.
///         Err(error) => assert!(matches!(error, reducible::Error::InvalidArgument(_))),
///     }
///     Ok(())
/// })?;
/// # Ok::<(), reducible::Error>(())
/// ```
///
/// # Errors
///
/// [`InvalidArgument`](crate::Error::InvalidArgument) if the ranks are threads, and
/// [those of any collective](Comm#errors).
///
/// # Safety
///
/// MPI's thread level lets this thread call MPI now. [`run`](crate::run) asks for
/// `MPI_THREAD_SERIALIZED`, under which the application's MPI calls must not overlap a call of this
/// crate on another thread.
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

/// Makes a committed `MPI_Datatype` for `T`, which the application frees. It leaves out `T`'s
/// padding. A struct that C or Fortran also declares needs `#[repr(C)]`. [`op`] has an example.
///
/// # Errors
///
/// [`Transport`](crate::Error::Transport) if the process has not loaded and initialised MPI.
///
/// # Safety
///
/// MPI's thread level lets this thread call MPI now.
#[doc(alias = "MPI_Datatype")]
pub unsafe fn datatype<T: Reducible>() -> Result<usize> {
    let library = started_library("datatype")?;
    // SAFETY: MPI is started, and the caller's promise.
    unsafe { export_datatype(library, ElementType::of::<T>()) }.map(|handle| library.raw(handle))
}

/// Makes an `MPI_Op` that runs the op's kernel on elements of type `T`. The application frees it.
/// It is commutative if the op claims that law, and MPI groups the operands as it likes.
///
/// Use it with the [`datatype`] of `T`, or with any datatype of contiguous `T`s. An op on
/// [`Rows`](crate::Rows) needs a datatype of whole rows, such as `MPI_Type_contiguous` makes. The
/// handle holds a copy of the op's parameters.
///
/// An MPI op can't return an error. So it prints the cause and aborts if it is given a datatype of
/// the wrong size, a predefined datatype of other numbers, or bytes that are not a valid `T`.
///
/// This example needs a process that has initialised MPI:
///
/// ```no_run
/// use reducible::{Quad, Sum, mpi};
///
/// // SAFETY: this thread initialised MPI.
/// let (quad, sum) = unsafe { (mpi::datatype::<Quad>()?, mpi::op::<Quad>(Sum)?) };
/// # Ok::<(), reducible::Error>(())
/// ```
///
/// # Errors
///
/// - [`InvalidArgument`](crate::Error::InvalidArgument) if the op does not claim to be associative.
/// - [`Transport`](crate::Error::Transport) if the process has not loaded and initialised MPI.
/// - [`Limit`](crate::Error::Limit) if 255 ops with parameters or rows have been made and not
///   freed.
///
/// # Safety
///
/// MPI's thread level lets this thread call MPI now.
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
