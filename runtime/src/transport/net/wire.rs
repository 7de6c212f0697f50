//! What carries bytes between hosts: the system's MPI, or memory when the hosts are pretend.

use std::mem::MaybeUninit;

use crate::Result;
use crate::transport::PAYLOAD_ALIGN;

/// The longest message on a [`Lane`].
pub const MAX_MESSAGE: usize = 256 << 10;
/// Channels are numbered below this. MPI promises tags only up to 32767.
pub const CHANNELS: usize = 32_000;
/// Two more, past the tags of the lanes, for long one-sided calls.
pub const ONE_SIDED_CHANNELS: [usize; 2] = [CHANNELS + 100, CHANNELS + 101];

/// Messages between two ranks keep their order within a lane, and lanes do not hold each other up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lane {
    /// The engine's frames.
    Frames,
    /// One-sided requests and their answers, for the rank's service.
    Requests,
    /// Deadlock detection. Its messages wait until their rank looks for them.
    Waves,
}

impl Lane {
    pub const ALL: [Self; 3] = [Self::Frames, Self::Requests, Self::Waves];
}

/// What a wire holds for its rank.
#[derive(Clone, Copy, Default)]
pub struct Arrivals {
    pub lanes: [bool; Lane::ALL.len()],
    /// Some shipment has finished, and has not been collected.
    pub shipments: bool,
}

impl Arrivals {
    #[inline]
    pub fn on(self, lane: Lane) -> bool {
        self.lanes[lane as usize]
    }
}

/// The events that a wire has caused for other ranks, and those of theirs that it has handled: messages
/// but for waves, and the ends of sends that waited for their receives.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Tally {
    pub sent: u64,
    pub received: u64,
}

/// How far a message got when it was sent.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Departure {
    Gone,
    /// It may not arrive until the sender advances its wire again.
    Pending,
}

/// When a send finishes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Handover {
    /// Once its bytes may be reused.
    Standard,
    /// Once its receive has matched, too.
    Synchronous,
}

/// One end of a copy straight from one rank's buffer into another's.
#[derive(Debug)]
pub struct Shipment(pub usize);

/// One rank's reliable link to the ranks of other hosts. Peers are world ranks. No method blocks.
pub trait Wire: Send + Sync {
    /// Whether a thread other than the rank's own may use it.
    fn allows_threads(&self) -> bool;

    /// Whether `peer` keeps up with this lane. A sender that streams waits for that.
    fn has_room(&self, peer: usize, lane: Lane) -> bool;

    /// Sends `len` bytes, from 2 to [`MAX_MESSAGE`].
    ///
    /// # Safety
    ///
    /// `fill` initialises the `len` bytes that it is given, which are aligned as a [`Packet`] is.
    unsafe fn send(
        &self,
        peer: usize,
        lane: Lane,
        len: usize,
        fill: &mut dyn FnMut(*mut u8),
    ) -> Result<Departure>;

    /// Starts to receive requests. Until then a wire need not spend time looking for them.
    fn expect_requests(&self) {}

    /// Whether a message whose departure was pending still is.
    fn is_sending(&self) -> bool {
        false
    }

    /// Moves everything along.
    fn advance(&self) -> Result<Arrivals>;

    /// Shows `take` a lane's next message, aligned as a [`Packet`] is, with its sender. `take` may
    /// send. Returns whether there was one.
    fn receive(&self, lane: Lane, take: &mut dyn FnMut(usize, &[u8])) -> bool;

    /// Whether a message of [`Lane::Waves`] is ready.
    fn look_for_wave(&self) -> Result<bool> {
        Ok(self.advance()?.on(Lane::Waves))
    }

    /// Its counts, unless something is under way that will end with no further call by any program.
    fn tally(&self) -> Option<Tally> {
        None
    }

    /// Whether every frame sent before the first call of this has reached its rank.
    fn has_quiesced(&self) -> Result<bool>;

    /// The longest shipment that is known to leave with no handshake, or 0 if that is too short to
    /// matter. It is the same on every rank.
    fn eager_bytes(&self) -> usize {
        0
    }

    /// Starts to send bytes from where they lie. The shipments of one channel match in order.
    ///
    /// # Safety
    ///
    /// The bytes are initialised and stay unchanged until it has finished, or is abandoned.
    unsafe fn ship(
        &self,
        peer: usize,
        channel: usize,
        bytes: *const [u8],
        mode: Handover,
    ) -> Result<Shipment>;

    /// Starts to receive what `peer` ships, which must be exactly as long as `room`, and shipped in
    /// this `mode`.
    ///
    /// # Safety
    ///
    /// Nothing else touches `room` until it has finished, or is abandoned.
    unsafe fn collect(
        &self,
        peer: usize,
        channel: usize,
        room: *mut [u8],
        mode: Handover,
    ) -> Result<Shipment>;

    /// Whether a shipment has finished. If so, it is forgotten and must not be asked about again.
    fn has_finished(&self, shipment: &Shipment) -> bool;

    /// Gives up all shipments, since the job has failed. Returns whether their buffers are free.
    fn abandon_shipments(&self) -> bool;

    /// Sends `parts` as one message.
    fn send_parts(&self, peer: usize, lane: Lane, parts: &[&[u8]]) -> Result<Departure> {
        let len = parts.iter().map(|part| part.len()).sum();
        let mut fill = |mut to: *mut u8| {
            for part in parts {
                // SAFETY: `to` has room for all the parts.
                unsafe {
                    to.copy_from_nonoverlapping(part.as_ptr(), part.len());
                    to = to.add(part.len());
                }
            }
        };
        // SAFETY: the parts are `len` bytes in all.
        unsafe { self.send(peer, lane, len, &mut fill) }
    }
}

#[repr(C, align(64))]
struct Line(MaybeUninit<[u8; PAYLOAD_ALIGN]>);

const _: () = assert!(align_of::<Line>() == PAYLOAD_ALIGN);

/// A message's bytes, aligned to [`PAYLOAD_ALIGN`]. They stay where they are when it moves.
#[derive(Default)]
pub struct Packet {
    lines: Vec<Line>,
    len: usize,
}

impl Packet {
    pub fn copy_of(bytes: &[u8]) -> Self {
        let mut packet = Self::default();
        // SAFETY: the room is as long as the bytes, which fill it.
        unsafe {
            packet.fill(bytes.len(), |to| to.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()));
        }
        packet
    }

    /// Empties the packet, and gives room for `len` bytes.
    #[inline]
    pub fn room(&mut self, len: usize) -> *mut u8 {
        self.len = 0;
        self.lines.reserve_exact(len.div_ceil(PAYLOAD_ALIGN));
        self.lines.as_mut_ptr().cast()
    }

    /// # Safety
    ///
    /// The first `len` bytes of the last room are initialised.
    #[inline]
    pub unsafe fn set_len(&mut self, len: usize) {
        self.len = len;
    }

    /// Replaces the contents with the `len` bytes that `write` stores.
    ///
    /// # Safety
    ///
    /// `write` initialises all of them.
    #[inline]
    pub unsafe fn fill(&mut self, len: usize, write: impl FnOnce(*mut u8)) {
        write(self.room(len));
        // SAFETY: the caller's promise.
        unsafe { self.set_len(len) }
    }
}

impl std::ops::Deref for Packet {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        // SAFETY: `set_len` was promised that these bytes are initialised.
        unsafe { std::slice::from_raw_parts(self.lines.as_ptr().cast(), self.len) }
    }
}
