//! What carries frames between hosts.

use super::frame::{Frame, FrameKind, Header};
use crate::Result;

/// One rank's reliable link to the ranks of other hosts. Frames between two ranks keep their order.
/// Peers are world ranks.
pub trait Network {
    /// The longest payload of a frame.
    fn max_payload(&self) -> usize;

    /// Sends a frame, unless too many are in flight. `fill` gets `len` writable bytes, aligned to
    /// [`PAYLOAD_ALIGN`](super::PAYLOAD_ALIGN), and initialises them all.
    fn try_push(
        &self,
        peer: usize,
        kind: FrameKind,
        header: Header,
        len: usize,
        fill: &mut dyn FnMut(*mut u8),
    ) -> bool;

    /// Advances the sends, and shows `take` the next frame that has arrived, with its sender. `take`
    /// may push. Returns whether there was a frame, or the error that broke the link.
    fn poll(&self, take: &mut dyn FnMut(usize, Frame<'_>)) -> Result<bool>;
}
