//! A job whose processes an MPI launcher has started.
//!
//! When it fails, one rank returns the first cause to its `main`, and exits without finalising MPI.
//! That makes the launcher end the others, which wait for it in silence.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::launcher::Launcher;
use super::{Job, environment, process, rank};
use crate::error::error;
use crate::transport::mpi::{Library, MpiWire, Team, ThreadLevel};
use crate::transport::{Cause, Failure, lock};
use crate::{Comm, Result};

/// How long a rank waits for the launcher to end it. An earlier exit could cut off the report.
const SILENCE: Duration = Duration::from_secs(2);

/// This process's use of MPI.
struct Usage {
    /// It was initialised here, and so is finalised here.
    owned: bool,
    /// A job is running, or has failed.
    busy: bool,
}

static USAGE: Mutex<Usage> = Mutex::new(Usage { owned: false, busy: false });

/// MPI can be initialised only once, and a program may run several jobs in turn.
extern "C" fn finalize_at_exit() {
    if let (false, Ok(Some(library))) = (lock(&USAGE).busy, Library::in_process())
        && library.is_started().unwrap_or(false)
    {
        // SAFETY: MPI is started, and no job uses it. Nothing could be done about an error.
        let _ = unsafe { library.end() };
    }
}

fn connect(launcher: &Launcher) -> Result<MpiWire> {
    let library = launcher.library()?;
    if !library.is_started()? {
        // SAFETY: it is not started, and only the thread that set `busy` comes here. The handler is a
        // plain function.
        unsafe {
            library.start()?;
            libc::atexit(finalize_at_exit);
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

fn end_in_silence() -> ! {
    std::thread::sleep(SILENCE);
    std::process::exit(1)
}

fn end_at_once(wire: &MpiWire, failure: &Failure) -> ! {
    if !process::is_reporter(wire, failure) {
        end_in_silence();
    }
    eprintln!("Error: {}", failure.message);
    std::process::exit(1)
}

pub(super) fn run(
    launcher: &Launcher,
    job: &Job,
    program: &dyn Fn(&Comm) -> Result<()>,
) -> Result<()> {
    if std::mem::replace(&mut lock(&USAGE).busy, true) {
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
    })?;
    let (rank, wire) = (wire.team.rank, Arc::new(wire));
    let (failure, error) = match process::join(&wire, pretend, end_at_once) {
        Err(failure) => (failure.clone(), failure.into()),
        Ok(endpoint) => {
            let host = endpoint.host().clone();
            let ending = rank::live(endpoint, &settings, program);
            ending.print_stats();
            let Err(error) = ending.outcome.and_then(|()| process::close(&wire)) else {
                lock(&USAGE).busy = false;
                return Ok(());
            };
            let own = || Failure { cause: Cause::Transport, rank, message: error.to_string() };
            (host.board().read().unwrap_or_else(own), error)
        }
    };
    if process::is_reporter(&wire, &failure) { Err(error) } else { end_in_silence() }
}
