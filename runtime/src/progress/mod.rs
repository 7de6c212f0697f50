//! Driving a rank's calls to their ends.
//!
//! All of a rank's state is in one [`Driver`], which only the holder of the rank's *token* may touch. That
//! is a thread of the program while it is inside a call, and otherwise the rank's progress thread. Each
//! thread of the program reaches the driver through an [`Engine`] of its own.

mod background;
mod deadlock;
mod driver;
mod ending;
mod placement;
mod wait;

use std::any::Any;
use std::cell::{Cell, RefCell, UnsafeCell};
use std::marker::PhantomData;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::*};
use std::sync::{Arc, OnceLock};

pub use deadlock::Holding;
pub(crate) use driver::{Driver, Kept, Work};

use crate::buffer::Ticket;
use crate::check::{Call, Contexts, Site, SiteCache};
use crate::error::error;
use crate::p2p::{Device, Settings, Traffic};
use crate::transport::{Cause, Endpoint, Failure, Host, OneSidedPort, Placement, Token};
use crate::{Error, Result};

/// What the threads of one rank share.
struct Shared {
    driver: UnsafeCell<Driver>,
    host: Arc<Host>,
    placement: Arc<Placement>,
    port: Option<Arc<OneSidedPort>>,
    rank: usize,
    /// The rank's index on its host.
    index: usize,
    keeps_stats: bool,
    /// How many [`Permit`]s live.
    permits: AtomicUsize,
    has_ended: AtomicBool,
    thread: background::Thread,
    windows: OnceLock<Arc<dyn Any + Send + Sync>>,
}

// SAFETY: a driver is `Send`, and the token lets one thread at a time touch it. The rest is `Sync`.
unsafe impl Sync for Shared {}

const _: () = {
    const fn is_send<T: Send>() {}
    is_send::<Shared>()
};

impl Shared {
    #[inline(always)]
    fn token(&self) -> &Token {
        self.host.token(self.index)
    }

    /// Whether a thread other than the rank's own may drive it.
    fn allows_threads(&self) -> bool {
        self.port.as_ref().is_none_or(|port| port.allows_threads())
    }
}

/// Lets other threads of a rank make engines. While one lives, the rank may yet act however long it waits.
pub(crate) struct Permit(Arc<Shared>);

impl Drop for Permit {
    fn drop(&mut self) {
        // A rank that sleeps may now be deadlocked, and must look again.
        if self.0.permits.fetch_sub(1, AcqRel) == 1 {
            self.0.host.wake(self.0.index);
        }
    }
}

impl Permit {
    fn new(shared: &Arc<Shared>) -> Self {
        shared.permits.fetch_add(1, AcqRel);
        Self(shared.clone())
    }

    /// An engine for the calling thread.
    pub fn engine(&self, call: &Call) -> Result<Engine> {
        if !self.0.allows_threads() {
            return Err(error!(
                InvalidArgument,
                "{call}: between hosts, only MPI_THREAD_MULTIPLE lets a rank's threads communicate"
            ));
        }
        Ok(Engine::with(self.0.clone(), Role::Guest { _permit: Self::new(&self.0) }))
    }
}

enum Role {
    /// The thread on which the rank began. Only it makes communicators, so no two take one context.
    Own(Contexts),
    Guest {
        _permit: Permit,
    },
}

/// One thread's way into its rank.
pub struct Engine {
    shared: Arc<Shared>,
    role: Role,
    /// How many [`Entered`] guards live.
    depth: Cell<u32>,
    /// It stays so between calls while the rank has nothing outstanding, and no other thread.
    has_token: Cell<bool>,
    /// The record of this thread's blocking calls.
    caller: usize,
    calls: Cell<u32>,
    sites: SiteCache,
    holdings: RefCell<slab::Slab<(Call, Option<usize>)>>,
    /// What a window call waits for, and from which world rank.
    pub(crate) awaited: Cell<Option<(&'static str, usize)>>,
    /// An empty list, for the next scope.
    pub(crate) spare_tickets: Cell<Vec<Ticket>>,
    last_move: Cell<Option<std::time::Instant>>,
    not_send: PhantomData<*const ()>,
}

/// Proof that this thread holds the token.
pub(crate) struct Entered<'a>(&'a Engine);

impl std::ops::Deref for Entered<'_> {
    type Target = Driver;

    #[inline(always)]
    fn deref(&self) -> &Driver {
        // SAFETY: the thread holds the token whenever it runs with a guard, since `without_token` takes
        // it back. A driver changes only through cells, so others may use it meanwhile.
        unsafe { &*self.0.shared.driver.get() }
    }
}

impl Drop for Entered<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        let engine = self.0;
        if engine.depth.get() == 1 {
            if self.device.has_news() {
                self.catch_up_on_news();
            }
            self.device.endpoint.flush();
            if self.has_work() || engine.has_guests() {
                self.give_up_token();
            }
        }
        engine.depth.update(|depth| depth - 1);
    }
}

impl Entered<'_> {
    #[inline(never)]
    fn catch_up_on_news(&self) {
        if !std::thread::panicking() {
            self.run_woken();
        }
    }

    #[inline(never)]
    fn give_up_token(&self) {
        let shared = &self.0.shared;
        let work = self.has_work().then(|| self.outstanding());
        self.0.has_token.set(false);
        match work {
            Some(work) if shared.token().free_with(work) => shared.resume_progress_thread(),
            Some(_) => {}
            None => shared.token().free(),
        }
    }

    /// Lets the rank's other threads in while `pause` runs, which must not touch the driver.
    fn without_token<R>(&self, pause: impl FnOnce() -> R) -> R {
        self.device.endpoint.flush();
        self.0.shared.token().free();
        let outcome = pause();
        self.0.take_token();
        outcome
    }
}

impl Engine {
    /// The engine of a new rank, for the thread on which it runs.
    pub(crate) fn new(endpoint: Endpoint, settings: Settings) -> Self {
        let shared = Arc::new(Shared {
            host: endpoint.host().clone(),
            placement: endpoint.placement().clone(),
            port: endpoint.network().map(|network| network.port().clone()),
            rank: endpoint.rank(),
            index: endpoint.index() as usize,
            keeps_stats: settings.stats,
            permits: AtomicUsize::new(0),
            has_ended: AtomicBool::new(false),
            thread: background::Thread::default(),
            windows: OnceLock::new(),
            driver: UnsafeCell::new(Driver::new(Device::new(endpoint, settings))),
        });
        Self::with(shared, Role::Own(Contexts::default()))
    }

    fn with(shared: Arc<Shared>, role: Role) -> Self {
        let mut engine = Self {
            shared,
            has_token: Cell::new(matches!(role, Role::Own(_))),
            role,
            depth: Cell::new(0),
            caller: 0,
            calls: Cell::new(0),
            sites: SiteCache::new(),
            holdings: RefCell::default(),
            awaited: Cell::new(None),
            spare_tickets: Cell::default(),
            last_move: Cell::new(None),
            not_send: PhantomData,
        };
        let caller = engine.enter().device.open_caller();
        engine.caller = caller;
        engine
    }

    /// Takes the token, until the guard is dropped. Guards nest.
    #[inline(always)]
    pub(crate) fn enter(&self) -> Entered<'_> {
        if !self.has_token.get() {
            self.take_token();
        }
        self.depth.update(|depth| depth + 1);
        Entered(self)
    }

    #[inline(never)]
    fn take_token(&self) {
        let (shared, token) = (&*self.shared, self.shared.token());
        if token.try_take().unwrap_or_else(|| token.take(std::thread::yield_now)) {
            shared.host.wake(shared.index);
        }
        self.has_token.set(true);
    }

    #[inline(always)]
    fn has_guests(&self) -> bool {
        self.shared.permits.load(Acquire) != 0
    }

    pub(crate) fn permit(&self) -> Permit {
        // Leaving gives up the token, now that there is a permit.
        let _entered = self.enter();
        Permit::new(&self.shared)
    }

    /// The contexts that the rank has used, for a `call` that makes something collectively.
    pub(crate) fn contexts(&self, call: &Call) -> Result<&Contexts> {
        match &self.role {
            Role::Own(contexts) => Ok(contexts),
            Role::Guest { .. } => Err(error!(
                InvalidArgument,
                "{call}: a communicator of a threaded handle can't make communicators, windows or forests; make them on the rank's own thread"
            )),
        }
    }

    /// Marks a new communicator's `context` as used.
    pub(crate) fn use_context(&self, context: u32) {
        if let Role::Own(contexts) = &self.role {
            contexts.take(context);
        }
    }

    /// The world rank.
    #[inline(always)]
    pub(crate) fn rank(&self) -> usize {
        self.shared.rank
    }

    #[inline(always)]
    pub(crate) fn host(&self) -> &Arc<Host> {
        &self.shared.host
    }

    #[inline(always)]
    pub(crate) fn placement(&self) -> &Arc<Placement> {
        &self.shared.placement
    }

    /// The index of world rank `peer` on this host, if it runs here.
    #[inline]
    pub(crate) fn index_of(&self, peer: usize) -> Option<u32> {
        let [own, theirs] = [self.rank(), peer].map(|rank| self.placement().local_rank(rank));
        (own.host == theirs.host).then_some(theirs.index)
    }

    /// The way to other hosts for one-sided calls, if the job has several.
    #[inline]
    pub(crate) fn port(&self) -> Option<&Arc<OneSidedPort>> {
        self.shared.port.as_ref()
    }

    /// Has other hosts' one-sided calls answered in the background, until the port's service is not needed.
    pub(crate) fn keep_serving(&self) {
        // Leaving hands the token to the progress thread.
        let _entered = self.enter();
        self.port().into_iter().for_each(|port| port.start_serving());
    }

    /// What the layer above keeps for all of this rank's windows.
    pub(crate) fn windows(&self) -> &OnceLock<Arc<dyn Any + Send + Sync>> {
        &self.shared.windows
    }

    /// The same for every engine of one rank, and for no other rank.
    #[inline(always)]
    pub(crate) fn identity(&self) -> *const () {
        Arc::as_ptr(&self.shared).cast()
    }

    #[inline(always)]
    pub(crate) fn site(&self, call: &Call) -> Site {
        // With a copy for the rare path, the call itself can stay in registers.
        self.sites.get(
            call,
            #[inline(always)]
            || self.look_up(*call),
        )
    }

    #[cold]
    fn look_up(&self, call: Call) -> Site {
        self.enter().device.sites.look_up(&call)
    }

    /// What was called at `site`, and where.
    #[cold]
    pub(crate) fn describe(&self, site: Site) -> String {
        self.enter().device.sites.description(site.number).text.clone()
    }

    #[inline(always)]
    pub(crate) fn check_health(&self) -> Result<()> {
        let is_over = self.host().abort_flag().has_failed() | self.shared.has_ended.load(Relaxed);
        if is_over { Err(self.cause_of_end()) } else { Ok(()) }
    }

    #[cold]
    fn cause_of_end(&self) -> Error {
        match self.failure() {
            Some(failure) => failure.into(),
            None => error!(Transport, "rank {} made a call after its job had ended", self.rank()),
        }
    }

    /// The job's first failure. Once it gives one, no rank touches this one's buffers.
    pub(crate) fn failure(&self) -> Option<Failure> {
        self.enter().device.endpoint.failure()
    }

    /// Ends the job, and gives the error of its first failure.
    #[cold]
    pub(crate) fn fail(&self, cause: Cause, message: String) -> Error {
        self.enter().device.fail(cause, message)
    }

    #[cold]
    pub(crate) fn garbled(&self, peer: usize, what: &str) -> Error {
        self.enter().device.garbled(peer, what)
    }

    /// Ends the job, since the ranks' arguments to a call do not fit each other.
    #[cold]
    pub(crate) fn disagreement(&self, site: Site, detail: std::fmt::Arguments<'_>) -> Error {
        self.enter().device.disagreement(site, detail)
    }

    pub(crate) fn traffic(&self) -> Traffic {
        self.enter().device.traffic()
    }

    #[inline(always)]
    pub(crate) fn keeps_stats(&self) -> bool {
        self.shared.keeps_stats
    }

    /// This rank's table of call sites, the slowest first, if statistics are on.
    pub(crate) fn stats_table(&self) -> Option<String> {
        self.enter().device.stats_table()
    }

    /// Runs `work` as one `call` that moves `bytes`, for the statistics.
    #[inline(always)]
    pub(crate) fn metered<R>(&self, call: &Call, bytes: usize, work: impl FnOnce() -> R) -> R {
        let site = self.keeps_stats().then(|| self.count_call(call, bytes));
        self.timed_if(site, work)
    }

    #[cold]
    fn count_call(&self, call: &Call, bytes: usize) -> Site {
        let (site, driver) = (self.site(call), self.enter());
        driver.device.meter.begin_call(site);
        driver.device.meter.touched(site, bytes);
        site
    }

    /// Adds the time of `work` to a call that has been counted.
    #[inline(always)]
    pub(crate) fn timed<R>(&self, site: Site, work: impl FnOnce() -> R) -> R {
        self.timed_if(self.keeps_stats().then_some(site), work)
    }

    #[inline(always)]
    fn timed_if<R>(&self, site: Option<Site>, work: impl FnOnce() -> R) -> R {
        let (timer, outcome) = (site.map(|_| std::time::Instant::now()), work());
        if let Some(site) = site {
            self.enter().device.meter.end_call(site, timer);
        }
        outcome
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        self.enter().device.close_caller(self.caller);
        if self.has_token.get() {
            self.shared.token().free();
        }
    }
}
