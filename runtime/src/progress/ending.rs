//! The end of requests that nobody waits for, and of the rank.

use super::{Engine, Entered};
use crate::buffer::Ticket;
use crate::check::{Call, Order, Site};
use crate::p2p::{Cancel, Standing};
use crate::transport::Cause;
use crate::{Error, Result};

impl Entered<'_> {
    /// Cancels those of the requests that are unmatched receives, and lets the others go on.
    pub(crate) fn release(&self, requests: &[Ticket]) {
        requests.iter().for_each(|&ticket| self.device.cancel(ticket, Cancel::Receive));
        self.run_woken();
    }

    pub(crate) fn is_unfinished(&self, ticket: Ticket) -> bool {
        self.device.standing(ticket) == Some(Standing::Unfinished)
    }

    /// Waits for requests that have been released. Gives their errors, which nobody else will see.
    pub(crate) fn await_released(&self, site: Site, requests: &[Ticket]) -> Result<Result<()>> {
        let mut left = requests.iter().peekable();
        self.wait_until(site, &mut || {
            while left.next_if(|&&ticket| !self.is_unfinished(ticket)).is_some() {}
            left.peek().is_none()
        })?;
        let outcomes = requests.iter().filter_map(|&ticket| self.device.take_outcome(ticket));
        Ok(Error::first_of(outcomes.filter_map(Result::err)))
    }

    /// Fails the job, and drops every task, so that nothing touches a buffer again.
    pub(crate) fn abandon_everything(&self, message: String) {
        self.device.fail(Cause::Rank, message);
        self.clear();
    }
}

impl Engine {
    /// Ends every request, but for freed receives if they `may_still_match`, and sends what has waited.
    pub(crate) fn drain(&self, site: Site, may_still_match: bool) -> Result<()> {
        let driver = self.enter();
        let mut requests = driver.device.requests();
        requests.retain(|&ticket| !(may_still_match && driver.is_freed(ticket)));
        driver.release(&requests);
        driver.await_released(site, &requests)??;
        driver.wait_until(site, &mut || driver.device.has_sent_all())
    }

    /// Fails the job if a message was never received. Every rank has drained.
    pub(crate) fn check_nothing_is_left(&self, site: Site, world: &Order) -> Result<()> {
        let driver = self.enter();
        while driver.progress()? {}
        self.drain(site, false)?;
        driver.device.check_nothing_is_left(world)
    }

    /// Waits until all that this rank has sent to other hosts has arrived. A barrier can overtake a
    /// message there, which would then escape the check for messages never received.
    pub(crate) fn quiesce(&self) -> Result<()> {
        let driver = self.enter();
        let Some(network) = driver.device.endpoint.network() else { return Ok(()) };
        let site = self.site(&Call::nowhere("the end of the job"));
        self.drain(site, true)?;
        let mut is_quiet = Ok(false);
        driver.wait_until(site, &mut || {
            is_quiet = network.wire().has_quiesced();
            !matches!(is_quiet, Ok(false))
        })?;
        is_quiet.map(drop).map_err(|error| self.fail(Cause::Transport, error.to_string()))
    }

    /// Ends the progress thread, and drops every task. Any later call is an error.
    pub(crate) fn shut_down(&self) {
        self.shared.stop_progress_thread();
        self.port().into_iter().for_each(|port| port.stop());
        self.enter().clear();
    }
}
