//! One rank reduces a message from every other, with the grouping of the tree or of the left fold.
//!
//! It takes them in rank order, and keeps the total of each whole subtree so far: one for each bit of
//! the number that it has taken. So it needs scratch memory for ⌊log2 P⌋ messages.

use crate::Result;
use crate::buffer::{InOut, Scratch, Side, Sink, Slice, SliceMut};
use crate::op::Reduction;
use crate::progress::Link;

/// The totals of subtrees, the earliest first. That one lies in the output.
struct Totals<'a> {
    output: SliceMut<'a>,
    others: SliceMut<'a>,
}

impl Totals<'_> {
    fn at(&mut self, index: usize) -> SliceMut<'_> {
        let len = self.output.len();
        if index == 0 {
            self.output.reborrow()
        } else {
            self.others.part((index - 1) * len..index * len)
        }
    }

    /// Reduces the total at `index` into the one before it.
    fn merge(&mut self, index: usize, op: &Reduction) {
        let len = self.output.len();
        let (mut before, rest) = self.others.reborrow().split_at((index - 1) * len);
        let earlier = if index == 1 {
            self.output.reborrow()
        } else {
            before.part((index - 2) * len..(index - 1) * len)
        };
        InOut::in_place(earlier).reduce(rest.shared().part(0..len), op, Side::Later);
    }
}

/// `own` is this rank's operand.
pub(super) async fn fold(
    link: &Link<'_>,
    own: Slice<'_>,
    output: SliceMut<'_>,
    op: &'static Reduction,
) -> Result<()> {
    let (rank, size, is_tree) = (link.rank(), link.size(), op.laws.associative.is_claimed());
    let room = if is_tree { size.ilog2() as usize * own.len() } else { 0 };
    let mut scratch = Scratch::for_elements(op.element, room)?;
    let mut totals = Totals { output, others: scratch.elements(op.element, room) };
    let mut count = 0;
    for peer in 0..size {
        let starts_total = if is_tree { peer % 2 == 0 } else { peer == 0 };
        count += usize::from(starts_total);
        let mut total = totals.at(count - 1);
        match (starts_total, peer == rank) {
            (true, true) => total.copy_from(own),
            (true, false) => drop(link.recv(peer, total).await?),
            (false, true) => InOut::in_place(total).reduce(own, op, Side::Later),
            (false, false) => drop(
                link.recv_into(peer, Sink::reduce(InOut::in_place(total), op, Side::Later)).await?,
            ),
        }
        let whole_subtrees =
            if is_tree && peer + 1 < size { (peer + 1).count_ones() as usize } else { 1 };
        while count > whole_subtrees {
            count -= 1;
            totals.merge(count, op);
        }
    }
    Ok(())
}
