//! The end of a job on several hosts.

use super::Engine;
use crate::Result;
use crate::check::Call;
use crate::transport::Cause;

impl Engine {
    /// Waits until all that this rank has sent to other hosts has arrived. A barrier can overtake a
    /// message there, which would then escape the check for messages never received.
    pub(crate) fn quiesce(&self) -> Result<()> {
        let Some(network) = self.endpoint.network() else { return Ok(()) };
        let site = self.site(&Call::nowhere("the end of the job"));
        self.drain(site)?;
        let mut settled = Ok(false);
        self.wait_until(site, || {
            settled = network.wire().has_quiesced();
            !matches!(settled, Ok(false))
        })?;
        settled.map(drop).map_err(|error| self.fail(Cause::Transport, error.to_string()))
    }
}
