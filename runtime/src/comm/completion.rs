//! Waiting for and testing several requests.

use super::Messenger;
use crate::check::Call;
use crate::{Owned, Persistent, Result, Started, Wait};

/// Finishes the requests that are complete, and removes them. Indices are from before the removal.
fn take_complete<R: Wait>(
    requests: &mut Vec<R>,
    at_most: usize,
) -> Result<Vec<(usize, R::Output)>> {
    // A failed request leaves alone, so that its error loses no other's result.
    if let Some(index) = requests.iter().position(R::has_failed) {
        return Ok(vec![(index, requests.remove(index).wait()?)]);
    }
    let (mut next, mut indices) = (0, Vec::new());
    let is_taken = |request: &mut R| {
        next += 1;
        let taken = indices.len() < at_most && request.is_complete();
        indices.extend(taken.then_some(next - 1));
        taken
    };
    let taken: Vec<R> = requests.extract_if(.., is_taken).collect();
    indices.into_iter().zip(taken).map(|(index, request)| Ok((index, request.wait()?))).collect()
}

impl Messenger {
    /// Waits for every request, and gives their results in order. If some fail, the rest are still
    /// waited for, and the first error is returned.
    #[doc(alias = "MPI_Waitall")]
    pub fn wait_all<R: Wait>(
        &self,
        requests: impl IntoIterator<Item = R>,
    ) -> Result<Vec<R::Output>> {
        // The iterator may be what starts them, and all must start before the first wait.
        let requests: Vec<R> = requests.into_iter().collect();
        let outcomes: Vec<_> = requests.into_iter().map(R::wait).collect();
        outcomes.into_iter().collect()
    }

    /// Waits for one request and removes it. Gives its index and its result, or `None` if there are no
    /// requests.
    #[doc(alias = "MPI_Waitany")]
    #[track_caller]
    pub fn wait_any<R: Wait>(&self, requests: &mut Vec<R>) -> Result<Option<(usize, R::Output)>> {
        self.await_one(&Call::bare("wait_any"), requests)?;
        Ok(take_complete(requests, 1)?.pop())
    }

    /// Waits for at least one request, and removes all that are complete. Gives the index that each had,
    /// and its result. If one has failed, only that one is removed, and its error is returned.
    #[doc(alias = "MPI_Waitsome")]
    #[track_caller]
    pub fn wait_some<R: Wait>(&self, requests: &mut Vec<R>) -> Result<Vec<(usize, R::Output)>> {
        self.await_one(&Call::bare("wait_some"), requests)?;
        take_complete(requests, usize::MAX)
    }

    /// Advances all pending work, and says whether every request is complete.
    #[doc(alias = "MPI_Testall", alias = "MPI_Request_get_status_all")]
    pub fn test_all<R: Wait>(&self, requests: &[R]) -> Result<bool> {
        self.engine.poll()?;
        Ok(requests.iter().all(R::is_complete))
    }

    /// As [`wait_any`](Self::wait_any), but gives `None` if no request is complete.
    #[doc(alias = "MPI_Testany")]
    pub fn test_any<R: Wait>(&self, requests: &mut Vec<R>) -> Result<Option<(usize, R::Output)>> {
        self.engine.poll()?;
        Ok(take_complete(requests, 1)?.pop())
    }

    /// As [`wait_some`](Self::wait_some), but does not wait.
    #[doc(alias = "MPI_Testsome")]
    pub fn test_some<R: Wait>(&self, requests: &mut Vec<R>) -> Result<Vec<(usize, R::Output)>> {
        self.engine.poll()?;
        take_complete(requests, usize::MAX)
    }

    /// Starts persistent requests, in order.
    #[doc(alias = "MPI_Startall")]
    pub fn start_all<'a, B: Owned, Kind>(
        &self,
        requests: impl IntoIterator<Item = &'a mut Persistent<B, Kind>>,
    ) -> Result<Vec<Started<'a, B, Kind>>> {
        requests.into_iter().map(Persistent::start).collect()
    }

    fn await_one<R: Wait>(&self, call: &Call, requests: &[R]) -> Result<()> {
        self.engine.wait_until(self.engine.site(call), || {
            requests.is_empty() || requests.iter().any(R::is_complete)
        })
    }
}
