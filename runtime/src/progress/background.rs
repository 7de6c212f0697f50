//! The progress thread, which drives a rank that has left the library with work outstanding.
//!
//! It starts the first time that the rank does so. Its states are those of [`Token`].
//!
//! ```text
//!            the rank leaves work          the rank stays away for a nap, or a peer summons it
//!   parked ───────────────────────▶ napping ─────────────────────────────────────────────▶ on duty
//!      ▲                             │   ▲                                                   │
//!      └──── no new work for a nap ──┘   └─────────────── the rank comes back ───────────────┘
//! ```
//!
//! [`Token`]: crate::transport::Token

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::*;
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::{Driver, Shared};
use crate::Result;
use crate::transport::{Cause, Failure, Sleep, cores, lock, os};

/// A look takes some microseconds from a core, so this leaves the rank 99% of it.
const NAP: Duration = Duration::from_millis(1);
/// After movement it polls on for this long. On the host a frame would wake it anyway, and the sender
/// may be waiting for its core.
const SPIN_TIME: Duration = Duration::from_micros(3);
/// Between hosts that is several round trips over TCP.
const NETWORK_SPIN_TIME: Duration = Duration::from_micros(200);
/// Nothing wakes it for the network, so it polls. These naps grow with the silence.
const NETWORK_NAPS: std::ops::RangeInclusive<Duration> =
    Duration::from_micros(50)..=Duration::from_millis(2);
/// Kernels keep elements on the stack, so it gets as much as a rank does by default.
const STACK_BYTES: usize = 8 << 20;

#[derive(Default)]
pub(super) struct Thread(Mutex<Option<JoinHandle<()>>>);

/// What the thread does after a turn with the token.
enum Next {
    Nap,
    Park,
    Sleep(Sleep, Duration),
}

/// Frees the token, even in a panic.
struct Holder<'a>(&'a Shared, bool);

impl Drop for Holder<'_> {
    fn drop(&mut self) {
        if self.1 { self.0.token().free_on_duty() } else { self.0.token().free() }
    }
}

impl Shared {
    /// Wakes the progress thread from its park, or starts it.
    #[cold]
    pub(super) fn resume_progress_thread(self: &Arc<Self>) {
        let mut thread = lock(&self.thread.0);
        if thread.is_some() {
            return os::wake(&self.token().alarm);
        }
        if !self.allows_threads() || self.has_ended.load(Acquire) {
            return;
        }
        let (shared, name) = (self.clone(), format!("progress {}", self.rank));
        let builder = std::thread::Builder::new().name(name).stack_size(STACK_BYTES);
        match builder.spawn(move || shared.run()) {
            Ok(spawned) => *thread = Some(spawned),
            Err(cause) => {
                self.fail(format!("can't start the progress thread of rank {}: {cause}", self.rank))
            }
        }
    }

    /// Ends the thread for good.
    pub(super) fn stop_progress_thread(&self) {
        self.has_ended.store(true, Release);
        let thread = lock(&self.thread.0).take();
        self.host.wake(self.index);
        if let Some(thread) = thread {
            self.host.summon(self.index);
            // Its panic has already failed the job.
            let _ = thread.join();
        }
    }

    fn fail(&self, message: String) {
        self.host.fail(&Failure { cause: Cause::Transport, rank: self.rank, message });
    }

    fn run(&self) {
        // A launcher has bound the rank to the very core on which it computes.
        let _ = os::set_affinity(&[u64::MAX; super::placement::CPU_WORDS]);
        while catch_unwind(AssertUnwindSafe(|| self.serve())).is_err() {
            self.fail(format!("the progress thread of rank {} panicked", self.rank));
        }
    }

    fn serve(&self) {
        let token = self.token();
        // The threads of a host with more ranks than cores take no more of it together.
        let nap = NAP * self.host.ranks().div_ceil(cores()).min(16) as u32;
        let nap = if self.host.is_oversubscribed() { nap } else { NAP };
        let (mut next, mut seen, mut last_traffic) = (Next::Nap, token.read(), Instant::now());
        while !self.has_ended.load(Acquire) {
            let mut is_summoned = token.take_summons();
            match next {
                _ if is_summoned => {}
                Next::Sleep(sleep, time) => drop(sleep.block(&self.host, time)),
                Next::Nap => os::wait(&token.alarm, 0, nap),
                Next::Park if token.try_park(seen) => {
                    while token.alarm.load(Acquire) == 0 {
                        os::wait(&token.alarm, 0, Duration::MAX);
                    }
                    (next, seen) = (Next::Nap, token.read());
                    continue;
                }
                Next::Park => {
                    next = Next::Nap;
                    continue;
                }
            }
            is_summoned |= token.take_summons();
            let is_quiet = std::mem::replace(&mut seen, token.read()) == seen;
            next = match token.try_take() {
                None if is_quiet => Next::Park,
                None => Next::Nap,
                Some(_) => {
                    let mut holder = Holder(self, false);
                    // SAFETY: this thread holds the token until `holder` is dropped.
                    let driver = unsafe { &*self.driver.get() };
                    let next = self.drive(driver, is_quiet || is_summoned, &mut last_traffic);
                    let next = next.unwrap_or_else(|_| {
                        driver.wake_all();
                        Next::Park
                    });
                    driver.device.endpoint.flush();
                    holder.1 = matches!(next, Next::Sleep(..));
                    // A rank that leaves new work as often as this naps would have to wake it each time.
                    if matches!(next, Next::Park) && !is_quiet { Next::Nap } else { next }
                }
            };
        }
    }

    /// Drives the rank until nothing moves. It goes on duty only if the rank `is_away`.
    fn drive(&self, driver: &Driver, is_away: bool, last_traffic: &mut Instant) -> Result<Next> {
        // The application has begun to call MPI itself.
        if !self.allows_threads() {
            return Ok(Next::Park);
        }
        let device = &driver.device;
        let spin_time = if self.port.is_some() { NETWORK_SPIN_TIME } else { SPIN_TIME };
        while !self.token().is_wanted() && !self.has_ended.load(Acquire) {
            if driver.progress()? {
                *last_traffic = Instant::now();
                continue;
            }
            device.endpoint.flush();
            self.port.iter().for_each(|port| port.review());
            let silence = last_traffic.elapsed();
            if !driver.has_work() {
                return Ok(Next::Park);
            } else if !is_away {
                break;
            } else if silence < spin_time {
                continue;
            }
            device.summon_peers();
            let sleep = device.park();
            if let outcome @ (Ok(true) | Err(_)) = driver.progress() {
                self.host.wake(self.index);
                outcome?;
                continue;
            }
            let nap = (silence / 4).clamp(*NETWORK_NAPS.start(), *NETWORK_NAPS.end());
            return Ok(Next::Sleep(sleep, if self.port.is_some() { nap } else { Duration::MAX }));
        }
        Ok(Next::Nap)
    }
}
