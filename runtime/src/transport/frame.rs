//! The unit that a transport carries.

/// A payload is aligned to this, or to half of it if it is no longer than that half.
pub const PAYLOAD_ALIGN: usize = 64;

/// What a frame is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum FrameKind {
    /// A whole message.
    Eager,
    /// Request to send: a message whose data waits with the sender until a receive matches.
    Rts,
    /// Clear to send: asks the sender of an RTS for its data.
    Cts,
    /// A piece of an accepted offer's data.
    Fragment,
    /// The receiver needs nothing more of an RTS.
    Fin,
    /// Asks to take back an RTS.
    Retract,
    /// The RTS was taken back before it matched.
    Retracted,
    /// Says what a call site's number stands for.
    Site,
    /// The receiver holds too many unexpected messages, or no longer does.
    Throttle,
    /// Asks the sender of an RTS to move part of the data itself.
    Cooperate,

    /// The job failed on the sender's host.
    Abort,
    /// Gives back channels from which everything has been collected.
    Cleared,
}

impl FrameKind {
    #[inline(always)]
    pub fn from_code(code: u8) -> Option<Self> {
        use FrameKind::*;
        [
            Eager, Rts, Cts, Fragment, Fin, Retract, Retracted, Site, Throttle, Cooperate, Abort,
            Cleared,
        ]
        .get(usize::from(code))
        .copied()
    }
}

/// A message's envelope. Frames that answer an RTS use `tag` and `count` for transfer numbers.
///
/// It is packed so that it shares one cache line with a stamp and 32 bytes of payload.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, packed(4))]
pub struct Header {
    /// The user's tag, or a collective's sequence number.
    pub tag: u64,
    /// The count that the call gave.
    pub count: u64,
    /// The communicator, and whether this is a collective's traffic.
    pub context: u32,
    /// The sender's rank in the communicator, or a collective's root.
    pub rank: u32,
    /// The sender's number for the call site.
    pub site: u32,
}

/// A received frame. The payload lies in the transport's memory.
#[derive(Clone, Copy)]
pub struct Frame<'a> {
    pub kind: FrameKind,
    pub header: Header,
    /// Initialised bytes, aligned as [`PAYLOAD_ALIGN`] says.
    pub payload: &'a [u8],
}
