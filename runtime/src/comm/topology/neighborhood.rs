//! The neighbourhood collectives.

use std::sync::Arc;

use reducible_macros::inline_future;

use crate::buffer::{Slice, SliceMut};
use crate::check::{Call, Signature};
use crate::collective::Blocks::{Even, Uneven};
use crate::collective::Parts::{self, Blocks, Places, Whole};
use crate::collective::exchange;
use crate::comm::declare::{check_exchange, collectives};
use crate::p2p::Link;
use crate::{Comm, Counts, Result, Selection};

/// The neighbourhood collectives of a [`Cartesian`](crate::Cartesian) or a [`Graph`](crate::Graph),
/// which both deref to this type. It derefs in turn to its [`Comm`].
///
/// Each rank receives from its *sources* and sends to its *destinations*. A send buffer has a block
/// for each destination, and a receive buffer has one for each source, in the topology's order. At
/// the edge of a grid a missing neighbour still has a block, which is left unchanged.
///
/// ```
/// reducible::threads(3, |world| {
///     // A halo exchange on a periodic line.
///     let line = world.cartesian(&[3], &[true])?.expect("every rank is in the grid");
///     let ends = [10 * line.rank(), 10 * line.rank() + 9]; // for the left, and for the right
///     let mut ghosts = [0; 2];
///     line.neighbor_alltoall(&ends, &mut ghosts)?;
///     if line.rank() == 1 {
///         assert_eq!(ghosts, [9, 20]);
///     }
///     Ok(())
/// })?;
/// # Ok::<(), reducible::Error>(())
/// ```
///
/// # Errors
///
/// [`InvalidArgument`](crate::Error::InvalidArgument) unless each buffer holds a block for each of
/// its neighbours. [`Mismatch`](crate::Error::Mismatch) if a block's sender and receiver give it
/// different lengths. Also [those of any collective](Comm#errors).
#[derive(Clone, Debug)]
pub struct Neighborhood {
    comm: Comm,
    sides: Arc<Sides>,
}

#[derive(Debug)]
pub(in crate::comm) struct Sides {
    sources: Side,
    destinations: Side,
}

/// The neighbours in one direction.
#[derive(Clone, Debug)]
pub(super) struct Side {
    pub blocks: usize,
    /// Each block with its peer, in the order of their messages.
    pub routes: Arc<[(usize, usize)]>,
}

impl Neighborhood {
    pub(super) fn new(comm: Comm, sources: Side, destinations: Side) -> Self {
        Self { comm, sides: Arc::new(Sides { sources, destinations }) }
    }

    pub(super) fn in_context(&self, context: u32) -> Self {
        Self { comm: self.comm.in_context(context), ..self.clone() }
    }

    fn shared(&self) -> &Arc<Sides> {
        &self.sides
    }
}

impl Sides {
    fn to_each(&self, send: Slice<'_>) -> Parts<'static> {
        Parts::equal(send.len(), self.destinations.blocks)
    }

    fn of_each(&self, recv: &SliceMut<'_>) -> Parts<'static> {
        Parts::equal(recv.len(), self.sources.blocks)
    }

    /// The blocks of an allgather are as long as this rank's, if it sends one.
    fn gathered(&self, send: Slice<'_>, recv: &SliceMut<'_>) -> Parts<'static> {
        if self.destinations.blocks > 0 { Blocks(Even(send.len())) } else { self.of_each(recv) }
    }

    #[inline(always)]
    fn check(
        &self,
        call: &Call,
        (send, recv): (Slice<'_>, &SliceMut<'_>),
        [sent, received]: [Parts<'_>; 2],
    ) -> Result<Signature> {
        let (send, recv) = ((send, sent), (recv.shared(), received));
        check_exchange(call, send, self.destinations.blocks, recv, self.sources.blocks)
    }

    #[inline_future]
    async fn exchange(
        &self,
        link: &Link<'_>,
        [sent, received]: [Parts<'_>; 2],
        (send, recv): (Slice<'_>, SliceMut<'_>),
    ) -> Result<()> {
        let [to, from] =
            [&self.destinations, &self.sources].map(|side| side.routes.iter().copied());
        exchange(link, (send, sent), to, (recv, received), from).await
    }
}

collectives! {
    impl Neighborhood with pairs;

    /// Gives `send` to every destination, and fills `recv` with the blocks of the sources.
    fn neighbor_allgather, ineighbor_allgather, neighbor_allgather_init, neighbor_allgather_erased
        as "MPI_Neighbor_allgather", "MPI_Ineighbor_allgather", "MPI_Neighbor_allgather_init";
    from(send) into(recv) |near, call, link|
    check { near.check(call, (send, &recv), [Whole, near.gathered(send, &recv)]) }
    run { near.exchange(link, [Whole, near.gathered(send, &recv)], (send, recv)) }

    /// As [`neighbor_allgather`](Self::neighbor_allgather), for blocks of any lengths.
    fn neighbor_allgatherv, ineighbor_allgatherv, neighbor_allgatherv_init, neighbor_allgatherv_erased
        as "MPI_Neighbor_allgatherv", "MPI_Ineighbor_allgatherv", "MPI_Neighbor_allgatherv_init";
    from(send) into(recv, counts: &Counts) |near, call, link|
    check { near.check(call, (send, &recv), [Whole, Blocks(Uneven(counts))]) }
    run { near.exchange(link, [Whole, Blocks(Uneven(counts))], (send, recv)) }

    /// Divides `send` into equal blocks for the destinations, and fills `recv` with those of the sources.
    fn neighbor_alltoall, ineighbor_alltoall, neighbor_alltoall_init, neighbor_alltoall_erased
        as "MPI_Neighbor_alltoall", "MPI_Ineighbor_alltoall", "MPI_Neighbor_alltoall_init";
    from(send) into(recv) |near, call, link|
    check { near.check(call, (send, &recv), [near.to_each(send), near.of_each(&recv)]) }
    run { near.exchange(link, [near.to_each(send), near.of_each(&recv)], (send, recv)) }

    /// As [`neighbor_alltoall`](Self::neighbor_alltoall), for blocks of any lengths.
    fn neighbor_alltoallv, ineighbor_alltoallv, neighbor_alltoallv_init, neighbor_alltoallv_erased
        as "MPI_Neighbor_alltoallv", "MPI_Ineighbor_alltoallv", "MPI_Neighbor_alltoallv_init";
    from(send, send_counts: &Counts) into(recv, recv_counts: &Counts) |near, call, link|
    check { near.check(call, (send, &recv), [send_counts, recv_counts].map(Uneven).map(Blocks)) }
    run { near.exchange(link, [send_counts, recv_counts].map(Uneven).map(Blocks), (send, recv)) }

    /// As [`neighbor_alltoall`](Self::neighbor_alltoall), with a [`Selection`] for each block, such as a
    /// face of a subdomain.
    fn neighbor_alltoallw, ineighbor_alltoallw, neighbor_alltoallw_init, neighbor_alltoallw_erased
        as "MPI_Neighbor_alltoallw", "MPI_Ineighbor_alltoallw", "MPI_Neighbor_alltoallw_init";
    from(send, send_places: &[Selection]) into(recv, recv_places: &[Selection]) |near, call, link|
    check { near.check(call, (send, &recv), [send_places, recv_places].map(Places)) }
    run { near.exchange(link, [send_places, recv_places].map(Places), (send, recv)) }
}

impl std::ops::Deref for Neighborhood {
    type Target = Comm;

    fn deref(&self) -> &Comm {
        &self.comm
    }
}
