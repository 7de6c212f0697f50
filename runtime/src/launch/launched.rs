//! A job whose processes an MPI launcher has started.
//!
//! When it fails, one rank returns the first cause to its `main`, and aborts the job as it exits. The
//! others wait for that in silence.

use std::sync::Arc;

use super::exit::{self, SILENCE, Stage};
use super::launcher::Launcher;
use super::{Job, environment, process, rank};
use crate::transport::mpi::{Library, MpiWire, Team, ThreadLevel};
use crate::transport::{Cause, Failure};
use crate::{Comm, Result};

fn connect(launcher: &Launcher) -> Result<MpiWire> {
    let library = launcher.library()?;
    if library.is_started()? {
        exit::await_others()?;
    } else {
        launcher.take_rank();
        // SAFETY: it is not started, and `run` has begun the job.
        unsafe { exit::start_mpi(library) }?;
    }
    // An application that has initialised MPI may call it at the same time as a progress thread.
    let needed = if exit::owns_mpi() { ThreadLevel::Serialized } else { ThreadLevel::Multiple };
    // SAFETY: MPI is started, and the wire gets to another thread only if its level allows that.
    let wire = unsafe {
        MpiWire::new(Team::new(library, library.world())?, library.thread_level()? >= needed)
    };
    launcher.check(library, wire.team.rank, wire.team.size)?;
    Ok(wire)
}

fn return_if_reporter(wire: &MpiWire, failure: &Failure) {
    if !process::is_reporter(wire, failure) {
        exit::await_abort();
    }
    exit::set_stage(Stage::Failed);
}

fn end_at_once(wire: &MpiWire, failure: &Failure) -> ! {
    return_if_reporter(wire, failure);
    eprintln!("Error: {}", failure.message);
    std::process::exit(1)
}

pub(super) fn run<R>(
    launcher: &Launcher,
    job: &Job,
    program: &dyn Fn(&Comm) -> Result<R>,
) -> Result<R> {
    exit::begin_job()?;
    let prepare = || {
        Ok((
            environment::complete(&job.settings)?,
            environment::hosts(job.hosts)?,
            connect(launcher)?,
        ))
    };
    let (settings, pretend, wire) = prepare().inspect_err(|_: &crate::Error| {
        // The ranks can't communicate yet. Wait, so that if rank 0 has the same error, only it
        // reports it.
        if launcher.rank > 0 {
            std::thread::sleep(SILENCE);
        }
        if !Library::in_process()
            .is_ok_and(|library| library.is_some_and(Library::has_been_started))
        {
            launcher.give_notice();
        }
    })?;
    let (rank, wire) = (wire.team.rank, Arc::new(wire));
    let (failure, error) = match process::join(&wire, pretend, end_at_once) {
        Err(failure) => (failure.clone(), failure.into()),
        Ok(endpoint) => {
            let host = endpoint.host().clone();
            exit::note_wire(&wire, endpoint.network().is_some());
            let ending = rank::live(endpoint, &settings, program);
            ending.print_stats();
            let error = match ending.outcome.and_then(|value| process::close(&wire).map(|()| value))
            {
                Ok(value) => {
                    exit::set_stage(Stage::BetweenJobs);
                    return Ok(value);
                }
                Err(error) => error,
            };
            let own = || Failure { cause: Cause::Transport, rank, message: error.to_string() };
            (host.abort_flag().read().unwrap_or_else(own), error)
        }
    };
    return_if_reporter(&wire, &failure);
    Err(error)
}
