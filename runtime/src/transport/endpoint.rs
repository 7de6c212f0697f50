//! One rank's end of the transport.

use std::cell::{Cell, RefCell};
use std::fmt::Display;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::placement::LocalRank;
use super::shm::doorbell::Doorbell;
use super::shm::ring::Ring;
use super::sync::{Ordering::*, fence, spin_loop, yield_now};
use super::{Failure, Frame, FrameKind, Header, Host, Network, Placement};
use crate::Result;

/// With more rings than this to poll, the empty ones are dropped from the list.
const MAX_WATCHED: usize = 16;
/// Pushes and pops that may share one fence.
const MAX_UNNOTIFIED: usize = 8;

/// A rank that has only pushed, or only popped, this many frames is in a stream. Its rate then matters,
/// and the delay of one frame does not.
const STREAM_FRAMES: u32 = 16;
/// The faster end of a stream pauses for this many spins when it catches up with the other. Polling would
/// take each line from that end just before it is written.
const STREAM_SPINS: u32 = 96;
/// A receiver that is fewer frames behind has caught up too, since its hardware reads ahead. It looks once in as
/// many frames.
const STREAM_GAP: u32 = 8;

fn let_stream_flow() {
    (0..STREAM_SPINS).for_each(|_| spin_loop());
}

/// A ring that has changed, and whose other side may be asleep.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Unnotified {
    PushedTo(u32),
    PoppedFrom(u32),
}

/// A sleep that has begun. See [`Endpoint::park`].
#[derive(Clone, Copy)]
pub struct Sleep {
    index: usize,
    word: u32,
}

impl Sleep {
    pub fn has_ended(self, host: &Host) -> bool {
        host.doorbell(self.index).state.load(SeqCst) != self.word
    }

    /// Blocks for `time` at most. Returns whether the sleep has ended.
    pub fn block(self, host: &Host, time: Duration) -> bool {
        let start = Instant::now();
        while !self.has_ended(host) {
            let Some(left) = time.checked_sub(start.elapsed()) else { return false };
            host.block(self.index, self.word, left);
        }
        true
    }
}

/// Sends and receives one rank's frames. Peers are world ranks.
pub struct Endpoint {
    host: Arc<Host>,
    placement: Arc<Placement>,
    network: Option<Network>,
    rank: usize,
    local_rank: LocalRank,
    watched: RefCell<Vec<u32>>,
    unnotified: [Cell<Unnotified>; MAX_UNNOTIFIED],
    unnotified_len: Cell<usize>,
    is_popping: Cell<bool>,
    /// Since the last pop.
    pushes: Cell<u32>,
    /// Since the last push.
    pops: Cell<u32>,
}

impl Endpoint {
    /// The end of world rank `rank`. Its caller holds the rank's token.
    pub fn new(
        host: Arc<Host>,
        placement: Arc<Placement>,
        rank: usize,
        network: Option<Network>,
    ) -> Self {
        let local_rank = placement.local_rank(rank);
        assert_eq!(placement.ranks_on(local_rank.host).len(), host.ranks());
        assert_eq!(network.is_some(), placement.host_count() > 1);
        assert!(host.token(local_rank.index as usize).create(), "each rank has one endpoint");
        let unnotified = [const { Cell::new(Unnotified::PushedTo(0)) }; MAX_UNNOTIFIED];
        Self {
            host,
            placement,
            network,
            rank,
            local_rank,
            watched: RefCell::default(),
            unnotified,
            unnotified_len: Cell::new(0),
            is_popping: Cell::new(false),
            pushes: Cell::new(0),
            pops: Cell::new(0),
        }
    }

    #[inline(always)]
    pub fn rank(&self) -> usize {
        self.rank
    }

    #[inline(always)]
    pub fn host(&self) -> &Arc<Host> {
        &self.host
    }

    #[inline(always)]
    pub fn placement(&self) -> &Arc<Placement> {
        &self.placement
    }

    #[inline(always)]
    pub fn network(&self) -> Option<&Network> {
        self.network.as_ref()
    }

    /// This rank's index on its host.
    #[inline(always)]
    pub fn index(&self) -> u32 {
        self.local_rank.index
    }

    /// The world rank at `index` on this host.
    #[inline(always)]
    pub fn rank_at(&self, index: u32) -> usize {
        self.placement.ranks_on(self.local_rank.host)[index as usize] as usize
    }

    /// The index of `peer` on this host, if it runs here.
    #[inline(always)]
    pub fn index_of(&self, peer: usize) -> Option<u32> {
        let local_rank = self.placement.local_rank(peer);
        (local_rank.host == self.local_rank.host).then_some(local_rank.index)
    }

    /// The longest payload of a frame to `peer`.
    #[inline(always)]
    pub fn max_payload(&self, peer: usize) -> usize {
        match self.network() {
            Some(network) if self.index_of(peer).is_none() => network.max_payload(),
            _ => self.host.max_payload(),
        }
    }

    #[inline(always)]
    fn ring_to(&self, index: u32) -> Ring<'_> {
        assert!((index as usize) < self.host.ranks());
        // SAFETY: `new` checked this rank's own index. This endpoint is the only
        // one of its local_rank, is not `Sync`, and only pushes to this ring.
        unsafe { self.host.ring(self.local_rank.index as usize, index as usize) }
    }

    #[inline(always)]
    fn ring_from(&self, index: u32) -> Ring<'_> {
        assert!((index as usize) < self.host.ranks());
        // SAFETY: as in `ring_to`; this endpoint only pops this ring.
        unsafe { self.host.ring(index as usize, self.local_rank.index as usize) }
    }

    /// Sends a frame, unless there is no room. The peer may not notice until [`flush`](Self::flush).
    ///
    /// # Safety
    ///
    /// `fill` initialises the `len` bytes that it is given, and does not push.
    #[inline(always)]
    pub unsafe fn try_push(
        &self,
        peer: usize,
        kind: FrameKind,
        header: Header,
        len: usize,
        mut fill: impl FnMut(*mut u8),
    ) -> bool {
        let Some(index) = self.index_of(peer) else {
            // SAFETY: the same contract.
            return self.network().is_some_and(|network| unsafe {
                network.try_push(peer, kind, header, len, &mut fill)
            });
        };
        let ring = self.ring_to(index);
        if self.pushes.get() == 0 {
            ring.prepare_burst(len);
        }
        // SAFETY: the same contract.
        let pushed = unsafe { ring.try_push(kind, header, len, fill) };
        if pushed {
            self.pops.set(0);
            self.pushes.update(|pushes| pushes.wrapping_add(1));
            let (pushes, is_oversubscribed) = (self.pushes.get(), self.host.is_oversubscribed());
            let lacks_room = (pushes > 1 || is_oversubscribed) && !ring.prepare_ahead(len);
            if lacks_room && pushes >= STREAM_FRAMES && !is_oversubscribed && ring.is_far_ahead() {
                let_stream_flow();
            }
            self.notify_later(Unnotified::PushedTo(index));
        }
        pushed
    }

    /// Spins up to `spins` times for a frame of about `len` bytes from the rank at `index` on this host.
    #[inline(always)]
    pub fn spin(&self, index: u32, spins: u32, len: usize) {
        let (pops, from, to) = (self.pops.get(), self.ring_from(index), self.ring_to(index));
        let gap = if pops.is_multiple_of(STREAM_GAP) { STREAM_GAP } else { 0 };
        if spins > 0 && pops >= STREAM_FRAMES && !from.has_frame_at(gap) {
            let_stream_flow();
        }
        // The peer likely does as this rank does, and this rank will do so again.
        let burst = to.take_burst();
        from.spin(spins, burst, len);
        // Any earlier, the peer's reading would take the lines again.
        to.prepare(burst, len);
    }

    /// As [`Ring::read_ahead`], for the rank at `index`.
    #[inline(always)]
    pub fn read_ahead(&self, index: u32, frames: (usize, usize), len: usize) {
        self.ring_from(index).read_ahead(frames, len);
    }

    /// Shows `take` the next frame from the rank at `index`, and removes it if that returns `Some`.
    #[inline(always)]
    pub fn try_pop<R>(&self, index: u32, take: impl FnOnce(Frame<'_>) -> Option<R>) -> Option<R> {
        assert!(!self.is_popping.replace(true), "a frame was popped while another was in use");
        // SAFETY: the flag keeps `take` from popping.
        let taken = unsafe { self.ring_from(index).try_pop(take) };
        self.is_popping.set(false);
        let taken = taken?;
        self.pushes.set(0);
        self.pops.update(|pops| pops.wrapping_add(1));
        self.notify_later(Unnotified::PoppedFrom(index));
        Some(taken)
    }

    /// Whether a frame from the rank at `index` waits to be popped.
    #[inline]
    pub fn has_frame(&self, index: u32) -> bool {
        !self.ring_from(index).is_empty()
    }

    /// Whether the rank at `index` has yet to pop a frame of this one's.
    pub fn has_unread(&self, index: u32) -> bool {
        self.ring_to(index).unread() > 0
    }

    /// Visits the index and the world rank of each sender on this host whose ring holds a frame.
    #[inline]
    pub fn each_sender(&self, mut visit: impl FnMut(u32, usize) -> Result<()>) -> Result<()> {
        let mut watched = self.watched.borrow_mut();
        self.watch_callers(&mut watched);
        for &index in watched.iter() {
            if !self.ring_from(index).is_empty() {
                visit(index, self.rank_at(index))?;
            }
        }
        if watched.len() > MAX_WATCHED {
            self.unwatch_idle(&mut watched);
        }
        Ok(())
    }

    #[inline]
    fn watch_callers(&self, watched: &mut Vec<u32>) {
        self.doorbell().take_callers(|index| {
            if !watched.contains(&(index as u32)) {
                watched.push(index as u32);
            }
        });
    }

    fn unwatch_idle(&self, watched: &mut Vec<u32>) {
        watched.retain(|&index| !Doorbell::try_unwatch(self.ring_from(index)));
    }

    /// The fence that waking needs would stall the exchange that follows a push, so it is put off.
    #[inline(always)]
    fn notify_later(&self, change: Unnotified) {
        if self.unnotified_len.get() == MAX_UNNOTIFIED {
            self.flush();
        }
        let len = self.unnotified_len.get();
        self.unnotified[len % MAX_UNNOTIFIED].set(change);
        self.unnotified_len.set(len + 1);
    }

    /// Wakes the ranks that wait for what this one has pushed or popped. Every call must end with it.
    #[inline(always)]
    pub fn flush(&self) {
        if self.unnotified_len.get() != 0 {
            self.notify();
        }
    }

    #[inline]
    fn notify(&self) {
        let (len, mut last) = (self.unnotified_len.replace(0), None);
        fence(SeqCst);
        for change in self.unnotified.iter().take(len).map(Cell::get) {
            match change {
                _ if last.replace(change) == Some(change) => {}
                Unnotified::PushedTo(index) => {
                    let ring = self.ring_to(index);
                    if ring.control.flags.watched.load(Relaxed) == 0 {
                        self.announce(ring, index as usize);
                    }
                }
                Unnotified::PoppedFrom(index) => {
                    let wants_room = &self.ring_from(index).control.flags.wants_room;
                    if wants_room.load(Relaxed) != 0 && wants_room.swap(0, SeqCst) != 0 {
                        self.host.wake(index as usize);
                    }
                }
            }
        }
    }

    #[cold]
    fn announce(&self, ring: Ring<'_>, index: usize) {
        if self.host.doorbell(index).announce(ring, self.local_rank.index as usize) {
            self.host.unblock(index);
        }
    }

    #[inline(always)]
    fn doorbell(&self) -> Doorbell<'_> {
        self.host.doorbell(self.local_rank.index as usize)
    }

    /// Begins a sleep that any new frame, or room in the ring to one of `full`, will end. The caller
    /// looks for work once more, then calls [`Sleep::block`] or [`cancel_park`](Self::cancel_park).
    pub fn park(&self, full: impl Iterator<Item = usize>) -> Sleep {
        // The sleep begins first, so that whoever clears a flag set below also ends this sleep.
        let sleep = Sleep { index: self.index() as usize, word: self.doorbell().park() };
        for index in full.filter_map(|peer| self.index_of(peer)) {
            self.ring_to(index).control.flags.wants_room.swap(1, SeqCst);
        }
        let mut watched = self.watched.borrow_mut();
        self.watch_callers(&mut watched);
        self.unwatch_idle(&mut watched);
        fence(SeqCst);
        sleep
    }

    pub fn cancel_park(&self) {
        self.doorbell().unpark();
    }

    /// Publishes what this rank waits for, unless its sleep has ended.
    pub fn get_stuck(&self, sleep: Sleep, note: impl Display) -> Option<Sleep> {
        self.host.control_block(self.local_rank.index as usize).note.write(note);
        self.doorbell().get_stuck(sleep.word).map(|word| Sleep { word, ..sleep })
    }

    /// Each rank's note, if at one moment every rank of the host was stuck.
    pub fn notes_if_all_stuck(&self) -> Option<Vec<String>> {
        let indices = || 0..self.host.ranks();
        let words = || {
            indices().map(|index| self.host.doorbell(index).stuck_in()).collect::<Option<Vec<_>>>()
        };
        // Most long waits are for a rank that computes, and should not allocate.
        indices().try_for_each(|index| self.host.doorbell(index).stuck_in().map(drop))?;
        let before = words()?;
        let notes = indices().map(|index| self.host.control_block(index).note.read()).collect();
        (words()? == before).then_some(notes)
    }

    /// Runs `work` on memory that other ranks have lent, unless the job has failed.
    #[inline]
    pub fn visit<R>(&self, work: impl FnOnce() -> R) -> Option<R> {
        let visiting = &self.host.control_block(self.local_rank.index as usize).visiting;
        visiting.swap(1, SeqCst);
        let outcome = (!self.host.abort_flag().has_failed()).then(work);
        visiting.store(0, Release);
        outcome
    }

    /// The job's failure. Once it returns one, no rank touches the memory that this one has lent.
    pub fn failure(&self) -> Option<Failure> {
        let failure = self.host.abort_flag().read()?;
        for index in (0..self.host.ranks()).filter(|&index| index != self.local_rank.index as usize)
        {
            while self.host.control_block(index).visiting.load(SeqCst) != 0 {
                yield_now();
            }
        }
        if let Some(network) = &self.network {
            network.leave(&failure, |peer| self.index_of(peer).is_none());
        }
        Some(failure)
    }
}
