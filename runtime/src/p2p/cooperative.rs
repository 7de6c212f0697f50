//! The cooperative copy: two cores for one long message. The receiver reads an RTS in pieces from the front, and invites
//! the sender to write pieces from the back. It never waits for a sender that is busy elsewhere.

use std::alloc::Layout;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::*};

use super::Device;
use super::rts::Rts;
use crate::Result;
use crate::buffer::{InOut, Side, Sink, Slice, SliceMut, copy_bytes};
use crate::element::ElementType;
use crate::op::Reduction;
use crate::transport::{Address, Frame, FrameKind, Header};

/// A shorter message is over before the sender has answered.
const COOPERATIVE_BYTES: usize = 16 << 10;
/// Enough pieces to balance the two sides, and few enough that claiming them costs little.
const PIECES: usize = 16;
const LEAST_PIECE_BYTES: usize = 8 << 10;

/// Which pieces are left of the message that a rank is receiving. All zeros is none.
#[repr(C, align(128))]
struct Pieces {
    /// The message's number (high half), then the first piece left, and the end of those left.
    left: AtomicU64,
    /// How many pieces the sender has finished.
    helped: AtomicU32,
}

impl Pieces {
    /// Takes the piece at one end of message `number`.
    fn claim(&self, number: u32, end: Side) -> Option<usize> {
        let range = |word: u64| usize::from((word >> 16) as u16)..usize::from(word as u16);
        let take = |word: u64| {
            let is_open = (word >> 32) as u32 == number && !range(word).is_empty();
            is_open.then(|| if end == Side::Earlier { word + (1 << 16) } else { word - 1 })
        };
        let left = range(self.left.fetch_update(AcqRel, Acquire, take).ok()?);
        Some(if end == Side::Earlier { left.start } else { left.end - 1 })
    }
}

/// A rank's count of pieces, in memory that its senders can reach.
#[derive(Default)]
pub(super) struct OwnPieces(std::cell::OnceCell<Option<Address>>);

impl Drop for Device {
    fn drop(&mut self) {
        if let Some(Some(address)) = self.pieces.0.take() {
            // SAFETY: a sender uses the count only before its send ends. The job has ended, which all
            // sends did first; or it has failed, and visits have stopped.
            unsafe { self.endpoint.host().free(address, Layout::new::<Pieces>()) }
        }
    }
}

/// The elements of each piece. Pieces meet at multiples of 64 elements, to share few cache lines.
fn piece_len(element: &ElementType, count: usize) -> usize {
    count.div_ceil(PIECES).max(LEAST_PIECE_BYTES / element.size).next_multiple_of(64)
}

fn piece(index: usize, len: usize, count: usize) -> Range<usize> {
    index * len..count.min((index + 1) * len)
}

impl Device {
    fn pieces_at(&self, peer: usize, address: Address) -> Result<&Pieces> {
        let start = self
            .endpoint
            .host()
            .resolve(address, size_of::<Pieces>())
            .map(<*mut u8>::cast::<Pieces>);
        let start = start
            .filter(|start| start.is_aligned())
            .ok_or_else(|| self.garbled(peer, "a bad address"))?;
        // SAFETY: the count is atomics, and its rank frees it only as `drop` says.
        Ok(unsafe { &*start })
    }

    /// Where the sender can reach a sink's output and input, and the op with its side, if it can help.
    fn invitation(&self, peer: usize, sink: &Sink<'_>, count: usize) -> Option<[u64; 4]> {
        let (host, element) = (self.endpoint.host(), sink.element());
        let is_worthwhile = count * element.size >= COOPERATIVE_BYTES && !host.is_oversubscribed();
        let (buffer, reduce) = sink.as_run().filter(|_| is_worthwhile && element.shape.any_bits)?;
        let op = match reduce {
            None => 0,
            // A code address never crosses a process.
            Some(_) if !host.is_one_process() => return None,
            Some((op, side)) => {
                std::ptr::from_ref(op).expose_provenance() as u64 | u64::from(side == Side::Later)
            }
        };
        let output = self.address_for(peer, buffer.written())?;
        let input = self.address_for(peer, buffer.input())?;
        let pieces = (*self.pieces.0.get_or_init(|| host.allocate(Layout::new::<Pieces>()).ok()))?;
        Some([pieces.0, output.0, input.0, op])
    }

    /// Takes in an RTS that lies at `from`, with its sender's help if that is free. Returns whether
    /// the elements were values of their type.
    ///
    /// # Safety
    ///
    /// The sender lends the RTS's elements at `from`, and the sink has room for them.
    pub(super) unsafe fn read_rts(
        &self,
        peer: usize,
        rts: Rts,
        from: *const u8,
        sink: &mut Sink<'_>,
    ) -> Result<bool> {
        let (element, count) = (sink.element(), rts.count as usize);
        let Some(invitation) = self.invitation(peer, sink, count) else {
            // The peer may be waiting for this rank's RTS, for its own half of an exchange.
            self.endpoint.flush();
            // SAFETY: the caller's promise.
            return self.visit(|| unsafe { sink.absorb(0..count, from) });
        };
        let (pieces, len) =
            (self.pieces_at(peer, Address(invitation[0]))?, piece_len(element, count));
        let (number, total) =
            (((pieces.left.load(Relaxed) >> 32) as u32).wrapping_add(1), count.div_ceil(len));
        pieces.helped.store(0, Relaxed);
        // The first piece is taken already.
        pieces.left.store(u64::from(number) << 32 | 1 << 16 | total as u64, Release);
        // The invitation may overtake what is in the outbox, or be lost to a full ring.
        let header = Header { tag: rts.transfer, count: number.into(), ..Header::default() };
        self.push_bytes(
            peer,
            FrameKind::Cooperate,
            header,
            invitation.map(u64::to_le_bytes).as_flattened(),
        );
        self.endpoint.flush();
        self.visit(|| {
            let mut own = 0;
            for index in
                std::iter::once(0).chain(std::iter::from_fn(|| pieces.claim(number, Side::Earlier)))
            {
                let range = piece(index, len, count);
                // SAFETY: the caller's promise. The sender leaves this piece alone, and any bits are values.
                let _ = unsafe { sink.absorb(range.clone(), from.add(range.start * element.size)) };
                own += 1;
            }
            while own + pieces.helped.load(Acquire) as usize != total {
                std::hint::spin_loop();
            }
            true
        })
    }

    /// Writes pieces of `data` into the receiver's buffer, while there are any left.
    pub(crate) fn help(&self, peer: usize, data: Slice<'_>, invitation: Frame<'_>) -> Result<()> {
        let (element, count) = (data.element(), data.len());
        let (&[pieces, output, input, op], []) = invitation.payload.as_chunks() else {
            return Err(self.garbled(peer, "a bad invitation"));
        };
        let [pieces, output, input, op] = [pieces, output, input, op].map(u64::from_le_bytes);
        if element.size == 0 || op != 0 && !self.endpoint.host().is_one_process() {
            return Err(self.garbled(peer, "a bad invitation"));
        }
        let (output, input) = (
            self.resolve(peer, Address(output), element, count)?,
            self.resolve(peer, Address(input), element, count)?,
        );
        let len = piece_len(element, count);
        self.visit(|| {
            let pieces = self.pieces_at(peer, Address(pieces))?;
            while let Some(index) = pieces.claim(invitation.header.count as u32, Side::Later) {
                let range = piece(index, len, count);
                let (part, offset) = (data.part(range.clone()), range.start * element.size);
                // SAFETY: the receiver lends these runs of the RTS's type and length, leaves a claimed
                // piece alone, and waits for it. The op is a `Reduction` of this process, lent with them.
                unsafe {
                    let output = SliceMut::from_raw(output.add(offset), range.len(), element);
                    match std::ptr::with_exposed_provenance::<Reduction>((op & !1) as usize)
                        .as_ref()
                    {
                        None => copy_bytes(part.start(), output.start(), part.bytes()),
                        Some(reduction) => {
                            let side = if op & 1 == 1 { Side::Later } else { Side::Earlier };
                            InOut::from_raw(input.add(offset), output)
                                .reduce(part, reduction, side);
                        }
                    }
                }
                pieces.helped.fetch_add(1, Release);
            }
            Ok(())
        })?
    }
}
