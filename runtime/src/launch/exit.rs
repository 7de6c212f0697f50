//! The life of MPI in a launched process: it starts with the first job, and ends when the process exits.
//!
//! `MPI_Finalize` waits for every process, and so does the start of a job. If some processes did
//! one and some the other, both would hang. So before either they hold a *roll call*, in which each
//! says which of the two it wants. If they differ, or if a process that has failed is left waiting,
//! the whole application is aborted.

use std::ffi::c_int;
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::Duration;

use crate::Result;
use crate::error::error;
use crate::transport::lock;
use crate::transport::mpi::{Abi, Library, MpiWire, Team};

/// How long a rank waits for the launcher to end it. An earlier exit could cut off the report.
pub(super) const SILENCE: Duration = Duration::from_secs(4);
/// A process that exits with a failing status gives the others this long to exit too.
const GRACE: Duration = Duration::from_secs(1);
/// How long the launcher gets to forward a rank's last output, before the rank aborts the job.
const OUTPUT_TIME: Duration = Duration::from_millis(100);
/// Up to version 4.1, MPICH over UCX and TCP can hang in `MPI_Finalize` if one rank enters it while
/// another still makes progress outside it (pmodels/mpich, pull request 6596). This pause parts the two.
const PARTING_TIME: Duration = Duration::from_millis(300);

#[derive(Clone)]
pub(super) enum Stage {
    BetweenJobs,
    /// With the job's wire, once it has one.
    InJob(Weak<MpiWire>),
    Failed,
}

struct Usage {
    stage: Stage,
    has_crossed_hosts: bool,
}

static USAGE: Mutex<Usage> =
    Mutex::new(Usage { stage: Stage::BetweenJobs, has_crossed_hosts: false });
/// If MPI was initialised here: the number of the process that did it, and the team for roll calls.
static OWNER: OnceLock<(u32, Team)> = OnceLock::new();

pub(super) fn set_stage(stage: Stage) {
    lock(&USAGE).stage = stage;
}

/// Makes the calling thread the one that is in a job.
pub(super) fn begin_job() -> Result<()> {
    let stage = &mut lock(&USAGE).stage;
    let Stage::BetweenJobs = stage else {
        return Err(error!(
            Transport,
            "run: under a launcher a process is in one job at a time, and in none after a failure"
        ));
    };
    *stage = Stage::InJob(Weak::new());
    Ok(())
}

pub(super) fn note_wire(wire: &Arc<MpiWire>, crosses_hosts: bool) {
    let usage = &mut *lock(&USAGE);
    usage.stage = Stage::InJob(Arc::downgrade(wire));
    usage.has_crossed_hosts |= crosses_hosts;
}

/// Whether MPI was initialised here, and so is finalised here.
pub(super) fn owns_mpi() -> bool {
    OWNER.get().is_some()
}

/// Whether this process is a fork of the one that initialised MPI.
pub(super) fn is_fork() -> bool {
    OWNER.get().is_some_and(|(process, _)| *process != std::process::id())
}

/// Initialises MPI, and finalises it when this process exits.
///
/// # Safety
///
/// MPI has not been initialised, and the calling thread is in a job.
pub(super) unsafe fn start_mpi(library: &'static Library) -> Result<()> {
    // SAFETY: the caller's promise. Only the thread that is in a job, or exits, uses the team.
    let team = unsafe { library.start().and_then(|()| Team::new(library, library.world())) }?;
    OWNER.get_or_init(|| (std::process::id(), team));
    register_handler();
    Ok(())
}

/// Waits until every process wants another job. If one is exiting instead, that one aborts the
/// application.
pub(super) fn await_others() -> Result<()> {
    let Some((_, team)) = OWNER.get() else { return Ok(()) };
    let roll = roll_call(team, Wish::AnotherJob, Duration::MAX)?;
    if roll.is_some_and(|[failed, finished, _]| failed.or(finished).is_some()) {
        await_abort();
    }
    Ok(())
}

/// Keeps silent until the rank that reports a failure has aborted the application.
pub(super) fn await_abort() -> ! {
    set_stage(Stage::Failed);
    std::thread::sleep(SILENCE);
    std::process::exit(1)
}

#[derive(Clone, Copy)]
enum Wish {
    Fail,
    Finish,
    AnotherJob,
}

/// Returns the lowest rank that has each wish, unless some process does not answer within
/// `patience`.
fn roll_call(team: &Team, wish: Wish, patience: Duration) -> Result<Option<[Option<usize>; 3]>> {
    let mut ranks = [c_int::MAX; 3];
    ranks[wish as usize] = team.rank as c_int;
    let lowest = team.least_within(ranks, patience)?;
    Ok(lowest.map(|ranks| ranks.map(|rank| (rank != c_int::MAX).then_some(rank as usize))))
}

fn on_process_exit(status: c_int) {
    let Some((_, team)) = OWNER.get().filter(|_| !is_fork()) else { return };
    if !team.library.is_started().unwrap_or(false) {
        return;
    }
    let (stage, has_crossed_hosts) = {
        let usage = &mut *lock(&USAGE);
        (std::mem::replace(&mut usage.stage, Stage::InJob(Weak::new())), usage.has_crossed_hosts)
    };
    let (rank, failing) = (team.rank, if status == 0 { 1 } else { status });
    let announce =
        |moment| eprintln!("reducible: rank {rank} exited with status {status} {moment}");
    match stage {
        Stage::InJob(wire) => {
            if let Some(wire) = wire.upgrade() {
                announce("in the middle of a job");
                std::thread::sleep(OUTPUT_TIME);
                wire.try_abort(failing);
            }
            return;
        }
        Stage::BetweenJobs => {
            let (wish, patience) =
                if status == 0 { (Wish::Finish, Duration::MAX) } else { (Wish::Fail, GRACE) };
            match roll_call(team, wish, patience) {
                Ok(Some([.., None])) => {
                    if has_crossed_hosts && team.library.abi == Abi::Mpich {
                        std::thread::sleep(PARTING_TIME);
                    }
                    // SAFETY: MPI is started, and no job uses it. Nothing could be done about an error.
                    let _ = unsafe { team.library.end() };
                    return;
                }
                Ok(Some([failed, finished, _])) if failed.or(finished) != Some(rank) => {
                    std::thread::sleep(SILENCE);
                }
                _ => announce("while others went on"),
            }
        }
        Stage::Failed => {}
    }
    std::thread::sleep(OUTPUT_TIME);
    team.abort(failing);
}

/// Only glibc tells a handler the exit status.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn register_handler() {
    use std::ffi::c_void;

    unsafe extern "C" {
        fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    }
    extern "C" fn handler(status: c_int, _: *mut c_void) {
        on_process_exit(status & 0xff);
    }
    // SAFETY: `dladdr` fills in a record of plain pointers, whose file name is a C string. A shared
    // library that holds the handler is kept loaded, so that the handler is still there at the exit.
    unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        if libc::dladdr(handler as *const c_void, &mut found) != 0 {
            libc::dlopen(
                found.dli_fname,
                libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE,
            );
        }
        on_exit(handler, std::ptr::null_mut());
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn register_handler() {
    extern "C" fn handler() {
        on_process_exit(0);
    }
    // SAFETY: the handler is a plain function.
    unsafe { libc::atexit(handler) };
}
