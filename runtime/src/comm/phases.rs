//! Collectives that take their place in the order in one call, and finish in another.

use super::Comm;
use crate::check::{Call, Signature};
use crate::p2p::Envelope;
use crate::progress::{Link, Sequenced};
use crate::{Request, Result};

impl Comm {
    /// Gives a collective whose arguments have been checked its place in the order.
    pub(crate) fn sequence(&self, call: &Call, signature: Signature) -> Result<Sequenced> {
        self.engine.sequence(&self.0.order, call, signature)
    }

    /// Starts a phase of that collective, which runs in the background.
    pub(crate) fn start_phase(
        &self,
        sequenced: Sequenced,
        work: impl AsyncFnOnce(&Link<'_>) -> Result<()> + 'static,
    ) -> Result<Request<()>> {
        let comm = self.clone();
        Request::start(&self.engine, sequenced.site, (), async move |()| {
            let link = comm.engine.link(sequenced, &comm.peers, comm.rank);
            work(&link).await.map(|()| Envelope::default())
        })
    }

    /// Runs a phase of that collective.
    pub(crate) fn run_phase(
        &self,
        sequenced: Sequenced,
        work: impl AsyncFnOnce(&Link<'_>) -> Result<()>,
    ) -> Result<()> {
        self.engine
            .block_on(sequenced.site, work(&self.engine.link(sequenced, &self.peers, self.rank)))
    }
}
