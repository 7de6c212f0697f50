//! Progress, and how a rank waits: it spins briefly, then yields, then sleeps.

use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use super::{Engine, State};
use crate::Result;
use crate::check::Site;
use crate::transport::{Cause, Network, Sleep};

/// Idle rounds before the first yield: some tens of microseconds, a few times the cost of a sleep.
const SPINS: u32 = 1000;
/// A rank with a core of its own polls this long before it sleeps; waking costs about 50 µs.
const YIELD_TIME: Duration = Duration::from_millis(2);
/// When ranks share cores, each yield runs others, so a few cover a whole collective.
const OVERSUBSCRIBED_YIELDS: u32 = 16;
/// Enough for a sender on another core to get its turn there.
const YIELDS_FOR_SENDER: usize = 8;
/// A sleep this long is worth the cost of looking for a deadlock.
const STUCK_AFTER: Duration = Duration::from_millis(10);
/// Nothing wakes a rank for the network, so it polls this often.
const NETWORK_NAP: Duration = Duration::from_micros(100);
/// In a job on several hosts, a collective that has waited this long shows its call to the ranks that it
/// waits for, and again each time that the wait has doubled.
const QUERY_TIME: Duration = Duration::from_millis(100);
/// A wait this long, in a job on several hosts, is reported.
const STALL_TIME: Duration = Duration::from_secs(60);
/// Calls that finish at once still run the whole engine this often, to see failures and signals.
const CALLS_PER_PROGRESS: u32 = 64;
/// One sender can't keep a rank from the others for longer than this.
const FRAMES_PER_VISIT: usize = 64;

/// How long a wait has gone without progress.
#[derive(Default)]
struct Idle {
    rounds: u32,
    since: Option<Instant>,
    /// How long the wait had lasted at the last queries.
    queried_at: Duration,
    reported: bool,
}

impl Engine {
    /// Runs a blocking call.
    #[inline(always)]
    pub(crate) fn block_on<R>(
        &self,
        site: Site,
        work: impl Future<Output = Result<R>>,
    ) -> Result<R> {
        self.block_on_pinned(site, pin!(work))
    }

    /// A caller that pins its future where it makes it saves a copy, which costs as much as a message.
    #[inline(always)]
    pub(crate) fn block_on_pinned<R>(
        &self,
        site: Site,
        mut work: Pin<&mut impl Future<Output = Result<R>>>,
    ) -> Result<R> {
        self.check_health()?;
        let (timer, context) =
            (self.meter.begin_call(site), &mut Context::from_waker(Waker::noop()));
        let end = || {
            self.end_call(site)?;
            self.meter.end_call(site, timer);
            Ok(())
        };
        let error = loop {
            self.tasks.caller_woken.set(false);
            match work.as_mut().poll(context) {
                Poll::Ready(Ok(value)) => return end().map(|()| value),
                Poll::Ready(Err(error)) => break error,
                Poll::Pending => {}
            }
            if let Err(error) = self.progress_until(site, &mut || self.tasks.caller_woken.get()) {
                break error;
            }
        };
        end().and(Err(error))
    }

    /// Whether a blocking call may do its work without a future, and then [`end_call`](Self::end_call).
    #[inline(always)]
    pub(crate) fn allows_shortcuts(&self) -> bool {
        self.plain && !self.endpoint.host().abort_flag().has_failed()
    }

    /// What every blocking call does last.
    #[inline(always)]
    pub(crate) fn end_call(&self, site: Site) -> Result<()> {
        let calls = self.calls.get().wrapping_add(1);
        self.calls.set(calls);
        if calls.is_multiple_of(CALLS_PER_PROGRESS) || self.has_work_in_flight() {
            return self.catch_up(site);
        }
        self.endpoint.flush();
        Ok(())
    }

    /// Advances other work once, and waits for the copies that the blocking call has made.
    #[inline(never)]
    fn catch_up(&self, site: Site) -> Result<()> {
        // Messages that nothing waits for yet are cheaper to take from the ring later.
        let frames = if self.has_work_in_flight() { FRAMES_PER_VISIT } else { 1 };
        // A failure found here is on the abort flag for the next call.
        let _ = self.progress_by(frames);
        let outcome = self.progress_until(site, &mut || self.tasks.copies_have_left());
        self.endpoint.flush();
        outcome
    }

    #[inline(always)]
    fn has_work_in_flight(&self) -> bool {
        let state = self.state.borrow();
        !state.transfers.is_empty() || !state.backlogged.is_empty() || self.tasks.active.get() != 0
    }

    /// Advances everything until `is_over` holds. If another rank makes it hold other than by a
    /// message, that rank must then wake this one.
    pub(crate) fn wait_until(&self, site: Site, is_over: impl FnMut() -> bool) -> Result<()> {
        self.meter.begin_call(site);
        self.wait_for_task(site, is_over)
    }

    /// As `wait_until`, for a call that was counted when it started.
    pub(crate) fn wait_for_task(
        &self,
        site: Site,
        mut is_over: impl FnMut() -> bool,
    ) -> Result<()> {
        self.timed(site, || self.wait_inside_call(site, &mut is_over))
    }

    /// Adds the time of `work` to a call that has been counted.
    #[inline]
    pub(crate) fn timed<R>(&self, site: Site, work: impl FnOnce() -> R) -> R {
        let (timer, outcome) = (self.meter.timer(), work());
        self.meter.end_call(site, timer);
        outcome
    }

    /// As `wait_until`, inside a call that counts and times itself.
    #[inline]
    pub(crate) fn wait_inside_call(
        &self,
        site: Site,
        is_over: &mut dyn FnMut() -> bool,
    ) -> Result<()> {
        let outcome = self.check_health().and_then(|()| self.progress_until(site, is_over));
        self.endpoint.flush();
        outcome
    }

    /// Advances everything once, for a call that tests and does not wait.
    pub(crate) fn poll(&self) -> Result<()> {
        let moved = self.progress();
        self.endpoint.flush();
        // A loop of tests must not keep the awaited rank off the core.
        if matches!(moved, Ok(false)) && self.endpoint.host().is_oversubscribed() {
            std::thread::yield_now();
        }
        moved.map(drop)
    }

    #[inline(always)]
    pub(crate) fn may_spin(&self) -> bool {
        self.tasks.is_blocking() && !self.endpoint.host().is_oversubscribed()
    }

    /// Gives `peer` some turns on the core, while it has sent nothing and this rank has nothing else to
    /// do. A full wait would copy other senders' messages out of their rings.
    pub(crate) fn yield_to(&self, peer: usize) {
        let state = self.state.borrow();
        let is_idle = self.tasks.is_blocking()
            && state.transfers.is_empty()
            && state.mailbox.early.is_empty();
        let Some(index) = self.endpoint.index_of(peer).filter(|_| is_idle) else { return };
        for _ in 0..YIELDS_FOR_SENDER {
            let mut has_frame = false;
            self.endpoint.try_pop(index, |_| {
                has_frame = true;
                None::<()>
            });
            if has_frame {
                return;
            }
            self.endpoint.flush();
            std::thread::yield_now();
        }
    }

    #[inline(never)]
    fn progress_until(&self, site: Site, is_over: &mut dyn FnMut() -> bool) -> Result<()> {
        let mut idle = Idle::default();
        while !is_over() {
            if self.progress()? {
                idle = Idle::default();
            } else {
                let timer = self.meter.timer();
                self.endpoint.flush();
                let is_over = self.rest(site, &mut idle, is_over);
                self.meter.waited(site, timer);
                if is_over? {
                    break;
                }
            }
        }
        Ok(())
    }

    /// Handles what has arrived, sends what has waited, and runs the tasks that can go on. Returns
    /// whether anything happened.
    pub(crate) fn progress(&self) -> Result<bool> {
        self.progress_by(FRAMES_PER_VISIT)
    }

    fn progress_by(&self, frames_per_sender: usize) -> Result<bool> {
        self.check_health()?;
        let before = self.meter.movements();
        self.tasks.unpause();
        self.exchange_frames(frames_per_sender)
            .map_err(|error| self.fail(Cause::Transport, error.to_string()))?;
        Ok(self.tasks.run_ready() | (self.meter.movements() != before))
    }

    fn exchange_frames(&self, frames_per_sender: usize) -> Result<()> {
        let (state, before) = (&mut *self.state.borrow_mut(), self.meter.movements());
        self.read_rings(state, frames_per_sender)?;
        if let Some(network) = self.endpoint.network() {
            // A poll of MPI takes longer than a message on the host, which may have ended the wait.
            let skips = self.meter.movements() != before && !self.skipped_network.get();
            self.skipped_network.set(skips);
            if !skips {
                self.poll_network(state, network)?;
                // MPI may have yielded the core to a sender.
                if self.endpoint.host().is_oversubscribed() && self.meter.movements() == before {
                    self.read_rings(state, frames_per_sender)?;
                }
            }
        }
        if !state.backlogged.is_empty() {
            self.drain_outboxes(state);
        }
        Ok(())
    }

    #[inline]
    fn read_rings(&self, state: &mut State, frames_per_sender: usize) -> Result<()> {
        self.endpoint.each_sender(|index, peer| {
            if self.holds_back() {
                return Ok(());
            }
            for _ in 0..frames_per_sender {
                let Some(handled) =
                    self.endpoint.try_pop(index, |frame| Some(self.on_frame(state, peer, frame)))
                else {
                    break;
                };
                handled?;
                // The next frame may be for a receive that the woken call is about to start.
                if self.tasks.has_woken() || self.shuffler.is_some() {
                    break;
                }
            }
            Ok(())
        })
    }

    fn poll_network(&self, state: &mut State, network: &Network) -> Result<()> {
        let polled = network.poll(|peer, frame| self.on_frame(state, peer, frame))?;
        if polled.served {
            self.meter.moved();
        }
        if polled.shipments { self.move_cargoes(state, network) } else { Ok(()) }
    }

    /// Whether shuffled delivery leaves a sender's next frame for later.
    #[inline]
    fn holds_back(&self) -> bool {
        let Some(shuffler) = &self.shuffler else { return false };
        let draw = shuffler.borrow_mut().u8(..16);
        if draw < 2 {
            self.endpoint.flush();
            std::thread::yield_now();
        }
        // A held frame counts as movement, or the rank could sleep on it.
        self.meter.moved();
        draw < 12
    }

    /// Lets time pass. Returns whether the wait was found to be over.
    fn rest(&self, site: Site, idle: &mut Idle, is_over: &mut dyn FnMut() -> bool) -> Result<bool> {
        idle.rounds = idle.rounds.saturating_add(1);
        let oversubscribed = self.endpoint.host().is_oversubscribed();
        let has_network = self.endpoint.network().is_some();
        if !oversubscribed && idle.rounds < SPINS {
            // A poll of MPI is pause enough.
            if !has_network {
                std::hint::spin_loop();
            }
            return Ok(false);
        }
        let mut idle_time = || idle.since.get_or_insert_with(Instant::now).elapsed();
        if if oversubscribed && !has_network {
            idle.rounds <= OVERSUBSCRIBED_YIELDS
        } else {
            idle_time() < YIELD_TIME
        } {
            std::thread::yield_now();
            return Ok(false);
        }
        if has_network {
            self.speak_up(site, idle);
        }
        self.holdings.probed.set(None);
        let sleep = self.endpoint.park(self.state.borrow().backlogged.iter().copied());
        let outcome = self.progress().and_then(|moved| {
            self.endpoint.flush();
            let is_over = is_over();
            if moved || is_over {
                *idle = Idle::default();
            } else if has_network {
                self.endpoint.sleep(sleep, NETWORK_NAP);
            } else {
                self.sleep(site, sleep)?;
                *idle = Idle::default();
            }
            Ok(is_over)
        });
        self.endpoint.cancel_park();
        outcome
    }

    /// Between hosts nothing can tell a deadlock from a slow rank, so a long wait makes itself known.
    fn speak_up(&self, site: Site, idle: &mut Idle) {
        let waited = idle.since.map_or(Duration::ZERO, |since| since.elapsed());
        if waited > QUERY_TIME.max(2 * idle.queried_at) {
            idle.queried_at = waited;
            self.query_awaited_ranks();
        }
        if waited > STALL_TIME && !std::mem::replace(&mut idle.reported, true) {
            let (rank, seconds) = (self.endpoint.rank(), STALL_TIME.as_secs());
            eprintln!(
                "reducible: stalled for {seconds} s: rank {rank} {}",
                self.describe_wait(site)
            );
        }
    }

    /// Sleeps until woken. The last rank to get stuck finds all the others stuck: a deadlock.
    fn sleep(&self, site: Site, sleep: Sleep) -> Result<()> {
        if self.endpoint.sleep(sleep, STUCK_AFTER) {
            return Ok(());
        }
        let Some(sleep) = self.endpoint.get_stuck(sleep, self.describe_wait(site)) else {
            return Ok(());
        };
        if let Some(notes) = self.endpoint.notes_if_all_stuck() {
            return Err(self.deadlock(&notes));
        }
        self.endpoint.sleep(sleep, Duration::MAX);
        Ok(())
    }
}
