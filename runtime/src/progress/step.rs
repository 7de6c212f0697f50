//! A collective between two ranks is one step: at most one send, one local copy and one receive.
//!
//! Polling a future costs more than a short exchange between two cores. So a blocking call first tries
//! its step in straight-line code, and runs the future only for what could not be done at once.

use super::Link;
use crate::Result;
use crate::buffer::{Sink, Slice, SliceMut};

/// What one of two ranks does.
#[derive(Default)]
pub struct Step<'a> {
    send: Option<Source<'a>>,
    copy: Option<(Slice<'a>, SliceMut<'a>)>,
    receive: Option<Sink<'a>>,
}

#[derive(Clone, Copy)]
enum Source<'a> {
    Buffer(Slice<'a>),
    /// A copy of what the receive's buffer holds beforehand.
    SinkInput,
}

impl<'a> Step<'a> {
    #[inline(always)]
    pub(crate) fn send(data: Slice<'a>) -> Self {
        Self { send: Some(Source::Buffer(data)), ..Self::default() }
    }

    #[inline(always)]
    pub(crate) fn receive(sink: Sink<'a>) -> Self {
        Self::default().and_receive(sink)
    }

    /// Sends a copy of a short sink's input, then receives into it.
    #[inline(always)]
    pub(crate) fn swap(sink: Sink<'a>) -> Self {
        Self { send: Some(Source::SinkInput), ..Self::receive(sink) }
    }

    #[inline(always)]
    pub(crate) fn and_receive(self, sink: Sink<'a>) -> Self {
        Self { receive: Some(sink), ..self }
    }

    /// Also copies between this rank's own buffers, while the message travels.
    #[inline(always)]
    pub(crate) fn and_copy(self, from: Slice<'a>, to: Option<SliceMut<'a>>) -> Self {
        Self { copy: to.map(|to| (from, to)), ..self }
    }

    #[inline(always)]
    fn outgoing(&self) -> Option<Slice<'_>> {
        match self.send? {
            Source::Buffer(data) => Some(data),
            Source::SinkInput => self.receive.as_ref().map(|sink| sink.buffer.input()),
        }
    }

    #[inline(always)]
    fn copy_locally(&mut self) {
        if let Some((from, mut to)) = self.copy.take() {
            to.copy_from(from);
        }
    }
}

impl Link<'_> {
    /// Sends and copies, if the message can leave now.
    #[inline(always)]
    fn begin_at_once(&self, step: &mut Step<'_>) -> bool {
        let (engine, peer) = (self.engine, self.world_rank(1 - self.rank()));
        if !engine.allows_shortcuts() {
            return false;
        }
        if let Some(data) = step.outgoing()
            && !engine.send_at_once(peer, self.header(), data.into())
        {
            return false;
        }
        // Collectives come in runs, and there is time to spare now.
        engine.endpoint.prepare(peer);
        step.send = None;
        step.copy_locally();
        true
    }

    /// Receives, if the message comes soon.
    #[inline(always)]
    fn end_at_once(&self, step: &mut Step<'_>) -> bool {
        let Some(sink) = &mut step.receive else { return true };
        let (pattern, expected) = self.expectation(1 - self.rank());
        self.engine.receive_at_once(pattern, &expected, sink).is_some()
    }

    /// The blocking form of [`step`](Self::step).
    #[inline(always)]
    pub(crate) fn run_step(&self, mut step: Step<'_>) -> Result<()> {
        if self.begin_at_once(&mut step) && self.end_at_once(&mut step) {
            return self.engine.end_call(self.site);
        }
        self.block_on_rest(step)
    }

    #[inline(never)]
    fn block_on_rest(&self, step: Step<'_>) -> Result<()> {
        self.engine.block_on(self.site, self.rest_of(step))
    }

    pub(crate) async fn step(&self, mut step: Step<'_>) -> Result<()> {
        if self.begin_at_once(&mut step) {
            if step.receive.is_some() {
                self.engine.tasks.pause().await;
            }
            if self.end_at_once(&mut step) {
                return Ok(());
            }
        }
        self.rest_of(step).await
    }

    async fn rest_of(&self, mut step: Step<'_>) -> Result<()> {
        let peer = 1 - self.rank();
        if self.copies_first() && step.receive.is_some() {
            step.copy_locally();
        }
        let send = match step.send {
            Some(Source::Buffer(data)) => Some(self.send(peer, data)),
            _ => {
                step.outgoing().map_or(Ok(()), |data| self.send_copy(peer, data)).map(|()| None)?
            }
        };
        step.copy_locally();
        if let Some(sink) = step.receive {
            self.post(peer, sink).await?;
        }
        match send {
            Some(send) => send.await.map(drop),
            None => Ok(()),
        }
    }
}
