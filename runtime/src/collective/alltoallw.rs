//! Alltoall of selected places. The ranks meet as in [`alltoall`](super::alltoall), and a block goes from
//! its places to the transport and on to its new places with no buffer between.

use super::alltoall::{Meeting, partners};
use crate::Result;
use crate::engine::{Link, Payload, Scratch, Selection, Sink, Slice, SliceMut};

/// With no `send`, the places for each peer are sent and then replaced.
pub(crate) async fn alltoallw(
    link: &Link<'_>,
    send: Option<(Slice<'_>, &[Selection])>,
    mut recv: SliceMut<'_>,
    places: &[Selection],
) -> Result<()> {
    let (rank, element) = (link.rank(), recv.element());
    let sent = send.map_or(places, |send| send.1);
    let meeting = Meeting::agree(link, |peer| (sent[peer].len(), places[peer].len())).await?;
    let peers = |places| needed(meeting, places, partners(rank, link.size()));
    let Some((send, _)) = send else {
        for (peer, places) in peers(places) {
            let mut scratch = Scratch::for_elements(element, places.len())?;
            let mut leaving = scratch.elements(element, places.len());
            Payload::selected(recv.shared(), places).copy_to(0, &mut leaving);
            let send = link.send(peer, leaving.shared());
            link.post(peer, Sink::selected(recv.reborrow(), places, None)).await?;
            send.await?;
        }
        return Ok(());
    };
    let sends =
        link.send_each(peers(sent).map(|(peer, places)| (peer, Payload::selected(send, places))))?;
    Sink::selected(recv.reborrow(), &places[rank], None)
        .take(0, Payload::selected(send, &sent[rank]))?;
    for (peer, places) in peers(places) {
        link.post(peer, Sink::selected(recv.reborrow(), places, None)).await?;
    }
    sends.finish().await
}

/// The peers whose blocks are messages, and their places.
fn needed(
    meeting: Meeting,
    places: &[Selection],
    peers: impl Iterator<Item = usize>,
) -> impl Iterator<Item = (usize, &Selection)> {
    peers.map(|peer| (peer, &places[peer])).filter(move |(_, places)| meeting.needs(places.len()))
}
