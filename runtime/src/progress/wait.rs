//! How a thread waits: it spins briefly, then yields, then sleeps.

use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use super::{Engine, Entered};
use crate::Result;
use crate::check::Site;
use crate::p2p::Device;
use crate::transport::{Cause, Network, Sleep, Waits, cores};

/// After this many idle rounds, a few microseconds, the awaited rank may be one that waits for this core.
const SPINS_BEFORE_MOVING: u32 = 16;
/// After this many, a peer is taken to be away. Summoning its progress thread costs as much as they did.
const SPINS_BEFORE_SUMMONS: u32 = 256;
/// A yield gives another program the core for milliseconds, so a rank first outlasts a peer's wake-up.
const SPIN_TIME: Duration = Duration::from_micros(200);
/// A rank with a core of its own polls this long before it sleeps; waking costs about 50 µs.
const YIELD_TIME: Duration = Duration::from_millis(2);
/// When ranks share cores, each yield runs others, so a few cover a whole collective.
const OVERSUBSCRIBED_YIELDS: u32 = 16;
/// A sleep this long is worth the cost of looking for a deadlock.
const STUCK_AFTER: Duration = Duration::from_millis(10);
/// Nothing wakes a rank for the network, or for the program's own threads, so it polls this often.
const NAP: Duration = Duration::from_micros(100);
/// Between hosts the naps grow to this, and stay within an eighth of the wait so far. A look at the
/// network costs some microseconds.
const LONGEST_NAP: Duration = Duration::from_millis(4);
/// Pretend hosts may put more threads than this on a core. Their naps are then longer in proportion, or the
/// looks alone would fill the core.
const NAPPING_RANKS_PER_CORE: usize = 16;
/// Calls that finish at once still run the whole engine this often, to see failures and signals.
const CALLS_PER_PROGRESS: u32 = 64;

/// How long a wait has gone without progress.
#[derive(Default)]
struct Idle {
    rounds: u32,
    since: Option<Instant>,
    /// Another thread needs this core: a rank, or a progress thread that has been summoned.
    is_core_wanted: bool,
    /// Since when the rank has been asleep with no other thread that could act for it.
    alone_since: Option<Instant>,
}

impl Idle {
    fn restart(&mut self) {
        *self = Self { is_core_wanted: self.is_core_wanted, ..Self::default() };
    }

    fn time(&mut self) -> Duration {
        self.since.get_or_insert_with(Instant::now).elapsed()
    }
}

impl Engine {
    /// Runs a blocking call.
    #[inline(always)]
    pub(crate) fn block_on<R>(
        &self,
        site: Site,
        work: impl AsyncFnOnce(&Device) -> Result<R>,
    ) -> Result<R> {
        let driver = self.enter();
        driver.device.meter.begin_call(site);
        driver.block_on(site, pin!(work(&driver.device)))
    }

    /// Advances everything until `is_over` holds. If another rank makes it hold other than by a
    /// message, that rank must then wake this one.
    pub(crate) fn wait_until(&self, site: Site, mut is_over: impl FnMut() -> bool) -> Result<()> {
        let driver = self.enter();
        driver.device.meter.begin_call(site);
        self.timed(site, || driver.wait_until(site, &mut is_over))
    }

    /// As `wait_until`, inside a call that counts and times itself.
    #[inline]
    pub(crate) fn wait_inside_call(
        &self,
        site: Site,
        is_over: &mut dyn FnMut() -> bool,
    ) -> Result<()> {
        self.enter().wait_until(site, is_over)
    }

    /// As `wait_until`, for what the program's own code decides. Nothing wakes the rank for that, and it is
    /// never deadlocked.
    pub(crate) fn poll_until(&self, mut is_over: impl FnMut() -> bool) -> Result<()> {
        let start = Instant::now();
        while !is_over() {
            self.poll()?;
            if start.elapsed() > YIELD_TIME {
                std::thread::sleep(NAP)
            } else {
                std::thread::yield_now()
            }
        }
        Ok(())
    }

    /// Advances everything once, for a call that tests and does not wait.
    pub(crate) fn poll(&self) -> Result<()> {
        self.check_health()?;
        let moved = self.enter().progress()?;
        // A loop of tests must not keep the awaited rank off the core.
        if !moved && self.host().is_oversubscribed() {
            std::thread::yield_now();
        }
        Ok(())
    }

    /// How long to sleep before the next look at the network.
    fn nap(&self, waited: Duration) -> Duration {
        let threads = if self.host().is_one_process() { self.placement().size() } else { 1 };
        let crowding = threads.div_ceil(NAPPING_RANKS_PER_CORE * cores()) as u32;
        (waited / 8).clamp(NAP * crowding, LONGEST_NAP * crowding)
    }

    /// Has the progress thread go on duty now. Returns false if the rank can't have one.
    pub(crate) fn summon_own_thread(&self) -> bool {
        self.host().summon(self.shared.index);
        self.shared.allows_threads()
    }
}

impl Entered<'_> {
    /// Runs the future of a call that has been counted. A caller that pins it where it makes it saves a
    /// copy, which costs as much as a message.
    #[inline(always)]
    pub(crate) fn block_on<R>(
        &self,
        site: Site,
        mut work: Pin<&mut impl Future<Output = Result<R>>>,
    ) -> Result<R> {
        let (engine, device) = (self.0, &self.device);
        engine.check_health()?;
        let timer = device.meter.timer();
        // The result is taken apart and made anew, since a copy of the whole would wait for its parts.
        loop {
            device.act_for(Some(engine.caller), true);
            match work.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
                Poll::Ready(Ok(value)) => return self.end_call(site, timer).map(|()| value),
                Poll::Ready(Err(error)) => return self.end_call(site, timer).and(Err(error)),
                Poll::Pending => self.await_wake(site)?,
            }
        }
    }

    #[inline(always)]
    fn end_call(&self, site: Site, timer: Option<Instant>) -> Result<()> {
        let (engine, device) = (self.0, &self.device);
        engine.calls.update(|calls| calls.wrapping_add(1));
        if engine.calls.get().is_multiple_of(CALLS_PER_PROGRESS) || device.outstanding() > 0 {
            self.catch_up(site)?;
        }
        device.meter.end_call(site, timer);
        Ok(())
    }

    #[inline(never)]
    fn await_wake(&self, site: Site) -> Result<()> {
        let (device, caller) = (&self.device, self.0.caller);
        device.poll_expected()?;
        self.run_woken();
        if device.take_wake(caller) {
            Ok(())
        } else {
            self.progress_until(site, &mut || device.take_wake(caller))
        }
    }

    /// Advances other work now and then, and waits for the transfers that the blocking call has left.
    #[inline(never)]
    fn catch_up(&self, site: Site) -> Result<()> {
        let (device, work) = (&self.device, self.outstanding());
        if self.0.calls.get().is_multiple_of(CALLS_PER_PROGRESS) || work.tasks || work.backlog {
            // A failure found here is the next call's error.
            let _ = device.poll();
        }
        if device.has_no_transfers(self.0.caller) {
            return Ok(());
        }
        self.progress_until(site, &mut || device.has_no_transfers(self.0.caller))
    }

    pub(super) fn wait_until(&self, site: Site, is_over: &mut dyn FnMut() -> bool) -> Result<()> {
        self.0.check_health()?;
        self.progress_until(site, is_over)
    }

    /// After an error nothing touches the rank's buffers.
    #[inline(never)]
    fn progress_until(&self, site: Site, is_over: &mut dyn FnMut() -> bool) -> Result<()> {
        let (device, mut idle) = (&self.device, Idle::default());
        while !is_over() {
            if self.progress()? {
                idle.restart();
            } else {
                let timer = device.meter.timer();
                device.endpoint.flush();
                let is_over = self.rest(site, &mut idle, is_over);
                device.meter.waited(site, timer);
                if is_over? {
                    break;
                }
            }
            if self.0.has_guests() && self.0.shared.token().is_wanted() {
                self.without_token(std::thread::yield_now);
            }
        }
        Ok(())
    }

    /// Lets time pass. Returns whether the wait was found to be over.
    fn rest(&self, site: Site, idle: &mut Idle, is_over: &mut dyn FnMut() -> bool) -> Result<bool> {
        let (engine, device) = (self.0, &self.device);
        let has_network = engine.port().is_some();
        idle.rounds = idle.rounds.saturating_add(1);
        if engine.host().is_oversubscribed() {
            if if has_network {
                idle.time() < YIELD_TIME
            } else {
                idle.rounds <= OVERSUBSCRIBED_YIELDS
            } {
                self.give_way();
                return Ok(false);
            }
        } else {
            if idle.rounds == SPINS_BEFORE_MOVING {
                idle.is_core_wanted |= engine.keep_to_own_core();
            } else if idle.rounds.is_multiple_of(SPINS_BEFORE_SUMMONS) {
                idle.is_core_wanted |= device.summon_peers();
                device.set_sends_aside();
            }
            let time =
                if idle.rounds < SPINS_BEFORE_SUMMONS { Duration::ZERO } else { idle.time() };
            if time < SPIN_TIME && !idle.is_core_wanted {
                // A poll of MPI is pause enough.
                if !has_network {
                    std::hint::spin_loop();
                }
                return Ok(false);
            } else if time < YIELD_TIME {
                self.give_way();
                return Ok(false);
            }
        }
        device.summon_peers();
        if device.set_sends_aside() {
            return Ok(false);
        }
        if engine.check_health().is_err() {
            let rank = engine.rank();
            return Err(device.fail(
                Cause::Rank,
                format!("rank {rank} ended while a thread of it was in a call"),
            ));
        }
        // Read first, so that what a guest did before it left is seen by the last round of progress.
        let (sleep, has_guests) = (device.park(), engine.has_guests());
        let outcome = self.progress().and_then(|moved| {
            device.endpoint.flush();
            let is_over = is_over();
            if moved || is_over || engine.check_health().is_err() {
                idle.restart();
                return Ok(is_over);
            }
            let time = if has_network { engine.nap(idle.time()) } else { Duration::MAX };
            let host = &**engine.host();
            if has_guests {
                idle.alone_since = None;
                self.without_token(|| sleep.block(host, time));
            } else if let Some(network) = device.endpoint.network() {
                self.look_for_deadlock(
                    network,
                    site,
                    *idle.alone_since.get_or_insert_with(Instant::now),
                )?;
                sleep.block(host, time);
            } else {
                self.sleep(site, sleep)?;
            }
            if !has_network {
                *idle = Idle::default();
            }
            Ok(false)
        });
        if !has_guests {
            device.endpoint.cancel_park();
        } else if !sleep.has_ended(engine.host()) {
            // Other threads may sleep on the same word.
            engine.host().wake(engine.shared.index);
        }
        outcome
    }

    fn give_way(&self) {
        if self.0.has_guests() {
            self.without_token(std::thread::yield_now)
        } else {
            std::thread::yield_now()
        }
    }

    fn look_for_deadlock(&self, network: &Network, site: Site, idle_since: Instant) -> Result<()> {
        let note = || self.device.describe_wait(site, self.0.describe_holdings()).to_string();
        match network.look_for_deadlock(idle_since, note) {
            Ok(None) => Ok(()),
            Ok(Some(waits)) => Err(self.device.fail(Cause::Deadlock, waits.to_string())),
            Err(error) => Err(self.device.fail(Cause::Transport, error.to_string())),
        }
    }

    /// Sleeps until woken. The last rank to get stuck finds all the others stuck: a deadlock.
    fn sleep(&self, site: Site, sleep: Sleep) -> Result<()> {
        let (device, host) = (&self.device, self.0.host());
        if sleep.block(host, STUCK_AFTER) {
            return Ok(());
        }
        let wait = device.describe_wait(site, self.0.describe_holdings());
        let Some(sleep) = device.endpoint.get_stuck(sleep, wait) else { return Ok(()) };
        if let Some(notes) = device.endpoint.notes_if_all_stuck() {
            return Err(device.fail(Cause::Deadlock, Waits::from_iter(notes).to_string()));
        }
        sleep.block(host, Duration::MAX);
        Ok(())
    }
}
