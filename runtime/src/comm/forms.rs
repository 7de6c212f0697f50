//! The three forms of a call: blocking, nonblocking and persistent. Each runs the same future.

use std::pin::pin;
use std::rc::Rc;

use super::Comm;
use crate::Result;
use crate::buffer::Owned;
use crate::check::{Call, Signature, Site};
use crate::p2p::Envelope;
use crate::progress::{Engine, Link, Sequenced, Step};
use crate::request::{Persistent, Request};

/// A nonblocking or a persistent request.
pub(crate) trait Deferred<B>: Sized {
    fn defer(
        engine: &Rc<Engine>,
        site: Site,
        buffers: B,
        work: impl AsyncFnMut(&mut B) -> Result<Envelope> + 'static,
    ) -> Result<Self>;

    /// Holds later starts to the buffers' present lengths.
    fn with_fixed_lengths(self) -> Self {
        self
    }
}

impl<B: Owned, Kind> Deferred<B> for Request<B, Kind> {
    fn defer(
        engine: &Rc<Engine>,
        site: Site,
        buffers: B,
        work: impl AsyncFnMut(&mut B) -> Result<Envelope> + 'static,
    ) -> Result<Self> {
        Self::start(engine, site, buffers, work)
    }
}

impl<B: Owned, Kind> Deferred<B> for Persistent<B, Kind> {
    fn defer(
        engine: &Rc<Engine>,
        site: Site,
        buffers: B,
        work: impl AsyncFnMut(&mut B) -> Result<Envelope> + 'static,
    ) -> Result<Self> {
        Self::new(engine, site, buffers, work)
    }

    fn with_fixed_lengths(self) -> Self {
        self.with_fixed_lengths()
    }
}

impl Comm {
    #[inline(always)]
    fn link(&self, sequenced: Sequenced) -> Link<'_> {
        self.engine.link(sequenced, &self.peers, self.rank)
    }

    /// Runs a blocking collective whose arguments have been checked.
    #[inline(never)]
    pub(crate) fn run<R>(
        &self,
        call: Call,
        signature: Signature,
        work: impl AsyncFnOnce(&Link<'_>) -> Result<R>,
    ) -> Result<R> {
        let sequenced = self.engine.sequence(&self.0.order, &call, signature)?;
        let link = self.link(sequenced);
        self.engine.block_on_pinned(sequenced.site, pin!(work(&link)))
    }

    /// Runs a blocking collective of two ranks whose arguments have been checked.
    #[inline(always)]
    pub(crate) fn run_step(&self, call: &Call, signature: Signature, step: Step<'_>) -> Result<()> {
        self.link(self.engine.sequence(&self.0.order, call, signature)?).run_step(step)
    }

    /// Makes the request of a nonblocking or persistent collective, if its arguments passed their
    /// checks. Otherwise the error hands the buffers back.
    pub(crate) fn defer<B: Owned, R: Deferred<B>>(
        &self,
        call: Call,
        checked: Result<Signature>,
        buffers: B,
        work: impl AsyncFn(&Comm, &Link<'_>, &mut B) -> Result<()> + 'static,
    ) -> Result<R> {
        let sequenced = match checked
            .and_then(|signature| self.engine.sequence(&self.0.order, &call, signature))
        {
            Ok(sequenced) => sequenced,
            Err(error) => return Err(error.returning(buffers)),
        };
        let comm = self.clone();
        R::defer(&self.engine, sequenced.site, buffers, async move |buffers: &mut B| {
            work(&comm, &comm.link(sequenced), buffers).await.map(|()| Envelope::default())
        })
        .map(R::with_fixed_lengths)
    }
}
