//! The wire between hosts, over MPI's nonblocking messages.
//!
//! Each lane has one receive posted, from any source. One `MPI_Testsome` over those, the sends and the
//! shipments advances everything, so a poll costs one turn of MPI's progress engine and no probe. A
//! mutex lets one thread into MPI at a time.

mod closing;

use std::ffi::c_int;
use std::sync::Mutex;

use rustc_hash::FxHashMap;
use slab::Slab;

use super::calls::Status;
use super::{Abi, Handle, Team};
use crate::Result;
use crate::error::error;
use crate::transport::lock;
use crate::transport::wire::{
    Arrivals, CHANNELS, Departure, Handover, Lane, MAX_MESSAGE, Parcel, Shipment, Wire,
};

/// Open MPI's eager limit over TCP is 64 KiB with its header. On faster networks, whose limits are
/// lower, a handshake costs little.
pub const OPEN_MPI_EAGER_BYTES: usize = 60 << 10;
/// The most unfinished sends to one peer on one lane.
const MAX_IN_FLIGHT: usize = 32;
/// MPI buffers short messages without limit. So after this many bytes a send is synchronous, and the
/// sender gets no further than as much again until that has been received.
const CREDIT_BYTES: usize = 2 << 20;
/// What MPI is taken to spend on buffering a message, beyond its bytes.
const OVERHEAD_BYTES: usize = 1 << 10;
/// The most idle parcels that are kept.
const MAX_SPARE: usize = 16;

/// One rank's link to all others, over MPI.
pub struct MpiWire {
    pub team: Team,
    allows_threads: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    operations: Vec<Operation>,
    inboxes: [Inbox; Lane::ALL.len()],
    /// Each lane receives into one parcel while its other is read.
    reserves: [Parcel; Lane::ALL.len()],
    flows: FxHashMap<(usize, Lane), Flow>,
    /// Whether each has finished.
    shipments: Slab<bool>,
    finished_shipments: usize,
    spare: Vec<Parcel>,
    expects_requests: bool,
    settling: bool,
    /// No receive is posted again.
    closed: bool,
    tests: Tests,
}

struct Operation {
    request: Handle,
    purpose: Purpose,
}

enum Purpose {
    Receive(Lane, Parcel),
    Send { peer: usize, lane: Lane, parcel: Parcel, mode: Handover },
    Ship(usize),
    Collect { shipment: usize, len: usize },
    Barrier,
}

enum Inbox {
    Unposted(Parcel),
    Posted,
    Full(usize, Parcel),
}

impl Default for Inbox {
    fn default() -> Self {
        Self::Unposted(Parcel::default())
    }
}

/// The messages to one peer on one lane.
#[derive(Default)]
struct Flow {
    in_flight: usize,
    synchronous_in_flight: usize,
    /// The cost of those since the last synchronous one.
    unconfirmed: usize,
}

/// The arrays of `MPI_Testsome`.
#[derive(Default)]
struct Tests {
    narrow: Vec<c_int>,
    wide: Vec<usize>,
    indices: Vec<c_int>,
    statuses: Vec<Status>,
    /// The index, the source and the length of each operation that has finished.
    finished: Vec<(usize, usize, usize)>,
}

fn tag(lane: Lane) -> c_int {
    (CHANNELS + lane as usize) as c_int
}

impl MpiWire {
    /// # Safety
    ///
    /// If `allows_threads`, any thread may call MPI while no other does so through this wire. If not,
    /// only this thread uses the wire.
    pub unsafe fn new(team: Team, allows_threads: bool) -> Self {
        Self { team, allows_threads, state: Mutex::default() }
    }

    /// # Safety
    ///
    /// The lock is held. The bytes stay unchanged until the request has finished.
    #[inline]
    unsafe fn start_send(
        &self,
        bytes: *const [u8],
        peer: usize,
        tag: c_int,
        mode: Handover,
    ) -> Result<Handle> {
        let (Team { library, comm, .. }, mut request) = (&self.team, Handle::UNSET);
        let (from, byte) = (bytes.cast(), library.constants.byte);
        let (len, peer) = (count(bytes.len())?, peer as c_int);
        // SAFETY: the caller's promise.
        unsafe {
            match mode {
                Handover::Standard => {
                    library.isend(from, len, byte, peer, tag, *comm, &mut request)
                }
                Handover::Synchronous => {
                    library.issend(from, len, byte, peer, tag, *comm, &mut request)
                }
            }
        }?;
        Ok(request)
    }

    /// # Safety
    ///
    /// The lock is held. Nothing touches the room until the request has finished.
    #[inline]
    unsafe fn start_receive(&self, room: *mut [u8], peer: c_int, tag: c_int) -> Result<Handle> {
        let (Team { library, comm, .. }, mut request) = (&self.team, Handle::UNSET);
        let (len, byte) = (count(room.len())?, library.constants.byte);
        // SAFETY: the caller's promise.
        unsafe { library.irecv(room.cast(), len, byte, peer, tag, *comm, &mut request) }?;
        Ok(request)
    }

    fn post(
        &self,
        state: &mut State,
        peer: usize,
        lane: Lane,
        parcel: Parcel,
        mode: Handover,
    ) -> Result<Departure> {
        // SAFETY: the operation keeps the parcel until its request has finished.
        let mut request = unsafe { self.start_send(&*parcel, peer, tag(lane), mode) }?;
        if mode == Handover::Standard {
            let mut finished = 0;
            // SAFETY: the request is active, and is forgotten if this ends it.
            unsafe { self.team.library.test(&mut request, &mut finished, &mut Status::default()) }?;
            if finished != 0 {
                state.spare.push(parcel);
                return Ok(Departure::Gone);
            }
        }
        let flow = state.flows.entry((peer, lane)).or_default();
        flow.in_flight += 1;
        flow.synchronous_in_flight += usize::from(mode == Handover::Synchronous);
        state
            .operations
            .push(Operation { request, purpose: Purpose::Send { peer, lane, parcel, mode } });
        Ok(Departure::Pending)
    }

    fn post_receives(&self, state: &mut State) -> Result<()> {
        for (lane, inbox) in Lane::ALL.into_iter().zip(&mut state.inboxes) {
            let Inbox::Unposted(parcel) = inbox else { continue };
            if lane == Lane::Requests && !state.expects_requests {
                continue;
            }
            let room = std::ptr::slice_from_raw_parts_mut(parcel.room(MAX_MESSAGE), MAX_MESSAGE);
            let any_source = self.team.library.constants.any_source;
            // SAFETY: the operation keeps the parcel until its request has finished.
            let request = unsafe { self.start_receive(room, any_source, tag(lane)) }?;
            let purpose = Purpose::Receive(lane, std::mem::take(parcel));
            *inbox = Inbox::Posted;
            state.operations.push(Operation { request, purpose });
        }
        Ok(())
    }

    /// Lists the operations that have finished, by ascending index.
    fn test(&self, State { operations, tests, .. }: &mut State) -> Result<()> {
        let (library, mut done) = (self.team.library, 0);
        let requests = operations.iter().map(|operation| operation.request);
        let requests = if library.has_narrow_handles() {
            tests.narrow.clear();
            tests.narrow.extend(requests.map(Handle::narrow));
            tests.narrow.as_mut_ptr().cast()
        } else {
            tests.wide.clear();
            tests.wide.extend(requests.map(Handle::wide));
            tests.wide.as_mut_ptr().cast()
        };
        tests.indices.resize(operations.len(), 0);
        tests.statuses.resize(operations.len(), Status::default());
        let (indices, statuses) = (tests.indices.as_mut_ptr(), tests.statuses.as_mut_ptr());
        // SAFETY: the arrays have a place for each request, and the requests are active.
        unsafe {
            // Open MPI's `MPI_Test` reports what its own progress finds, and `MPI_Testsome` does so
            // only when it is called again.
            if let [only] = &mut operations[..] {
                indices.write(0);
                library
                    .test(&mut only.request, &mut done, statuses)
                    .map(|()| done = c_int::from(done != 0))
            } else {
                library.testsome(count(operations.len())?, requests, &mut done, indices, statuses)
            }
        }?;
        // With no requests at all the number is `MPI_UNDEFINED`, which is negative.
        for (place, &index) in tests.indices.iter().enumerate().take(done.max(0) as usize) {
            let (constants, mut len) = (&library.constants, 0);
            // SAFETY: MPI has filled in `done` statuses of its own size.
            let source = unsafe {
                let status = statuses.cast::<c_int>().add(place * constants.status_ints);
                if let Purpose::Receive(..) | Purpose::Collect { .. } =
                    operations[index as usize].purpose
                {
                    library.get_count(status, constants.byte, &mut len)?;
                }
                *status.add(constants.source_at)
            };
            tests.finished.push((index as usize, source as usize, len as usize));
        }
        tests.finished.sort_unstable();
        Ok(())
    }

    fn turn(&self, state: &mut State) -> Result<()> {
        if !state.closed {
            self.post_receives(state)?;
        }
        self.test(state)?;
        let mut outcome = Ok(());
        while let Some((index, source, len)) = state.tests.finished.pop() {
            match state.operations.swap_remove(index).purpose {
                // An empty message only asks for confirmation.
                Purpose::Receive(lane, parcel) if len == 0 || state.closed => {
                    state.inboxes[lane as usize] = Inbox::Unposted(parcel);
                }
                Purpose::Receive(lane, mut parcel) => {
                    // SAFETY: MPI has written this many bytes.
                    unsafe { parcel.set_len(len) };
                    state.inboxes[lane as usize] = Inbox::Full(source, parcel);
                }
                Purpose::Send { peer, lane, parcel, mode } => {
                    let flow = state.flows.entry((peer, lane)).or_default();
                    flow.in_flight -= 1;
                    flow.synchronous_in_flight -= usize::from(mode == Handover::Synchronous);
                    state.spare.extend((state.spare.len() < MAX_SPARE).then_some(parcel));
                }
                Purpose::Collect { len: expected, .. } if len != expected && !state.closed => {
                    outcome = Err(error!(
                        Transport,
                        "rank {source} sent {len} bytes in place of {expected}"
                    ));
                }
                Purpose::Ship(shipment) | Purpose::Collect { shipment, .. } => {
                    state.shipments[shipment] = true;
                    state.finished_shipments += 1;
                }
                Purpose::Barrier => {}
            }
        }
        outcome
    }

    /// Follows each flow with a synchronous message. Once that is received, so is the rest.
    fn ask_for_confirmations(&self, state: &mut State, lanes: &[Lane]) -> Result<()> {
        let flows = state.flows.iter_mut().filter(|((_, lane), _)| lanes.contains(lane));
        let unconfirmed: Vec<_> = flows
            .filter_map(|(&route, flow)| {
                (std::mem::take(&mut flow.unconfirmed) > 0).then_some(route)
            })
            .collect();
        unconfirmed.into_iter().try_for_each(|(peer, lane)| {
            self.post(state, peer, lane, Parcel::default(), Handover::Synchronous).map(drop)
        })
    }

    fn add_shipment(&self, start: impl FnOnce(usize) -> Result<Operation>) -> Result<Shipment> {
        let state = &mut *lock(&self.state);
        state.check_open()?;
        state.operations.push(start(state.shipments.vacant_key())?);
        Ok(Shipment(state.shipments.insert(false)))
    }
}

impl State {
    #[inline]
    fn check_open(&self) -> Result<()> {
        if self.closed { Err(error!(Transport, "the job has ended")) } else { Ok(()) }
    }
}

#[inline]
fn count(len: usize) -> Result<c_int> {
    len.try_into().map_err(|_| error!(Limit, "MPI can't count to {len}"))
}

impl Wire for MpiWire {
    fn allows_threads(&self) -> bool {
        self.allows_threads
    }

    fn has_room(&self, peer: usize, lane: Lane) -> bool {
        lock(&self.state).flows.get(&(peer, lane)).is_none_or(|flow| {
            flow.in_flight < MAX_IN_FLIGHT
                && (flow.synchronous_in_flight == 0 || flow.unconfirmed < CREDIT_BYTES)
        })
    }

    unsafe fn send(
        &self,
        peer: usize,
        lane: Lane,
        len: usize,
        fill: &mut dyn FnMut(*mut u8),
    ) -> Result<Departure> {
        assert!(len <= MAX_MESSAGE);
        let state = &mut *lock(&self.state);
        state.check_open()?;
        let mut parcel = state.spare.pop().unwrap_or_default();
        fill(parcel.room(len));
        // SAFETY: the caller's promise for `fill`.
        unsafe { parcel.set_len(len) };
        let (flow, mut mode) = (state.flows.entry((peer, lane)).or_default(), Handover::Standard);
        flow.unconfirmed += len + OVERHEAD_BYTES;
        if flow.unconfirmed >= CREDIT_BYTES && flow.synchronous_in_flight == 0 {
            (flow.unconfirmed, mode) = (0, Handover::Synchronous);
        }
        self.post(state, peer, lane, parcel, mode)
    }

    fn expect_requests(&self) {
        lock(&self.state).expects_requests = true;
    }

    fn advance(&self) -> Result<Arrivals> {
        let state = &mut *lock(&self.state);
        if !state.closed {
            self.turn(state)?;
        }
        let lanes = state.inboxes.each_ref().map(|inbox| matches!(inbox, Inbox::Full(..)));
        Ok(Arrivals { lanes, shipments: state.finished_shipments > 0 })
    }

    fn receive(&self, lane: Lane, take: &mut dyn FnMut(usize, &[u8])) -> bool {
        let mut state = lock(&self.state);
        let Inbox::Full(peer, parcel) = &mut state.inboxes[lane as usize] else { return false };
        let (peer, parcel) = (*peer, std::mem::take(parcel));
        let reserve = std::mem::take(&mut state.reserves[lane as usize]);
        state.inboxes[lane as usize] = Inbox::Unposted(reserve);
        drop(state);
        take(peer, &parcel);
        lock(&self.state).reserves[lane as usize] = parcel;
        true
    }

    fn has_settled(&self) -> Result<bool> {
        let state = &mut *lock(&self.state);
        if !std::mem::replace(&mut state.settling, true) {
            self.ask_for_confirmations(state, &[Lane::Frames])?;
        }
        Ok(state.flows.iter().all(|(&(_, lane), flow)| lane != Lane::Frames || flow.in_flight == 0))
    }

    fn eager_bytes(&self) -> usize {
        if self.team.library.abi == Abi::OpenMpi { OPEN_MPI_EAGER_BYTES } else { 0 }
    }

    unsafe fn ship(
        &self,
        peer: usize,
        channel: usize,
        bytes: *const [u8],
        mode: Handover,
    ) -> Result<Shipment> {
        self.add_shipment(|shipment| {
            // SAFETY: the lock is held, and the caller lends the bytes.
            let request = unsafe { self.start_send(bytes, peer, channel as c_int, mode) }?;
            Ok(Operation { request, purpose: Purpose::Ship(shipment) })
        })
    }

    unsafe fn collect(&self, peer: usize, channel: usize, room: *mut [u8]) -> Result<Shipment> {
        self.add_shipment(|shipment| {
            // SAFETY: the lock is held, and the caller lends the room.
            let request = unsafe { self.start_receive(room, peer as c_int, channel as c_int) }?;
            Ok(Operation { request, purpose: Purpose::Collect { shipment, len: room.len() } })
        })
    }

    fn has_finished(&self, shipment: &Shipment) -> bool {
        let state = &mut *lock(&self.state);
        let finished = state.shipments[shipment.0];
        if finished {
            state.shipments.remove(shipment.0);
            state.finished_shipments -= 1;
        }
        finished
    }

    fn abandon_shipments(&self) -> bool {
        // MPI has no reliable way to cancel a send.
        self.give_up(
            |purpose| matches!(purpose, Purpose::Collect { .. }),
            |purpose| matches!(purpose, Purpose::Collect { .. } | Purpose::Ship(_)),
        )
    }
}

impl Drop for State {
    fn drop(&mut self) {
        // After a failure MPI may still use the parcels of these.
        self.operations.drain(..).for_each(std::mem::forget);
    }
}
