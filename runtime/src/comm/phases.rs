//! Collectives that take their place in the order in one call, and finish in another.

use super::Comm;
use crate::engine::{Call, Envelope, Link, Terms, Turn};
use crate::{Request, Result};

impl Comm {
    /// Gives a collective whose arguments have been checked its place in the order.
    pub(crate) fn take_turn(&self, call: &Call, terms: Terms) -> Result<Turn> {
        self.engine.turn(&self.0.order, call, terms)
    }

    /// Starts a phase of that collective, which runs in the background.
    pub(crate) fn start_phase(
        &self,
        turn: Turn,
        work: impl AsyncFnOnce(&Link<'_>) -> Result<()> + 'static,
    ) -> Result<Request<()>> {
        let comm = self.clone();
        Request::start(&self.engine, turn.site, (), async move |()| {
            let link = comm.engine.link(turn, &comm.peers, comm.rank);
            work(&link).await.map(|()| Envelope::default())
        })
    }

    /// Runs a phase of that collective.
    pub(crate) fn run_phase(
        &self,
        turn: Turn,
        work: impl AsyncFnOnce(&Link<'_>) -> Result<()>,
    ) -> Result<()> {
        self.engine.block_on(turn.site, work(&self.engine.link(turn, &self.peers, self.rank)))
    }
}
