//! A rank that is a process: how it joins its job, and how it leaves.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Hosts, discovery};
use crate::Result;
use crate::transport::mpi::MpiWire;
use crate::transport::{Alarm, Endpoint, Failure, Lane, Network, OneSidedPort, Wire};

/// Hosts that fail at once hear of each other within this time.
const ELECTION_TIME: Duration = Duration::from_millis(200);
/// The rank with the first cause gets this long to leave its program and report it.
const REPORT_TIME: Duration = Duration::from_millis(1500);
/// After that the others report it in its place. Higher ranks wait longer, a turn each.
const TURN_TIME: Duration = Duration::from_millis(50);
const MAX_TURNS: usize = 20;
/// A longer gap between two looks means that the job was suspended, and does not count as waiting.
const LONGEST_GAP: Duration = Duration::from_millis(20);

/// This rank's end of the transport. It is collective. `last_resort` ends the process.
pub(super) fn join(
    wire: &Arc<MpiWire>,
    pretend: Hosts,
    last_resort: fn(&MpiWire, &Failure) -> !,
) -> Result<Endpoint, Failure> {
    let (placement, host) = discovery::run(&wire.team, pretend)?;
    let (host, rank, wire) = (Arc::new(host), wire.team.rank, wire.clone());
    let network = (placement.host_count() > 1).then(|| {
        let port = OneSidedPort::new(wire.clone(), host.clone(), rank);
        Network::new(port, move |failure| last_resort(&wire, failure))
    });
    Ok(Endpoint::new(host, Arc::new(placement), rank, network))
}

/// Leaves a job that has ended well on this rank. It is collective.
pub(super) fn close(wire: &MpiWire) -> Result<()> {
    wire.close(&mut |peer, message| {
        Alarm::decode(peer, message).map_or(Ok(()), |alarm| Err(alarm.failure.into()))
    })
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
            && wire
                .receive(Lane::Frames, &mut |peer, message| alarm = Alarm::decode(peer, message));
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
    let tell_all = |reported| {
        let alarm = Alarm { failure: failure.clone(), reported };
        (0..size).filter(|&peer| peer != rank).for_each(|peer| alarm.send(wire, peer));
    };
    let turn = TURN_TIME * rank.min(MAX_TURNS) as u32;
    let (mut is_first, mut is_reported) = (failure.rank == rank, false);
    if is_first && size > 1 {
        // The poll in which a rival failed may have swallowed the first alarm.
        tell_all(false);
        is_first = !listen(wire, ELECTION_TIME + turn, |alarm| {
            is_reported = alarm.as_ref().is_some_and(|alarm| alarm.reported);
            is_reported || alarm.is_some_and(|alarm| alarm.failure.rank < rank)
        });
    }
    let hears_report =
        || listen(wire, REPORT_TIME + turn, |alarm| alarm.is_some_and(|alarm| alarm.reported));
    if !is_first && (is_reported || hears_report()) {
        return false;
    }
    tell_all(true);
    // Ranks that step in do so by their own clocks, and may do it together.
    let mut is_outranked = false;
    listen(wire, ELECTION_TIME, |alarm| {
        let claimant = alarm.filter(|alarm| alarm.reported).map(|alarm| alarm.failure.rank);
        is_outranked =
            claimant.is_some_and(|other| !is_first && (other < rank || other == failure.rank));
        is_outranked || is_first && wire.is_idle()
    });
    !is_outranked
}
