//! How a wire ends: in order with the other ranks, or at once after a failure.

use std::ffi::c_int;
use std::time::{Duration, Instant};

use super::{Handle, MpiWire, Operation, Purpose};
use crate::Result;
use crate::transport::{Lane, Wire, lock};

/// How long a failed job waits for MPI to finish or cancel what is in flight.
const PATIENCE: Duration = Duration::from_millis(300);

impl MpiWire {
    /// Advances until no operation but the lanes' receives is left. `stray` sees each frame that
    /// arrives, and may give up. Other messages are dropped.
    fn run_out(&self, stray: &mut dyn FnMut(usize, &[u8]) -> Result<()>) -> Result<()> {
        while !self.is_idle() {
            self.advance()?;
            let mut outcome = Ok(());
            self.receive(Lane::Frames, &mut |peer, message| outcome = stray(peer, message));
            outcome?;
            self.receive(Lane::Requests, &mut |_, _| {});
            if self.look_for_wave()? {
                self.receive(Lane::Waves, &mut |_, _| {});
            }
            std::thread::yield_now();
        }
        Ok(())
    }

    /// Whether nothing is in flight.
    pub fn is_idle(&self) -> bool {
        lock(&self.state)
            .operations
            .iter()
            .all(|operation| matches!(operation.purpose, Purpose::Receive(..)))
    }

    /// Cancels the operations that are `unwanted`, and waits a while for those that are `awaited`.
    /// Returns whether they finished.
    pub(super) fn give_up(
        &self,
        unwanted: fn(&Purpose) -> bool,
        awaited: fn(&Purpose) -> bool,
    ) -> bool {
        let (state, start) = (&mut *lock(&self.state), Instant::now());
        for operation in
            state.operations.iter_mut().filter(|operation| unwanted(&operation.purpose))
        {
            // SAFETY: the request is active. If this fails, so does the wait below.
            let _ = unsafe { self.team.library.cancel(&mut operation.request) };
        }
        while state.operations.iter().any(|operation| awaited(&operation.purpose)) {
            // A cancelled shipment is short, which is no news in a job that has failed.
            let _ = self.turn(state);
            if start.elapsed() > PATIENCE {
                return false;
            }
        }
        !state.has_lost_buffers
    }

    /// Ends every process of the application, unless a thread stays inside MPI, as this one may be.
    pub fn try_abort(&self, status: c_int) {
        let start = Instant::now();
        while start.elapsed() < PATIENCE {
            if let Ok(_state) = self.state.try_lock() {
                return self.team.abort(status);
            }
            std::thread::yield_now();
        }
    }

    /// Stops receiving, without waiting for the other ranks.
    pub fn hang_up(&self) -> bool {
        let is_receive = |purpose: &Purpose| matches!(purpose, Purpose::Receive(..));
        std::mem::replace(&mut lock(&self.state).closed, true)
            || self.give_up(is_receive, is_receive)
    }

    /// Frees the communicator once no rank has a message on its way, which a later communicator could
    /// otherwise get. It is collective. `stray` sees the frames that still arrive, and may give up.
    pub fn close(&self, stray: &mut dyn FnMut(usize, &[u8]) -> Result<()>) -> Result<()> {
        let (library, mut comm, mut request) = (self.team.library, self.team.comm, Handle::UNSET);
        self.expect_requests();
        self.ask_for_confirmations(&mut lock(&self.state), &Lane::ALL)?;
        self.run_out(stray)?;
        let mut state = lock(&self.state);
        // SAFETY: the lock is held.
        unsafe { library.ibarrier(comm, &mut request) }?;
        state.operations.push(Operation { request, purpose: Purpose::Barrier });
        drop(state);
        self.run_out(stray)?;
        self.hang_up();
        let _state = lock(&self.state);
        // SAFETY: the lock is held, and a closed wire starts nothing.
        unsafe { library.comm_free(&mut comm) }
    }
}
