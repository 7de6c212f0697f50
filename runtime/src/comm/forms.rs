//! The three forms of a call: blocking, nonblocking and persistent. Each runs the same future.

use std::pin::pin;
use std::rc::Rc;

use super::Comm;
use crate::Result;
use crate::engine::{
    Call, Engine, Envelope, Link, Owned, Persistent, Request, Site, Step, Terms, Turn,
};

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
    fn link(&self, turn: Turn) -> Link<'_> {
        self.engine.link(turn, &self.peers, self.rank)
    }

    /// Runs a blocking collective whose arguments have been checked.
    #[inline(never)]
    pub(crate) fn run<R>(
        &self,
        call: Call,
        terms: Terms,
        work: impl AsyncFnOnce(&Link<'_>) -> Result<R>,
    ) -> Result<R> {
        let turn = self.engine.turn(&self.0.order, &call, terms)?;
        let link = self.link(turn);
        self.engine.block_on_pinned(turn.site, pin!(work(&link)))
    }

    /// Runs a blocking collective of two ranks whose arguments have been checked.
    #[inline(always)]
    pub(crate) fn run_step(&self, call: &Call, terms: Terms, step: Step<'_>) -> Result<()> {
        self.link(self.engine.turn(&self.0.order, call, terms)?).run_step(step)
    }

    /// Makes the request of a nonblocking or persistent collective, if its arguments passed their
    /// checks. Otherwise the error hands the buffers back.
    pub(crate) fn defer<B: Owned, R: Deferred<B>>(
        &self,
        call: Call,
        checked: Result<Terms>,
        buffers: B,
        work: impl AsyncFn(&Comm, &Link<'_>, &mut B) -> Result<()> + 'static,
    ) -> Result<R> {
        let turn = match checked.and_then(|terms| self.engine.turn(&self.0.order, &call, terms)) {
            Ok(turn) => turn,
            Err(error) => return Err(error.returning(buffers)),
        };
        let comm = self.clone();
        R::defer(&self.engine, turn.site, buffers, async move |buffers: &mut B| {
            work(&comm, &comm.link(turn), buffers).await.map(|()| Envelope::default())
        })
        .map(R::with_fixed_lengths)
    }
}
