//! The three forms of a call: blocking, nonblocking and persistent. Each runs the same future.

use std::rc::Rc;

use super::{Comm, Members};
use crate::Result;
use crate::buffer::Owned;
use crate::check::{Call, Signature, Site};
use crate::p2p::{Device, Envelope, Link, Sequenced};
use crate::progress::{Engine, Entered};
use crate::request::{Operation, Persistent, Request, Task};

/// As [`Comm::run`], but a macro, so that the future can be inlined. The body of an async closure
/// can't be marked `#[inline]`.
macro_rules! run_inline {
    ($comm:expr, $call:expr, $signature:expr, |$link:ident| $future:expr) => {{
        let comm: &$crate::Comm = $comm;
        let (driver, sequenced) = comm.enter_collective($call, $signature)?;
        let $link = &driver.device.link(sequenced, &comm.peers, comm.rank);
        driver.block_on(sequenced.site, std::pin::pin!($future))
    }};
}
pub(super) use run_inline;

/// A nonblocking or a persistent request.
pub(crate) trait Deferred<B>: Sized {
    fn defer(
        engine: &Rc<Engine>,
        site: Site,
        buffers: B,
        operation: impl Operation<B>,
    ) -> Result<Self>;

    /// Makes later starts fail if a buffer's length has changed.
    fn with_fixed_lengths(self) -> Self {
        self
    }
}

impl<B: Owned, Kind> Deferred<B> for Request<B, Kind> {
    #[inline(always)]
    fn defer(
        engine: &Rc<Engine>,
        site: Site,
        buffers: B,
        operation: impl Operation<B>,
    ) -> Result<Self> {
        Self::start(engine, site, buffers, operation)
    }
}

impl<B: Owned, Kind> Deferred<B> for Persistent<B, Kind> {
    fn defer(
        engine: &Rc<Engine>,
        site: Site,
        buffers: B,
        operation: impl Operation<B>,
    ) -> Result<Self> {
        Self::new(engine, site, buffers, operation)
    }

    fn with_fixed_lengths(self) -> Self {
        self.with_fixed_lengths()
    }
}

impl Comm {
    /// Assigns the next sequence number to a collective whose arguments have been checked.
    #[inline(always)]
    pub(crate) fn sequence(&self, call: &Call, signature: Signature) -> Result<Sequenced> {
        let site = self.engine.site(call);
        self.engine.enter().device.sequence(&self.members().order, site, call.sign(signature))
    }

    /// Runs a blocking collective whose arguments have been checked.
    #[inline(always)]
    pub(crate) fn run<R>(
        &self,
        call: Call,
        signature: Signature,
        work: impl AsyncFnOnce(&Link<'_>) -> Result<R>,
    ) -> Result<R> {
        run_inline!(self, &call, signature, |link| work(link))
    }

    /// Takes the rank's token for a blocking collective, and assigns the call its sequence number.
    #[inline(always)]
    pub(super) fn enter_collective(
        &self,
        call: &Call,
        signature: Signature,
    ) -> Result<(Entered<'_>, Sequenced)> {
        let (site, driver) = (self.engine.site(call), self.engine.enter());
        let sequenced =
            driver.device.sequence(&self.members().order, site, call.sign(signature))?;
        driver.device.meter.begin_call(site);
        Ok((driver, sequenced))
    }

    /// Makes the request of a nonblocking or persistent collective, if its arguments passed their
    /// checks. Otherwise the error hands the buffers back.
    #[inline(always)]
    pub(crate) fn defer<B: Owned, R: Deferred<B>>(
        &self,
        call: Call,
        checked: Result<Signature>,
        buffers: B,
        work: impl AsyncFn(&Members, &Link<'_>, &mut B) -> Result<()> + Send + 'static,
    ) -> Result<R> {
        let _token = self.engine.enter();
        let sequenced = match checked.and_then(|signature| self.sequence(&call, signature)) {
            Ok(sequenced) => sequenced,
            Err(error) => return Err(error.returning(buffers)),
        };
        let members = self.members().clone();
        let task = Task(async move |device: &Device, buffers: &mut B| {
            let link = device.link(sequenced, &members.peers, members.rank);
            work(&members, &link, buffers).await.map(|()| Envelope::default())
        });
        R::defer(&self.engine, sequenced.site, buffers, task).map(R::with_fixed_lengths)
    }
}
