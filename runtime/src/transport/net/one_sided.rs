//! One-sided traffic between hosts, and the thread that moves it while its rank computes.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::*};
use std::sync::{Arc, Mutex, Weak};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crate::Result;
use crate::error::error;
use crate::transport::net::wire::{Arrivals, Departure, Lane, MAX_MESSAGE, Wire};
use crate::transport::{Cause, Failure, Host, lock};

/// The thread polls without a pause this long after traffic: several round trips over TCP.
const SPIN_TIME: Duration = Duration::from_micros(200);
/// Its naps grow with the silence. A look costs some microseconds, so the longest nap leaves it
/// under 1% of a core.
const NAPS: std::ops::RangeInclusive<Duration> =
    Duration::from_micros(50)..=Duration::from_millis(2);
/// A rank that polls this often is waiting in a call, and answers sooner than the thread could.
const RANK_POLL_GAP: Duration = Duration::from_micros(20);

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
}

/// The part of a rank's network that any of its threads may use. Peers are world ranks.
pub struct OneSidedPort {
    pub(in crate::transport) wire: Arc<dyn Wire>,
    pub(in crate::transport) host: Arc<Host>,
    pub(in crate::transport) rank: usize,
    request_bytes: usize,
    this: Weak<Self>,
    service: Mutex<Option<Box<dyn Service>>>,
    has_backlog: AtomicBool,
    thread: Mutex<Option<JoinHandle<()>>>,
    started: AtomicBool,
    stopped: AtomicBool,
    rank_polls: AtomicU64,
}

impl OneSidedPort {
    pub fn new(wire: Arc<dyn Wire>, host: Arc<Host>, rank: usize) -> Arc<Self> {
        Arc::new_cyclic(|this| Self {
            request_bytes: match wire.eager_bytes() {
                0 => MAX_MESSAGE,
                bytes => bytes,
            },
            wire,
            host,
            rank,
            this: this.clone(),
            service: Mutex::default(),
            has_backlog: AtomicBool::default(),
            thread: Mutex::default(),
            started: AtomicBool::default(),
            stopped: AtomicBool::default(),
            rank_polls: AtomicU64::default(),
        })
    }

    /// Sets the rank's service, unless it has one. Requests wait until then.
    pub fn install(&self, service: Box<dyn Service>) -> Result<()> {
        lock(&self.service).get_or_insert(service);
        self.wire.expect_requests();

        self.start_thread()
    }

    /// Sends `parts`, as one message of at most [`MAX_MESSAGE`] bytes, to the
    /// service of `peer`.
    pub fn request(&self, peer: usize, parts: &[&[u8]]) -> Result<()> {
        self.see_off(self.wire.send_parts(peer, Lane::Requests, parts)?)
    }

    /// Whether a request arrives even if its sender makes no further call.
    pub fn has_progress_thread(&self) -> bool {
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
    pub(in crate::transport) fn see_off(&self, departure: Departure) -> Result<()> {
        if departure == Departure::Pending { self.start_thread() } else { Ok(()) }
    }

    fn start_thread(&self) -> Result<()> {
        if self.started.load(Relaxed) || !self.wire.allows_threads() {
            return Ok(());
        }
        let mut thread = lock(&self.thread);
        if !self.started.swap(true, Relaxed) {
            let port = self.this.upgrade().expect("a port is shared");
            let spawned = std::thread::Builder::new()
                .name(format!("progress {}", self.rank))
                .spawn(move || port.run())
                .map_err(|cause| error!(Limit, "can't start the progress thread: {cause}"))?;
            *thread = Some(spawned);
        }
        Ok(())
    }

    /// Ends the thread and drops the service.
    pub fn stop(&self) {
        self.started.store(true, Relaxed);
        self.stopped.store(true, Release);
        let thread = lock(&self.thread).take();
        if let Some(thread) = thread {
            thread.thread().unpark();
            // Its panic has already failed the job.
            let _ = thread.join();
        }
        lock(&self.service).take();
    }

    /// Advances the wire, for the rank's own thread.
    #[inline]
    pub(in crate::transport) fn advance(&self) -> Result<Arrivals> {
        self.rank_polls.store(self.rank_polls.load(Relaxed) + 1, Relaxed);
        self.wire.advance()
    }

    /// Runs the service, if it has work and the other thread is not doing so. Returns whether anything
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

    fn run(&self) {
        match std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| self.poll_until_stopped())) {
            Ok(Ok(())) => {}
            Ok(Err(error)) => self.fail(error.to_string()),
            Err(_) => self.fail(format!("the progress thread of rank {} panicked", self.rank)),
        }
    }

    fn poll_until_stopped(&self) -> Result<()> {
        let nap = |quiet: Duration| {
            std::thread::park_timeout((quiet / 4).clamp(*NAPS.start(), *NAPS.end()));
        };
        let mut last_traffic = Instant::now();
        let mut last_look = (last_traffic, self.rank_polls.load(Relaxed));
        while !self.stopped.load(Acquire) && !self.host.abort_flag().has_failed() {
            let (now, polls) = (Instant::now(), self.rank_polls.load(Relaxed));
            let (then, polls_then) = std::mem::replace(&mut last_look, (now, polls));
            let rank_is_polling =
                u128::from(polls - polls_then) * RANK_POLL_GAP.as_nanos() > (now - then).as_nanos();
            if !rank_is_polling && self.serve(self.wire.advance()?)? {
                last_traffic = Instant::now();
            } else if rank_is_polling || now - last_traffic > SPIN_TIME {
                nap(now - last_traffic);
            }
        }
        Ok(())
    }
}
