//! The wire between hosts, over MPI's nonblocking messages.
//!
//! Each lane has one receive posted, from any source. One `MPI_Testsome` over those, the sends and the
//! shipments advances everything, so a poll costs one turn of MPI's progress engine and no probe,
//! unless the library can't be trusted with such a receive. A mutex lets one thread into MPI at a time.

mod closing;
mod flow;

use std::ffi::c_int;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use slab::Slab;

use self::flow::Flows;
use super::calls::Status;
use super::{Handle, Team, ThreadLevel};
use crate::Result;
use crate::error::error;
use crate::transport::lock;
use crate::transport::net::wire::{
    Arrivals, CHANNELS, Departure, Handover, Lane, MAX_MESSAGE, Packet, Shipment, Tally, Wire,
};

/// A message of this length is the wire's own, and grants credit.
const GRANT_BYTES: usize = 1;
/// Open MPI makes a communicator with plain messages of this tag, which no channel or lane has.
const CREATION_TAG: c_int = (CHANNELS + Lane::ALL.len()) as c_int;
/// While only the lanes are awaited, all are looked at once in this many turns.
const TURNS_PER_FULL_TEST: u32 = 4;
/// The most idle packets that are kept.
const MAX_SPARE: usize = 16;

/// One rank's link to all others, over MPI.
pub struct MpiWire {
    pub team: Team,
    allows_threads: AtomicBool,
    eager_bytes: AtomicUsize,
    /// A lane's receive is posted only once a probe has found its source.
    probes_first: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    operations: Vec<Operation>,
    inboxes: [Inbox; Lane::ALL.len()],
    /// Each lane receives into one packet while its other is read.
    reserves: [Packet; Lane::ALL.len()],
    flows: Flows,
    tally: Tally,
    /// The lane of the last message, and so most likely of the next.
    last_lane: Option<Lane>,
    turns: u32,
    /// Whether each has finished.
    shipments: Slab<bool>,
    finished_shipments: usize,
    spare: Vec<Packet>,
    expects_requests: bool,
    quiescing: bool,
    /// No receive is posted again.
    closed: bool,
    /// A test has failed while MPI held a buffer of the program's, and may hold it still.
    has_lost_buffers: bool,
    tests: Tests,
}

struct Operation {
    request: Handle,
    purpose: Purpose,
}

enum Purpose {
    Receive(Lane, Packet),
    Send { peer: usize, lane: Lane, packet: Packet, mode: Handover },
    Ship(usize, Handover),
    Collect { shipment: usize, len: usize, mode: Handover },
    Barrier,
}

enum Inbox {
    Unposted(Packet),
    Posted,
    Full(usize, Packet),
}

impl Default for Inbox {
    fn default() -> Self {
        Self::Unposted(Packet::default())
    }
}

/// The arrays of `MPI_Testsome`.
#[derive(Default)]
struct Tests {
    narrow: Vec<c_int>,
    wide: Vec<usize>,
    indices: Vec<c_int>,
    statuses: Vec<Status>,
    /// The index of each operation that has finished.
    finished: Vec<(usize, Receipt)>,
}

/// What a receive got.
#[derive(Clone, Copy, Default)]
struct Receipt {
    source: usize,
    len: usize,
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
        let mut state = State::default();
        state.flows = Flows::new(team.size);
        let probes_first = team.library.may_lose_wildcard_receives();
        let (allows_threads, eager_bytes) = (allows_threads.into(), 0.into());
        Self { team, allows_threads, eager_bytes, probes_first, state: Mutex::new(state) }
    }

    /// Measures the network between rank 0 and `partner`. It is collective, and comes before any message.
    pub fn calibrate(&self, partner: usize) -> Result<()> {
        self.team.measure_eager_bytes(partner).map(|bytes| self.eager_bytes.store(bytes, Relaxed))
    }

    /// A new communicator of some of the team's ranks, for the application. They all call it. From now on
    /// the application may be inside MPI at any time, so other threads keep out unless MPI allows them.
    pub fn lend_communicator(&self, ranks: &[u32]) -> Result<Handle> {
        let (Team { library, comm, .. }, _state) = (&self.team, lock(&self.state));
        let [mut all, mut group, mut part] = [Handle::UNSET; 3];
        // SAFETY: the lock is held. World ranks are below 2^31, so they read as `int`s.
        unsafe {
            self.allows_threads
                .fetch_and(library.thread_level()? == ThreadLevel::Multiple, Relaxed);
            library.comm_group(*comm, &mut all)?;
            library.group_incl(all, count(ranks.len())?, ranks.as_ptr().cast(), &mut group)?;
            library.comm_create_group(*comm, group, CREATION_TAG, &mut part)?;
            library.comm_set_errhandler(part, library.constants.errors_are_fatal)?;
            library.group_free(&mut group).and(library.group_free(&mut all))?;
        }
        Ok(part)
    }

    /// A shipment that needs a handshake waits for its receive anyway. Saying so lets both ends count it.
    fn handover(&self, len: usize, asked: Handover) -> Handover {
        if len > self.eager_bytes() { Handover::Synchronous } else { asked }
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

    /// As `MPI_Test`, which in MPICH 4.0 polls the network even for a request that has finished.
    ///
    /// # Safety
    ///
    /// The lock is held, and the request is active.
    #[inline]
    unsafe fn test(&self, request: &mut Handle, status: &mut Status) -> Result<bool> {
        let (library, mut done) = (self.team.library, 0);
        // SAFETY: the caller's promise. Waiting for a request that has finished only frees it.
        unsafe {
            library.request_get_status(*request, &mut done, status)?;
            if done != 0 {
                library.wait(request, status)?;
            }
        }
        Ok(done != 0)
    }

    fn post(
        &self,
        state: &mut State,
        peer: usize,
        lane: Lane,
        packet: Packet,
        mode: Handover,
    ) -> Result<Departure> {
        // SAFETY: the operation keeps the packet until its request has finished.
        let mut request = unsafe { self.start_send(&*packet, peer, tag(lane), mode) }?;
        if mode == Handover::Standard {
            // SAFETY: the request is active, and is forgotten if this ends it.
            if unsafe { self.test(&mut request, &mut Status::default()) }? {
                state.spare.push(packet);
                return Ok(Departure::Gone);
            }
        }
        state.flows.begin(peer, lane, mode);
        state
            .operations
            .push(Operation { request, purpose: Purpose::Send { peer, lane, packet, mode } });
        Ok(Departure::Pending)
    }

    /// The source for a lane's next receive, unless it is too soon to post one. The lock is held.
    #[inline]
    fn source_to_await(&self, lane: Lane) -> Result<Option<c_int>> {
        let Team { library, comm, .. } = &self.team;
        let (any_source, mut found, mut status) =
            (library.constants.any_source, 0, Status::default());
        if !self.probes_first && lane != Lane::Waves {
            return Ok(Some(any_source));
        }
        // SAFETY: the status has room for that of any ABI, and MPI fills it in if it finds a message.
        unsafe {
            library.iprobe(any_source, tag(lane), *comm, &mut found, &mut status)?;
            Ok((found != 0)
                .then(|| *status.as_ptr().cast::<c_int>().add(library.constants.source_at)))
        }
    }

    #[inline]
    fn post_receive(&self, state: &mut State, lane: Lane) -> Result<()> {
        let inbox = &mut state.inboxes[lane as usize];
        let Inbox::Unposted(packet) = inbox else { return Ok(()) };
        let Some(source) = self.source_to_await(lane)? else { return Ok(()) };
        let room = std::ptr::slice_from_raw_parts_mut(packet.room(MAX_MESSAGE), MAX_MESSAGE);
        // SAFETY: the operation keeps the packet until its request has finished.
        let request = unsafe { self.start_receive(room, source, tag(lane)) }?;
        let purpose = Purpose::Receive(lane, std::mem::take(packet));
        *inbox = Inbox::Posted;
        state.operations.push(Operation { request, purpose });
        Ok(())
    }

    /// Ends the operations that have finished.
    fn test_all(&self, state: &mut State) -> Result<()> {
        let (library, mut done) = (self.team.library, 0);
        let State { operations, tests, has_lost_buffers, .. } = state;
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
            library.testsome(count(operations.len())?, requests, &mut done, indices, statuses)
        }
        .inspect_err(|_| forget_all(operations, has_lost_buffers))?;
        tests.finished.clear();
        // With no requests at all the number is `MPI_UNDEFINED`, which is negative.
        for (place, &index) in tests.indices.iter().enumerate().take(done.max(0) as usize) {
            let (index, ints) = (index as usize, library.constants.status_ints);
            // SAFETY: MPI has filled in `done` statuses of its own size.
            let receipt = unsafe {
                self.receipt(&operations[index], statuses.cast::<c_int>().add(place * ints))
            };
            let receipt = receipt.inspect_err(|_| forget_all(operations, has_lost_buffers))?;
            tests.finished.push((index, receipt));
        }
        // Ending one moves the last into its place.
        tests.finished.sort_unstable_by_key(|&(index, _)| index);
        let mut outcome = Ok(());
        while let Some((index, receipt)) = state.tests.finished.pop() {
            outcome = outcome.and(state.end(index, receipt));
        }
        outcome
    }

    /// Ends one operation, if it has finished.
    #[inline]
    fn test_one(&self, state: &mut State, index: usize) -> Result<()> {
        let (operation, mut status) = (&mut state.operations[index], Status::default());
        // SAFETY: the request is active, and is forgotten if this ends it or fails. If it has ended, MPI
        // has filled in the status.
        let receipt = unsafe {
            self.test(&mut operation.request, &mut status).and_then(|is_done| {
                is_done.then(|| self.receipt(operation, status.as_ptr().cast())).transpose()
            })
        };
        let forget = |_: &_| forget_all(&mut state.operations, &mut state.has_lost_buffers);
        receipt.inspect_err(forget)?.map_or(Ok(()), |receipt| state.end(index, receipt))
    }

    /// # Safety
    ///
    /// `status` is that of `operation`, which has finished.
    #[inline]
    unsafe fn receipt(&self, operation: &Operation, status: *const c_int) -> Result<Receipt> {
        let (Purpose::Receive(..) | Purpose::Collect { .. }) = operation.purpose else {
            return Ok(Receipt::default());
        };
        let (library, mut len) = (self.team.library, 0);
        // SAFETY: the caller's promise.
        unsafe {
            library.get_count(status, library.constants.byte, &mut len)?;
            Ok(Receipt {
                source: *status.add(library.constants.source_at) as usize,
                len: len as usize,
            })
        }
    }

    #[inline]
    fn turn(&self, state: &mut State) -> Result<()> {
        if !state.closed {
            self.post_receive(state, Lane::Frames)?;
            if state.expects_requests {
                self.post_receive(state, Lane::Requests)?;
            }
        }
        // Open MPI's `MPI_Test` reports what its own progress finds, and `MPI_Testsome` does so only
        // when it is called again.
        match state.likeliest_to_end() {
            Some(index) => self.test_one(state, index),
            None if state.operations.is_empty() => Ok(()),
            None => self.test_all(state),
        }
    }

    /// Follows each flow with a synchronous message. Once that is received, so is the rest.
    fn ask_for_confirmations(&self, state: &mut State, lanes: &[Lane]) -> Result<()> {
        state.quiescing = true;
        for (peer, lane) in state.flows.take_unconfirmed(lanes) {
            self.post(state, peer, lane, Packet::default(), Handover::Synchronous)?;
        }
        Ok(())
    }

    fn add_shipment(&self, start: impl FnOnce(usize) -> Result<Operation>) -> Result<Shipment> {
        let state = &mut *lock(&self.state);
        state.check_open()?;
        state.operations.push(start(state.shipments.vacant_key())?);
        Ok(Shipment(state.shipments.insert(false)))
    }
}

impl State {
    /// The operation to test alone, unless this turn is for all.
    #[inline]
    fn likeliest_to_end(&mut self) -> Option<usize> {
        self.turns = self.turns.wrapping_add(1);
        match self.operations[..] {
            [_] => Some(0),
            [
                Operation { purpose: Purpose::Receive(first, _), .. },
                Operation { purpose: Purpose::Receive(..), .. },
            ] if !self.turns.is_multiple_of(TURNS_PER_FULL_TEST) => {
                self.last_lane.map(|last| usize::from(first != last))
            }
            _ => None,
        }
    }

    /// Forgets an operation that has finished, and keeps what came of it.
    #[inline]
    fn end(&mut self, index: usize, Receipt { source, len }: Receipt) -> Result<()> {
        match self.operations.swap_remove(index).purpose {
            // An empty message only asks for confirmation.
            Purpose::Receive(lane, packet) if len == 0 || self.closed => {
                self.inboxes[lane as usize] = Inbox::Unposted(packet);
            }
            Purpose::Receive(lane, mut packet) if len == GRANT_BYTES => {
                // SAFETY: MPI has written this many bytes.
                unsafe { packet.set_len(len) };
                self.flows.accept_grant(source, packet[0]);
                self.inboxes[lane as usize] = Inbox::Unposted(packet);
            }
            Purpose::Receive(lane, mut packet) => {
                // SAFETY: MPI has written this many bytes.
                unsafe { packet.set_len(len) };
                self.inboxes[lane as usize] = Inbox::Full(source, packet);
                self.last_lane = Some(lane);
            }
            Purpose::Send { peer, lane, packet, mode } => {
                self.flows.end(peer, lane, mode);
                self.spare.extend((self.spare.len() < MAX_SPARE).then_some(packet));
            }
            Purpose::Collect { len: expected, .. } if len != expected && !self.closed => {
                return Err(error!(
                    Transport,
                    "rank {source} sent {len} bytes in place of {expected}"
                ));
            }
            Purpose::Ship(shipment, mode) => {
                self.tally.received += u64::from(mode == Handover::Synchronous);
                self.finish(shipment);
            }
            Purpose::Collect { shipment, mode, .. } => {
                self.tally.sent += u64::from(mode == Handover::Synchronous);
                self.finish(shipment);
            }
            Purpose::Barrier => {}
        }
        Ok(())
    }

    fn finish(&mut self, shipment: usize) {
        self.shipments[shipment] = true;
        self.finished_shipments += 1;
    }

    #[inline]
    fn check_open(&self) -> Result<()> {
        if self.closed { Err(error!(Transport, "the job has ended")) } else { Ok(()) }
    }
}

/// A test that fails has freed the requests that finished, so none may be used again. MPI may still use
/// the packets of the others.
#[cold]
fn forget_all(operations: &mut Vec<Operation>, has_lost_buffers: &mut bool) {
    for operation in operations.drain(..) {
        *has_lost_buffers |=
            matches!(operation.purpose, Purpose::Ship(..) | Purpose::Collect { .. });
        std::mem::forget(operation);
    }
}

#[inline]
fn count(len: usize) -> Result<c_int> {
    len.try_into().map_err(|_| error!(Limit, "MPI can't count to {len}"))
}

impl Wire for MpiWire {
    fn allows_threads(&self) -> bool {
        self.allows_threads.load(Relaxed)
    }

    fn has_room(&self, peer: usize, lane: Lane) -> bool {
        lock(&self.state).flows.has_room(peer, lane)
    }

    unsafe fn send(
        &self,
        peer: usize,
        lane: Lane,
        len: usize,
        fill: &mut dyn FnMut(*mut u8),
    ) -> Result<Departure> {
        assert!(GRANT_BYTES < len && len <= MAX_MESSAGE);
        let state = &mut *lock(&self.state);
        state.check_open()?;
        let mut packet = state.spare.pop().unwrap_or_default();
        // SAFETY: the caller's promise for `fill`.
        unsafe { packet.fill(len, fill) };
        state.tally.sent += u64::from(lane != Lane::Waves);
        let mode = state.flows.charge(peer, lane, len);
        self.post(state, peer, lane, packet, mode)
    }

    fn expect_requests(&self) {
        lock(&self.state).expects_requests = true;
    }

    fn is_sending(&self) -> bool {
        lock(&self.state).operations.iter().any(|it| matches!(it.purpose, Purpose::Send { .. }))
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
        let Inbox::Full(peer, packet) = &mut state.inboxes[lane as usize] else { return false };
        let (peer, packet) = (*peer, std::mem::take(packet));
        let reserve = std::mem::take(&mut state.reserves[lane as usize]);
        state.inboxes[lane as usize] = Inbox::Unposted(reserve);
        drop(state);
        take(peer, &packet);
        let state = &mut *lock(&self.state);
        state.tally.received += u64::from(lane != Lane::Waves);
        if !state.quiescing
            && !state.closed
            && let Some(bits) = state.flows.note_arrival(peer, packet.len())
        {
            let mode = state.flows.charge(peer, Lane::Frames, GRANT_BYTES);
            // A grant that is lost costs only speed, and the next call meets a broken MPI again.
            let _ = self.post(state, peer, Lane::Frames, Packet::copy_of(&[bits]), mode);
        }
        state.reserves[lane as usize] = packet;
        true
    }

    fn look_for_wave(&self) -> Result<bool> {
        let state = &mut *lock(&self.state);
        if !state.closed {
            self.post_receive(state, Lane::Waves)?;
            if let Inbox::Posted = state.inboxes[Lane::Waves as usize] {
                self.test_all(state)?;
            }
        }
        Ok(matches!(state.inboxes[Lane::Waves as usize], Inbox::Full(..)))
    }

    fn tally(&self) -> Option<Tally> {
        let state = lock(&self.state);
        let awaits_a_program = |operation: &Operation| {
            matches!(
                operation.purpose,
                Purpose::Receive(..) | Purpose::Ship(_, Handover::Synchronous)
            )
        };
        let is_quiet =
            state.finished_shipments == 0 && state.operations.iter().all(awaits_a_program);
        is_quiet.then_some(state.tally)
    }

    fn has_quiesced(&self) -> Result<bool> {
        let state = &mut *lock(&self.state);
        if !state.quiescing {
            self.ask_for_confirmations(state, &[Lane::Frames])?;
        }
        let is_frame =
            |it: &Operation| matches!(it.purpose, Purpose::Send { lane: Lane::Frames, .. });
        Ok(!state.operations.iter().any(is_frame))
    }

    fn eager_bytes(&self) -> usize {
        self.eager_bytes.load(Relaxed)
    }

    unsafe fn ship(
        &self,
        peer: usize,
        channel: usize,
        bytes: *const [u8],
        mode: Handover,
    ) -> Result<Shipment> {
        let mode = self.handover(bytes.len(), mode);
        self.add_shipment(|shipment| {
            // SAFETY: the lock is held, and the caller lends the bytes.
            let request = unsafe { self.start_send(bytes, peer, channel as c_int, mode) }?;
            Ok(Operation { request, purpose: Purpose::Ship(shipment, mode) })
        })
    }

    unsafe fn collect(
        &self,
        peer: usize,
        channel: usize,
        room: *mut [u8],
        mode: Handover,
    ) -> Result<Shipment> {
        let mode = self.handover(room.len(), mode);
        self.add_shipment(|shipment| {
            // SAFETY: the lock is held, and the caller lends the room.
            let request = unsafe { self.start_receive(room, peer as c_int, channel as c_int) }?;
            Ok(Operation { request, purpose: Purpose::Collect { shipment, len: room.len(), mode } })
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
            |purpose| matches!(purpose, Purpose::Collect { .. } | Purpose::Ship(..)),
        )
    }
}

impl Drop for State {
    fn drop(&mut self) {
        forget_all(&mut self.operations, &mut self.has_lost_buffers);
    }
}
