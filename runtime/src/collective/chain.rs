//! The strict left fold, for an op with no laws: each rank combines what the rank before it has with
//! its own input, and passes that on. Chunks follow each other, so the ranks work at once. A rank
//! sends its buffer once, and the last has the result after P - 1 steps.
//!
//! ```text
//! 0 ──▶ 1 ──▶ 2 ──▶ 3
//! ```

use crate::Result;
use crate::buffer::InOut;
use crate::op::Reduction;
use crate::p2p::Link;

/// Takes one chunk through this rank. Afterwards `chunk.input()` is the fold of the ranks up to this.
pub(super) async fn step(link: &Link<'_>, chunk: &mut InOut<'_>, op: &Reduction) -> Result<()> {
    let rank = link.rank();
    if rank > 0 {
        link.recv_reduce(rank - 1, chunk.reborrow(), op).await?;
        chunk.advance();
    }
    if rank + 1 < link.size() {
        link.send(rank + 1, chunk.input()).await?;
    }
    Ok(())
}
