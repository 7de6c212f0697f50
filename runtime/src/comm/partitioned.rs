//! Partitioned send and receive.

use super::{Messenger, Tag};
use crate::check::Call;
use crate::request::Channel;
use crate::{BufferMut, PartitionedReceive, PartitionedSend, Result};

impl Messenger {
    /// Sets up a partitioned send: a persistent send whose buffer is filled and sent one partition
    /// at a time.
    ///
    /// It matches only a [`precv_init`](Self::precv_init) with the same ranks and tag. If there are
    /// several such pairs, they match in the order in which they were set up. The two buffers have
    /// the same length, but may have different numbers of partitions. Partition `i` of `n` is the
    /// elements `i * len / n..(i + 1) * len / n`. `to` may be `None`, the null rank.
    ///
    /// ```
    /// reducible::threads(2, |world| {
    ///     if world.rank() == 0 {
    ///         let mut send = world.psend_init(vec![0.0; 8], 4, 1, 0)?; // buffer, partitions, rank, tag
    ///         send.start()?;
    ///         for index in [3, 2, 1, 0] {
    ///             send.partition(index)?.fill(index as f64);
    ///             send.pready(index)?;
    ///         }
    ///         send.wait()?;
    ///     } else {
    ///         let mut receive = world.precv_init(vec![0.0; 8], 2, 0, 0)?;
    ///         receive.start()?;
    ///         assert_eq!(receive.wait_partition(1)?, [2.0, 2.0, 3.0, 3.0]);
    ///         receive.wait()?;
    ///     }
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::Error::InvalidArgument) if `to` is not a rank, or unless there
    /// are 1 to 2<sup>24</sup> partitions.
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

    /// Sets up the receive that matches a [`psend_init`](Self::psend_init), and fails as that does.
    /// It accepts no wildcards. If the buffers differ in length or type, waiting for the receive
    /// fails with [`WrongMessage`](crate::Error::WrongMessage).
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
