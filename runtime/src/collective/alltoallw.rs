//! Alltoall of selected places. The ranks meet as in [`alltoall`](super::alltoall), and a block goes from
//! its places to the transport and on to its new places with no buffer between. If one of two ranks works
//! in place, they swap long blocks chunk by chunk.

use super::Hierarchy;
use super::alltoall::{Meeting, check_count, partners, rounds};
use super::bruck::UnevenBlocks;
use super::chunks::{chunks, elements_in};
use super::thresholds::CHUNK_BYTES;
use crate::Result;
use crate::buffer::{Payload, Scratch, Selection, Sink, Slice, SliceMut};
use crate::element::ElementType;
use crate::p2p::Link;

struct Buffers<'a> {
    send: Option<(Slice<'a>, &'a [Selection])>,
    recv: SliceMut<'a>,
    places: &'a [Selection],
}

impl UnevenBlocks for Buffers<'_> {
    fn element(&self) -> &'static ElementType {
        self.recv.element()
    }

    fn counts(&self, peer: usize) -> (usize, usize) {
        (self.send.map_or(self.places, |send| send.1)[peer].len(), self.places[peer].len())
    }

    fn pack(&self, peer: usize, mut room: SliceMut<'_>) {
        let (send, sent) = self.send.unwrap_or((self.recv.shared(), self.places));
        Payload::selected(send, &sent[peer]).copy_to(0, &mut room);
    }

    fn unpack(&mut self, peer: usize, block: Slice<'_>) -> Result<()> {
        Sink::selected(self.recv.reborrow(), &self.places[peer], None).take(0, block.into())
    }
}

/// With no `send`, the places for each peer are sent and then replaced.
pub(crate) async fn alltoallw(
    link: &Link<'_>,
    hierarchy: &Hierarchy,
    send: Option<(Slice<'_>, &[Selection])>,
    mut recv: SliceMut<'_>,
    places: &[Selection],
) -> Result<()> {
    let (rank, step) =
        (link.rank(), elements_in(link.moved_chunk_bytes(CHUNK_BYTES), recv.element()));
    let sent = send.map_or(places, |send| send.1);
    let meeting =
        Meeting::agree(link, &mut Buffers { send, recv: recv.reborrow(), places }).await?;
    let block = |peer: usize| send.map(|(send, _)| Payload::selected(send, &sent[peer]));
    let may_be_chunked =
        |peer: usize| sent[peer].len() == places[peer].len() && sent[peer].len() > step;

    let mut own = block(rank);
    for steps in rounds(link.size()) {
        let peers = || partners(link, hierarchy.by_host(), steps.clone());
        let at_once =
            peers().filter(|&peer| meeting.needs(sent[peer].len()) && !may_be_chunked(peer));
        let mut sends = link.send_each(at_once.filter_map(|peer| Some((peer, block(peer)?))))?;
        if let Some(own) = own.take() {
            Sink::selected(recv.reborrow(), &places[rank], None).take(0, own)?;
        }
        for peer in peers().filter(|&peer| meeting.needs(places[peer].len())) {
            let is_chunked = may_be_chunked(peer)
                && is_either_in_place(link, peer, places[peer].len(), block(peer)).await?;
            match block(peer) {
                Some(block) if !is_chunked => {
                    if may_be_chunked(peer) {
                        sends.push(link.send(peer, block))?;
                    }
                    link.post(peer, Sink::selected(recv.reborrow(), &places[peer], None)).await?;
                }
                block => swap(link, peer, block, (recv.reborrow(), &places[peer]), step).await?,
            }
        }
        sends.finish().await?;
    }
    Ok(())
}

/// It also compares the lengths, which chunks would not show.
async fn is_either_in_place(
    link: &Link<'_>,
    peer: usize,
    len: usize,
    block: Option<Payload<'_>>,
) -> Result<bool> {
    let mut theirs = [0; 2];
    // A peer that expects a short block gets this in its place, and not the words for values.
    link.notify(peer)?;
    link.send_copy(peer, Slice::new(&[len, block.is_none().into()]))?;
    link.notified(peer).await?;
    link.recv(peer, SliceMut::new(&mut theirs)).await?;
    check_count(link, peer, theirs[0], len)?;
    Ok(block.is_none() || theirs[1] != 0)
}

/// Sends `block`, or else what the places hold, and fills the places, `step` elements at a time.
async fn swap(
    link: &Link<'_>,
    peer: usize,
    block: Option<Payload<'_>>,
    (mut recv, places): (SliceMut<'_>, &Selection),
    step: usize,
) -> Result<()> {
    let (element, len) = (recv.element(), places.len());
    // A place that comes twice must be read for the second time before it is written for the first.
    let held = if block.is_none() && places.may_repeat() { len } else { step.min(len) };
    let room = held + step.min(len);
    let mut scratch = Scratch::for_elements(element, room)?;
    let (mut leaving, mut arriving) = scratch.elements(element, room).split_at(held);
    for piece in chunks(len, step) {
        let at = piece.start % held.max(1);
        if at == 0 {
            let source = block.unwrap_or_else(|| Payload::selected(recv.shared(), places));
            source.copy_to(piece.start, &mut leaving.part(0..held.min(len - piece.start)));
        }
        let send = link.send(peer, leaving.shared().part(at..at + piece.len()));
        let mut arrived = arriving.part(0..piece.len());
        link.recv(peer, arrived.reborrow()).await?;
        Sink::selected(recv.reborrow(), places, None).take(piece.start, arrived.shared().into())?;
        send.await?;
    }
    Ok(())
}
