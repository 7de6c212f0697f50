//! The sparse exchange, by Hoefler, Siebert and Lumsdaine's nonblocking consensus (2010). A rank
//! receives whatever comes. Once its own synchronous sends have finished it enters a nonblocking
//! barrier, whose end shows that every message has been received.

use std::pin::pin;

use super::Comm;
use crate::buffer::Slice;
use crate::check::{Call, Signature};
use crate::p2p::Transfers;
use crate::{Reducible, Result, collective};

impl Comm {
    /// Exchanges messages when each rank knows whom it sends to, but not who sends to it. It is a
    /// collective.
    ///
    /// `messages` are pairs `(destination, data)`. The result is the pairs `(source, data)` for
    /// this rank, sorted by source, and then in the order sent. An empty message is delivered too.
    ///
    /// A rank pays for its own messages and one barrier. Unlike [`alltoallv`](Self::alltoallv), it
    /// needs no count for each rank.
    ///
    /// ```
    /// reducible::threads(4, |world| {
    ///     let mine = vec![world.rank(); world.rank()];
    ///     let received = world.sparse_exchange([(world.rank() / 2, &mine[..])])?;
    ///     if world.rank() == 1 {
    ///         assert_eq!(received, [(2, vec![2, 2]), (3, vec![3, 3, 3])]);
    ///     }
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::Error::InvalidArgument) if a destination is not a rank, and
    /// [those of any collective](Comm#errors).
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
        self.run(call, Signature::NONE, async |link| {
            let mut sends = Transfers::default();
            for &(to, data) in &messages {
                sends.push(link.send_synchronous(to, Slice::new(data)))?;
            }
            let mut everyone_has_sent = pin!(async {
                sends.finish().await?;
                collective::barrier(&link.apart(), self.hierarchy()).await
            });
            let mut received = Vec::new();
            while let Some(peer) = link.next_sender(everyone_has_sent.as_mut()).await? {
                let from = self.members().rank_of(peer);
                received.push((from, link.recv_vec(from).await?));
            }
            received.sort_by_key(|message| message.0);
            Ok(received)
        })
    }
}
