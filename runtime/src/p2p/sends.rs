//! Sends to many peers at once, and what else a collective that only moves data needs of its link.

use std::cell::RefCell;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use reducible_macros::inline_future;

use super::{Device, Link, Pattern, SendMode, Transfer};
use crate::buffer::{Payload, Slice};
use crate::check::Site;
use crate::transport::Cause;
use crate::{Error, Reducible, Result};

/// The most empty lists that a rank keeps.
const POOLED_LISTS: usize = 64;

thread_local!(static LISTS: RefCell<Vec<Vec<Transfer<'static>>>> = RefCell::default());

/// The transfers of one step that did not finish as they started. In a steady state it allocates nothing.
#[derive(Default)]
#[must_use]
pub struct Transfers<'a>(Vec<Transfer<'a>>);

/// An empty list with the same allocation: collecting a mapped vector reuses it.
fn emptied<'b>(list: Vec<Transfer<'_>>) -> Vec<Transfer<'b>> {
    list.into_iter().map_while(|_| None).collect()
}

impl<'a> Transfers<'a> {
    #[inline(always)]
    pub(crate) fn push(&mut self, mut transfer: Transfer<'a>) -> Result<()> {
        match Pin::new(&mut transfer).poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(outcome) => outcome.map(drop),
            Poll::Pending => {
                self.keep(transfer);
                Ok(())
            }
        }
    }

    #[inline(never)]
    fn keep(&mut self, transfer: Transfer<'a>) {
        if self.0.capacity() == 0 {
            self.0 =
                LISTS.try_with(|lists| lists.borrow_mut().pop()).ok().flatten().unwrap_or_default();
        }
        self.0.push(transfer);
    }

    /// Waits for them all.
    #[inline_future]
    pub(crate) async fn finish(mut self) -> Result<()> {
        for transfer in &mut self.0 {
            transfer.await?;
        }
        if self.0.capacity() > 0 {
            Self::recycle(self.0);
        }
        Ok(())
    }

    #[inline(never)]
    fn recycle(list: Vec<Transfer<'_>>) {
        let _ = LISTS.try_with(|lists| {
            let mut lists = lists.borrow_mut();
            if lists.len() < POOLED_LISTS {
                lists.push(emptied(list));
            }
        });
    }
}

impl<'a> Link<'a> {
    /// Starts a send of each block to its peer. The peers can read them while this rank goes on.
    #[inline(always)]
    pub(crate) fn send_each<'b>(
        &self,
        blocks: impl Iterator<Item = (usize, impl Into<Payload<'b>>)>,
    ) -> Result<Transfers<'b>>
    where
        'a: 'b,
    {
        let mut sends = Transfers::default();
        for (peer, block) in blocks {
            sends.push(self.send(peer, block))?;
        }
        self.announce(&sends);
        Ok(sends)
    }

    /// Wakes the receivers of unfinished sends, before this rank turns to a copy of its own.
    #[inline(always)]
    pub(crate) fn announce(&self, sends: &Transfers<'_>) {
        if !sends.0.is_empty() {
            self.device.endpoint.flush();
        }
    }

    /// Starts a send that finishes only when the peer has received it.
    pub(crate) fn send_synchronous<'b>(&self, peer: usize, data: Slice<'b>) -> Transfer<'b>
    where
        'a: 'b,
    {
        self.device.send(self.world_rank(peer), self.header(), data, SendMode::Synchronous)
    }

    /// The world rank of a peer whose message of this call waits for a receive, or `None` once `until` has ended.
    pub(crate) fn next_sender(
        &self,
        mut until: Pin<&mut impl Future<Output = Result<()>>>,
    ) -> impl Future<Output = Result<Option<usize>>> {
        let pattern = Pattern::new(self.header().context, None, Some(self.header().tag));
        std::future::poll_fn(move |context| match self.device.first_sender(pattern) {
            Some(peer) => Poll::Ready(Ok(Some(peer))),
            None => until.as_mut().poll(context).map_ok(|()| None),
        })
    }

    /// Receives a message of any length.
    pub(crate) async fn recv_vec<T: Reducible>(&self, peer: usize) -> Result<Vec<T>> {
        let ((pattern, expected), mut values) = (self.expectation(peer), Vec::new());
        self.device.receive_any_length(pattern, expected, &mut values).await.map(|_| values)
    }

    /// As [`Device::disagreement`], for this call.
    #[cold]
    pub(crate) fn disagreement(&self, detail: std::fmt::Arguments<'_>) -> Error {
        self.device.disagreement(self.site, detail)
    }
}

impl Device {
    /// Ends the job, since the ranks' arguments to a call do not fit each other.
    #[cold]
    pub(crate) fn disagreement(&self, site: Site, detail: std::fmt::Arguments<'_>) -> Error {
        let call = self.sites.description(site.number).text.clone();
        let message = format!("ranks disagree about a collective call:\n  {call}\n  {detail}");
        self.fail(Cause::Mismatch, message)
    }
}
