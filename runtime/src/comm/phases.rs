//! Split-phase collectives, which get their sequence number in one call and finish in another.

use super::Comm;
use crate::p2p::{Device, Envelope, Link, Sequenced};
use crate::request::Task;
use crate::{Owned, Persistent, Request, Result};

impl Comm {
    /// Starts a phase of a collective, which runs in the background.
    pub(crate) fn start_phase(
        &self,
        sequenced: Sequenced,
        work: impl AsyncFnOnce(&Link<'_>) -> Result<()> + Send + 'static,
    ) -> Result<Request<()>> {
        let (members, mut work) = (self.members().clone(), Some(work));
        let task = Task(async move |device: &Device, (): &mut ()| {
            let work = work.take().expect("a request runs once");
            work(&device.link(sequenced, &members.peers, members.rank)).await?;
            Ok(Envelope::default())
        });
        Request::start(&self.engine, sequenced.site, (), task)
    }

    /// Sets up a phase that can be started many times.
    pub(crate) fn phase_init<B: Owned>(
        &self,
        sequenced: Sequenced,
        buffers: B,
        work: impl AsyncFn(&Link<'_>, &mut B) -> Result<()> + Send + 'static,
    ) -> Result<Persistent<B>> {
        let members = self.members().clone();
        let task = Task(async move |device: &Device, buffers: &mut B| {
            work(&device.link(sequenced, &members.peers, members.rank), buffers).await?;
            Ok(Envelope::default())
        });
        Persistent::new(&self.engine, sequenced.site, buffers, task)
    }

    /// Runs a phase of a collective.
    pub(crate) fn run_phase(
        &self,
        sequenced: Sequenced,
        work: impl AsyncFnOnce(&Link<'_>) -> Result<()>,
    ) -> Result<()> {
        self.engine.block_on(sequenced.site, async |device| {
            work(&device.link(sequenced, &self.peers, self.rank)).await
        })
    }
}
