//! Two ranks reduce their buffers in one pass: each does half of the elements, reading both inputs
//! and writing both outputs where they lie.

use std::ops::Range;

use super::{Device, Link};
use crate::Result;
use crate::buffer::{InOut, Scratch, Side, Slice, SliceMut, nontemporal};
use crate::element::ElementType;
use crate::op::Reduction;
use crate::transport::{Address, Cause};

/// A block's result is still in the L1 cache when it is copied to the peer.
const BLOCK_BYTES: usize = 4 << 10;

/// The addresses of a rank's input and output, or zero for one that it can't lend, and their bytes.
type Proposal = [u64; 3];

/// Ends the job if the buffer is dropped while the peer may still write to it.
pub(super) struct Loan<'a>(pub &'a Device);

impl Loan<'_> {
    /// The peer has finished with the buffer.
    #[expect(clippy::mem_forget, reason = "only the drop is skipped")]
    pub fn end(self) {
        std::mem::forget(self);
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        self.0.fail(
            Cause::Rank,
            format!("rank {} left a call in the middle", self.0.endpoint.rank()),
        );
    }
}

impl<'a> Link<'a> {
    /// Answers the peer's [`try_reduce_in_one_pass`](Self::try_reduce_in_one_pass) at once, if it can't
    /// address these buffers. Before its next receive from the peer, the caller awaits what this gives.
    pub(crate) fn decline_one_pass(
        &self,
        peer: usize,
        buffer: &InOut<'_>,
    ) -> Result<Option<impl Future<Output = Result<()>> + use<'_, 'a>>> {
        let ours = self.proposal(peer, buffer);
        if !ours.contains(&0) {
            return Ok(None);
        }
        self.send_copy(peer, Slice::new(&ours))?;
        Ok(Some(
            async move { self.recv(peer, SliceMut::new(&mut Proposal::default())).await.map(drop) },
        ))
    }

    fn proposal(&self, peer: usize, buffer: &InOut<'_>) -> Proposal {
        let address = |data| {
            self.device.address_for(self.world_rank(peer), data).map_or(0, |address| address.0)
        };
        let bytes = buffer.len() * buffer.written().element().size;
        [address(buffer.input()), address(buffer.written()), bytes as u64]
    }

    /// Gives both ranks `op(lower rank's input, higher rank's input)`, if each can address the other's
    /// buffers. Otherwise both return false, and nothing has changed.
    pub(crate) async fn try_reduce_in_one_pass(
        &self,
        peer: usize,
        buffer: InOut<'_>,
        op: &Reduction,
    ) -> Result<bool> {
        let (device, world_peer) = (self.device, self.world_rank(peer));
        let (element, count) = (buffer.written().element(), buffer.len());
        assert!(op.element.is(element));
        let (ours, mut theirs) = (self.proposal(peer, &buffer), Proposal::default());
        let loan = Loan(device);
        self.send_copy(peer, Slice::new(&ours))?;
        self.recv(peer, SliceMut::new(&mut theirs)).await?;
        let possible = !ours.contains(&0) && !theirs.contains(&0) && theirs[2] == ours[2];
        if possible {
            let their_input = device.resolve(world_peer, Address(theirs[0]), element, count)?;
            let their_output = device.resolve(world_peer, Address(theirs[1]), element, count)?;
            let side = Side::of(peer, self.rank());
            // The halves meet at a multiple of 64 elements, so that they share one cache line at most.
            let middle = if count >= 256 { (count / 2).next_multiple_of(64) } else { count / 2 };
            let half = if side == Side::Later { 0..middle } else { middle..count };
            device.meter.sent(self.site.number, half.len() * element.size * 2);
            device.endpoint.flush();
            let theirs = Lent { input: their_input, output: their_output };
            // SAFETY: both ranks made this call with the same op, type and count, and lend their buffers
            // until the notices below. The halves are disjoint.
            device.visit(|| unsafe { reduce_into_both(&buffer, theirs, half, op, side) })??;
            self.notify(peer)?;
            self.notified(peer).await?;
        }
        loan.end();
        Ok(possible)
    }
}

/// The peer's buffers.
struct Lent {
    input: *const u8,
    output: *mut u8,
}

/// # Safety
///
/// The peer's buffers are like `ours`, of the op's type, and nothing else touches `range` of them.
unsafe fn reduce_into_both(
    ours: &InOut<'_>,
    theirs: Lent,
    range: Range<usize>,
    op: &Reduction,
    side: Side,
) -> Result<()> {
    let (size, block) = (op.element.size, (BLOCK_BYTES / op.element.size).max(1));
    // In place, the output's lines have just been read anyway.
    let is_streamed = ours.bytes() >= nontemporal::STREAMED_BYTES
        && ours.starts().0 != ours.starts().1
        && !op.element.shape.padded;
    let staging = is_streamed.then(|| Scratch::for_elements(op.element, 2 * block)).transpose()?;
    // Blocks meet where the peer's lines do. A copy that fills part of a line must first fetch it.
    let head = theirs.output.wrapping_add(range.start * size).addr().wrapping_neg() % 64 / size;
    let starts = (range.start + head + block..range.end).step_by(block);
    let mut end = range.start;
    for next in starts.chain([range.end]) {
        let first = std::mem::replace(&mut end, next);
        let (offset, count) = (first * size, end - first);
        // SAFETY: the caller's promise. The staging holds a block with the head, and has no padding.
        unsafe {
            let outputs = [ours.starts().1.add(offset), theirs.output.add(offset)];
            let (earlier, later) =
                side.operands(ours.starts().0.add(offset), theirs.input.add(offset));
            if let Some(staging) = &staging {
                op.run(staging.start(), earlier, later, count);
                outputs
                    .into_iter()
                    .for_each(|output| nontemporal::copy(staging.start(), output, count * size));
            } else {
                op.run(outputs[0], earlier, later, count);
                outputs[1].copy_from_nonoverlapping(outputs[0], count * size);
            }
        }
    }
    if is_streamed {
        nontemporal::finish();
    }
    Ok(())
}

impl Device {
    /// This rank's pointer to `count` elements that `peer` has lent.
    pub(crate) fn resolve(
        &self,
        peer: usize,
        address: Address,
        element: &ElementType,
        count: usize,
    ) -> Result<*mut u8> {
        let start = self
            .endpoint
            .index_of(peer)
            .and_then(|_| self.endpoint.host().resolve(address, count * element.size));
        start
            .filter(|start| start.addr() % element.align == 0)
            .ok_or_else(|| self.garbled(peer, "a bad address"))
    }

    /// Runs `work` on memory that a peer has lent, unless the job has failed.
    #[inline]
    pub(crate) fn visit<R>(&self, work: impl FnOnce() -> R) -> Result<R> {
        self.endpoint.visit(work).ok_or_else(|| self.failure())
    }
}
