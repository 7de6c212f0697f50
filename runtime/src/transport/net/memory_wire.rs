//! The wire between pretend hosts whose ranks are threads.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard};

use slab::Slab;

use crate::Result;
use crate::error::error;
use crate::transport::lock;
use crate::transport::net::wire::{
    Arrivals, Departure, Handover, Lane, MAX_MESSAGE, Packet, Shipment, Tally, Wire,
};

/// The messages that one sender may have waiting in a lane.
const ROOM: usize = 64;
/// As over TCP, so that pretend hosts also take the route of messages that are cut into short pieces.
const EAGER_BYTES: usize = 60 << 10;

/// One rank's end of a network in this process's memory.
pub struct MemoryWire {
    rank: usize,
    shared: Arc<Shared>,
}

struct Shared {
    inboxes: Vec<Mutex<Inbox>>,
    dock: Mutex<Dock>,
}

#[derive(Default)]
struct Inbox {
    lanes: [VecDeque<(usize, Packet)>; Lane::ALL.len()],
    waiting: HashMap<(usize, usize), usize>,
    finished_shipments: usize,
    /// Shipments are left out, since both ends finish at once.
    tally: Tally,
}

/// The ends of shipments. A copy happens under its lock, when the second end arrives.
#[derive(Default)]
struct Dock {
    ends: Slab<End>,
    /// By sender, receiver and channel. Each queue holds ends of one side.
    unmatched: HashMap<(usize, usize, usize), VecDeque<usize>>,
}

struct End {
    rank: usize,
    address: usize,
    len: usize,
    finished: bool,
}

impl MemoryWire {
    /// The ends of `ranks` ranks.
    pub fn connect(ranks: usize) -> Vec<Self> {
        let inboxes = (0..ranks).map(|_| Mutex::default()).collect();
        let shared = Arc::new(Shared { inboxes, dock: Mutex::default() });
        (0..ranks).map(|rank| Self { rank, shared: shared.clone() }).collect()
    }

    fn inbox(&self, rank: usize) -> MutexGuard<'_, Inbox> {
        lock(&self.shared.inboxes[rank])
    }

    /// # Safety
    ///
    /// As for [`Wire::ship`] if this rank is the route's sender, and [`Wire::collect`] otherwise.
    unsafe fn meet(&self, route: (usize, usize, usize), bytes: *const [u8]) -> Result<Shipment> {
        let Dock { ends, unmatched } = &mut *lock(&self.shared.dock);
        let (address, len) = (bytes.expose_provenance(), bytes.len());
        let ours = ends.insert(End { rank: self.rank, address, len, finished: false });
        let queue = unmatched.entry(route).or_default();
        let Some(theirs) = queue.pop_front_if(|end| ends[*end].rank != self.rank) else {
            queue.push_back(ours);
            return Ok(Shipment(ours));
        };
        let (from, to) = if route.0 == self.rank { (ours, theirs) } else { (theirs, ours) };
        if ends[from].len != ends[to].len {
            return Err(error!(Transport, "rank {} sent data of an unexpected length", route.0));
        }
        let [source, target] =
            [from, to].map(|end| std::ptr::with_exposed_provenance_mut::<u8>(ends[end].address));
        // SAFETY: both ranks lend `len` bytes until their ends finish or leave the queue.
        unsafe { target.copy_from_nonoverlapping(source, len) };
        for end in [from, to] {
            ends[end].finished = true;
            self.inbox(ends[end].rank).finished_shipments += 1;
        }
        Ok(Shipment(ours))
    }
}

impl Wire for MemoryWire {
    fn allows_threads(&self) -> bool {
        true
    }

    fn has_room(&self, peer: usize, lane: Lane) -> bool {
        self.inbox(peer).waiting.get(&(self.rank, lane as usize)).is_none_or(|&count| count < ROOM)
    }

    unsafe fn send(
        &self,
        peer: usize,
        lane: Lane,
        len: usize,
        fill: &mut dyn FnMut(*mut u8),
    ) -> Result<Departure> {
        assert!(len <= MAX_MESSAGE);
        let mut packet = Packet::default();
        // SAFETY: the caller's promise for `fill`.
        unsafe { packet.fill(len, fill) };
        self.inbox(self.rank).tally.sent += u64::from(lane != Lane::Waves);
        let mut inbox = self.inbox(peer);
        inbox.lanes[lane as usize].push_back((self.rank, packet));
        *inbox.waiting.entry((self.rank, lane as usize)).or_default() += 1;
        Ok(Departure::Gone)
    }

    fn advance(&self) -> Result<Arrivals> {
        let inbox = self.inbox(self.rank);
        let lanes = inbox.lanes.each_ref().map(|lane| !lane.is_empty());
        Ok(Arrivals { lanes, shipments: inbox.finished_shipments > 0 })
    }

    fn receive(&self, lane: Lane, take: &mut dyn FnMut(usize, &[u8])) -> bool {
        let mut inbox = self.inbox(self.rank);
        let Some((peer, packet)) = inbox.lanes[lane as usize].pop_front() else { return false };
        if let Entry::Occupied(mut count) = inbox.waiting.entry((peer, lane as usize)) {
            *count.get_mut() -= 1;
            if *count.get() == 0 {
                count.remove();
            }
        }
        drop(inbox);
        take(peer, &packet);
        self.inbox(self.rank).tally.received += u64::from(lane != Lane::Waves);
        true
    }

    fn tally(&self) -> Option<Tally> {
        let inbox = self.inbox(self.rank);
        (inbox.finished_shipments == 0).then_some(inbox.tally)
    }

    fn has_quiesced(&self) -> Result<bool> {
        Ok(true)
    }

    fn eager_bytes(&self) -> usize {
        EAGER_BYTES
    }

    unsafe fn ship(
        &self,
        peer: usize,
        channel: usize,
        bytes: *const [u8],
        _mode: Handover,
    ) -> Result<Shipment> {
        // SAFETY: the same contract.
        unsafe { self.meet((self.rank, peer, channel), bytes) }
    }

    unsafe fn collect(
        &self,
        peer: usize,
        channel: usize,
        room: *mut [u8],
        _mode: Handover,
    ) -> Result<Shipment> {
        // SAFETY: the same contract.
        unsafe { self.meet((peer, self.rank, channel), room) }
    }

    fn has_finished(&self, shipment: &Shipment) -> bool {
        let ends = &mut lock(&self.shared.dock).ends;
        let finished = ends[shipment.0].finished;
        if finished {
            ends.remove(shipment.0);
            self.inbox(self.rank).finished_shipments -= 1;
        }
        finished
    }

    fn abandon_shipments(&self) -> bool {
        let Dock { ends, unmatched } = &mut *lock(&self.shared.dock);
        unmatched.values_mut().for_each(|queue| queue.retain(|&end| ends[end].rank != self.rank));
        true
    }
}
