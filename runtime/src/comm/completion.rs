//! Waiting for and testing several requests.

use super::Messenger;
use crate::check::Call;
use crate::{Error, Owned, Persistent, Result, Started, Wait};

/// Finishes the first request that `is_wanted`, and leaves `None` in its place.
fn take_first<R: Wait>(
    requests: &mut [Option<R>],
    is_wanted: fn(&R) -> bool,
) -> Result<Option<(usize, R::Output)>> {
    let take =
        |(index, place): (usize, &mut Option<R>)| Some((index, place.take_if(|it| is_wanted(it))?));
    let found = requests.iter_mut().enumerate().find_map(take);
    found.map(|(index, request)| Ok((index, request.wait()?))).transpose()
}

/// Finishes the requests that are complete. A failed request is taken on its own, so that returning
/// its error discards no other request's result.
fn take_complete<R: Wait>(requests: &mut [Option<R>]) -> Result<Vec<(usize, R::Output)>> {
    let mut taken = Vec::from_iter(take_first(requests, R::has_failed)?);
    for (index, place) in requests.iter_mut().enumerate() {
        // One that has failed since the first look stays for the next call.
        if let Some(request) =
            place.take_if(|request| request.is_complete() && !request.has_failed())
        {
            taken.push((index, request.wait()?));
        }
    }
    if taken.is_empty() {
        Ok(Vec::from_iter(take_first(requests, R::has_failed)?))
    } else {
        Ok(taken)
    }
}

impl Messenger {
    /// Waits for every request, and returns their results in order. For requests of different
    /// types, see [`Wait`].
    ///
    /// ```
    /// reducible::threads(3, |world| {
    ///     let receives = (0..3).map(|from| world.irecv([0usize], from, 0));
    ///     let receives = receives.collect::<Result<Vec<_>, _>>()?;
    ///     for to in 0..3 {
    ///         world.send(&[world.rank()], to, 0)?;
    ///     }
    ///     assert_eq!(world.wait_all(receives)?, [[0], [1], [2]]);
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If some requests fail, it still waits for the rest. It then returns the first error, to
    /// which it adds the other errors' messages and buffers.
    #[doc(alias = "MPI_Waitall")]
    #[inline]
    pub fn wait_all<R: Wait>(
        &self,
        requests: impl IntoIterator<Item = R>,
    ) -> Result<Vec<R::Output>> {
        // The iterator may be what starts them, and all must start before the first wait.
        let requests: Vec<R> = requests.into_iter().collect();
        let _token = self.drives_all(requests.iter()).then(|| self.engine.enter());
        let (mut results, mut errors) = (Vec::with_capacity(requests.len()), Vec::new());
        for request in requests {
            match request.wait() {
                Ok(result) => results.push(result),
                Err(error) => errors.push(error),
            }
        }
        if errors.is_empty() { Ok(results) } else { Error::first_of(errors).map(|()| results) }
    }

    /// Waits until one of the requests is complete, and returns its index and its result. It
    /// returns `None` if no request is left.
    ///
    /// The finished request is replaced by `None`, MPI's `MPI_REQUEST_NULL`, so the others keep
    /// their indices.
    ///
    /// ```
    /// reducible::threads(1, |world| {
    ///     let mut receives = [Some(world.irecv([0], 0, 0)?), Some(world.irecv([0], 0, 1)?)];
    ///     world.send(&[10usize], 0, 0)?;
    ///     world.send(&[11usize], 0, 1)?;
    ///     while let Some((index, [value])) = world.wait_any(&mut receives)? {
    ///         assert_eq!(value, 10 + index);
    ///     }
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// The error of the request that finished, which is removed all the same; or the job's error,
    /// if the job has failed.
    #[doc(alias = "MPI_Waitany")]
    #[track_caller]
    pub fn wait_any<R: Wait>(
        &self,
        requests: &mut [Option<R>],
    ) -> Result<Option<(usize, R::Output)>> {
        self.await_one(&Call::bare("wait_any"), requests)?;
        take_first(requests, R::is_complete)
    }

    /// As [`wait_any`](Self::wait_any), but finishes every request that is complete. If one has
    /// failed, it removes only that one, and returns its error.
    #[doc(alias = "MPI_Waitsome")]
    #[track_caller]
    pub fn wait_some<R: Wait>(
        &self,
        requests: &mut [Option<R>],
    ) -> Result<Vec<(usize, R::Output)>> {
        self.await_one(&Call::bare("wait_some"), requests)?;
        take_complete(requests)
    }

    /// Makes progress, and returns whether every request is complete. It fails only if the job has
    /// failed: a request's own error comes from waiting for it.
    #[doc(alias = "MPI_Testall", alias = "MPI_Request_get_status_all")]
    pub fn test_all<R: Wait>(&self, requests: &[R]) -> Result<bool> {
        self.engine.poll()?;
        Ok(requests.iter().all(R::is_complete))
    }

    /// As [`wait_any`](Self::wait_any), but does not wait. It returns `None` if no request is
    /// complete.
    #[doc(alias = "MPI_Testany")]
    pub fn test_any<R: Wait>(
        &self,
        requests: &mut [Option<R>],
    ) -> Result<Option<(usize, R::Output)>> {
        self.engine.poll()?;
        take_first(requests, R::is_complete)
    }

    /// As [`wait_some`](Self::wait_some), but does not wait.
    #[doc(alias = "MPI_Testsome")]
    pub fn test_some<R: Wait>(
        &self,
        requests: &mut [Option<R>],
    ) -> Result<Vec<(usize, R::Output)>> {
        self.engine.poll()?;
        take_complete(requests)
    }

    /// Starts [`Persistent`] requests, in order.
    ///
    /// ```
    /// reducible::threads(2, |world| {
    ///     let other = 1 - world.rank();
    ///     let mut send = world.send_init([world.rank()], other, 0)?;
    ///     let mut receive = world.recv_init([9], other, 0)?;
    ///     for _step in 0..3 {
    ///         world.wait_all(world.start_all([&mut receive, &mut send])?)?;
    ///         assert_eq!(*receive.buffer()?, [other]);
    ///     }
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// The first error of [`Persistent::start`]. The requests before that one have started.
    #[doc(alias = "MPI_Startall")]
    pub fn start_all<'a, B: Owned, Kind>(
        &self,
        requests: impl IntoIterator<Item = &'a mut Persistent<B, Kind>>,
    ) -> Result<Vec<Started<'a, B, Kind>>> {
        requests.into_iter().map(Persistent::start).collect()
    }

    /// Whether all are calls of this rank, which progress alone completes. A program's own [`Wait`]
    /// is not, so the rank must poll it and can't sleep.
    #[inline]
    fn drives_all<'a, R: Wait + 'a>(&self, mut requests: impl Iterator<Item = &'a R>) -> bool {
        requests.all(|request| request.is_driven_by(self.engine.identity()))
    }

    fn await_one<R: Wait>(&self, call: &Call, requests: &[Option<R>]) -> Result<()> {
        let left = requests.iter().flatten();
        let is_over = || left.clone().next().is_none() || left.clone().any(R::is_complete);
        if self.drives_all(left.clone()) {
            self.engine.wait_until(self.engine.site(call), is_over)
        } else {
            self.engine.poll_until(is_over)
        }
    }
}
