//! A rank that is a process: how it joins its job, and how it leaves.

use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use super::{Hosts, discovery};
use crate::Result;
use crate::transport::mpi::MpiWire;
use crate::transport::{
    Alarm, Cause, Endpoint, Failure, Host, Lane, Network, OneSidedPort, Wire, listeners, lock,
};

/// Hosts that fail at once hear of each other within this time.
const ELECTION_TIME: Duration = Duration::from_millis(200);
/// The rank with the first cause gets this long to leave its program and report it.
const REPORT_TIME: Duration = Duration::from_millis(1500);
/// After that another rank reports it. Each rank waits this much longer than the one below it.
const TURN_TIME: Duration = Duration::from_millis(50);
const MAX_TURNS: usize = 20;
/// A longer gap between two polls means that the job was suspended, and does not count as waiting.
const LONGEST_GAP: Duration = Duration::from_millis(20);

/// The wire of each job of processes. A job on one host has no network to hold it.
static WIRES: Mutex<Vec<(Weak<Host>, Weak<MpiWire>)>> = Mutex::new(Vec::new());

/// The wire of the job that `host` belongs to, unless its ranks are threads or it has ended.
pub(super) fn wire_of(host: &Arc<Host>) -> Option<Arc<MpiWire>> {
    lock(&WIRES).iter().find(|(own, _)| own.as_ptr() == Arc::as_ptr(host))?.1.upgrade()
}

/// This rank's end of the transport. It is collective. `last_resort` ends the process.
pub(super) fn join(
    wire: &Arc<MpiWire>,
    pretend: Hosts,
    last_resort: fn(&MpiWire, &Failure) -> !,
) -> Result<Endpoint, Failure> {
    let (placement, host) = discovery::run(&wire.team, pretend)?;
    let (rank, size) = (wire.team.rank, wire.team.size);
    // Ranks of one node that talk through MPI would meet another limit than those of two.
    if placement.host_count() > 1 && placement.is_host_each_node() {
        let calibrated =
            wire.calibrate(placement.ranks_on(placement.host_count() as u32 - 1)[0] as usize);
        calibrated.map_err(|error| Failure {
            cause: Cause::Transport,
            rank,
            message: error.to_string(),
        })?;
    }
    let (host, wire) = (Arc::new(host), wire.clone());
    lock(&WIRES).retain(|(_, wire)| wire.strong_count() > 0);
    lock(&WIRES).push((Arc::downgrade(&host), Arc::downgrade(&wire)));
    let network = (placement.host_count() > 1).then(|| {
        let port = OneSidedPort::new(wire.clone(), host.clone(), rank);
        Network::new(port, size, move |failure| last_resort(&wire, failure))
    });
    Ok(Endpoint::new(host, Arc::new(placement), rank, network))
}

/// Leaves a job that has ended well on this rank. It is collective.
pub(super) fn close(wire: &MpiWire) -> Result<()> {
    wire.close(&mut |_, message| {
        let Some(alarm) = Alarm::decode(message) else { return Ok(()) };
        pass_on(wire, &alarm);
        Err(alarm.failure.into())
    })
}

fn pass_on(wire: &MpiWire, alarm: &Alarm) {
    alarm.send(wire, listeners(wire.team.rank, wire.team.size));
}

/// Keeps the wire of a failed job moving for `time`, or until `is_over`, which sees each alarm.
pub(super) fn listen(
    wire: &MpiWire,
    time: Duration,
    mut is_over: impl FnMut(Option<Alarm>) -> bool,
) -> bool {
    let (mut waited, mut last_look) = (Duration::ZERO, Instant::now());
    while waited < time {
        waited += std::mem::replace(&mut last_look, Instant::now()).elapsed().min(LONGEST_GAP);
        let mut alarm = None;
        let arrived = wire.advance().is_ok()
            && wire.receive(Lane::Frames, &mut |_, message| alarm = Alarm::decode(message));
        if is_over(alarm) {
            return true;
        }
        if !arrived {
            std::thread::sleep(Duration::from_micros(200));
        }
    }
    false
}

/// Whether this rank is the one that reports a failure. Of the ranks whose failures came first on
/// their hosts, that is the lowest. If that one is slow to leave its program, another steps in.
pub(super) fn is_reporter(wire: &MpiWire, failure: &Failure) -> bool {
    let (rank, size) = (wire.team.rank, wire.team.size);
    // Each rank forwards any claim that is stronger than all it has seen, so the strongest reaches
    // every rank.
    let mut strongest = None;
    let mut spread = |alarm: &Alarm| {
        let (origin, claimant) = (alarm.failure.rank, alarm.reporter.unwrap_or(alarm.failure.rank));
        let weakness = (alarm.reporter.is_none(), claimant != origin, claimant);
        if strongest.is_none_or(|strongest| weakness < strongest) {
            strongest = Some(weakness);
            pass_on(wire, alarm);
        }
    };
    let turn = TURN_TIME * rank.min(MAX_TURNS) as u32;
    let (mut is_first, mut is_reported) = (failure.rank == rank, false);
    if is_first && size > 1 {
        // The poll in which a rival failed may have swallowed the first alarm.
        spread(&Alarm { failure: failure.clone(), reporter: None });
        is_first = !listen(wire, ELECTION_TIME + turn, |alarm| {
            alarm.inspect(&mut spread).is_some_and(|alarm| {
                is_reported = alarm.reporter.is_some();
                is_reported || alarm.failure.rank < rank
            })
        });
    }
    let mut hears_report = || {
        listen(wire, REPORT_TIME + turn, |alarm| {
            alarm.inspect(&mut spread).is_some_and(|alarm| alarm.reporter.is_some())
        })
    };
    if !is_first && (is_reported || hears_report()) {
        return false;
    }
    spread(&Alarm { failure: failure.clone(), reporter: Some(rank) });
    // Ranks take over the report by their own clocks, so several may do it at once.
    let mut is_outranked = false;
    listen(wire, ELECTION_TIME, |alarm| {
        let claimant = alarm.inspect(&mut spread).and_then(|alarm| alarm.reporter);
        is_outranked =
            claimant.is_some_and(|other| !is_first && (other < rank || other == failure.rank));
        is_outranked || is_first && wire.is_idle()
    });
    !is_outranked
}
