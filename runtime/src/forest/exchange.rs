//! The two-sided routes: messages between neighbours, and the dense alltoall.
//!
//! On both, values are sent along all edges at once (`depart`), and are then applied in rank order
//! (`arrive`), which fixes the order of a reduction. Messages are received in that order, and
//! reduced straight from the transport. The alltoall first receives everything into a packed
//! buffer, called `landed`.

use super::Route;
use super::side::{Edges, Side, Source, Target};
use crate::Result;
use crate::buffer::{Packed, SHORT_BYTES, Scratch, Sink, Slice, SliceMut};
use crate::collective::{Blocks, Hierarchy, alltoall};
use crate::op::Reduction;
use crate::p2p::{Link, Transfers};

/// The forest's edges, in the direction in which values move.
#[derive(Clone, Copy)]
pub(super) struct Flow<'a> {
    pub from: &'a Side,
    pub to: &'a Side,
    pub method: Method,
}

/// How one call moves its values. Every rank finds the same.
#[derive(Clone, Copy)]
pub(super) struct Method {
    pub route: Route,
    /// The length to which the dense route pads every block, if it does.
    pub even_block: Option<usize>,
}

/// What a fetch-and-op does at the end of a flow from leaves to roots.
pub(super) struct Fetch<'a> {
    pub roots: SliceMut<'a>,
    pub op: &'a Reduction,
    pub fetched: SliceMut<'a>,
}

/// What becomes of the values.
pub(super) enum Goal<'a> {
    Combine(SliceMut<'a>, &'a Reduction),
    Fetch(Fetch<'a>),
}

impl<'a> Flow<'a> {
    /// Packs the outgoing values, unless it is better to send them straight from the array. A long
    /// message that its sender has to gather would keep the receiver waiting while this rank
    /// reduces.
    #[inline(always)]
    pub fn pack(self, link: &Link<'_>, array: Slice<'a>) -> Result<Option<Packed>> {
        let (source, leaving) = (Source::Placed(array), || self.from.remote(link.rank()));
        let waits_for_sender = |edges: &'a Edges| {
            let values = source.along(edges);
            values.bytes() > SHORT_BYTES && !link.can_read(edges.rank, values)
        };
        let packs = self.method.route == Route::Dense || leaving().any(waits_for_sender);
        packs.then(|| self.from.pack(source, leaving())).transpose()
    }

    /// Starts the sends. Returns those still in flight, and what the dense route has received. That
    /// route needs a packed source.
    #[inline(always)]
    pub async fn depart(
        self,
        link: &Link<'a>,
        source: Source<'a>,
    ) -> Result<(Transfers<'a>, Option<Packed>)> {
        let (Route::Dense, Source::Packed(leaving)) = (self.method.route, source) else {
            let blocks =
                self.from.remote(link.rank()).map(|edges| (edges.rank, source.along(edges)));
            return Ok((link.send_each(blocks)?, None));
        };
        let mut landed = self.to.room(leaving.element())?;
        self.exchange_packed(link, leaving, landed.slice_mut()).await?;
        Ok((Transfers::default(), Some(landed)))
    }

    /// Exchanges the values of the edges between different ranks, from one packed buffer into
    /// another.
    pub async fn exchange_packed(
        self,
        link: &Link<'_>,
        leaving: Slice<'_>,
        mut landed: SliceMut<'_>,
    ) -> Result<()> {
        let (rank, size) = (link.rank(), link.size());
        match (self.method.route, self.method.even_block) {
            (Route::Dense, Some(count)) => self.exchange_padded(link, leaving, landed, count).await,
            (Route::Dense, None) => {
                let sent = Blocks::Uneven(self.from.counts(rank, size)?);
                let received = Blocks::Uneven(self.to.counts(rank, size)?);
                alltoall(link, &Hierarchy::default(), Some((leaving, sent)), landed, received).await
            }
            _ => {
                let block = |edges: &Edges| (edges.rank, leaving.part(edges.range.clone()));
                let mut transfers = link.send_each(self.from.remote(rank).map(block))?;
                // All are posted at once, so that a late neighbour holds up no other's send.
                let mut rest = landed.reborrow();
                for edges in &self.to.peers {
                    let block;
                    (block, rest) = rest.split_at(edges.range.len());
                    if edges.rank != rank {
                        transfers.push(link.post(edges.rank, Sink::copy(block)))?;
                    }
                }
                transfers.finish().await
            }
        }
    }

    async fn exchange_padded(
        self,
        link: &Link<'_>,
        leaving: Slice<'_>,
        mut landed: SliceMut<'_>,
        count: usize,
    ) -> Result<()> {
        let (element, len) = (leaving.element(), count * link.size());
        let mut scratch = Scratch::for_elements(element, len)?;
        let mut blocks = scratch.elements(element, len);
        let block = |edges: &Edges| edges.rank * count..edges.rank * count + edges.range.len();
        for edges in self.from.remote(link.rank()) {
            blocks.part(block(edges)).copy_from(leaving.part(edges.range.clone()));
        }
        alltoall(link, &Hierarchy::default(), None, blocks.reborrow(), Blocks::Even(count)).await?;
        for edges in self.to.remote(link.rank()) {
            landed.part(edges.range.clone()).copy_from(blocks.shared().part(block(edges)));
        }
        Ok(())
    }

    /// Finishes a flow whose values have departed. `source` gives those of the rank's own edges.
    #[inline(always)]
    pub async fn finish(
        self,
        link: &Link<'_>,
        (source, landed): (Source<'_>, Option<Packed>),
        goal: Goal<'_>,
    ) -> Result<()> {
        let fetch = match goal {
            Goal::Fetch(fetch) => fetch,
            Goal::Combine(array, op) => {
                return self.arrive(link, source, landed, Target::Placed(array, Some(op))).await;
            }
        };
        let mut operands = self.to.room(fetch.op.element)?;
        self.arrive(link, source, landed, Target::Packed(operands.slice_mut())).await?;
        self.fetch(link, operands.slice(), fetch).await
    }

    /// Reduces each edge's value into its root, and sends the root's previous value back along the
    /// edge.
    pub async fn fetch(self, link: &Link<'_>, operands: Slice<'_>, fetch: Fetch<'_>) -> Result<()> {
        let Fetch { mut roots, op, fetched } = fetch;
        let mut before = self.to.room(op.element)?;
        for edges in &self.to.peers {
            Target::Placed(roots.reborrow(), Some(op)).along(edges).take_and_fetch(
                operands.part(edges.range.clone()),
                before.slice_mut().part(edges.range.clone()),
            );
        }
        let (back, before) =
            (Flow { from: self.to, to: self.from, ..self }, Source::Packed(before.slice()));
        let (sends, landed) = back.depart(link, before).await?;
        back.arrive(link, before, landed, Target::Placed(fetched, None)).await?;
        sends.finish().await
    }

    #[inline(always)]
    async fn arrive(
        self,
        link: &Link<'_>,
        source: Source<'_>,
        landed: Option<Packed>,
        mut target: Target<'_>,
    ) -> Result<()> {
        for edges in &self.to.peers {
            let mut sink = target.along(edges);
            if edges.rank == link.rank() {
                let own = self.from.to(edges.rank).expect("both ends of the edges are here");
                sink.take(0, source.along(own))?;
            } else if let Some(landed) = &landed {
                sink.take(0, Source::Packed(landed.slice()).along(edges))?;
            } else {
                link.recv_into(edges.rank, sink).await?;
            }
        }
        Ok(())
    }
}
