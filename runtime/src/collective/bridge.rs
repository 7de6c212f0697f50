//! Collectives between two groups. What a whole group shares crosses once, between the groups' first
//! ranks, and the usual algorithms do the rest within each group. Other blocks cross directly.

use std::iter::empty;

use super::chunks::{chunks, elements_in};
use super::reduce_scatter::overlap;
use super::thresholds::CHUNK_BYTES;
use super::{Hierarchy, Parts, Role, broadcast, exchange, reduce};
use crate::Result;
use crate::buffer::{InOut, Scratch, Slice, SliceMut};
use crate::op::Reduction;
use crate::p2p::Link;

/// The root of a collective on an [`Intercomm`](crate::Intercomm). Every rank of both groups names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(alias = "MPI_ROOT")]
pub enum Root {
    /// This rank of the caller's own group. The group's other ranks move no data.
    Local(usize),
    /// This rank of the other group.
    Remote(usize),
}

/// One call's traffic within this rank's group, and with the other group.
#[derive(Clone, Copy)]
pub(crate) struct Bridge<'a> {
    pub local: Link<'a>,
    pub hierarchy: &'a Hierarchy,
    pub remote: Link<'a>,
}

type Source<'a> = (Slice<'a>, Parts<'a>);
type Target<'a> = (SliceMut<'a>, Parts<'a>);

impl Bridge<'_> {
    fn is_first(&self) -> bool {
        self.local.rank() == 0
    }

    /// Each remote rank, as a slot and a peer. Ranks start at different ones, to spread the load.
    fn each_remote(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        let (first, size) = (self.local.rank(), self.remote.size());
        (first..first + size).map(move |peer| (peer % size, peer % size))
    }

    pub async fn broadcast(self, mut buffer: SliceMut<'_>, root: Root) -> Result<()> {
        match root {
            Root::Local(root) if root == self.local.rank() => {
                self.remote.send(0, buffer.shared()).await.map(drop)
            }
            Root::Local(_) => Ok(()),
            Root::Remote(root) => {
                if self.is_first() {
                    self.remote.recv(root, buffer.reborrow()).await?;
                }
                broadcast(&self.local, self.hierarchy, buffer, 0).await
            }
        }
    }

    pub async fn gather(self, send: Slice<'_>, recv: Target<'_>, root: Root) -> Result<()> {
        match root {
            Root::Local(root) if root == self.local.rank() => {
                exchange(&self.remote, (send, Parts::Whole), empty(), recv, self.each_remote())
                    .await
            }
            Root::Local(_) => Ok(()),
            Root::Remote(root) => self.remote.send(root, send).await.map(drop),
        }
    }

    pub async fn scatter(self, send: Source<'_>, recv: SliceMut<'_>, root: Root) -> Result<()> {
        match root {
            Root::Local(root) if root == self.local.rank() => {
                exchange(&self.remote, send, self.each_remote(), (recv, Parts::Whole), empty())
                    .await
            }
            Root::Local(_) => Ok(()),
            Root::Remote(root) => self.remote.recv(root, recv).await.map(drop),
        }
    }

    pub async fn allgather(self, send: Slice<'_>, mut recv: SliceMut<'_>) -> Result<()> {
        let blocks = Parts::equal(recv.len(), self.remote.size());
        let (to, from) = (std::iter::once((0, 0)), self.each_remote().filter(|_| self.is_first()));
        exchange(&self.remote, (send, Parts::Whole), to, (recv.reborrow(), blocks), from).await?;
        broadcast(&self.local, self.hierarchy, recv, 0).await
    }

    pub async fn alltoall(self, send: Source<'_>, recv: Target<'_>) -> Result<()> {
        exchange(&self.remote, send, self.each_remote(), recv, self.each_remote()).await
    }

    /// Leaves the group's result in its first rank's `total`.
    async fn reduce_here(
        &self,
        input: Slice<'_>,
        total: SliceMut<'_>,
        op: &Reduction,
    ) -> Result<()> {
        let role = if self.is_first() {
            Role::Root(InOut::new(input, total))
        } else {
            Role::Other { input, root: 0 }
        };
        reduce(&self.local, self.hierarchy, role, op).await
    }

    pub async fn reduce(
        self,
        send: Slice<'_>,
        mut recv: SliceMut<'_>,
        op: &Reduction,
        root: Root,
    ) -> Result<()> {
        let step = elements_in(CHUNK_BYTES, op.element);
        match root {
            Root::Local(root) if root == self.local.rank() => {
                for range in chunks(recv.len(), step) {
                    self.remote.recv(0, recv.part(range)).await?;
                }
            }
            Root::Local(_) => {}
            Root::Remote(root) => {
                let mut scratch = Scratch::for_elements(op.element, step.min(send.len()))?;
                for range in chunks(send.len(), step) {
                    let mut total = scratch.elements(op.element, range.len());
                    self.reduce_here(send.part(range), total.reborrow(), op).await?;
                    if self.is_first() {
                        self.remote.send(root, total.shared()).await?;
                    }
                }
            }
        }
        Ok(())
    }

    /// Fills `recv` with the other group's result, from its element `start` on.
    pub async fn allreduce(
        self,
        send: Slice<'_>,
        mut recv: SliceMut<'_>,
        start: usize,
        op: &Reduction,
    ) -> Result<()> {
        let (step, wanted) = (elements_in(CHUNK_BYTES, op.element), start..start + recv.len());
        let room = || Scratch::for_elements(op.element, step.min(send.len()));
        let (mut ours, mut theirs) = (room()?, room()?);
        for range in chunks(send.len(), step) {
            let mut ours = ours.elements(op.element, range.len());
            let mut theirs = theirs.elements(op.element, range.len());
            self.reduce_here(send.part(range.clone()), ours.reborrow(), op).await?;
            if self.is_first() {
                let send = self.remote.send(0, ours.shared());
                self.remote.recv(0, theirs.reborrow()).await?;
                send.await?;
            }
            broadcast(&self.local, self.hierarchy, theirs.reborrow(), 0).await?;
            let (in_chunk, in_recv) = overlap(&range, &wanted);
            recv.part(in_recv).copy_from(theirs.shared().part(in_chunk));
        }
        Ok(())
    }

    /// Checks that this rank has the same counts as the first of its group. The other group has its own,
    /// so they can't be among the call's signature.
    pub async fn compare_counts(self, checksum: u64) -> Result<()> {
        let mut first = [checksum];
        broadcast(&self.local, self.hierarchy, SliceMut::new(&mut first), 0).await?;
        if first == [checksum] {
            return Ok(());
        }
        let [first, rank] = [0, self.local.rank()].map(|rank| self.local.world_rank(rank));
        Err(self.local.disagreement(format_args!("ranks {first} and {rank} gave different counts")))
    }
}
