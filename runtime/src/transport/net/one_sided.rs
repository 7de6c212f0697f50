//! One-sided traffic between hosts.

use std::sync::atomic::{AtomicBool, Ordering::*};
use std::sync::{Arc, Mutex};

use super::wire::{Arrivals, Departure, Lane, MAX_MESSAGE, Wire};
use crate::Result;
use crate::transport::{Cause, Failure, Host, lock};

/// Answers the one-sided requests that come to a rank.
///
/// It runs on the progress thread, or on the rank's own thread inside any wait, so it never blocks.
/// An error ends the job.
pub trait Service: Send {
    /// Handles a request from the world rank `origin`. One origin's requests come in order.
    fn serve(&mut self, origin: usize, request: &[u8], port: &OneSidedPort) -> Result<()>;

    /// Tries again the requests that it has put off. Returns whether any moved.
    fn resume(&mut self, port: &OneSidedPort) -> Result<bool>;

    /// Whether it has put off any request.
    fn has_backlog(&self) -> bool;

    /// Whether a request may yet come.
    fn is_needed(&self) -> bool;
}

/// The part of a rank's network that any of its threads may use. Peers are world ranks.
pub struct OneSidedPort {
    pub(in crate::transport) wire: Arc<dyn Wire>,
    pub(in crate::transport) host: Arc<Host>,
    pub(in crate::transport) rank: usize,
    request_bytes: usize,
    service: Mutex<Option<Box<dyn Service>>>,
    has_backlog: AtomicBool,
    /// A message may not arrive unless the wire is polled.
    is_sending: AtomicBool,
    /// A window spans hosts.
    is_serving: AtomicBool,
}

impl OneSidedPort {
    pub fn new(wire: Arc<dyn Wire>, host: Arc<Host>, rank: usize) -> Arc<Self> {
        Arc::new(Self {
            request_bytes: match wire.eager_bytes() {
                0 => MAX_MESSAGE,
                bytes => bytes,
            },
            wire,
            host,
            rank,
            service: Mutex::default(),
            has_backlog: AtomicBool::default(),
            is_sending: AtomicBool::default(),
            is_serving: AtomicBool::default(),
        })
    }

    /// Sets the rank's service, unless it has one. Requests wait until then.
    pub fn install(&self, service: Box<dyn Service>) -> Result<()> {
        lock(&self.service).get_or_insert(service);
        self.wire.expect_requests();
        Ok(())
    }

    /// Sends `parts`, as one message of at most [`MAX_MESSAGE`] bytes, to the
    /// service of `peer`.
    pub fn request(&self, peer: usize, parts: &[&[u8]]) -> Result<()> {
        self.see_off(self.wire.send_parts(peer, Lane::Requests, parts)?);
        Ok(())
    }

    /// Whether any thread may use the wire, so that a request arrives even if its sender makes no further call.
    pub fn allows_threads(&self) -> bool {
        self.wire.allows_threads()
    }

    pub fn wire(&self) -> &dyn Wire {
        &*self.wire
    }

    /// The length up to which a request crosses fastest.
    #[inline]
    pub fn request_bytes(&self) -> usize {
        self.request_bytes
    }

    /// Makes sure that a message arrives even if the rank now leaves its call to compute.
    #[inline]
    pub(super) fn see_off(&self, departure: Departure) {
        if departure == Departure::Pending {
            self.is_sending.store(true, SeqCst);
        }
    }

    /// Whether the wire must be polled even though the rank has no call outstanding.
    #[inline(always)]
    pub fn wants_progress(&self) -> bool {
        self.is_sending.load(Relaxed) | self.is_serving.load(Relaxed)
    }

    /// Wants progress for as long as the service [is needed](Service::is_needed).
    pub fn start_serving(&self) {
        self.is_serving.store(true, Relaxed);
    }

    /// Finds out whether progress is still wanted.
    pub fn review(&self) {
        if self.is_serving.load(Relaxed) {
            let service = lock(&self.service);
            self.is_serving
                .store(service.as_ref().is_some_and(|service| service.is_needed()), Relaxed);
        }
        if self.is_sending.swap(false, SeqCst) && self.wire.is_sending() {
            self.is_sending.store(true, SeqCst);
        }
    }

    /// Drops the service.
    pub fn stop(&self) {
        lock(&self.service).take();
        self.is_serving.store(false, Relaxed);
    }

    #[inline]
    pub(super) fn advance(&self) -> Result<Arrivals> {
        self.wire.advance()
    }

    /// Runs the service, if it has work. Returns whether anything
    /// moved.
    #[inline]
    pub(in crate::transport) fn serve(&self, arrivals: Arrivals) -> Result<bool> {
        let (has_request, had_backlog) =
            (arrivals.on(Lane::Requests), self.has_backlog.load(Relaxed));
        if !has_request && !had_backlog {
            return Ok(false);
        }
        let Ok(mut service) = self.service.try_lock() else { return Ok(false) };
        let Some(service) = service.as_mut() else { return Ok(false) };
        let mut outcome = Ok(());
        let served = has_request
            && self.wire.receive(Lane::Requests, &mut |origin, request| {
                outcome = service.serve(origin, request, self);
            });
        outcome?;
        let resumed = had_backlog && service.resume(self)?;
        self.has_backlog.store(service.has_backlog(), Relaxed);
        Ok(served || resumed)
    }

    pub(in crate::transport) fn fail(&self, message: String) {
        self.host.fail(&Failure { cause: Cause::Transport, rank: self.rank, message });
    }
}
