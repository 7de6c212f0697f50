//! One rank reduces a message from every other, with the grouping of the tree or of the left fold.
//!
//! It takes them in rank order, and keeps the total of each whole subtree so far: one for each bit of
//! the number that it has taken. So it needs scratch memory for ⌊log2 P⌋ messages.

use reducible_macros::inline_future;

use crate::Result;
use crate::buffer::{InOut, Scratch, Side, Sink, SliceMut};
use crate::op::Reduction;
use crate::p2p::Link;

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

/// The input of `own` is this rank's operand.
#[inline_future]
pub(super) async fn fold(link: &Link<'_>, mut own: InOut<'_>, op: &Reduction) -> Result<()> {
    let (rank, size) = (link.rank(), link.size());
    // One of the first two ranks reduces the other's message straight with its own operand.
    let taken = if rank < 2 { size.min(2) } else { 0 };
    match taken {
        0 => {}
        1 => own.pass_through(),
        _ => {
            link.recv_reduce(1 - rank, own.reborrow(), op).await?;
            own.advance();
        }
    }
    if taken == size { Ok(()) } else { fold_from(taken, link, own, op).await }
}

/// The output holds the total of the ranks before `first`, if there are any.
async fn fold_from(first: usize, link: &Link<'_>, own: InOut<'_>, op: &Reduction) -> Result<()> {
    let (rank, size, is_tree) = (link.rank(), link.size(), op.laws.associative.is_claimed());
    let (input, output) = own.into_apart();
    let copy = (input.is_none() && rank >= first)
        .then(|| Scratch::holding(output.shared()))
        .transpose()?;
    let own = input.or(copy.as_ref().map(Scratch::slice));
    let room = if is_tree { size.ilog2() as usize * output.len() } else { 0 };
    let mut scratch = Scratch::for_elements(op.element, room)?;
    let mut totals = Totals { output, others: scratch.elements(op.element, room) };
    let mut count = usize::from(first > 0);
    for peer in first..size {
        let starts_total = if is_tree { peer % 2 == 0 } else { peer == 0 };
        count += usize::from(starts_total);
        let mut total = totals.at(count - 1);
        match (starts_total, own.filter(|_| peer == rank)) {
            (true, Some(own)) => total.copy_from(own),
            (true, None) => drop(link.recv(peer, total).await?),
            (false, Some(own)) => InOut::in_place(total).reduce(own, op, Side::Later),
            (false, None) => drop(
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
