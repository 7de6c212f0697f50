//! Frames between hosts.
//!
//! A frame crosses as one message: its payload, which thus keeps the message's alignment, and then a
//! trailer with its header and kind.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::time::Instant;

use crate::Result;
use crate::error::error;
use crate::transport::net::detector::{Activity, Detector, IDLE_TIME};
use crate::transport::net::wire::{Arrivals, Lane, MAX_MESSAGE, Wire};
use crate::transport::{Alarm, Failure, Frame, FrameKind, Header, OneSidedPort, Waits, listeners};

const TRAILER_BYTES: usize = 29;
/// Up to here, copying in and out of a frame costs less than the second message of a shipment.
pub(super) const MAX_PAYLOAD: usize = 64 << 10;
/// The same where longer frames need a handshake. A lane takes those one at a time, and shipments overlap.
const SHORT_PAYLOAD: usize = 16 << 10;

const _: () = assert!(MAX_PAYLOAD + TRAILER_BYTES <= MAX_MESSAGE);

#[inline]
pub(super) fn trailer(kind: FrameKind, header: Header) -> [u8; TRAILER_BYTES] {
    let Header { tag, count, context, rank, site } = header;
    let mut bytes = [kind as u8; TRAILER_BYTES];
    bytes[..16].copy_from_slice([tag, count].map(u64::to_le_bytes).as_flattened());
    bytes[16..28].copy_from_slice([context, rank, site].map(u32::to_le_bytes).as_flattened());
    bytes
}

#[inline]
pub(super) fn decode(message: &[u8]) -> Option<Frame<'_>> {
    let (payload, trailer) = message.split_last_chunk::<TRAILER_BYTES>()?;
    let [tag, count] = [0, 1].map(|at| u64::from_le_bytes(trailer.as_chunks().0[at]));
    let [context, rank, site] = [4, 5, 6].map(|at| u32::from_le_bytes(trailer.as_chunks().0[at]));
    let kind = FrameKind::from_code(trailer[TRAILER_BYTES - 1])?;
    Some(Frame { kind, header: Header { tag, count, context, rank, site }, payload })
}

/// What a poll of the network found.
#[derive(Clone, Copy)]
pub struct Polled {
    /// The one-sided service has done something.
    pub served: bool,
    /// Some shipment has finished.
    pub shipments: bool,
}

/// One rank's link to the ranks of other hosts, for the holder of its token. Peers are world ranks.
pub struct Network {
    port: Arc<OneSidedPort>,
    max_payload: usize,
    /// What [`look_ahead`](Self::look_ahead) found, if that includes a frame.
    foreseen: Cell<Option<Arrivals>>,
    has_left: Cell<bool>,
    job_size: usize,
    detector: RefCell<Detector>,
    /// Ends the process, if a failed job's buffers can't be taken back from the wire.
    last_resort: Box<dyn Fn(&Failure) + Send>,
}

impl Network {
    pub fn new(
        port: Arc<OneSidedPort>,
        job_size: usize,
        last_resort: impl Fn(&Failure) + Send + 'static,
    ) -> Self {
        let last_resort = Box::new(last_resort);
        // A longer frame would need a handshake, which a shipment in short pieces does not.
        let max_payload = match port.wire.eager_bytes() {
            0 => SHORT_PAYLOAD,
            bytes => bytes.min(MAX_PAYLOAD),
        };
        Self {
            job_size,
            detector: Detector::new(port.rank, job_size).into(),
            port,
            max_payload,
            foreseen: Cell::new(None),
            has_left: Cell::new(false),
            last_resort,
        }
    }

    #[inline]
    pub fn port(&self) -> &Arc<OneSidedPort> {
        &self.port
    }

    #[inline]
    pub fn wire(&self) -> &dyn Wire {
        &*self.port.wire
    }

    /// The longest payload of a frame.
    #[inline(always)]
    pub fn max_payload(&self) -> usize {
        self.max_payload
    }

    /// Sends a frame, unless too many are in flight.
    ///
    /// # Safety
    ///
    /// `fill` gets `len` writable bytes, aligned to
    /// [`PAYLOAD_ALIGN`](crate::transport::PAYLOAD_ALIGN), and initialises them all.
    pub(in crate::transport) unsafe fn try_push(
        &self,
        peer: usize,
        kind: FrameKind,
        header: Header,
        len: usize,
        fill: &mut dyn FnMut(*mut u8),
    ) -> bool {
        if !self.wire().has_room(peer, Lane::Frames) {
            return false;
        }
        let mut fill = |to: *mut u8| {
            fill(to);
            // SAFETY: the message has room for the trailer after the payload.
            unsafe { to.add(len).cast::<[u8; TRAILER_BYTES]>().write(trailer(kind, header)) }
        };
        // SAFETY: the payload and the trailer fill the message.
        let sent = unsafe { self.wire().send(peer, Lane::Frames, len + TRAILER_BYTES, &mut fill) };
        let sent = sent.map(|departure| self.port.see_off(departure));
        sent.map_err(|error| self.port.fail(error.to_string())).is_ok()
    }

    /// Looks for a frame. The next poll takes it without letting the wire act on anything later.
    pub fn look_ahead(&self) {
        match self.port.advance() {
            Ok(arrivals) => self.foreseen.set(arrivals.on(Lane::Frames).then_some(arrivals)),
            Err(error) => self.port.fail(error.to_string()),
        }
    }

    /// Advances the wire, serves a request, and shows `take` the next frame with its
    /// sender. `take` may push.
    pub fn poll(&self, mut take: impl FnMut(usize, Frame<'_>) -> Result<()>) -> Result<Polled> {
        let arrivals = self.foreseen.take().map_or_else(|| self.port.advance(), Ok)?;
        let served = self.port.serve(arrivals)?;
        let mut outcome = Ok(());
        if arrivals.on(Lane::Frames) {
            self.wire().receive(Lane::Frames, &mut |peer, message| {
                outcome = match decode(message) {
                    Some(frame) if frame.kind != FrameKind::Abort => take(peer, frame),
                    _ => Err(self.heed(peer, message)),
                };
            });
        }
        outcome.map(|()| Polled { served, shipments: arrivals.shipments })
    }

    /// Fails this host for a message that is an alarm, or is no frame at all.
    #[cold]
    fn heed(&self, peer: usize, message: &[u8]) -> crate::Error {
        let Some(Alarm { failure, .. }) = Alarm::decode(message) else {
            let rank = self.port.rank;
            return error!(Transport, "rank {rank} got bytes that are no frame from rank {peer}");
        };
        self.port.host.fail(&failure);
        failure.into()
    }

    /// Takes part in deadlock detection, for a rank that has just found no work again, and has done
    /// nothing since `idle_since`. If the job is deadlocked, one rank gets all the notes.
    pub fn look_for_deadlock(
        &self,
        idle_since: Instant,
        note: impl FnOnce() -> String,
    ) -> Result<Option<Waits>> {
        if idle_since.elapsed() < IDLE_TIME {
            return Ok(None);
        }
        let activity = self.wire().tally().map(|wire| Activity { wire, idle_since });
        self.detector.borrow_mut().step(self.wire(), activity, note)
    }

    /// Leaves a job that has failed, and passes the news on to some ranks that are `is_remote`.
    /// Afterwards the wire touches none of the program's buffers.
    #[cold]
    pub(in crate::transport) fn leave(&self, failure: &Failure, is_remote: impl Fn(usize) -> bool) {
        if self.has_left.replace(true) {
            return;
        }
        let peers = listeners(self.port.rank, self.job_size);
        let peers = peers.filter(|&peer| is_remote(peer) && peer != failure.rank);
        Alarm { failure: failure.clone(), reporter: None }.send(self.wire(), peers);
        if !self.wire().abandon_shipments() {
            (self.last_resort)(failure);
        }
    }
}
