//! The sparse exchange, by Hoefler, Siebert and Lumsdaine's nonblocking consensus (2010). A rank
//! receives whatever comes. Once its own synchronous sends have finished it enters a nonblocking
//! barrier, whose end shows that every message has been received.

use super::Comm;
use crate::buffer::{Slice, filled_vec};
use crate::check::{Call, Signature};
use crate::p2p::Transfer;
use crate::{Reducible, Request, Result, Wait, collective};

impl Comm {
    /// A collective in which each rank names only whom it sends to. Gives the messages for this rank
    /// with their senders, by sender and then in the order sent. An empty message is delivered too.
    ///
    /// A rank pays for its own messages and one barrier; there is no table of all pairs.
    ///
    /// ```
    /// # reducible::threads(4, |world| {
    /// let mine = vec![world.rank(); world.rank()];
    /// let received = world.sparse_exchange([(world.rank() / 2, &mine[..])])?;
    /// if world.rank() == 1 {
    ///     assert_eq!(received, [(2, vec![2, 2]), (3, vec![3, 3, 3])]);
    /// }
    /// # Ok(()) }).unwrap();
    /// ```
    #[track_caller]
    pub fn sparse_exchange<'a, T: Reducible>(
        &self,
        messages: impl IntoIterator<Item = (usize, &'a [T])>,
    ) -> Result<Vec<(usize, Vec<T>)>> {
        self.sparse_exchange_as(Call::moving::<T>("sparse_exchange"), Vec::from_iter(messages))
    }

    /// The same, as a step of another call.
    pub(crate) fn sparse_exchange_as<T: Reducible>(
        &self,
        call: Call,
        messages: Vec<(usize, &[T])>,
    ) -> Result<Vec<(usize, Vec<T>)>> {
        messages.iter().try_for_each(|&(to, _)| self.world_rank(&call, to).map(drop))?;
        let engine = &self.engine;
        let sequenced = engine.sequence(&self.0.order, &call, Signature::NONE)?;
        let link = engine.link(sequenced, &self.peers, self.rank);
        let offer = |&(to, data)| link.offer(to, Slice::new::<T>(data));
        let mut sends = Vec::from_iter(messages.iter().map(offer));
        let rank_of = self.group().ranks_by_member();
        let (mut received, mut barrier) = (Vec::new(), None::<Request<()>>);
        loop {
            engine.wait_for_task(sequenced.site, || match &barrier {
                _ if link.first_offer().is_some() => true,
                Some(barrier) => barrier.is_complete(),
                None => sends.last().is_none_or(Transfer::is_finished),
            })?;
            if let Some((peer, count)) = link.first_offer() {
                let from = rank_of[&(peer as u32)];
                let fill = |buffer: crate::buffer::SliceMut<'_>| {
                    engine.block_on(sequenced.site, link.recv(from, buffer)).map(drop)
                };
                received.push((from, filled_vec(&call, count, fill)?));
            } else if let Some(send) = sends.pop() {
                engine.block_on(sequenced.site, send)?;
            } else if let Some(barrier) = barrier {
                received.sort_by_key(|message| message.0);
                return barrier.wait().map(|()| received);
            } else {
                barrier =
                    Some(self.defer(call, Ok(Signature::NONE), (), async |comm, link, ()| {
                        collective::barrier(link, comm.tiers()).await
                    })?);
            }
        }
    }
}
