//! The direct exchange: start every send, then receive in order. No order of peers can deadlock it. It
//! serves the neighbourhood collectives, and the blocks that cross an intercommunicator.

use reducible_macros::inline_future;

use super::Blocks;
use crate::Result;
use crate::buffer::{Payload, Selection, Sink, Slice, SliceMut};
use crate::p2p::Link;

/// Which part of a buffer each slot stands for.
#[derive(Clone, Copy)]
pub(crate) enum Parts<'a> {
    Whole,
    Blocks(Blocks<'a>),
    Places(&'a [Selection]),
}

impl<'a> Parts<'a> {
    /// `slots` equal blocks of a buffer of `len` elements.
    #[inline(always)]
    pub fn equal(len: usize, slots: usize) -> Self {
        Self::Blocks(Blocks::Even(len.checked_div(slots).unwrap_or(0)))
    }

    #[inline(always)]
    fn payload(self, buffer: Slice<'a>, slot: usize) -> Payload<'a> {
        match self {
            Self::Whole => buffer.into(),
            Self::Blocks(blocks) => buffer.part(blocks.range(slot)).into(),
            Self::Places(places) => Payload::selected(buffer, &places[slot]),
        }
    }
}

/// `to` and `from` give each slot with its peer. Two ranks' messages match in those orders.
#[inline_future]
pub(crate) async fn exchange(
    link: &Link<'_>,
    (send, sent): (Slice<'_>, Parts<'_>),
    to: impl Iterator<Item = (usize, usize)>,
    (mut recv, received): (SliceMut<'_>, Parts<'_>),
    from: impl Iterator<Item = (usize, usize)>,
) -> Result<()> {
    let sends = link.send_each(to.map(|(slot, peer)| (peer, sent.payload(send, slot))))?;
    for (slot, peer) in from {
        let receive = match received {
            Parts::Whole => link.recv(peer, recv.reborrow()),
            Parts::Blocks(blocks) => link.recv(peer, recv.part(blocks.range(slot))),
            Parts::Places(places) => {
                link.post(peer, Sink::selected(recv.reborrow(), &places[slot], None))
            }
        };
        receive.await?;
    }
    sends.finish().await
}
