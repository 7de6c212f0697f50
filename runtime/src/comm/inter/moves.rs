//! The collectives of an intercommunicator that only move data.

use super::{Intercomm, Sides};
use crate::buffer::{Slice, SliceMut};
use crate::check::{Call, Signature};
use crate::collective::Blocks::Uneven;
use crate::collective::Parts::{self, Blocks, Places, Whole};
use crate::comm::declare::{RECV, SEND, check_exchange, check_parts, collectives};
use crate::comm::forms::Deferred;
use crate::{BufferMut, Counts, Persistent, Reducible, Request, Result, Root, Selection};

collectives! {
    impl Intercomm with pairs;

    /// Concatenates the `send` buffers of the group opposite the root, in rank order, into the
    /// root's `recv`. The root's group ignores `send`, and all ranks but the root ignore `recv`.
    fn gather, igather, gather_init, gather_erased;
    from(send) into(recv, root: Root) |inter, call, link|
    check { inter.check_at_root(call, RECV, (recv.shared(), inter.equal(recv.len())), root) }
    run {{
        let blocks = inter.equal(recv.len());
        inter.bridge(link).gather(send, (recv, blocks), root)
    }}

    /// As [`gather`](Self::gather), for blocks of any lengths.
    fn gatherv, igatherv, gatherv_init, gatherv_erased;
    from(send) into(recv, counts: &Counts, root: Root) |inter, call, link|
    check { inter.check_at_root(call, RECV, (recv.shared(), Blocks(Uneven(counts))), root) }
    run { inter.bridge(link).gather(send, (recv, Blocks(Uneven(counts))), root) }

    /// Gives each rank of the group opposite the root its block of the root's `send`. The root's
    /// group ignores `recv`, and all ranks but the root ignore `send`.
    fn scatter, iscatter, scatter_init, scatter_erased;
    from(send) into(recv, root: Root) |inter, call, link|
    check { inter.check_at_root(call, SEND, (send, inter.equal(send.len())), root) }
    run { inter.bridge(link).scatter((send, inter.equal(send.len())), recv, root) }

    /// As [`scatter`](Self::scatter), for blocks of any lengths.
    fn scatterv, iscatterv, scatterv_init, scatterv_erased;
    from(send, counts: &Counts) into(recv, root: Root) |inter, call, link|
    check { inter.check_at_root(call, SEND, (send, Blocks(Uneven(counts))), root) }
    run { inter.bridge(link).scatter((send, Blocks(Uneven(counts))), recv, root) }

    /// Concatenates the remote group's `send` buffers into every rank's `recv`. The two groups may
    /// send blocks of different lengths.
    fn allgather, iallgather, allgather_init, allgather_erased;
    from(send) into(recv) |inter, call, link|
    check { inter.check((send, Whole), (recv.shared(), inter.equal(recv.len())), call) }
    run { inter.bridge(link).allgather(send, recv) }

    /// As [`allgather`](Self::allgather), for blocks of any lengths.
    fn allgatherv, iallgatherv, allgatherv_init, allgatherv_erased;
    from(send) into(recv, counts: &Counts) |inter, call, link|
    check { inter.check((send, Whole), (recv.shared(), Blocks(Uneven(counts))), call) }
    run { inter.bridge(link).alltoall((send, Whole), (recv, Blocks(Uneven(counts)))) }

    /// Sends block `j` of `send` to remote rank `j`. Block `i` of `recv` comes from remote rank
    /// `i`. The two groups may send blocks of different lengths.
    fn alltoall, ialltoall, alltoall_init, alltoall_erased;
    from(send) into(recv) |inter, call, link|
    check {
        inter.check((send, inter.equal(send.len())), (recv.shared(), inter.equal(recv.len())), call)
    }
    run {{
        let blocks = inter.equal(recv.len());
        inter.bridge(link).alltoall((send, inter.equal(send.len())), (recv, blocks))
    }}

    /// As [`alltoall`](Self::alltoall), for blocks of any lengths.
    fn alltoallv, ialltoallv, alltoallv_init, alltoallv_erased;
    from(send, send_counts: &Counts) into(recv, recv_counts: &Counts) |inter, call, link|
    check {{
        let [sent, received] = [send_counts, recv_counts].map(|counts| Blocks(Uneven(counts)));
        inter.check((send, sent), (recv.shared(), received), call)
    }}
    run {{
        let [sent, received] = [send_counts, recv_counts].map(|counts| Blocks(Uneven(counts)));
        inter.bridge(link).alltoall((send, sent), (recv, received))
    }}

    /// As [`alltoallv`](Self::alltoallv), with a [`Selection`] of each buffer for each remote rank.
    fn alltoallw, ialltoallw, alltoallw_init, alltoallw_erased;
    from(send, send_places: &[Selection]) into(recv, recv_places: &[Selection]) |inter, call, link|
    check { inter.check((send, Places(send_places)), (recv.shared(), Places(recv_places)), call) }
    run { inter.bridge(link).alltoall((send, Places(send_places)), (recv, Places(recv_places))) }
}

impl Intercomm {
    /// Blocks until every rank of both groups has called it.
    #[track_caller]
    pub fn barrier(&self) -> Result<()> {
        self.carrier().barrier()
    }

    /// The nonblocking form of [`barrier`](Self::barrier).
    #[track_caller]
    pub fn ibarrier(&self) -> Result<Request<()>> {
        self.carrier().ibarrier()
    }

    /// The persistent form of [`barrier`](Self::barrier).
    #[track_caller]
    pub fn barrier_init(&self) -> Result<Persistent<()>> {
        self.carrier().barrier_init()
    }

    /// Copies the root's buffer into the buffers of the opposite group. The other buffers of the
    /// root's group are not changed.
    ///
    /// ```
    /// use reducible::Root;
    ///
    /// reducible::threads(4, |world| {
    ///     let is_low = world.rank() < 2;
    ///     let half = world.split(is_low.into(), 0)?;
    ///     let inter = half.intercomm(0, world, if is_low { 2 } else { 0 }, 0)?;
    ///     let mut value = [world.rank()];
    ///     inter.broadcast(&mut value, if is_low { Root::Local(0) } else { Root::Remote(0) })?;
    ///     assert_eq!(value, [if is_low { world.rank() } else { 0 }]);
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    #[track_caller]
    pub fn broadcast<T: Reducible>(&self, buffer: &mut [T], root: Root) -> Result<()> {
        let call = Call::moving::<T>("broadcast");
        let signature = self.shared().rooted(&call, Signature::count(buffer.len()), root)?;
        self.carrier().run(call, signature, async |link| {
            self.shared().bridge(link).broadcast(SliceMut::new(buffer), root).await
        })
    }

    /// The nonblocking form of [`broadcast`](Self::broadcast).
    #[track_caller]
    pub fn ibroadcast<B: BufferMut>(&self, buffer: B, root: Root) -> Result<Request<B>> {
        self.defer_broadcast(Call::moving::<B::Element>("ibroadcast"), buffer, root)
    }

    /// The persistent form of [`broadcast`](Self::broadcast).
    #[track_caller]
    pub fn broadcast_init<B: BufferMut>(&self, buffer: B, root: Root) -> Result<Persistent<B>> {
        self.defer_broadcast(Call::moving::<B::Element>("broadcast_init"), buffer, root)
    }

    fn defer_broadcast<B: BufferMut, R: Deferred<B>>(
        &self,
        call: Call,
        buffer: B,
        root: Root,
    ) -> Result<R> {
        let checked = self.shared().rooted(&call, Signature::count(buffer.elements().len()), root);
        let this = self.shared().clone();
        self.carrier().defer(call, checked, buffer, async move |_, link, buffer| {
            this.bridge(link).broadcast(SliceMut::new(buffer.elements_mut()), root).await
        })
    }
}

impl Sides {
    /// A block for each remote rank.
    fn equal(&self, len: usize) -> Parts<'static> {
        Parts::equal(len, self.remote_size())
    }

    fn check(
        &self,
        send: (Slice<'_>, Parts<'_>),
        recv: (Slice<'_>, Parts<'_>),
        call: &Call,
    ) -> Result<Signature> {
        check_exchange(call, send, self.remote_size(), recv, self.remote_size())
    }

    fn check_at_root(
        &self,
        call: &Call,
        name: &str,
        all: (Slice<'_>, Parts<'_>),
        root: Root,
    ) -> Result<Signature> {
        if self.is_root(root) {
            check_parts(call, name, all, self.remote_size())?;
        }
        self.rooted(call, Signature::NONE, root)
    }
}
