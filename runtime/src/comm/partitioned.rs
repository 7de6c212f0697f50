//! Partitioned send and receive.

use super::{Messenger, Tag};
use crate::check::Call;
use crate::request::Channel;
use crate::{BufferMut, PartitionedReceive, PartitionedSend, Result};

impl Messenger {
    /// Sets up a persistent send whose buffer is filled and sent a partition at a time.
    ///
    /// It matches only a [`precv_init`](Self::precv_init) of the same ranks and tag: the first with
    /// the first, and so on. Their buffers have one length, but may be divided differently. Partition
    /// `i` of `n` is the elements `i * len / n..(i + 1) * len / n`. `None` is the null rank.
    ///
    /// ```
    /// # reducible::threads(2, |world| {
    /// if world.rank() == 0 {
    ///     let mut send = world.psend_init(vec![0.0; 8], 4, 1, 0)?; // buffer, partitions, rank, tag
    ///     send.start()?;
    ///     for index in [3, 2, 1, 0] {
    ///         send.partition(index)?.fill(index as f64);
    ///         send.pready(index)?;
    ///     }
    ///     send.wait()?;
    /// } else {
    ///     let mut receive = world.precv_init(vec![0.0; 8], 2, 0, 0)?;
    ///     receive.start()?;
    ///     assert_eq!(receive.wait_partition(1)?, [2.0, 2.0, 3.0, 3.0]);
    ///     receive.wait()?;
    /// }
    /// # Ok(()) }).unwrap();
    /// ```
    #[doc(alias = "MPI_Psend_init")]
    #[track_caller]
    pub fn psend_init<B: BufferMut>(
        &self,
        data: B,
        partitions: usize,
        to: impl Into<Option<usize>>,
        tag: Tag,
    ) -> Result<PartitionedSend<B>> {
        let call = Call::moving::<B::Element>("psend_init");
        let channel = self.channel(&call, to.into(), tag);
        PartitionedSend::new(&self.engine, call, (channel, &self.pairings), data, partitions)
    }

    /// Sets up the receive of a [`psend_init`](Self::psend_init). It takes no wildcards.
    #[doc(alias = "MPI_Precv_init")]
    #[track_caller]
    pub fn precv_init<B: BufferMut>(
        &self,
        buffer: B,
        partitions: usize,
        from: impl Into<Option<usize>>,
        tag: Tag,
    ) -> Result<PartitionedReceive<B>> {
        let call = Call::moving::<B::Element>("precv_init");
        let channel = self.channel(&call, from.into(), tag);
        PartitionedReceive::new(&self.engine, call, (channel, &self.pairings), buffer, partitions)
    }

    fn channel(&self, call: &Call, peer: Option<usize>, tag: Tag) -> Result<Channel> {
        let peer = peer.map(|rank| self.world_rank(call, rank)).transpose()?;
        Ok(Channel { context: self.context, peer, tag, rank: self.rank })
    }
}
