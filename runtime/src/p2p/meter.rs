//! Counts of what a rank has moved, and each call site's share if statistics are on.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use super::{Device, Settings};
use crate::check::Site;

/// What one rank has sent and received since the job began, in all calls but one-sided ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traffic {
    /// Messages sent, the steps of collectives included.
    pub messages_sent: u64,
    /// Messages received.
    pub messages_received: u64,
    /// Bytes that left this rank's buffers for another's.
    pub bytes_sent: u64,
    /// Bytes that entered this rank's buffers from another's.
    pub bytes_received: u64,
}

#[derive(Clone, Copy, Default)]
struct SiteStats {
    calls: u64,
    bytes: u64,
    time: Duration,
    waiting: Duration,
}

#[derive(Default)]
pub(crate) struct Meter {
    sent: (Cell<u64>, Cell<u64>),
    received: (Cell<u64>, Cell<u64>),
    /// Goes up whenever a frame moves, so that a wait can tell progress from idling.
    movements: Cell<u64>,
    sites: Option<RefCell<Vec<SiteStats>>>,
}

#[inline(always)]
fn add(counter: &Cell<u64>, amount: usize) {
    counter.set(counter.get().wrapping_add(amount as u64));
}

impl Meter {
    pub fn new(settings: &Settings) -> Self {
        Self { sites: settings.stats.then(RefCell::default), ..Self::default() }
    }

    #[inline(always)]
    fn update(&self, site: u32, change: impl FnOnce(&mut SiteStats)) {
        if let Some(sites) = &self.sites {
            std::hint::cold_path();
            change(&mut Self::entry(sites, site));
        }
    }

    #[inline(never)]
    fn entry(sites: &RefCell<Vec<SiteStats>>, site: u32) -> std::cell::RefMut<'_, SiteStats> {
        std::cell::RefMut::map(sites.borrow_mut(), |sites| {
            sites.resize(sites.len().max(site as usize + 1), SiteStats::default());
            &mut sites[site as usize]
        })
    }

    #[inline(always)]
    pub fn sent(&self, site: u32, bytes: usize) {
        add(&self.sent.0, 1);
        add(&self.sent.1, bytes);
        self.update(site, |stats| stats.bytes += bytes as u64);
    }

    #[inline(always)]
    pub fn received(&self, site: u32, bytes: usize) {
        add(&self.received.0, 1);
        add(&self.received.1, bytes);
        self.update(site, |stats| stats.bytes += bytes as u64);
    }

    /// Counts bytes that a call has moved without a message.
    pub fn touched(&self, site: Site, bytes: usize) {
        self.update(site.number, |stats| stats.bytes += bytes as u64);
    }

    #[inline(always)]
    pub fn moved(&self) {
        add(&self.movements, 1);
    }

    pub fn movements(&self) -> u64 {
        self.movements.get()
    }

    #[inline(always)]
    pub fn timer(&self) -> Option<Instant> {
        self.sites.as_ref().map(|_| Instant::now())
    }

    #[inline(always)]
    pub fn end_call(&self, site: Site, timer: Option<Instant>) {
        if let Some(start) = timer {
            self.update(site.number, |stats| stats.time += start.elapsed());
        }
    }

    #[inline(always)]
    pub fn begin_call(&self, site: Site) -> Option<Instant> {
        self.update(site.number, |stats| stats.calls += 1);
        self.timer()
    }

    #[inline(always)]
    pub fn waited(&self, site: Site, timer: Option<Instant>) {
        if let Some(start) = timer {
            self.update(site.number, |stats| stats.waiting += start.elapsed());
        }
    }
}

impl Device {
    pub(crate) fn traffic(&self) -> Traffic {
        let Meter { sent, received, .. } = &self.meter;
        Traffic {
            messages_sent: sent.0.get(),
            messages_received: received.0.get(),
            bytes_sent: sent.1.get(),
            bytes_received: received.1.get(),
        }
    }

    /// This rank's table of call sites, the slowest first, if statistics are on.
    pub(crate) fn stats_table(&self) -> Option<String> {
        let sites = self.meter.sites.as_ref()?.borrow();
        let mut rows: Vec<_> = sites.iter().zip(0..).filter(|(stats, _)| stats.calls > 0).collect();
        rows.sort_by_key(|(stats, _)| std::cmp::Reverse(stats.time));
        let mut table = format!(
            "{:>5} {:>10} {:>14} {:>11} {:>11}  call\n",
            "rank", "calls", "bytes", "time (s)", "waiting (s)"
        );
        for (SiteStats { calls, bytes, time, waiting }, site) in rows {
            let (rank, time, waiting) =
                (self.endpoint.rank(), time.as_secs_f64(), waiting.as_secs_f64());
            let call = &self.sites.description(site).text;
            table += &format!(
                "{rank:>5} {calls:>10} {bytes:>14} {time:>11.6} {waiting:>11.6}  {call}\n"
            );
        }
        Some(table)
    }
}
