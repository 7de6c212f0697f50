//! A job whose processes an MPI launcher has started.
//!
//! When it fails, one rank returns the first cause to its `main`, and aborts the job as it exits. The
//! others wait for that in silence.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::launcher::Launcher;
use super::{Job, environment, process, rank};
use crate::error::error;
use crate::transport::mpi::{Abi, Library, MpiWire, Team, ThreadLevel};
use crate::transport::{Cause, Failure, lock};
use crate::{Comm, Result};

/// How long a rank waits for the launcher to end it. An earlier exit could cut off the report.
const SILENCE: Duration = Duration::from_secs(4);

/// The launcher gets this long to pass on a rank's last words before the rank aborts the job.
const OUTPUT_TIME: Duration = Duration::from_millis(100);
/// Up to version 4.1, MPICH over UCX and TCP can hang in `MPI_Finalize` if one rank enters it while
/// another still makes progress outside it (pmodels/mpich, pull request 6596). This pause parts the two.
const PARTING_TIME: Duration = Duration::from_millis(300);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    BetweenJobs,
    InJob,
    Failed,
}

/// This process's use of MPI.
struct Usage {
    /// It was initialised here, and so is finalised here.
    owned: bool,
    has_crossed_hosts: bool,
    stage: Stage,
}

static USAGE: Mutex<Usage> =
    Mutex::new(Usage { owned: false, has_crossed_hosts: false, stage: Stage::BetweenJobs });

/// MPI can be initialised only once, and a program may run several jobs in turn.
extern "C" fn at_exit() {
    let library = Library::in_process().ok().flatten();
    let Some(library) = library.filter(|library| library.is_started().unwrap_or(false)) else {
        return;
    };
    let Usage { stage, has_crossed_hosts, .. } = *lock(&USAGE);
    // SAFETY: MPI is started, and no job uses it. Nothing could be done about an error.
    let _ = unsafe {
        match stage {
            Stage::BetweenJobs => {
                if has_crossed_hosts && library.abi == Abi::Mpich {
                    std::thread::sleep(PARTING_TIME);
                }
                library.end()
            }
            Stage::InJob => Ok(()),
            Stage::Failed => {
                std::thread::sleep(OUTPUT_TIME);
                library.end_all(library.world())
            }
        }
    };
}

fn connect(launcher: &Launcher) -> Result<MpiWire> {
    let library = launcher.library()?;
    if !library.is_started()? {
        // SAFETY: it is not started, and only the thread that is in a job comes here. The handler is a
        // plain function.
        unsafe {
            library.start()?;
            libc::atexit(at_exit);
        }
        lock(&USAGE).owned = true;
    }
    // An application that has initialised MPI may call it at the same time as a progress thread.
    let needed = if lock(&USAGE).owned { ThreadLevel::Serialized } else { ThreadLevel::Multiple };
    // SAFETY: MPI is started, and the wire gets to another thread only if its level allows that.
    let wire = unsafe {
        MpiWire::new(Team::new(library, library.world())?, library.thread_level()? >= needed)
    };
    launcher.check(library, wire.team.rank, wire.team.size)?;
    Ok(wire)
}

fn return_if_reporter(wire: &MpiWire, failure: &Failure) {
    let is_reporter = process::is_reporter(wire, failure);
    lock(&USAGE).stage = Stage::Failed;
    if !is_reporter {
        std::thread::sleep(SILENCE);
        std::process::exit(1)
    }
}

fn end_at_once(wire: &MpiWire, failure: &Failure) -> ! {
    return_if_reporter(wire, failure);
    eprintln!("Error: {}", failure.message);
    std::process::exit(1)
}

pub(super) fn run(
    launcher: &Launcher,
    job: &Job,
    program: &dyn Fn(&Comm) -> Result<()>,
) -> Result<()> {
    if std::mem::replace(&mut lock(&USAGE).stage, Stage::InJob) != Stage::BetweenJobs {
        return Err(error!(
            Transport,
            "run: under a launcher a process is in one job at a time, and in none after a failure"
        ));
    }
    let prepare = || {
        Ok((
            environment::complete(&job.settings)?,
            environment::hosts(job.hosts)?,
            connect(launcher)?,
        ))
    };
    let (settings, pretend, wire) = prepare().inspect_err(|_: &crate::Error| {
        // The ranks can't confer yet. If rank 0 has the same error, this one is ended meanwhile.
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
            lock(&USAGE).has_crossed_hosts |= endpoint.network().is_some();
            let ending = rank::live(endpoint, &settings, program);
            ending.print_stats();
            let Err(error) = ending.outcome.and_then(|()| process::close(&wire)) else {
                lock(&USAGE).stage = Stage::BetweenJobs;
                return Ok(());
            };
            let own = || Failure { cause: Cause::Transport, rank, message: error.to_string() };
            (host.abort_flag().read().unwrap_or_else(own), error)
        }
    };
    return_if_reporter(&wire, &failure);
    Err(error)
}
